#include "fuse/cuda/kernels.h"

#include "fuse/cuda/advice.h"
#include "fuse/cuda/launches.h"
#include "fuse/cuda/reduce.h"
#include "fuse/cuda/tile_layout.h"
#include "fuse/cuda/tile_search.h"

enum {
    MOST_BLOCKS = 1 << 22,
    LONG_MAP = 1 << 16, /* elements, from which a thread takes a vector of them */
    MANY_PARTIALS = 1 << 22,
    PARTIAL_SLICES = 4
};

static int count_tiles(const Plan *plan, KernelSpan span) {
    int tiles = 0;
    while (span.first + tiles < span.end &&
           region_at(plan, span.first + tiles)->kind == REGION_TILE)
        tiles++;
    return tiles;
}

static int widest_vector(const Plan *plan) {
    return VECTOR_ALIGNMENT / element_bytes(plan->source);
}

/* ---- Scheduling ---- */

static bool reads_partials(const Region *region) {
    bool reads = false;
    if (region->kind != REGION_TILE)
        FOR_EACH (step, region->nest->body)
            reads |= step->kind == STEP_REDUCE_PARTIALS;
    return reads;
}

/* Roughly, the elements that a kernel's regions read from partial sums. */
static int64_t partials_read(const Plan *plan, KernelSpan span) {
    int64_t total = 0;
    for (const Region *region = region_at(plan, span.first); region < region_at(plan, span.end);
         region++)
        if (reads_partials(region))
            total += min64(domain_span(&region->nest->domain, 0, region->nest->domain.rank).bound,
                           MANY_PARTIALS);
    return total * plan->source->target.processors;
}

static void schedule_map(const Plan *plan, const Region *region, const Chooser *chooser,
                         int64_t partials) {
    const Domain *domain = &region->nest->domain;
    Extent last = domain->rank ? domain->extents[domain->rank - 1] : fixed(1);
    bool reduces = reads_partials(region);

    /* A loop over one axis can finish its last few elements one by one. */
    int vectors[3] = {1}, count = 1;
    for (int vector = 2; vector <= widest_vector(plan); vector *= 2)
        if (is_multiple(last, vector) || (domain->rank == 1 && !reduces))
            vectors[count++] = vector;

    /* Unless partial sums are very many, reducing them is bound by latency and wants threads. */
    bool is_long = reduces ? partials >= MANY_PARTIALS
                           : domain_span(domain, 0, domain->rank).bound >= LONG_MAP;
    choose_knob(chooser, KNOB_VECTOR, vectors[is_long ? count - 1 : reduces && count > 1], vectors,
                count);
    choose_knob(chooser, KNOB_SLICES, reduces ? PARTIAL_SLICES : 1, NULL, 0);
}

static void schedule_matmul(const Source *source, const LoopNest *nest, const Chooser *chooser) {
    const Extent *extents = nest->domain.extents + nest->domain.rank - 3;
    int64_t rows = extents[0].bound, columns = extents[1].bound;
    int64_t stacks = domain_span(&nest->domain, 0, nest->domain.rank - 3).bound * nest->splits;
    bool single = element_bytes(source) == 4;
    bool large = single && rows >= 128 && columns >= 128 &&
                 stacks * ceil_div(rows, 128) * ceil_div(columns, 128) >= source->target.processors;
    bool roomy = single && source->target.shared_per_block > 96 * 1024;
    int side = choose_knob(chooser, KNOB_ROWS, large ? 128 : 64, (int[]){64, 128}, 1 + single);
    choose_knob(chooser, KNOB_COLUMNS, side, NULL, 0);
    choose_knob(chooser, KNOB_K, roomy ? 32 : 16, (int[]){16}, 1);
    int instructions[INSTRUCTION_COUNT], count = 0;
    for (Instruction instruction = FMA; instruction < INSTRUCTION_COUNT; instruction++)
        if (may_use(source, instruction, false) && !instruction_traits[instruction].has_scales)
            instructions[count++] = instruction;
    choose_knob(chooser, KNOB_INSTRUCTION, best_instruction(source, false), instructions, count);
}

/* Beside tiles, which hold every multiprocessor to the end, other regions get just enough. */
static int processors_beside_tiles(const Plan *plan, KernelSpan span) {
    double tile_work = 1, other_work = 0;
    for (const Region *region = region_at(plan, span.first); region < region_at(plan, span.end);
         region++) {
        if (region->kind == REGION_TILE)
            tile_work += 128.0 * (double)region->tile->rows.bound * region->tile->groups *
                         region->nodes.count;
        else
            other_work += (double)max64(nest_work(region).bound, 1);
    }
    int processors = plan->source->target.processors;
    double share = other_work < tile_work ? other_work / tile_work : 1;
    return min_int((other_work > 0) + (int)(share * processors), (int)ceil_div(processors, 8));
}

