#include "runtime/compile.h"

#include "runtime/device.h"
#include "runtime/processors.h"
#include "runtime/threads.h"
#include "support/error.h"
#include "support/integer.h"

#include <stdio.h>

enum { MAX_COMPILERS = 16 };

typedef struct {
    jf_status (*run)(void *context, int index);
    void *context;
    int count;

    pthread_mutex_t lock; /* of the rest */
    int next, failed;     /* `failed` is `count` while nothing has */
    jf_status status;
    char error[ERROR_TEXT_SIZE];
} Batch;

static void *work(void *context) {
    Batch *batch = context;
    pthread_mutex_lock(&batch->lock);
    while (batch->next < batch->count && batch->status == JF_OK) {
        int index = batch->next++;
        pthread_mutex_unlock(&batch->lock);
        jf_status status = batch->run(batch->context, index);
        pthread_mutex_lock(&batch->lock);
        if (status != JF_OK && index < batch->failed) {
            batch->failed = index;
            batch->status = status;
            snprintf(batch->error, sizeof batch->error, "%s", jf_last_error());
        }
    }
    pthread_mutex_unlock(&batch->lock);
    return NULL;
}

jf_status run_on_threads(int count, jf_status (*run)(void *context, int index), void *context) {
    Batch batch = {run, context, count, PTHREAD_MUTEX_INITIALIZER, .failed = count};
    pthread_t threads[MAX_COMPILERS];
    int wanted = min_int(min_int(count, processor_count()), MAX_COMPILERS), started = 0;
    while (started < wanted && thread_start(&threads[started], work, &batch))
        started++;
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_mutex_destroy(&batch.lock);
    if (started == 0)
        return FAIL(JF_ERROR_MEMORY, "out of memory or threads: cannot start a thread to compile");
    return batch.status == JF_OK ? JF_OK : FAIL(batch.status, "%s", batch.error);
}

typedef struct {
    const jf_device *device;
    CompileJob *jobs;
} Compilation;

static jf_status compile_one(void *context, int index) {
    const Compilation *compilation = context;
    const jf_device *device = compilation->device;
    CompileJob *job = &compilation->jobs[index];
    return device->backend->compile(device, job->code->name, job->source, &job->binary);
}

jf_status compile_side_by_side(jf_device *device, CompileJob *jobs, int count) {
    if (device->backend->load_compiler)
        TRY(device->backend->load_compiler(device));
    return run_on_threads(count, compile_one, &(Compilation){device, jobs});
}
