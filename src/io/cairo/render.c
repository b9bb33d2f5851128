/* Laying a figure out: titles, axes, legends and colour bars. All sizes are in pixels. */
#include "io/cairo/canvas.h"
#include "io/fail.h"

#include <math.h>

enum {
    PANEL_WIDTH = 580,
    PANEL_HEIGHT = 450,
    HEADING_HEIGHT = 40,
    TICK_LENGTH = 5,
    BAR_WIDTH = 16,
    BAR_GAP = 12,
    TICK_TEXT = 13,
    LABEL_TEXT = 15,
    X_TICK_GAP = 65,
    Y_TICK_GAP = 40
};

static void stroke_line(cairo_t *cr, double x, double y, double dx, double dy, double grey) {
    cairo_set_source_rgb(cr, grey, grey, grey);
    cairo_move_to(cr, floor(x) + 0.5, floor(y) + 0.5);
    cairo_rel_line_to(cr, dx, dy);
    cairo_stroke(cr);
}

static void stroke_box(cairo_t *cr, double left, double top, double right, double bottom) {
    cairo_set_source_rgb(cr, 0.25, 0.25, 0.25);
    cairo_rectangle(cr, left - 0.5, top - 0.5, right - left + 1, bottom - top + 1);
    cairo_stroke(cr);
}

/* The room that a vertical axis needs beside it. */
static double axis_width(cairo_t *cr, Scale scale, const Label *label) {
    Ticks ticks = scale_ticks(scale, Y_TICK_GAP);
    double widest = 0;
    for (int i = 0; i < ticks.count; i++)
        widest = fmax(widest, text_width(cr, ticks.labels[i], TICK_TEXT));
    return ceil(widest) + TICK_LENGTH + 4 + (*label->chars ? LABEL_TEXT + 10 : 0);
}

/* `side` is -1 for labels on the left of x, and 1 for the right. */
static void draw_vertical_axis(cairo_t *cr, Scale scale, double x, int side, const Label *label) {
    Ticks ticks = scale_ticks(scale, Y_TICK_GAP);
    for (int i = 0; i < ticks.count; i++) {
        stroke_line(cr, x + 0.5 * side, ticks.pixels[i], side * TICK_LENGTH, 0, 0.25);
        draw_text(cr, x + side * (TICK_LENGTH + 4), ticks.pixels[i], ticks.labels[i],
                  (Style){TICK_TEXT, side < 0});
    }
    draw_text(cr, x + side * (axis_width(cr, scale, label) - 0.5 * LABEL_TEXT),
              (scale.start + scale.end) / 2, label->chars,
              (Style){LABEL_TEXT, 0.5, PANEL_HEIGHT - 60, .upright = true});
}

static Ticks horizontal_ticks(cairo_t *cr, Scale scale) {
    Ticks ticks = scale_ticks(scale, X_TICK_GAP);
    double gap = X_TICK_GAP;
    for (int i = 0; i < ticks.count; i++)
        gap = fmax(gap, text_width(cr, ticks.labels[i], TICK_TEXT) + 14);
    return scale_ticks(scale, gap);
}

static void draw_guides(cairo_t *cr, const Frame *frame) {
    Ticks across = horizontal_ticks(cr, frame->x), up = scale_ticks(frame->y, Y_TICK_GAP);
    for (int i = 0; i < across.count; i++)
        stroke_line(cr, across.pixels[i], frame->y.end, 0, frame->y.start - frame->y.end, 0.9);
    for (int i = 0; i < up.count; i++)
        stroke_line(cr, frame->x.start, up.pixels[i], frame->x.end - frame->x.start, 0, 0.9);
}

