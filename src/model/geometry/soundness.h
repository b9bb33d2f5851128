/* Whether the facets that a user gave enclose anything. Each fails with an error that says where
 * they do not. */
#ifndef JF_MODEL_GEOMETRY_SOUNDNESS_H
#define JF_MODEL_GEOMETRY_SOUNDNESS_H

#include "ir/graph.h"

/* No two sides cross. */
void check_polygon(Graph *g, ConstantArray vertices);

/* Every edge has an even number of triangles, and no bodies overlap. If rounding alone has parted
 * vertices, the result has them joined; otherwise it is `triangles`. `what` starts the error. */
ConstantArray closed_surface(Graph *g, const char *what, ConstantArray triangles);

#endif
