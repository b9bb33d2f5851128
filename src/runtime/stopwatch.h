/* Times modules of one function on a store's data. What they assign goes to copies. */
#ifndef JF_RUNTIME_STOPWATCH_H
#define JF_RUNTIME_STOPWATCH_H

#include "runtime/store.h"

typedef struct {
    const Store *store;
    const Function *function;
    Lengths lengths;
    void *const *originals;
    void **addresses; /* by variable */
} Stopwatch;

/* The device must be entered. Close it after a failure too. */
jf_status stopwatch_open(Stopwatch *watch, const Store *store, const Request *request,
                         void *const *addresses);
void stopwatch_close(Stopwatch *watch);

/* Of one run among many. */
jf_status stopwatch_time(const Stopwatch *watch, const Module *module, double *seconds);

#endif
