#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHORTEST_AXIS = 5 };

/* Where a voxel is among the elements of a file's array. */
static size_t element_of(const Grid *grid, const Arrangement *arrangement, size_t voxel) {
    size_t element = 0;
    for (int axis = 0; axis < 3; axis++)
        element = element * (size_t)grid->size[axis] + (size_t)grid_place(grid, voxel, axis);
    return arrangement->nifti ? element : voxel;
}

static Map take_map(const jf_array *array, const Grid *grid, const Arrangement *arrangement,
                    int component, int components) {
    Map map = map_create(grid);
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        size_t at = element_of(grid, arrangement, i) * (size_t)components + (size_t)component;
        map[i] =
            array->is_complex ? array->data[2 * at] + I * array->data[2 * at + 1] : array->data[at];
    }
    return map;
}

/* Sets the grid's sizes, and which of x, y and z each of its axes is: a plane may lie any way in a
 * NIfTI volume. */
static void find_axes(const char *source, const Arrangement *arrangement, Grid *grid, int axes[3]) {
    *grid = (Grid){0, {1, 1, 1}, {1, 1, 1}};
    for (int i = 0; i < arrangement->rank; i++) {
        int64_t length = arrangement->shape[arrangement->nifti ? i : arrangement->rank - 1 - i];
        if (length == 1)
            continue;
        if (length < SHORTEST_AXIS || grid->dims == 3)
            check(jf_set_error(JF_ERROR_SHAPE,
                               "%s: an axis of length %" PRId64
                               " is not understood. A field has two or three axes "
                               "of %d or more voxels, and then at most 3 components",
                               source, length, SHORTEST_AXIS));
        axes[grid->dims] = arrangement->nifti ? i : grid->dims;
        grid->size[grid->dims++] = length;
    }
    if (grid->dims < 2)
        check(jf_set_error(JF_ERROR_SHAPE,
                           "%s: a field has two or three axes in space, not %d; "
                           "reshape it to (y, x, component)",
                           source, grid->dims));
}

static void find_spacing(const Options *options, const Arrangement *arrangement, const int axes[3],
                         Grid *grid) {
    double stated[3];
    int count = options->spacing_count;
    if (!count && !arrangement->nifti)
        fail_usage("give the distance between voxels, as in --spacing 0.002");
    if (!count && jf_nifti_spacing(arrangement->nifti, stated) != JF_OK)
        fail_usage("%s; give it, as in --spacing 2mm,2mm,3mm", jf_last_error());
    if (count == 2 && grid->dims == 3)
        fail_usage("--spacing has two lengths, but the field has three axes");
    for (int axis = 0; axis < grid->dims; axis++) {
        grid->spacing[axis] = count ? options->spacing[count == 1   ? 0
                                                       : count == 2 ? axis
                                                                    : axes[axis]]
                                    : stated[axes[axis]];
        if (!(grid->spacing[axis] > 0 && isfinite(grid->spacing[axis])))
            fail_usage("%s states no voxel size; give it with --spacing", options->wave);
    }
}

Field read_field(const Options *options, Arrangement *arrangement) {
    jf_array array;
    check(jf_array_read(&array, options->wave));
    bool nifti = jf_is_nifti(options->wave);
    int64_t last = array.rank ? array.shape[array.rank - 1] : 0;
    bool has_components = last >= 1 && last <= 3 && array.rank > (nifti ? 3 : 2);
    Field field = {.components = has_components ? (int)last : 1,
                   .frequency = options->frequency,
                   .density = options->density};
    *arrangement =
        (Arrangement){array.rank - has_components, .nifti = nifti ? options->wave : NULL};
    memcpy(arrangement->shape, array.shape, sizeof array.shape);
    while (nifti && arrangement->rank > 3 && arrangement->shape[arrangement->rank - 1] == 1)
        arrangement->rank--; /* the time axis before a vector's */
    if (nifti && arrangement->rank > 3)
        check(jf_set_error(JF_ERROR_SHAPE,
                           "%s has more than x, y, z and 3 components; for a series "
                           "in time, give its first harmonic",
                           options->wave));
    int axes[3] = {0, 1, 2};
    find_axes(options->wave, arrangement, &field.grid, axes);
    find_spacing(options, arrangement, axes, &field.grid);
    if (field.grid.dims == 2) /* the component across the plane comes last */
        axes[2] = 3 - axes[0] - axes[1];
    for (int c = 0; c < field.components; c++)
        field.wave[c] = take_map(&array, &field.grid, arrangement,
                                 field.components == 3 ? axes[c] : c, field.components);
    if (!array.is_complex)
        fprintf(stderr, "note: %s is real, so it is taken for a standing wave\n", options->wave);
    jf_array_free(&array);
    return field;
}

static void describe(char text[200], int rank, const int64_t *shape) {
    int used = snprintf(text, 200, "1");
    for (int axis = 0, shown = 0; axis < rank; axis++)
        if (shape[axis] != 1)
            used = shown++ ? used + snprintf(text + used, 24, " x %" PRId64, shape[axis])
                           : snprintf(text, 24, "%" PRId64, shape[axis]);
}

