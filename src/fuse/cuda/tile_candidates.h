/* The ways in which one tile region can run at one occupancy. */
#ifndef JF_FUSE_CUDA_TILE_CANDIDATES_H
#define JF_FUSE_CUDA_TILE_CANDIDATES_H

#include "fuse/cuda/tile_layout.h"

enum { MOST_ROWS = 256 };

typedef LIST(Trial) Trials;

/* Whether a region's candidates include some with halves. */
bool tries_halves(const Plan *plan, const Scheduling *scheduling, int region);

/* Those that the forced schedule permits and that are sound, or with `any` that merely run. */
Trials list_candidates(const Plan *plan, const Scheduling *scheduling, int region,
                       Occupancy occupancy, bool any);

#endif
