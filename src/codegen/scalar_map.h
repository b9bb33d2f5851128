/* Map regions that take one element at a time, in any language. See fuse/partition/scalars.h. */
#ifndef JF_CODEGEN_SCALAR_MAP_H
#define JF_CODEGEN_SCALAR_MAP_H

#include "codegen/emitter.h"

void emit_scalar_map(Emitter *e, int region);

#endif
