/* What networks and encodings share. */
#ifndef JF_MODEL_NETWORKS_H
#define JF_MODEL_NETWORKS_H

#include "api/builder.h"

/* The parameter NAME_SUFFIX, declared unless it is there. `layer` is -1 to leave it out of the
 * name, and `rows` to make a vector. */
jf_value shared_param(Graph *g, const char *name, const char *suffix, int layer, int64_t rows,
                      int64_t columns, jf_value initial);

#endif
