/* What both strategies of a CUDA tile share: how a map task meets tile buffers and memory. */
#ifndef JF_CODEGEN_CUDA_TILE_BODY_H
#define JF_CODEGEN_CUDA_TILE_BODY_H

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
} TileWriter;

TileWriter start_tile(Emitter *e, int region);

/* Makes a task the current one. */
void start_task(TileWriter *w, int task);

/* Those that the current task runs over. */
static inline int task_rows(const TileWriter *w) {
    return padded_rows(knob_of(w->e->plan, w->region, KNOB_ROWS), w->task->directions);
}

const char *tile_pointer(const TileWriter *w, int buffer);

/* A stack's weights: their first element, and their access from there. */
const char *weights_pointer(const TileWriter *w, const Stack *stack, Access *access);

/* The body of a task that runs row by row, where `row` is declared. */
void emit_row_body(TileWriter *w);

/* Any other map task, of `fragments` fragments. `place` is an expression for where a thread's
 * elements of `fragment` lie, and `multiply` adds the matmuls of a stack to the array `sums`. */
void emit_fragment_task(TileWriter *w, int fragments, const char *place,
                        void (*multiply)(const TileWriter *w, const Stack *stack,
                                         const char *sums));

void emit_phase_comment(const TileWriter *w, int phase);

#endif
