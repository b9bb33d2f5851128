/* Drawing the data of a panel. */
#include "io/cairo/canvas.h"

#include <math.h>

static void widen(Scale *scale, double value) {
    double place = scale->logarithmic ? log10(value) : value;
    if (!isfinite(place))
        return;
    scale->low = fmin(scale->low, fmax(place, -1e300));
    scale->high = fmax(scale->high, fmin(place, 1e300));
}

/* Where cell i of a grid starts, halfway between the centres; i may be one past the last. */
static double cell_edge(Numbers centres, size_t i) {
    const double *c = centres.items;
    if (centres.count == 1)
        return c[0] - 0.5 + (double)i;
    return i == 0               ? 1.5 * c[0] - 0.5 * c[1]
           : i == centres.count ? 1.5 * c[i - 1] - 0.5 * c[i - 2]
                                : 0.5 * c[i - 1] + 0.5 * c[i];
}

static void cover(Scale *scale, Numbers numbers, bool cells) {
    for (size_t i = 0; i < numbers.count + cells; i++)
        widen(scale, cells ? cell_edge(numbers, i) : numbers.items[i]);
}

static void settle(Scale *scale, double margin) {
    if (scale->low > scale->high)
        *scale = (Scale){0, 1, .logarithmic = scale->logarithmic};
    double size = fmax(fabs(scale->low), fabs(scale->high)), span = scale->high - scale->low;
    double pad = span > 1e-12 * size && span > 1e-290 ? margin * span
                 : size > 1e-290                      ? 0.05 * size
                                                      : 1;
    scale->low -= pad;
    scale->high += pad;
}

Frame frame_of(const Panel *panel) {
    const Scale empty = {INFINITY, -INFINITY};
    Frame frame = {empty, empty, empty};
    frame.y.logarithmic = panel->log_y;
    bool grids = false, points = false, markers = false;
    for (const Plot *plot = panel->plots; plot < panel->plots + panel->plot_count; plot++) {
        cover(&frame.x, plot->x, plot->kind == PLOT_GRID);
        cover(&frame.y, plot->y, plot->kind == PLOT_GRID);
        cover(&frame.values, plot->values, false);
        grids |= plot->kind == PLOT_GRID;
        points |= plot->kind == PLOT_POINTS;
        markers |= plot->kind == PLOT_MARKERS;
    }
    frame.coloured = grids || points;
    double low = frame.values.low, high = frame.values.high;
    if (is_signed_range(low, high))
        frame.values = (Scale){-fmax(-low, high), fmax(-low, high)};
    bool stated = panel->low < panel->high;
    if (stated) {
        Scale *scale = frame.coloured ? &frame.values : &frame.y;
        *scale = (Scale){INFINITY, -INFINITY, .logarithmic = scale->logarithmic};
        widen(scale, panel->low);
        widen(scale, panel->high);
    }
    settle(&frame.x, points || markers ? 0.02 : 0);
    settle(&frame.y, points || markers ? 0.02 : grids || stated ? 0 : 0.04);
    settle(&frame.values, 0);
    return frame;
}

/* Finds the cell that holds a value, and leaves `*cell` alone if none does. */
static bool find_cell(Numbers centres, double value, size_t *cell) {
    size_t low = 0, high = centres.count;
    double sign = cell_edge(centres, 0) < cell_edge(centres, high) ? 1 : -1;
    if (!(sign * value >= sign * cell_edge(centres, 0) &&
          sign * value <= sign * cell_edge(centres, high)))
        return false;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(sign * cell_edge(centres, middle) <= sign * value ? &low : &high) = middle;
    }
    *cell = low;
    return true;
}

