#include "scan.h"

#include "harmonic.h"
#include "overlay.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Of the magnitude in bright tissue. In darker voxels the phase is noise. */
static const double darkest = 0.15;

typedef struct {
    jf_array array;
    Layout layout;
    const Options *options;
    double radians; /* in a unit of phase */
    Map mask;       /* 0 or 1 */
} Source;

static bool is_complex(const Source *source) {
    return source->array.is_complex || source->layout.length[AXIS_PART] == 2;
}

static double complex value_at(const Source *source, size_t element) {
    double complex value = array_value(&source->array, element);
    if (source->layout.length[AXIS_PART] == 2)
        return value + I * source->array.data[element + source->layout.stride[AXIS_PART]];
    return value;
}

/* A scanner spreads a turn over 0 to a power of two, or as far to either side of 0. */
static double radians_per_unit(const Source *source) {
    const Options *options = source->options;
    if (!options->phase || is_complex(source))
        return 1;
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0, count = jf_array_count(&source->array); i < count; i++) {
        low = fmin(low, source->array.data[i]);
        high = fmax(high, source->array.data[i]);
    }
    double turn = options->phase == PHASE_RADIANS ? 2 * M_PI : options->phase_turn;
    if (options->phase == PHASE_SCANNER) {
        turn = exp2(ceil(log2(fmax(-low, high)))) * (low < 0 ? 2 : 1);
        if (!(turn >= 256 && high - low > 0.95 * turn))
            fail_usage("%s goes from %g to %g, which fills no scanner's range; give that, as in "
                       "--phase -4096:4096, or --phase radians",
                       options->wave, low, high);
        note("a turn of the phase is taken to be %g", turn);
    }
    if (high - low > 1.001 * turn)
        fail_usage("%s goes from %g to %g, which is more than a turn of %g. For integers, give "
                   "--phase scanner or their range; for unwrapped phase, no --phase",
                   options->wave, low, high, turn);
    return 2 * M_PI / turn;
}

static void drop_dark(const Grid *grid, Map mask, Map magnitude) {
    double least = darkest * map_quantile(grid, magnitude, creal, 0.95);
    for (size_t i = 0, count = grid_count(grid); i < count; i++)
        mask[i] *= creal(magnitude[i]) > least;
    free(magnitude);
}

static Map read_mask(const Options *options, const Grid *grid, const Arrangement *arrangement) {
    Map mask = options->mask ? read_overlay(options->mask, grid, arrangement) : map_create(grid);
    for (size_t i = 0, count = grid_count(grid); i < count; i++)
        mask[i] = !options->mask || (is_known(mask[i]) && mask[i] != 0);
    if (options->magnitude)
        drop_dark(grid, mask, read_mean_overlay(options->magnitude, grid, arrangement));
    return mask;
}

/* Of complex images, at their first offset. */
static Map own_magnitude(const Source *source) {
    const Grid *grid = &source->layout.grid;
    Map magnitude = map_create(grid);
    for (size_t i = 0, count = grid_count(grid); i < count; i++)
        magnitude[i] = cabs(value_at(source, layout_element(&source->layout, i)));
    return magnitude;
}

