/* STL files, text or binary. This is in libjetfuse, not with the other formats, because a .jf file
 * can name one. */
#ifndef JF_MODEL_GEOMETRY_STL_H
#define JF_MODEL_GEOMETRY_STL_H

#include "ir/graph.h"

/* Nine finite numbers for each of at least one triangle, in scratch memory. */
ConstantArray stl_read(Graph *g, const char *path);

#endif
