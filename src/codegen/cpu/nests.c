/* C for map, reduce and matmul regions, whose bodies reach buffers by strides. */
#include "codegen/cpu/regions.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_RUN = 64 }; /* of terms that a reduction adds in its own type */

typedef struct {
    Emitter *e;
    int region, lanes;
    const LoopNest *nest;
    int axis; /* a value is `lanes` elements along it */
    const char *indices[MAX_AXES];
    const char *partial, *matmul;
    const char **names; /* by step: what has been computed up front, or for the whole row */
    const char **totals, **runs; /* by step: of those that accumulate */
} Walker;

static Walker start_walker(Emitter *e, int region) {
    const LoopNest *nest = region_at(e->plan, region)->nest;
    return (Walker){e,
                    region,
                    vector_lanes(e->plan->source),
                    nest,
                    knob_of(e->plan, region, KNOB_AXIS),
                    .names = ARENA_NEW(e->arena, const char *, nest->body.count)};
}

/* A buffer's partial sum of that number, or with NULL the buffer itself. */
static const char *partial_base(Emitter *e, int buffer, const char *partial) {
    const char *base = emit_buffer(e, buffer);
    return partial ? arena_printf(e->arena, "%s + %s * %s", base, partial,
                                  emit_extent(e, e->plan->layout->buffers[buffer].partial_stride,
                                              "partial_stride"))
                   : base;
}

/* The first three arguments of the library's loads and stores. */
static const char *lanes_at(const Walker *w, const Access *access, const char *partial) {
    Emitter *e = w->e;
    const char *base = partial_base(e, access->buffer, partial);
    const char *address = emit_address(e, base, access, w->indices, MAX_AXES);
    return arena_printf(e->arena, "%s, %s, lanes", address,
                        emit_extent(e, access->strides[w->axis], "stride"));
}

static const char *reduce_partials(Emitter *e, const Step *step, const char *lanes) {
    const BufferLayout *layout = &e->plan->layout->buffers[step->access.buffer];
    const char *count = emit_count(e, layout->partials, "partials");
    return arena_printf(e->arena, "reduce_partials(%s, %s, %s, %s)",
                        reducer_name(buffer_at(e, step->access.buffer)->reduce), lanes, count,
                        emit_count(e, layout->partial_stride, "partial_stride"));
}

/* A sum that is the same for all elements, such as a norm, is reduced once a block. */
static void hoist_scalar_sums(Walker *w) {
    Emitter *e = w->e;
    FOR_EACH (step, w->nest->body) {
        if (step->kind != STEP_REDUCE_PARTIALS || !is_uniform(&step->access))
            continue;
        const char *from =
            emit_address(e, emit_buffer(e, step->access.buffer), &step->access, NULL, 0);
        const char *name = emit_name(e, buffer_at(e, step->access.buffer)->name);
        w->names[step - w->nest->body.items] = name;
        text_line(&e->code, "const vec %s = %s;", name,
                  reduce_partials(e, step, arena_printf(e->arena, "%s, 0, LANES", from)));
    }
}

static const char *read(void *context, const Step *step, const char *operand) {
    const Walker *w = context;
    Emitter *e = w->e;
    if (step->kind == STEP_MATMUL)
        return w->matmul;
    if (step->kind == STEP_INDEX) {
        const char *first = emit_position(e, &step->access, w->indices, MAX_AXES);
        return arena_printf(e->arena, "vec_count_from(%s, %s)", first,
                            emit_extent(e, step->access.strides[w->axis], "stride"));
    }
    if (step->kind == STEP_REDUCE_PARTIALS && w->names[step - w->nest->body.items])
        return w->names[step - w->nest->body.items];
    const char *lanes = lanes_at(w, &step->access, NULL);
    if (step->kind == STEP_GATHER)
        return arena_printf(e->arena, "gather_rows(%s, %s, %s)", lanes, operand,
                            emit_extent(e, step->count, "length"));
    return step->kind == STEP_LOAD ? arena_printf(e->arena, "load_lanes(%s)", lanes)
                                   : reduce_partials(e, step, lanes);
}

static bool reduces_lanes(const Walker *w) { return w->axis >= w->nest->kept_axes; }

