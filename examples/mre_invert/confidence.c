#include "confidence.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Each of these alone halves the confidence. */
static const double weak_signal = 3;        /* the wave over the noise */
static const double coarse_sampling = 4;    /* voxels to a wavelength */
static const double poor_fit = 0.1;         /* of the networks to the wave's power */
static const double poor_uniform_fit = 0.3; /* of one wavelength to it */
static const double wide_gap = 0.35;        /* between the logarithms of the two moduli */
static const double steep_edge = 0.25;      /* the spread of the modulus's logarithm nearby */

static const double softest = 100, stiffest = 100e3; /* Pa */

/* 1 for no flaw, and a half where `flaw` is 1. */
static double discount(double flaw) { return 1 / (1 + flaw * flaw); }

/* A new map. Either method blurs an edge, so the modulus is least sure where it changes fast. */
static Map local_spread(const Grid *grid, const double complex *modulus, double width) {
    size_t count = grid_count(grid);
    Map mean = map_create(grid), spread = map_create(grid);
    for (size_t i = 0; i < count; i++) {
        mean[i] = clog(modulus[i]);
        spread[i] = squared(mean[i]);
    }
    map_smooth(grid, mean, width);
    map_smooth(grid, spread, width);
    for (size_t i = 0; i < count; i++)
        spread[i] = sqrt(fdim(creal(spread[i]), squared(mean[i])));
    free(mean);
    return spread;
}

Map rate_confidence(const Field *field, const Survey *survey, Estimate best, Estimate direct) {
    const Grid *grid = &field->grid;
    Map confidence = field_power(field, 1 / survey->wavenumber);
    Map spread = local_spread(grid, best.modulus, 0.6 / survey->wavenumber);
    double noise = squared(survey->noise), voxel = fmax(grid->spacing[0], grid->spacing[1]);
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        double power = fmax(creal(confidence[i]) - noise, 1e-12);
        double voxels = 2 * M_PI * sqrt(cabs(best.modulus[i]) / field_inertia(field)) / voxel;
        double rating = discount(weak_signal * sqrt(noise / power)) *
                        discount(pow(coarse_sampling / voxels, 4)) *
                        discount(creal(direct.misfit[i]) / poor_uniform_fit);
        rating *= discount(creal(spread[i]) / steep_edge);
        if (best.modulus != direct.modulus)
            rating *= discount(creal(best.misfit[i]) / poor_fit) *
                      discount(cabs(clog(best.modulus[i] / direct.modulus[i])) / wide_gap);
        confidence[i] = !is_known(field->wave[0][i]) ? NAN
                        : creal(best.modulus[i]) > 0 ? fmax(0, rating)
                                                     : 0;
    }
    free(spread);
    return confidence;
}

void voice_doubts(const Result *result) {
    const Grid *grid = &result->grid;
    double voxels = 0, doubtful = 0, apart = 0, unlikely = 0;
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        voxels += is_known(result->confidence[i]);
        doubtful += creal(result->confidence[i]) < DOUBTFUL;
        apart += cabs(clog(result->modulus[i] / result->direct[i])) > wide_gap;
        unlikely += cabs(result->modulus[i]) < softest || cabs(result->modulus[i]) > stiffest;
    }
    printf("trust:  %.0f%% of the voxels are doubtful\n", 100 * doubtful / voxels);
    if (doubtful > voxels / 2)
        warn("most of the map is doubtful: the wave is weak, coarsely sampled or no shear wave");
    if (apart > voxels / 3)
        warn("the networks and direct inversion disagree widely at %.0f%% of the voxels",
             100 * apart / voxels);
    if (unlikely > voxels / 10)
        warn("%.0f%% of the map is outside soft tissue's range of %g to %g kPa; are --frequency "
             "and the spacing, in metres, right?",
             100 * unlikely / voxels, softest / 1e3, stiffest / 1e3);
    if (map_quantile(grid, result->modulus, carg, 0.5) < -0.02)
        note("the loss modulus is negative, as it is if the wave goes as exp(-i w t); conjugate "
             "the wave or the result");
}
