#ifndef JF_FUSE_TILE_MAPS_H
#define JF_FUSE_TILE_MAPS_H

#include "fuse/tile/locations.h"

/* Makes the map tasks that store the sinks of a time. That may add sinks to earlier times. */
void build_maps(Cutter *c, int time);

#endif
