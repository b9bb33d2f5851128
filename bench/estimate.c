/* Serves fit_costs.py the cost model's estimates for other constants than its own.
 *
 *   jetfuse_estimate FOLDER CASE MODE ARCH SCHEDULE...
 *
 * It prints the constants' names and values. Then for each line of constants that it reads, it
 * prints the cycles of each schedule. The linker sends two of the engine's calls here. */
#include "fuse/cuda/costs.h"
#include "fuse/schedule/plan.h"

#undef COUNT_OF
#include "bench.h"

#include <stdlib.h>

static Costs costs = {
#define X(name, value) value,
    COSTS(X)
#undef X
};

static char **schedules; /* up to a NULL */

const Costs *__wrap_cuda_costs(void) { return &costs; }

static bool read_costs(void) {
    char line[4096], *at = line;
    if (!fgets(line, sizeof line, stdin))
        return false;
#define X(name, value) costs.name = strtod(at, &at);
    COSTS(X)
#undef X
    return true;
}

__typeof__(schedule_create) __real_schedule_create;

const Schedule *__wrap_schedule_create(Arena *arena, const Plan *plan, const Machine *machine,
                                       const char *forced, Alternatives *alternatives) {
    while (read_costs()) {
        for (char **schedule = schedules; *schedule; schedule++) {
            Arena scratch = {0};
            Alternatives all = {0};
            __real_schedule_create(&scratch, plan, machine, *schedule, &all);
            printf("%.1f ", all.items->cycles);
            arena_free(&scratch);
        }
        puts("");
        fflush(stdout);
    }
    return __real_schedule_create(arena, plan, machine, forced, alternatives);
}

static jf_status plan_case(Job *job, const char *arch) {
    char *text;
    TRY(job_compile(job, "interpreter"));
    if (job_trains(job))
        TRY(jf_trainer_create(&job->trainer, job->program, NULL));
    TRY(job->trainer ? jf_trainer_dump(job->trainer, &(jf_stage){.optimizer = JF_ADAM},
                                       JF_DUMP_SCHEDULE, arch, &text)
                     : jf_program_dump(job->program, JF_DUMP_SCHEDULE, arch, &text));
    jf_free(text);
    return JF_OK;
}

int main(int argc, char **argv) {
    static Jobs jobs;
    if (argc < 6) {
        fputs("Usage: jetfuse_estimate FOLDER CASE MODE ARCH SCHEDULE...\n", stderr);
        return 2;
    }
    schedules = argv + 5;
#define X(name, value) printf("%s=%g ", #name, costs.name);
    COSTS(X)
#undef X
    puts("");
    fflush(stdout);
    jf_status status = jobs_add(&jobs, argv[1], argv[2], argv[3]);
    if (status == JF_OK)
        status = plan_case(jobs.items, argv[4]);
    if (status != JF_OK)
        fprintf(stderr, "%s\n", jf_last_error());
    job_free(jobs.items);
    return status == JF_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
