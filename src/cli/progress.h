/* Training's progress on standard error: a bar on a terminal, and otherwise a line now and then. */
#ifndef JF_CLI_PROGRESS_H
#define JF_CLI_PROGRESS_H

#include <jetfuse/train.h>

/* Of one stage. Times are those of seconds_now(). */
typedef struct {
    bool quiet, on_terminal;
    double started, shown;
    double first_look; /* which comes after compiling, so the speed is measured from it */
    int64_t first_step;
} Display;

Display display_start(bool quiet);
void display_update(Display *display, const jf_progress *progress);

/* Wipes the bar, so that something else can be printed. */
void display_clear(const Display *display);

/* The line that stays: what the stage reached, and why it stopped. */
void display_finish(const Display *display, const jf_progress *progress, const char *reason);

#endif
