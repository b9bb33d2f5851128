/* A body: what a loop computes for one element of its domain, as steps in order. */
#ifndef JF_FUSE_PARTITION_BODY_H
#define JF_FUSE_PARTITION_BODY_H

#include "fuse/extent.h"

enum { MAX_AXES = JF_MAX_RANK + 1 }; /* a matmul's domain has K too */

/* The axes of a tile's domain. */
enum { POINT_AXIS, COLUMN_AXIS, GROUP_AXIS, DIRECTION_AXIS };

typedef struct {
    int rank;
    Extent extents[MAX_AXES];
} Domain;

typedef enum {
    SPACE_NONE,
    SPACE_MEMORY, /* one of the partition's buffers */
    SPACE_TILE    /* a tile buffer, whose strides the layout gives but for that of the columns */
} Space;

/* The element at `offset` plus, for each axis of the domain, its index times its stride. */
typedef struct {
    Space space;
    int buffer;
    Extent offset, strides[MAX_AXES];
    const int *columns; /* tile buffers: if set, column j is columns[j], or zero where that is -1 */
} Access;

typedef enum {
    STEP_CONST,             /* number */
    STEP_INDEX,             /* the position that `access` gives, as a real: sizes and iotas */
    STEP_LOAD,              /* access */
    STEP_GATHER,            /* a load, moved on by `count` elements times operand 0 */
    STEP_REDUCE_PARTIALS,   /* a load from a buffer of partial sums, which are reduced by its op */
    STEP_REDUCE_COLUMNS,    /* `count` columns of a tile buffer from `access` on, reduced by `op` */
    STEP_REDUCE_DIRECTIONS, /* all the rows that a point has in a tile buffer, reduced by `op` */
    STEP_MATMUL,            /* the result of matmul number `count` of the region or task */
    STEP_OP,                /* op, on operands */
    STEP_SCATTER,        /* `op` adds operand 0 to `access`, moved on as a gather's by operand 1 */
    STEP_STORE,          /* operand 0 to `access` */
    STEP_ACCUMULATE,     /* operand 0, reduced by `op` over the reduced axes */
    STEP_ACCUMULATE_ROWS /* likewise over the kept axes, into the block's partial sum at `access` */
} StepKind;

typedef struct {
    StepKind kind;
    Op op;
    int operands[3]; /* earlier steps */
    Ref node;        /* whose value this is, for its name; or NO_REF */
    double number;
    Extent count;
    Access access;

    /* In a reduce region. A STEP_ACCUMULATE takes its terms in the pass before its own. */
    int pass;     /* the first that can have it */
    bool per_row; /* it is the same all along the reduced axes */
} Step;

typedef LIST(Step) Body;

static inline bool step_writes(const Step *step) {
    return step->kind == STEP_SCATTER || step->kind == STEP_STORE ||
           step->kind == STEP_ACCUMULATE_ROWS;
}

static inline int step_arity(const Step *step) {
    return step->kind == STEP_OP || step->kind == STEP_SCATTER
               ? op_info[step->op].arity
               : step->kind == STEP_GATHER || step->kind >= STEP_STORE;
}

static inline bool step_has_access(const Step *step) {
    return step->kind != STEP_CONST && step->kind != STEP_MATMUL && step->kind != STEP_OP &&
           step->kind != STEP_ACCUMULATE;
}

/* Whether an access depends on any of axes first .. end - 1. */
bool moves_along(const Access *access, int first, int end);

/* Whether an access is to the same element all over the domain. */
static inline bool is_uniform(const Access *access) { return !moves_along(access, 0, MAX_AXES); }

/* The product of the extents of axes first .. end - 1. */
Extent domain_span(const Domain *domain, int first, int end);

/* Roughly, in instructions. */
int64_t body_cost(const Body *body);

#endif
