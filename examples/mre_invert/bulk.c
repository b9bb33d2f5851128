/* A filter would take part of the wave with it. But lap u + k^2 u holds no wave, only the same of
 * the bulk motion B. So a polynomial P is fitted to it, and lap B + k^2 B = P is solved. */
#include "bulk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEGREE = 4, MOST_TERMS = 35, MOST_SAMPLES = 20000 };

/* Monomials of coordinates that go from -1 to 1 over the known voxels, by rising degree. */
typedef struct {
    const Grid *grid;
    double centre[3], half[3]; /* voxels */
    int count, powers[MOST_TERMS][3];
} Basis;

typedef struct {
    double complex of[MOST_TERMS];
} Polynomial;

/* Polynomials for u and lap u, and how well lap u + k^2 u = 0 holds without them. */
typedef struct {
    Polynomial wave[3], laplacian[3];
    double complex squared_wavenumber;
    double misfit; /* the share of lap u's power that is unexplained */
} Fit;

/* Along an axis, the degree stays too low to follow the wave. */
static Basis make_basis(const Field *field, int degree, double wavelength) {
    Basis basis = {&field->grid};
    int most[3] = {0};
    for (int axis = 0; axis < field->grid.dims; axis++) {
        int64_t first, extent = field_extent(field, axis, &first);
        basis.half[axis] = (double)extent / 2;
        basis.centre[axis] = (double)first + basis.half[axis] - 0.5;
        most[axis] =
            (int)fmin(DEGREE, fmax(2, 1 + (double)extent * field->grid.spacing[axis] / wavelength));
    }
    for (int total = 0; total <= degree; total++)
        for (int z = 0; z <= most[2]; z++)
            for (int y = 0; y <= most[1] && y + z <= total; y++)
                if (total - y - z <= most[0])
                    memcpy(basis.powers[basis.count++], (int[]){total - y - z, y, z},
                           sizeof *basis.powers);
    return basis;
}

static void monomials(const Basis *basis, size_t voxel, double *values) {
    double powers[3][DEGREE + 1] = {{1}, {1}, {1}};
    for (int axis = 0; axis < basis->grid->dims; axis++) {
        double place = ((double)grid_place(basis->grid, voxel, axis) - basis->centre[axis]) /
                       basis->half[axis];
        for (int n = 1; n <= DEGREE; n++)
            powers[axis][n] = powers[axis][n - 1] * place;
    }
    for (int i = 0; i < basis->count; i++)
        values[i] = powers[0][basis->powers[i][0]] * powers[1][basis->powers[i][1]] *
                    powers[2][basis->powers[i][2]];
}

static void subtract(const Basis *basis, const Polynomial *polynomial, Map map) {
    double values[MOST_TERMS];
    for (size_t voxel = 0, count = grid_count(basis->grid); voxel < count; voxel++) {
        monomials(basis, voxel, values);
        for (int i = 0; i < basis->count; i++)
            map[voxel] -= polynomial->of[i] * values[i];
    }
}

/* Least squares, by Gauss-Jordan elimination of the normal equations. */
static Polynomial fit_polynomial(const Basis *basis, const double complex *map) {
    double normal[MOST_TERMS][MOST_TERMS] = {{0}}, values[MOST_TERMS];
    Polynomial fitted = {{0}};
    size_t count = grid_count(basis->grid), step = count / MOST_SAMPLES + 1;
    for (size_t n = 0; n < count / step; n++) {
        size_t voxel = n * step + n * n / 7 % step; /* off any lattice */
        if (!is_known(map[voxel]))
            continue;
        monomials(basis, voxel, values);
        for (int i = 0; i < basis->count; i++) {
            fitted.of[i] += values[i] * map[voxel];
            for (int j = 0; j < basis->count; j++)
                normal[i][j] += values[i] * values[j];
        }
    }
    for (int pivot = 0; pivot < basis->count; pivot++) {
        normal[pivot][pivot] += 1e-9; /* a thin mask may not tell two monomials apart */
        for (int i = 0; i < basis->count; i++) {
            double factor = i == pivot ? 0 : normal[i][pivot] / normal[pivot][pivot];
            fitted.of[i] -= factor * fitted.of[pivot];
            for (int j = pivot; j < basis->count; j++)
                normal[i][j] -= factor * normal[pivot][j];
        }
    }
    for (int i = 0; i < basis->count; i++)
        fitted.of[i] /= normal[i][i];
    return fitted;
}

