#include "bench.h"

#include <getopt.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: jetfuse_bench [OPTION...] [CASE...]\n"
    "Checks each case against the f64 interpreter, then times a step: a run, or Adam on its "
    "loss.\n\n"
    "A case is helmholtz, helmholtz:200,1000 or FILE.jf:4096, or a suite:\n"
    "  gpu, cpu   the workloads at the sizes for that device; the default is gpu\n"
    "  networks   awkward widths, skips, gates, high derivatives and several point sets\n"
    "  graphs     row reductions, pair sums, an ensemble, 100 dimensions and wide layers\n\n"
    "  --device NAME  default auto\n"
    "  --modes LIST   of exact, tf32, f16, f64 and unfused; default exact\n"
    "  --copy         also a copy of 2^26 floats\n"
    "  --extras       also that copy, one forward call with its wait, and 100 helmholtz\n"
    "                 steps that read each loss and every tenth\n"
    "  --schedule TEXT  force these knobs, as \"tile: rows=16\"\n"
    "  --tune N       time the N most promising schedules, list them, and take the fastest\n"
    "  --profile      list each case's kernels\n"
    "  --steps N      take only N steps, unchecked, and time the start; for profilers\n"
    "  --json FILE    write microseconds under keys such as \"helmholtz 200 jetfuse\"\n"
    "  --folder DIR   where workloads/, networks/ and graphs/ are; default bench\n";

enum { MOST_THREADS = 64 };

typedef struct {
    const char *device, *modes, *json, *folder, *schedule;
    bool extras, copy;
    int64_t steps;
    int tune_count;
    Report report;
    Jobs jobs;
    atomic_int next;
} Session;

static void note_failure(Job *job, jf_status status) {
    if (status != JF_OK)
        snprintf(job->failure, sizeof job->failure, "%s", jf_last_error());
}

static void *prepare_jobs(void *context) {
    Session *session = context;
    for (int i; (i = session->next++) < session->jobs.count;) {
        Job *job = &session->jobs.items[i];
        note_failure(job, job_prepare(job, session->device, true));
    }
    return NULL;
}

static void prepare_side_by_side(Session *session) {
    cpu_set_t processors;
    int wanted = sched_getaffinity(0, sizeof processors, &processors) ? 1 : CPU_COUNT(&processors);
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (!session->tune_count /* which needs the GPU to itself */ && started + 1 < wanted &&
           started < MOST_THREADS &&
           pthread_create(&threads[started], NULL, prepare_jobs, session) == 0)
        started++;
    prepare_jobs(session);
    while (started)
        pthread_join(threads[--started], NULL);
}

/* The driver's own start is timed apart, on a device that stays open meanwhile. */
static jf_status take_few_steps(Session *session, Job *job, double start) {
    jf_device *first;
    TRY(jf_device_open(&first, session->device, NULL));
    jf_status status = jf_device_wait(first);
    double opened = seconds_now() - start;
    if (status == JF_OK)
        status = job_prepare(job, session->device, false);
    if (status == JF_OK)
        status = job_run(job, session->steps);
    double ended = seconds_now() - start;
    jf_device_close(first);
    TRY(status);
    printf("%s %" PRId64 ": device open at %.1f ms, steps done at %.1f ms, %" PRId64 " compiles\n",
           job->name, job->rows, 1e3 * opened, 1e3 * ended,
           jf_device_counter(job->device, JF_COMPILES));
    report_figure(&session->report, job->name, job->rows, "opened", 1e6 * opened);
    report_figure(&session->report, job->name, job->rows, "ended", 1e6 * ended);
    return JF_OK;
}

static bool run_session(Session *session, double start) {
    if (!session->steps) {
        prepare_side_by_side(session);
        printf("Compiled and checked in %.1f s.\n", seconds_now() - start);
        report_heading();
    }
    bool passed = true;
    for (Job *job = session->jobs.items; job < session->jobs.items + session->jobs.count; job++) {
        if (!*job->failure)
            note_failure(job, session->steps ? take_few_steps(session, job, start)
                                             : time_job(&session->report, job));
        if (*job->failure)
            printf("%-14s %8" PRId64 " %-8s failed: %s\n", job->name, job->rows, job->mode->name,
                   job->failure);
        passed &= !*job->failure;
        job_free(job);
        fflush(stdout);
    }
    if (session->extras ? time_extras(&session->report, session->folder, session->device)
                        : session->copy && time_copy(&session->report, session->device)) {
        printf("extras failed: %s\n", jf_last_error());
        return false;
    }
    return passed;
}

static bool read_arguments(int argc, char **argv, Session *session) {
    static const struct option names[] = {{"device", 1, NULL, 'd'},
                                          {"modes", 1, NULL, 'm'},
                                          {"extras", 0, NULL, 'e'},
                                          {"profile", 0, NULL, 'p'},
                                          {"steps", 1, NULL, 's'},
                                          {"json", 1, NULL, 'j'},
                                          {"folder", 1, NULL, 'f'},
                                          {"copy", 0, NULL, 'c'},
                                          {"schedule", 1, NULL, 'k'},
                                          {"tune", 1, NULL, 't'},
                                          {NULL}};
    for (int option; (option = getopt_long(argc, argv, "", names, NULL)) != -1;) {
        if (option == 'd')
            session->device = optarg;
        else if (option == 'm')
            session->modes = optarg;
        else if (option == 'j')
            session->json = optarg;
        else if (option == 'f')
            session->folder = optarg;
        else if (option == 'k')
            session->schedule = optarg;
        else if (option == 't')
            session->tune_count = (int)strtol(optarg, NULL, 10);
        else if (option == 'e')
            session->extras = true;
        else if (option == 'c')
            session->copy = true;
        else if (option == 'p')
            session->report.profile = true;
        else if (option != 's' || (session->steps = strtoll(optarg, NULL, 10)) < 1)
            return false;
    }
    for (int i = optind; i < argc || i == optind; i++) {
        if (jobs_add(&session->jobs, session->folder, i < argc ? argv[i] : "gpu", session->modes)) {
            fprintf(stderr, "%s\n", jf_last_error());
            return false;
        }
    }
    for (int i = 0; i < session->jobs.count; i++) {
        session->jobs.items[i].schedule = session->schedule;
        session->jobs.items[i].tune_count = session->tune_count;
    }
    return true;
}

int main(int argc, char **argv) {
    double start = seconds_now();
    static Session session = {.device = "auto", .modes = "exact", .folder = "bench"};
    if (!read_arguments(argc, argv, &session)) {
        fputs(usage, stderr);
        return 2;
    }
    if (session.json && !(session.report.json = fopen(session.json, "w"))) {
        perror(session.json);
        return EXIT_FAILURE;
    }
    if (session.report.json)
        fputs("{", session.report.json);
    bool passed = run_session(&session, start);
    if (session.report.json) {
        fputs("\n}\n", session.report.json);
        passed &= fclose(session.report.json) == 0;
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
