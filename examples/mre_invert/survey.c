#include "survey.h"

#include <math.h>
#include <stdlib.h>

double normalise(Field *field) {
    double largest = 0, power = 0;
    size_t count = grid_count(&field->grid);
    for (int c = 0; c < field->components; c++)
        for (size_t i = 0; i < count; i++)
            largest = fmax(largest, is_known(field->wave[c][i]) ? cabs(field->wave[c][i]) : 0);
    if (largest == 0)
        return 0;
    for (int c = 0; c < field->components; c++) {
        for (size_t i = 0; i < count; i++)
            field->wave[c][i] /= largest;
        power += map_mean_square(&field->grid, field->wave[c]) / field->components;
    }
    for (int c = 0; c < field->components; c++)
        for (size_t i = 0; i < count; i++)
            field->wave[c][i] /= sqrt(power);
    return largest * sqrt(power);
}

/* Every `step`th voxel along x and y, as new maps. */
static Field thin_out(const Field *field, int64_t step) {
    Field thinned = *field;
    Grid *grid = &thinned.grid;
    for (int axis = 0; axis < 2; axis++) {
        grid->size[axis] = (grid->size[axis] + step - 1) / step;
        grid->spacing[axis] = 1;
    }
    for (int c = 0; c < field->components; c++) {
        thinned.wave[c] = map_create(grid);
        for (size_t i = 0, count = grid_count(grid); i < count; i++) {
            size_t at = 0;
            for (int axis = 0; axis < 3; axis++)
                at += (size_t)(grid_place(grid, i, axis) * (axis < 2 ? step : 1)) *
                      grid_stride(&field->grid, axis);
            thinned.wave[c][i] = field->wave[c][at];
        }
    }
    return thinned;
}

/* Fourth differences along both x and y leave almost nothing of a wave with five or more steps to
 * its length, and multiply white noise by 70. The median ignores edges of inclusions. */
static double noise_at_step(const Field *field, int64_t step) {
    Field rough = thin_out(field, step);
    double variance = 0;
    for (int c = 0; c < field->components; c++) {
        for (int pass = 0; pass < 4; pass++) {
            Map rougher = map_curvature(&rough.grid, rough.wave[c], pass % 2);
            free(rough.wave[c]);
            rough.wave[c] = rougher;
        }
        variance += map_quantile(&rough.grid, rough.wave[c], squared, 0.5) /
                    (M_LN2 * 70 * 70 * field->components);
    }
    field_free(&rough);
    return sqrt(variance);
}

/* Interpolation smooths noise, which then shows only between voxels that are further apart. */
static void estimate_noise(const Field *field, Survey *survey) {
    double voxel = fmax(field->grid.spacing[0], field->grid.spacing[1]);
    double voxels = 2 * M_PI / (survey->wavenumber * voxel);
    survey->noise = noise_at_step(field, 1);
    survey->grain = 1;
    for (int step = 2; step <= 4 && voxels > 4.2 * step; step++) {
        double noise = noise_at_step(field, step);
        if (noise > fmax(0.02, 2 * survey->noise)) {
            survey->noise = noise;
            survey->grain = step;
        }
    }
}

/* Smoothed noise looks like a wave as short as the kernel. So the wave shows best at the width that
 * is smallest beside the wavelength found with it. */
double estimate_wavenumber(const Field *field) {
    double voxel = fmin(field->grid.spacing[0], field->grid.spacing[1]), best = INFINITY,
           wavenumber = NAN;
    for (int i = 0; i < 6; i++) {
        double width = 0.7 * voxel * pow(1.6, i);
        double found = sqrt(creal(squared_wavenumber(field, SIGNAL_SLOPES, width)));
        if (found * width < best) {
            best = found * width;
            wavenumber = found;
        }
        if (best < 0.6 && found * width > best)
            break;
    }
    return wavenumber;
}

static double smooth_power(const Grid *grid, Map map, double width) {
    map_smooth(grid, map, width);
    double power = map_mean_square(grid, map);
    free(map);
    return power;
}

