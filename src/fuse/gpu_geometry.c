/* Geometry on a GPU. Tiles are laid out by gpu_tile.c and gpu_warp_tile.c, and chosen here. */
#include "fuse/geometry.h"
#include "fuse/tile_values.h"

#include <math.h>

static const int TILE_ROWS[] = {8, 16, 32, 48, 64, 80, 96, 128, 256};

enum {
    WARP = 32,
    PLAIN_THREADS = 256,
    MOST_BLOCKS = 1 << 22,
    LONG_MAP = 1 << 16, /* elements, from which a map is worth a kernel for sizes that divide */
    LONG_FOLD = 1 << 22,
    LARGEST_SMALL_WEIGHTS = 128 * 64,
    LAUNCH_CYCLES = 5000,
    LARGEST_TEAM = 4,
    MOST_LAYOUTS = 2 * COUNT_OF(TILE_ROWS) + 2
};

static const double STEP_DOWN_MARGIN = 2; /* the estimate without a tile leaves out the maps */

static int64_t power_of_two_at_least(int64_t value) {
    int64_t power = 1;
    while (power < value)
        power *= 2;
    return power;
}

static int64_t reduction_parts(const Target *target, int64_t results, int64_t terms) {
    int64_t lanes = min64(max64(results, 1), WARP);
    int64_t wanted = ceil_div(8 * (int64_t)target->processors, ceil_div(max64(results, 1), WARP));
    return max64(1, min64(min64(wanted, 512), terms * lanes / (32 * (int64_t)PLAIN_THREADS)));
}

static int64_t product_parts(const Target *target, int64_t results, int64_t terms) {
    int64_t blocks = ceil_div(max64(results, 1), (int64_t)64 * 64);
    return max64(1, min64(target->processors / blocks, terms / 256));
}

/* ---- Maps, reductions and products ---- */

static int64_t most_parts(const Plan *plan, const Body *body) {
    int64_t parts = 0;
    FOR_EACH (step, *body)
        if (step->kind == STEP_FINISH)
            parts = max64(parts, plan->buffers.items[step->access.index].parts.value);
    return parts;
}

/* The elements that a launch's maps read from parts. */
static int64_t folded_elements(const Plan *plan, const Launch *launch) {
    int64_t total = 0;
    FOR_EACH (region, launch->regions)
        total += most_parts(plan, &(*region)->body) *
                 domain_span(&(*region)->domain, 0, (*region)->domain.rank).value;
    return total;
}

static void lay_out_map(const Plan *plan, Region *region, int threads, int64_t folded) {
    int64_t elements = domain_span(&region->domain, 0, region->domain.rank).value;
    int64_t parts = most_parts(plan, &region->body);
    Extent last = region->domain.rank ? region->domain.extents[region->domain.rank - 1] : fixed(1);
    int widest = VECTOR_ALIGNMENT / element_bytes(plan);

    /* Unless the parts are very many, folding them is bound by latency and wants many threads. */
    region->slices = parts ? 4 : 1;
    region->vector = (parts ? folded >= LONG_FOLD : elements >= LONG_MAP) ? widest : parts ? 2 : 1;
    if (last.value % region->vector || (last.varies && elements < LONG_MAP))
        region->vector = 1;
    region->blocks =
        min64(ceil_div(elements / region->vector * region->slices, threads), MOST_BLOCKS);
}

static void lay_out_reduce(const Plan *plan, Region *region, int threads) {
    const Domain *domain = &region->domain;
    int64_t results = domain_span(domain, 0, region->kept_axes).value;
    int64_t terms = domain_span(domain, region->kept_axes, domain->rank).value;
    int64_t lanes = min64(power_of_two_at_least(results), WARP);
    int64_t useful = terms > 4 * (int64_t)WARP ? threads : terms > 16 ? 8 : 1;
    region->slices = (int)(region->folds_inner_axis ? useful : min64(useful, threads / lanes));
    region->vector = 1;
    region->blocks =
        min64(ceil_div(results, threads / region->slices) * region->parts.value, MOST_BLOCKS);
    region->shared_bytes = threads * element_bytes(plan);
}

static void lay_out_product(const Plan *plan, Region *region) {
    const Target *target = &plan->request->target;
    const Domain *domain = &region->domain;
    int64_t rows = domain->extents[domain->rank - 3].value,
            columns = domain->extents[domain->rank - 2].value;
    int64_t stacks = domain_span(domain, 0, domain->rank - 3).value * region->parts.value;
    bool single = element_bytes(plan) == 4;
    bool large = single && rows >= 128 && columns >= 128 &&
                 stacks * ceil_div(rows, 128) * ceil_div(columns, 128) >= target->processors;
    int side = large ? 128 : 64;
    region->block_rows = region->block_columns = side;
    region->block_depth = single && target->shared_per_block > 96 * 1024 ? 32 : 16;
    region->blocks = min64(stacks * ceil_div(rows, side) * ceil_div(columns, side), MOST_BLOCKS);
    region->math = product_math(target, plan->request->mode, false);
    /* Two copies of each operand's slice, padded as in gpu_tile.c. */
    region->shared_bytes = 2 * element_bytes(plan) *
                           (side * (region->block_depth + 8) + region->block_depth * (side + 4));
}

