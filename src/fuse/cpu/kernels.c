#include "fuse/cpu/kernels.h"

enum {
    BLOCK_WORK = 1 << 16, /* operations: a few microseconds, next to which a claim is cheap */
    MOST_BLOCKS = 1024,
    MOST_SUMMING_BLOCKS = 256, /* each leaves a partial sum */
    ENOUGH_JOBS = 32,          /* to keep 16 threads busy */
    PARTIAL_LOAD_COST = 8,
    SMALLEST_SIDE = 48, /* of a matmul's job */
    SMALLEST_STRIPS = 4,
    LARGEST_SCALE = 4
};

static int64_t reduce_splits(const Target *target, int64_t results, int64_t terms, bool by_row) {
    (void)target;
    if (by_row && (4 * results >= ENOUGH_JOBS || terms <= BLOCK_WORK))
        return 1;
    int64_t wanted = 2 * (int64_t)ENOUGH_JOBS / ceil_div(max64(results, 1), 1024);
    return max64(1, min64(wanted, min64(terms / 64, saturating_mul(results, terms) / BLOCK_WORK)));
}

static int64_t matmul_splits(const Target *target, int64_t results, int64_t terms) {
    (void)target;
    int64_t jobs = ceil_div(max64(results, 1), (int64_t)128 * 128);
    return max64(1, min64(ENOUGH_JOBS / jobs, terms / (4 * (int64_t)K_AT_ONCE)));
}

/* ---- Scheduling ---- */

/* Roughly the instructions for each element, were vectors to run along `axis`. A length that varies
 * is taken to be long, so that all classes share one source. */
static double cost_along(const LoopNest *nest, int axis, int lanes) {
    double cost = (double)body_cost(&nest->body) + 1;
    Extent length = nest->domain.extents[axis];
    int64_t used = varies(length) ? lanes : max64(length.bound, 1);

    /* The inner loop takes the last axis. Along any other, it returns to the same cache lines. */
    double per_lane = axis == nest->domain.rank - 1 ? 3 : 2;
    FOR_EACH (step, nest->body) {
        Extent stride = step->access.strides[axis];
        if ((!step->per_row || !nest->passes) && !extent_is(stride, 0) && !extent_is(stride, 1))
            cost += per_lane * (double)min64(used, lanes);
    }
    return cost * (double)ceil_div(used, lanes) / (double)used;
}

static void schedule_loops(const LoopNest *nest, const Chooser *chooser, int lanes) {
    int best = max_int(nest->domain.rank - 1, 0), axes[MAX_AXES];
    for (int axis = nest->domain.rank - 1; axis >= 0; axis--) {
        best = cost_along(nest, axis, lanes) < cost_along(nest, best, lanes) ? axis : best;
        axes[axis] = axis;
    }
    choose_knob(chooser, KNOB_AXIS, best, axes, nest->domain.rank);
}

/* Vectors run along the columns, unless those are too few to fill one. Large jobs pack their
 * operands less often, so they are as large as leaves enough of them. */
static void schedule_matmul(const LoopNest *nest, const Chooser *chooser, int lanes) {
    int row = nest->domain.rank - 3, scale = LARGEST_SCALE;
    Extent rows = nest->domain.extents[row], columns = nest->domain.extents[row + 1];
    bool narrow = !varies(columns) && 2 * columns.bound < lanes &&
                  (varies(rows) || rows.bound > columns.bound);
    bool along_rows =
        choose_knob(chooser, KNOB_AXIS, row + !narrow, (int[]){row, row + 1}, 2) == row;
    int smallest[2] = {SMALLEST_SIDE, SMALLEST_STRIPS * lanes};
    int64_t stacks = domain_span(&nest->domain, 0, row).bound * nest->splits;
    while (scale > 1 && stacks * ceil_div(rows.bound, (int64_t)scale * smallest[along_rows]) *
                                ceil_div(columns.bound, (int64_t)scale * smallest[!along_rows]) <
                            ENOUGH_JOBS / 2)
        scale /= 2;
    for (int side = 0; side < 2; side++) {
        int unit = smallest[along_rows != side];
        choose_knob(chooser, side ? KNOB_COLUMNS : KNOB_ROWS, scale * unit,
                    (int[]){unit, 2 * unit, LARGEST_SCALE * unit}, 3);
    }
}

static void schedule_kernel(const Plan *plan, const Scheduling *scheduling, int kernel) {
    KernelSpan span = plan->partition->kernels.items[kernel];
    for (int i = span.first; i < span.end; i++) {
        const Region *region = region_at(plan, i);
        Chooser chooser = region_chooser(scheduling, i);
        if (region->kind == REGION_TILE) {
            cpu_schedule_tile(plan, &chooser, i);
            continue;
        }
        (region->kind == REGION_MATMUL ? schedule_matmul : schedule_loops)(
            region->nest, &chooser, vector_lanes(plan->source));
        choose_knob(&chooser, KNOB_BLOCKS,
                    region->nest->sums_rows ? MOST_SUMMING_BLOCKS : MOST_BLOCKS, NULL, MOST_BLOCKS);
    }
}

