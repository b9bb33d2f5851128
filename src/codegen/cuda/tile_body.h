/* What both strategies of a CUDA tile share: how a map task meets tile buffers and memory. */
#ifndef JF_CODEGEN_CUDA_TILE_BODY_H
#define JF_CODEGEN_CUDA_TILE_BODY_H

#include "codegen/cuda/tile_writer.h"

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
