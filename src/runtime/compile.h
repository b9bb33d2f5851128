/* A device's queue of compiles. They run on threads of our own: side by side, while the host goes
 * on, and never on a host's small stack. Only the thread that has the device calls these. */
#ifndef JF_RUNTIME_COMPILE_H
#define JF_RUNTIME_COMPILE_H

#include "runtime/backend.h"
#include "runtime/threads.h"

enum { MAX_COMPILERS = 16 };

typedef struct CompileJob CompileJob;

typedef struct {
    jf_device *device;
    pthread_t thread;
    enum { WORKER_ABSENT, WORKER_BUSY, WORKER_ENDED } state;
} CompileWorker;

/* All zeros is an empty queue. Workers live only while there are jobs to take. */
typedef struct {
    pid_t process; /* in which the lock and the workers exist */
    pthread_mutex_t lock;
    pthread_cond_t job_done;
    CompileJob *jobs; /* oldest first; only the device's thread changes the links */
    int job_count;
    bool halted; /* after a failure, so that a compiler that hangs is not started again and again */
    CompileWorker workers[MAX_COMPILERS];
} CompileQueue;

/* Queues a compile unless one with that key is there. One that is `needed` now goes before those
 * that are only foreseen. The texts are copied. */
jf_status compile_start(jf_device *device, Hash128 key, const char *name, const char *source,
                        bool needed);

/* Waits for a compile that was started, and takes it off the queue. The caller frees `binary`. */
jf_status compile_finish(jf_device *device, Hash128 key, Bytes *binary);

/* Waits for the compiles that are under way, and drops those that have not begun. Then gives each
 * result to `keep`, which may not free it, and empties the queue. */
void compile_stop(jf_device *device, void (*keep)(jf_device *device, Hash128 key, Bytes binary));

#endif
