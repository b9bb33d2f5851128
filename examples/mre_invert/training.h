/* Training the networks on patches of a field, many at once. */
#ifndef MRE_TRAINING_H
#define MRE_TRAINING_H

#include "network.h"
#include "options.h"
#include "survey.h"

enum { MOST_PATCHES = 64 }; /* at once */

typedef struct {
    jf_device *device;
    Design design;
    const Survey *survey;
    const Options *options;
    int64_t steps;
    bool on_gpu;
    bool retrying;         /* from another start, and with smaller steps */
    int done, patch_count; /* for the progress line */
} Training;

typedef struct {
    Field field;
    double noise;     /* relative to this patch's wave */
    Estimate outcome; /* with the logarithm of the modulus in Pa */
} Patch;

Training training_start(const Field *field, const Survey *survey, const Options *options);
void training_finish(Training *training);

/* Normalises the patch and sets its noise. False if no wave stands above that. */
bool prepare_patch(const Training *training, Patch *patch);

/* Gives each of these patches, which are of one size, new maps as its outcome. */
void train_on_patches(Training *training, Patch *patches, int count);

#endif
