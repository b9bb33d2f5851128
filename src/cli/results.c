/* What a run or a training leaves: arrays in a file or on the screen, and a picture. */
#include "cli/job.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A parameter this small is printed if no file holds it: it may well be the unknown that was
 * sought. */
enum { LARGEST_PRINTED_PARAM = 4 };

static jf_status add_result(const Job *job, jf_arrays *results, const char *name) {
    jf_array array;
    TRY(jf_program_get_array(job->program, name, &array));
    jf_status status = jf_arrays_add(results, name, &array);
    jf_array_free(&array);
    return status;
}

static jf_status add_if_available(const Job *job, jf_arrays *results, const char *name) {
    jf_status status = add_result(job, results, name);
    if (status == JF_ERROR_UNBOUND)
        note(job->options, "%s, so %s is left out", jf_last_error(), name);
    return status == JF_ERROR_UNBOUND ? JF_OK : status;
}

static jf_status add_params(const Job *job, jf_arrays *results) {
    const char *name;
    for (int i = 0; (name = jf_graph_name(job->graph, JF_PARAMS, i)); i++)
        TRY(add_if_available(job, results, name));
    return JF_OK;
}

jf_status collect_outputs(const Job *job, jf_arrays **outputs) {
    TRY(jf_arrays_create(outputs));
    OutputName name;
    for (int i = 0; wanted_output(job, i, &name); i++)
        TRY((job->options->outputs ? add_result : add_if_available)(job, *outputs, name.chars));
    return JF_OK;
}

static const jf_array *array_of(const jf_arrays *arrays, const char *name) {
    const jf_array *array;
    (void)jf_arrays_get(arrays, name, &array);
    return array;
}

static bool is_printed(const Job *job, const jf_arrays *outputs, const char *name,
                       const jf_array *array) {
    const char *path = job->options->result_path;
    if (jf_arrays_has(outputs, name))
        return !path || jf_array_count(array) == 1;
    return path && is_archive(path) ? array->rank == 0
                                    : jf_array_count(array) <= LARGEST_PRINTED_PARAM;
}

/* A table holds arrays side by side, so there the loss gives way to others. In a file of one array,
 * every scalar does. */
static bool is_written(const Job *job, const jf_arrays *outputs, const char *name) {
    const char *path = job->options->result_path, *other;
    if (is_archive(path) || !jf_arrays_has(outputs, name))
        return is_archive(path);
    if (!jf_is_vtk(path) && !job->options->outputs && strcmp(name, "loss") == 0 &&
        jf_arrays_name(outputs, 1))
        return false;
    bool holds_one = has_extension(path, ".npy") || is_image(path);
    for (int i = 0; holds_one && (other = jf_arrays_name(outputs, i)); i++)
        if (array_of(outputs, other)->rank > 0)
            return array_of(outputs, name)->rank > 0;
    return true;
}

/* Prints some of `arrays`, and adds those for the file of -o to `written`. */
static jf_status sort_out(const Job *job, const jf_arrays *outputs, const jf_arrays *arrays,
                          jf_arrays *written) {
    const char *name;
    for (int i = 0; (name = jf_arrays_name(arrays, i)); i++) {
        const jf_array *array = array_of(arrays, name);
        if (arrays != outputs && jf_arrays_has(outputs, name))
            continue;
        if (is_printed(job, outputs, name, array))
            print_array(name, array);
        if (job->options->result_path && is_written(job, outputs, name))
            TRY(jf_arrays_add(written, name, array));
    }
    return JF_OK;
}

/* Parameters that were trained with a draw that is made once fit no other seed. */
static bool needs_seed(const Job *job) {
    const char *path = job->options->result_path, *name;
    if (!path || !is_archive(path) || jf_find(job->graph, JF_SEED_ARRAY).node)
        return false;
    for (int i = 0; (name = jf_graph_name(job->graph, JF_DRAWS, i)); i++)
        if (jf_draw_every(job->graph, jf_find(job->graph, name)) == 0)
            return true;
    return false;
}

