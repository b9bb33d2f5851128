/* C for reduce regions. */
#include "codegen/cpu/walker.h"

#include <string.h>

enum { LONGEST_RUN = 64 }; /* of terms that a reduction adds in its own type */

static bool reduces_lanes(const Walker *w) { return w->axis >= w->nest->kept_axes; }

static void write(void *context, const Step *step, const char *value) {
    const Walker *w = context;
    Emitter *e = w->e;
    if (step->kind == STEP_STORE) {
        c_walker_store(context, step, value);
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

typedef enum { START_TOTAL, START_RUN, END_RUN, END_TOTAL } Moment;

static void emit_totals(const Walker *w, int pass, Moment moment) {
    Emitter *e = w->e;
    for (int i = 0; i < w->nest->body.count; i++) {
        const Step *step = &w->nest->body.items[i];
        if (!accumulates_in(step, pass))
            continue;
        const char *reducer = reducer_name(step->op);
        if (moment == START_TOTAL) {
            w->totals[i] = name_step(e, step, "_total");
            text_line(&e->code, "Total %s = total_start(%s);", w->totals[i], reducer);
        } else if (moment == START_RUN) {
            w->runs[i] = name_step(e, step, "_run");
            text_line(&e->code, "vec %s = identity(%s);", w->runs[i], reducer);
        } else if (moment == END_RUN) {
            text_line(&e->code, "total_add(%s, &%s, %s);", reducer, w->totals[i], w->runs[i]);
        } else {
            const char *result = arena_printf(e->arena, "total_result(&%s)", w->totals[i]);
            if (reduces_lanes(w))
                result = arena_printf(e->arena, "splat(reduce_lanes(%s, %s))", reducer, result);
            w->names[i] = name_step(e, step, "");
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
            *total = name_step(e, step, "");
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
    Walker w = c_start_walker(e, region);
    Domain domain = vector_domain(e->plan, region), kept = domain;
    kept.rank = w.nest->kept_axes;
    Extent results = domain_span(&kept, 0, kept.rank), splits = splits_of(e->plan, w.nest);
    Dialect dialect = {"vec", "vec", c_walker_read, write, &w};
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
