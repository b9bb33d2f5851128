/* What a run or a training leaves: arrays in a file or on the screen, and a picture. */
#include "cli/job.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Without -o, a parameter this small is printed: it may well be the unknown that was sought. */
enum { LARGEST_PRINTED_PARAM = 4 };

bool has_extension(const char *path, const char *extension) {
    size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

bool is_archive(const char *path) {
    return has_extension(path, ".npz") || has_extension(path, ".mat");
}

static jf_status add_result(const Job *job, jf_arrays *results, const char *name, size_t largest) {
    jf_array array;
    TRY(jf_program_get_array(job->program, name, &array));
    jf_status status =
        jf_array_count(&array) <= largest ? jf_arrays_add(results, name, &array) : JF_OK;
    jf_array_free(&array);
    return status;
}

static jf_status add_available(const Job *job, jf_arrays *results, jf_role role, size_t largest) {
    const char *name;
    for (int i = 0; (name = jf_graph_name(job->graph, role, i)); i++) {
        jf_status status = add_result(job, results, name, largest);
        if (status == JF_ERROR_UNBOUND)
            note(job->options, "%s, so %s is left out", jf_last_error(), name);
        else if (status != JF_OK)
            return status;
    }
    return JF_OK;
}

jf_status collect_outputs(const Job *job, jf_arrays **outputs) {
    TRY(jf_arrays_create(outputs));
    if (!job->options->outputs)
        return add_available(job, *outputs, JF_OUTPUTS, SIZE_MAX);
    for (const char *at = job->options->outputs; *(at += strspn(at, ", "));) {
        char name[JF_MAX_NAME_LENGTH + 1];
        size_t length = strcspn(at, ", ");
        snprintf(name, sizeof name, "%.*s", (int)length, at);
        TRY(add_result(job, *outputs, name, SIZE_MAX));
        at += length;
    }
    return JF_OK;
}

/* A file that is no archive holds arrays side by side, so there the loss gives way to others. */
static jf_status select_results(const Job *job, const jf_arrays *outputs, bool with_params,
                                jf_arrays *results) {
    const char *path = job->options->result_path, *name;
    bool holds_all = !path || is_archive(path);
    bool keeps_loss = holds_all || job->options->outputs || !jf_arrays_name(outputs, 1);
    for (int i = 0; (name = jf_arrays_name(outputs, i)); i++) {
        const jf_array *array;
        TRY(jf_arrays_get(outputs, name, &array));
        if (keeps_loss || strcmp(name, "loss") != 0)
            TRY(jf_arrays_add(results, name, array));
        else
            print_array(name, array);
    }
    if (with_params && holds_all)
        TRY(add_available(job, results, JF_PARAMS, path ? SIZE_MAX : LARGEST_PRINTED_PARAM));
    return JF_OK;
}

static jf_status print_results(const jf_arrays *results) {
    const char *name;
    for (int i = 0; (name = jf_arrays_name(results, i)); i++) {
        const jf_array *array;
        TRY(jf_arrays_get(results, name, &array));
        print_array(name, array);
    }
    return JF_OK;
}

jf_status deliver_results(const Job *job, const jf_arrays *outputs, bool with_params) {
    const char *path = job->options->result_path;
    jf_arrays *results;
    TRY(jf_arrays_create(&results));
    jf_status status = select_results(job, outputs, with_params, results);
    if (status == JF_OK && path)
        status = check_results_lose_nothing(job, results);
    if (status == JF_OK)
        status = path ? jf_arrays_write(results, path) : print_results(results);
    jf_arrays_destroy(results);
    return status;
}

static jf_status plot_history(jf_figure *figure, const jf_history *history) {
    enum { STEP = 0, LOSS = 2, FIRST_TERM = 4 };
    size_t rows = (size_t)history->row_count, width = (size_t)history->column_count;
    double *columns = calloc(rows * width, sizeof *columns);
    if (!columns)
        return jf_set_error(JF_ERROR_MEMORY, "out of memory");
    bool has_negative = false;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < width; column++)
            columns[column * rows + row] = history->numbers[row * width + column];
        has_negative |= columns[LOSS * rows + row] < 0;
    }
    jf_figure_panel(figure, &(jf_panel){.title = "training",
                                        .x_label = "step",
                                        .y_label = "loss",
                                        .log_y = !has_negative});
    for (size_t column = LOSS; column < width; column++)
        if (column == LOSS || column >= FIRST_TERM)
            jf_plot_line(figure, history->columns[column], rows, columns + STEP * rows,
                         columns + column * rows);
    free(columns);
    return JF_OK;
}

jf_status plot_results(const Job *job, const jf_arrays *outputs, const jf_history *history) {
    if (!job->options->plot_path)
        return JF_OK;
    const char *slash = strrchr(job->path, '/'), *name;
    jf_figure *figure = jf_figure_create(slash ? slash + 1 : job->path, 0);
    jf_status status = history && history->row_count ? plot_history(figure, history) : JF_OK;
    for (int i = 0; (name = jf_arrays_name(outputs, i)); i++)
        jf_plot_output(figure, job->program, name);
    if (status == JF_OK)
        status = jf_figure_write(figure, job->options->plot_path);
    jf_figure_destroy(figure);
    return status;
}
