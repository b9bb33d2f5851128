#include "io/plot/figure.h"

#include "io/optional.h"
#include "support/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The bytes of the character that starts a text, or 0 if it is not one that can be drawn. */
static size_t character_size(const unsigned char *c) {
    size_t size = *c < 0x80                ? *c >= ' '
                  : *c < 0xC2 || *c > 0xF3 ? 0
                  : *c < 0xE0              ? 2
                                           : 3 + (*c >= 0xF0);
    for (size_t i = 1; i < size; i++)
        if ((c[i] & 0xC0) != 0x80)
            return 0;
    bool reserved = (*c == 0xE0 && c[1] < 0xA0) || (*c == 0xED && c[1] >= 0xA0) ||
                    (*c == 0xF0 && c[1] < 0x90) ||
                    (size > 2 && c[size - 2] == 0xBF && c[size - 1] >= 0xBE) ||
                    (*c == 0xEF && c[1] == 0xB7);
    return reserved ? 0 : size;
}

static Label label_of(const char *text) {
    Label label = {""};
    for (size_t used = 0; text && *text && used + 4 < LABEL_SIZE;) {
        size_t size = character_size((const unsigned char *)text);
        memcpy(label.chars + used, size ? text : "?", size ? size : 1);
        used += size ? size : 1;
        text += size ? size : 1;
    }
    return label;
}

jf_figure *jf_figure_create(const char *title, int columns) {
    jf_figure *figure = calloc(1, sizeof *figure);
    if (figure)
        *figure = (jf_figure){label_of(title), columns};
    return figure;
}

void jf_figure_destroy(jf_figure *figure) {
    for (int i = 0; figure && i < figure->panel_count; i++) {
        for (Plot *plot = figure->panels[i]->plots;
             plot < figure->panels[i]->plots + figure->panels[i]->plot_count; plot++) {
            free(plot->x.items);
            free(plot->y.items);
            free(plot->values.items);
        }
        free(figure->panels[i]);
    }
    free(figure);
}

void figure_note(jf_figure *figure, jf_status status) {
    if (status == JF_OK || figure->status != JF_OK)
        return;
    figure->status = status;
    snprintf(figure->error, sizeof figure->error, "%s", jf_last_error());
}

static jf_status add_panel(jf_figure *figure, const jf_panel *options) {
    jf_panel given;
    TRY(READ_OPTIONS(jf_panel, &given, options));
    if (!(given.low <= given.high) || isinf(given.low) || isinf(given.high))
        return FAIL(JF_ERROR_ARGUMENT, "jf_panel: low and high must be finite, and in that order");
    if (figure->panel_count == MAX_PANELS)
        return FAIL(JF_ERROR_LIMIT, "a figure has at most %d panels", MAX_PANELS);
    Panel *panel = malloc(sizeof *panel);
    if (!panel)
        return FAIL_MEMORY();
    *panel = (Panel){label_of(given.title),
                     label_of(given.x_label),
                     label_of(given.y_label),
                     label_of(given.colour_label),
                     given.low,
                     given.high,
                     given.log_y,
                     given.equal_scales};
    figure->panels[figure->panel_count++] = panel;
    return JF_OK;
}

#undef jf_figure_panel
void jf_figure_panel(jf_figure *figure, const jf_panel *panel) {
    if (figure && figure->status == JF_OK)
        figure_note(figure, add_panel(figure, panel));
}

/* NULL stands for 0, 1, 2 and so on. */
static jf_status copy_numbers(Numbers *to, const double *from, size_t count) {
    *to = (Numbers){calloc(count ? count : 1, sizeof(double)), count};
    if (!to->items)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count; i++)
        to->items[i] = from ? from[i] : (double)i;
    return JF_OK;
}

static jf_status add_plot(jf_figure *figure, PlotKind kind, Plot **plot) {
    TRY(figure->status);
    if (figure->panel_count == 0)
        TRY(add_panel(figure, NULL));
    Panel *panel = figure->panels[figure->panel_count - 1];
    if (panel->plot_count == MAX_PLOTS)
        return FAIL(JF_ERROR_LIMIT, "a panel has at most %d plots", MAX_PLOTS);
    *plot = &panel->plots[panel->plot_count++];
    (*plot)->kind = kind;
    return JF_OK;
}

static jf_status add_series(jf_figure *figure, PlotKind kind, const char *label, size_t count,
                            const double *x, const double *y) {
    if (!y && count)
        return FAIL(JF_ERROR_ARGUMENT, "jf_plot_%s: y is NULL",
                    kind == PLOT_LINE ? "line" : "markers");
    Plot *plot;
    TRY(add_plot(figure, kind, &plot));
    plot->label = label_of(label);
    TRY(copy_numbers(&plot->x, x, count));
    return copy_numbers(&plot->y, y, count);
}

