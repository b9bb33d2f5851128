#include "outliers.h"

#include <math.h>
#include <stdlib.h>

enum { DEEPEST_RIM = 8 };

/* A new map of |lap u + k^2 u|^2 within each slice, in units of voxels, for the median k^2. */
static Map measure_roughness(const Field *slices) {
    Grid grid = slices->grid;
    double voxel = fmax(grid.spacing[0], grid.spacing[1]);
    for (int axis = 0; axis < 2; axis++)
        grid.spacing[axis] /= voxel;
    size_t count = grid_count(&grid);
    Map roughness = map_create(&grid), ratio = map_create(&grid);
    for (int c = 0; c < slices->components; c++) {
        const double complex *u = slices->wave[c];
        Map laplacian = map_laplacian(&grid, u);
        for (size_t i = 0; i < count; i++)
            ratio[i] = -laplacian[i] * conj(u[i]) / squared(u[i]);
        double typical = fmax(0, map_quantile(&grid, ratio, creal, 0.5));
        for (size_t i = 0; i < count; i++)
            roughness[i] += squared(laplacian[i] + typical * u[i]) / slices->components;
        free(laplacian);
    }
    free(ratio);
    return roughness;
}

/* A new map: 1 where the roughness stands out from the noise and exceeds that share of the wave's
 * power nearby, 0 elsewhere, and NaN at edges. */
static Map find_outliers(const Field *slices, double share) {
    const Grid *grid = &slices->grid;
    Map flags = measure_roughness(slices), power = field_power(slices, 3 * grid->spacing[0]);
    double usual = map_quantile(grid, flags, creal, 0.5);
    for (size_t i = 0, count = grid_count(grid); i < count; i++)
        if (is_known(flags[i]))
            flags[i] = creal(flags[i]) > fmax(10 * usual, share * creal(power[i]));
    free(power);
    return flags;
}

double share_of_steps(const Field *field) {
    Field slices = field_in_slices(field);
    Map flags = find_outliers(&slices, 0.5);
    double share = map_mean_square(&slices.grid, flags);
    free(flags);
    return share;
}

static bool is_on_rim(const Field *field, size_t voxel) {
    bool open = false;
    for (int side = 0; side < 4; side++) {
        size_t next;
        open |=
            !grid_neighbour(&field->grid, voxel, side, &next) || !is_known(field->wave[0][next]);
    }
    return open && is_known(field->wave[0][voxel]);
}

/* Drops the outermost voxels that are bad, unless they are fewer than `least` of that layer. */
static size_t peel(Field *field, const double complex *badness, double least) {
    size_t count = grid_count(&field->grid), layer = 0, bad = 0;
    size_t *voxels = allocate(count, sizeof *voxels);
    for (size_t i = 0; i < count; i++) {
        bool outermost = is_on_rim(field, i);
        layer += outermost;
        if (outermost && creal(badness[i]) > 0.35)
            voxels[bad++] = i;
    }
    bad = (double)bad < least * (double)layer ? 0 : bad;
    for (size_t i = 0; i < bad; i++)
        for (int c = 0; c < field->components; c++)
            field->wave[c][voxels[i]] = NAN;
    free(voxels);
    return bad;
}

/* A driver or an inclusion makes a short stretch of the rim rough too, and is kept. */
size_t drop_rough_rim(Field *field) {
    Field slices = field_in_slices(field);
    Map badness = find_outliers(&slices, 0.08);
    map_smooth(&slices.grid, badness, field->grid.spacing[0]);
    size_t dropped = peel(field, badness, 0.1);
    for (int depth = 1; dropped && depth < DEEPEST_RIM; depth++)
        dropped += peel(field, badness, 0);
    free(badness);
    return dropped;
}
