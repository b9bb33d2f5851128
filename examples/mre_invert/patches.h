/* A field many wavelengths across is inverted in overlapping patches, so that one size of network
 * serves every field. */
#ifndef MRE_PATCHES_H
#define MRE_PATCHES_H

#include "options.h"
#include "survey.h"

/* The modulus is NaN where every patch failed. */
Estimate invert_in_patches(const Field *field, const Survey *survey, const Options *options);

#endif
