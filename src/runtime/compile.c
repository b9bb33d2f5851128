#include "runtime/compile.h"

#include "runtime/device.h"
#include "runtime/processors.h"
#include "support/error.h"
#include "support/integer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct CompileJob {
    CompileJob *next;
    Hash128 key;
    enum { JOB_QUEUED, JOB_RUNNING, JOB_DONE } state;
    bool needed, foreseen;
    const char *source;

    /* The worker's while the job runs. */
    jf_status status;
    Bytes binary;
    char error[ERROR_TEXT_SIZE];

    char name[]; /* the source follows it */
};

/* A forked child has the jobs but no workers, and perhaps a lock that one of them held. */
static CompileQueue *lock_queue(jf_device *device) {
    CompileQueue *queue = &device->compiles;
    if (queue->process != getpid()) {
        *queue = (CompileQueue){getpid(), PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                queue->jobs, queue->job_count};
        for (CompileJob *job = queue->jobs; job; job = job->next) {
            if (job->state == JOB_RUNNING) {
                job->state = JOB_QUEUED;
                job->binary = (Bytes){0};
            }
        }
    }
    pthread_mutex_lock(&queue->lock);
    return queue;
}

/* ---- Workers ---- */

static CompileJob *next_job(const CompileQueue *queue) {
    CompileJob *oldest = NULL;
    for (CompileJob *job = queue->halted ? NULL : queue->jobs; job; job = job->next) {
        if (job->state == JOB_QUEUED && job->needed)
            return job;
        oldest = !oldest && job->state == JOB_QUEUED ? job : oldest;
    }
    return oldest;
}

static void *work(void *context) {
    CompileWorker *worker = context;
    const jf_device *device = worker->device;
    CompileQueue *queue = &worker->device->compiles;
    pthread_mutex_lock(&queue->lock);
    for (CompileJob *job; (job = next_job(queue));) {
        job->state = JOB_RUNNING;
        pthread_mutex_unlock(&queue->lock);
        job->status = device->backend->compile(device, job->name, job->source, &job->binary);
        snprintf(job->error, sizeof job->error, "%s", jf_last_error());
        pthread_mutex_lock(&queue->lock);
        job->state = JOB_DONE;
        queue->halted |= job->status != JF_OK;
        pthread_cond_signal(&queue->job_done);
    }
    worker->state = WORKER_ENDED;
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

/* Joins the workers that have ended, and starts one for each job that lacks one, up to the number
 * of processors. Says whether any is busy. */
static bool staff(jf_device *device, CompileQueue *queue) {
    int unfinished = 0, busy = 0;
    for (const CompileJob *job = queue->jobs; job && !queue->halted; job = job->next)
        unfinished += job->state != JOB_DONE;
    CompileWorker *const end = queue->workers + MAX_COMPILERS;
    for (CompileWorker *worker = queue->workers; worker < end; worker++) {
        if (worker->state == WORKER_ENDED) {
            pthread_join(worker->thread, NULL);
            worker->state = WORKER_ABSENT;
        }
        busy += worker->state == WORKER_BUSY;
    }
    int wanted = unfinished > busy ? min_int(unfinished, processor_count()) : 0;
    for (CompileWorker *worker = queue->workers; worker < end && busy < wanted; worker++) {
        if (worker->state == WORKER_BUSY)
            continue;
        worker->device = device;
        if (!thread_start(&worker->thread, work, worker))
            break;
        worker->state = WORKER_BUSY;
        busy++;
    }
    return busy > 0;
}

/* ---- Jobs ---- */

/* The link that leads to the job, or the NULL that ends the list. */
static CompileJob **link_to(CompileQueue *queue, Hash128 key) {
    CompileJob **link = &queue->jobs;
    while (*link && memcmp(&(*link)->key, &key, sizeof key) != 0)
        link = &(*link)->next;
    return link;
}

static CompileJob *job_create(Hash128 key, const char *name, const char *source, bool needed) {
    size_t name_size = strlen(name) + 1, source_size = strlen(source) + 1;
    CompileJob *job = calloc(1, sizeof *job + name_size + source_size);
    if (job) {
        job->key = key;
        job->foreseen = !needed;
        memcpy(job->name, name, name_size);
        job->source = memcpy(job->name + name_size, source, source_size);
    }
    return job;
}

static void remove_job(CompileQueue *queue, CompileJob **link) {
    CompileJob *job = *link;
    *link = job->next;
    queue->job_count--;
    free(job->binary.data);
    free(job);
}

jf_status compile_start(jf_device *device, Hash128 key, const char *name, const char *source,
                        bool needed) {
    if (device->backend->load_compiler)
        TRY(device->backend->load_compiler(device));
    CompileQueue *queue = lock_queue(device);
    CompileJob **link = link_to(queue, key);
    if (!*link && (*link = job_create(key, name, source, needed)))
        queue->job_count++;
    if (*link)
        (*link)->needed |= needed;
    staff(device, queue);
    pthread_mutex_unlock(&queue->lock);
    return *link ? JF_OK : FAIL_MEMORY();
}

jf_status compile_finish(jf_device *device, Hash128 key, Bytes *binary) {
    CompileQueue *queue = lock_queue(device);
    CompileJob **link = link_to(queue, key), *job = *link;
    for (;;) {
        queue->halted &= job->state != JOB_QUEUED; /* some other job's failure is not this one's */
        if (!staff(device, queue) || job->state == JOB_DONE)
            break;
        pthread_cond_wait(&queue->job_done, &queue->lock);
    }
    jf_status status =
        job->state != JOB_DONE
            ? FAIL(JF_ERROR_MEMORY, "out of memory or threads: cannot start a thread to compile")
        : job->status != JF_OK ? FAIL(job->status, "%s", job->error)
                               : JF_OK;
    device->counters[JF_COMPILES] += status == JF_OK;
    device->counters[JF_COMPILED_AHEAD] += status == JF_OK && job->foreseen;
    *binary = job->binary;
    job->binary = (Bytes){0};
    remove_job(queue, link);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

void compile_stop(jf_device *device, void (*keep)(jf_device *device, Hash128 key, Bytes binary)) {
    CompileQueue *queue = lock_queue(device);
    queue->halted = true;
    pthread_t threads[MAX_COMPILERS];
    int count = 0;
    for (int i = 0; i < MAX_COMPILERS; i++)
        if (queue->workers[i].state != WORKER_ABSENT)
            threads[count++] = queue->workers[i].thread;
    pthread_mutex_unlock(&queue->lock);
    while (count > 0)
        pthread_join(threads[--count], NULL);

    memset(queue->workers, 0, sizeof queue->workers);
    queue->halted = false;
    while (queue->jobs) {
        const CompileJob *job = queue->jobs;
        if (job->state == JOB_DONE && job->status == JF_OK) {
            device->counters[JF_COMPILES]++;
            keep(device, job->key, job->binary);
        }
        remove_job(queue, &queue->jobs);
    }
}
