/* Choosing a picture for a program's output. */
#include "io/array.h"
#include "io/coordinates.h"
#include "io/fail.h"
#include "io/plot/figure.h"

#include <jetfuse/geometry.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_COLUMNS = 8 }; /* an output with more is a matrix, not a list of quantities */

/* An output, and where its rows lie. */
typedef struct {
    jf_figure *figure;
    const char *name;
    const jf_array *output;
    const double *reference; /* or NULL */
    size_t rows, columns;
    const Coordinate *x, *y; /* NULL if it has fewer coordinates, or more */
    bool equal_scales;
    double *room; /* for a column of the output, of the reference and of their difference */
} Picture;

bool draws_from_shapes(const jf_graph *g) {
    const char *name;
    for (int i = 0; (name = jf_graph_name(g, JF_DRAWS, i)); i++)
        if (jf_dimension(g, jf_find(g, name)))
            return true;
    return false;
}

static Label take_column(const Picture *p, size_t column) {
    for (size_t row = 0; row < p->rows; row++) {
        size_t at = row * p->columns + column;
        p->room[row] = p->output->data[at];
        p->room[p->rows + row] = p->reference ? p->reference[at] : NAN;
        p->room[2 * p->rows + row] = p->room[row] - p->room[p->rows + row];
    }
    Label label;
    name_column(label.chars, sizeof label.chars, p->name, column, p->columns);
    return label;
}

static int compare_pairs(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return isnan(left) || isnan(right) ? !!isnan(left) - !!isnan(right)
                                       : (left > right) - (left < right);
}

/* In the order of x, whatever the order of the rows. */
static jf_status plot_curve(const Picture *p, const char *label, const double *y) {
    size_t rows = p->rows;
    double(*pairs)[2] = malloc(4 * rows * sizeof(double));
    if (!pairs)
        return FAIL_MEMORY();
    for (size_t i = 0; i < rows; i++) {
        pairs[i][0] = p->x ? p->x->numbers[i] : (double)i;
        pairs[i][1] = y[i];
    }
    qsort(pairs, rows, sizeof *pairs, compare_pairs);
    double *sorted = (double *)(pairs + rows);
    for (size_t i = 0; i < rows; i++) {
        sorted[i] = pairs[i][0];
        sorted[rows + i] = pairs[i][1];
    }
    jf_plot_line(p->figure, label, rows, sorted, sorted + rows);
    free(pairs);
    return JF_OK;
}

static jf_status plot_curves(const Picture *p) {
    jf_panel panel = {.title = p->name, .x_label = p->x ? p->x->name : "row", .y_label = p->name};
    jf_figure_panel(p->figure, &panel);
    for (size_t column = 0; column < p->columns; column++) {
        Label name = take_column(p, column);
        TRY(plot_curve(p, p->columns > 1 || p->reference ? name.chars : NULL, p->room));
        if (p->reference)
            TRY(plot_curve(p, "reference", p->room + p->rows));
    }
    if (!p->reference)
        return JF_OK;
    panel.title = "difference";
    jf_figure_panel(p->figure, &panel);
    for (size_t column = 0; column < p->columns; column++) {
        Label name = take_column(p, column);
        TRY(plot_curve(p, p->columns > 1 ? name.chars : NULL, p->room + 2 * p->rows));
    }
    return JF_OK;
}

/* Sets the panel's colours to span the finite numbers; evenly about 0 if that is asked, or suits
 * them. */
static void span_colours(jf_panel *panel, const double *numbers, size_t count, bool is_balanced) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        low = isfinite(numbers[i]) ? fmin(low, numbers[i]) : low;
        high = isfinite(numbers[i]) ? fmax(high, numbers[i]) : high;
    }
    double reach = fmax(-low, high);
    is_balanced |= is_signed_range(low, high);
    panel->low = low > high ? 0 : is_balanced ? -reach : low;
    panel->high = low > high ? 0 : is_balanced ? reach : high;
}

