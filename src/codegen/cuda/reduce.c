/* CUDA for reduce regions. A job is some results and one share of their terms. The threads that
 * share a result are its slices, and all of them get it. */
#include "codegen/cuda/walker.h"

#include <string.h>

typedef struct {
    Walker w;
    const ReduceLayout *layout;
    int slices;
    const char **names;  /* by step: what has been computed for the whole row */
    const char **totals; /* by step: of those that accumulate */
    Dialect dialect;
} RowWriter;

static bool has_vectors_of_rows(const RowWriter *r) { return r->w.axis < r->w.nest->kept_axes; }

static bool is_scalar(void *context, const Step *step) {
    const RowWriter *r = context;
    if (step->kind == STEP_ACCUMULATE)
        return !has_vectors_of_rows(r);
    return extent_is(step->access.strides[r->w.axis], 0) &&
           (step->kind != STEP_GATHER || step->per_row);
}

static const char *step_type(RowWriter *r, const Step *step) {
    return value_type(is_scalar(r, step) ? 1 : r->w.vector);
}

static const char *read(void *context, const Step *step, const char *operand) {
    Walker w = ((const RowWriter *)context)->w;
    w.vector = is_scalar(context, step) ? 1 : w.vector;
    return walker_read(&w, step, operand);
}

static void write(void *context, const Step *step, const char *value) {
    const RowWriter *r = context;
    Walker w = r->w;
    Emitter *e = w.e;
    if (step->kind == STEP_STORE) {
        w.guard = step->per_row ? "if (writes && slice == 0) " : "if (writes) ";
        w.vector = is_scalar(context, step) ? 1 : w.vector;
        walker_store(&w, step, value);
        return;
    }
    const char *total = r->totals[step - w.nest->body.items], *reducer = reducer_name(step->op);
    bool over_rows = step->kind == STEP_ACCUMULATE_ROWS;
    if (over_rows && !step->per_row)
        total = arena_printf(e->arena, "%s[part]", total);
    if (over_rows && w.has_short_vectors)
        value = arena_printf(e->arena, "reduce_lanes<%s, %s>(%s, lanes)", reducer,
                             value_type(w.vector), value);
    text_line(&e->code, "%saccumulate<%s>(%s, %s);", over_rows ? "if (writes) " : "", reducer,
              total, value);
}

static void add_product(void *context, const Step *step, const char *left, const char *right) {
    const RowWriter *r = context;
    text_line(&r->w.e->code, "add_product<%s>(%s, %s, %s);", value_type(r->w.vector),
              r->totals[step - r->w.nest->body.items], left, right);
}

/* Opens the loop over a thread's terms. Those that it holds are written out, in parts. */
static void open_terms(RowWriter *r, bool needs_indices) {
    Walker *w = &r->w;
    Emitter *e = w->e;
    const char *terms = emit_extent(e, r->layout->terms, "terms");
    if (r->layout->parts) {
        text_line(&e->code, "UNROLLED(part, %d) {", r->layout->parts);
        bool is_ragged = !extent_is(r->layout->terms, (int64_t)r->layout->parts * r->slices);
        if (needs_indices || is_ragged)
            text_line(&e->code, "const %s term = part * %d + slice;", w->index_type, r->slices);
        if (is_ragged)
            text_line(&e->code, "if (term >= %s) continue;", terms);
    } else {
        text_line(&e->code, "#pragma unroll 4");
        text_line(
            &e->code, "for (%s term = %s; term < %s; term += %s) {", w->index_type,
            w->partial ? arena_printf(e->arena, "partial * %d + slice", r->slices) : "slice", terms,
            emit_extent(e, extent_product(splits_of(e->plan, w->nest), fixed(r->slices)), "step"));
    }
    if (needs_indices)
        emit_indices(e, w->index_type, &w->nest->domain, w->nest->kept_axes, w->nest->domain.rank,
                     "term", has_vectors_of_rows(r) ? 1 : w->vector, w->indices);
}

