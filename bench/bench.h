/* Times jetfuse through its public API. */
#ifndef JF_BENCH_H
#define JF_BENCH_H

#include <jetfuse/jetfuse.h>
#include <jetfuse/lang.h>
#include <jetfuse/train.h>

#include <stdio.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define TRY(call)                   \
    do {                            \
        jf_status status_ = (call); \
        if (status_ != JF_OK)       \
            return status_;         \
    } while (0)

typedef struct {
    const char *name, *peer; /* on the command line; in the results' keys */
    jf_options options;
    double tolerance; /* relative L2 error of each array */
} JobMode;

/* One graph at one size in one mode. */
typedef struct {
    char name[64], path[512];
    int64_t rows;
    int64_t longest_period; /* of its data; the interpreter checks so many rows at most */
    const JobMode *mode;
    const char *schedule; /* that is forced, or NULL */
    int tune_count;       /* 0 if it is not tuned */

    jf_device *device;
    jf_graph *graph;
    jf_program *program;
    jf_trainer *trainer; /* NULL if the graph has no loss: a step is then one run */

    double error;      /* against the reference; NaN if it was not checked */
    char failure[400]; /* empty if all is well */
} Job;

enum { MOST_JOBS = 512 };

typedef struct {
    Job items[MOST_JOBS];
    int count;
} Jobs;

/* ---- cases.c ---- */

/* Adds the jobs of "helmholtz", "helmholtz:200,1000", "FILE.jf:4096" or a suite's name, in each of
 * the modes, which are parted by commas. */
jf_status jobs_add(Jobs *jobs, const char *folder, const char *wanted, const char *modes);

/* ---- data.c ---- */

/* Gives a program `rows` rows of data that repeat every `period` rows, and its parameters. */
jf_status data_set(jf_program *program, int64_t rows, int64_t period);

/* Turns the outputs of a reference that has run on one period of rows into those of `periods`
 * periods. Only an output that has no rows can change: a sum over them grows, and a mean does not.
 */
jf_status data_extrapolate(jf_program *reference, int64_t period, int64_t periods);

/* The largest relative L2 error among the arrays of a role. The reference's may be shorter, and
 * then stand for their repetition. */
jf_status data_compare(jf_program *program, jf_program *reference, jf_role role, double *error);

/* The size of a program's inputs, parameters and outputs. */
int64_t data_bytes(jf_program *program);

/* ---- job.c ---- */

/* Makes the job's program and gives it data, but no kernels yet. */
jf_status job_compile(Job *job, const char *device);
bool job_trains(const Job *job);

/* Compiles, checks the result if asked, and readies the job for job_run(). */
jf_status job_prepare(Job *job, const char *device, bool check);

/* Gives the job a new trainer, which looks at the loss that often. */
jf_status job_start_training(Job *job, int64_t sync_interval);

/* Takes steps, and waits for the last. */
jf_status job_run(Job *job, int64_t steps);
void job_free(Job *job);

/* ---- timing.c ---- */

double seconds_now(void);

/* Prints results, and keeps them as JSON if there is a file. */
typedef struct {
    FILE *json;
    int entries;
    bool profile;
} Report;

void report_figure(Report *report, const char *name, int64_t rows, const char *peer, double figure);
void report_heading(void);
jf_status time_job(Report *report, Job *job);

jf_status time_copy(Report *report, const char *device);

/* That, the latency of one call, and the cost of reading the loss. */
jf_status time_extras(Report *report, const char *folder, const char *device);

#endif
