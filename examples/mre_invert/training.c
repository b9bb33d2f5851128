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

/* A GPU takes several times as many points as the CPU in about the same time, and is full with
 * GPU_POINTS in a step. */
enum { CPU_BATCH = 128, GPU_BATCH = 1024, GPU_POINTS = 16384 };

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
    training.on_gpu = strncmp(jf_device_name(training.device), "cuda", 4) == 0;
    bool volume = field->grid.dims == 3;
    training.design = (Design){field->grid.dims,
                               field->components,
                               survey->model,
                               .bulk_motion = wavelengths_across(&field->grid, survey) > 1.5,
                               .wave_features = volume ? 64 : 32,
                               .modulus_features = volume ? 32 : 16};
    training.steps = options->steps ? options->steps : training.on_gpu ? 30000 : 20000;
    return training;
}

void training_finish(Training *training) { jf_device_close(training->device); }

/* Frequencies that fill a disc or a ball up to `highest` evenly in direction, by the
 * golden angle. */
static void set_frequencies(jf_program *program, const char *name, const Design *design,
                            int64_t count, double highest) {
    int dims = design->dims;
    size_t each = (size_t)(dims * count), total = each * (size_t)design->patches;
    double *frequencies = allocate(total + (size_t)count, sizeof *frequencies);
    for (int64_t i = 0; i < count; i++) {
        double size = highest * pow(((double)i + 0.5) / (double)count, 0.75);
        double angle = (double)i * M_PI * (3 - sqrt(5)),
               height = dims == 3 ? fmod((double)i * M_SQRT2, 1) : 0;
        frequencies[i] = size * sqrt(1 - height * height) * cos(angle);
        frequencies[count + i] = size * sqrt(1 - height * height) * sin(angle);
        frequencies[2 * count + i] = size * height;
    }
    for (size_t i = each; i < total; i++)
        frequencies[i] = frequencies[i - each];
    check(jf_program_set(program, name, JF_F64, frequencies, total));
    free(frequencies);
}

