/* A field many wavelengths across is inverted in overlapping patches, so that one size of network
 * serves every field. */
#ifndef MRE_PATCHES_H
#define MRE_PATCHES_H

#include "options.h"
#include "survey.h"

/* A patch that fails is trained once more, and then left out. `direct` is the modulus by direct
 * inversion, which helps to tell. */
Estimate invert_in_patches(const Field *field, const Survey *survey, const Options *options,
                           const double complex *direct);

#endif
