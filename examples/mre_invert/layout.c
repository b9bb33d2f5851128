#include "layout.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SHORTEST_AXIS = 5, USUAL_OFFSETS = 16 };

/* The kind of an axis of length 1 that means nothing. */
#define AXIS_IDLE AXIS_KINDS

double complex array_value(const jf_array *array, size_t element) {
    return array->is_complex ? array->data[2 * element] + I * array->data[2 * element + 1]
                             : array->data[element];
}

static size_t stride_of(const jf_array *array, int axis) {
    size_t stride = 1;
    while (++axis < array->rank)
        stride *= (size_t)array->shape[axis];
    return stride;
}

/* Sums over the lines of an array along one axis. */
typedef struct {
    double step, closing; /* the square of a step along it, and of that from its end to its start */
    double mean, variance, harmonic; /* the powers of these parts */
} Cycle;

static void add_line(Cycle *cycle, const double *line, size_t length, size_t stride) {
    double mean = 0, n = (double)length;
    double complex harmonic = 0, turn = 1, step = cexp(2 * M_PI * I / n);
    for (size_t k = 0; k < length; k++)
        mean += line[k * stride] / n;
    if (!isfinite(mean))
        return;
    for (size_t k = 0; k < length; k++, turn *= step) {
        harmonic += line[k * stride] * turn / n;
        cycle->variance += squared(line[k * stride] - mean) / n;
        cycle->step += k ? squared(line[k * stride] - line[(k - 1) * stride]) / (n - 1) : 0;
    }
    cycle->closing += squared(line[0] - line[(length - 1) * stride]);
    cycle->mean += mean * mean;
    cycle->harmonic += 2 * squared(harmonic);
}

/* Offsets make one period of a sinusoid. If they are wrapped, the step from the last to the first
 * is still like any other. Three components pass both tests, but do not add up to nothing. */
static bool looks_like_offsets(const jf_array *array, int axis) {
    size_t length = (size_t)array->shape[axis], stride = stride_of(array, axis);
    if (array->is_complex || array->rank < 3 || length < 3 ||
        (length > USUAL_OFFSETS && axis < array->rank - 1))
        return false;
    Cycle cycle = {0};
    for (size_t i = 0, count = jf_array_count(array); i < count; i++)
        if (i / stride % length == 0)
            add_line(&cycle, array->data + i, length, stride);
    if (length == 3)
        return cycle.mean < 0.05 * cycle.variance;
    return cycle.harmonic > 0.9 * cycle.variance ||
           (length <= USUAL_OFFSETS && cycle.closing > cycle.step / 3 &&
            cycle.closing < 2.5 * cycle.step);
}

static void guess_kinds(const jf_array *array, const char *source, bool nifti, AxisKind *kinds) {
    int spatial = array->rank, found = 0;
    for (int i = 0; i < array->rank; i++) {
        kinds[i] = AXIS_IDLE;
        if (looks_like_offsets(array, i))
            fail_usage("%s is real, and its axis of length %" PRId64
                       " looks like phase offsets. Name its axes, as in --axes x,y,offset, or "
                       "--axes x,y,z if they are slices; add --phase if it is wrapped",
                       source, array->shape[i]);
    }
    if (array->rank > (nifti ? 3 : 2) && array->shape[array->rank - 1] <= 3)
        kinds[--spatial] = AXIS_COMPONENT;
    for (int k = 0; k < spatial; k++) {
        int i = nifti ? k : spatial - 1 - k;
        if (array->shape[i] == 1 && (!nifti || i >= 3))
            continue;
        /* Two or three slices at the start of an array could as well be components. */
        if (found == 3 || (!nifti && array->shape[i] <= 3))
            check(jf_set_error(
                JF_ERROR_SHAPE,
                "%s: an axis of length %" PRId64
                " is not understood; name the axes, as in --axes x,y,z,offset,component",
                source, array->shape[i]));
        kinds[i] = (AxisKind)found++;
    }
}

/* Axes of length 1 need no name. */
static void take_kinds(const jf_array *array, const Options *options, AxisKind *kinds) {
    int spare = array->rank - options->axis_count, named = options->axis_count;
    for (int i = array->rank - 1; i >= 0; i--) {
        bool idle = spare > 0 && array->shape[i] == 1;
        spare -= idle;
        kinds[i] = idle || named == 0 ? AXIS_IDLE : options->axes[--named];
    }
    if (spare != 0)
        fail_usage("--axes names %d axes, but %s has %d", options->axis_count, options->wave,
                   array->rank);
}

/* Sets the grid's sizes, and which of x, y and z each of its axes is: a plane may lie any way. */
static void find_grid(const jf_array *array, const AxisKind *kinds, const char *source,
                      Layout *layout, int names[3]) {
    Grid *grid = &layout->grid;
    Arrangement *arrangement = &layout->arrangement;
    int axis_of[3] = {-1, -1, -1}, position_of[3] = {0};
    for (int i = 0; i < array->rank; i++) {
        bool placeholder = kinds[i] == AXIS_IDLE && (!arrangement->nifti || i < 3);
        if (kinds[i] <= AXIS_Z) {
            axis_of[kinds[i]] = i;
            position_of[kinds[i]] = arrangement->rank;
        }
        if (kinds[i] <= AXIS_Z || placeholder)
            arrangement->shape[arrangement->rank++] = array->shape[i];
    }
    for (int name = 0; name < 3; name++) {
        if (axis_of[name] < 0 || array->shape[axis_of[name]] == 1)
            continue;
        names[grid->dims] = name;
        arrangement->position[grid->dims] = position_of[name];
        layout->stride[grid->dims] = stride_of(array, axis_of[name]);
        grid->size[grid->dims++] = array->shape[axis_of[name]];
    }
    if (grid->dims < 2 || grid->size[0] < SHORTEST_AXIS || grid->size[1] < SHORTEST_AXIS)
        check(jf_set_error(JF_ERROR_SHAPE,
                           "%s: a field has two or three axes in space, with %d or more voxels "
                           "along x and y; name its axes with --axes",
                           source, SHORTEST_AXIS));
    if (grid->dims == 2)
        names[2] = 3 - names[0] - names[1];
}