/* A wave fades as it travels. Where it is weak, yet above the noise, its errors count for more. */
static Map trust_in(const Field *patch, double wavenumber, double noise) {
    size_t count = grid_count(&patch->grid);
    Map trust = field_power(patch, 2 / wavenumber);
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

static size_t count_known(const Field *field) {
    size_t known = 0;
    for (size_t i = 0, count = grid_count(&field->grid); i < count; i++)
        known += is_known(field->wave[0][i]);
    return known;
}

/* A new list of the voxel in each row of each patch, [rows, count]. A patch with fewer voxels than
 * the fullest repeats some. */
static size_t *assign_rows(const Patch *patches, size_t count, size_t *rows) {
    *rows = 0;
    for (size_t p = 0; p < count; p++) {
        size_t known = count_known(&patches[p].field);
        *rows = known > *rows ? known : *rows;
    }
    size_t *voxels = allocate(*rows * count, sizeof *voxels);
    for (size_t p = 0; p < count; p++) {
        size_t known = count_known(&patches[p].field);
        for (size_t voxel = 0, seen = 0, row = 0; row < *rows; voxel++) {
            seen += is_known(patches[p].field.wave[0][voxel]);
            for (; row * known < seen * *rows; row++)
                voxels[row * count + p] = voxel;
        }
    }
    return voxels;
}

static void set_voxels(jf_program *program, const Training *training, const Patch *patches,
                       const size_t *voxels, size_t rows) {
    const Grid *grid = &patches->field.grid;
    size_t count = (size_t)training->design.patches, total = rows * count,
           dims = (size_t)grid->dims, components = (size_t)patches->field.components;
    double *x = allocate(total * dims, sizeof *x), *weights = allocate(total, sizeof *weights),
           half_voxel[3], wavenumber = training->survey->wavenumber;
    double complex *measured = allocate(total * components, sizeof *measured);
    for (int axis = 0; axis < grid->dims; axis++)
        half_voxel[axis] = wavenumber * grid->spacing[axis] / 2;
    for (size_t p = 0; p < count; p++) {
        Map trust = trust_in(&patches[p].field, wavenumber, patches[p].noise);
        for (size_t at = p; at < total; at += count) {
            for (int axis = 0; axis < grid->dims; axis++)
                x[at * dims + (size_t)axis] =
                    (double)(2 * grid_place(grid, voxels[at], axis) + 1 - grid->size[axis]);
            for (size_t c = 0; c < components; c++)
                measured[at * components + c] = patches[p].field.wave[c][voxels[at]];
            weights[at] = creal(trust[voxels[at]]);
        }
        free(trust);
    }
    check(jf_program_set(program, "x", JF_F64, x, total * dims));
    check(jf_program_set(program, "measured", JF_F64, measured, total * 2 * components));
    check(jf_program_set(program, "trust", JF_F64, weights, total));
    check(jf_program_set(program, "half_voxel", JF_F64, half_voxel, dims));
    free(x);
    free(weights);
    free(measured);
}

/* A patch that holds few waves still has detail, so its frequencies are raised. */
static void set_scales(jf_program *program, const Training *training, const Patch *patches) {
    const Survey *survey = training->survey;
    const Design *design = &training->design;
    double detail = fmax(1, fewest_wavelengths / wavelengths_across(&patches->field.grid, survey));
    set_frequencies(program, "wave_B", design, design->wave_features, wave_bandwidth * detail);
    set_frequencies(program, "modulus_B", design, design->modulus_features,
                    modulus_bandwidth * detail);
    check(jf_program_set(program, "log_start", JF_F64, (double[]){0, survey->loss_angle}, 2));
    double smoothing[MOST_PATCHES];
    for (int64_t p = 0; p < design->patches; p++)
        smoothing[p] = training->options->smoothing *
                       (least_smoothing + 0.25 * squared(patches[p].noise * survey->grain));
    check(jf_program_set(program, "smoothing", JF_F64, smoothing, (size_t)design->patches));
    check(jf_program_set_number(program, "ramp_steps", 0.2 * (double)training->steps));
}

static bool show_progress(void *user, const jf_progress *progress) {
    const Training *training = user;
    fprintf(stderr, "\r%d of %d patches done, step %" PRId64 " of %" PRId64 ", loss %.2e\033[K%s",
            training->done, training->patch_count, progress->step, training->steps, progress->loss,
            progress->stop == JF_RUNNING ? "" : "\r\033[K");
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
                     .lr = training->retrying ? 0.005 : 0.015,
                     .final_lr = 1e-4,
                     .schedule = JF_COSINE,
                     .warmup = training->steps / 40,
                     .beta2 = 0.99,
                     .epsilon = 1e-10,
                     .weight_decay = 0.02};
    check(jf_trainer_create(&trainer, program, &options));
    check(jf_trainer_foresee(trainer, &adam)); /* the step compiles beside the outputs */
    check(jf_program_prepare(program));
    jf_status status = jf_train(trainer, &adam);
    if (status != JF_ERROR_NUMERIC) /* that shows in the patches' misfit */
        check(status);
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

bool prepare_patch(const Training *training, Patch *patch) {
    if (training->design.bulk_motion)
        remove_mean(&patch->field);
    patch->noise = training->survey->noise / normalise(&patch->field);
    return patch->noise < 0.9;
}

/* What is left of the wave beside the noise, over the wave's power, near each voxel. */
static void make_share(const Patch *patch, double width) {
    Map misfit = patch->outcome.misfit, power = field_power(&patch->field, width);
    map_smooth(&patch->field.grid, misfit, width);
    for (size_t i = 0, count = grid_count(&patch->field.grid); i < count; i++)
        misfit[i] = is_known(patch->field.wave[0][i])
                        ? fdim(creal(misfit[i]), squared(patch->noise)) / creal(power[i])
                        : NAN;
    free(power);
}

static void take_outcomes(jf_program *program, const Training *training, Patch *patches,
                          const size_t *voxels, size_t rows) {
    const Grid *grid = &patches->field.grid;
    size_t count = (size_t)training->design.patches, total = rows * count,
           columns = 2 * (size_t)patches->field.components;
    double complex *relative = allocate(total, sizeof *relative);
    double *squares = allocate(total * columns, sizeof *squares),
           wavenumber = training->survey->wavenumber;
    check(jf_program_run(program));
    check(jf_program_get(program, "log_modulus", JF_F64, relative, 2 * total));
    check(jf_program_get(program, "misfit", JF_F64, squares, total * columns));
    double typical = log(field_inertia(&patches->field) / (wavenumber * wavenumber));
    for (size_t p = 0; p < count; p++) {
        Estimate outcome = patches[p].outcome = (Estimate){map_create(grid), map_create(grid)};
        for (size_t i = 0, size = grid_count(grid); i < size; i++)
            outcome.modulus[i] = outcome.misfit[i] = NAN;
        for (size_t at = p; at < total; at += count) {
            outcome.modulus[voxels[at]] = typical + relative[at];
            outcome.misfit[voxels[at]] = 0;
            for (size_t k = 0; k < columns; k++)
                outcome.misfit[voxels[at]] += 2 * squares[at * columns + k] / (double)columns;
        }
        make_share(&patches[p], 1 / wavenumber);
    }
    free(relative);
    free(squares);
}

void train_on_patches(Training *training, Patch *patches, int count) {
    Design *design = &training->design;
    design->patches = count;
    design->batch = training->on_gpu ? GPU_BATCH : CPU_BATCH;
    while (design->batch * count > GPU_POINTS)
        design->batch /= 2;
    jf_graph *graph = build_network(design);
    jf_program *program;
    check(jf_compile(&program, training->device, graph,
                     &(jf_options){.outputs = "log_modulus, misfit",
                                   .seed = training->options->seed + training->retrying}));
    size_t rows, *voxels = assign_rows(patches, (size_t)count, &rows);
    set_voxels(program, training, patches, voxels, rows);
    set_scales(program, training, patches);
    train(training, program);
    take_outcomes(program, training, patches, voxels, rows);
    training->done += count;
    free(voxels);
    jf_program_destroy(program);
    jf_graph_destroy(graph);
}
