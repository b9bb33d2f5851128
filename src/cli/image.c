/* A result as a NIfTI image, placed as the image that it was computed from. */
#include "cli/job.h"

#include <sys/stat.h>

enum { SPATIAL_AXES = 3 };

bool is_image(const char *path) {
    return has_extension(path, ".nii") || has_extension(path, ".nii.gz");
}

/* Whether the array starts with the image's voxels. If so, it gets back the axes of length 1 that
 * binding dropped: a slice [X, 1, Z] would otherwise lie along y. */
static bool lay_on_voxels(jf_array *array, const jf_array *image) {
    jf_array laid = *array;
    int from = 0;
    laid.rank = image->rank < SPATIAL_AXES ? image->rank : SPATIAL_AXES;
    for (int axis = 0; axis < laid.rank; axis++) {
        int64_t length = laid.shape[axis] = image->shape[axis];
        while (length != 1 && from < array->rank && array->shape[from] == 1)
            from++;
        if (from < array->rank && array->shape[from] == length)
            from++;
        else if (length != 1)
            return false;
    }
    while (from < array->rank && laid.rank < JF_MAX_RANK)
        laid.shape[laid.rank++] = array->shape[from++];
    if (from < array->rank)
        return false;
    *array = laid;
    return true;
}

/* A pipe cannot be read again. */
static bool is_image_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && jf_is_nifti(path);
}

/* An image given as a whole file, with no NAME=, may be behind any output. */
static bool may_be_behind(const Job *job, const Datum *datum, const char *output) {
    bool depends = true;
    if (datum->kind == DATA_ARRAY)
        (void)jf_depends(job->graph, jf_find(job->graph, output), jf_find(job->graph, datum->name),
                         &depends);
    return depends;
}

/* The first image that fits, preferring one that the output is computed from. If none does, the
 * array is unchanged and `*misfit` is an image that does not. */
static const char *find_original(const Job *job, const char *output, jf_array *array,
                                 const char **misfit) {
    for (int any = 0; any < 2; any++) {
        for (int i = 1; i < job->options->operand_count; i++) {
            Datum datum = datum_of(job->graph, job->options->operands[i]);
            jf_array image;
            if (may_be_behind(job, &datum, output) == any || !is_image_file(datum.value) ||
                jf_array_read(&image, datum.value) != JF_OK)
                continue;
            bool fits = lay_on_voxels(array, &image);
            jf_array_free(&image);
            if (fits)
                return datum.value;
            *misfit = datum.value;
        }
    }
    return NULL;
}

jf_status write_image(const Job *job, const jf_arrays *results, const char *path) {
    const char *name = jf_arrays_name(results, 0), *misfit = NULL;
    if (!name || jf_arrays_name(results, 1))
        return jf_arrays_write(results, path); /* which says that an image is one array */
    const jf_array *result;
    TRY(jf_arrays_get(results, name, &result));
    jf_array array = *result;
    const char *original = find_original(job, name, &array, &misfit);
    if (original)
        return jf_nifti_write(&array, path, original);
    if (misfit)
        note(job->options,
             "%s does not lie on the voxels of %s, so %s gets no voxel size or orientation", name,
             misfit, path);
    return jf_arrays_write(results, path);
}
