/* Functions of points that follow from a solid's boundary. `x` is [rows, dimension], and it and the
 * distance are in the solid's units. */
#ifndef JF_MODEL_GEOMETRY_DISTANCE_H
#define JF_MODEL_GEOMETRY_DISTANCE_H

#include "model/geometry/solid.h"

Ref distance_at(Solid *solid, Ref x);
Ref outward_at(Solid *solid, Ref x);

#endif
