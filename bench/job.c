/* Compiling a case, and checking the very kernels that are then timed. */
#include "bench.h"

#include <math.h>

/* The interpreter is too slow for large cases. So their rows repeat, which changes neither a row's
 * result nor a mean over rows, and it computes one period. */
static int64_t period_of(const Job *job) {
    for (int64_t period = job->longest_period;
         job->rows > 1000 && period >= job->longest_period / 4; period--)
        if (job->rows % period == 0)
            return period;
    return job->rows;
}

bool job_trains(const Job *job) { return jf_rank(job->graph, jf_loss(job->graph)) == 0; }

/* Adam hides a wrongly scaled gradient. But with a huge epsilon and rate, which are only data to
 * its kernels, one step leaves each parameter at about -10^4 times its gradient. */
static jf_status reveal_gradients(jf_program *program, const char *schedule) {
    jf_trainer *trainer;
    TRY(jf_trainer_create(&trainer, program, &(jf_trainer_options){.schedule = schedule}));
    jf_status status = jf_trainer_begin(trainer, &(jf_stage){.lr = 1e12, .epsilon = 1e8});
    if (status == JF_OK)
        status = jf_trainer_advance(trainer, 1);
    if (status == JF_OK)
        status = jf_trainer_sync(trainer);
    jf_trainer_destroy(trainer);
    return status;
}

static jf_status take_step(const Job *job, jf_program *program) {
    return job_trains(job) ? reveal_gradients(program, job->schedule) : jf_program_run(program);
}

static jf_status compare_with(Job *job, jf_program *reference) {
    int64_t period = period_of(job);
    TRY(take_step(job, job->program));
    TRY(data_set(reference, period, period));
    TRY(take_step(job, reference));
    if (!job_trains(job) && period < job->rows)
        TRY(data_extrapolate(reference, period, job->rows / period));
    TRY(data_compare(job->program, reference, job_trains(job) ? JF_PARAMS : JF_OUTPUTS,
                     &job->error));
    return job_trains(job) ? data_set(job->program, job->rows, period) : JF_OK;
}

static jf_status measure_error(Job *job) {
    jf_device *interpreter;
    jf_program *reference;
    TRY(jf_device_open(&interpreter, "interpreter", NULL));
    jf_status status =
        jf_compile(&reference, interpreter, job->graph, &(jf_options){.dtype = JF_F64});
    if (status == JF_OK)
        status = compare_with(job, reference);
    jf_program_destroy(reference);
    jf_device_close(interpreter);
    return status;
}

static void print_warning(void *user, const char *message) {
    fprintf(stderr, "%s: %s\n", ((const Job *)user)->name, message);
}

jf_status job_compile(Job *job, const char *device) {
    job->error = NAN;
    TRY(jf_device_open(&job->device, device,
                       &(jf_device_options){.log = print_warning, .log_user = job}));
    TRY(jf_graph_read(&job->graph, job->path));
    jf_options options = job->mode->options;
    options.struct_size = sizeof options;
    options.schedule = job->schedule;
    options.tune = job->tune_count > 0;
    options.tune_count = job->tune_count;
    TRY(jf_compile(&job->program, job->device, job->graph, &options));
    return data_set(job->program, job->rows, period_of(job));
}

jf_status job_prepare(Job *job, const char *device, bool check) {
    TRY(job_compile(job, device));
    if (check)
        TRY(measure_error(job));
    return job_trains(job) ? job_start_training(job, JF_MAX_SYNC_INTERVAL)
                           : jf_program_prepare(job->program);
}

jf_status job_start_training(Job *job, int64_t sync_interval) {
    jf_trainer_destroy(job->trainer);
    TRY(jf_trainer_create(&job->trainer, job->program,
                          &(jf_trainer_options){sizeof(jf_trainer_options),
                                                .sync_interval = sync_interval,
                                                .schedule = job->schedule}));
    TRY(jf_trainer_begin(job->trainer, &(jf_stage){.optimizer = JF_ADAM}));
    return jf_trainer_advance(job->trainer, 0);
}

jf_status job_run(Job *job, int64_t steps) {
    if (job->trainer)
        TRY(jf_trainer_advance(job->trainer, steps));
    for (int64_t i = 0; !job->trainer && i < steps; i++)
        TRY(jf_program_run(job->program));
    return jf_device_wait(job->device);
}

void job_free(Job *job) {
    jf_trainer_destroy(job->trainer);
    jf_program_destroy(job->program);
    jf_graph_destroy(job->graph);
    jf_device_close(job->device);
}
