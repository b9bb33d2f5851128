/* CUDA for map and matmul regions. */
#include "codegen/cuda/walker.h"

#include <inttypes.h>

static const char *walk_body(Walker *w, const Body *body) {
    return emit_body(w->e, body,
                     &(Dialect){value_type(w->vector), "real", walker_read, walker_store, w});
}

/* ---- Maps ---- */

static void close_map_loop(Walker *w) {
    emit_indices(w->e, w->index_type, &w->nest->domain, 0, w->nest->domain.rank, "flat", w->vector,
                 w->indices);
    walk_body(w, &w->nest->body);
    text_line(&w->e->code, "}");
}

/* A warp takes 32 / slices neighbouring vectors, and the slices of one share its partial sums. All
 * of them compute the rest, and the first stores it. */
static void emit_sliced_map(Walker *w, const char *count, const char *blocks) {
    Text *code = &w->e->code;
    const char *type = w->index_type;
    int lanes = WARP / w->slices, each = w->threads / w->slices;
    text_line(code,
              "for (%s first = (%s)block * %d + thread / 32 * %d; first < %s; first += %s * %d) {",
              type, type, each, lanes, count, blocks, each);
    text_line(code, "const %s wanted = first + thread %% %d, flat = min(wanted, %s - 1%s);", type,
              lanes, count, *w->e->cast ? "" : "LL");
    text_line(code, "const bool writes = thread %% 32 < %d && flat == wanted;", lanes);
    w->guard = "if (writes) ";
    close_map_loop(w);
}

void cuda_map(Emitter *e, int region) {
    Walker w = start_walker(e, region);
    const char *type = w.index_type;
    Extent elements = domain_span(&w.nest->domain, 0, w.nest->domain.rank);
    w.vector = knob_of(e->plan, region, KNOB_VECTOR);
    w.slices = knob_of(e->plan, region, KNOB_SLICES);
    const char *count = emit_count(e, extent_quotient(elements, fixed(w.vector)), "count");
    const char *blocks = emit_blocks(e, region);
    text_line(&e->code, "const int thread = threadIdx.x;");
    if (w.slices > 1) {
        emit_sliced_map(&w, count, blocks);
        return;
    }
    text_line(&e->code, "for (%s flat = (%s)block * %d + thread; flat < %s; flat += %s * %d) {",
              type, type, w.threads, count, blocks, w.threads);
    close_map_loop(&w);
    if (is_multiple(elements, w.vector))
        return;
    text_line(&e->code, "if (const %s flat = %s * %d + thread; block == 0 && flat < %s) {", type,
              count, w.vector, emit_count(e, elements, "elements"));
    w.vector = 1;
    close_map_loop(&w);
}

/* ---- Matmuls ---- */

/* Defines the function that loads an operand, which runs over axes `outer` and `inner`. */
static void emit_operand_loader(Walker w, int side, int outer, int inner) {
    Emitter *e = w.e;
    const MatmulLayout *layout = e->plan->layout->regions[w.region].matmul;
    w.axis = layout->axes[side];
    w.vector = layout->vectors[side];
    text_line(&e->code, "const auto span_%s = [&](%s i%d, %s i%d) -> %s {", side ? "right" : "left",
              w.index_type, outer, w.index_type, inner, value_type(w.vector));
    text_line(&e->code, "return %s;", walk_body(&w, side ? &w.nest->right : &w.nest->left));
    text_line(&e->code, "};");
}

static const char *slice_text(const Walker *w, int side, int height, int width, int inner) {
    const MatmulLayout *layout = w->e->plan->layout->regions[w->region].matmul;
    Placed placed = side ? layout->right : layout->left;
    return arena_printf(w->e->arena, "Slice<%d, %d, %d, %s>{shared + %" PRId64 "}", height, width,
                        placed.stride, layout->axes[side] == inner ? "true" : "false",
                        placed.offset);
}

void cuda_matmul(Emitter *e, int region) {
    Walker w = start_walker(e, region);
    Text *code = &e->code;
    const MatmulLayout *layout = e->plan->layout->regions[region].matmul;
    const Extent *extents = w.nest->domain.extents;
    const char *type = w.index_type;
    int row = w.nest->domain.rank - 3, column = row + 1, k = row + 2;
    int side = knob_of(e->plan, region, KNOB_ROWS), depth = knob_of(e->plan, region, KNOB_K);
    Domain jobs = matmul_jobs(e->plan, region);
    const char *count = emit_extent(e, domain_span(&jobs, 0, jobs.rank), "jobs");
    text_line(code, "for (%s job = block; job < %s; job += %s) {", type, count,
              emit_blocks(e, region));
    emit_indices(e, type, &jobs, 0, jobs.rank, "job", 1, w.indices);
    text_line(code, "const Span<%s> span_rows = {i%d * %d, %s};", type, row, side,
              emit_extent(e, extents[row], "rows"));
    text_line(code, "const Span<%s> span_columns = {i%d * %d, %s};", type, column, side,
              emit_extent(e, extents[column], "columns"));
    const char *splits = emit_extent(e, jobs.extents[k], "splits");
    text_line(code, "const %s partial = i%d;", type, k);
    text_line(code, "const Span<%s> span_k = share_of_k<%d, %s>(%s, partial, %s);", type, depth,
              type, emit_extent(e, extents[k], "k"), splits);
    emit_operand_loader(w, 0, row, k);
    emit_operand_loader(w, 1, k, column);

    w.axis = column;
    w.vector = layout->result_vector;
    w.partial = w.nest->splits > 1 ? "partial" : NULL;
    w.matmul = "span_sum";
    text_line(code, "const auto span_finish = [&](%s i%d, %s i%d, %s span_sum) {", type, row, type,
              column, value_type(w.vector));
    walk_body(&w, &w.nest->body);
    text_line(code, "};");
    text_line(code,
              "multiply_block<%s, %s, %" PRId64 ">(%s, %s, span_rows, span_columns, span_k, "
              "span_left, span_right, span_finish);",
              instruction_name(e, region), value_type(w.vector), layout->copy_stride,
              slice_text(&w, 0, side, depth, k), slice_text(&w, 1, depth, side, column));
    text_line(code, "}");
}
