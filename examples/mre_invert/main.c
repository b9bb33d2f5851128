/* mre_invert: the complex shear modulus from an elastography wave field. docs/elastography.md
 * describes the method; network.c holds the physics. */
#include "confidence.h"
#include "files.h"
#include "overlay.h"
#include "patches.h"
#include "phantom.h"
#include "picture.h"
#include "regions.h"
#include "repair.h"
#include "scan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { UNSCORED_EDGE = 3 };

static void describe_field(const Field *field, const Survey *survey) {
    const Grid *grid = &field->grid;
    double wavelength = 2 * M_PI / survey->wavenumber;
    double voxels = wavelength / fmax(grid->spacing[0], grid->spacing[1]);
    printf("field:  %" PRId64 " x %" PRId64, grid->size[0], grid->size[1]);
    if (grid->size[2] > 1)
        printf(" x %" PRId64, grid->size[2]);
    printf(" voxels, %d component%s, %g Hz\n", field->components, field->components > 1 ? "s" : "",
           field->frequency);
    printf("wave:   %.3g mm long (%.1f voxels), noise %.2f%%\n", 1e3 * wavelength, voxels,
           100 * survey->noise);
    printf("model:  %s\n", model_names[survey->model]);
    fflush(stdout);
    if (survey->divergence > MOST_DIVERGENCE)
        note("the divergence is %.2g times the curl, too much for the elastic model; are the "
             "components x, y, z?",
             sqrt(survey->divergence));
    if (voxels < 5 || survey->noise > 0.25)
        warn("the wave is too short or too noisy for a reliable modulus, or its phase is wrapped");
}

static void print_errors(const Grid *grid, const double complex *modulus,
                         const double complex *truth) {
    Map relative = map_create(grid);
    double error = 0, size = 0;
    for (size_t i = 0, count = grid_count(grid); i < count; i++) {
        bool scored = is_known(modulus[i]) && is_known(truth[i]);
        for (int axis = 0; axis < grid->dims; axis++) {
            int64_t place = grid_place(grid, i, axis),
                    edge = grid->size[axis] > 2 * UNSCORED_EDGE ? UNSCORED_EDGE : 0;
            scored &= place >= edge && place < grid->size[axis] - edge;
        }
        relative[i] = scored ? modulus[i] / truth[i] - 1 : NAN;
        error += scored ? squared(modulus[i] - truth[i]) : 0;
        size += scored ? squared(truth[i]) : 0;
    }
    printf("; error %.1f%% (relative L2), median %.1f%%", 100 * sqrt(error / size),
           100 * map_quantile(grid, relative, cabs, 0.5));
    free(relative);
}

static void describe_map(const char *method, const Grid *grid, const double complex *modulus,
                         const double complex *truth) {
    printf("%s median storage %.0f Pa, loss %.0f Pa", method,
           map_quantile(grid, modulus, creal, 0.5), map_quantile(grid, modulus, cimag, 0.5));
    if (truth)
        print_errors(grid, modulus, truth);
    putchar('\n');
    fflush(stdout);
}

typedef char Name[300];

static const char *default_name(Name name, const char *wave, const char *suffix) {
    const char *slash = strrchr(wave, '/'), *file = slash ? slash + 1 : wave;
    snprintf(name, sizeof(Name), "%.*s_%s%s", (int)strcspn(file, ".:"), file, suffix,
             jf_is_nifti(wave) ? ".nii.gz" : ".npy");
    return name;
}

/* `names` is room for the defaults, which go into the current folder. */
static void choose_targets(Options *options, Name names[2]) {
    if (!options->wave && !options->plot && strstr(jf_io_formats(), "png"))
        options->plot = "phantom.png";
    if (options->wave && !options->output && !options->storage && !options->loss &&
        !options->stiffness) {
        options->output = default_name(names[0], options->wave, "mu");
        if (!options->confidence)
            options->confidence = default_name(names[1], options->wave, "confidence");
    }
    check_targets(options);
}

/* A reader that leaves, or one file that grows too large, must not cost the other results. */
static void guard_writes(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0) /* a file would take its number, and get its messages */
            (void)open("/dev/null", O_RDONLY);
}

static Result invert_field(Field *field, const Options *options, const double complex *truth) {
    repair_field(field);
    double shortening = options->wave ? options->frequencies[0] / field->frequency : 1;
    Survey survey =
        survey_field(field, options->model, options->wavelength * shortening, options->noise);
    describe_field(field, &survey);
    Estimate direct = invert_directly(field, survey.signal, survey.width), best = direct;
    describe_map("direct:", &field->grid, direct.modulus, truth);
    if (!options->direct_only) {
        best = invert_in_patches(field, &survey, options, direct.modulus);
        describe_map("result:", &field->grid, best.modulus, truth);
    }
    Result result = {field->grid, .trained = !options->direct_only,
                     .modulus = map_copy(&field->grid, best.modulus), .direct = direct.modulus,
                     .confidence = rate_confidence(field, &survey, best, direct)};
    if (result.trained) {
        free(best.modulus);
        free(best.misfit);
    }
    free(direct.misfit);
    return result;
}

int main(int count, char **arguments) {
    guard_writes();
    Name default_names[2];
    Options options = options_parse(count, arguments);
    choose_targets(&options, default_names);

    Map truth = NULL;
    Scan scan = options.wave ? read_scan(&options)
                             : scan_of(simulate_phantom(options.density, &truth), &options);
    const Grid *grid = &scan.fields[0].grid;
    if (options.truth)
        truth = read_overlay(options.truth, grid, &scan.arrangement);
    Map labels = options.regions ? read_labels(options.regions, grid, &scan.arrangement) : NULL;

    Result parts[MOST_FREQUENCIES];
    for (int f = 0; f < scan.count; f++)
        parts[f] = invert_field(&scan.fields[f], &options, truth);
    Result result = combine_results(parts, scan.count, options.density);
    if (scan.count > 1)
        describe_map("joined:", grid, result.modulus, truth);
    voice_doubts(&result);

    bool all_written = write_maps(&options, &scan.arrangement, &result);
    if (labels || options.table)
        all_written &= tabulate_regions(&result, labels, options.table);
    if (options.plot)
        all_written &= report_written(draw_picture(options.plot, &scan.fields[0], &result, truth),
                                      options.plot);

    result_free(&result);
    free(labels);
    free(truth);
    for (int f = 0; f < scan.count; f++)
        field_free(&scan.fields[f]);
    return all_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