/* Loads a thread's share of the row once, all in flight together. */
static void hold_terms(RowWriter *r) {
    Emitter *e = r->w.e;
    const Body *body = &r->w.nest->body;
    FOR_EACH (step, *body) {
        if (!loads_terms(r->w.nest, step))
            continue;
        const char *name = name_step(e, step, "");
        text_line(&e->code, "%s %s[%d];", step_type(r, step), name, r->layout->parts);
        r->names[step - body->items] = arena_printf(e->arena, "%s[part]", name);
    }
    open_terms(r, true);
    FOR_EACH (step, *body)
        if (loads_terms(r->w.nest, step))
            text_line(&e->code, "%s = %s;", r->names[step - body->items], read(r, step, NULL));
    text_line(&e->code, "}");
}

static const char *reduce_slices(const RowWriter *r, const Step *step, const char *total,
                                 bool over_rows) {
    int count = over_rows ? r->layout->lanes : r->slices;
    return arena_printf(r->w.e->arena, "reduce_threads<%s, %d, %d>(%s)", reducer_name(step->op),
                        count, r->layout->slices_adjoin != over_rows ? 1 : r->w.threads / count,
                        total);
}

static bool pass_needs_indices(const RowWriter *r, int pass) {
    const Body *body = &r->w.nest->body;
    bool *runs = ARENA_NEW(r->w.e->arena, bool, body->count), needs = false;
    for (int index = body->count - 1; index >= 0; index--) {
        const Step *step = &body->items[index];
        if (!is_due_in(step, pass) && (!runs[index] || r->names[index]))
            continue;
        needs |= step_has_access(step) && step->kind != STEP_ACCUMULATE_ROWS;
        for (int i = 0; i < step_arity(step); i++)
            runs[step->operands[i]] = true;
    }
    return needs;
}

static void emit_pass(RowWriter *r, int pass) {
    Emitter *e = r->w.e;
    const Body *body = &r->w.nest->body;
    const char *type = value_type(r->w.vector);
    FOR_EACH (step, *body) {
        if (!accumulates_in(step, pass))
            continue;
        r->totals[step - body->items] = name_step(e, step, "_share");
        text_line(&e->code, "%s %s = identity<%s>();", type, r->totals[step - body->items],
                  reducer_name(step->op));
    }
    open_terms(r, pass_needs_indices(r, pass));
    emit_pass_over_terms(e, body, &r->dialect, pass, r->names);
    text_line(&e->code, "}");
    FOR_EACH (step, *body) {
        if (!accumulates_in(step, pass))
            continue;
        const char *total = r->totals[step - body->items];
        if (!has_vectors_of_rows(r) && r->w.vector > 1)
            total = arena_printf(e->arena, "reduce_lanes<%s>(%s, %d)", reducer_name(step->op),
                                 total, r->w.vector);
        r->names[step - body->items] = name_step(e, step, "");
        text_line(&e->code, "const %s %s = %s;", step_type(r, step), r->names[step - body->items],
                  reduce_slices(r, step, total, false));
    }
}

/* ---- Sums over rows, which a thread keeps from job to job ---- */

static void start_row_sums(RowWriter *r) {
    Emitter *e = r->w.e;
    FOR_EACH (step, r->w.nest->body) {
        if (step->kind != STEP_ACCUMULATE_ROWS)
            continue;
        const char *total = r->totals[step - r->w.nest->body.items] = name_step(e, step, "");
        if (step->per_row) {
            text_line(&e->code, "real %s = identity<%s>();", total, reducer_name(step->op));
            continue;
        }
        text_line(&e->code, "%s %s[%d];", value_type(r->w.vector), total, r->layout->parts);
        text_line(&e->code, "UNROLLED(part, %d) %s[part] = identity<%s>();", r->layout->parts,
                  total, reducer_name(step->op));
    }
}

