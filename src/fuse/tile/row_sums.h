#ifndef JF_FUSE_TILE_ROW_SUMS_H
#define JF_FUSE_TILE_ROW_SUMS_H

#include "fuse/tile/values.h"

/* Turns sums over rows of wide values into results of the bodies that have their terms at hand, so
 * that those need no tile buffer and no task. An outer product with a narrow side is one such sum
 * for each of that side's columns. Returns whether there were any. */
bool fuse_row_sums(TileValues *values);

#endif
