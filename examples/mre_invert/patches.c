#include "patches.h"

#include "training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FEWEST_VOXELS = 12 };

/* A patch has failed if its median misfit, or its median ratio to direct inversion, is beyond
 * these. */
static const double worst_misfit = 0.4, widest_ratio = 4;

/* How patches cover one axis of the box around the known voxels. */
typedef struct {
    int64_t first, extent;
    int64_t length, overlap;
    int count;
} Cover;

/* The weighted sums of the patches so far. */
typedef struct {
    const Field *field;
    const double complex *direct;
    Cover covers[3];
    Estimate sums;
    double *weights;
} Blend;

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

static bool has_failed(const Blend *blend, const Patch *patch, int number) {
    const Grid *grid = &patch->field.grid;
    Map gap = map_create(grid);
    double weight;
    for (size_t i = 0, count = grid_count(grid); i < count; i++)
        gap[i] = patch->outcome.modulus[i] -
                 clog(blend->direct[locate(&blend->field->grid, blend->covers, number, grid, i,
                                           &weight)]);
    bool sound = map_quantile(grid, patch->outcome.misfit, creal, 0.5) < worst_misfit &&
                 fabs(map_quantile(grid, gap, creal, 0.5)) < log(widest_ratio);
    free(gap);
    return !sound;
}

static void blend_in(const Blend *blend, const Patch *patch, int number) {
    const Grid *grid = &patch->field.grid;
    double weight;
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        size_t at = locate(&blend->field->grid, blend->covers, number, grid, i, &weight);
        blend->sums.modulus[at] += weight * patch->outcome.modulus[i];
        blend->sums.misfit[at] += weight * patch->outcome.misfit[i];
        blend->weights[at] += weight;
    }
}

/* Lists the patches that hold a wave, of all `count`, and returns their number. */
static int find_waves(const Blend *blend, const Training *training, int *numbers, int count) {
    int found = 0;
    for (int number = 0; number < count; number++) {
        Patch patch = {cut_patch(blend->field, blend->covers, number)};
        if (prepare_patch(training, &patch))
            numbers[found++] = number;
        field_free(&patch.field);
    }
    return found;
}

/* Trains the listed patches. Those that fail stay on the list; returns their number. */
static int train_listed(const Blend *blend, Training *training, int *numbers, int count) {
    Patch *patches = allocate(MOST_PATCHES, sizeof *patches);
    int failed = 0;
    training->done = 0;
    training->patch_count = count;
    for (int first = 0; first < count; first += MOST_PATCHES) {
        int together = count - first < MOST_PATCHES ? count - first : MOST_PATCHES;
        for (int p = 0; p < together; p++) {
            patches[p].field = cut_patch(blend->field, blend->covers, numbers[first + p]);
            prepare_patch(training, &patches[p]);
        }
        train_on_patches(training, patches, together);
        for (int p = 0; p < together; p++) {
            if (has_failed(blend, &patches[p], numbers[first + p]))
                numbers[failed++] = numbers[first + p];
            else
                blend_in(blend, &patches[p], numbers[first + p]);
            free(patches[p].outcome.modulus);
            free(patches[p].outcome.misfit);
            field_free(&patches[p].field);
        }
    }
    free(patches);
    return failed;
}

Estimate invert_in_patches(const Field *field, const Survey *survey, const Options *options,
                           const double complex *direct) {
    const Grid *grid = &field->grid;
    Training training = training_start(field, survey, options);
    Blend blend = {field, direct, .sums = {map_create(grid), map_create(grid)},
                   .weights = allocate(grid_count(grid), sizeof(double))};
    int count = 1;
    for (int axis = 0; axis < 3; axis++) {
        blend.covers[axis] = cover_axis(field, axis, 2 * M_PI / survey->wavenumber);
        count *= blend.covers[axis].count;
    }
    int *numbers = allocate((size_t)count, sizeof *numbers);
    count = find_waves(&blend, &training, numbers, count);
    printf("train:  %d patch%s of %" PRId64 " steps on %s\n", count, count == 1 ? "" : "es",
           training.steps, jf_device_name(training.device));
    fflush(stdout);

    int failed = train_listed(&blend, &training, numbers, count);
    if (failed)
        note("%d of %d patches failed, and are trained again", failed, count);
    training.retrying = true;
    failed = train_listed(&blend, &training, numbers, failed);
    if (failed)
        warn("%d of %d patches failed twice, and are left as NaN", failed, count);

    for (size_t i = 0, voxels = grid_count(grid); i < voxels; i++) {
        blend.sums.modulus[i] =
            blend.weights[i] > 0 ? cexp(blend.sums.modulus[i] / blend.weights[i]) : NAN;
        blend.sums.misfit[i] /= blend.weights[i];
    }
    free(numbers);
    free(blend.weights);
    training_finish(&training);
    return blend.sums;
}
