/* Pieces of code that repeat, as the layers of a network do, become a loop.
 *
 * Two pieces are the same if their text is, once names and operands are left out. Compiling takes
 * time in proportion to a kernel's length, and a GPU that runs through a long one only once waits
 * for its instructions. */
#ifndef JF_CODEGEN_REPEATS_H
#define JF_CODEGEN_REPEATS_H

#include "codegen/emitter.h"

/* `turns` times the same `period` pieces, from position `first` on. */
typedef struct {
    int first, period, turns;
} Run;

/* Fill in the first three or four fields. */
typedef struct {
    void (*emit)(void *context, int piece);
    void *context;
    const char *counter; /* the name of a loop's */

    /* Optional. If only one piece ever runs, it gives an expression for which of `count` that may
     * be, and that takes the place of a loop. */
    const char *(*pick)(void *context, const int *pieces, int count);

    int *order;         /* the piece at each position */
    Operands *operands; /* by piece */
    LIST(Run) runs;
} Repeats;

typedef enum { IN_ORDER, IN_ANY_ORDER } Ordering;

/* Cuts pieces 0 .. count - 1 into runs. A piece may not look for repeats itself. */
void find_repeats(Emitter *e, Repeats *repeats, int count, Ordering ordering);

void emit_run(Emitter *e, const Repeats *repeats, Run run);

/* Both, for all runs. */
void emit_repeats(Emitter *e, Repeats repeats, int count, Ordering ordering);

#endif
