#include "codegen/cpu/walker.h"

#include <inttypes.h>

Walker c_start_walker(Emitter *e, int region) {
    const LoopNest *nest = region_at(e->plan, region)->nest;
    return (Walker){e,
                    region,
                    vector_lanes(e->plan->source),
                    nest,
                    knob_of(e->plan, region, KNOB_AXIS),
                    .names = ARENA_NEW(e->arena, const char *, nest->body.count)};
}

const char *partial_base(Emitter *e, int buffer, const char *partial) {
    const char *base = emit_buffer(e, buffer);
    return partial ? arena_printf(e->arena, "%s + %s * %s", base, partial,
                                  emit_extent(e, e->plan->layout->buffers[buffer].partial_stride,
                                              "partial_stride"))
                   : base;
}

const char *lanes_at(const Walker *w, const Access *access, const char *partial) {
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

void hoist_scalar_sums(Walker *w) {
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

const char *c_walker_read(void *context, const Step *step, const char *operand) {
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

void c_walker_store(void *context, const Step *step, const char *value) {
    const Walker *w = context;
    text_line(&w->e->code, "store_lanes(%s, %s);", lanes_at(w, &step->access, w->partial), value);
}

void declare_lanes(Walker *w) {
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

void open_runs(Walker *w, const Domain *domain, int first, const char *longest, const char *share,
               const char *shares) {
    Emitter *e = w->e;
    int last = domain->rank - 1;
    const char *lines = emit_extent(e, domain_span(domain, first, last), "lines");
    const char *length =
        (domain->rank == 1 ? emit_count : emit_extent)(e, domain->extents[last], "steps");
    text_line(&e->code, "for (Walk walk = span_walk(%s, %s, %s, %s, %s); span_next(&walk);) {",
              lines, length, longest ? longest : length, share, shares);
    emit_indices(e, "index", domain, first, last, "walk.line", 1, w->indices);
}

void open_steps(Walker *w, int last, bool has_vector_axis) {
    Text *code = &w->e->code;
    w->indices[last] = arena_printf(w->e->arena, "i%d", last);
    text_line(code, "for (index i%d = walk.first; i%d < walk.end; i%d++) {", last, last, last);
    if (has_vector_axis)
        declare_lanes(w);
}

void open_jobs(Walker *w, const Domain *jobs, Extent count, const char *flat) {
    Emitter *e = w->e;
    const char *total = emit_extent(e, count, "jobs");
    text_line(&e->code, "for (Walk job = span_walk(1, %s, 1, block, %s); span_next(&job);) {",
              total, emit_blocks(e, w->region));
    emit_indices(e, "index", jobs, 0, jobs->rank, flat, 1, w->indices);
}
