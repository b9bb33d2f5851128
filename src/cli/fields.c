/* Outputs as fields over points: the draws that they lie on, and their VTK file. */
#include "cli/job.h"

#include <stdlib.h>
#include <string.h>

/* Whether a picture or a VTK file needs its points. */
static bool is_shown(const Job *job, const char *draw) {
    const jf_graph *g = job->graph;
    bool shown = job->options->draws_path;
    bool shows_fields = job->options->plot_path || jf_is_vtk(job->options->result_path);
    OutputName name;
    for (int i = 0; shows_fields && !shown && wanted_output(job, i, &name); i++)
        if (jf_rank(g, jf_find(g, name.chars)) > 0)
            (void)jf_depends(g, jf_find(g, name.chars), jf_find(g, draw), &shown);
    return shown;
}

jf_status list_computed(Job *job) {
    while (jf_graph_name(job->graph, JF_OUTPUTS, job->own_output_count))
        job->own_output_count++;
    if (job->options->outputs && !(job->computed = strdup(job->options->outputs)))
        return jf_set_error(JF_ERROR_MEMORY, "out of memory");
    const char *draw;
    for (int i = 0; (draw = jf_graph_name(job->graph, JF_DRAWS, i)); i++) {
        if (!is_shown(job, draw))
            continue;
        jf_output(job->graph, draw, jf_find(job->graph, draw));
        char *longer = NULL;
        if (job->computed && asprintf(&longer, "%s,%s", job->computed, draw) < 0)
            return jf_set_error(JF_ERROR_MEMORY, "out of memory");
        free(job->computed);
        job->computed = longer;
    }
    return JF_OK;
}

static bool is_same_array(const jf_array *a, const jf_array *b) {
    return a->shape[0] == b->shape[0] && jf_array_count(a) == jf_array_count(b) &&
           memcmp(a->data, b->data, jf_array_count(a) * sizeof *a->data) == 0;
}

/* The first field that has points gives `points`. Says why any other is left out. */
static jf_status add_field(const Job *job, const jf_arrays *results, const char *name,
                           jf_array *points, jf_arrays *fields) {
    const jf_array *array;
    TRY(jf_arrays_get(results, name, &array));
    if (array->rank == 0)
        return jf_arrays_add(fields, name, array);
    jf_array own;
    jf_status status = jf_program_get_points(job->program, name, &own);
    if (status == JF_OK && points->data && !is_same_array(points, &own))
        status =
            jf_set_error(JF_ERROR_UNBOUND, "%s lies on other points than those before it", name);
    if (status == JF_OK && !points->data)
        *points = own;
    else
        jf_array_free(&own);
    if (status != JF_ERROR_UNBOUND)
        return status == JF_OK ? add_with_reference(job, fields, name, array) : status;
    note(job->options, "%s, so %s lacks it", jf_last_error(), job->options->result_path);
    return JF_OK;
}

jf_status write_fields(const Job *job, const jf_arrays *results, const char *path) {
    jf_arrays *fields;
    jf_array points = {0};
    const char *name;
    TRY(jf_arrays_create(&fields));
    jf_status status = JF_OK;
    for (int i = 0; status == JF_OK && (name = jf_arrays_name(results, i)); i++)
        status = add_field(job, results, name, &points, fields);
    if (status == JF_OK)
        status = points.data
                     ? jf_vtk_write(&points, fields, path)
                     : jf_set_error(JF_ERROR_ARGUMENT,
                                    "cannot write %s: no output is computed from points", path);
    jf_array_free(&points);
    jf_arrays_destroy(fields);
    return status;
}

jf_status plot_draws(const Job *job) {
    if (!job->options->draws_path)
        return JF_OK;
    jf_figure *figure = jf_figure_create(NULL, 0);
    jf_plot_draws(figure, job->program);
    jf_status status = jf_figure_write(figure, job->options->draws_path);
    jf_figure_destroy(figure);
    return status;
}
