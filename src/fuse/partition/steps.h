/* The steps that make a partition, in their order. */
#ifndef JF_FUSE_PARTITION_STEPS_H
#define JF_FUSE_PARTITION_STEPS_H

#include "fuse/partition/partition.h"

/* All that partitioning asks of a target. */
typedef struct {
    TileJudge judge_tile;

    /* Into how many partial sums to split `terms` terms for each of `results` results, so that few
     * results still keep the device busy. The answer must not depend on the CPU's threads.
     * `by_row` says that a block can take one result's terms on their own at no loss. */
    int64_t (*reduce_splits)(const Target *target, int64_t results, int64_t terms, bool by_row);
    int64_t (*matmul_splits)(const Target *target, int64_t results, int64_t terms);
} Advice;

/* names.c */
const char *const *name_nodes(Arena *arena, const Source *source);

/* levels.c: the placements, and the buffers of the values that go through memory. */
void assign_levels(Arena *arena, Partition *partition, const Advice *advice);

/* regions.c: the regions, in no order. */
void form_regions(Arena *arena, Partition *partition);

/* hazards.c: where a variable would be overwritten while it is still read, its new value goes to
 * the workspace instead, and a later region copies it. */
void resolve_hazards(Arena *arena, Partition *partition);

#endif
