#ifndef JF_FUSE_TILE_PHASES_H
#define JF_FUSE_TILE_PHASES_H

#include "fuse/tile/values.h"

/* Cuts a tile's values into phases, and decides what is kept in tile buffers and what is computed
 * again.
 *
 * A value is ready in the phase of the last matmul that it needs, so activations and their
 * derivatives become that matmul's epilogue. Bodies are then built on demand, last phase first: a
 * value from an earlier phase is loaded if a tile buffer still holds it, computed again if that is
 * cheap from such buffers, and saved in a buffer of its own otherwise. */
const TileProgram *cut_into_phases(const TileValues *values, bool rematerialised);

#endif
