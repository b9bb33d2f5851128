#include "cli/progress.h"

#include "cli/options.h"
#include "cli/process.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double BAR_PERIOD = 0.1, LINE_PERIOD = 10;
static const char CLEAR_LINE[] = "\r\033[K";

enum { BAR_WIDTH = 20, DEFAULT_COLUMNS = 80 };

typedef struct {
    char chars[512];
} Line;

#define APPEND(line, ...)                                                                        \
    snprintf((line)->chars + strlen((line)->chars), sizeof(line)->chars - strlen((line)->chars), \
             __VA_ARGS__)

Display display_start(bool quiet) {
    Display display = {quiet, !quiet && isatty(STDERR_FILENO), seconds_now()};
    display.shown = display.on_terminal ? 0 : display.started;
    if (display.on_terminal)
        fputs("compiling", stderr);
    return display;
}

static int terminal_columns(void) {
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? size.ws_col : DEFAULT_COLUMNS;
}

static void append_bar(Line *line, const jf_progress *progress) {
    double filled = BAR_WIDTH * (double)progress->stage_step / (double)progress->stage->steps;
    APPEND(line, "[");
    for (int i = 1; i <= BAR_WIDTH; i++)
        APPEND(line, "%c", i <= filled ? '#' : '.');
    APPEND(line, "] ");
}

static void append_time_left(Line *line, const Display *display, const jf_progress *progress) {
    int64_t timed = progress->stage_step - display->first_step;
    if (timed <= 0)
        return;
    double each = (display->shown - display->first_look) / (double)timed;
    double left = each * (double)(progress->stage->steps - progress->stage_step);
    APPEND(line, left < 120 ? ", %.0f s left" : ", %.0f min left", left < 120 ? left : left / 60);
}

static void append_loss(Line *line, const jf_progress *progress) {
    APPEND(line, ", loss %.4e", progress->loss);
    for (int i = 0; i < progress->term_count; i++)
        APPEND(line, "%s%s %.2e", i ? ", " : " (", progress->term_names[i], progress->terms[i]);
    APPEND(line, "%s", progress->term_count ? ")" : "");
    for (int i = 0; i < progress->metric_count; i++)
        if (!isnan(progress->metrics[i]))
            APPEND(line, ", %s %.2e", progress->metric_names[i], progress->metrics[i]);
}

static Line line_start(const jf_progress *progress) {
    Line line = {""};
    if (progress->window_count > 1)
        APPEND(&line, "window %d/%d, ", progress->window + 1, progress->window_count);
    APPEND(&line, "%s", OPTIMIZER_NAMES[progress->stage->optimizer]);
    return line;
}

void display_update(Display *display, const jf_progress *progress) {
    double now = seconds_now();
    if (display->first_look == 0) {
        display->first_look = now;
        display->first_step = progress->stage_step;
    }
    if (display->quiet || now - display->shown < (display->on_terminal ? BAR_PERIOD : LINE_PERIOD))
        return;
    display->shown = now;
    Line line = line_start(progress);
    APPEND(&line, " ");
    if (display->on_terminal)
        append_bar(&line, progress);
    APPEND(&line, "%" PRId64 "/%" PRId64, progress->stage_step, progress->stage->steps);
    append_time_left(&line, display, progress);
    append_loss(&line, progress);
    if (display->on_terminal)
        fprintf(stderr, "%s%.*s", CLEAR_LINE, terminal_columns() - 1, line.chars);
    else
        fprintf(stderr, "%s\n", line.chars);
}

void display_clear(const Display *display) {
    if (display->on_terminal)
        fputs(CLEAR_LINE, stderr);
}

void display_finish(const Display *display, const jf_progress *progress, const char *reason) {
    if (display->quiet)
        return;
    Line line = {""};
    append_loss(&line, progress);
    fprintf(stderr, "%s: %" PRId64 " step%s, %.2f s%s; %s\n", line_start(progress).chars,
            progress->stage_step, progress->stage_step == 1 ? "" : "s",
            seconds_now() - display->started, line.chars, reason);
    if (progress->best_step)
        fprintf(stderr, "kept the parameters of step %" PRId64 ", where %s was %.4e\n",
                progress->best_step, progress->stage->best, progress->best);
}