static void write(void *context, const Step *step, const char *value) {
    const Walker *w = context;
    Emitter *e = w->e;
    if (step->kind == STEP_STORE) {
        text_line(&e->code, "store_lanes(%s, %s);", lanes_at(w, &step->access, w->partial), value);
        return;
    }
    const char *reducer = reducer_name(step->op), *run = w->runs[step - w->nest->body.items];
    if (reduces_lanes(w) == (step->kind == STEP_ACCUMULATE) ||
        (step->per_row && step->kind != STEP_ACCUMULATE))
        value = arena_printf(e->arena, "first_lanes_only(%s, lanes, %s)", reducer, value);
    if (step->kind == STEP_ACCUMULATE)
        text_line(&e->code, "%s = combine(%s, %s, %s);", run, reducer, run, value);
    else if (step->per_row)
        text_line(&e->code, "total_add(%s, &%s, %s);", reducer,
                  w->totals[step - w->nest->body.items], value);
    else
        text_line(&e->code, "accumulate_columns(%s, %s, %s);", reducer,
                  lanes_at(w, &step->access, "block"), value);
}

static const char *walk_body(Walker *w, const Body *body) {
    return emit_body(w->e, body, &(Dialect){"vec", "vec", read, write, w});
}

/* ---- Maps and reductions ---- */

/* Declares `lanes`, once the index of the vector axis, which counts vectors, is known. */
static void declare_lanes(Walker *w) {
    Emitter *e = w->e;
    const Domain *domain = &w->nest->domain;
    Extent length = w->axis < domain->rank ? domain->extents[w->axis] : fixed(1);
    if (is_multiple(length, w->lanes) || (!varies(length) && length.bound < w->lanes))
        text_line(&e->code, "const int lanes = %" PRId64 ";",
                  varies(length) ? w->lanes : min64(length.bound, w->lanes));
    else
        text_line(&e->code, "const int lanes = span_lanes(%s, i%d);",
                  emit_count(e, length, "length"), w->axis);
    w->indices[w->axis] = arena_printf(e->arena, "i%d * LANES", w->axis);
}

/* Opens a loop over runs along the last axis, which cover one share of the axes from `first` on. */
static void open_runs(Walker *w, const Domain *domain, int first, const char *longest,
                      const char *share, const char *shares) {
    Emitter *e = w->e;
    int last = domain->rank - 1;
    const char *lines = emit_extent(e, domain_span(domain, first, last), "lines");
    const char *length =
        (domain->rank == 1 ? emit_count : emit_extent)(e, domain->extents[last], "steps");
    text_line(&e->code, "for (Walk walk = span_walk(%s, %s, %s, %s, %s); span_next(&walk);) {",
              lines, length, longest ? longest : length, share, shares);
    emit_indices(e, "index", domain, first, last, "walk.line", 1, w->indices);
}

static void open_steps(Walker *w, int last, bool has_vector_axis) {
    Text *code = &w->e->code;
    w->indices[last] = arena_printf(w->e->arena, "i%d", last);
    text_line(code, "for (index i%d = walk.first; i%d < walk.end; i%d++) {", last, last, last);
    if (has_vector_axis)
        declare_lanes(w);
}

/* Opens a loop over the block's share of a domain, and declares its indices. */
static void open_jobs(Walker *w, const Domain *jobs, Extent count, const char *flat) {
    Emitter *e = w->e;
    const char *total = emit_extent(e, count, "jobs");
    text_line(&e->code, "for (Walk job = span_walk(1, %s, 1, block, %s); span_next(&job);) {",
              total, emit_blocks(e, w->region));
    emit_indices(e, "index", jobs, 0, jobs->rank, flat, 1, w->indices);
}

void c_map(Emitter *e, int region) {
    Walker w = start_walker(e, region);
    Domain domain = vector_domain(e->plan, region);
    hoist_scalar_sums(&w);
    open_runs(&w, &domain, 0, NULL, "block", emit_blocks(e, region));
    open_steps(&w, domain.rank - 1, true);
    walk_body(&w, &w.nest->body);
    text_line(&e->code, "}");
    text_line(&e->code, "}");
}

static const char *name_step(const Walker *w, const Step *step, const char *suffix) {
    Emitter *e = w->e;
    return emit_name(e,
                     arena_printf(e->arena, "%s%s", e->plan->partition->names[step->node], suffix));
}

typedef enum { START_TOTAL, START_RUN, END_RUN, END_TOTAL } Moment;

