#include "fuse/partition/partition.h"

const char *const region_kind_names[REGION_KINDS] = {"map", "reduce", "matmul", "tile"};

int buffer_at_level(const Partition *partition, Ref ref, int level) {
    const Placement *own = &partition->placements[ref];
    if (own->stored != NO_BUFFER && own->level < level)
        return own->stored;
    return own->origin == FROM_MEMORY && own->level <= level ? own->home : NO_BUFFER;
}

bool is_computed_in_tile(const Partition *partition, Ref ref, int level) {
    const Placement *own = &partition->placements[ref];
    return own->origin == FROM_TILE &&
           (own->pinned || buffer_at_level(partition, ref, level) == NO_BUFFER);
}

bool is_packed(const Partition *partition, const Access *access, int axis, int width) {
    bool packed = extent_is(access->strides[axis], 1) && is_multiple(access->offset, width) &&
                  !access->columns;
    for (int other = 0; other < MAX_AXES; other++)
        packed &= other == axis || is_multiple(access->strides[other], width);
    if (access->space == SPACE_MEMORY &&
        partition->buffers.items[access->buffer].variable != IN_WORKSPACE)
        packed &= !partition->source->mode.unaligned;
    return packed;
}

bool loads_terms(const LoopNest *nest, const Step *step) {
    return step->kind == STEP_LOAD && !step->per_row &&
           moves_along(&step->access, 0, nest->kept_axes);
}

Extent nest_work(const Region *region) {
    const LoopNest *nest = region->nest;
    return extent_product(domain_span(&nest->domain, 0, nest->domain.rank),
                          fixed(region->kind == REGION_MATMUL ? 1 : body_cost(&nest->body)));
}
