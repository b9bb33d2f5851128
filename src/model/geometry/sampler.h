/* How a draw from a shape is made. Each row tries a fixed number of proposals and keeps the first
 * that is accepted, so it needs no other row and cannot hang. The rare row with none takes a spare
 * point, which the host found in the same way. */
#ifndef JF_MODEL_GEOMETRY_SAMPLER_H
#define JF_MODEL_GEOMETRY_SAMPLER_H

#include "ir/build.h"

typedef struct {
    Ref point, accepted; /* formulas on the placeholder of `uniforms` columns */
    Ref spares;          /* a table of points; unused if there is only one try */
    int uniforms, tries;
} Sampler;

/* As a node. `test` is a formula on the placeholder of the shape's columns, or NO_REF. */
Ref sampler_create(Graph *g, const char *what, Ref shape, Ref test, bool on_boundary);
Sampler sampler_of(const Graph *g, Ref node);

#endif
