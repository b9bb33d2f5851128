/* From the nodes of a shape to a solid. */
#ifndef JF_MODEL_GEOMETRY_CONVERSION_H
#define JF_MODEL_GEOMETRY_CONVERSION_H

#include "model/geometry/solid.h"

/* Fails if the shape is plainly empty, or has no end. */
Solid *solid_create(Graph *g, const char *what, Ref shape);

#endif
