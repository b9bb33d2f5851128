/* Which side of a solid's parts points are on, as graph. */
#ifndef JF_MODEL_GEOMETRY_MEMBERSHIP_H
#define JF_MODEL_GEOMETRY_MEMBERSHIP_H

#include "model/geometry/solid.h"

/* `x` is [rows, dimension], in the solid's units. The results are columns, or else constants. */

/* 1 where the condition holds, else 0. */
Ref condition_at(Solid *solid, Condition condition, Ref x);

/* Along a vector of a part's frame, from its centre. */
Ref coordinate_at(const Solid *solid, const Part *part, int axis, Ref x);

/* The squared distance from the centre of a ball, or the axis of a tube. */
Ref squared_radius_at(const Solid *solid, const Part *part, Ref x);

/* A box's lower corner, and its upper. */
void box_corners(const Solid *solid, const Part *box, Ref *low, Ref *high);

#endif
