/* The maps that an inversion ends in. */
#ifndef MRE_RESULT_H
#define MRE_RESULT_H

#include "field.h"

/* A voxel with less confidence is doubtful. */
#define DOUBTFUL 0.5

typedef struct {
    Grid grid;
    bool trained;        /* or else `modulus` is by direct inversion too */
    Map modulus, direct; /* Pa */
    Map confidence;      /* from 0 to 1 */
    Map speed;           /* m/s; set by combine_results() */
} Result;

/* One result from those at several frequencies, which it frees. */
Result combine_results(Result *parts, int count, double density);
void result_free(Result *result);

#endif