static void finish_row_sums(RowWriter *r) {
    Emitter *e = r->w.e;
    FOR_EACH (step, r->w.nest->body) {
        if (step->kind != STEP_ACCUMULATE_ROWS)
            continue;
        const char *total = r->totals[step - r->w.nest->body.items];
        if (!step->per_row) {
            total = arena_printf(e->arena, "%s[part]", total);
            text_line(&e->code, "UNROLLED(part, %d) {", r->layout->parts);
        }
        text_line(&e->code, "%s = %s;", total, reduce_slices(r, step, total, true));
        if (!step->per_row) {
            text_line(&e->code, "}");
            open_terms(r, true);
        }
        Walker w = r->w;
        w.partial = "block";
        w.guard = step->per_row ? "if (thread == 0) " : "if (lane == 0) ";
        w.vector = step->per_row ? 1 : w.vector;
        walker_store(&w, step, total);
        if (!step->per_row)
            text_line(&e->code, "}");
    }
}

static void open_jobs(RowWriter *r) {
    Walker *w = &r->w;
    Emitter *e = w->e;
    const char *type = w->index_type;
    Extent groups = extent_ceil_div(r->layout->results, fixed(r->layout->lanes));
    const char *jobs = emit_extent(e, extent_product(groups, splits_of(e->plan, w->nest)), "jobs");
    text_line(&e->code, "for (%s job = block; job < %s; job += %s) {", type, jobs,
              emit_blocks(e, w->region));
    const char *group = "job";
    if (w->nest->splits > 1) {
        const char *count = emit_extent(e, groups, "groups");
        text_line(&e->code, "const %s partial = job / %s;", type, count);
        group = arena_printf(e->arena, "job %% %s", count);
        w->partial = "partial";
    }
    text_line(&e->code, "const %s wanted = %s * %d + lane, flat = min(wanted, %s - 1%s);", type,
              group, r->layout->lanes, emit_extent(e, r->layout->results, "results"),
              *e->cast ? "" : "LL");
    text_line(&e->code, "const bool writes = flat == wanted;");
    emit_indices(e, type, &w->nest->domain, 0, w->nest->kept_axes, "flat",
                 has_vectors_of_rows(r) ? w->vector : 1, w->indices);
    if (has_vectors_of_rows(r) && w->vector > 1) {
        text_line(&e->code, "const int lanes = min(%s - i%d, %d%s);",
                  emit_extent(e, w->nest->domain.extents[w->axis], "rows"), w->axis, w->vector,
                  *e->cast ? "" : "LL");
        w->has_short_vectors = true;
    }
}

void cuda_reduce(Emitter *e, int region) {
    RowWriter r = {start_walker(e, region), e->plan->layout->regions[region].reduce,
                   knob_of(e->plan, region, KNOB_SLICES)};
    const LoopNest *nest = r.w.nest;
    r.w.axis = knob_of(e->plan, region, KNOB_AXIS);
    r.w.vector = knob_of(e->plan, region, KNOB_VECTOR);
    r.names = ARENA_NEW(e->arena, const char *, nest->body.count);
    r.totals = ARENA_NEW(e->arena, const char *, nest->body.count);
    r.dialect = (Dialect){value_type(r.w.vector), "real", read, write, &r, is_scalar, add_product};
    text_line(&e->code,
              r.layout->slices_adjoin
                  ? "const int thread = threadIdx.x, lane = thread / %1$d, slice = thread %% %1$d;"
                  : "const int thread = threadIdx.x, lane = thread %% %1$d, slice = thread / %1$d;",
              r.layout->slices_adjoin ? r.slices : r.layout->lanes);
    start_row_sums(&r);
    open_jobs(&r);
    if (knob_of(e->plan, region, KNOB_HOLD))
        hold_terms(&r);
    for (int pass = 0; pass <= nest->passes; pass++) {
        emit_row_values(e, &nest->body, &r.dialect, pass, r.names);
        if (pass < nest->passes)
            emit_pass(&r, pass);
    }
    text_line(&e->code, "}");
    memset(r.w.indices, 0, sizeof r.w.indices);
    r.w.has_short_vectors = false;
    finish_row_sums(&r);
}
