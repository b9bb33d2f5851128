/* A tile program: how a tile of rows passes through a tile region. It knows no target.
 *
 * Its work is tasks, in phases with a barrier between them. All that passes from one phase to
 * another lies in tile buffers, so every task stands alone: it reads some and writes others. */
#ifndef JF_FUSE_TILE_PROGRAM_H
#define JF_FUSE_TILE_PROGRAM_H

#include "fuse/partition/partition.h"

/* A value for each row of the tile and each of `width` columns. */
typedef struct {
    const char *name;
    int width, directions;       /* the latter: rows for each point */
    int first_phase, last_phase; /* written from, and read until */
    bool multiplied;             /* an operand of a matmul, which reads it many times */
    bool summed;                 /* over rows, by an outer product */
} TileBuffer;

/* Tile buffers of `k` columns that are each multiplied by the same weights, as a layer's value and
 * its derivatives are. The weights' strides are along K and along the task's columns. */
typedef struct {
    int k;
    Access weights;
    Indices operands;
    int first_result; /* the number of its first matmul, among the task's */
    bool needs_range; /* of f32 */
} Stack;

typedef struct {
    int left, right;
} OuterPair;

typedef LIST(OuterPair) OuterPairs;

static inline int side_of(const OuterPair *pair, int side) {
    return side ? pair->right : pair->left;
}

typedef enum {
    TASK_MAP,   /* matmuls, then a body over the rows and `width` columns */
    TASK_OUTER, /* adds the sum over pairs of left^T right, [height, width], to a partial sum */
    TASK_REDUCE /* reduces the rows of a tile buffer into a partial sum */
} TaskKind;

typedef struct {
    LIST(Stack) stacks;
    int matmuls;           /* in all of them */
    int row_sums;          /* the steps of its body that accumulate rows */
    bool zeroes_dead_rows; /* past the end of the data, in all tile buffers that it stores to */
    Body body;
} TileMap;

typedef struct {
    int partials; /* one of the partition's buffers */
    int height;   /* in TASK_REDUCE the directions, which are kept apart */
    OuterPairs pairs;
    int terms; /* TASK_REDUCE: the tile buffer */
} TileSum;

typedef struct {
    TaskKind kind;
    int phase, width, directions;
    TileMap map; /* empty unless it is TASK_MAP */
    TileSum sum; /* empty if it is */
} Task;

/* A read of an array that is the same for all rows, such as weights. */
typedef struct {
    const Access *access;
    int phase;
    int extents[2]; /* how far it goes along its two axes */
} SharedRead;

typedef struct {
    Extent rows; /* points, in each group */
    int groups;
    int directions; /* the most of any task */
    int phases;
    bool rematerialised; /* operands of outer products are computed again rather than kept */
    LIST(TileBuffer) buffers;
    LIST(Task) tasks; /* by phase */
    int *first_task;  /* by phase, and the count at the end */
    LIST(SharedRead) shared_reads;
} TileProgram;

/* The programs that a region may have. All but the first are NULL where they would not differ. */
typedef enum { KEEPING, REMATERIALISING, WITH_FUSED_SUMS, TILE_VARIANTS } TileVariant;

typedef const TileProgram *TileVariants[TILE_VARIANTS];

/* Such a task has nothing to spread along a row. */
static inline bool runs_row_by_row(const Task *task) {
    return task->kind == TASK_MAP && task->width == 1 && !task->map.matmuls;
}

/* The rows that tile buffers have room for, in whole fragments. */
static inline int padded_rows(int points, int directions) {
    return (int)round_up((int64_t)points * directions, directions > 1 ? 2 * NARROW : NARROW);
}

/* Whether a step loads from memory what is the same for all the rows of a tile. */
static inline bool is_shared_load(const Step *step) {
    return step->kind == STEP_LOAD && step->access.space == SPACE_MEMORY &&
           extent_is(step->access.strides[POINT_AXIS], 0) &&
           extent_is(step->access.strides[DIRECTION_AXIS], 0);
}

/* The most operands of any stack, or 0. */
int tallest_stack(const Task *task);

/* Roughly, the scalar operations of a program for one row. */
int64_t row_work(const TileProgram *program);

/* The elements of the partial sums of all tasks of a kind. */
int64_t partial_elements(const TileProgram *program, TaskKind kind);

/* As "3 x @ W, tanh, 64 wide; rows into b_grad_partials". */
const char *describe_phase(Arena *arena, const Partition *partition, const TileProgram *program,
                           int phase);

void print_tile_program(Text *text, const Partition *partition, const TileProgram *program);

#endif
