/* What scheduling and layout have in common on every machine, the workspace above all. */
#include "fuse/schedule/plan.h"

enum { PARTIAL_ALIGNMENT = 4 }; /* elements, so that every partial sum can be read in vectors */

const Schedule *schedule_create(Arena *arena, const Plan *plan, const Machine *machine,
                                const char *forced, Alternatives *alternatives) {
    const Partition *partition = plan->partition;
    Scheduling *s = ARENA_NEW(arena, Scheduling, 1);
    *s = (Scheduling){arena, partition, schedule_parse(arena, partition, forced),
                      schedule_parse(arena, partition, NULL), alternatives};
    for (int kernel = 0; kernel < partition->kernels.count; kernel++)
        machine->schedule_kernel(plan, s, kernel);
    check_forced(s);
    return &s->chosen;
}

Domain matmul_jobs(const Plan *plan, int region) {
    const LoopNest *nest = region_at(plan, region)->nest;
    Domain jobs = nest->domain;
    Extent *last = jobs.extents + jobs.rank - 3;
    last[0] = extent_ceil_div(last[0], fixed(knob_of(plan, region, KNOB_ROWS)));
    last[1] = extent_ceil_div(last[1], fixed(knob_of(plan, region, KNOB_COLUMNS)));
    last[2] = splits_of(plan, nest);
    return jobs;
}

static void count_partials(const Plan *plan, Layout *layout, int index) {
    const Region *region = region_at(plan, index);
    Extent partials = region->kind != REGION_TILE && !region->nest->sums_rows
                          ? splits_of(plan, region->nest)
                          : extent_quotient(layout->regions[index].blocks,
                                            fixed(max_int(knob_of(plan, index, KNOB_TEAM), 1)));
    FOR_EACH (written, region->writes) {
        const Buffer *buffer = &plan->partition->buffers.items[*written];
        BufferLayout *own = &layout->buffers[*written];
        if (buffer->reduce == OP_NONE)
            continue;
        own->partials =
            buffer->is_by_group ? extent_quotient(partials, fixed(region->tile->groups)) : partials;
        own->partial_stride =
            buffer->count.bound > 1 ? extent_round_up(buffer->count, PARTIAL_ALIGNMENT) : fixed(1);
    }
    const TileLayout *tile = region->kind == REGION_TILE ? layout->regions[index].tile : NULL;
    for (int i = 0; tile && i < tile->program->tasks.count; i++)
        if (is_deferred(tile, i))
            layout->buffers[tile->program->tasks.items[i].sum.partials].partials =
                passed(plan->source->formulas, fixed(tile->halves->splits));
}

/* ---- The workspace ---- */

/* A range of the workspace. It is free again after its last level, for another of its size. */
typedef struct {
    Extent bytes, *offset;
    int next_free;
} Block;

typedef struct {
    Arena *arena;
    const Plan *plan;
    Layout *layout;
    LIST(Block) blocks;
    Table free_blocks; /* from a size to the first of a chain */
} Workspace;

static int allocate(Workspace *w, Extent elements, Extent *offset) {
    Extent bytes = extent_round_up(extent_product(elements, fixed(element_bytes(w->plan->source))),
                                   WORKSPACE_ALIGNMENT);
    int heir = table_get(&w->free_blocks, &bytes, sizeof bytes);
    if (heir != TABLE_MISSING) {
        table_set(w->arena, &w->free_blocks, &bytes, sizeof bytes, w->blocks.items[heir].next_free);
        *offset = *w->blocks.items[heir].offset;
        return heir;
    }
    *offset = w->layout->workspace_bytes;
    w->layout->workspace_bytes = extent_sum(*offset, bytes);
    return PUSH(w->arena, w->blocks, (Block){bytes, offset});
}

static void release(Workspace *w, int index) {
    Block *block = &w->blocks.items[index];
    block->next_free = table_get(&w->free_blocks, &block->bytes, sizeof block->bytes);
    table_set(w->arena, &w->free_blocks, &block->bytes, sizeof block->bytes, index);
}

static int allocate_buffer(Workspace *w, int buffer) {
    const Buffer *own = &w->plan->partition->buffers.items[buffer];
    BufferLayout *placed = &w->layout->buffers[buffer];
    Extent reals =
        extent_product(own->count, fixed(own->is_integer ? 8 / element_bytes(w->plan->source) : 1));
    return allocate(w,
                    own->reduce ? extent_product(placed->partials, placed->partial_stride) : reals,
                    &placed->offset_bytes);
}

