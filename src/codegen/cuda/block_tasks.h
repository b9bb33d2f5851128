/* CUDA for the tasks of a tile that runs by block. device/block_tile.cuh describes the mapping to
 * threads. */
#ifndef JF_CODEGEN_CUDA_BLOCK_TASKS_H
#define JF_CODEGEN_CUDA_BLOCK_TASKS_H

#include "codegen/cuda/tile_writer.h"

/* The current task. */
void emit_block_task(TileWriter *w);

/* After the last tile, for the fused sums that run over all columns too. */
void finish_whole_sums(TileWriter *w);

#endif