static void schedule_kernel(const Plan *plan, const Scheduling *scheduling, int kernel) {
    KernelSpan span = plan->partition->kernels.items[kernel];
    Chooser chooser = kernel_chooser(scheduling, kernel);
    int tiles = count_tiles(plan, span), most_blocks = MOST_BLOCKS;
    int64_t partials = partials_read(plan, span);
    if (tiles) {
        most_blocks = processors_beside_tiles(plan, span);
        search_tiles(plan, scheduling, kernel, tiles,
                     plan->source->target.processors - most_blocks);
    } else {
        /* Reducing partial sums or holding rows takes every register that it may, which would leave
         * too few blocks in flight. */
        const Region *first = region_at(plan, span.first);
        bool crowded = (partials || first->nest->passes > 1) && first->kind != REGION_MATMUL;
        choose_knob(&chooser, KNOB_WARPS, PLAIN_THREADS / WARP, NULL, 0);
        choose_knob(&chooser, KNOB_OCCUPANCY, crowded ? 2 : 1, NULL, 2);
    }
    for (int i = span.first + tiles; i < span.end; i++) {
        const Region *region = region_at(plan, i);
        Chooser own = region_chooser(scheduling, i);
        int64_t blocks = most_blocks;
        if (region->kind == REGION_MAP)
            schedule_map(plan, region, &own, partials);
        else if (region->kind == REGION_REDUCE)
            blocks = min64(blocks, cuda_schedule_reduce(plan->source, region->nest, &own,
                                                        chooser.chosen->of[KNOB_WARPS] * WARP));
        else
            schedule_matmul(plan->source, region->nest, &own);
        choose_knob(&own, KNOB_BLOCKS, (int)blocks, NULL, MOST_BLOCKS);
    }
}

/* ---- Layout ---- */

static Extent tiles_of(const Plan *plan, int region) {
    Extent tiles = extent_ceil_div(region_at(plan, region)->tile->rows,
                                   fixed(knob_of(plan, region, KNOB_ROWS)));
    return extent_maximum(tiles, fixed(1));
}

/* The blocks with which a tile region ends as soon as it would at the top of its class. */
static Extent blocks_needed(const Plan *plan, int region) {
    Extent tiles = tiles_of(plan, region);
    return extent_ceil_div(extent_product(tiles, fixed(knob_of(plan, region, KNOB_BLOCKS))),
                           fixed(tiles.bound));
}

static bool has_own_blocks(const Plan *plan, int region) {
    return knob_of(plan, region, KNOB_TEAM) > 1 || region_at(plan, region)->tile->groups > 1;
}

/* Tile regions share their blocks by need, and each takes the fewest that end as soon. */
static Extent tile_blocks(const Plan *plan, int region, int64_t all_blocks, Extent all_needed) {
    Extent tiles = tiles_of(plan, region);
    if (knob_of(plan, region, KNOB_TEAM) > 1)
        return extent_product(tiles, fixed(knob_of(plan, region, KNOB_TEAM)));
    if (has_own_blocks(plan, region))
        return extent_product(extent_minimum(tiles, fixed(knob_of(plan, region, KNOB_BLOCKS))),
                              fixed(region_at(plan, region)->tile->groups));
    Extent share =
        extent_quotient(extent_product(blocks_needed(plan, region), fixed(all_blocks)), all_needed);
    Extent even = extent_ceil_div(tiles, extent_ceil_div(tiles, share));
    return extent_minimum(even, fixed(min64(all_blocks, tiles.bound)));
}

static const MatmulLayout *lay_out_matmul(Arena *arena, const Plan *plan, int region) {
    const LoopNest *nest = region_at(plan, region)->nest;
    int row = nest->domain.rank - 3, column = row + 1, k = row + 2;
    int side = knob_of(plan, region, KNOB_ROWS), depth = knob_of(plan, region, KNOB_K);
    MatmulLayout *own = ARENA_NEW(arena, MatmulLayout, 1);

    /* Padded against bank conflicts, as tile buffers and their weights are. */
    own->left = (Placed){IN_SHARED, depth + 8};
    own->right = (Placed){IN_SHARED, side + 4, (int64_t)side * own->left.stride};
    own->copy_stride = own->right.offset + (int64_t)depth * own->right.stride;
    own->result_vector = is_multiple(nest->domain.extents[column], 2) ? 2 : 1;

    /* An operand is read along whichever of its axes its first load is contiguous in. */
    for (int i = 0; i < 2; i++) {
        const Body *body = i ? &nest->right : &nest->left;
        int outer = i ? k : row, inner = i ? column : k;
        own->axes[i] = inner;
        for (int at = body->count - 1; at >= 0; at--)
            if (body->items[at].kind == STEP_LOAD)
                own->axes[i] = extent_is(body->items[at].access.strides[outer], 1) ? outer : inner;
        own->vectors[i] = is_multiple(nest->domain.extents[own->axes[i]], widest_vector(plan))
                              ? widest_vector(plan)
                              : 1;
    }
    return own;
}