Map read_map(const char *source, const Grid *grid, const Arrangement *arrangement) {
    jf_array array;
    char its[200], ours[200];
    check(jf_array_read(&array, source));
    describe(its, array.rank, array.shape);
    describe(ours, arrangement->rank, arrangement->shape);
    if (strcmp(its, ours) != 0)
        check(jf_set_error(JF_ERROR_SHAPE, "%s is %s, but the field is %s", source, its, ours));
    Map map = take_map(&array, grid, arrangement, 0, 1);
    jf_array_free(&array);
    return map;
}

static bool is_still(const Field *field, size_t voxel) {
    bool still = true;
    for (int c = 0; c < field->components; c++)
        still &= field->wave[c][voxel] == 0;
    return still;
}

/* Exact zeros along an edge are a fixed boundary, but many inside are a blanked background. */
static bool has_blank_background(const Field *field, const double complex *mask) {
    size_t blank = 0, count = grid_count(&field->grid);
    for (size_t i = 0; i < count; i++) {
        bool inner = !mask || (is_known(mask[i]) && mask[i] != 0);
        for (int axis = 0; axis < field->grid.dims; axis++)
            inner &= grid_place(&field->grid, i, axis) % (field->grid.size[axis] - 1) != 0;
        blank += inner && is_still(field, i);
    }
    return blank > count / 20 && blank < count / 20 * 19;
}

void mask_field(Field *field, const char *source, const Arrangement *arrangement) {
    Map mask = source ? read_map(source, &field->grid, arrangement) : NULL;
    bool blanked = has_blank_background(field, mask);
    size_t dropped = 0, kept = 0;
    for (size_t i = 0, count = grid_count(&field->grid); i < count; i++) {
        bool wanted = !mask || (is_known(mask[i]) && mask[i] != 0);
        bool usable = !(blanked && is_still(field, i));
        for (int c = 0; c < field->components; c++)
            usable &= is_known(field->wave[c][i]);
        for (int c = 0; c < field->components && !(wanted && usable); c++)
            field->wave[c][i] = NAN;
        dropped += wanted && !usable;
        kept += wanted && usable;
    }
    free(mask);
    if (kept == 0)
        check(jf_set_error(JF_ERROR_ARGUMENT, "no voxel is inside the mask and has a wave"));
    if (dropped)
        fprintf(stderr, "note: %zu voxels hold %s and are left out\n", dropped,
                blanked ? "exact zeros or NaN," : "NaN or infinity,");
}

static bool ends_in(const char *path, const char *extension) {
    size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

void check_targets(const Options *options) {
    enum { FIRST_TARGET = 3, PLOT = 7 };
    const char *const paths[] = {options->wave,    options->mask, options->truth,  options->output,
                                 options->storage, options->loss, options->direct, options->plot};
    for (int i = FIRST_TARGET; i <= PLOT; i++) {
        if (!paths[i])
            continue;
        if (ends_in(paths[i], ".png") != (i == PLOT))
            fail_usage("%s: --plot writes .png, and the other options write arrays", paths[i]);
        for (int k = 0; k < i; k++)
            if (jf_is_same_file(paths[k], paths[i]))
                fail_usage("writing %s would replace a file that is in use", paths[i]);
        check(jf_check_writable(paths[i]));
    }
}

/* With a NULL `part`, the array is complex. */
static jf_array array_of(const Grid *grid, const Arrangement *arrangement,
                         const double complex *map, double (*part)(double complex)) {
    jf_array array;
    check(jf_array_create(&array, arrangement->rank, arrangement->shape, !part));
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        size_t at = element_of(grid, arrangement, i);
        bool known = is_known(map[i]);
        array.data[part ? at : 2 * at] = known ? (part ? part : creal)(map[i]) : NAN;
        if (!part)
            array.data[2 * at + 1] = known ? cimag(map[i]) : NAN;
    }
    return array;
}

bool report_written(jf_status status, const char *path) {
    if (status == JF_OK)
        printf("wrote:  %s\n", path);
    return report(status);
}

static jf_status write_map(const jf_array *array, const char *name, const char *path,
                           const Arrangement *arrangement) {
    return arrangement->nifti && (ends_in(path, ".nii") || ends_in(path, ".nii.gz"))
               ? jf_nifti_write(array, path, arrangement->nifti)
               : jf_array_write(array, name, path);
}

bool write_maps(const Options *options, const Grid *grid, const Arrangement *arrangement,
                const double complex *modulus, const double complex *direct) {
    const struct {
        const char *name, *path;
        const double complex *map;
        double (*part)(double complex);
    } maps[] = {{"mu", options->output, modulus, NULL},
                {"storage", options->storage, modulus, creal},
                {"loss", options->loss, modulus, cimag},
                {"direct", options->direct, direct, NULL}};
    bool bundled =
        options->output && (ends_in(options->output, ".npz") || ends_in(options->output, ".mat"));
    bool all_written = true;
    jf_arrays *bundle;
    check(jf_arrays_create(&bundle));
    for (size_t i = 0; i < sizeof maps / sizeof *maps; i++) {
        jf_array array = array_of(grid, arrangement, maps[i].map, maps[i].part);
        const char *path = i == 0 && bundled ? NULL : maps[i].path;
        if (bundled)
            check(jf_arrays_add(bundle, maps[i].name, &array));
        if (path)
            all_written &= report_written(write_map(&array, maps[i].name, path, arrangement), path);
        jf_array_free(&array);
    }
    if (bundled)
        all_written &= report_written(jf_arrays_write(bundle, options->output), options->output);
    jf_arrays_destroy(bundle);
    return all_written;
}
