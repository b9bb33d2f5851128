/* A figure as data, which a renderer draws. */
#ifndef JF_IO_PLOT_FIGURE_H
#define JF_IO_PLOT_FIGURE_H

#include "io/file.h"
#include "io/lattice.h"

#include <jetfuse/plot.h>

enum { MAX_PANELS = 64, MAX_PLOTS = 32, LABEL_SIZE = 128 };

/* Valid UTF-8, without control characters. */
typedef struct {
    char chars[LABEL_SIZE];
} Label;

typedef enum { PLOT_LINE, PLOT_MARKERS, PLOT_GRID, PLOT_POINTS } PlotKind;

typedef struct {
    PlotKind kind;
    Label label;
    Numbers x, y, values; /* a grid has a value for each y and x; lines and markers have none */
} Plot;

typedef struct {
    Label title, x_label, y_label, colour_label;
    double low, high;
    bool log_y, equal_scales;
    Plot plots[MAX_PLOTS];
    int plot_count;
} Panel;

struct jf_figure {
    Label title;
    int columns;
    Panel *panels[MAX_PANELS];
    int panel_count;
    jf_status status;
    char error[512];
};

/* Keeps the current error, if `status` is the figure's first failure. */
void figure_note(jf_figure *figure, jf_status status);

/* Whether values reach far enough on both sides of 0 for colours that are balanced about it. */
static inline bool is_signed_range(double low, double high) {
    return low < 0 && high > 0 && -low > 0.2 * high && high > -0.2 * low;
}

/* Then its coordinates are lengths, which a picture should not stretch. */
bool draws_from_shapes(const jf_graph *g);

jf_status figure_render(const jf_figure *figure, Draft *draft);

/* Fails in a build that cannot render. */
jf_status figure_check_built(void);

#endif
