/* The normals of a solid, as graph. */
#ifndef JF_MODEL_GEOMETRY_OUTWARD_H
#define JF_MODEL_GEOMETRY_OUTWARD_H

#include "model/geometry/solid.h"

/* `x` is [rows, dimension], in the solid's units. */
Ref outward_at(Solid *solid, Ref x);

#endif
