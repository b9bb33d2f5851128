/* jetfuse export */
#include "cli/commands.h"
#include "cli/job.h"

static jf_status export_job(Job *job, const char *folder) {
    const Options *options = job->options;
    jf_export_options settings = {sizeof settings, options->name, (jf_export_target)options->target,
                                  options->fortran, .arguments = options->arguments};
    TRY(job_compile(job, (jf_dtype)options->dtype));
    return jf_export(job->program, folder ? folder : ".", &settings);
}

int command_export(const Options *options) {
    Options own = *options;
    own.result_path = NULL; /* it is a folder, and no file of results */
    own.device = options->device ? options->device : "interpreter"; /* nothing is compiled */
    Job job;
    int exit_status = job_open(&job, &own);
    if (exit_status == 0)
        exit_status = report(&job, export_job(&job, options->result_path));
    job_close(&job);
    return exit_status;
}
