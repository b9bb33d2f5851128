#include "runtime/threads.h"

#include "support/error.h"
#include "support/integer.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>

enum { STACK_BYTES = 16 << 20 };

bool thread_start(pthread_t *thread, void *(*run)(void *context), void *context) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(faults); i++) /* so that the host's crash handler still runs */
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = pthread_create(thread, &attributes, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

typedef struct {
    jf_status (*run)(void *context);
    void *context;
    jf_status status;
    char error[ERROR_TEXT_SIZE];
} Call;

static void *make_call(void *context) {
    Call *call = context;
    call->status = call->run(call->context);
    snprintf(call->error, sizeof call->error, "%s", jf_last_error());
    return NULL;
}

jf_status run_on_thread(jf_status (*run)(void *context), void *context) {
    Call call = {run, context};
    pthread_t thread;
    if (!thread_start(&thread, make_call, &call))
        return FAIL(JF_ERROR_MEMORY, "out of memory or threads: cannot start a thread");
    pthread_join(thread, NULL);
    return call.status == JF_OK ? JF_OK : FAIL(call.status, "%s", call.error);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