static Fit fit_bulk(const Field *field, const Basis *basis, double width) {
    const Grid *grid = &field->grid;
    size_t count = grid_count(grid);
    Fit fit;
    double complex bending = 0;
    double power = 0, curvature = 0;
    for (int c = 0; c < field->components; c++) {
        Map u = map_copy(grid, field->wave[c]), laplacian = map_laplacian(grid, u);
        for (size_t i = 0; i < count; i++)
            u[i] = is_known(laplacian[i]) ? u[i] : NAN;
        fit.wave[c] = fit_polynomial(basis, u);
        fit.laplacian[c] = fit_polynomial(basis, laplacian);
        subtract(basis, &fit.wave[c], u);
        subtract(basis, &fit.laplacian[c], laplacian);
        map_smooth(grid, u, width);
        map_smooth(grid, laplacian, width);
        for (size_t i = 0; i < count; i++) {
            if (!is_known(field->wave[c][i] + u[i]))
                continue;
            power += squared(u[i]);
            bending -= conj(u[i]) * laplacian[i];
            curvature += squared(laplacian[i]);
        }
        free(u);
        free(laplacian);
    }
    fit.squared_wavenumber = bending / power;
    fit.misfit = 1 - squared(bending) / (power * curvature);
    return fit;
}

/* From the highest degree down, since the Laplacian of a term bears only on lower ones. */
static Polynomial solve_for_bulk(const Basis *basis, const Fit *fit, int component) {
    Polynomial bulk = fit->wave[component];
    for (int i = basis->count - 1; i >= 0; i--) {
        bulk.of[i] += fit->laplacian[component].of[i] / fit->squared_wavenumber;
        for (int axis = 0; axis < basis->grid->dims; axis++) {
            int lower[3], n = basis->powers[i][axis];
            memcpy(lower, basis->powers[i], sizeof lower);
            lower[axis] -= 2;
            double curvature =
                n * (n - 1) / squared(basis->half[axis] * basis->grid->spacing[axis]);
            for (int j = 0; j < i; j++)
                if (memcmp(lower, basis->powers[j], sizeof lower) == 0)
                    bulk.of[j] -= curvature * bulk.of[i] / fit->squared_wavenumber;
        }
    }
    return bulk;
}

static double total_power(const Field *field) {
    double power = 0;
    for (int c = 0; c < field->components; c++)
        power += map_mean_square(&field->grid, field->wave[c]);
    return power;
}

/* Of one slice, or of a volume. */
static double remove_from_block(Field *field, double width) {
    Basis plain = make_basis(field, 0, INFINITY), curved = make_basis(field, 2, INFINITY);
    Fit fit = fit_bulk(field, &curved, width);
    double wavelength = 2 * M_PI / sqrt(creal(fit.squared_wavenumber));
    double across =
        2 * fmax(curved.half[0] * field->grid.spacing[0], curved.half[1] * field->grid.spacing[1]);
    if (!(across > 1.2 * wavelength))
        return 0;
    curved = make_basis(field, DEGREE, wavelength);
    fit = fit_bulk(field, &curved, width);
    Fit shift = fit_bulk(field, &plain, width);
    double before = total_power(field), shifted = 0;
    for (int c = 0; c < field->components; c++)
        shifted += squared(shift.wave[c].of[0]);
    /* In a vector field, the pressure's gradient is smooth too, and the elastic model wants it. */
    double gain = field->components >= field->grid.dims ? 4 : 2;
    bool is_curved = shift.misfit > gain * fit.misfit + 0.02;
    if (!is_curved && !(shifted > 0.75 * before))
        return 0;
    const Basis *basis = is_curved ? &curved : &plain;
    for (int c = 0; c < field->components; c++) {
        Polynomial bulk = solve_for_bulk(basis, is_curved ? &fit : &shift, c);
        subtract(basis, &bulk, field->wave[c]);
    }
    return sqrt(fabs(before / total_power(field) - 1));
}

double remove_bulk_motion(Field *field, double width) {
    if (field->grid.dims == 3)
        return remove_from_block(field, width);
    double largest = 0;
    for (size_t z = 0; z < (size_t)field->grid.size[2]; z++) {
        Field slice = *field;
        slice.grid.size[2] = 1;
        for (int c = 0; c < field->components; c++)
            slice.wave[c] += z * grid_count(&slice.grid);
        largest = fmax(largest, remove_from_block(&slice, width));
    }
    return largest;
}
