/* Which tile buffers are held as scaled f16 halves, and which tasks use those.
 *
 * A number's error is then 2^-23 of itself, or 2^-39 of the largest of the 64 in its panel if that
 * is more. That suits the hidden layers of a network. All else stays plain, or is held both ways.
 */
#ifndef JF_FUSE_CUDA_HALVES_H
#define JF_FUSE_CUDA_HALVES_H

#include "fuse/cuda/machine.h"

enum { PANEL = 64, WARPGROUP = 4 }; /* columns; warps */

/* By tile buffer: whether it could be halves. */
const bool *find_suitable(Arena *arena, const TileProgram *program);

static inline bool all_suit(const bool *suits, const Stack *stack) {
    bool all = true;
    FOR_EACH (operand, stack->operands)
        all &= suits[*operand];
    return all;
}

/* Gives the tile its HalvesLayout, with the memory of each buffer but no offsets, and moves the
 * plain buffers that nothing needs to NOWHERE. It does nothing if no buffer is wide enough. */
void choose_halves(Arena *arena, TileLayout *tile, int count, Strategy strategy,
                   Occupancy occupancy);

static inline bool has_halves(const TileLayout *tile, int buffer) {
    return tile->halves && tile->halves->buffers[buffer].memory != NOWHERE;
}

static inline bool runs_by_warpgroup(const TileLayout *tile, const Task *task) {
    return tile->halves && tile->halves->tasks[task - tile->program->tasks.items].by_warpgroup;
}

/* Where a stack's split weights start, or UNSET if it is multiplied plain. */
static inline int64_t split_weights_of(const TileLayout *tile, const Task *task,
                                       const Stack *stack) {
    return tile->halves ? tile->halves->tasks[task - tile->program->tasks.items]
                              .weights[stack - task->map.stacks.items]
                        : UNSET;
}

static inline bool stores_halves(const TileLayout *tile, const Step *step) {
    return step->kind == STEP_STORE && step->access.space == SPACE_TILE &&
           has_halves(tile, step->access.buffer);
}

static inline bool loads_halves(const TileLayout *tile, const Step *step) {
    return step->kind == STEP_LOAD && step->access.space == SPACE_TILE &&
           tile->buffers[step->access.buffer].memory == NOWHERE;
}

/* A lone warpgroup takes a phase's sums first. They then drain to the cache while it multiplies. */
static inline bool maps_come_last(const TileLayout *tile) {
    return tile->halves && tile->halves->warps == WARPGROUP;
}

/* A load that takes many instructions, or long to arrive. */
static inline bool is_slow_load(const TileLayout *tile, const Step *step) {
    return loads_halves(tile, step) ||
           (step->kind == STEP_LOAD && step->access.space == SPACE_TILE &&
            tile->buffers[step->access.buffer].memory == IN_SPILL);
}

/* The warps that work on a task by warpgroup at once. */
static inline int round_of(const HalvesLayout *halves, const Task *task) {
    return (int)min64(WARPGROUP * ceil_div(task->width, PANEL), halves->warps);
}

/* The blocks of split weights that a stack has, each for 16 columns and a panel of K. */
static inline int64_t weight_blocks(const HalvesLayout *halves, const Task *task,
                                    const Stack *stack) {
    return round_up(ceil_div(task->width, FRAGMENT_LONG), round_of(halves, task)) *
           ceil_div(stack->k, PANEL);
}

static inline int weight_block_length(int count) { return 512 * count + 32; }

/* Of 8 rows, a whole number of lines of shared memory. */
static inline int strip_length(int width, int count) {
    int panels = (int)ceil_div(width, PANEL);
    return panels * 256 * count + (int)round_up((int64_t)panels * FRAGMENT_SHORT, 32);
}

#endif
