/* CUDA for map, reduce and product regions, whose bodies reach buffers by strides. */
#include "codegen/cuda.h"

#include <inttypes.h>

typedef struct {
    Emitter *e;
    const Region *region;
    const char *indices[MAX_AXES];
    int axis, vector; /* a value is so many elements along that axis */
    int slices;       /* threads that fold parts together */
    const char *store_prefix, *part;
    int threads, reductions;
} Walker;

/* 32-bit arithmetic is faster, and enough unless some array is huge. */
static void declare_index(Emitter *e, const Region *region) {
    int64_t largest = region->kind == REGION_PRODUCT
                          ? 0
                          : domain_span(&region->domain, 0, region->domain.rank).value;
    FOR_EACH (step, region->body)
        largest = max64(largest, step->access.offset.value);
    for (int axis = 0; axis < region->domain.rank; axis++)
        largest = max64(largest, region->domain.extents[axis].value);
    Touches touches = region_touches(e->arena, region);
    FOR_EACH (touch, touches) {
        const Buffer *buffer = &e->plan->buffers.items[touch->buffer];
        largest = max64(largest, buffer->count.value * buffer->parts.value);
    }
    text_line(&e->code, "using index = %s;", largest < 1 << 27 ? "int" : "long long");
}

static const char *stride_text(const Walker *w, const Access *access) {
    return emit_extent(w->e, w->vector > 1 ? access->strides[w->axis] : fixed(0), "stride");
}

static bool is_packed(const Walker *w, const Access *access) {
    return w->vector == 1 || access_is_packed(w->e->plan, access, w->axis, w->vector);
}

static const char *address(const Walker *w, const Access *access, const char *part) {
    Emitter *e = w->e;
    const char *base = emit_buffer(e, access->index);
    Extent stride = e->plan->buffers.items[access->index].part_stride;
    stride.varies |= e->outline && stride.value > 1;
    if (part)
        base = arena_printf(e->arena, "%s + %s * (index)%s", base, part,
                            emit_extent(e, stride, "part_stride"));
    return emit_address(e, base, access, w->indices, MAX_AXES);
}

static const char *load_text(const Walker *w, const Access *access, const char *part) {
    Arena *arena = w->e->arena;
    const char *from = address(w, access, part);
    return is_packed(w, access)
               ? arena_printf(arena, "vec::load(%s)", from)
               : arena_printf(arena, "vec::gather(%s, %s)", from, stride_text(w, access));
}

static const char *finish_text(const Walker *w, const Access *access) {
    static const int bounds[] = {1, 2, 5, 9, 17, 34}; /* few, since each is a kernel of its own */
    Emitter *e = w->e;
    const Buffer *buffer = &e->plan->buffers.items[access->index];
    bool scalar = w->slices > 1;
    for (int axis = 0; axis < MAX_AXES; axis++)
        scalar &= extent_is(access->strides[axis], 0);
    int slices = scalar ? 32 : w->slices, rounds = 0;
    for (int i = COUNT_OF(bounds) - 1 - (w->vector > 1 && !scalar);
         i >= 2 * scalar && buffer->parts.value <= (int64_t)bounds[i] * slices; i--)
        rounds = bounds[i];
    const char *part = scalar
                           ? arena_printf(e->arena, "Vec<1>::load(%s)", address(w, access, "part"))
                           : load_text(w, access, "part");
    return arena_printf(e->arena, "fold_parts<%s, %d, %d>(%s, [&](index part) { return %s; })%s",
                        fold_name(buffer->fold), slices, rounds,
                        emit_extent(e, buffer->parts, "parts"), part, scalar ? ".v[0]" : "");
}

static const char *read(void *context, const Step *step, const char *operand) {
    const Walker *w = context;
    Emitter *e = w->e;
    switch (step->kind) {
    case STEP_INDEX:
        return arena_printf(e->arena, "vec::count_from(%s, %s)",
                            emit_position(e, &step->access, w->indices, MAX_AXES),
                            stride_text(w, &step->access));
    case STEP_TAKE:
        return arena_printf(e->arena, "vec::take(%s, %s, %s, %s)", address(w, &step->access, NULL),
                            stride_text(w, &step->access), operand,
                            emit_extent(e, step->count, "length"));
    case STEP_FINISH:
        return finish_text(w, &step->access);
    case STEP_PRODUCT:
        return "product0";
    default:
        return load_text(w, &step->access, NULL);
    }
}

