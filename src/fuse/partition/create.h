/* From a function to its partition, in one pass that never goes back. */
#ifndef JF_FUSE_PARTITION_CREATE_H
#define JF_FUSE_PARTITION_CREATE_H

#include "fuse/partition/steps.h"

const Partition *partition_create(Arena *arena, const Source *source, const Advice *advice);

#endif
