#ifndef JF_FUSE_TILE_CANONICAL_H
#define JF_FUSE_TILE_CANONICAL_H

#include "fuse/tile/program.h"

/* The same map with its steps, matmuls and commutative operands in an order that follows from its
 * structure alone. Equal layers then get equal code, in whatever order their nodes were made. */
TileMap canonical_map(Arena *arena, const TileMap *map);

#endif
