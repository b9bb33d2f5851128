/* The routine for one row: which values are known at export, and the order of the others. */
#ifndef JF_EXPORT_ROUTINE_H
#define JF_EXPORT_ROUTINE_H

#include "export/interface.h"

typedef struct {
    Ref ref;
    bool varies;         /* with the arguments, or it has rows */
    const void *numbers; /* of one that does not, if the routine reads it: reals, or int64_t */

    int group;      /* pointwise values of one shape share a group, which is one loop */
    int last_group; /* that reads its memory, through views too; that of the outputs comes last */
} Step;

typedef struct {
    const Interface *interface;
    Step *steps;        /* by position in the function's nodes */
    LIST(Step *) order; /* of those that vary */
    int group_count;
} Routine;

/* Computes what does not vary, from the store's parameters and data. */
const Routine *routine_create(const Interface *interface, Store *store);

static inline const Step *step_of(const Routine *routine, Ref ref) {
    return &routine->steps[ref_position(routine->interface->function->nodes, ref)];
}

#endif
