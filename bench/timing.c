/* As in peers.py, a figure is the median wall time of one step in five long runs, each of which
 * waits only at its end. */
#include "bench.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { ROUND = 10, RUNS = 5, COPY_COUNT = 1 << 26, SMALL_BATCH = 200, LOGGED_STEPS = 100 };
static const double run_seconds = 0.04;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

typedef jf_status (*Work)(void *subject, int64_t steps);

static jf_status time_once(Work work, void *subject, int64_t steps, double *seconds) {
    double start = seconds_now();
    jf_status status = work(subject, steps);
    *seconds = seconds_now() - start;
    return status;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static jf_status time_step(Work work, void *subject, double *microseconds) {
    double seconds[RUNS];
    TRY(work(subject, 1));
    TRY(time_once(work, subject, 1, seconds));
    int64_t steps = 1;
    if (seconds[0] < run_seconds) {
        TRY(work(subject, ROUND));
        TRY(time_once(work, subject, ROUND, seconds));
        steps = ROUND * (int64_t)fmax(1, run_seconds / seconds[0]);
    }
    for (int i = 0; i < RUNS; i++)
        TRY(time_once(work, subject, steps, &seconds[i]));
    qsort(seconds, RUNS, sizeof *seconds, compare_numbers);
    *microseconds = 1e6 * seconds[RUNS / 2] / (double)steps;
    return JF_OK;
}

void report_figure(Report *report, const char *name, int64_t rows, const char *peer,
                   double figure) {
    if (report->json && isfinite(figure))
        fprintf(report->json, "%s \"%s %" PRId64 " %s\": %.9g", report->entries++ ? ",\n" : "\n",
                name, rows, peer, figure);
}

static void report_detail(Report *report, const Job *job, const char *detail, double figure) {
    char key[64];
    snprintf(key, sizeof key, "%s %s", job->mode->peer, detail);
    report_figure(report, job->name, job->rows, key, figure);
}

void report_heading(void) {
    printf("%-14s %8s %-8s %11s %8s %12s %8s\n", "case", "rows", "mode", "us per step", "launches",
           "workspace MB", "error");
}

static jf_status print_profile(Job *job) {
    enum { MOST_SHOWN = 8 };
    TRY(jf_device_set_profiling(job->device, true));
    TRY(job_run(job, ROUND));
    const jf_kernel_profile *kernel;
    for (int i = 0; i < MOST_SHOWN && (kernel = jf_device_profile(job->device, i)); i++)
        printf("    %-24s %10.1f us, %" PRId64
               " x %d threads, %d registers, %d B local, %d B shared\n",
               kernel->name, 1e6 * kernel->seconds / (double)kernel->launches, kernel->blocks,
               kernel->threads, kernel->registers, kernel->local_bytes, kernel->shared_bytes);
    return jf_device_set_profiling(job->device, false);
}

static jf_status run_steps(void *job, int64_t steps) { return job_run(job, steps); }

jf_status time_job(Report *report, Job *job) {
    double microseconds;
    TRY(time_step(run_steps, job, &microseconds));
    int64_t before = jf_device_counter(job->device, JF_LAUNCHES);
    int64_t counted = microseconds < 1e6 * run_seconds ? ROUND : 1;
    TRY(job_run(job, counted));
    double launches =
        (double)(jf_device_counter(job->device, JF_LAUNCHES) - before) / (double)counted;
    if (job->trainer) /* steps after a loss that is not finite would not count */
        TRY(jf_trainer_sync(job->trainer));
    double workspace =
        (double)(jf_device_counter(job->device, JF_BYTES_HELD) - data_bytes(job->program));

    bool wrong = job->error > job->mode->tolerance;
    printf("%-14s %8" PRId64 " %-8s %11.1f %8.3g %12.2f %8.1e%s\n", job->name, job->rows,
           job->mode->name, microseconds, launches, workspace / 1e6, job->error,
           wrong ? " WRONG" : "");
    fputs(jf_program_tunings(job->program), stdout);
    if (report->profile)
        TRY(print_profile(job));
    if (wrong)
        return jf_set_error(JF_ERROR_NUMERIC, "the result is wrong, so its time is not recorded");
    report_figure(report, job->name, job->rows, job->mode->peer, microseconds);
    report_detail(report, job, "launches", launches);
    report_detail(report, job, "workspace", workspace);
    report_detail(report, job, "error", job->error);
    return JF_OK;
}

static jf_status time_extra(Report *report, const char *name, int64_t rows, Work work,
                            void *subject) {
    double microseconds;
    TRY(time_step(work, subject, &microseconds));
    printf("%-14s %8" PRId64 " %-8s %11.1f\n", name, rows, "exact", microseconds);
    report_figure(report, name, rows, "jetfuse", microseconds);
    return JF_OK;
}

typedef struct {
    jf_device *device;
    jf_buffer *from, *to;
} Copy;

static jf_status copy_buffers(void *subject, int64_t steps) {
    const Copy *copy = subject;
    /* Back and forth, since reading pages that were never written would flatter the CPU. */
    for (int64_t i = 0; i < steps; i++)
        TRY(i % 2 ? jf_buffer_copy(copy->from, copy->to) : jf_buffer_copy(copy->to, copy->from));
    return jf_device_wait(copy->device);
}

jf_status time_copy(Report *report, const char *device) {
    const int64_t count = COPY_COUNT;
    Copy copy = {NULL};
    jf_status status = jf_device_open(&copy.device, device, NULL);
    if (status == JF_OK)
        status = jf_buffer_create(&copy.from, copy.device, JF_F32, 1, &count);
    if (status == JF_OK)
        status = jf_buffer_create(&copy.to, copy.device, JF_F32, 1, &count);
    if (status == JF_OK)
        status = time_extra(report, "copy", count, copy_buffers, &copy);
    jf_buffer_destroy(copy.from);
    jf_buffer_destroy(copy.to);
    jf_device_close(copy.device);
    return status;
}

static jf_status run_and_wait(void *job, int64_t calls) {
    for (int64_t i = 0; i < calls; i++)
        TRY(job_run(job, 1));
    return JF_OK;
}

static jf_status run_logged(void *job, int64_t runs) { return job_run(job, runs * LOGGED_STEPS); }

static jf_status time_latencies(Report *report, const char *device, Job *forward, Job *training) {
    TRY(job_prepare(forward, device, false));
    TRY(time_extra(report, "call", SMALL_BATCH, run_and_wait, forward));
    TRY(job_prepare(training, device, false));
    TRY(job_start_training(training, 1));
    TRY(time_extra(report, "read_each", SMALL_BATCH, run_logged, training));
    TRY(job_start_training(training, 10));
    return time_extra(report, "read_tenth", SMALL_BATCH, run_logged, training);
}

jf_status time_extras(Report *report, const char *folder, const char *device) {
    static Jobs jobs;
    TRY(time_copy(report, device));
    TRY(jobs_add(&jobs, folder, "forward:200", "exact"));
    TRY(jobs_add(&jobs, folder, "helmholtz:200", "exact"));
    jf_status status = time_latencies(report, device, &jobs.items[0], &jobs.items[1]);
    while (jobs.count)
        job_free(&jobs.items[--jobs.count]);
    return status;
}
