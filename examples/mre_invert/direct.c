#include "direct.h"

#include <math.h>
#include <stdlib.h>

/* Sums over the components of s, at each voxel. */
typedef struct {
    Map power;     /* conj(s) s */
    Map bending;   /* -conj(s) lap s */
    Map curvature; /* conj(lap s) lap s */
} Sums;

Map slope_pair(const Field *field, int a, int b, double sign, int c, int d) {
    Map pair = map_slope(&field->grid, field->wave[a], b);
    map_absorb(&field->grid, pair, sign, map_slope(&field->grid, field->wave[c], d));
    return pair;
}

/* Takes `s` over. Differences come before smoothing: s and lap s are then in proportion at every
 * voxel, so they stay so under a kernel that an edge cuts off. */
static void add_signal(Sums sums, const Grid *grid, Map s, double width) {
    size_t count = grid_count(grid);
    Map laplacian = map_laplacian(grid, s);
    for (size_t i = 0; i < count; i++)
        s[i] = is_known(laplacian[i]) ? s[i] : NAN;
    map_smooth(grid, s, width);
    map_smooth(grid, laplacian, width);
    for (size_t i = 0; i < count; i++) {
        sums.power[i] += squared(s[i]);
        sums.bending[i] -= conj(s[i]) * laplacian[i];
        sums.curvature[i] += squared(laplacian[i]);
    }
    free(laplacian);
    free(s);
}

static Sums gather_sums(const Field *field, Signal signal, double width) {
    const Grid *grid = &field->grid;
    Sums sums = {map_create(grid), map_create(grid), map_create(grid)};
    for (int c = 0; c < field->components; c++) {
        if (signal == SIGNAL_DISPLACEMENT)
            add_signal(sums, grid, map_copy(grid, field->wave[c]), width);
        for (int axis = 0; axis < grid->dims && signal != SIGNAL_DISPLACEMENT; axis++) {
            if (signal == SIGNAL_SLOPES || c >= grid->dims)
                add_signal(sums, grid, map_slope(grid, field->wave[c], axis), width);
            else if (axis < c)
                add_signal(sums, grid, slope_pair(field, c, axis, -1, axis, c), width);
        }
    }
    return sums;
}

/* No voxel counts for more than the strongest few, so a small wild region cannot set the ratio. */
static double complex overall_ratio(const Field *field, Sums sums) {
    double complex power = 0, bending = 0;
    double cap = 2 * map_quantile(&field->grid, sums.bending, cabs, 0.9);
    for (size_t i = 0, count = grid_count(&field->grid); i < count; i++) {
        if (is_known(field->wave[0][i]) && is_known(sums.bending[i])) {
            double weight = fmin(1, cap / sqrt(squared(sums.bending[i])));
            power += weight * sums.power[i];
            bending += weight * sums.bending[i];
        }
    }
    return bending / power;
}

double complex squared_wavenumber(const Field *field, Signal signal, double width) {
    Sums sums = gather_sums(field, signal, width);
    double complex ratio = overall_ratio(field, sums);
    free(sums.power);
    free(sums.bending);
    free(sums.curvature);
    return ratio;
}

Estimate invert_directly(const Field *field, Signal signal, double width) {
    Sums sums = gather_sums(field, signal, width);
    double complex overall = 1 / overall_ratio(field, sums);
    map_smooth(&field->grid, sums.power, width);
    map_smooth(&field->grid, sums.bending, width);
    map_smooth(&field->grid, sums.curvature, width);
    Map modulus = sums.power, misfit = sums.curvature;
    for (size_t i = 0, count = grid_count(&field->grid); i < count; i++) {
        double complex local = sums.power[i] / sums.bending[i];
        double explained = squared(sums.bending[i]) / creal(sums.power[i] * sums.curvature[i]);
        misfit[i] = isfinite(explained) ? fmax(0, 1 - explained) : 1;
        modulus[i] = is_known(field->wave[0][i])
                         ? field_inertia(field) * (is_known(local) ? local : overall)
                         : NAN;
    }
    free(sums.bending);
    return (Estimate){modulus, misfit};
}
