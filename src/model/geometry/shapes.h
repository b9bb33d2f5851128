/* What the public builders of geometry share. */
#ifndef JF_MODEL_GEOMETRY_SHAPES_H
#define JF_MODEL_GEOMETRY_SHAPES_H

#include "api/builder.h"

#include <jetfuse/geometry.h>

/* The node of a value that must be a shape. */
Ref shape_operand(Graph *g, const char *what, jf_value value);

#endif
