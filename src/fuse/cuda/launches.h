/* The two launches around a kernel whose tiles have halves: one splits their weights, and one sums
 * the outer products that they defer. */
#ifndef JF_FUSE_CUDA_LAUNCHES_H
#define JF_FUSE_CUDA_LAUNCHES_H

#include "fuse/cuda/halves.h"

enum { SPLITTING_WARPS = 4, GRADIENT_SIDE = 2 * PANEL };

/* The blocks that one partial sum of a deferred outer product takes. */
static inline int64_t gradient_squares(const Task *task) {
    return ceil_div(task->sum.height, GRADIENT_SIDE) * ceil_div(task->width, GRADIENT_SIDE);
}

/* Chooses `splits` and `depth`. Returns the cycles that one multiprocessor would take to sum the
 * deferred outer products of one row. */
double plan_gradients(const Source *source, TileLayout *tile, Instruction instruction);

/* Each has no threads if the kernel does not need it. */
LaunchLayout weights_launch(const Plan *plan, const Layout *layout, int kernel);
LaunchLayout gradients_launch(const Plan *plan, const Layout *layout, int kernel);

#endif
