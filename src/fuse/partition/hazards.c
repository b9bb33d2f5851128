#include "fuse/partition/steps.h"

/* How a variable is updated. */
typedef struct {
    const Region *writer; /* the first */
    int writers, buffer;
    int last_write, last_clash; /* levels; the latter is -1 while nothing clashes */
} Update;

static bool same_elements(const Access *a, const Access *b) {
    bool same = extents_equal(a->offset, b->offset);
    for (int axis = 0; axis < MAX_AXES; axis++)
        same &= extents_equal(a->strides[axis], b->strides[axis]);
    return same;
}

/* A map's thread loads before it stores, so it may update the very element that it reads. */
static bool updates_own_elements(const Partition *partition, const Region *region, int variable) {
    const Access *first = NULL;
    int stores = 0;
    if (region->kind != REGION_MAP)
        return false;
    FOR_EACH (step, region->nest->body) {
        if (step->access.space != SPACE_MEMORY ||
            partition->buffers.items[step->access.buffer].variable != variable)
            continue;
        first = first ? first : &step->access;
        stores += step->kind == STEP_STORE;
        if (step->kind == STEP_GATHER || !same_elements(first, &step->access))
            return false;
    }
    return stores == 1;
}

static void find_writers(const Partition *partition, Update *updates) {
    FOR_EACH (region, partition->regions) {
        FOR_EACH (buffer, region->writes) {
            int variable = partition->buffers.items[*buffer].variable;
            if (variable == IN_WORKSPACE)
                continue;
            Update *update = &updates[variable];
            if (update->writers++ == 0 || region->level < update->writer->level)
                update->writer = region;
            update->buffer = *buffer;
            update->last_write = max_int(update->last_write, region->level);
            update->last_clash = -1;
        }
    }
}

static void find_clashes(const Partition *partition, Update *updates) {
    FOR_EACH (region, partition->regions) {
        FOR_EACH (read, region->reads) {
            const Buffer *buffer = &partition->buffers.items[*read];
            Update *update = buffer->is_old ? &updates[buffer->variable] : NULL;
            if (!update || !update->writers || region->level < update->writer->level)
                continue;
            if (region != update->writer || update->writers > 1 ||
                !updates_own_elements(partition, region, buffer->variable))
                update->last_clash = max_int(update->last_clash, region->level);
        }
    }
}

static void copy_later(Arena *arena, Partition *partition, int buffer, int level) {
    Buffer variable = partition->buffers.items[buffer];
    int target = PUSH(arena, partition->buffers, variable);
    Buffer *detour = &partition->buffers.items[buffer];
    detour->name = arena_printf(arena, "new_%s", variable.name + (variable.name[0] == '@'));
    detour->variable = IN_WORKSPACE;
    detour->reason = "its variable is still being read";

    LoopNest *nest = ARENA_NEW(arena, LoopNest, 1);
    *nest = (LoopNest){{1, {variable.count}}, .is_scalar = variable.is_integer, .splits = 1};
    PUSH(arena, nest->body,
         (Step){STEP_LOAD, .access = {SPACE_MEMORY, buffer, .strides = {fixed(1)}}});
    PUSH(arena, nest->body,
         (Step){STEP_STORE, .access = {SPACE_MEMORY, target, .strides = {fixed(1)}}});
    Region copy = {REGION_MAP, level, .nest = nest};
    PUSH(arena, copy.reads, buffer);
    PUSH(arena, copy.writes, target);
    PUSH(arena, partition->regions, copy);
}

void resolve_hazards(Arena *arena, Partition *partition) {
    int count = partition->source->g->variables.count;
    Update *updates = ARENA_NEW(arena, Update, count);
    find_writers(partition, updates);
    find_clashes(partition, updates);
    for (const Update *update = updates; update < updates + count; update++)
        if (update->writers && update->last_clash >= 0)
            copy_later(arena, partition, update->buffer,
                       max_int(update->last_clash, update->last_write) + 1);
}
