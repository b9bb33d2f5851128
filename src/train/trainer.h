/* A trainer, and what it asks of each method of optimisation. */
#ifndef JF_TRAIN_TRAINER_H
#define JF_TRAIN_TRAINER_H

#include "train/objective.h"

#include <jetfuse/train.h>

/* Where training stands. A checkpoint holds all of it. */
typedef struct {
    int64_t step;
    int64_t stage_start, optimizer_start; /* the step counts at which they began */
    int64_t stage_index;
    int64_t window_start; /* the index of the first stage in the present time window */
    int64_t recipe_index; /* of the stage, or -1 if it is not from the recipe */
    jf_stop stop;
    jf_stage stage;
} Position;

/* Of a session, but for its redraw. */
typedef struct {
    Executable *step; /* what a dump shows; NULL after a failure, which jf_last_error() names */
    Executable *others[4]; /* or NULL */
} Executables;

typedef struct {
    /* Those that `run` will prepare, with the buffers that it gives them itself. The session has
     * begun and has its sizes, but needs no data. */
    Executables (*executables)(Session *session);

    /* Sets the session up for the position's stage. It needs no data. `earlier` is the session's
     * stage so far, if it has one. */
    jf_status (*begin)(jf_trainer *trainer, Session *session, const Position *position,
                       const jf_stage *earlier);

    /* Takes or queues up to `steps` steps, recording each that it knows the loss of. The device has
     * been entered. */
    jf_status (*run)(jf_trainer *trainer, int64_t steps);

    /* For a method that queues: waits and records the steps; checks the last when training ends. */
    jf_status (*collect)(jf_trainer *trainer);
    jf_status (*finish)(jf_trainer *trainer);

    /* The loss as the host can evaluate it, after steps have been run. */
    jf_status (*objective)(Session *session, Objective **objective);

    void (*destroy)(void *optimizer);
} Method;

extern const Method descent_method, lbfgs_method, marquardt_method;

enum { COLUMN_STEP, COLUMN_STAGE, COLUMN_LOSS, COLUMN_RATE, COLUMN_TERMS };

/* A stage that jf_trainer_foresee() was given. */
typedef struct {
    jf_stage stage;
    uint64_t layout; /* of the program's store */
} Foreseen;

enum { MOST_FORESEEN = 8 };

typedef struct Gauge Gauge;

struct jf_trainer {
    jf_program *program;
    jf_trainer_options options;
    const Problem *problem; /* of a stage that makes no choices of its own */
    uint64_t seed;
    Session *session; /* NULL before the first stage */
    const Method *method;
    Position position;
    int64_t queued; /* steps beyond position.step */
    int64_t since_look;
    bool in_callback, interrupted;
    bool overflowed; /* that is why the stage stopped as not finite */
    bool noted_batches;
    Foreseen foreseen[MOST_FORESEEN]; /* a ring of the latest */
    int64_t foreseen_count;
    Table text_index; /* the texts of stages, each kept once in the graph's memory */
    LIST(const char *) texts;

    Gauge *gauges; /* by metric, like the goals, which are those of the latest steps */
    Goal *goals;
    bool unconcluded; /* steps have been run since a stage last ended */

    jf_progress progress;
    jf_history history;
    double *rows, *latest; /* the history's; one row like those */
    int64_t row_capacity;
    Arena state; /* what jf_trainer_get_state() returned */
};

/* ---- trainer.c ---- */

const Method *method_of(const jf_stage *stage);

/* Whether a stage has been begun in the present window. */
static inline bool is_in_stage(const jf_trainer *trainer) {
    return trainer->session && trainer->position.stage_index >= trainer->position.window_start;
}

/* Checks a stage, fills in its defaults and replaces its texts by the trainer's own copies. */
jf_status trainer_resolve(jf_trainer *trainer, jf_stage *resolved, const jf_stage *stage);

/* The same for a caller's stage, and for one of the recipe, whose first may be the default. */
jf_status trainer_resolve_given(jf_trainer *trainer, jf_stage *resolved, const jf_stage *stage);
jf_status trainer_resolve_recipe(jf_trainer *trainer, jf_stage *resolved, int index);

jf_status trainer_problem(const jf_trainer *trainer, const jf_stage *stage,
                          const Problem **problem);