static void find_spacing(const Options *options, const int names[3], Layout *layout) {
    Grid *grid = &layout->grid;
    const char *nifti = layout->arrangement.nifti;
    double stated[3];
    int count = options->spacing_count;
    if (!count && !nifti)
        fail_usage("give the distance between voxels, as in --spacing 0.002");
    if (!count && jf_nifti_spacing(nifti, stated) != JF_OK)
        fail_usage("%s; give it, as in --spacing 2mm,2mm,3mm", jf_last_error());
    if (count == 2 && grid->dims == 3)
        fail_usage("--spacing has two lengths, but the field has three axes");
    for (int axis = 0; axis < grid->dims; axis++) {
        int listed = count == 1 ? 0 : count == 2 ? axis : names[axis];
        grid->spacing[axis] =
            count ? options->spacing[listed] : stated[layout->arrangement.position[axis]];
        if (!(grid->spacing[axis] > 0 && isfinite(grid->spacing[axis])))
            fail_usage("%s states no voxel size; give it with --spacing", options->wave);
    }
}

static void check_lengths(const jf_array *array, const Options *options, const size_t *length) {
    if (length[AXIS_COMPONENT] > 3)
        fail_usage("a wave has at most 3 components, not %zu", length[AXIS_COMPONENT]);
    if (length[AXIS_PART] > (array->is_complex ? 1 : 2))
        fail_usage("the axis 'part' is the real and the imaginary part, so it has length 2 and "
                   "real values");
    if (length[AXIS_OFFSET] == 2 || (options->phase && length[AXIS_OFFSET] == 1))
        fail_usage("a harmonic needs three or more phase offsets; name their axis, as in --axes "
                   "x,y,offset");
    if (length[AXIS_FREQUENCY] != (size_t)options->frequency_count)
        fail_usage(
            "--frequency lists %d, but %s has %zu along the axis that --axes calls frequency",
            options->frequency_count, options->wave, length[AXIS_FREQUENCY]);
}

Layout find_layout(const jf_array *array, const Options *options) {
    const char *nifti = jf_is_nifti(options->wave) ? options->wave : NULL;
    Layout layout = {{0, {1, 1, 1}, {1, 1, 1}}, {.position = {-1, -1, -1}, .nifti = nifti}};
    AxisKind kinds[JF_MAX_RANK];
    if (jf_array_count(array) == 0)
        check(jf_set_error(JF_ERROR_SHAPE, "%s is empty", options->wave));
    if (options->axis_count)
        take_kinds(array, options, kinds);
    else
        guess_kinds(array, options->wave, nifti, kinds);
    for (AxisKind kind = AXIS_OFFSET; kind < AXIS_KINDS; kind++)
        layout.length[kind] = 1;
    int spatial = 0, names[3] = {0, 1, 2};
    for (int i = 0; i < array->rank; i++) {
        spatial += kinds[i] <= AXIS_Z || (kinds[i] == AXIS_IDLE && nifti && i < 3);
        if (kinds[i] > AXIS_Z && kinds[i] != AXIS_IDLE) {
            layout.length[kinds[i]] = (size_t)array->shape[i];
            layout.stride[kinds[i]] = stride_of(array, i);
        }
    }
    if (spatial > 3)
        fail_usage("%s has space on its first three axes, as NIfTI does; name them all with --axes",
                   options->wave);
    find_grid(array, kinds, options->wave, &layout, names);
    check_lengths(array, options, layout.length);
    find_spacing(options, names, &layout);
    for (int c = 0; c < 3; c++) /* the component across a plane comes last */
        layout.component[c] = layout.length[AXIS_COMPONENT] == 3 ? names[c] : c;
    return layout;
}

size_t layout_element(const Layout *layout, size_t voxel) {
    size_t element = 0;
    for (int axis = 0; axis < 3; axis++)
        element += layout->stride[axis] * (size_t)grid_place(&layout->grid, voxel, axis);
    return element;
}

void arrangement_index(const Arrangement *arrangement, const Grid *grid, size_t voxel,
                       int64_t index[JF_MAX_RANK]) {
    memset(index, 0, JF_MAX_RANK * sizeof *index);
    for (int axis = 0; axis < 3; axis++)
        if (arrangement->position[axis] >= 0)
            index[arrangement->position[axis]] = grid_place(grid, voxel, axis);
}

size_t arrangement_element(const Arrangement *arrangement, const Grid *grid, size_t voxel) {
    int64_t index[JF_MAX_RANK], element = 0;
    arrangement_index(arrangement, grid, voxel, index);
    for (int i = 0; i < arrangement->rank; i++)
        element = element * arrangement->shape[i] + index[i];
    return (size_t)element;
}
