/* Voxels that no smooth wave explains. */
#ifndef MRE_OUTLIERS_H
#define MRE_OUTLIERS_H

#include "field.h"

/* Makes a rough rim unknown, as where a mask takes in skull or air. Returns its voxels' number. */
size_t drop_rough_rim(Field *field);

/* The share of voxels next to a step about as large as the wave, which is what a wrap leaves. */
double share_of_steps(const Field *field);

#endif
