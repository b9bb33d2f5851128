#include "overlay.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const double tolerance = 0.05; /* voxels */

static void describe(char text[200], int rank, const int64_t *shape) {
    int used = snprintf(text, 200, "1");
    for (int axis = 0, shown = 0; axis < rank; axis++)
        if (shape[axis] != 1)
            used = shown++ ? used + snprintf(text + used, 24, " x %" PRId64, shape[axis])
                           : snprintf(text, 24, "%" PRId64, shape[axis]);
}

static bool read_affine(const char *path, double affine[3][4]) {
    return jf_is_nifti(path) && jf_nifti_affine(path, affine) == JF_OK;
}

/* Of the first three columns, with `place` instead of the one that `replaced` names, if any. */
static double determinant(double affine[3][4], int replaced, const double place[3]) {
    double m[3][3], sum = 0;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            m[row][column] = column == replaced ? place[row] : affine[row][column];
    for (int i = 0; i < 3; i++)
        sum += m[0][i] *
               (m[1][(i + 1) % 3] * m[2][(i + 2) % 3] - m[1][(i + 2) % 3] * m[2][(i + 1) % 3]);
    return sum;
}

/* The image's element at the place of the field's `index`, by Cramer's rule; -1 if none is there.
 */
static int64_t element_at(const jf_array *image, double its[3][4], double ours[3][4],
                          const int64_t *index) {
    double place[3];
    for (int row = 0; row < 3; row++) {
        place[row] = ours[row][3] - its[row][3];
        for (int column = 0; column < 3; column++)
            place[row] += ours[row][column] * (double)index[column];
    }
    int64_t element = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t length = axis < image->rank ? image->shape[axis] : 1;
        double exact = determinant(its, axis, place) / determinant(its, -1, place),
               nearest = rint(exact);
        if (!(fabs(exact - nearest) < tolerance && nearest >= 0 && nearest < (double)length))
            return -1;
        element = element * length + (int64_t)nearest;
    }
    return element;
}

static Map place_image(const jf_array *image, const char *source, const Grid *grid,
                       const Arrangement *arrangement) {
    double its[3][4], ours[3][4];
    bool oriented = read_affine(source, its) && read_affine(arrangement->nifti, ours);
    for (int axis = 3; axis < image->rank; axis++)
        oriented &= image->shape[axis] == 1;
    char its_shape[200], our_shape[200];
    describe(its_shape, image->rank, image->shape);
    describe(our_shape, arrangement->rank, arrangement->shape);
    if (!oriented && strcmp(its_shape, our_shape) != 0)
        check(jf_set_error(JF_ERROR_SHAPE, "%s is %s, but the field is %s", source, its_shape,
                           our_shape));
    Map map = map_create(grid);
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        int64_t index[JF_MAX_RANK];
        arrangement_index(arrangement, grid, i, index);
        int64_t element = oriented ? element_at(image, its, ours, index)
                                   : (int64_t)arrangement_element(arrangement, grid, i);
        if (element < 0)
            check(jf_set_error(JF_ERROR_SHAPE,
                               "by its NIfTI orientation, %s (%s) does not lie on the voxels of %s "
                               "(%s); resample it to them",
                               source, its_shape, arrangement->nifti, our_shape));
        map[i] = array_value(image, (size_t)element);
    }
    return map;
}

Map read_overlay(const char *source, const Grid *grid, const Arrangement *arrangement) {
    jf_array image;
    check(jf_array_read(&image, source));
    Map map = place_image(&image, source, grid, arrangement);
    jf_array_free(&image);
    return map;
}

Map read_mean_overlay(const char *source, const Grid *grid, const Arrangement *arrangement) {
    jf_array series, mean;
    check(jf_array_read(&series, source));
    int rank = 0;
    size_t voxels = 1, repeats = 1;
    while (rank < series.rank && voxels < grid_count(grid))
        voxels *= (size_t)series.shape[rank++];
    for (int axis = rank; axis < series.rank; axis++)
        repeats *= (size_t)series.shape[axis];
    check(jf_array_create(&mean, rank, series.shape, false));
    for (size_t i = 0; i < voxels * repeats; i++)
        mean.data[i / repeats] += cabs(array_value(&series, i)) / (double)repeats;
    Map map = place_image(&mean, source, grid, arrangement);
    jf_array_free(&mean);
    jf_array_free(&series);
    return map;
}
