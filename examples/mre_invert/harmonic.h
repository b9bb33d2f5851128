/* From the images at each phase offset to the wave's first harmonic. */
#ifndef MRE_HARMONIC_H
#define MRE_HARMONIC_H

#include "field.h"

/* `values[voxel * offsets + k]` is at k / offsets of a period. */
typedef struct {
    const Grid *grid;
    size_t offsets;
    const double complex *values;
} Series;

/* A new map. `*share` becomes the part of the motion's power that it holds. */
Map first_harmonic(const Series *series, double *share);

/* The same for wrapped phase in radians. Any phase that does not move drops out. */
Map unwrapped_harmonic(const Series *series);

#endif
