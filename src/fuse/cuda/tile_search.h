#ifndef JF_FUSE_CUDA_TILE_SEARCH_H
#define JF_FUSE_CUDA_TILE_SEARCH_H

#include "fuse/schedule/plan.h"

/* Chooses the knobs of a kernel whose first `count` regions are tiles, and of those tiles: of all
 * candidates that the forced schedule permits, those with which the last block ends soonest.
 * `processors` are those that its other regions leave. */
void search_tiles(const Plan *plan, const Scheduling *scheduling, int kernel, int count,
                  int processors);

#endif
