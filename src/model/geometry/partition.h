/* A binary space partition of a mesh: planes that lead a point to inside or outside in a few steps,
 * however many facets lie near it. */
#ifndef JF_MODEL_GEOMETRY_PARTITION_H
#define JF_MODEL_GEOMETRY_PARTITION_H

#include "model/geometry/mesh.h"

/* A point x goes on to `front` if normal . x > offset. Nodes are numbered in reals, as a table on
 * the device holds them. The first two are outside and inside, and lead to themselves. */
typedef struct {
    double back, front, offset, normal[3];
} PartitionNode;

typedef struct {
    LIST(PartitionNode) nodes;
    int root, depth;
} Partition;

Partition partition_of(Graph *g, const Mesh *mesh);

#endif
