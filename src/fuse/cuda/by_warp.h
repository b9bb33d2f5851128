/* Lays a tile out so that each warp takes its own rows through all phases, in registers. That suits
 * a network that is only evaluated: it has no sums over rows, and few values live at once. */
#ifndef JF_FUSE_CUDA_BY_WARP_H
#define JF_FUSE_CUDA_BY_WARP_H

#include "fuse/cuda/machine.h"

enum { WARP_ROWS = FRAGMENT_LONG };

typedef struct {
    bool runs, fits_registers;
    double cycles, start_cycles;
} WarpEstimate;

/* The tile buffers have their strides already. */
WarpEstimate lay_out_by_warp(Arena *arena, const Source *source, TileLayout *tile,
                             Instruction instruction, Occupancy occupancy);

#endif
