/* Masks, labels and other images that lie on a field's voxels. */
#ifndef MRE_OVERLAY_H
#define MRE_OVERLAY_H

#include "layout.h"

/* A new map. If both files state a NIfTI orientation, the image is placed by it. */
Map read_overlay(const char *source, const Grid *grid, const Arrangement *arrangement);

/* The same, as the mean over any axes that follow the spatial ones. */
Map read_mean_overlay(const char *source, const Grid *grid, const Arrangement *arrangement);

#endif
