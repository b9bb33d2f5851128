/* Levels of reductions, and of the values that a reduce region computes from their results. */
#ifndef JF_FUSE_PARTITION_REDUCTIONS_H
#define JF_FUSE_PARTITION_REDUCTIONS_H

#include "fuse/partition/placer.h"

void place_reduction(Placer *p, Ref ref);

/* If operand `i` is FROM_REDUCE and its region can go on to compute `ref`, the axes of `ref` that
 * the reductions keep; else 0. */
AxisSet follows_reduction(const Placer *p, Ref ref, int i);

#endif
