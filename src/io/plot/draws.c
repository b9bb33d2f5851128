/* A picture of the points that a program draws. */
#include "io/fail.h"
#include "io/plot/figure.h"

#include <jetfuse/io.h>
#include <stdlib.h>

/* A pair of columns, of the draws that have `columns`. */
typedef struct {
    int64_t columns;
    int across, up;
} View;

static jf_status plot_draw(jf_figure *figure, const char *name, const jf_array *draw, View view) {
    size_t rows = (size_t)draw->shape[0], columns = (size_t)view.columns;
    double *x = calloc(2 * rows, sizeof *x), *y = x + rows;
    if (!x)
        return FAIL_MEMORY();
    for (size_t row = 0; row < rows; row++) {
        x[row] = draw->data[row * columns + (size_t)view.across];
        y[row] = columns > 1 ? draw->data[row * columns + (size_t)view.up] : (double)row;
    }
    jf_plot_markers(figure, name, rows, x, y);
    free(x);
    return JF_OK;
}

/* 0 for a draw that is no output, or has no points. */
static int64_t columns_of(jf_program *program, const char *draw) {
    jf_buffer *buffer;
    if (jf_program_buffer(program, draw, &buffer) != JF_OK || jf_buffer_rank(buffer) > 2 ||
        jf_buffer_shape(buffer)[0] == 0)
        return 0;
    return jf_buffer_rank(buffer) == 2 ? jf_buffer_shape(buffer)[1] : 1;
}

static jf_status plot_view(jf_figure *figure, jf_program *program, View view) {
    const jf_graph *g = jf_program_graph(program);
    char across[32], up[32];
    snprintf(across, sizeof across, "column %d", view.across);
    snprintf(up, sizeof up, "column %d", view.up);
    jf_figure_panel(figure, &(jf_panel){.title = "drawn points",
                                        .x_label = across,
                                        .y_label = view.columns > 1 ? up : "row",
                                        .equal_scales = view.columns > 1 && draws_from_shapes(g)});
    const char *name;
    for (int i = 0, shown = 0; shown < MAX_PLOTS && (name = jf_graph_name(g, JF_DRAWS, i)); i++) {
        if (columns_of(program, name) != view.columns)
            continue;
        jf_array draw;
        TRY(jf_program_get_array(program, name, &draw));
        jf_status status = plot_draw(figure, name, &draw, view);
        jf_array_free(&draw);
        TRY(status);
        shown++;
    }
    return JF_OK;
}

void jf_plot_draws(jf_figure *figure, jf_program *program) {
    const jf_graph *g = jf_program_graph(program);
    const char *name;
    for (int i = 0; figure && (name = jf_graph_name(g, JF_DRAWS, i)); i++) {
        int64_t columns = columns_of(program, name);
        bool is_new = columns > 0;
        for (int earlier = 0; earlier < i; earlier++)
            is_new &= columns_of(program, jf_graph_name(g, JF_DRAWS, earlier)) != columns;
        const View views[] = {{columns, 0, 1}, {columns, 0, 2}, {columns, 1, 2}};
        for (int view = 0; is_new && view < (columns > 2 ? 3 : 1); view++)
            figure_note(figure, plot_view(figure, program, views[view]));
    }
}