/* ---- Layout ---- */

Domain vector_domain(const Plan *plan, int region) {
    const Region *own = region_at(plan, region);
    Domain domain = own->nest->domain;
    if (domain.rank == own->nest->kept_axes)
        domain.extents[domain.rank++] = fixed(1);
    Extent *length = &domain.extents[knob_of(plan, region, KNOB_AXIS)];
    *length = extent_ceil_div(*length, fixed(vector_lanes(plan->source)));
    return domain;
}

/* Returns the blocks that are worth starting. */
static Extent lay_out_loops(const Plan *plan, Layout *layout, int region) {
    const LoopNest *nest = region_at(plan, region)->nest;
    Extent cost = fixed(body_cost(&nest->body)), *work = &layout->regions[region].work;
    FOR_EACH (step, nest->body)
        if (step->kind == STEP_REDUCE_PARTIALS)
            cost = extent_sum(cost, extent_product(layout->buffers[step->access.buffer].partials,
                                                   fixed(PARTIAL_LOAD_COST)));
    *work = extent_product(domain_span(&nest->domain, 0, nest->domain.rank), cost);
    Domain domain = vector_domain(plan, region);
    int shared_axes = region_at(plan, region)->kind == REGION_MAP ? domain.rank : nest->kept_axes;
    Extent jobs = extent_product(domain_span(&domain, 0, shared_axes), fixed(nest->splits));
    return extent_minimum(jobs, extent_quotient(*work, fixed(BLOCK_WORK)));
}

static bool is_contiguous_along(const Body *body, int axis) {
    FOR_EACH (step, *body)
        if (step->kind == STEP_LOAD)
            return extent_is(step->access.strides[axis], 1);
    return false;
}

/* The scratch holds the results and one operand as strips, then the other as plain numbers. */
static Extent lay_out_matmul(Arena *arena, const Plan *plan, int region, RegionLayout *own) {
    const LoopNest *nest = region_at(plan, region)->nest;
    int lanes = vector_lanes(plan->source), k = nest->domain.rank - 1;
    int across = knob_of(plan, region, KNOB_AXIS), down = 2 * k - 3 - across;
    bool along_rows = across < down;
    int side = knob_of(plan, region, along_rows ? KNOB_COLUMNS : KNOB_ROWS);
    int64_t length = knob_of(plan, region, along_rows ? KNOB_ROWS : KNOB_COLUMNS);
    const Body *vectors = along_rows ? &nest->left : &nest->right;
    bool turns = is_contiguous_along(vectors, k) && !is_contiguous_along(vectors, across);
    bool by_k = !is_contiguous_along(along_rows ? &nest->right : &nest->left, down);

    MatmulLayout *matmul = ARENA_NEW(arena, MatmulLayout, 1);
    Placed strips = {IN_SHARED, strip_stride(K_AT_ONCE), length * strip_stride(side)};
    Placed numbers = {IN_SHARED, by_k ? K_AT_ONCE : side, strips.offset + length * strips.stride};
    *matmul = (MatmulLayout){along_rows ? strips : numbers, along_rows ? numbers : strips,
                             (Placed){IN_SHARED, strip_stride(side)}, .vectors = {lanes, lanes}};
    matmul->axes[!along_rows] = turns ? k : across;
    matmul->axes[along_rows] = by_k ? k : down;
    own->matmul = matmul;
    own->shared_bytes =
        (int)(numbers.offset + (int64_t)side * K_AT_ONCE) * element_bytes(plan->source);
    own->work = nest_work(region_at(plan, region));
    Domain jobs = matmul_jobs(plan, region);
    return domain_span(&jobs, 0, jobs.rank);
}

static void lay_out_kernel(Arena *arena, const Plan *plan, Layout *layout, int kernel) {
    KernelSpan span = plan->partition->kernels.items[kernel];
    Extent next_block = fixed(0);
    for (int i = span.first; i < span.end; i++) {
        RegionLayout *own = &layout->regions[i];
        RegionKind kind = region_at(plan, i)->kind;
        if (kind == REGION_TILE) {
            cpu_lay_out_tile(arena, plan, i, own);
        } else {
            Extent wanted = kind == REGION_MATMUL ? lay_out_matmul(arena, plan, i, own)
                                                  : lay_out_loops(plan, layout, i);
            own->blocks = extent_maximum(
                extent_minimum(wanted, fixed(knob_of(plan, i, KNOB_BLOCKS))), fixed(1));
        }
        own->first_block = next_block;
        next_block = extent_sum(next_block, own->blocks);
    }
    PUSH(arena, layout->launches, regions_launch(plan, layout, kernel, 1));
}

const Machine cpu_machine = {
    {cpu_judge_tile, reduce_splits, matmul_splits}, schedule_kernel, lay_out_kernel};