/* Returns the blocks that would give each thread one turn. */
static Extent lay_out_nest(Arena *arena, const Plan *plan, int region, int threads,
                           RegionLayout *own) {
    const LoopNest *nest = region_at(plan, region)->nest;
    const Domain *domain = &nest->domain;
    const int *of = plan->schedule->regions[region].of;
    switch (region_at(plan, region)->kind) {
    case REGION_MAP:
        return extent_ceil_div(domain_span(domain, 0, domain->rank),
                               fixed((int64_t)threads / of[KNOB_SLICES] * of[KNOB_VECTOR]));
    case REGION_REDUCE:
        return cuda_lay_out_reduce(arena, plan, region, threads, own);
    default: {
        Domain jobs = matmul_jobs(plan, region);
        own->matmul = lay_out_matmul(arena, plan, region);
        own->shared_bytes = 2 * (int)own->matmul->copy_stride * element_bytes(plan->source);
        return domain_span(&jobs, 0, jobs.rank);
    }
    }
}

/* Blocks that start while the last kernel runs take any free place, and two on one multiprocessor
 * would hold up the rest. So tiles that were planned one for each ask for more than half of its
 * shared memory. */
static LaunchLayout spread_tiles(const Plan *plan, LaunchLayout launch) {
    KernelSpan span = plan->partition->kernels.items[launch.kernel];
    const Target *target = &plan->source->target;
    int64_t blocks = 0;
    for (int i = span.first; i < span.first + count_tiles(plan, span); i++)
        blocks += (int64_t)knob_of(plan, i, KNOB_BLOCKS) * region_at(plan, i)->tile->groups;
    if (target->sm >= FIRST_SM_TO_START_EARLY && blocks > 1 && blocks <= target->processors &&
        plan->schedule->kernels[launch.kernel].of[KNOB_OCCUPANCY] == 1)
        launch.shared_bytes = max_int(launch.shared_bytes, target->shared_per_processor / 2);
    return launch;
}

static void lay_out_kernel(Arena *arena, const Plan *plan, Layout *layout, int kernel) {
    KernelSpan span = plan->partition->kernels.items[kernel];
    const int *of = plan->schedule->kernels[kernel].of;
    Occupancy occupancy = {of[KNOB_WARPS], of[KNOB_OCCUPANCY]};
    int tiles = count_tiles(plan, span), threads = occupancy.warps * WARP;
    int64_t all_blocks = 0;
    Extent all_needed = fixed(0), next_block = fixed(0);
    for (int i = span.first; i < span.first + tiles; i++) {
        if (!has_own_blocks(plan, i)) {
            all_blocks += knob_of(plan, i, KNOB_BLOCKS);
            all_needed = extent_sum(all_needed, blocks_needed(plan, i));
        }
    }
    for (int i = span.first; i < span.end; i++) {
        RegionLayout *own = &layout->regions[i];
        own->first_block = next_block;
        if (i < span.first + tiles) {
            Trial trial = {arena, plan, program_at(plan, i), plan->schedule->regions[i], occupancy};
            lay_out_tile(&trial);
            own->tile = trial.layout;
            own->shared_bytes = (int)trial.layout->shared * element_bytes(plan->source);
            own->blocks = tile_blocks(plan, i, all_blocks, all_needed);
        } else {
            own->blocks = extent_minimum(lay_out_nest(arena, plan, i, threads, own),
                                         fixed(knob_of(plan, i, KNOB_BLOCKS)));
        }
        /* Beside tiles, the other regions take turns on the same few blocks. */
        if (!tiles || i < span.first + tiles)
            next_block = extent_sum(next_block, own->blocks);
    }
    const LaunchLayout launches[] = {
        weights_launch(plan, layout, kernel),
        spread_tiles(plan, regions_launch(plan, layout, kernel, threads)),
        gradients_launch(plan, layout, kernel)};
    for (int i = 0; i < COUNT_OF(launches); i++)
        if (launches[i].threads)
            PUSH(arena, layout->launches, launches[i]);
}

const Machine cuda_machine = {
    {cuda_judge_tile, cuda_reduce_splits, cuda_matmul_splits}, schedule_kernel, lay_out_kernel};
