#include "codegen/cuda/walker.h"

/* 32-bit indices are faster, and enough unless some array is huge. */
Walker start_walker(Emitter *e, int region) {
    const Region *own = region_at(e->plan, region);
    const Domain *domain = &own->nest->domain;
    int counted = own->kind == REGION_MAP ? domain->rank : own->nest->kept_axes;
    int64_t largest =
        max64(domain_span(domain, 0, counted).bound,
              own->kind == REGION_REDUCE ? domain_span(domain, counted, domain->rank).bound : 0);
    FOR_EACH (step, own->nest->body) {
        largest = max64(largest, step->access.offset.bound);
        for (int axis = 0; axis < domain->rank; axis++)
            largest = max64(largest, saturating_mul(domain->extents[axis].bound,
                                                    max64(step->access.strides[axis].bound, 1)));
    }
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

static const char *lane_stride(const Walker *w, const Access *access) {
    return emit_extent(w->e, w->vector > 1 ? access->strides[w->axis] : fixed(0), "stride");
}

static const char *some_lanes(const Walker *w) {
    return w->has_short_vectors ? "lanes" : w->vector == 2 ? "2" : "4";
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
    if (!single &&
        (w->has_short_vectors || !is_packed(e->plan->partition, access, w->axis, w->vector)))
        return NULL;
    return arena_printf(e->arena, "*(%s *)(%s)", value_type(single ? 1 : w->vector),
                        address(w, access));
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

const char *walker_read(void *context, const Step *step, const char *operand) {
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
    if (step->kind == STEP_INDEX)
        return arena_printf(e->arena, "count_from<%s>(%s, %s)", type, first, stride);
    return arena_printf(e->arena, "load_strided<%s>(%s, %s, %s)", type, first, stride,
                        some_lanes(&w));
}

void walker_store(void *context, const Step *step, const char *value) {
    const Walker *w = context;
    Emitter *e = w->e;
    const char *lvalue = in_place(w, &step->access);
    if (lvalue) {
        text_line(&e->code, "%s%s = %s;", w->guard, lvalue, value);
        return;
    }
    const char *to = address(w, &step->access);
    text_line(&e->code, "%sstore_strided<%s>(%s, %s, %s, %s);", w->guard, value_type(w->vector), to,
              lane_stride(w, &step->access), value, some_lanes(w));
}
