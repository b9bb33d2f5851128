/* Labelled PNG pictures, in libjetfuse_io.
 *
 * A figure is a grid of panels. Like a graph, it keeps its first error, which jf_figure_write()
 * returns. It copies all that it is given. Numbers that are not finite are left blank. */
#ifndef JETFUSE_PLOT_H
#define JETFUSE_PLOT_H

#include <jetfuse/program.h>

typedef struct jf_figure jf_figure;

/* `title` may be NULL, and 0 `columns` lets the figure choose. Returns NULL when memory runs out;
 * the other calls accept that. */
JF_API jf_figure *jf_figure_create(const char *title, int columns);
JF_API void jf_figure_destroy(jf_figure *figure);

/* Writes a PNG file atomically. JF_ERROR_UNAVAILABLE in a build without Cairo. */
JF_API jf_status jf_figure_write(const jf_figure *figure, const char *path);

typedef struct jf_panel {
    size_t struct_size;
    const char *title, *x_label, *y_label;
    const char *colour_label;
    double low, high; /* of the colours, or of y if there are only lines; default: the data's */
    bool log_y;
    bool equal_scales; /* a unit is as long along x as along y */
} jf_panel;

#define JF_PANEL_INIT JF_INIT(jf_panel)

/* Starts a panel. The plots that follow go into it. */
JF_API void jf_figure_panel(jf_figure *figure, const jf_panel *panel);

/* A curve. A NULL `x` means 0, 1, 2 and so on; a `label` that is not NULL goes into the legend. */
JF_API void jf_plot_line(jf_figure *figure, const char *label, size_t count, const double *x,
                         const double *y);

/* A dot at each point, all of one colour. */
JF_API void jf_plot_markers(jf_figure *figure, const char *label, size_t count, const double *x,
                            const double *y);

/* Colours for values[row][column], which lies at x[column], y[row]. Each of `x` and `y` rises or
 * falls throughout, or is NULL for the indices. */
JF_API void jf_plot_grid(jf_figure *figure, size_t rows, size_t columns, const double *x,
                         const double *y, const double *values);

/* Colours for values at any points. Points that make a grid, in any order, show as one, and its
 * holes stay blank. */
JF_API void jf_plot_points(jf_figure *figure, size_t count, const double *x, const double *y,
                           const double *values);

/* Adds panels for an output of the program's latest run, against the inputs that it is computed
 * from row by row: curves over one coordinate, colours over two, and otherwise by index. A scalar
 * adds none. */
JF_API void jf_plot_output(jf_figure *figure, jf_program *program, const char *name);

/* Adds panels of the points of those draws that are outputs of the program's latest run. Draws with
 * as many columns share a panel; of three or more, the first three are seen from three sides. */
JF_API void jf_plot_draws(jf_figure *figure, jf_program *program);

/* ---- Wrappers that fill in struct_size: see base.h ---- */

static inline void jf_figure_panel_sized(jf_figure *figure, const jf_panel *panel) {
    JF_FILL_SIZE(jf_panel, panel)
    jf_figure_panel(figure, panel);
}
#define jf_figure_panel jf_figure_panel_sized

#endif
