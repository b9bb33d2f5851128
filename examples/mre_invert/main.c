/* mre_invert: the complex shear modulus from an elastography wave field. docs/elastography.md
 * describes the method; network.c holds the physics. */
#include "files.h"
#include "patches.h"
#include "phantom.h"
#include "picture.h"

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
    if (grid->dims == 3)
        printf(" x %" PRId64, grid->size[2]);
    printf(" voxels, %d component%s, %g Hz\n", field->components, field->components > 1 ? "s" : "",
           field->frequency);
    printf("wave:   %.3g mm long (%.1f voxels), noise %.2f%%\n", 1e3 * wavelength, voxels,
           100 * survey->noise);
    printf("model:  %s\n", model_names[survey->model]);
    fflush(stdout);
    if (survey->divergence > MOST_DIVERGENCE)
        fprintf(stderr,
                "note: the divergence is %.2g times the curl, too much for the elastic model; are "
                "the components x, y, z?\n",
                sqrt(survey->divergence));
    if (voxels < 5 || survey->noise > 0.3)
        fputs("warning: the wave is too short or too noisy for a reliable modulus\n", stderr);
    if (wavelength * field->frequency > 300)
        fputs("warning: the wave is far faster than in tissue; is the spacing in metres?\n",
              stderr);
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

/* `name` is room for a default, which goes into the current folder. */
static void choose_targets(Options *options, char *name, size_t room) {
    if (!options->wave && !options->plot && strstr(jf_io_formats(), "png"))
        options->plot = "phantom.png";
    if (options->wave && !options->output && !options->storage && !options->loss) {
        const char *slash = strrchr(options->wave, '/'), *file = slash ? slash + 1 : options->wave;
        snprintf(name, room, "%.*s_mu%s", (int)strcspn(file, ".:"), file,
                 jf_is_nifti(options->wave) ? ".nii.gz" : ".npy");
        options->output = name;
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

int main(int count, char **arguments) {
    guard_writes();
    char default_name[300];
    Options options = options_parse(count, arguments);
    choose_targets(&options, default_name, sizeof default_name);

    Arrangement arrangement;
    Map truth = NULL;
    Field field = options.wave ? read_field(&options, &arrangement)
                               : simulate_phantom(options.density, &truth);
    if (!options.wave)
        arrangement = (Arrangement){2, {field.grid.size[1], field.grid.size[0]}};
    if (options.truth)
        truth = read_map(options.truth, &field.grid, &arrangement);
    mask_field(&field, options.mask, &arrangement);
    normalise(&field);
    Survey survey = survey_field(&field, options.model);
    describe_field(&field, &survey);

    Map direct = invert_directly(&field, survey.signal, survey.width), modulus = direct;
    describe_map("direct:", &field.grid, direct, truth);
    if (!options.direct_only) {
        modulus = invert_in_patches(&field, &survey, &options);
        describe_map("result:", &field.grid, modulus, truth);
    }
    if (map_quantile(&field.grid, modulus, carg, 0.5) < -0.02)
        fputs("note: the loss modulus is negative, as it is if the wave goes as exp(-i w t); "
              "conjugate the wave or the result\n",
              stderr);

    bool all_written = write_maps(&options, &field.grid, &arrangement, modulus, direct);
    if (options.plot)
        all_written &= report_written(draw_picture(options.plot, &field, modulus, direct, truth),
                                      options.plot);

    if (modulus != direct)
        free(modulus);
    free(direct);
    free(truth);
    field_free(&field);
    return all_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
