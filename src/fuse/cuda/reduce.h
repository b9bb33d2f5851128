/* How a GPU's threads share the results and the terms of a reduce region. */
#ifndef JF_FUSE_CUDA_REDUCE_H
#define JF_FUSE_CUDA_REDUCE_H

#include "fuse/schedule/plan.h"

/* Returns the most blocks that it should have. */
int64_t cuda_schedule_reduce(const Source *source, const LoopNest *nest, const Chooser *chooser,
                             int threads);

/* Returns the blocks that would give each one job. */
Extent cuda_lay_out_reduce(Arena *arena, const Plan *plan, int region, int threads,
                           RegionLayout *own);

#endif