/* The output and its reference have the same colours. */
static void plot_colours(const Picture *p) {
    for (size_t column = 0; column < p->columns; column++) {
        Label name = take_column(p, column);
        const char *const titles[] = {name.chars, "reference", "difference"};
        jf_panel panel = {
            .x_label = p->x->name, .y_label = p->y->name, .equal_scales = p->equal_scales};
        for (size_t i = 0; i < (p->reference ? 3 : 1); i++) {
            const double *values = p->room + i * p->rows;
            if (p->reference && i != 1)
                span_colours(&panel, values, i ? p->rows : 2 * p->rows, i == 2);
            panel.title = titles[i];
            jf_figure_panel(p->figure, &panel);
            jf_plot_points(p->figure, p->rows, p->x->numbers, p->y->numbers, values);
        }
    }
}

/* [rows, columns] is one image, and [rows, columns, k] is k of them. */
static void plot_images(Picture p) {
    size_t height = p.rows, last = (size_t)p.output->shape[p.output->rank - 1];
    p.columns = p.output->rank > 2 && last <= MAX_COLUMNS ? last : 1;
    p.rows = jf_array_count(p.output) / p.columns;
    for (size_t image = 0; image < p.columns; image++) {
        Label name = take_column(&p, image);
        const char *const titles[] = {name.chars, "reference", "difference"};
        for (size_t i = 0; i < (p.reference ? 3 : 1); i++) {
            jf_figure_panel(p.figure,
                            &(jf_panel){.title = titles[i], .x_label = "column", .y_label = "row"});
            jf_plot_grid(p.figure, height, p.rows / height, NULL, NULL, p.room + i * p.rows);
        }
    }
}

static jf_status plot_over_coordinates(Picture p, jf_program *program) {
    Coordinates at;
    jf_status status = coordinates_find(&at, program, p.name, (int64_t)p.rows);
    coordinates_keep_varying(&at);
    if (!at.unknown && at.varying <= 2) {
        p.x = at.count > 0 ? &at.columns[0] : NULL;
        p.y = at.count > 1 ? &at.columns[1] : NULL;
    }
    p.equal_scales = draws_from_shapes(jf_program_graph(program));
    if (status == JF_OK && p.y)
        plot_colours(&p);
    else if (status == JF_OK)
        status = plot_curves(&p);
    coordinates_free(&at);
    return status;
}

static jf_status plot_array(Picture p, jf_program *program) {
    size_t count = jf_array_count(p.output);
    if (count <= 1)
        return JF_OK;
    bool is_one_row = p.output->shape[0] == 1;
    p.rows = is_one_row ? count : (size_t)p.output->shape[0];
    p.columns = count / p.rows;
    p.room = malloc(3 * count * sizeof *p.room);
    if (!p.room)
        return FAIL_MEMORY();
    jf_status status = JF_OK;
    if (p.columns > MAX_COLUMNS)
        plot_images(p);
    else
        status = is_one_row ? plot_curves(&p) : plot_over_coordinates(p, program);
    free(p.room);
    return status;
}

static void plot_named(jf_figure *figure, jf_program *program, const char *name,
                       const jf_array *reference) {
    if (!figure || figure->status != JF_OK)
        return;
    jf_array output;
    jf_status status = jf_program_get_array(program, name, &output);
    if (status == JF_OK && reference && jf_array_count(reference) != jf_array_count(&output))
        status = FAIL(JF_ERROR_SHAPE, "%s has %zu numbers, but its reference has %zu", name,
                      jf_array_count(&output), jf_array_count(reference));
    if (status == JF_OK)
        status = plot_array((Picture){figure, name, &output, reference ? reference->data : NULL},
                            program);
    figure_note(figure, status);
    jf_array_free(&output);
}

void jf_plot_output(jf_figure *figure, jf_program *program, const char *name) {
    plot_named(figure, program, name, NULL);
}

void jf_plot_comparison(jf_figure *figure, jf_program *program, const char *output,
                        const jf_array *reference) {
    if (figure)
        figure_note(figure, reference
                                ? array_check(reference)
                                : FAIL(JF_ERROR_ARGUMENT, "jf_plot_comparison: reference is NULL"));
    plot_named(figure, program, output, reference);
}
