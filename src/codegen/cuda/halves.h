/* How the tasks of a CUDA tile meet its halves. device/halves.cuh describes those. */
#ifndef JF_CODEGEN_CUDA_HALVES_H
#define JF_CODEGEN_CUDA_HALVES_H

#include "codegen/cuda/tile_writer.h"
#include "fuse/cuda/halves.h"

/* At the start of the region, and at the start of each tile. */
void declare_halves(const TileWriter *w);
void start_halves(const TileWriter *w);

/* `count` tile buffers, whose numbers are `apart` in memory. */
const char *halves_stack(const TileWriter *w, const int *buffers, int count, int apart);

/* The type and the address of a stack's split weights. */
const char *split_weights_text(const TileWriter *w, const Stack *stack, const char *first);

bool uses_wgmma(const Emitter *e, int region);

/* Sees to it that the library has the instruction for a result of so many fragments. */
void need_instruction(Emitter *e, int region, int fragments);

/* After the barrier that opens a phase. */
void emit_fetches(const TileWriter *w, int phase);

/* Before a map task's matmuls: declares `outgoing`, and asks for what the body will load. */
void open_halves(const TileWriter *w);

/* `meanwhile` is the name of other work for the wait at its end, or NULL. */
void multiply_halves(const TileWriter *w, const Stack *stack, const char *sums,
                     const char *meanwhile);
const char *load_halves(const TileWriter *w, const Access *access);

/* Where the current fragment of a store to halves waits for close_halves(). */
const char *outgoing_fragment(const TileWriter *w, const Access *access);
void close_halves(const TileWriter *w);

/* The current task, in a warp tile that is declared. */
void emit_outer_halves(const TileWriter *w, const char *partial, const char *adder);

#endif
