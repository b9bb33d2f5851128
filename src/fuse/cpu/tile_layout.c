#include "fuse/cpu/tile_layout.h"

#include <math.h>

enum {
    THIN = 4, /* an outer product up to this narrow is not worth a transposition */
    MOST_STRIPS = 4,
    FULL_STACK = 3,           /* strips, with which a matmul fills the registers */
    CACHED_BYTES = 512 << 10, /* of tile buffers, that the second cache can be expected to hold */
    MOST_BUFFER_BYTES = 16 << 20,
    MOST_TOTAL_BYTES = 4 << 20,
    MOST_BLOCKS = 256,
    MOST_PARTIAL_BYTES = 64 << 20, /* of all blocks together */
    PARTIAL_COST = 32, /* in operations, to write an element of a partial sum and reduce it */
    BLOCK_COST = 20000 /* and to start a block */
};

const char *cpu_judge_tile(const Source *source, const TileNeeds *needs) {
    if (needs->total_width * source->target.vector_bytes > MOST_BUFFER_BYTES)
        return "they are too wide to stay in the cache";
    if (needs->gradients * element_bytes(source) > MOST_TOTAL_BYTES)
        return "separate matmuls are faster for weights this large";
    return NULL;
}

bool is_staged(const Task *task, const Step *step) {
    bool loads_rows = step->kind == STEP_LOAD && !extent_is(step->access.strides[0], 0);
    return task->directions == 1 && step->access.space == SPACE_MEMORY &&
           (loads_rows || step->kind == STEP_STORE);
}

bool has_totals_by_lane(const Task *task) {
    return task->kind == TASK_REDUCE || min_int(task->sum.height, task->width) <= THIN;
}

int64_t total_vectors(const Task *task, int lanes) {
    return has_totals_by_lane(task) ? (int64_t)task->sum.height * task->width
                                    : ceil_div(task->width, lanes) * strip_stride(task->sum.height);
}

/* An outer product stages its right operand transposed; a map, its matmuls and rows in memory. */
static int64_t stage_task(const Task *task, TaskLayout *own, int strips) {
    own->stride = strip_stride(task->kind == TASK_MAP ? task->width : K_AT_ONCE);
    if (task->kind != TASK_MAP)
        return has_totals_by_lane(task) ? 0 : MOST_STRIPS * own->stride;
    int64_t count = task->map.matmuls;
    FOR_EACH (step, task->map.body)
        count += is_staged(task, step);
    return count * strips * task->directions * own->stride;
}

/* `growing` is set to the elements that grow with the rows. */
static TileLayout *place_scratch(Arena *arena, const TileProgram *program, int rows, int lanes,
                                 int64_t *growing) {
    TileLayout *tile = ARENA_NEW(arena, TileLayout, 1);
    *tile = (TileLayout){program, ARENA_NEW(arena, Placed, program->buffers.count),
                         ARENA_NEW(arena, TaskLayout, program->tasks.count)};
    for (int i = 0; i < program->buffers.count; i++)
        tile->buffers[i].stride = strip_stride(program->buffers.items[i].width);
    int64_t buffers = pack_tile_buffers(arena, tile, IN_SHARED, rows, INT64_MAX, (Reservations){0}),
            staging = 0;
    tile->staging_offset = buffers;
    for (int i = 0; i < program->tasks.count; i++) {
        const Task *task = &program->tasks.items[i];
        if (task->kind != TASK_MAP)
            tile->tasks[i].totals =
                (Placed){IN_SHARED, strip_stride(task->sum.height), tile->staging_offset};
        tile->staging_offset += total_vectors(task, lanes) * lanes;
        staging = max64(staging, stage_task(task, &tile->tasks[i], rows / lanes) * lanes);
    }
    tile->shared = tile->staging_offset + staging;
    *growing = buffers + staging;
    return tile;
}

/* The fewest strips with which the tile's tallest stack fills the registers. */
static int full_strips(const TileProgram *program) {
    int tallest = program->directions;
    FOR_EACH (task, program->tasks)
        tallest = max_int(tallest, tallest_stack(task));
    return (int)ceil_div(FULL_STACK, tallest);
}

/* More blocks end more evenly, but each has a partial sum to be reduced; the best number goes with
 * the square root of their ratio. A power of two divides well among the usual numbers of threads.
 */
static int count_blocks(const Source *source, const TileProgram *program) {
    int64_t partials =
        partial_elements(program, TASK_OUTER) + partial_elements(program, TASK_REDUCE);
    double work = (double)row_work(program) * (double)program->rows.bound;
    double wanted = sqrt(work / (double)(PARTIAL_COST * partials + BLOCK_COST) / 2);
    int64_t most =
        ceil_div(program->rows.bound, (int64_t)vector_lanes(source) * full_strips(program));
    most = min64(min64(most, MOST_BLOCKS / program->groups),
                 MOST_PARTIAL_BYTES / max64(partials * program->groups * element_bytes(source), 1));
    int blocks = 1;
    while (2 * (int64_t)blocks <= most && blocks < wanted)
        blocks *= 2;
    return blocks;
}

void cpu_schedule_tile(const Plan *plan, const Chooser *chooser, int region) {
    const TileProgram *const *programs = plan->tiles[region];
    const TileProgram *program =
        programs[choose_knob(chooser, KNOB_REMATERIALISE, 0, NULL, programs[1] != NULL)];
    int lanes = vector_lanes(plan->source), most = program->directions > 1 ? 1 : MOST_STRIPS,
        strips = most;
    for (int64_t growing; strips > 1; strips /= 2) {
        place_scratch(chooser->arena, program, strips * lanes, lanes, &growing);
        if (growing * element_bytes(plan->source) <=
            (strips > full_strips(program) ? CACHED_BYTES : MOST_BUFFER_BYTES))
            break;
    }
    choose_knob(chooser, KNOB_ROWS, strips * lanes, (int[]){lanes, 2 * lanes, 3 * lanes, 4 * lanes},
                most);
    choose_knob(chooser, KNOB_BLOCKS, count_blocks(plan->source, program), NULL, MOST_BLOCKS);
}

void cpu_lay_out_tile(Arena *arena, const Plan *plan, int region, RegionLayout *own) {
    const TileProgram *program = program_at(plan, region);
    int lanes = vector_lanes(plan->source);
    int64_t growing;
    own->tile = place_scratch(arena, program, knob_of(plan, region, KNOB_ROWS), lanes, &growing);
    own->shared_bytes = (int)own->tile->shared * element_bytes(plan->source);
    own->work = extent_product(program->rows, fixed(row_work(program) * program->groups));
    Extent strips = extent_maximum(extent_ceil_div(program->rows, fixed(lanes)), fixed(1));
    own->blocks = extent_product(extent_minimum(strips, fixed(knob_of(plan, region, KNOB_BLOCKS))),
                                 fixed(program->groups));
}
