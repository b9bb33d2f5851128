/* What the compiler is asked for, and the function as all its passes see it. */
#ifndef JF_FUSE_REQUEST_H
#define JF_FUSE_REQUEST_H

#include "fuse/size_classes.h"
#include "fuse/target.h"

enum { WORKSPACE_ALIGNMENT = 256 };

/* A function whose sizes have been checked, and what to make of it. */
typedef struct {
    const Function *function;
    const SizeRoles *size_roles;
    Lengths lengths;
    Target target;
    Mode mode;
    const char *schedule; /* choices to force, as `--stage schedule` prints them; or NULL */
} Request;

/* Another way to run a kernel: a schedule to force, and the cost model's estimate. */
typedef struct {
    int kernel;
    double cycles;
    const char *text;
} Alternative;

/* By kernel. Each one's usual choice comes first, then the others from the most promising on. */
typedef LIST(Alternative) Alternatives;

/* The request for any lengths of its class. Passes take this, so none sees a row count. */
typedef struct {
    const Graph *g;
    const Function *function;
    Target target;
    Mode mode;
    Formulas *formulas;
    const Extent *sizes; /* by Dim */
} Source;

static inline int element_bytes(const Source *source) {
    return (int)jf_dtype_size(source->mode.dtype);
}

static inline Extent axis_extent(const Source *source, Ref ref, int axis) {
    return source->sizes[shape_of(source->g, ref).dims[axis]];
}

/* The elements of a value, counting from axis `first` on. */
Extent count_from_axis(const Source *source, Ref ref, int first);

static inline int64_t most_elements(const Source *source, Ref ref) {
    return count_from_axis(source, ref, 0).bound;
}

/* Whether a node is computed one element at a time. See partition/scalars.h. */
bool needs_scalar_map(const Graph *g, Ref ref);

/* The elements that an OP_SLICE reads, or that an OP_PAD fills. */
typedef struct {
    Extent first;
    int64_t step;
} Stepping;

Stepping stepping_of(const Source *source, Ref ref);

Source *source_create(Arena *arena, const Request *request);

#endif
