/* Tuning: timing a request's most promising schedules on the device, and remembering the fastest.
 */
#ifndef JF_RUNTIME_TUNING_H
#define JF_RUNTIME_TUNING_H

#include "fuse/request.h"
#include "runtime/store.h"
#include "support/text.h"

enum { USUAL_TRIES = 8 };

/* What a program and its trainers have tuned. All zeros is none, and tunes nothing.
 *
 * As text, each is a line "# tuned KEY" followed by a schedule, whose comments say what was timed.
 * The key is a hash of the GPU and of the kernels that the cost model would choose. */
struct Tunings {
    int tries; /* how many schedules to time for a kernel */
    char *text;
};

void tunings_free(Tunings *tunings);

/* Adds those of a text, which win over any with the same key. */
jf_status tunings_add(Tunings *tunings, const char *text);

/* Gives a request the schedule that is known for it, if the store's tunings or the disk have one.
 * Otherwise, given the `addresses` of its variables, it finds one if the store is to be tuned. No
 * variable changes. Call it inside arena_try(), with the device entered if there are addresses. */
jf_status tune_request(Arena *arena, const Store *store, void *const *addresses, Request *request);

#endif