static double estimate_divergence(const Field *field, double width) {
    const Grid *grid = &field->grid;
    if (field->components < grid->dims)
        return NAN;
    Map divergence = slope_pair(field, 0, 0, 1, 1, 1);
    double curl = smooth_power(grid, slope_pair(field, 1, 0, -1, 0, 1), width);
    if (grid->dims == 3) {
        Map along_z = map_slope(grid, field->wave[2], 2);
        for (size_t i = 0, count = grid_count(grid); i < count; i++)
            divergence[i] += along_z[i];
        free(along_z);
        for (int axis = 0; axis < 2; axis++)
            curl += smooth_power(grid, slope_pair(field, 2, axis, -1, axis, 2), width);
    }
    return smooth_power(grid, divergence, width) / curl;
}

/* Noise in a third derivative falls with the fourth power of the kernel's width. */
static double quiet_width(const Grid *grid, const Survey *survey) {
    double voxel = survey->grain * sqrt(grid->spacing[0] * grid->spacing[1]);
    return 1.8 * pow(survey->noise * survey->wavenumber * voxel, 0.25) / survey->wavenumber;
}

/* Noise that outlasts the smoothing by `width` shortens the wave, which in turn asks for too little
 * smoothing. */
static void see_through_noise(const Field *field, Survey *survey, double width,
                              bool unknown_noise) {
    for (int round = 0; round < 5 && survey->width > 1.05 * width; round++) {
        width = survey->width;
        double complex found = squared_wavenumber(field, survey->signal, width);
        if (!(creal(found) > 0))
            return;
        survey->wavenumber = sqrt(cabs(found));
        survey->loss_angle = -carg(found);
        if (unknown_noise)
            estimate_noise(field, survey);
        survey->width = fmax(width, quiet_width(&field->grid, survey));
    }
}

Survey survey_field(const Field *field, Model model, double wavelength, double noise) {
    const Grid *grid = &field->grid;
    Survey survey = {estimate_wavenumber(field), .model = model};
    if (survey.wavenumber > 0 && wavelength > 0)
        survey.wavenumber = 2 * M_PI / wavelength;
    estimate_noise(field, &survey);
    if (!(survey.wavenumber > 0) || isnan(survey.noise))
        check(
            jf_set_error(JF_ERROR_ARGUMENT,
                         "no wave shows: the field is flat, or the mask is thinner than 5 voxels"));
    if (model == MODEL_ELASTIC && field->components < grid->dims)
        check(jf_set_error(
            JF_ERROR_ARGUMENT,
            "the elastic model needs a component for each of the %d axes, but the field has %d",
            grid->dims, field->components));
    survey.noise = isnan(noise) ? survey.noise : noise;
    double width = 0.6 / survey.wavenumber;
    survey.divergence = estimate_divergence(field, width);
    if (model == MODEL_AUTO)
        survey.model = survey.divergence < MOST_DIVERGENCE ? MODEL_ELASTIC : MODEL_HETEROGENEOUS;
    survey.signal = survey.model == MODEL_ELASTIC ? SIGNAL_CURL : SIGNAL_SLOPES;
    double complex refined = squared_wavenumber(field, survey.signal, width);
    /* The displacement itself is smoother than its slopes, but bulk motion lengthens its wave. */
    if (survey.signal == SIGNAL_SLOPES &&
        cabs(squared_wavenumber(field, SIGNAL_DISPLACEMENT, width)) > 0.8 * cabs(refined))
        survey.signal = SIGNAL_DISPLACEMENT;
    if (creal(refined) > 0) {
        survey.wavenumber = wavelength > 0 ? survey.wavenumber : sqrt(cabs(refined));
        survey.loss_angle = -carg(refined);
    }
    survey.width = fmax(width, quiet_width(grid, &survey));
    if (isnan(wavelength))
        see_through_noise(field, &survey, width, isnan(noise));
    return survey;
}
