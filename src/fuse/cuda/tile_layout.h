/* Lays a tile program out in a GPU's shared memory and registers, and estimates its time. */
#ifndef JF_FUSE_CUDA_TILE_LAYOUT_H
#define JF_FUSE_CUDA_TILE_LAYOUT_H

#include "fuse/cuda/machine.h"

/* One way to run a tile region. Start it with the first five fields. */
typedef struct {
    Arena *arena;
    const Plan *plan;
    const TileProgram *program;
    Choices choices;
    Occupancy occupancy;

    TileLayout *layout;
    bool runs;                   /* by block it always does, unless it has halves */
    bool sound;                  /* it runs, and spills nothing that is read many times */
    double cycles, start_cycles; /* for each tile, and once for each block */
} Trial;

/* Fills in the rest. */
void lay_out_tile(Trial *trial);

/* The sums of a task that wait in the block's memory from tile to tile, each as wide as it. */
static inline int running_totals(const Task *task) {
    return task->kind == TASK_REDUCE ? task->directions == 1 : task->map.row_sums;
}

/* Whether no matmul has a derivative as an operand. */
bool fits_f16(const TileProgram *program);

/* The access in the padded rows of the copy in shared memory; false if there is no such copy, or
 * the access does not keep within its rows and columns. */
bool resident_access(const TileLayout *tile, const SharedRead *read, Access *access);

#endif
