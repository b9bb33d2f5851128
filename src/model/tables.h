/* What tables and encodings share. They number entries with reals, which fuse like any other. */
#ifndef JF_MODEL_TABLES_H
#define JF_MODEL_TABLES_H

#include "api/builder.h"

/* `x` within 0 and `high`. On a bound it keeps its whole slope, and a NaN stays one. */
Ref clamped(Graph *g, Ref x, Ref high);

/* The whole number at or below such an `x`, and 0 for a NaN. */
Ref cell_of(Graph *g, Ref x);

/* a + t * (b - a) */
Ref lerp(Graph *g, Ref a, Ref b, Ref t);

#endif
