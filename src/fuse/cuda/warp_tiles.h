#ifndef JF_FUSE_CUDA_WARP_TILES_H
#define JF_FUSE_CUDA_WARP_TILES_H

#include "fuse/cuda/machine.h"

/* Cuts the tasks of a tile whose memory is laid out into warp tiles, the fragments that a warp
 * holds in registers at once, and deals those to the block's warps. Returns the cycles that
 * those take. They model one scheduler's issue slots, and only need to rank schedules. */
double deal_warp_tiles(const Source *source, TileLayout *tile, const Choices *choices,
                       Occupancy occupancy);

#endif