static void write(void *context, const Step *step, const char *value) {
    Walker *w = context;
    Text *code = &w->e->code;
    if (step->kind == STEP_REDUCE) {
        text_line(code, "fold_%d = fold_in<%s>(fold_%d, %s);", w->reductions, fold_name(step->op),
                  w->reductions, value);
        w->reductions++;
        return;
    }
    const char *to = address(w, &step->access, w->part);
    if (value[name_length(value)])
        value = arena_printf(w->e->arena, "(%s)", value);
    if (is_packed(w, &step->access))
        text_line(code, "%s%s.store(%s);", w->store_prefix, value, to);
    else
        text_line(code, "%s%s.scatter(%s, %s);", w->store_prefix, value, to,
                  stride_text(w, &step->access));
}

static const char *walk_body(Walker *w, const Body *body) {
    return emit_body(w->e, body, &(Dialect){read, write, w});
}

static void emit_map(void *context) {
    Walker *w = context;
    Emitter *e = w->e;
    const Region *region = w->region;
    const Domain *domain = &region->domain;
    Extent count = domain_span(domain, 0, domain->rank);
    count.value /= region->vector;
    count.varies |= e->outline && region->slices > 1; /* so that one function updates all weights */
    const char *block = emit_parameter(e, "int ", "block", "block");
    const char *vectors = emit_extent(e, count, "count"),
               *blocks = emit_extent(e, varying(region->blocks), "blocks");
    declare_index(e, region);
    text_line(&e->code, "using vec = Vec<%d>;", region->vector);
    cuda_follow_previous(e);
    if (region->slices > 1) {
        w->store_prefix = "if (share.writes) ";
        text_line(&e->code, "for (SlicedWalk<index, %d, %d> share(%s, %s, %s); share.next();) {",
                  region->slices, w->threads, block, blocks, vectors);
    } else {
        text_line(
            &e->code,
            "for (index flat = (index)%s * %d + threadIdx.x; flat < %s; flat += (index)%s * %d) {",
            block, w->threads, vectors, blocks, w->threads);
    }
    emit_indices(e, domain, 0, domain->rank, region->slices > 1 ? "share.flat" : "flat",
                 region->vector, w->indices);
    walk_body(w, &region->body);
    text_line(&e->code, "}");
}

void cuda_map(Emitter *e, const Launch *launch, const Region *region) {
    Walker w = {e,
                region,
                .axis = region->domain.rank - 1,
                .vector = region->vector,
                .slices = region->slices,
                .store_prefix = "",
                .threads = launch->threads};
    emit_shareable(e, "map", 2, emit_map, &w);
}

void cuda_reduce(Emitter *e, const Launch *launch, const Region *region) {
    const Domain *domain = &region->domain;
    Walker w = {e, region, .vector = 1, .slices = 1, .store_prefix = "if (share.writes) "};
    declare_index(e, region);
    text_line(&e->code, "using vec = Vec<1>;");
    const char *blocks = emit_extent(e, varying(region->blocks), "blocks");
    const char *results = emit_extent(e, domain_span(domain, 0, region->kept_axes), "results");
    text_line(&e->code,
              "for (ReductionShare<index, %d, %d, %s> share(block, %s, %s, %s); share.next();) {",
              region->slices, launch->threads, region->folds_inner_axis ? "true" : "false", blocks,
              results, emit_extent(e, region->parts, "parts"));
    emit_indices(e, domain, 0, region->kept_axes, "share.result", 1, w.indices);
    int number = 0;
    FOR_EACH (step, region->body)
        if (step->kind == STEP_REDUCE)
            text_line(&e->code, "vec fold_%d = fold_start<%s>();", number++, fold_name(step->op));

    text_line(&e->code, "#pragma unroll 4");
    text_line(&e->code, "for (index flat = share.first_term; flat < %s; flat += share.term_step) {",
              emit_extent(e, domain_span(domain, region->kept_axes, domain->rank), "terms"));
    emit_indices(e, domain, region->kept_axes, domain->rank, "flat", 1, w.indices);
    walk_body(&w, &region->body);
    text_line(&e->code, "}");

    w.part = extent_is(region->parts, 1) ? NULL : "share.part";
    number = 0;
    FOR_EACH (step, region->body) {
        if (step->kind != STEP_REDUCE)
            continue;
        const char *total = arena_printf(e->arena, "fold_%d", number++);
        text_line(&e->code, "%s = share.fold_slices<%s>(%s);", total, fold_name(step->op), total);
        write(&w, &(Step){STEP_STORE, .access = step->access}, total);
    }
    text_line(&e->code, "}");
}

