#include "patches.h"

#include "training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FEWEST_VOXELS = 12 };

/* How patches cover one axis of the box around the known voxels. */
typedef struct {
    int64_t first, extent;
    int64_t length, overlap;
    int count;
} Cover;

static Cover cover_axis(const Field *field, int axis, double wavelength) {
    const Grid *grid = &field->grid;
    int64_t first;
    double voxels = wavelength / grid->spacing[axis],
           extent = (double)field_extent(field, axis, &first);
    if (axis >= grid->dims)
        return (Cover){first, (int64_t)extent, 1, 1, (int)extent};
    double longest = fmax(2 * FEWEST_VOXELS, (grid->dims == 3 ? 3.5 : 5) * voxels);
    double overlap = ceil(fmax(4, 0.6 * voxels));
    double count = fmax(1, ceil((extent - overlap) / (longest - overlap)));
    double length = fmin(extent, ceil((extent - overlap) / count) + overlap);
    return (Cover){first, (int64_t)extent, (int64_t)length, (int64_t)overlap, (int)count};
}

/* The voxel of the field under a patch's voxel, and the patch's say there, which fades to its
 * edges. */
static size_t locate(const Grid *whole, const Cover covers[3], int patch, const Grid *part,
                     size_t voxel, double *weight) {
    size_t index = 0;
    *weight = 1;
    for (int axis = 0; axis < 3; axis++) {
        Cover cover = covers[axis];
        int64_t place = grid_place(part, voxel, axis), nth = patch % cover.count;
        int64_t start =
            cover.first + (nth ? nth * (cover.extent - cover.length) / (cover.count - 1) : 0);
        double depth = fmin((double)place + 0.5, (double)(cover.length - place) - 0.5);
        *weight *= pow(fmin(1, depth / (double)cover.overlap), 2);
        index += (size_t)(start + place) * grid_stride(whole, axis);
        patch /= cover.count;
    }
    return index;
}

static Field cut_patch(const Field *field, const Cover covers[3], int number) {
    Field patch = *field;
    double weight;
    for (int axis = 0; axis < 3; axis++)
        patch.grid.size[axis] = covers[axis].length;
    for (int c = 0; c < field->components; c++) {
        patch.wave[c] = map_create(&patch.grid);
        for (size_t i = 0, count = grid_count(&patch.grid); i < count; i++)
            patch.wave[c][i] =
                field->wave[c][locate(&field->grid, covers, number, &patch.grid, i, &weight)];
    }
    return patch;
}

Estimate invert_in_patches(const Field *field, const Survey *survey, const Options *options) {
    const Grid *grid = &field->grid;
    Training training = training_start(field, survey, options);
    Cover covers[3];
    training.patch_count = 1;
    for (int axis = 0; axis < 3; axis++) {
        covers[axis] = cover_axis(field, axis, 2 * M_PI / survey->wavenumber);
        training.patch_count *= covers[axis].count;
    }
    printf("train:  %d patch%s of %" PRId64 " steps on %s\n", training.patch_count,
           training.patch_count > 1 ? "es" : "", training.steps, jf_device_name(training.device));
    fflush(stdout);

    Estimate whole = {map_create(grid), map_create(grid)};
    double *weights = allocate(grid_count(grid), sizeof *weights), weight;
    for (; training.patch < training.patch_count; training.patch++) {
        Field patch = cut_patch(field, covers, training.patch);
        Estimate part = train_on_patch(&training, &patch);
        for (size_t i = 0, count = grid_count(&patch.grid); part.modulus && i < count; i++) {
            size_t at = locate(grid, covers, training.patch, &patch.grid, i, &weight);
            whole.modulus[at] += weight * part.modulus[i];
            whole.misfit[at] += weight * part.misfit[i];
            weights[at] += weight;
        }
        free(part.modulus);
        free(part.misfit);
        field_free(&patch);
    }
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        whole.modulus[i] = weights[i] > 0 ? cexp(whole.modulus[i] / weights[i]) : NAN;
        whole.misfit[i] /= weights[i];
    }
    free(weights);
    training_finish(&training);
    return whole;
}