static void emit_totals(const Walker *w, int pass, Moment moment) {
    Emitter *e = w->e;
    for (int i = 0; i < w->nest->body.count; i++) {
        const Step *step = &w->nest->body.items[i];
        if (!accumulates_in(step, pass))
            continue;
        const char *reducer = reducer_name(step->op);
        if (moment == START_TOTAL) {
            w->totals[i] = name_step(w, step, "_total");
            text_line(&e->code, "Total %s = total_start(%s);", w->totals[i], reducer);
        } else if (moment == START_RUN) {
            w->runs[i] = name_step(w, step, "_run");
            text_line(&e->code, "vec %s = identity(%s);", w->runs[i], reducer);
        } else if (moment == END_RUN) {
            text_line(&e->code, "total_add(%s, &%s, %s);", reducer, w->totals[i], w->runs[i]);
        } else {
            const char *result = arena_printf(e->arena, "total_result(&%s)", w->totals[i]);
            if (reduces_lanes(w))
                result = arena_printf(e->arena, "splat(reduce_lanes(%s, %s))", reducer, result);
            w->names[i] = name_step(w, step, "");
            text_line(&e->code, "const vec %s = %s;", w->names[i], result);
        }
    }
}

static void emit_pass(Walker *w, const Domain *domain, const Dialect *dialect, int pass) {
    Emitter *e = w->e;
    emit_totals(w, pass, START_TOTAL);
    open_runs(w, domain, w->nest->kept_axes, arena_printf(e->arena, "%d", LONGEST_RUN), "partial",
              emit_extent(e, splits_of(e->plan, w->nest), "splits"));
    emit_totals(w, pass, START_RUN);
    open_steps(w, domain->rank - 1, reduces_lanes(w));
    emit_pass_over_terms(e, &w->nest->body, dialect, pass, w->names);
    text_line(&e->code, "}");
    emit_totals(w, pass, END_RUN);
    text_line(&e->code, "}");
    emit_totals(w, pass, END_TOTAL);
    memset(w->indices + w->nest->kept_axes, 0, sizeof(char *) * (MAX_AXES - w->nest->kept_axes));
}

/* A block adds each column up in its own partial sum, and a single number in a Total. */
static void emit_row_sums(const Walker *w, Moment moment) {
    Emitter *e = w->e;
    FOR_EACH (step, w->nest->body) {
        if (step->kind != STEP_ACCUMULATE_ROWS || (!step->per_row && moment == END_TOTAL))
            continue;
        const char **total = &w->totals[step - w->nest->body.items];
        const char *reducer = reducer_name(step->op);
        if (step->per_row && moment == START_TOTAL) {
            *total = name_step(w, step, "");
            text_line(&e->code, "Total %s = total_start(%s);", *total, reducer);
            continue;
        }
        const char *partial = partial_base(e, step->access.buffer, "block");
        if (step->per_row)
            text_line(&e->code, "*(%s) = reduce_lanes(%s, total_result(&%s));", partial, reducer,
                      *total);
        else
            text_line(&e->code, "start_columns(%s, %s, %s);", reducer, partial,
                      emit_extent(e, buffer_at(e, step->access.buffer)->count, "columns"));
    }
}

/* A job is one partial sum of one result, or of a vector of them. */
void c_reduce(Emitter *e, int region) {
    Walker w = start_walker(e, region);
    Domain domain = vector_domain(e->plan, region), kept = domain;
    kept.rank = w.nest->kept_axes;
    Extent results = domain_span(&kept, 0, kept.rank), splits = splits_of(e->plan, w.nest);
    Dialect dialect = {"vec", "vec", read, write, &w};
    const char *result_count = emit_extent(e, results, "results");
    w.totals = ARENA_NEW(e->arena, const char *, w.nest->body.count);
    w.runs = ARENA_NEW(e->arena, const char *, w.nest->body.count);
    w.partial = w.nest->splits > 1 ? "partial" : NULL;
    hoist_scalar_sums(&w);
    emit_row_sums(&w, START_TOTAL);
    open_jobs(&w, &kept, extent_product(results, splits),
              w.partial ? arena_printf(e->arena, "job.first %% %s", result_count) : "job.first");
    text_line(&e->code,
              w.partial ? "const index partial = job.first / %s;" : "const index partial = 0;",
              result_count);
    if (reduces_lanes(&w))
        text_line(&e->code, "const int lanes = 1;");
    else
        declare_lanes(&w);
    for (int pass = 0; pass <= w.nest->passes; pass++) {
        emit_row_values(e, &w.nest->body, &dialect, pass, w.names);
        if (pass < w.nest->passes)
            emit_pass(&w, &domain, &dialect, pass);
    }
    text_line(&e->code, "}");
    emit_row_sums(&w, END_TOTAL);
}

/* ---- Matmuls ---- */

static const char *span_name(const Walker *w, int axis) {
    return (const char *[]){"span_k", "span_columns", "span_rows"}[w->nest->domain.rank - 1 - axis];
}

