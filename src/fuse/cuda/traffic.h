/* What a tile moves to and from the L2 cache: partial sums, spills, weights, halves, and code that
 * outgrows the instruction cache. */
#ifndef JF_FUSE_CUDA_TRAFFIC_H
#define JF_FUSE_CUDA_TRAFFIC_H

#include "fuse/cuda/machine.h"

bool partials_stay_in_cache(const Source *source, const TileLayout *tile, int team);

/* How long one tile waits for all that. Its warp tiles must have been dealt. */
double traffic_cycles(const Source *source, const TileLayout *tile, const Choices *choices,
                      Occupancy occupancy);

#endif
