#include "cli/job.h"

#include "cli/process.h"
#include "support/unicode.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SCHEDULE = 16 << 20 };

jf_device_options device_options(const Options *options) {
    return (jf_device_options){sizeof(jf_device_options), .threads = (int)options->threads,
                               .log = print_warning, .kernels = options->kernels,
                               .ranks = process_ranks()};
}

static jf_status decode_schedule(const char *path, const char *bytes, size_t size, char **text) {
    size_t length = 0, mark = strlen(BYTE_ORDER_MARK);
    if (size == 0)
        return jf_set_error(JF_ERROR_SYNTAX, "%s is empty, so it is no schedule", path);
    if (size > LONGEST_SCHEDULE)
        return jf_set_error(JF_ERROR_LIMIT, "%s: a schedule may have at most %d MiB", path,
                            LONGEST_SCHEDULE >> 20);
    TRY(to_utf8(bytes, size, text, &length));
    if (!*text || strlen(*text) != length)
        return jf_set_error(JF_ERROR_SYNTAX, "%s is no text, so it is no schedule", path);
    if (strncmp(*text, BYTE_ORDER_MARK, mark) == 0)
        memset(*text, ' ', mark);
    return JF_OK;
}

static jf_status read_schedule(const char *path, char **text) {
    char *bytes = malloc(LONGEST_SCHEDULE + 1);
    FILE *file = bytes ? fopen(path, "rbe") : NULL;
    size_t size = file ? fread(bytes, 1, LONGEST_SCHEDULE + 1, file) : 0;
    jf_status status = file && !ferror(file)
                           ? decode_schedule(path, bytes, size, text)
                           : jf_set_error(JF_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    free(bytes);
    return status;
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
    if (status == JF_OK && options->schedule_path)
        status = read_schedule(options->schedule_path, &job->schedule);
    if (report(job, status) != 0)
        return EXIT_FAILURE;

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
    free(job->schedule);
    free(job->computed);
    jf_arrays_destroy(job->references);
}

jf_status job_compile(Job *job, jf_dtype dtype) {
    const Options *options = job->options;
    if (is_first_rank())
        TRY(check_destinations(job));
    TRY(list_computed(job));
    TRY(read_references(job));
    bool trains = options->command->kind == TRAIN || options->train;
    jf_options settings = {sizeof settings,
                           .dtype = dtype,
                           .precision = (jf_precision)options->precision,
                           .outputs = job->computed,
                           .seed = (uint64_t)options->seed,
                           .unfused = options->unfused,
                           .schedule = trains ? NULL : job->schedule,
                           .tune = options->tune};
    TRY(jf_compile(&job->program, job->device, job->graph, &settings));
    return bind_data(job);
}
