/* Gathers the regions of each level into launches. */
#include "fuse/geometry.h"
#include "fuse/tile_values.h"

enum { SMALL_WORK = 1 << 22, MOST_REGIONS = 96 };

void step_down(Planner *p, const Region *region, const char *why) {
    Ref rows = region->values->rows;
    if (p->untiled[rows])
        return;
    p->untiled[rows] = true;
    const char *note =
        arena_printf(p->arena, "the rows of %s: %s", node_label(p->arena, p->g, rows), why);
    PUSH(p->arena, p->notes, note);
}

static int64_t plain_work(const Region *region) {
    int64_t elements = domain_span(&region->domain, 0, region->domain.rank).value;
    return saturating_mul(elements, region->kind == REGION_PRODUCT ? 1 : body_cost(&region->body));
}

/* A kernel has the registers and shared memory of its hungriest region, which would starve a large
 * map. Small ones ride along with anything. */
static RegionKind launch_kind(const Region *region, RegionKind heaviest) {
    if (region->kind >= REGION_PRODUCT)
        return region->kind;
    return region->work <= SMALL_WORK && heaviest >= REGION_PRODUCT ? heaviest : REGION_MAP;
}

static void gather_level(Planner *p, Region **regions, int count) {
    RegionKind heaviest = REGION_MAP;
    for (int i = 0; i < count; i++) {
        regions[i]->work = plain_work(regions[i]);
        heaviest = regions[i]->kind > heaviest ? regions[i]->kind : heaviest;
    }
    int open[REGION_TILE + 1] = {-1, -1, -1, -1};
    for (int kind = REGION_TILE; kind >= REGION_MAP; kind--) { /* the slowest blocks start first */
        for (int i = 0; i < count; i++) {
            if ((int)regions[i]->kind != kind)
                continue;
            int *index = &open[launch_kind(regions[i], heaviest)];
            if (*index < 0 || p->request->mode.unfused ||
                p->plan->launches.items[*index].regions.count == MOST_REGIONS)
                *index = PUSH(p->arena, p->plan->launches, (Launch){.threads = 1});
            PUSH(p->arena, p->plan->launches.items[*index].regions, regions[i]);
        }
    }
}

static void finish_tile(Planner *p, Region *region) {
    Tile *tile = &region->tile;
    region->work = 0;
    FOR_EACH (task, tile->tasks) {
        region->work += task_row_work(task) * tile->rows.value;
        if (task->kind != TASK_LOOP)
            p->plan->buffers.items[task->buffer].parts = varying(region->blocks / tile->team);
    }
    if (tile->spill_elements) {
        tile->spill_buffer =
            add_buffer(p, "spill", NO_REF, "the tile's slots do not all fit on chip");
        p->plan->buffers.items[tile->spill_buffer].count =
            varying(region->blocks * tile->spill_elements);
    }
}

bool form_launches(Planner *p) {
    Plan *plan = p->plan;
    for (int first = 0, end = 0; first < plan->regions.count; first = end) {
        while (end < plan->regions.count &&
               plan->regions.items[end]->level == plan->regions.items[first]->level)
            end++;
        gather_level(p, plan->regions.items + first, end - first);
    }
    FOR_EACH (launch, plan->launches) {
        if (!geometry_of(p)->lay_out(p, launch))
            return false;
        FOR_EACH (member, launch->regions) {
            Region *region = *member;
            if (region->kind == REGION_TILE)
                finish_tile(p, region);
            region->first_block = launch->blocks - region->shares_block;
            launch->blocks = region->first_block + region->blocks;
            launch->shared_bytes = max_int(launch->shared_bytes, region->shared_bytes);
        }
    }
    return true;
}