/* Emits loops over two of a job's spans, j along `outer` and i along `inner` in vectors, around a
 * body. `target` takes its value, unless it is NULL. */
static void walk_spans(Walker *w, const Body *body, int outer, int inner, const char *target) {
    Text *code = &w->e->code;
    text_line(code, "for (int span_j = 0; span_j < %s.count; span_j++) {", span_name(w, outer));
    text_line(code, "for (int span_i = 0; span_i * LANES < %s.count; span_i++) {",
              span_name(w, inner));
    text_line(code, "const index i%d = %s.first + span_j, i%d = %s.first + span_i * LANES;", outer,
              span_name(w, outer), inner, span_name(w, inner));
    text_line(code, "const int lanes = span_lanes(%s.count, span_i);", span_name(w, inner));
    w->axis = inner;
    const char *value = walk_body(w, body);
    if (target)
        text_line(code, "%s = %s;", target, value);
    text_line(code, "}");
    text_line(code, "}");
}

/* Packs a share of K of both operands, and adds their product to the job's results. */
static void emit_k_step(Walker w, const MatmulLayout *layout, int across, int down) {
    Emitter *e = w.e;
    int k = w.nest->domain.rank - 1, side = across > down;
    const Body *bodies[] = {&w.nest->left, &w.nest->right};
    Placed strips = side ? layout->right : layout->left,
           numbers = side ? layout->left : layout->right;
    bool turns = layout->axes[side] == k, by_k = layout->axes[!side] == k;
    text_line(&e->code, "vec *const span_strips = scratch + %" PRId64 ";", strips.offset / w.lanes);
    text_line(&e->code, "vec *const span_numbers = scratch + %" PRId64 ";",
              numbers.offset / w.lanes);
    walk_spans(
        &w, bodies[side], turns ? across : k, turns ? k : across,
        arena_printf(e->arena,
                     turns ? "span_strips[span_j / LANES * %d + span_i * LANES + span_j %% LANES]"
                           : "span_strips[span_i * %d + span_j]",
                     strips.stride));
    if (turns)
        text_line(&e->code, "span_turn(span_strips, %d, %s, span_k);", strips.stride,
                  span_name(&w, across));
    walk_spans(
        &w, bodies[!side], by_k ? down : k, by_k ? k : down,
        arena_printf(e->arena, "span_numbers[span_j * %d + span_i]", numbers.stride / w.lanes));
    text_line(&e->code,
              "span_multiply(scratch, %d, span_strips, %d, %s, span_numbers, %s, span_k, %d, %d);",
              layout->results.stride, strips.stride, span_name(&w, across), span_name(&w, down),
              by_k ? 1 : numbers.stride, by_k ? numbers.stride : 1);
}

void c_matmul(Emitter *e, int region) {
    Walker w = start_walker(e, region);
    const MatmulLayout *layout = e->plan->layout->regions[region].matmul;
    const Extent *extents = w.nest->domain.extents;
    int row = w.nest->domain.rank - 3, column = row + 1, k = row + 2;
    int across = w.axis, down = row + column - across;
    Domain jobs = matmul_jobs(e->plan, region);
    open_jobs(&w, &jobs, domain_span(&jobs, 0, jobs.rank), "job.first");
    text_line(&e->code, "const Span span_rows = span_of(%s, i%d, %d);",
              emit_extent(e, extents[row], "rows"), row, knob_of(e->plan, region, KNOB_ROWS));
    text_line(&e->code, "const Span span_columns = span_of(%s, i%d, %d);",
              emit_extent(e, extents[column], "columns"), column,
              knob_of(e->plan, region, KNOB_COLUMNS));
    text_line(&e->code, "const index partial = i%d;", k);
    text_line(&e->code, "span_clear(scratch, %d, %s, %s);", layout->results.stride,
              span_name(&w, across), span_name(&w, down));
    const char *length = emit_extent(e, extents[k], "k");
    text_line(&e->code,
              "for (Walk walk = span_walk(1, %s, K_AT_ONCE, partial, %s); span_next(&walk);) {",
              length, emit_extent(e, jobs.extents[k], "splits"));
    text_line(&e->code, "const Span span_k = {walk.first, walk.end - walk.first};");
    emit_k_step(w, layout, across, down);
    text_line(&e->code, "}");

    w.partial = w.nest->splits > 1 ? "partial" : NULL;
    w.matmul = arena_printf(e->arena, "scratch[span_i * %d + span_j]", layout->results.stride);
    w.indices[k] = NULL;
    walk_spans(&w, &w.nest->body, down, across, NULL);
    text_line(&e->code, "}");
}