/* A new map of one component at one frequency, whose elements begin at `start`. */
static Map take_wave(const Source *source, size_t start) {
    const Layout *layout = &source->layout;
    size_t offsets = layout->length[AXIS_OFFSET], count = grid_count(&layout->grid);
    bool wrapped = source->options->phase != PHASE_NONE;
    double complex *values = allocate(count * offsets, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        size_t first = start + layout_element(layout, i);
        bool blank = wrapped;
        for (size_t k = 0; k < offsets; k++) {
            double complex value = value_at(source, first + k * layout->stride[AXIS_OFFSET]);
            blank &= value == value_at(source, first);
            values[i * offsets + k] =
                wrapped && is_complex(source) ? carg(value) : source->radians * value;
        }
        if (blank || source->mask[i] == 0)
            values[i * offsets] = NAN;
    }
    if (offsets == 1)
        return values;
    Series series = {&layout->grid, offsets, values};
    double share = 1;
    Map wave = wrapped ? unwrapped_harmonic(&series) : first_harmonic(&series, &share);
    if (share < 0.7)
        warn("the first harmonic holds only %.0f%% of the motion. If the images are wrapped phase, "
             "give --phase; the offsets must span one period",
             100 * share);
    free(values);
    return wave;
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
        bool inner = mask[i] != 0;
        for (int axis = 0; axis < field->grid.dims; axis++)
            inner &= grid_place(&field->grid, i, axis) % (field->grid.size[axis] - 1) != 0;
        blank += inner && is_still(field, i);
    }
    return blank > count / 20 && blank < count / 20 * 19;
}

/* Makes the wave unknown outside the mask, in an empty background, and wherever one component is.
 */
static void mask_field(Field *field, const double complex *mask) {
    bool blanked = has_blank_background(field, mask);
    size_t dropped = 0, kept = 0;
    for (size_t i = 0, count = grid_count(&field->grid); i < count; i++) {
        bool wanted = mask[i] != 0;
        bool usable = !(blanked && is_still(field, i));
        for (int c = 0; c < field->components; c++)
            usable &= is_known(field->wave[c][i]);
        for (int c = 0; c < field->components && !(wanted && usable); c++)
            field->wave[c][i] = NAN;
        dropped += wanted && !usable;
        kept += wanted && usable;
    }
    if (kept == 0)
        check(jf_set_error(JF_ERROR_ARGUMENT, "no voxel is inside the mask and has a wave"));
    if (dropped)
        note("%zu voxels hold %s and are left out", dropped,
             blanked ? "exact zeros or NaN," : "NaN or infinity,");
}

Scan read_scan(const Options *options) {
    struct stat status;
    if (stat(options->wave, &status) == 0 && S_ISDIR(status.st_mode))
        check(jf_set_error(JF_ERROR_ARGUMENT,
                           "%s is a folder; convert a DICOM series to NIfTI with dcm2niix",
                           options->wave));
    Source source = {.options = options};
    check(jf_array_read(&source.array, options->wave));
    source.layout = find_layout(&source.array, options);
    const Layout *layout = &source.layout;
    source.radians = radians_per_unit(&source);
    source.mask = read_mask(options, &layout->grid, &layout->arrangement);
    if (options->phase && is_complex(&source))
        drop_dark(&layout->grid, source.mask, own_magnitude(&source));
    if (!is_complex(&source) && layout->length[AXIS_OFFSET] == 1)
        warn("%s is real, so it is taken for a standing wave, which has no loss modulus. If it "
             "holds phase offsets, or real and imaginary parts, name them with --axes",
             options->wave);

    Scan scan = {layout->arrangement, options->frequency_count};
    for (int f = 0; f < scan.count; f++) {
        Field *field = &scan.fields[f];
        *field = (Field){layout->grid, (int)layout->length[AXIS_COMPONENT],
                         .frequency = options->frequencies[f], .density = options->density};
        for (int c = 0; c < field->components; c++)
            field->wave[c] = take_wave(&source, (size_t)f * layout->stride[AXIS_FREQUENCY] +
                                                    (size_t)layout->component[c] *
                                                        layout->stride[AXIS_COMPONENT]);
        mask_field(field, source.mask);
    }
    free(source.mask);
    jf_array_free(&source.array);
    return scan;
}

Scan scan_of(Field field, const Options *options) {
    Scan scan = {{2, {field.grid.size[1], field.grid.size[0]}, {1, 0, -1}}, 1, {field}};
    Map mask = read_mask(options, &field.grid, &scan.arrangement);
    mask_field(&scan.fields[0], mask);
    free(mask);
    return scan;
}
