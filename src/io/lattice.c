#include "io/lattice.h"

#include "io/fail.h"

#include <math.h>
#include <stdlib.h>

/* Of its span: a mesh's rounding errors do not make coordinates distinct. */
static const double LEVEL_TOLERANCE = 1e-6;

/* Sites for each point: of any grid, and of one whose every line is well used, as a ring's is. */
enum { MOST_SITES = 2, MOST_SPARSE_SITES = 32, LEAST_POINTS_PER_LEVEL = 4 };

static int compare_numbers(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static jf_status find_levels(const double *axis, size_t count, size_t stride, Numbers *levels) {
    double *items = malloc(count * sizeof *items);
    if (!items)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count; i++)
        items[i] = axis[i * stride];
    qsort(items, count, sizeof *items, compare_numbers);
    double tolerance = LEVEL_TOLERANCE * (items[count - 1] - items[0]);
    *levels = (Numbers){items, 1};
    for (size_t i = 1; i < count; i++)
        if (items[i] - items[levels->count - 1] > tolerance)
            items[levels->count++] = items[i];
    return JF_OK;
}

/* Where levels that are otherwise even skip some, as between two bodies, puts an unused one on each
 * side of the gap, so that no cell bridges it. `levels` has room for `room`. */
static void mark_gaps(Numbers *levels, size_t room) {
    double *items = levels->items, step = INFINITY;
    size_t gaps = 0, uneven = 0;
    for (size_t i = 1; i < levels->count; i++)
        step = fmin(step, items[i] - items[i - 1]);
    for (size_t i = 1; i < levels->count; i++) {
        gaps += items[i] - items[i - 1] > 1.5 * step;
        uneven += items[i] - items[i - 1] > 1.01 * step;
    }
    if (8 * uneven > levels->count || levels->count + 2 * gaps > room)
        return;
    for (size_t i = 1, count = levels->count; i < count; i++) {
        if (items[i] - items[i - 1] > 1.5 * step) {
            items[levels->count++] = items[i - 1] + 0.7 * step;
            items[levels->count++] = items[i] - 0.7 * step;
        }
    }
    qsort(items, levels->count, sizeof *items, compare_numbers);
}

/* The last level that is not above the value. */
static size_t level_of(Numbers levels, double value) {
    size_t low = 0, high = levels.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(levels.items[middle] <= value ? &low : &high) = middle;
    }
    return low;
}

static bool is_grid(const Lattice *lattice, size_t count) {
    double sites = 1;
    bool is_well_used = true;
    for (int axis = 0; axis < lattice->dimension; axis++) {
        sites *= (double)lattice->levels[axis].count;
        is_well_used &= lattice->levels[axis].count <= count / LEAST_POINTS_PER_LEVEL;
    }
    return sites <= (double)count * (is_well_used ? MOST_SPARSE_SITES : MOST_SITES);
}

static jf_status place_points(Lattice *lattice, size_t count, const double *const *axes,
                              size_t stride) {
    lattice->sites = 1;
    for (int axis = 0; axis < lattice->dimension; axis++) {
        mark_gaps(&lattice->levels[axis], count);
        lattice->sites *= lattice->levels[axis].count;
    }
    lattice->points = malloc(lattice->sites * sizeof *lattice->points);
    if (!lattice->points)
        return FAIL_MEMORY();
    for (size_t site = 0; site < lattice->sites; site++)
        lattice->points[site] = -1;
    for (size_t i = 0; i < count; i++) {
        size_t site = 0;
        for (int axis = lattice->dimension - 1; axis >= 0; axis--)
            site = site * lattice->levels[axis].count +
                   level_of(lattice->levels[axis], axes[axis][i * stride]);
        lattice->points[site] = (int64_t)i;
    }
    return JF_OK;
}

jf_status lattice_find(Lattice *lattice, int dimension, size_t count, const double *const *axes,
                       size_t stride) {
    *lattice = (Lattice){0};
    bool is_usable = count > 0;
    for (int axis = 0; axis < dimension; axis++)
        for (size_t i = 0; i < count; i++)
            is_usable &= isfinite(axes[axis][i * stride]) != 0;
    if (!is_usable)
        return JF_OK;
    lattice->dimension = dimension;
    jf_status status = JF_OK;
    for (int axis = 0; status == JF_OK && axis < dimension; axis++)
        status = find_levels(axes[axis], count, stride, &lattice->levels[axis]);
    if (status == JF_OK && is_grid(lattice, count))
        status = place_points(lattice, count, axes, stride);
    if (!lattice->points)
        lattice_free(lattice);
    return status;
}

void lattice_free(Lattice *lattice) {
    for (int axis = 0; axis < lattice->dimension; axis++)
        free(lattice->levels[axis].items);
    free(lattice->points);
    *lattice = (Lattice){0};
}
