/* The threads that run a kernel's blocks. The calling thread is one of them, and waits only for
 * blocks that another has begun, so a helper that is slow to wake, or lost in a fork, delays
 * nothing. */
#ifndef JF_RUNTIME_CPU_POOL_H
#define JF_RUNTIME_CPU_POOL_H

#include "runtime/backend.h"

typedef struct Pool Pool;

/* It starts its helpers when a launch first needs them. */
jf_status pool_create(Pool **pool, int threads);
void pool_destroy(Pool *pool);

jf_status pool_provide(Pool *pool, const Launch *launch);

/* Returns when all blocks are done. */
void pool_run(Pool *pool, const Launch *launch);

#endif
