/* Where a tile's halves lie. The operands of a stack go side by side, so that they make one wide
 * operand for the tensor cores. By layer they are fetched to such a place for each phase. */
#ifndef JF_FUSE_CUDA_BUNDLES_H
#define JF_FUSE_CUDA_BUNDLES_H

#include "fuse/cuda/halves.h"

enum { WIDEST_BUNDLE = 128 }; /* rows; each four take a register for their sums */

/* Tile buffers that lie side by side, and where. */
typedef struct {
    Indices buffers;
    int first_phase, last_phase; /* by layer, matmuls read it only in the last */
    Placed placed;
} Shelf;

typedef struct {
    Arena *arena;
    TileLayout *tile;
    int rows;
    bool forwards;
    LIST(Shelf) shelves;
    Reservations reservations[IN_SPILL + 1]; /* for pack_tile_buffers() */
} Shelving;

/* The first phase in which a buffer's halves need memory of their own. That is the next if they are
 * stored only when the phase has read all that it reads, for they may then overwrite that. */
int first_own_phase(const TileLayout *tile, int buffer);

/* Reserves memory for a tile's halves. With `forwards`, by layer, there is room for a phase to
 * store the operands of the next. */
Shelving reserve_halves(Arena *arena, TileLayout *tile, int rows, bool forwards);

/* Once those are packed, fills in the offsets and bundles. False if shared memory was too small. */
bool settle_halves(const Shelving *shelving);

#endif
