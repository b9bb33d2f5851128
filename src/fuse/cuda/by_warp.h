/* Lays a tile out so that each warp takes its own rows through all phases, in registers. That suits
 * a network that is only evaluated: it has no sums over rows, and few values live at once. */
#ifndef JF_FUSE_CUDA_BY_WARP_H
#define JF_FUSE_CUDA_BY_WARP_H

#include "fuse/cuda/machine.h"

enum { WARP_ROWS = FRAGMENT_LONG };

typedef struct {
    bool runs, fits_registers;
    double cycles, start_cycles;
} WarpEstimate;

/* The tile buffers have their strides already. */
WarpEstimate lay_out_by_warp(Arena *arena, const Source *source, TileLayout *tile,
                             Instruction instruction, Occupancy occupancy);

/* Each stack has its own copy of its weights. */
static inline const Resident *stack_resident(const TileLayout *tile, const Task *task,
                                             const Stack *stack) {
    int first = tile->tasks[task - tile->program->tasks.items].first_resident;
    return &tile->residents.items[first + (stack - task->map.stacks.items)];
}

#endif