/* For each buffer, the last level that touches it. */
static int *find_last_levels(Arena *arena, const Partition *partition) {
    int *last = ARENA_NEW(arena, int, partition->buffers.count);
    FOR_EACH (region, partition->regions) {
        FOR_EACH (buffer, region->reads)
            last[*buffer] = region->level;
        FOR_EACH (buffer, region->writes)
            last[*buffer] = region->level;
    }
    return last;
}

/* What a tile region needs only while it runs. */
static void allocate_for_tile(Workspace *w, int region, Indices *dying) {
    RegionLayout *own = &w->layout->regions[region];
    const HalvesLayout *halves = own->tile->halves;
    if (own->tile->spill)
        PUSH(w->arena, *dying,
             allocate(w, extent_product(own->blocks, fixed(own->tile->spill)), &own->spill_bytes));
    if (halves && halves->weights)
        PUSH(w->arena, *dying, allocate(w, fixed(halves->weights), &own->weights_bytes));
    if (halves && halves->kept) {
        int rows = knob_of(w->plan, region, KNOB_ROWS);
        Extent tiles =
            extent_maximum(extent_ceil_div(own->tile->program->rows, fixed(rows)), fixed(1));
        PUSH(w->arena, *dying,
             allocate(w, extent_product(tiles, fixed(rows / NARROW * halves->kept)),
                      &own->kept_bytes));
    }
}

static void lay_out_workspace(Workspace *w) {
    const Partition *partition = w->plan->partition;
    const Region *regions = partition->regions.items;
    int count = partition->regions.count, freed = 0;
    for (int i = 0; i < partition->buffers.count; i++)
        if (partition->buffers.items[i].constants)
            allocate_buffer(w, i);
    const int *last_level = find_last_levels(w->arena, partition);
    bool *allocated = ARENA_NEW(w->arena, bool, partition->buffers.count);
    Indices *dying = ARENA_NEW(w->arena, Indices, count ? regions[count - 1].level + 1 : 0);
    for (int i = 0; i < count; i++) {
        for (; freed < regions[i].level; freed++)
            FOR_EACH (block, dying[freed])
                release(w, *block);
        FOR_EACH (buffer, regions[i].writes) {
            if (partition->buffers.items[*buffer].variable != IN_WORKSPACE || allocated[*buffer])
                continue;
            int block = allocate_buffer(w, *buffer);
            allocated[*buffer] = true;
            PUSH(w->arena, dying[last_level[*buffer]], block);
        }
        if (regions[i].kind == REGION_TILE)
            allocate_for_tile(w, i, &dying[regions[i].level]);
    }
}

LaunchLayout regions_launch(const Plan *plan, const Layout *layout, int kernel, int threads) {
    KernelSpan span = plan->partition->kernels.items[kernel];
    LaunchLayout launch = {kernel, LAUNCH_REGIONS, .threads = threads};
    for (const RegionLayout *own = layout->regions + span.first; own < layout->regions + span.end;
         own++) {
        launch.blocks = extent_maximum(launch.blocks, extent_sum(own->first_block, own->blocks));
        launch.work = extent_sum(launch.work, own->work);
        launch.shared_bytes = max_int(launch.shared_bytes, own->shared_bytes);
    }
    return launch;
}

const Layout *layout_create(Arena *arena, const Plan *plan, const Machine *machine) {
    const Partition *partition = plan->partition;
    Layout *layout = ARENA_NEW(arena, Layout, 1);
    layout->regions = ARENA_NEW(arena, RegionLayout, partition->regions.count);
    layout->buffers = ARENA_NEW(arena, BufferLayout, partition->buffers.count);
    for (int i = 0; i < partition->buffers.count; i++)
        layout->buffers[i].partials = fixed(1);
    for (int kernel = 0; kernel < partition->kernels.count; kernel++)
        machine->lay_out_kernel(arena, plan, layout, kernel);
    for (int i = 0; i < partition->regions.count; i++)
        count_partials(plan, layout, i);
    lay_out_workspace(&(Workspace){arena, plan, layout});
    return layout;
}
