#include "cli/job.h"

#include <stdlib.h>
#include <string.h>

jf_device_options device_options(const Options *options) {
    return (jf_device_options){sizeof(jf_device_options), .threads = (int)options->threads,
                               .log = print_warning, .kernels = options->kernels};
}

int job_open(Job *job, const Options *options) {
    *job = (Job){options};
    if (options->operand_count == 0)
        return usage_error(options->command, "%s needs a .jf file", options->command->name);
    if (options->outputs && strpbrk(options->outputs, "./"))
        return usage_error(options->command,
                           "--output takes names of values; to write a file, use -o %s",
                           options->outputs);
    job->path = options->operands[0];
    jf_status status = jf_graph_read(&job->graph, job->path);
    if (status != JF_OK)
        return report(job, status);

    jf_device_options settings = device_options(options);
    status = jf_device_open(&job->device, options->device, &settings);
    if (status == JF_ERROR_ARGUMENT)
        return usage_error(options->command, "%s", jf_last_error());
    return report(job, status);
}

void job_close(Job *job) {
    jf_program_destroy(job->program);
    jf_device_close(job->device);
    jf_graph_destroy(job->graph);
}

jf_status job_compile(Job *job, jf_dtype dtype) {
    const Options *options = job->options;
    TRY(check_destinations(job));
    jf_options settings = {sizeof settings,
                           .dtype = dtype,
                           .precision = (jf_precision)options->precision,
                           .outputs = options->outputs,
                           .seed = (uint64_t)options->seed,
                           .unfused = options->unfused};
    TRY(jf_compile(&job->program, job->device, job->graph, &settings));
    return bind_data(job);
}
