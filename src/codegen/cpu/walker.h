/* How the body of a map, reduce or matmul region reaches buffers by strides, and its loops. */
#ifndef JF_CODEGEN_CPU_WALKER_H
#define JF_CODEGEN_CPU_WALKER_H

#include "codegen/cpu/regions.h"

typedef struct {
    Emitter *e;
    int region, lanes;
    const LoopNest *nest;
    int axis; /* a value is `lanes` elements along it */
    const char *indices[MAX_AXES];
    const char *partial, *matmul;
    const char **names; /* by step: what has been computed up front, or for the whole row */
    const char **totals, **runs; /* by step: of those that accumulate */
} Walker;

Walker c_start_walker(Emitter *e, int region);

/* A buffer's partial sum of that number, or with NULL the buffer itself. */
const char *partial_base(Emitter *e, int buffer, const char *partial);

/* The first three arguments of the library's loads and stores. */
const char *lanes_at(const Walker *w, const Access *access, const char *partial);

/* A sum that is the same for all elements, such as a norm, is reduced once a block. */
void hoist_scalar_sums(Walker *w);

const char *c_walker_read(void *context, const Step *step, const char *operand);

void c_walker_store(void *context, const Step *step, const char *value);

/* Declares `lanes`, once the index of the vector axis, which counts vectors, is known. */
void declare_lanes(Walker *w);

/* Opens a loop over runs along the last axis, which cover one share of the axes from `first` on. */
void open_runs(Walker *w, const Domain *domain, int first, const char *longest, const char *share,
               const char *shares);

void open_steps(Walker *w, int last, bool has_vector_axis);

/* Opens a loop over the block's share of a domain, and declares its indices. */
void open_jobs(Walker *w, const Domain *jobs, Extent count, const char *flat);

#endif
