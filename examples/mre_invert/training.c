#include "training.h"

#include <inttypes.h>
#include <jetfuse/train.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The highest Fourier frequencies, in typical wavenumbers. */
static const double wave_bandwidth = 1.8, modulus_bandwidth = 0.5;
static const double fewest_wavelengths = 2.5;
static const double least_smoothing = 2e-3;

static void print_warning(void *user, const char *message) {
    (void)user;
    fprintf(stderr, "warning: %s\n", message);
}

static double wavelengths_across(const Grid *grid, const Survey *survey) {
    double extent = 0;
    for (int axis = 0; axis < grid->dims; axis++)
        extent = fmax(extent, grid->spacing[axis] * (double)grid->size[axis]);
    return extent * survey->wavenumber / (2 * M_PI);
}

Training training_start(const Field *field, const Survey *survey, const Options *options) {
    Training training = {.survey = survey, .options = options};
    check(jf_device_open(&training.device, options->device,
                         &(jf_device_options){.log = print_warning, .threads = options->threads}));
    /* A GPU takes several times as many points in about the same time. */
    bool gpu = strncmp(jf_device_name(training.device), "cuda", 4) == 0,
         volume = field->grid.dims == 3;
    training.design = (Design){field->grid.dims,
                               field->components,
                               survey->model,
                               .bulk_motion = wavelengths_across(&field->grid, survey) > 1.5,
                               .batch = gpu ? 1024 : 128,
                               .wave_features = volume ? 64 : 32,
                               .modulus_features = volume ? 32 : 16};
    training.steps = options->steps ? options->steps : gpu ? 30000 : 20000;
    training.graph = build_network(&training.design);
    check(jf_graph_status(training.graph));
    return training;
}

void training_finish(Training *training) {
    jf_graph_destroy(training->graph);
    jf_device_close(training->device);
}

/* Frequencies that fill a disc or a ball up to `highest` evenly in direction, by the
 * golden angle. */
static void set_frequencies(jf_program *program, const char *name, int dims, int64_t count,
                            double highest) {
    double *frequencies = allocate((size_t)(3 * count), sizeof *frequencies);
    for (int64_t i = 0; i < count; i++) {
        double size = highest * pow(((double)i + 0.5) / (double)count, 0.75);
        double angle = (double)i * M_PI * (3 - sqrt(5)),
               height = dims == 3 ? fmod((double)i * M_SQRT2, 1) : 0;
        frequencies[i] = size * sqrt(1 - height * height) * cos(angle);
        frequencies[count + i] = size * sqrt(1 - height * height) * sin(angle);
        frequencies[2 * count + i] = size * height;
    }
    check(jf_program_set(program, name, JF_F64, frequencies, (size_t)(dims * count)));
    free(frequencies);
}

/* A wave fades as it travels. Where it is weak, yet above the noise, its errors count for more. */
static Map trust_in(const Field *patch, double wavenumber, double noise) {
    size_t count = grid_count(&patch->grid);
    Map trust = map_create(&patch->grid);
    for (size_t i = 0; i < count; i++)
        for (int c = 0; c < patch->components; c++)
            trust[i] += squared(patch->wave[c][i]) / patch->components;
    map_smooth(&patch->grid, trust, 2 / wavenumber);
    double weighted = 0, known = 0;
    for (size_t i = 0; i < count; i++) {
        double power = creal(trust[i]);
        trust[i] = 1 / sqrt(power + 0.003 + 30 * noise * noise);
        weighted += is_known(patch->wave[0][i]) ? creal(trust[i]) * power : 0;
        known += is_known(patch->wave[0][i]);
    }
    for (size_t i = 0; i < count; i++)
        trust[i] *= known / weighted;
    return trust;
}

/* Returns the number of rows: one for each known voxel. */
static size_t set_voxels(jf_program *program, const Field *patch, double wavenumber, double noise) {
    const Grid *grid = &patch->grid;
    size_t count = grid_count(grid), rows = 0, dims = (size_t)grid->dims,
           components = (size_t)patch->components;
    double *x = allocate(count * dims, sizeof *x), *weights = allocate(count, sizeof *weights),
           half_voxel[3];
    double complex *measured = allocate(count * components, sizeof *measured);
    Map trust = trust_in(patch, wavenumber, noise);
    for (int axis = 0; axis < grid->dims; axis++)
        half_voxel[axis] = wavenumber * grid->spacing[axis] / 2;
    for (size_t i = 0; i < count; i++) {
        if (!is_known(patch->wave[0][i]))
            continue;
        for (int axis = 0; axis < grid->dims; axis++)
            x[rows * dims + (size_t)axis] =
                half_voxel[axis] * (double)(2 * grid_place(grid, i, axis) + 1 - grid->size[axis]);
        for (size_t c = 0; c < components; c++)
            measured[rows * components + c] = patch->wave[c][i];
        weights[rows++] = creal(trust[i]);
    }
    check(jf_program_set(program, "x", JF_F64, x, rows * dims));
    check(jf_program_set(program, "measured", JF_F64, measured, rows * 2 * components));
    check(jf_program_set(program, "trust", JF_F64, weights, rows));
    check(jf_program_set(program, "half_voxel", JF_F64, half_voxel, dims));
    free(x);
    free(weights);
    free(measured);
    free(trust);
    return rows;
}