void jf_plot_line(jf_figure *figure, const char *label, size_t count, const double *x,
                  const double *y) {
    if (figure)
        figure_note(figure, add_series(figure, PLOT_LINE, label, count, x, y));
}

void jf_plot_markers(jf_figure *figure, const char *label, size_t count, const double *x,
                     const double *y) {
    if (figure)
        figure_note(figure, add_series(figure, PLOT_MARKERS, label, count, x, y));
}

static bool is_monotonic(const double *items, size_t count) {
    for (size_t i = 0; items && i < count; i++)
        if (!isfinite(items[i]) ||
            (i && (items[i] == items[i - 1] || (items[i] > items[i - 1]) != (items[1] > items[0]))))
            return false;
    return true;
}

static jf_status add_grid(jf_figure *figure, size_t rows, size_t columns, const double *x,
                          const double *y, const double *values) {
    if (rows == 0 || columns == 0)
        return JF_OK;
    if (!values || rows > (size_t)JF_MAX_ELEMENTS / columns)
        return FAIL(JF_ERROR_ARGUMENT, "jf_plot_grid: values is NULL, or the grid is too large");
    if (!is_monotonic(x, columns) || !is_monotonic(y, rows))
        return FAIL(JF_ERROR_ARGUMENT, "jf_plot_grid: x and y must each rise or fall throughout");
    Plot *plot;
    TRY(add_plot(figure, PLOT_GRID, &plot));
    TRY(copy_numbers(&plot->x, x, columns));
    TRY(copy_numbers(&plot->y, y, rows));
    return copy_numbers(&plot->values, values, rows * columns);
}

void jf_plot_grid(jf_figure *figure, size_t rows, size_t columns, const double *x, const double *y,
                  const double *values) {
    if (figure)
        figure_note(figure, add_grid(figure, rows, columns, x, y, values));
}

/* Sites without a point stay blank. */
static jf_status add_lattice(jf_figure *figure, const Lattice *lattice, const double *values) {
    Plot *plot;
    TRY(add_plot(figure, PLOT_GRID, &plot));
    TRY(copy_numbers(&plot->x, lattice->levels[0].items, lattice->levels[0].count));
    TRY(copy_numbers(&plot->y, lattice->levels[1].items, lattice->levels[1].count));
    TRY(copy_numbers(&plot->values, NULL, lattice->sites));
    for (size_t site = 0; site < lattice->sites; site++)
        plot->values.items[site] = lattice->points[site] < 0 ? NAN : values[lattice->points[site]];
    return JF_OK;
}

static jf_status add_scattered(jf_figure *figure, size_t count, const double *x, const double *y,
                               const double *values) {
    Plot *plot;
    TRY(add_plot(figure, PLOT_POINTS, &plot));
    TRY(copy_numbers(&plot->x, x, count));
    TRY(copy_numbers(&plot->y, y, count));
    return copy_numbers(&plot->values, values, count);
}

static jf_status add_points(jf_figure *figure, size_t count, const double *x, const double *y,
                            const double *values) {
    if (count && (!x || !y || !values))
        return FAIL(JF_ERROR_ARGUMENT, "jf_plot_points: x, y or values is NULL");
    Lattice lattice;
    TRY(lattice_find(&lattice, 2, count, (const double *[]){x, y}, 1));
    jf_status status = count >= 4 && lattice.levels[0].count > 1 && lattice.levels[1].count > 1
                           ? add_lattice(figure, &lattice, values)
                           : add_scattered(figure, count, x, y, values);
    lattice_free(&lattice);
    return status;
}

void jf_plot_points(jf_figure *figure, size_t count, const double *x, const double *y,
                    const double *values) {
    if (figure)
        figure_note(figure, add_points(figure, count, x, y, values));
}

jf_status figure_check_built(void) {
    IF_CAIRO(return module_check("cairo");)
    return fail_unbuilt("PNG", "Cairo (Debian: libcairo2-dev)");
}

jf_status jf_figure_write(const jf_figure *figure, const char *path) {
    REQUIRE(path);
    if (!figure)
        return FAIL_MEMORY();
    if (figure->status != JF_OK)
        return FAIL(figure->status, "%s", figure->error);
    if (figure->panel_count == 0 || !has_extension(path, ".png"))
        return FAIL(JF_ERROR_ARGUMENT, "cannot write %s: %s", path,
                    figure->panel_count ? "a plot ends in .png" : "there is nothing to plot");
    jf_status status = within(path, figure_check_built());
    Draft draft;
    TRY(status);
    TRY(draft_open(&draft, path));
    IF_CAIRO(status = figure_render(figure, &draft);)
    return draft_finish(&draft, status);
}