/* ---- Tiles ---- */

typedef struct {
    Region *region;
    Tile schedules[2]; /* plain, and restaged */
    int schedule_count;
} Candidate;

typedef struct {
    TileLayout layouts[MOST_LAYOUTS];
    int count, chosen;
    int64_t blocks;
} Options;

static int64_t tile_count(const Tile *tile) {
    return max64(1, ceil_div(tile->rows.value, tile->tile_rows));
}

/* Multiprocessors that the smallest tiles would leave idle can share their outer products. Not if
 * the tile stores rows: one block could overwrite what another has yet to read. */
static int team_size(const Target *target, const Tile *tile) {
    bool has_outer = false, stores = false;
    FOR_EACH (task, tile->tasks) {
        has_outer |= task->kind == TASK_OUTER;
        FOR_EACH (step, task->body)
            stores |= step->kind == STEP_STORE && step->access.place == PLACE_BUFFER;
    }
    int team = has_outer && !stores ? LARGEST_TEAM : 1;
    while (team > 1 && team * ceil_div(tile->rows.value, TILE_ROWS[0]) >= target->processors)
        team /= 2;
    return team;
}

static Options list_options(Planner *p, const Candidate *candidate, Occupancy occupancy) {
    Options options = {0};
    for (int i = 0; i < candidate->schedule_count; i++) {
        const Tile *schedule = &candidate->schedules[i];
        for (int k = 0;
             k < COUNT_OF(TILE_ROWS) && (k == 0 || TILE_ROWS[k - 1] < schedule->rows.value); k++) {
            int rows = TILE_ROWS[k];
            if (!gpu_tile_layout(p, candidate->region, schedule, rows, 1, occupancy,
                                 &options.layouts[options.count]))
                break;
            options.count++;
        }
    }
    if (!options.count)
        return options;
    const Tile *plain = &candidate->schedules[0];
    options.count += gpu_warp_tile_layout(p, plain, occupancy, &options.layouts[options.count]);
    int team = team_size(&p->request->target, plain);
    if (team > 1)
        options.count += gpu_tile_layout(p, candidate->region, plain, TILE_ROWS[0], team, occupancy,
                                         &options.layouts[options.count]);
    return options;
}

/* Chooses the layout that ends within `cycles` on the fewest blocks, and returns those. */
static int64_t fewest_blocks(Options *options, double cycles) {
    options->blocks = INT32_MAX;
    for (int i = 0; i < options->count; i++) {
        const TileLayout *layout = &options->layouts[i];
        int64_t rounds = (int64_t)((cycles - layout->start_cycles) / layout->cycles);
        if (rounds <= 0)
            continue;
        int64_t tiles = tile_count(&layout->tile), team = layout->tile.team;
        int64_t blocks = team > 1 ? tiles * team : ceil_div(tiles, rounds);
        if (blocks < options->blocks) {
            options->blocks = blocks;
            options->chosen = i;
        }
    }
    return options->blocks;
}

/* Shares `blocks` among the regions so that the last ends as early as it can; returns when. */
static double share_blocks(Options *options, int count, int64_t blocks) {
    double too_soon = 1, enough = 1e15;
    for (int halving = 0; halving <= 20; halving++) {
        double cycles = halving < 20 ? sqrt(too_soon * enough) : enough;
        int64_t needed = 0;
        for (int i = 0; i < count; i++)
            needed += fewest_blocks(&options[i], cycles);
        *(needed <= max64(blocks, count) ? &enough : &too_soon) = cycles;
    }
    return enough;
}

/* What the next launch pays to read the blocks' parts. */
static double folding_cycles(const Planner *p, const Options *options) {
    double elements =
        part_elements(&options->layouts[options->chosen].tile) * (double)options->blocks;
    return elements * element_bytes(p->plan) / (16.0 * p->request->target.processors);
}

static bool has_large_weights(const Tile *tile) {
    FOR_EACH (task, tile->tasks)
        FOR_EACH (product, task->products)
            if (product->depth * task->width > LARGEST_SMALL_WEIGHTS)
                return true;
    return false;
}

/* What the same work would take as products and maps, each a launch through memory. Small weights
 * would leave a product region's blocks mostly padding, so that is never the way for them. */
