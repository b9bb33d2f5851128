/* C for each kind of region. The text is loops, expressions and calls of the code in device/. */
#ifndef JF_CODEGEN_CPU_REGIONS_H
#define JF_CODEGEN_CPU_REGIONS_H

#include "codegen/expression.h"
#include "fuse/cpu/kernels.h"

/* nests.c and reduce.c */
void c_map(Emitter *e, int region);
void c_reduce(Emitter *e, int region);
void c_matmul(Emitter *e, int region);

/* tile.c */
void c_tile(Emitter *e, int region);

#endif
