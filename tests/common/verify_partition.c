#include "common/verifier.h"

/* The regions that write a buffer or a variable; NULL if none does. */
typedef struct {
    const Region *first, *last;
} Writers;

static jf_status check_kernels(const Partition *partition) {
    const Region *regions = partition->regions.items;
    int next = 0;
    FOR_EACH (span, partition->kernels) {
        ENSURE(span->first == next && span->end > next && span->end <= partition->regions.count,
               "the kernels do not take the regions in turn");
        for (; next < span->end; next++) {
            ENSURE(regions[next].level == regions[span->first].level,
                   "region %d is launched with another level", next);
            ENSURE(next == 0 || regions[next].level >= regions[next - 1].level,
                   "region %d comes after a later level", next);
        }
    }
    ENSURE(next == partition->regions.count, "region %d is in no kernel", next);
    return JF_OK;
}

static void add_writer(Writers *writers, const Region *region) {
    *writers = (Writers){writers->first ? writers->first : region, region};
}

static jf_status find_writers(const Compiled *c, Writers *of_buffer, Writers *of_variable) {
    const Partition *partition = c->plan->partition;
    FOR_EACH (region, partition->regions) {
        FOR_EACH (written, region->writes) {
            ENSURE(is_index(*written, partition->buffers.count), "no buffer %d to write", *written);
            const Buffer *buffer = buffer_of(c, *written);
            ENSURE(!buffer->is_old && !buffer->constants, "%s is only for reading", buffer->name);
            add_writer(&of_buffer[*written], region);
            if (buffer->variable != IN_WORKSPACE)
                add_writer(&of_variable[buffer->variable], region);
        }
    }
    return JF_OK;
}

static jf_status check_reads(const Compiled *c, const Region *region, const Writers *of_buffer,
                             const Writers *of_variable) {
    FOR_EACH (read, region->reads) {
        ENSURE(is_index(*read, c->plan->partition->buffers.count), "no buffer %d to read", *read);
        const Buffer *buffer = buffer_of(c, *read);
        if (buffer->is_old) {
            Writers writers = of_variable[buffer->variable];
            bool in_place =
                region->kind == REGION_MAP && writers.first == region && writers.last == region;
            ENSURE(!writers.first || writers.first->level > region->level || in_place,
                   "%s is overwritten before it is read", buffer->name);
        } else if (!buffer->constants && buffer->count.bound) {
            const Region *last = of_buffer[*read].last;
            ENSURE(last && last->level < region->level, "%s is read before it is computed",
                   buffer->name);
        }
    }
    return JF_OK;
}

static jf_status check_nest(const Compiled *c, const Region *region) {
    const LoopNest *nest = region->nest;
    Scope scope = scope_of(c, region);
    if (region->kind == REGION_MATMUL) {
        ENSURE(nest->domain.rank >= 3 && nest->left.count && nest->right.count,
               "it lacks an axis or an operand");
        TRY(body_verify(&scope, &nest->left, &nest->domain));
        TRY(body_verify(&scope, &nest->right, &nest->domain));
        scope.matmuls = 1;
    }
    TRY(body_verify(&scope, &nest->body, &nest->domain));
    FOR_EACH (step, nest->body) {
        if (!step_writes(step) || step->kind == STEP_SCATTER)
            continue;
        if (step->kind == STEP_ACCUMULATE_ROWS) {
            ENSURE(nest->sums_rows && buffer_of(c, step->access.buffer)->reduce == step->op &&
                       !moves_along(&step->access, 0, nest->kept_axes),
                   "a sum over rows does not go to its partial sums");
            continue;
        }
        ENSURE(nest->splits == 1 || buffer_of(c, step->access.buffer)->reduce,
               "it is split, but leaves no partial sums");

        /* Threads that shared an element would race for it. */
        int spread = region->kind == REGION_REDUCE
                         ? nest->kept_axes
                         : nest->domain.rank - (region->kind == REGION_MATMUL);
        for (int axis = 0; axis < spread; axis++)
            ENSURE(value_of(c, nest->domain.extents[axis]) <= 1 ||
                       !extent_is(step->access.strides[axis], 0),
                   "it writes one element all along axis %d", axis);
    }
    return JF_OK;
}

jf_status partition_verify(const Compiled *c) {
    const Partition *partition = c->plan->partition;
    const Source *source = c->plan->source;
    Writers *of_buffer = ARENA_NEW(c->arena, Writers, partition->buffers.count);
    Writers *of_variable = ARENA_NEW(c->arena, Writers, source->g->variables.count);
    TRY(check_kernels(partition));
    TRY(find_writers(c, of_buffer, of_variable));
    for (int i = 0; i < partition->regions.count; i++) {
        const Region *region = region_at(c->plan, i);
        TRY_IN("region", i, check_reads(c, region, of_buffer, of_variable));
        if (region->kind != REGION_TILE)
            TRY_IN("region", i, check_nest(c, region));
    }
    FOR_EACH (assignment, source->function->assignments)
        ENSURE(of_variable[assignment->variable].first || !most_elements(source, assignment->value),
               "no region writes %s", source->g->variables.items[assignment->variable].name);
    return JF_OK;
}