/* A patch that holds few waves still has detail, so its frequencies are raised. */
static void set_scales(jf_program *program, const Training *training, const Grid *grid,
                       double noise) {
    const Survey *survey = training->survey;
    double detail = fmax(1, fewest_wavelengths / wavelengths_across(grid, survey));
    set_frequencies(program, "wave_B", grid->dims, training->design.wave_features,
                    wave_bandwidth * detail);
    set_frequencies(program, "modulus_B", grid->dims, training->design.modulus_features,
                    modulus_bandwidth * detail);
    check(jf_program_set(program, "log_start", JF_F64, (double[]){0, survey->loss_angle}, 2));
    check(jf_program_set_number(program, "smoothing",
                                training->options->smoothing *
                                    (least_smoothing + 0.25 * noise * noise)));
    check(jf_program_set_number(program, "ramp_steps", 0.2 * (double)training->steps));
}

static bool show_progress(void *user, const jf_progress *progress) {
    const Training *training = user;
    fprintf(stderr, "\rpatch %d of %d, step %" PRId64 " of %" PRId64 ", loss %.2e\033[K%s",
            training->patch + 1, training->patch_count, progress->step, training->steps,
            progress->loss, progress->stop == JF_RUNNING ? "" : "\r\033[K");
    return true;
}

static void train(Training *training, jf_program *program) {
    jf_trainer *trainer;
    jf_trainer_options options = {.sync_interval = 500,
                                  .no_history = true,
                                  .user = training,
                                  .callback = isatty(STDERR_FILENO) ? show_progress : NULL};
    jf_stage adam = {.optimizer = JF_ADAM,
                     .steps = training->steps,
                     .lr = 0.015,
                     .final_lr = 1e-4,
                     .schedule = JF_COSINE,
                     .warmup = training->steps / 40,
                     .beta2 = 0.99,
                     .epsilon = 1e-10,
                     .weight_decay = 0.02};
    check(jf_trainer_create(&trainer, program, &options));
    check(jf_train(trainer, &adam));
    jf_trainer_destroy(trainer);
}

/* A rigid shift strains nothing, and may dwarf the wave. */
static void remove_mean(Field *patch) {
    size_t count = grid_count(&patch->grid);
    for (int c = 0; c < patch->components; c++) {
        double complex sum = 0;
        double known = 0;
        for (size_t i = 0; i < count; i++) {
            sum += is_known(patch->wave[c][i]) ? patch->wave[c][i] : 0;
            known += is_known(patch->wave[c][i]);
        }
        for (size_t i = 0; i < count; i++)
            patch->wave[c][i] -= sum / known;
    }
}

Estimate train_on_patch(Training *training, Field *patch) {
    const Survey *survey = training->survey;
    if (training->design.bulk_motion)
        remove_mean(patch);
    double amplitude = normalise(patch);
    if (!(amplitude > 0))
        return (Estimate){0};
    double noise = fmin(1, survey->noise / amplitude);
    jf_program *program;
    check(jf_compile(&program, training->device, training->graph,
                     &(jf_options){.outputs = "log_modulus", .seed = training->options->seed}));
    size_t rows = set_voxels(program, patch, survey->wavenumber, noise);
    set_scales(program, training, &patch->grid, noise);
    train(training, program);

    double complex *relative = allocate(rows, sizeof *relative), *next = relative;
    check(jf_program_run(program));
    check(jf_program_get(program, "log_modulus", JF_F64, relative, 2 * rows));
    double typical = log(field_inertia(patch) / (survey->wavenumber * survey->wavenumber));
    Map result = map_create(&patch->grid);
    for (size_t i = 0, count = grid_count(&patch->grid); i < count; i++)
        result[i] = is_known(patch->wave[0][i]) ? typical + *next++ : NAN;
    free(relative);
    jf_program_destroy(program);
    return (Estimate){result, map_create(&patch->grid)};
}
