/* The scales of a field, from which every setting of the inversion follows. */
#ifndef MRE_SURVEY_H
#define MRE_SURVEY_H

#include "direct.h"

/* With more divergence, the components are not those of a shear wave in these axes. */
#define MOST_DIVERGENCE 0.2

typedef struct {
    double wavenumber; /* radians per metre */
    double loss_angle; /* the argument of the modulus */
    double noise;      /* relative to the wave's root mean square */
    int grain;         /* over how many voxels the noise is alike */
    double
        divergence; /* its power over the curl's; NaN unless there is a component for each axis */
    Model model;
    Signal signal; /* for direct inversion */
    double width;  /* of its smoothing, in metres */
} Survey;

/* Scales the wave to a root mean square of 1, and returns the one that it had. */
double normalise(Field *field);

/* A first estimate, in radians per metre; NaN if no wave shows. */
double estimate_wavenumber(const Field *field);

/* The field must be normalised. MODEL_AUTO is settled here, as are a `wavelength` and a `noise`
 * that are NaN. */
Survey survey_field(const Field *field, Model model, double wavelength, double noise);

#endif
