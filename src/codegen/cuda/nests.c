/* CUDA for map, reduce and matmul regions, whose bodies reach buffers by strides. */
#include "codegen/cuda/regions.h"

#include <inttypes.h>

typedef struct {
    Emitter *e;
    int region, threads;
    const LoopNest *nest;
    const char *index_type, *indices[MAX_AXES];
    int axis, vector; /* a value is so many elements along that axis */
    int slices;       /* threads that reduce partial sums together */
    const char *guard, *partial, *matmul;
    LIST(const char *) totals; /* of a reduction's steps */
    int accumulated;
} Walker;

/* 32-bit indices are faster, and enough unless some array is huge. */
static Walker start_walker(Emitter *e, int region) {
    const Region *own = region_at(e->plan, region);
    const Domain *domain = &own->nest->domain;
    int64_t largest = own->kind == REGION_MATMUL ? 0 : domain_span(domain, 0, domain->rank).bound;
    FOR_EACH (step, own->nest->body)
        largest = max64(largest, step->access.offset.bound);
    for (int axis = 0; axis < domain->rank; axis++)
        largest = max64(largest, domain->extents[axis].bound);
    for (int writes = 0; writes < 2; writes++)
        FOR_EACH (buffer, *(writes ? &own->writes : &own->reads))
            largest =
                max64(largest, saturating_mul(buffer_at(e, *buffer)->count.bound,
                                              e->plan->layout->buffers[*buffer].partials.bound));
    bool narrow = largest < 1 << 30;
    e->cast = narrow ? "(int)" : "";
    return (Walker){e,
                    region,
                    e->kernel->threads,
                    own->nest,
                    narrow ? "int" : "long long",
                    .axis = domain->rank - 1,
                    .vector = 1,
                    .slices = 1,
                    .guard = ""};
}

static const char *value_type(int vector) {
    return vector == 1 ? "real" : vector == 2 ? "real2" : "real4";
}

static const char *lane_stride(const Walker *w, const Access *access) {
    return emit_extent(w->e, w->vector > 1 ? access->strides[w->axis] : fixed(0), "stride");
}

static const char *address(const Walker *w, const Access *access) {
    Emitter *e = w->e;
    const char *base = emit_buffer(e, access->buffer);
    if (w->partial)
        base = arena_printf(e->arena, "%s + %s * %s", base, w->partial,
                            emit_extent(e, e->plan->layout->buffers[access->buffer].partial_stride,
                                        "partial_stride"));
    return emit_address(e, base, access, w->indices, MAX_AXES);
}

/* The elements of an access as an lvalue, if they are one. */
static const char *in_place(const Walker *w, const Access *access) {
    Emitter *e = w->e;
    bool single = w->vector == 1 || extent_is(access->strides[w->axis], 0);
    if (single && !w->partial) {
        const char *array = emit_buffer(e, access->buffer);
        return arena_printf(e->arena, "%s[%s]", array,
                            emit_position(e, access, w->indices, MAX_AXES));
    }
    if (!single && !is_packed(e->plan->partition, access, w->axis, w->vector))
        return NULL;
    return arena_printf(e->arena, "*(%s *)(%s)", value_type(w->vector), address(w, access));
}

/* All partial sums of a slice are in flight at once if their number is among these. */
static int rounds_for(int64_t partials, int slices, bool wide) {
    static const int bounds[] = {1, 2, 5, 9, 17, 34}; /* few, since each is a kernel of its own */
    for (int i = slices == WARP ? 2 : 0; i < COUNT_OF(bounds) - wide; i++)
        if (partials <= (int64_t)bounds[i] * slices)
            return bounds[i];
    return 0;
}

static const char *reduce_partials(const Walker *w, const Access *access) {
    Emitter *e = w->e;
    const BufferLayout *layout = &e->plan->layout->buffers[access->buffer];
    int slices = w->slices > 1 && is_uniform(access) ? WARP : w->slices, vector = w->vector;
    bool packed = vector == 1 || is_packed(e->plan->partition, access, w->axis, vector);
    const char *from = address(w, access), *stride = lane_stride(w, access);
    const char *count = emit_count(e, layout->partials, "partials");
    return arena_printf(e->arena, "reduce_partials<%s, %s, %s, %d, %d, %s>(%s, %s, %s, %s)",
                        reducer_name(buffer_at(e, access->buffer)->reduce), value_type(vector),
                        packed ? "true" : "false", slices,
                        rounds_for(layout->partials.bound, slices, vector > 1), w->index_type, from,
                        stride, count, emit_count(e, layout->partial_stride, "partial_stride"));
}

