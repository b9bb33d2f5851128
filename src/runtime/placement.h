/* Where a function's variables lie for a run.
 *
 * Kernels assume that distinct variables share no memory, but a caller may bind an output over an
 * input, as in state = f(state). Such an output takes a detour: it is written to spare memory and
 * copied into place after the run. */
#ifndef JF_RUNTIME_PLACEMENT_H
#define JF_RUNTIME_PLACEMENT_H

#include "runtime/store.h"

typedef struct {
    int variable;
    bool read, written;
    bool detoured;
    jf_buffer *spare;
} Use;

typedef struct {
    Use *uses; /* one for each variable that the function touches */
    int count;
    void **addresses; /* by variable */
    bool unaligned, detoured;
    jf_buffer **held;
    int held_count;
} Placement;

/* Free it after a failure too. */
jf_status placement_create(Placement *placement, const Function *function);
void placement_free(Placement *placement);

/* Follows the store, in which each of the variables has a buffer. */
jf_status placement_update(Placement *placement, const Store *store);

/* Keeps those of the buffers in use that are not the caller's until the placement is freed, even if
 * sizes change. */
jf_status placement_hold(Placement *placement, const Store *store);

/* Copies the detoured outputs into place. */
jf_status placement_finish_run(const Placement *placement, const Store *store);

/* Whether any of the buffers that the store has so far would make the placement unaligned. */
bool placement_foresees_unaligned(const Placement *placement, const Store *store);

#endif
