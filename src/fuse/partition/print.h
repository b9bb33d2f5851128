/* A partition as text. */
#ifndef JF_FUSE_PARTITION_PRINT_H
#define JF_FUSE_PARTITION_PRINT_H

#include "fuse/partition/partition.h"

/* As "reduce [64] over [N]". */
void print_region_shape(Text *text, const Partition *partition, const Region *region);

/* As "2 matmul, 1 tanh". */
void print_region_operations(Text *text, const Partition *partition, const Region *region);

/* One line for each buffer that the region writes, with the reason. */
void print_region_endings(Text *text, const Partition *partition, const Region *region);

/* One line for each step. `name_of` names the buffer of an access. */
void print_body(Text *text, const Partition *partition, const Body *body,
                const char *(*name_of)(const void *context, const Access *access),
                const void *context);

void print_partition(Text *text, const Partition *partition);

/* The operations in their regions, for Graphviz. */
void print_dot(Text *text, const Partition *partition);

#endif