/* A session for the position's stage, which is not yet the trainer's. */
jf_status trainer_new_session(jf_trainer *trainer, const Position *position, uint64_t seed,
                              Session **session);

/* One that only plans its kernels. */
jf_status trainer_plan_session(jf_trainer *trainer, const Position *position, Session **session);
void trainer_discard_session(Session *session, const jf_stage *stage);

/* Makes both the trainer's, in place of those that it had. The session may be NULL. */
void trainer_adopt(jf_trainer *trainer, Session *session, const Position *position);

/* Goes on with `stage`, as a new one or in place of the present one. Nothing is queued. */
jf_status trainer_begin(jf_trainer *trainer, const jf_stage *stage, int recipe_index, bool resumes);

/* Waits for the steps that are queued. That one was not finite is only noted in the position. */
jf_status trainer_collect(jf_trainer *trainer);

/* Ends a public call that needs all ranks, with the same status on each. */
static inline jf_status trainer_conclude_call(const jf_trainer *trainer, jf_status status) {
    return exchanges_conclude(trainer->program->store.device, status);
}

/* Fails if the callback is running. */
jf_status trainer_check_idle(const jf_trainer *trainer, const char *caller);

/* ---- steps.c ---- */

/* Whether the present stage could be resumed as `stage`, with steps left. */
bool can_resume(const jf_trainer *trainer, const jf_stage *stage);

/* Begins or resumes a stage, and runs it until it stops. */
jf_status run_stage(jf_trainer *trainer, const jf_stage *stage, int recipe_index, bool resumes);

/* Returns `status`, once the compiles that the host has not asked for have ended. */
jf_status settle_compiles(const jf_trainer *trainer, jf_status status);

/* ---- metrics.c: the last three need the device entered ---- */

/* Call it inside graph_try(). */
void metrics_create(jf_trainer *trainer);
void metrics_free(jf_trainer *trainer);

/* Whether one is to be measured once the queued steps are done. */
bool metrics_are_due(const jf_trainer *trainer);

/* Compiles those that have their data, and shortens `*steps` to end when one is next due. */
jf_status metrics_prepare(jf_trainer *trainer, int64_t *steps);

/* Measures those that are due, which may stop the stage. Nothing is queued. */
jf_status metrics_measure(jf_trainer *trainer);

/* At the end of a stage: measures all, and goes back to the best parameters if it asks for that. */
jf_status metrics_conclude(jf_trainer *trainer);

/* ---- foresight.c ---- */

bool share_kernels(const jf_stage *a, const jf_stage *b);

/* A method's executables, with the session's schedule forced on the step. */
Executables scheduled_executables(const Method *method, Session *session);

/* The latest foreseen stage that has the same kernels, or NULL. */
const Foreseen *foreseen_like(const jf_trainer *trainer, const jf_stage *stage);

/* Starts to compile all that a session which has begun will run. What fails, fails again then. */
void foresee_session(const Method *method, Session *session);

/* ---- stops.c: for methods that the host runs ---- */

/* Records a step that lowered the loss from `before` by `fall`, and stops the stage if it should.
 */
void record_step(jf_trainer *trainer, double before, double fall, const double *result,
                 double rate);

/* Stops the stage, and returns true, if `result` is no place to take a step from. */
bool stops_at(jf_trainer *trainer, const double *result, const double *gradient, int64_t size);

/* ---- history.c ---- */

/* Call it inside graph_try(). */
void history_create(jf_trainer *trainer);
jf_status history_reserve(jf_trainer *trainer, int64_t more_rows);

/* Shows in the progress what the problem's `logged` values came to. */
void history_show(jf_trainer *trainer, const double *logged, double rate);

/* The same, and counts them as a step, for which there must be room. */
void history_record(jf_trainer *trainer, const double *logged, double rate);

/* Shows a measurement, and files it under the latest step if that is this stage's. */
void history_record_metric(jf_trainer *trainer, int metric, double value);

/* There must be room for the rows. Columns past their `width` become NaN. */
void history_replace(jf_trainer *trainer, const double *rows, int64_t row_count, int64_t width);

/* Brings the progress up to date with the position. */
void history_update_progress(jf_trainer *trainer);

#endif
