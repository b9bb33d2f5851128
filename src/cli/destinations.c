/* The files that a job will write. A wrong path should cost no time, and never data or a model. */
#include "cli/job.h"

#include <string.h>

typedef struct {
    const char *option, *path;
    const char *extension;    /* NULL for that of any file of arrays */
    const jf_arrays *content; /* once it is known */
} Destination;

static bool is_read(const Job *job, const char *path) {
    const Options *options = job->options;
    bool read = jf_is_same_file(options->resume_path, path);
    for (int i = 1; !read && i < options->operand_count; i++)
        read = jf_is_same_file(datum_of(job->graph, options->operands[i]).value, path);
    return read;
}

/* Whether the new file will have an array of this name too. */
static bool is_written_again(const Job *job, Destination file, const char *name) {
    const Options *options = job->options;
    const char *path = file.path;
    if (strcmp(name, JF_SEED_ARRAY) == 0) /* it only describes the parameters */
        return true;
    if (file.content)
        return jf_arrays_has(file.content, name);
    if (options->command->kind == TRAIN && is_archive(path) &&
        graph_has(job->graph, JF_PARAMS, name))
        return true;
    if (path == options->checkpoint_path)
        return strncmp(name, "train.", strlen("train.")) == 0;
    return path == options->result_path && graph_has(job->graph, JF_OUTPUTS, name);
}

/* A file may be both read and written if that only renews its arrays, as with trained parameters
 * or the one array of a .npy file. */
static jf_status check_nothing_is_lost(const Job *job, Destination file) {
    if (has_extension(file.path, ".npy") || !is_read(job, file.path))
        return JF_OK;
    jf_arrays *arrays;
    const char *lost = jf_arrays_read(&arrays, file.path) == JF_OK ? NULL : "its data", *name;
    for (int i = 0; !lost && (name = jf_arrays_name(arrays, i)); i++)
        lost = is_written_again(job, file, name) ? NULL : name;
    jf_status status = JF_OK;
    if (lost)
        status = jf_set_error(JF_ERROR_ARGUMENT,
                              "%s would replace %s, which is also read, and %s would be lost; "
                              "write to another file",
                              file.option, file.path, lost);
    jf_arrays_destroy(arrays);
    return status;
}

jf_status check_results_lose_nothing(const Job *job, const jf_arrays *results) {
    return check_nothing_is_lost(
        job, (Destination){"-o", job->options->result_path, .content = results});
}

static jf_status check_extension(Destination file) {
    if (file.extension && !has_extension(file.path, file.extension))
        return jf_set_error(JF_ERROR_ARGUMENT, "%s writes a %s file, not %s", file.option,
                            file.extension, file.path);
    if (!file.extension && has_extension(file.path, ".png"))
        return jf_set_error(JF_ERROR_ARGUMENT, "-o writes arrays; for a picture, use --plot");
    return JF_OK;
}

jf_status check_destinations(const Job *job) {
    const Options *options = job->options;
    const Destination files[] = {{"-o", options->result_path, NULL},
                                 {"--plot", options->plot_path, ".png"},
                                 {"--plot-draws", options->draws_path, ".png"},
                                 {"--history", options->history_path, ".csv"},
                                 {"--checkpoint", options->checkpoint_path, ".npz"}};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (!files[i].path)
            continue;
        TRY(check_extension(files[i]));
        for (size_t j = 0; j < i; j++)
            if (jf_is_same_file(files[j].path, files[i].path))
                return jf_set_error(JF_ERROR_ARGUMENT, "%s and %s would both write %s",
                                    files[j].option, files[i].option, files[i].path);
        if (is_reference_file(job, files[i].path))
            return jf_set_error(JF_ERROR_ARGUMENT, "%s would replace the reference in %s",
                                files[i].option, files[i].path);
        TRY(jf_check_writable(files[i].path));
        TRY(check_nothing_is_lost(job, files[i]));
    }
    return JF_OK;
}
