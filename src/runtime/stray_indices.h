/* Reports indices that were out of range. A kernel uses row 0 instead, and notes the index in a
 * variable, which the host reads once it has to wait for the device anyway. */
#ifndef JF_RUNTIME_STRAY_INDICES_H
#define JF_RUNTIME_STRAY_INDICES_H

#include "runtime/store.h"

typedef struct {
    PendingCheck pending;
    const Store *store;
    const Function *function;
    const Sizes *sizes;
    bool any; /* the function has indices to check */
} IndexWatch;

IndexWatch index_watch(const Store *store, const Function *function, const Sizes *sizes);

/* After a run. On the CPU it reports at once. */
jf_status index_watch_ran(IndexWatch *watch);

#endif
