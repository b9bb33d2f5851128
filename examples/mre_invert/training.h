/* Training the networks on one patch of a field. */
#ifndef MRE_TRAINING_H
#define MRE_TRAINING_H

#include "network.h"
#include "options.h"
#include "survey.h"

typedef struct {
    jf_device *device;
    Design design;
    jf_graph *graph;
    const Survey *survey;
    const Options *options;
    int64_t steps;
    int patch, patch_count; /* for the progress line */
} Training;

Training training_start(const Field *field, const Survey *survey, const Options *options);
void training_finish(Training *training);

/* A new map of the logarithm of the modulus in Pa, or NULL if the patch holds no wave. It
 * normalises `patch`. */
Estimate train_on_patch(Training *training, Field *patch);

#endif
