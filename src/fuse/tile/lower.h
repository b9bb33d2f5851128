#ifndef JF_FUSE_TILE_LOWER_H
#define JF_FUSE_TILE_LOWER_H

#include "fuse/tile/program.h"

/* The programs of a partition's tile regions, by region. One with outer products has a second. */
const TileVariants *lower_tiles(Arena *arena, const Partition *partition);

#endif