static void draw_axes(cairo_t *cr, const Panel *panel, const Frame *frame) {
    double middle = (frame->x.start + frame->x.end) / 2, bottom = frame->y.start;
    Ticks ticks = horizontal_ticks(cr, frame->x);
    stroke_box(cr, frame->x.start, frame->y.end, frame->x.end, bottom);
    for (int i = 0; i < ticks.count; i++) {
        stroke_line(cr, ticks.pixels[i], bottom, 0, TICK_LENGTH, 0.25);
        draw_text(cr, ticks.pixels[i], bottom + 17, ticks.labels[i], (Style){TICK_TEXT, 0.5});
    }
    draw_text(cr, middle, bottom + 40, panel->x_label.chars,
              (Style){LABEL_TEXT, 0.5, PANEL_WIDTH - 100});
    draw_text(cr, middle, frame->y.end - 17, panel->title.chars,
              (Style){LABEL_TEXT + 1, 0.5, PANEL_WIDTH - 100});
    draw_vertical_axis(cr, frame->y, frame->x.start, -1, &panel->y_label);
}

static void draw_colour_bar(cairo_t *cr, const Panel *panel, const Frame *frame) {
    double left = frame->x.end + BAR_GAP;
    for (int y = (int)frame->y.end; y < (int)frame->y.start; y++) {
        set_colour(cr, map_colour(frame->values, scale_value(frame->values, y + 0.5)));
        cairo_rectangle(cr, left, y, BAR_WIDTH, 1);
        cairo_fill(cr);
    }
    stroke_box(cr, left, frame->y.end, left + BAR_WIDTH, frame->y.start);
    draw_vertical_axis(cr, frame->values, left + BAR_WIDTH, 1, &panel->colour_label);
}

static size_t count_covered(const Panel *panel, const Frame *frame, cairo_rectangle_t box) {
    size_t covered = 0;
    for (const Plot *plot = panel->plots; plot < panel->plots + panel->plot_count; plot++) {
        for (size_t i = 0; plot->kind <= PLOT_MARKERS && i < plot->x.count;
             i += 1 + plot->x.count / 2000) {
            double x = scale_pixel(frame->x, plot->x.items[i]) - box.x;
            double y = scale_pixel(frame->y, plot->y.items[i]) - box.y;
            covered += x >= 0 && x <= box.width && y >= 0 && y <= box.height;
        }
    }
    return covered;
}

/* In the corner where it hides least. */
static cairo_rectangle_t place_legend(const Panel *panel, const Frame *frame, double width,
                                      double height) {
    cairo_rectangle_t best = {0};
    size_t fewest = SIZE_MAX;
    for (int corner = 0; corner < 4; corner++) {
        cairo_rectangle_t box = {corner % 2 ? frame->x.start + 8 : frame->x.end - 8 - width,
                                 corner / 2 ? frame->y.start - 8 - height : frame->y.end + 8, width,
                                 height};
        size_t covered = count_covered(panel, frame, box);
        best = covered < fewest ? box : best;
        fewest = covered < fewest ? covered : fewest;
    }
    return best;
}

static void draw_legend(cairo_t *cr, const Panel *panel, const Frame *frame) {
    double widest = 0, entries = 0;
    for (int i = 0; i < panel->plot_count; i++) {
        widest = fmin(260, fmax(widest, text_width(cr, panel->plots[i].label.chars, TICK_TEXT)));
        entries += *panel->plots[i].label.chars != '\0';
    }
    if (entries == 0)
        return;
    double pitch = fmin(19, (frame->y.start - frame->y.end - 24) / entries);
    cairo_rectangle_t box = place_legend(panel, frame, widest + 44, entries * pitch + 8);
    cairo_set_source_rgba(cr, 1, 1, 1, 0.85);
    cairo_rectangle(cr, box.x, box.y, box.width, box.height);
    cairo_fill(cr);
    double y = box.y + 4 + pitch / 2;
    for (int i = 0; i < panel->plot_count; i++) {
        if (!*panel->plots[i].label.chars)
            continue;
        set_colour(cr, line_colour(i));
        cairo_rectangle(cr, box.x + 6, round(y) - 1, 24, 3);
        cairo_fill(cr);
        draw_text(cr, box.x + 36, y, panel->plots[i].label.chars, (Style){TICK_TEXT, 0, widest});
        y += pitch;
    }
}

