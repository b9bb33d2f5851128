/* Levels of the values that tile regions compute. */
#ifndef JF_FUSE_PARTITION_TILE_LEVELS_H
#define JF_FUSE_PARTITION_TILE_LEVELS_H

#include "fuse/partition/placer.h"

/* Places a node if a tile region computes it, and says whether one does. */
bool place_in_tile(Placer *p, Ref ref);

/* The value whose rows a `tile_sum` sums over. */
Ref summed_value(const Graph *g, Ref sum);

#endif
