/* Smooth distances from a solid's boundary, as graph. Points are [rows, dimension], and they and
 * the distances are in the solid's units. */
#ifndef JF_MODEL_GEOMETRY_DISTANCE_H
#define JF_MODEL_GEOMETRY_DISTANCE_H

#include "model/geometry/solid.h"

Ref distance_at(Solid *solid, Ref x);

/* Some points, and what has been built on them. The tables start as zeros. */
typedef struct {
    Solid *solid;
    Graph *g;
    Ref x;
    Table distances, violations; /* by condition */
} Field;

/* Signed, of a part that is no mesh. */
Ref part_distance(const Field *f, const Part *part);

/* 0 where the condition holds, and growing like the fourth power of the distance from there. */
Ref violation_of(Field *f, Condition condition);

#endif
