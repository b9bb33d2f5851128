/* Labels each axis of each value as group, point or feature.
 *
 * Points are what a network is evaluated at, groups are what its weights are stacked along, as in
 * an ensemble, and all other axes are features. The labels come from how values are used, never
 * from their sizes. They guide fusion, and no result depends on them. */
#ifndef JF_IR_ROLES_H
#define JF_IR_ROLES_H

#include "ir/axes.h"

typedef struct {
    AxisSet groups;
    AxisSet points;  /* several axes on a grid; an axis of length 1 for a single point */
    int point_set;   /* from 1, and the same for values that pass points to one another; else 0 */
    bool multiplied; /* the points of this set pass through a matmul */
} Roles;

typedef struct {
    RefList nodes;
    Roles *roles; /* by position in `nodes` */
} Labels;

/* `nodes` are in order and include their operands, as those of a Function do. Linear in them. */
Labels label_axes(Arena *arena, const Graph *g, RefList nodes);

Roles roles_of(Labels labels, Ref ref);

/* Whether a node is a matmul whose K runs over points, as in a weight's gradient. Any other matmul
 * keeps its points. In a Function that is `points @ weights`, unless it has groups. */
bool contracts_points(const Graph *g, Labels labels, Ref ref);

#endif
