/* Threads of the library's own, and the clock. */
#ifndef JF_RUNTIME_THREADS_H
#define JF_RUNTIME_THREADS_H

#include <jetfuse/base.h>
#include <pthread.h>

/* The thread has a large stack, whatever the host's default, and takes none of the
 * host's signals. */
bool thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

/* Calls `run` on such a thread, waits, and returns its status with its error text. */
jf_status run_on_thread(jf_status (*run)(void *context), void *context);

/* Of a monotonic clock. */
double seconds_now(void);

#endif