/* Defines a product's operand, which runs over axes `first` and `second`. It is read in vectors
 * along whichever of them its first load is contiguous in. */
static void emit_operand(Walker w, const char *name, const Body *body, int first, int second) {
    Emitter *e = w.e;
    w.axis = second;
    for (int i = body->count - 1; i >= 0; i--)
        if (body->items[i].kind == STEP_LOAD)
            w.axis = extent_is(body->items[i].access.strides[first], 1) ? first : second;
    Extent length = w.region->domain.extents[w.axis];
    int widest = VECTOR_ALIGNMENT / (int)jf_dtype_size(e->plan->request->mode.dtype);
    w.vector = length.value % widest == 0 && (!length.varies || length.value >= 1024) ? widest : 1;
    text_line(&e->code, "const auto %s = operand<%d, %s>([&](index i%d, index i%d) {", name,
              w.vector, w.axis == second ? "true" : "false", first, second);
    text_line(&e->code, "using vec = Vec<%d>;", w.vector);
    text_line(&e->code, "return %s;", walk_body(&w, body));
    text_line(&e->code, "});");
}

void cuda_product(Emitter *e, const Launch *launch, const Region *region) {
    (void)launch;
    const Domain *domain = &region->domain;
    int row = domain->rank - 3, column = row + 1, depth = row + 2, side = region->block_rows;
    Walker w = {e, region, .axis = column, .slices = 1, .store_prefix = ""};

    /* The jobs, as a domain: the batch, then blocks of rows and of columns, then parts. */
    Domain jobs = *domain;
    jobs.extents[row].value = ceil_div(domain->extents[row].value, side);
    jobs.extents[column].value = ceil_div(domain->extents[column].value, side);
    jobs.extents[depth] = region->parts;
    declare_index(e, region);
    const char *count = emit_extent(e, domain_span(&jobs, 0, jobs.rank), "jobs");
    text_line(&e->code, "for (index flat = block; flat < %s; flat += %s) {", count,
              emit_extent(e, varying(region->blocks), "blocks"));
    emit_indices(e, &jobs, 0, jobs.rank, "flat", 1, w.indices);
    text_line(&e->code, "const Span<index> span_rows = {i%d * %d, (index)%s};", row, side,
              emit_extent(e, domain->extents[row], "rows"));
    text_line(&e->code, "const Span<index> span_columns = {i%d * %d, (index)%s};", column, side,
              emit_extent(e, domain->extents[column], "columns"));
    text_line(&e->code, "const index part = i%d;", depth);
    const char *parts = emit_extent(e, region->parts, "parts");
    text_line(&e->code, "const auto span_depth = depth_share<%d, index>(%s, part, %s);",
              region->block_depth, emit_extent(e, domain->extents[depth], "depth"), parts);
    emit_operand(w, "load_left", &region->left, row, depth);
    emit_operand(w, "load_right", &region->right, depth, column);

    w.vector = domain->extents[column].value % 2 || domain->extents[column].varies ? 1 : 2;
    w.part = extent_is(region->parts, 1) ? NULL : "part";
    text_line(&e->code, "using vec = Vec<%d>;", w.vector);
    text_line(&e->code, "const auto store_result = [&](index i%d, index i%d, vec product0) {", row,
              column);
    walk_body(&w, &region->body);
    text_line(&e->code, "};");
    text_line(&e->code,
              "block_product<%s, %d, %d, %d>(span_rows, span_columns, span_depth, load_left, "
              "load_right, store_result);",
              cuda_math_name(region->math), side, region->block_depth, w.vector);
    text_line(&e->code, "}");
}
