/* C for map and matmul regions. */
#include "codegen/cpu/walker.h"

#include <inttypes.h>

static const char *walk_body(Walker *w, const Body *body) {
    return emit_body(w->e, body, &(Dialect){"vec", "vec", c_walker_read, c_walker_store, w});
}

void c_map(Emitter *e, int region) {
    Walker w = c_start_walker(e, region);
    Domain domain = vector_domain(e->plan, region);
    hoist_scalar_sums(&w);
    open_runs(&w, &domain, 0, NULL, "block", emit_blocks(e, region));
    open_steps(&w, domain.rank - 1, true);
    walk_body(&w, &w.nest->body);
    text_line(&e->code, "}");
    text_line(&e->code, "}");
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
    Walker w = c_start_walker(e, region);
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
