#include "files.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool ends_in(const char *path, const char *extension) {
    size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

void check_targets(const Options *options) {
    enum { FIRST_TARGET = 5, PLOT = 14 };
    const char *const paths[] = {options->wave,    options->mask,  options->magnitude,
                                 options->regions, options->truth, options->output,
                                 options->storage, options->loss,  options->stiffness,
                                 options->angle,   options->speed, options->confidence,
                                 options->direct,  options->table, options->plot};
    for (int i = FIRST_TARGET; i <= PLOT; i++) {
        if (!paths[i])
            continue;
        if (ends_in(paths[i], ".png") != (i == PLOT))
            fail_usage("%s: --plot writes .png, and the other options write arrays", paths[i]);
        if (i == PLOT - 1 && !ends_in(paths[i], ".csv") && !ends_in(paths[i], ".tsv"))
            fail_usage("%s: --table writes .csv or .tsv", paths[i]);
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
        size_t at = arrangement_element(arrangement, grid, i);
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

bool write_maps(const Options *options, const Arrangement *arrangement, const Result *result) {
    const Grid *grid = &result->grid;
    const double complex *modulus = result->modulus;
    const struct {
        const char *name, *path;
        const double complex *map;
        double (*part)(double complex);
    } maps[] = {{"mu", options->output, modulus, NULL},
                {"storage", options->storage, modulus, creal},
                {"loss", options->loss, modulus, cimag},
                {"stiffness", options->stiffness, modulus, cabs},
                {"angle", options->angle, modulus, carg},
                {"speed", options->speed, result->speed, creal},
                {"confidence", options->confidence, result->confidence, creal},
                {"direct", options->direct, result->direct, NULL}};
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