/* Pixel by pixel, so that the work does not grow with the grid and no seams show. */
static void draw_grid(cairo_t *cr, const Plot *plot, const Frame *frame) {
    cairo_surface_t *surface = cairo_get_target(cr);
    cairo_surface_flush(surface);
    unsigned char *pixels = cairo_image_surface_get_data(surface);
    for (int y = (int)frame->y.end; pixels && y < (int)frame->y.start; y++) {
        uint32_t *line =
            (uint32_t *)(pixels + (size_t)y * (size_t)cairo_image_surface_get_stride(surface));
        size_t row, column;
        if (!find_cell(plot->y, scale_value(frame->y, y + 0.5), &row))
            continue;
        for (int x = (int)frame->x.start; x < (int)frame->x.end; x++) {
            if (!find_cell(plot->x, scale_value(frame->x, x + 0.5), &column))
                continue;
            double value = plot->values.items[row * plot->x.count + column];
            Colour c = map_colour(frame->values, value);
            if (isfinite(value))
                line[x] = (uint32_t)(lround(255 * c.red) << 16 | lround(255 * c.green) << 8 |
                                     lround(255 * c.blue));
        }
    }
    cairo_surface_mark_dirty(surface);
}

static void draw_points(cairo_t *cr, const Plot *plot, const Frame *frame) {
    double area = (frame->x.end - frame->x.start) * (frame->y.start - frame->y.end);
    double radius = fmax(1, fmin(6, 0.6 * sqrt(area / (double)plot->values.count)));
    for (size_t i = 0; i < plot->values.count; i++) {
        double x = scale_pixel(frame->x, plot->x.items[i]),
               y = scale_pixel(frame->y, plot->y.items[i]);
        if (!isfinite(x + y + plot->values.items[i]))
            continue;
        set_colour(cr, map_colour(frame->values, plot->values.items[i]));
        if (radius > 1)
            cairo_arc(cr, x, y, radius, 0, 2 * M_PI);
        else
            cairo_rectangle(cr, round(x) - 1, round(y) - 1, 2, 2);
        cairo_fill(cr);
    }
}

static void draw_markers(cairo_t *cr, const Plot *plot, const Frame *frame) {
    double radius = plot->x.count > 2000 ? 1 : 1.6;
    for (size_t i = 0; i < plot->x.count; i++) {
        double x = scale_pixel(frame->x, plot->x.items[i]),
               y = scale_pixel(frame->y, plot->y.items[i]);
        if (isfinite(x + y))
            cairo_arc(cr, x, y, radius, 0, 2 * M_PI);
        cairo_fill(cr);
    }
}

/* Points that follow each other within a pixel's width are drawn by their extremes. */
static void draw_line(cairo_t *cr, const Plot *plot, const Frame *frame) {
    for (size_t i = 0; i < plot->x.count;) {
        double x = scale_pixel(frame->x, plot->x.items[i]),
               y = scale_pixel(frame->y, plot->y.items[i]);
        i++;
        if (isnan(x + y)) {
            cairo_new_sub_path(cr);
            continue;
        }
        double top = y, bottom = y, last = y;
        for (; i < plot->x.count && fabs(scale_pixel(frame->x, plot->x.items[i]) - x) < 0.5; i++) {
            double next = scale_pixel(frame->y, plot->y.items[i]);
            if (isnan(next))
                break;
            top = fmin(top, last = next);
            bottom = fmax(bottom, next);
        }
        const double visits[] = {y, top, bottom, last};
        for (int k = 0; k < 4; k++)
            cairo_line_to(cr, x, visits[k]);
    }
    cairo_stroke(cr);
}

void draw_plots(cairo_t *cr, const Panel *panel, const Frame *frame) {
    static void (*const draw[])(cairo_t *, const Plot *,
                                const Frame *) = {[PLOT_LINE] = draw_line,
                                                  [PLOT_MARKERS] = draw_markers,
                                                  [PLOT_GRID] = draw_grid,
                                                  [PLOT_POINTS] = draw_points};
    cairo_save(cr);
    cairo_rectangle(cr, frame->x.start, frame->y.end, frame->x.end - frame->x.start,
                    frame->y.start - frame->y.end);
    cairo_clip(cr);
    cairo_set_line_width(cr, 1.8);
    cairo_set_line_cap(cr, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    for (int i = 0; i < panel->plot_count; i++) {
        const Plot *plot = &panel->plots[i];
        set_colour(cr, line_colour(i));
        draw[plot->kind](cr, plot, frame);
    }
    cairo_restore(cr);
}