/* Shrinks a scale's pixels about their middle. */
static void shrink(Scale *scale, double factor) {
    double cut = trunc((scale->end - scale->start) * (1 - fmax(factor, 0.1)) / 2);
    scale->start += cut;
    scale->end -= cut;
}

static Frame place_frame(cairo_t *cr, const Panel *panel, double left, double top) {
    Frame frame = frame_of(panel);
    frame.y.start = frame.values.start = top + PANEL_HEIGHT - 60;
    frame.y.end = frame.values.end = top + 40;
    double bar = frame.coloured
                     ? BAR_GAP + BAR_WIDTH + axis_width(cr, frame.values, &panel->colour_label)
                     : 14;
    frame.x.start = left + 14 + fmax(56, axis_width(cr, frame.y, &panel->y_label));
    frame.x.end = left + PANEL_WIDTH - 14 - bar;
    if (panel->equal_scales && !panel->log_y) {
        double ratio = (frame.x.end - frame.x.start) / (frame.x.high - frame.x.low) /
                       ((frame.y.start - frame.y.end) / (frame.y.high - frame.y.low));
        shrink(ratio > 1 ? &frame.x : &frame.y, ratio > 1 ? 1 / ratio : ratio);
        frame.values.start = frame.y.start;
        frame.values.end = frame.y.end;
    }
    return frame;
}

static void draw_panel(cairo_t *cr, const Panel *panel, double left, double top) {
    Frame frame = place_frame(cr, panel, left, top);
    if (!frame.coloured)
        draw_guides(cr, &frame);
    draw_plots(cr, panel, &frame);
    draw_axes(cr, panel, &frame);
    draw_legend(cr, panel, &frame);
    if (frame.coloured)
        draw_colour_bar(cr, panel, &frame);
}

static cairo_status_t write_bytes(void *draft, const unsigned char *bytes, unsigned size) {
    return draft_write(draft, bytes, size) == JF_OK ? CAIRO_STATUS_SUCCESS
                                                    : CAIRO_STATUS_WRITE_ERROR;
}

jf_status figure_render(const jf_figure *figure, Draft *draft) {
    int count = figure->panel_count, top = *figure->title.chars ? HEADING_HEIGHT : 0;
    int columns = figure->columns > 0 ? figure->columns
                  : count <= 3        ? count
                                      : (int)ceil(sqrt(count));
    columns = columns < count ? columns : count;
    if (columns > 32 || (count + columns - 1) / columns > 32)
        return FAIL(JF_ERROR_LIMIT, "a figure has at most 32 panels across or down");
    int width = columns * PANEL_WIDTH,
        height = top + (count + columns - 1) / columns * PANEL_HEIGHT;
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *cr = cairo_create(surface);
    cairo_set_source_rgb(cr, 1, 1, 1);
    cairo_paint(cr);
    cairo_set_line_width(cr, 1);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cr, options);
    cairo_font_options_destroy(options);
    cairo_select_font_face(cr, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    draw_text(cr, width / 2.0, 24, figure->title.chars, (Style){18, 0.5, width - 20, .bold = true});
    for (int i = 0; i < count; i++) {
        int row = i / columns, column = i % columns;
        draw_panel(cr, figure->panels[i], column * PANEL_WIDTH, top + row * PANEL_HEIGHT);
    }
    cairo_status_t status = cairo_status(cr);
    cairo_destroy(cr);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_write_to_png_stream(surface, write_bytes, draft);
    cairo_surface_destroy(surface);
    if (status == CAIRO_STATUS_SUCCESS || status == CAIRO_STATUS_WRITE_ERROR)
        return status == CAIRO_STATUS_SUCCESS ? JF_OK : JF_ERROR_IO;
    return FAIL(status == CAIRO_STATUS_NO_MEMORY ? JF_ERROR_MEMORY : JF_ERROR_UNAVAILABLE,
                "Cairo: %s", cairo_status_to_string(status));
}