static double untiled_cycles(const Planner *p, const Tile *tile) {
    if (!has_large_weights(tile))
        return INFINITY;
    double cycles = 0, rows = (double)tile->rows.value, processors = p->request->target.processors;
    FOR_EACH (task, tile->tasks) {
        double moved = 3.0 * task->width * (task->products.count + task->pairs.count + 1) *
                       element_bytes(p->plan);
        cycles +=
            (task->products.count ? LAUNCH_CYCLES : 0) +
            rows *
                (1.6 * gpu_product_cycles(p->request, (double)task_row_work(task)) + moved / 12) /
                processors;
    }
    return cycles + LAUNCH_CYCLES;
}

static Candidate make_candidate(Region *region) {
    Candidate candidate = {region, {tile_schedule(region->values, false)}, 1};
    FOR_EACH (task, candidate.schedules[0].tasks)
        if (task->kind == TASK_OUTER && candidate.schedule_count == 1)
            candidate.schedules[candidate.schedule_count++] = tile_schedule(region->values, true);
    return candidate;
}

/* The first `count` regions of the launch are tiles. `reserved` multiprocessors run the others. */
static bool lay_out_tiles(Planner *p, Launch *launch, int count, int reserved) {
    static const Occupancy occupancies[] = {{8, 1}, {16, 1}, {8, 2}};
    Candidate *candidates = ARENA_NEW(p->arena, Candidate, count);
    for (int i = 0; i < count; i++)
        candidates[i] = make_candidate(launch->regions.items[i]);

    Options *best = NULL;
    double best_cycles = INFINITY;
    for (int k = 0; k < (element_bytes(p->plan) == 4 ? COUNT_OF(occupancies) : 1); k++) {
        Options *options = ARENA_NEW(p->arena, Options, count);
        bool fit = true;
        for (int i = 0; fit && i < count; i++) {
            options[i] = list_options(p, &candidates[i], occupancies[k]);
            fit = options[i].count > 0;
            if (!fit && k == 0) {
                step_down(p, candidates[i].region,
                          "even 8 rows of its products do not fit on chip");
                return false;
            }
        }
        int64_t blocks =
            (int64_t)(p->request->target.processors - reserved) * occupancies[k].blocks;
        double cycles = fit ? share_blocks(options, count, blocks) : INFINITY;
        for (int i = 0; fit && i < count; i++)
            cycles += folding_cycles(p, &options[i]);
        if (cycles < best_cycles) {
            best = options;
            best_cycles = cycles;
            launch->threads = occupancies[k].warps * WARP;
            launch->blocks_per_processor = occupancies[k].blocks;
        }
    }

    double otherwise = 0;
    for (int i = 0; best && i < count; i++) {
        gpu_tile_adopt(p, candidates[i].region, &best[i].layouts[best[i].chosen]);
        candidates[i].region->blocks = best[i].blocks;
        otherwise += untiled_cycles(p, &candidates[i].schedules[0]);
    }
    for (int i = 0; best_cycles > STEP_DOWN_MARGIN * otherwise && i < count; i++)
        step_down(p, candidates[i].region, "separate products are faster for weights this large");
    return best_cycles <= STEP_DOWN_MARGIN * otherwise;
}

static bool lay_out(Planner *p, Launch *launch) {
    int tiles = 0;
    int64_t tile_work = 1, other_work = 0;
    FOR_EACH (region, launch->regions) {
        tiles += (*region)->kind == REGION_TILE;
        if ((*region)->kind == REGION_TILE)
            tile_work += (*region)->tile.rows.value * (*region)->nodes.count * 128;
        else
            other_work += (*region)->work;
    }
    /* Beside tiles, which hold every multiprocessor to the end, other regions get just enough. */
    int processors = p->request->target.processors;
    int reserved =
        (int)min64(ceil_div(other_work * processors, tile_work), ceil_div(processors, 8));
    launch->threads = PLAIN_THREADS;
    launch->blocks_per_processor = 1;
    if (tiles && !lay_out_tiles(p, launch, tiles, reserved))
        return false;

    int64_t folded = folded_elements(p->plan, launch);
    /* Folding takes every register that it may, and its blocks would then run in two waves. */
    if (folded && launch->regions.items[0]->kind < REGION_PRODUCT)
        launch->blocks_per_processor = 2;
    for (int i = tiles; i < launch->regions.count; i++) {
        Region *region = launch->regions.items[i];
        if (region->kind == REGION_MAP)
            lay_out_map(p->plan, region, launch->threads, folded);
        else if (region->kind == REGION_REDUCE)
            lay_out_reduce(p->plan, region, launch->threads);
        else
            lay_out_product(p->plan, region);
        if (tiles) {
            region->blocks =
                max64(1, min64(region->blocks, region->work * reserved / max64(other_work, 1)));
            region->shares_block = i > tiles && region->blocks == 1;
        }
    }
    return true;
}

const Geometry gpu_geometry = {reduction_parts, product_parts, lay_out};
