/* How the body of a map, reduce or matmul region reaches buffers by strides. */
#ifndef JF_CODEGEN_CUDA_WALKER_H
#define JF_CODEGEN_CUDA_WALKER_H

#include "codegen/cuda/regions.h"

typedef struct {
    Emitter *e;
    int region, threads;
    const LoopNest *nest;
    const char *index_type, *indices[MAX_AXES];
    int axis, vector;       /* a value is so many elements along that axis */
    bool has_short_vectors; /* only the first `lanes` of those exist */
    int slices;             /* threads that reduce partial sums together */
    const char *guard, *partial, *matmul;
} Walker;

Walker start_walker(Emitter *e, int region);

static inline const char *value_type(int vector) {
    return vector == 1 ? "real" : vector == 2 ? "real2" : "real4";
}

/* As a Dialect's, whose context starts with a Walker. */
const char *walker_read(void *context, const Step *step, const char *operand);
void walker_store(void *context, const Step *step, const char *value);

#endif