static jf_status sort_out_params(const Job *job, const jf_arrays *outputs, jf_trainer *trainer,
                                 jf_arrays *written) {
    jf_arrays *params;
    TRY(jf_arrays_create(&params));
    jf_status status = add_params(job, params);
    if (status == JF_OK)
        status = sort_out(job, outputs, params, written);
    jf_arrays_destroy(params);
    return status == JF_OK && needs_seed(job) ? jf_arrays_add_seed(written, trainer) : status;
}

static jf_status write_results(const Job *job, const jf_arrays *results, const char *path) {
    TRY(check_results_lose_nothing(job, results));
    return is_image(path)    ? write_image(job, results, path)
           : jf_is_vtk(path) ? write_fields(job, results, path)
                             : jf_arrays_write(results, path);
}

jf_status deliver_results(const Job *job, const jf_arrays *outputs, jf_trainer *trainer) {
    jf_arrays *written;
    TRY(jf_arrays_create(&written));
    jf_status status = sort_out(job, outputs, outputs, written);
    if (status == JF_OK && trainer)
        status = sort_out_params(job, outputs, trainer, written);
    if (status == JF_OK && job->options->result_path)
        status = write_results(job, written, job->options->result_path);
    jf_arrays_destroy(written);
    return status;
}

enum { STEP_COLUMN = 0, LOSS_COLUMN = 2, FIRST_TERM_COLUMN = 4 };

/* A line through the steps at which a column has a number. `room` holds two for each row. */
static void plot_column(jf_figure *figure, const jf_history *history, int column, double *room) {
    double *steps = room, *values = room + history->row_count;
    size_t count = 0;
    for (int64_t row = 0; row < history->row_count; row++) {
        const double *numbers = history->numbers + row * history->column_count;
        steps[count] = numbers[STEP_COLUMN];
        values[count] = numbers[column];
        count += !isnan(numbers[column]);
    }
    if (count)
        (count > 1 ? jf_plot_line : jf_plot_markers)(figure, history->columns[column], count, steps,
                                                     values);
}

/* Whether any of the columns from `first` to `end` - 1 has a number below the bound. */
static bool has_below(const jf_history *history, int first, int end, double bound) {
    for (int64_t row = 0; row < history->row_count; row++)
        for (int column = first; column < end; column++)
            if (history->numbers[row * history->column_count + column] < bound)
                return true;
    return false;
}

static jf_status plot_history(jf_figure *figure, const jf_history *history) {
    double *room = calloc(2 * (size_t)history->row_count, sizeof *room);
    if (!room)
        return jf_set_error(JF_ERROR_MEMORY, "out of memory");
    int end = history->column_count, first_metric = end - history->metric_count;
    jf_figure_panel(figure,
                    &(jf_panel){.title = "training",
                                .x_label = "step",
                                .y_label = "loss",
                                .log_y = !has_below(history, LOSS_COLUMN, LOSS_COLUMN + 1, 0)});
    plot_column(figure, history, LOSS_COLUMN, room);
    for (int column = FIRST_TERM_COLUMN; column < first_metric; column++)
        plot_column(figure, history, column, room);
    if (has_below(history, first_metric, end, INFINITY))
        jf_figure_panel(figure,
                        &(jf_panel){.title = "metrics",
                                    .x_label = "step",
                                    .log_y = !has_below(history, first_metric, end, DBL_MIN)});
    for (int column = first_metric; column < end; column++)
        plot_column(figure, history, column, room);
    free(room);
    return JF_OK;
}

jf_status plot_results(const Job *job, const jf_arrays *outputs, const jf_history *history) {
    if (!job->options->plot_path)
        return JF_OK;
    const char *slash = strrchr(job->path, '/'), *name;
    /* Each comparison takes a row of three panels. */
    jf_figure *figure =
        jf_figure_create(slash ? slash + 1 : job->path, job->options->references.count ? 3 : 0);
    for (int i = 0; (name = jf_arrays_name(outputs, i)); i++)
        if (reference_of(job, name))
            jf_plot_comparison(figure, job->program, name, reference_of(job, name));
    jf_status status = history && history->row_count ? plot_history(figure, history) : JF_OK;
    for (int i = 0; (name = jf_arrays_name(outputs, i)); i++)
        if (!reference_of(job, name))
            jf_plot_output(figure, job->program, name);
    if (status == JF_OK)
        status = jf_figure_write(figure, job->options->plot_path);
    jf_figure_destroy(figure);
    return status;
}
