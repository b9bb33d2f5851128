/* The loop nests of map, reduce and matmul regions. */
#ifndef JF_FUSE_PARTITION_NESTS_H
#define JF_FUSE_PARTITION_NESTS_H

#include "fuse/partition/inliner.h"

/* Something that a region writes. */
typedef struct {
    Ref value;     /* NO_REF for zeros */
    Ref like;      /* has its shape */
    Access access; /* by the axes of that shape */
    bool is_home;  /* it is the sum that the region leaves, and that later levels read as `value` */
    bool is_scalar; /* it takes a scalar map */
} Write;

/* What one region writes. */
typedef struct {
    RegionKind kind;
    int level;
    Ref anchor; /* of a matmul region or a reduce region */
    LIST(Write) writes;
} Group;

const LoopNest *build_nest(Arena *arena, const Partition *partition, const Group *group);

#endif
