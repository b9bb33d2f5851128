/* A CUDA tile that is being written. */
#ifndef JF_CODEGEN_CUDA_TILE_WRITER_H
#define JF_CODEGEN_CUDA_TILE_WRITER_H

#include "codegen/cuda/regions.h"

typedef struct {
    Emitter *e;
    int region, warps;
    const TileLayout *tile;
    const TileProgram *program;
    const char *const *registers; /* by warp: the names of the tile buffers that lie in them */

    const Task *task;
    const TaskLayout *layout;  /* of the task */
    LIST(const char *) sums;   /* for each of its stacks, the array of the results */
    LIST(const char *) summed; /* the corners and strides of its stores that are summed over rows */
    LIST(const Step *) early;  /* the loads of its body that wait in `incoming` */
    int row_sums;              /* of its body, so far */
} TileWriter;

static inline TileWriter start_tile(Emitter *e, int region) {
    const TileLayout *tile = e->plan->layout->regions[region].tile;
    return (TileWriter){e, region, e->kernel->threads / WARP, tile, tile->program};
}

/* Makes a task the current one. */
static inline void start_task(TileWriter *w, int task) {
    w->task = &w->program->tasks.items[task];
    w->layout = &w->tile->tasks[task];
    w->sums.count = w->summed.count = w->early.count = w->row_sums = 0;
}

/* Whether the data may end within a tile. */
static inline bool may_have_dead_rows(const TileWriter *w) {
    Extent rows = w->program->rows;
    return varies(rows) || !rows.bound || rows.bound % knob_of(w->e->plan, w->region, KNOB_ROWS);
}

/* Those that the current task runs over. */
static inline int task_rows(const TileWriter *w) {
    return padded_rows(knob_of(w->e->plan, w->region, KNOB_ROWS), w->task->directions);
}

#endif
