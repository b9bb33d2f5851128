/* How far to trust a map. */
#ifndef MRE_CONFIDENCE_H
#define MRE_CONFIDENCE_H

#include "result.h"
#include "survey.h"

/* A new map from 0 to 1, for `best`, which may be `direct`. It is 0 where that has no modulus, and
 * NaN where there is no wave. */
Map rate_confidence(const Field *field, const Survey *survey, Estimate best, Estimate direct);

/* Prints the share of doubtful voxels, and warns of a result that is unlikely to be right. */
void voice_doubts(const Result *result);

#endif
