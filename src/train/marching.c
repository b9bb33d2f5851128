#include "train/marching.h"

#include "model/windows.h"
#include "support/error.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

jf_status marching_window(jf_program *program, int *window) {
    int64_t count = program->store.graph->windows.count;
    double number = 0;
    if (count)
        TRY(jf_program_get(program, WINDOW_NAME, JF_F64, &number, 1));
    if (count && !(number >= 0 && number < (double)count && number == floor(number)))
        return FAIL(JF_ERROR_ARGUMENT, "%s is %s, but the windows are numbered from 0 to %" PRId64,
                    WINDOW_NAME, number_text(number, JF_F64).chars, count - 1);
    *window = (int)number;
    return JF_OK;
}

/* Writes a param as one of the `layers` of its copy, if the graph has that. */
static jf_status keep(jf_program *program, const char *param, const char *suffix, int layer,
                      int64_t layers) {
    const Graph *g = program->store.graph;
    char name[JF_MAX_NAME_LENGTH + 16];
    snprintf(name, sizeof name, "%s%s", param, suffix);
    const Variable *variable = variable_of(g, graph_find(g, name));
    if (!variable || !variable->frozen)
        return JF_OK;
    jf_buffer *source, *copy;
    TRY(jf_program_buffer(program, param, &source));
    TRY(jf_program_buffer(program, name, &copy));
    if (copy->count != (size_t)layers * source->count)
        return FAIL(JF_ERROR_SHAPE, "%s is to keep %s from window to window, but has another shape",
                    name, param);
    double *numbers = calloc(copy->count + 1, sizeof *numbers);
    if (!numbers)
        return FAIL_MEMORY();
    jf_status status = jf_buffer_read(copy, JF_F64, numbers, copy->count);
    if (status == JF_OK)
        status =
            jf_buffer_read(source, JF_F64, numbers + (size_t)layer * source->count, source->count);
    if (status == JF_OK)
        status = jf_buffer_write(copy, JF_F64, numbers, copy->count);
    free(numbers);
    return status;
}

jf_status marching_leave(jf_program *program, int window) {
    const Graph *g = program->store.graph;
    const char *name;
    for (int i = 0; (name = jf_graph_name(g, JF_PARAMS, i)); i++) {
        TRY(keep(program, name, WINDOWS_SUFFIX, window, g->windows.count));
        TRY(keep(program, name, PREVIOUS_SUFFIX, 0, 1));
    }
    return jf_program_set_number(program, WINDOW_NAME, window + 1);
}