static const char *read(void *context, const Step *step, const char *operand) {
    Walker w = *(const Walker *)context;
    Emitter *e = w.e;
    w.partial = NULL;
    w.vector = step->kind != STEP_GATHER && is_uniform(&step->access) ? 1 : w.vector;
    const char *type = value_type(w.vector);
    if (step->kind == STEP_MATMUL)
        return w.matmul;
    if (step->kind == STEP_REDUCE_PARTIALS)
        return reduce_partials(&w, &step->access);
    const char *lvalue = step->kind == STEP_LOAD ? in_place(&w, &step->access) : NULL;
    if (lvalue)
        return lvalue;
    const char *first = step->kind == STEP_INDEX
                            ? emit_position(e, &step->access, w.indices, MAX_AXES)
                            : address(&w, &step->access);
    const char *stride = lane_stride(&w, &step->access);
    if (step->kind == STEP_INDEX && w.vector == 1)
        return arena_printf(e->arena, "(real)(%s)", first);
    if (step->kind == STEP_GATHER)
        return arena_printf(e->arena, "gather_rows<%s>(%s, %s, %s, %s)", type, first, stride,
                            operand, emit_extent(e, step->count, "length"));
    return arena_printf(e->arena, "%s<%s>(%s, %s)",
                        step->kind == STEP_INDEX ? "count_from" : "load_strided", type, first,
                        stride);
}

static void write(void *context, const Step *step, const char *value) {
    Walker *w = context;
    Emitter *e = w->e;
    if (step->kind == STEP_ACCUMULATE) {
        const char *total = w->totals.items[w->accumulated++];
        text_line(&e->code, "%s = combine<%s>(%s, %s);", total, reducer_name(step->op), total,
                  value);
        return;
    }
    const char *lvalue = in_place(w, &step->access);
    if (lvalue) {
        text_line(&e->code, "%s%s = %s;", w->guard, lvalue, value);
        return;
    }
    const char *to = address(w, &step->access);
    text_line(&e->code, "%sstore_strided<%s>(%s, %s, %s);", w->guard, value_type(w->vector), to,
              lane_stride(w, &step->access), value);
}

static const char *walk_body(Walker *w, const Body *body) {
    return emit_body(w->e, body, &(Dialect){value_type(w->vector), "real", read, write, w});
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

/* ---- Reductions ---- */

/* A job is some results and one share of their terms. Neighbouring threads take neighbouring terms
 * if those are neighbours in memory, else neighbouring results. */
void cuda_reduce(Emitter *e, int region) {
    Walker w = start_walker(e, region);
    Text *code = &e->code;
    const LoopNest *nest = w.nest;
    const char *type = w.index_type;
    int slices = knob_of(e->plan, region, KNOB_SLICES), lanes = w.threads / slices;
    bool inner = nest->reduces_inner_axis;
    Extent results = domain_span(&nest->domain, 0, nest->kept_axes),
           splits = splits_of(e->plan, nest);
    Extent groups = extent_ceil_div(results, fixed(lanes));
    const char *jobs = emit_extent(e, extent_product(groups, splits), "jobs");
    const char *group_count = emit_extent(e, groups, "groups");
    text_line(code, "const int thread = threadIdx.x, slice = thread %c %d;", inner ? '%' : '/',
              inner ? slices : lanes);
    text_line(code, "for (%s job = block; job < %s; job += %s) {", type, jobs,
              emit_blocks(e, region));
    text_line(code, "const %s partial = job / %s, wanted = job %% %s * %d + thread %c %d;", type,
              group_count, group_count, lanes, inner ? '/' : '%', inner ? slices : lanes);
    text_line(code, "const %s flat = min(wanted, %s - 1%s);", type,
              emit_extent(e, results, "results"), *e->cast ? "" : "LL");
    emit_indices(e, type, &nest->domain, 0, nest->kept_axes, "flat", 1, w.indices);
    FOR_EACH (step, nest->body) {
        if (step->kind != STEP_ACCUMULATE)
            continue;
        const char *total = emit_name(e, e->plan->partition->names[step->node]);
        PUSH(e->arena, w.totals, total);
        text_line(code, "real %s = identity<%s>();", total, reducer_name(step->op));
    }
    const char *terms =
        emit_extent(e, domain_span(&nest->domain, nest->kept_axes, nest->domain.rank), "terms");
    text_line(code, "#pragma unroll 4");
    text_line(code, "for (%s term = partial * %d + slice; term < %s; term += %s * %d) {", type,
              slices, terms, emit_extent(e, splits, "splits"), slices);
    emit_indices(e, type, &nest->domain, nest->kept_axes, nest->domain.rank, "term", 1, w.indices);
    walk_body(&w, &nest->body);
    text_line(code, "}");

    w.partial = nest->splits > 1 ? "partial" : NULL;
    w.guard = "if (slice == 0 && flat == wanted) ";
    const char *const *total = w.totals.items;
    FOR_EACH (step, nest->body) {
        if (step->kind != STEP_ACCUMULATE)
            continue;
        text_line(code, "%s = reduce_slices<%s, %d, %d>(%s, slice);", *total,
                  reducer_name(step->op), slices, inner ? 1 : lanes, *total);
        write(&w, &(Step){STEP_STORE, .access = step->access}, *total++);
    }
    text_line(code, "}");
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
