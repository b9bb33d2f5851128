/* jetfuse run */
#include "cli/commands.h"
#include "cli/job.h"

/* A first run also loads kernels and touches memory, so the one that is timed is a second. */
static jf_status profile_run(const Job *job) {
    TRY(jf_device_set_profiling(job->device, true));
    TRY(jf_program_run(job->program));
    print_profile(job->device);
    return jf_device_set_profiling(job->device, false);
}

static jf_status evaluate(Job *job, jf_arrays **outputs) {
    TRY(job_compile(job, (jf_dtype)job->options->dtype));
    TRY(jf_program_prepare(job->program));
    TRY(jf_device_check_kernels(job->device));
    TRY(jf_program_run(job->program));
    if (job->options->profile)
        TRY(profile_run(job));
    return collect_outputs(job, outputs);
}

int command_run(const Options *options) {
    Job job;
    jf_arrays *outputs = NULL;
    int exit_status = job_open(&job, options);
    if (exit_status == 0)
        exit_status = report(&job, evaluate(&job, &outputs));
    if (exit_status == 0) {
        exit_status = report(&job, compare_with_references(&job, outputs));
        exit_status |= report(&job, deliver_results(&job, outputs, NULL));
        exit_status |= report(&job, plot_draws(&job));
        exit_status |= report(&job, plot_results(&job, outputs, NULL));
    }
    jf_arrays_destroy(outputs);
    job_close(&job);
    return exit_status;
}
