#include "fuse/partition/create.h"

#include "fuse/partition/narrow_rows.h"

enum { SMALL_WORK = 1 << 22, MOST_REGIONS = 96 };

typedef LIST(Region) Regions;

/* A kernel has the registers and shared memory of its hungriest region, which would starve a large
 * map. Small ones ride along with anything. */
static RegionKind kernel_kind(const Region *region, RegionKind heaviest) {
    if (region->kind >= REGION_MATMUL)
        return region->kind;
    return nest_work(region).bound <= SMALL_WORK && heaviest >= REGION_MATMUL ? heaviest
                                                                              : REGION_MAP;
}

static void gather_kernel(Arena *arena, Partition *partition, Regions level, RegionKind wanted,
                          RegionKind heaviest) {
    KernelSpan *open = NULL;
    int most = partition->source->mode.unfused ? 1 : MOST_REGIONS;
    for (int kind = REGION_TILE; kind >= REGION_MAP; kind--) { /* the slowest blocks start first */
        FOR_EACH (region, level) {
            if ((int)region->kind != kind || kernel_kind(region, heaviest) != wanted)
                continue;
            int index = PUSH(arena, partition->regions, *region);
            if (!open || index - open->first == most) {
                int kernel = PUSH(arena, partition->kernels, (KernelSpan){index});
                open = &partition->kernels.items[kernel];
            }
            open->end = index + 1;
        }
    }
}

static void order_regions(Arena *arena, Partition *partition) {
    int levels = 0;
    FOR_EACH (region, partition->regions)
        levels = max_int(levels, region->level + 1);
    Regions *by_level = ARENA_NEW(arena, Regions, levels);
    FOR_EACH (region, partition->regions)
        PUSH(arena, by_level[region->level], *region);
    partition->regions.count = 0;
    for (int level = 0; level < levels; level++) {
        RegionKind heaviest = REGION_MAP;
        FOR_EACH (region, by_level[level])
            heaviest = region->kind > heaviest ? region->kind : heaviest;
        for (int kind = REGION_TILE; kind >= REGION_MAP; kind--)
            gather_kernel(arena, partition, by_level[level], kind, heaviest);
    }
}

const Partition *partition_create(Arena *arena, const Source *source, const Advice *advice) {
    Partition *partition = ARENA_NEW(arena, Partition, 1);
    partition->source = source;
    partition->names = name_nodes(arena, source);
    partition->rows = with_narrow_rows(arena, source, find_rows(arena, source, advice->judge_tile));
    assign_levels(arena, partition, advice);
    form_regions(arena, partition);
    resolve_hazards(arena, partition);
    order_regions(arena, partition);
    return partition;
}
