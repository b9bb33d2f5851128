/* Trainers: they lower a program's loss by changing its parameters in place.
 *
 * The program holds the data and the parameters, so jf_program_run() evaluates the model as it has
 * been trained so far. The trainer holds the rest: the optimiser, the draws and the history. */
#ifndef JETFUSE_TRAIN_H
#define JETFUSE_TRAIN_H

#include <jetfuse/program.h>
#include <jetfuse/recipe.h>

typedef struct jf_trainer jf_trainer;

/* Why a stage stopped. */
typedef enum jf_stop {
    JF_RUNNING = 0,
    JF_STOP_STEPS,      /* it took all its steps */
    JF_STOP_TARGET,     /* the loss fell below target_loss */
    JF_STOP_CONVERGED,  /* progress fell below the tolerance, or the gradient is zero */
    JF_STOP_STALLED,    /* no step could be found that lowers the loss */
    JF_STOP_CALLBACK,   /* the callback asked for it; the stage can be resumed */
    JF_STOP_NOT_FINITE, /* the parameters are the last whose loss was finite */
    JF_STOP_METRIC,     /* a condition of `until` holds */
    JF_STOP_PATIENCE    /* `best_patience` steps have passed without a new best */
} jf_stop;

/* The reason as a phrase, such as "the loss fell below its target". */
JF_API const char *jf_stop_text(jf_stop stop);

/* Where training stands. It belongs to the trainer; later releases may add fields. */
typedef struct jf_progress {
    int64_t step;          /* steps done in all stages */
    int stage_index;       /* counts the stages begun, from 0; -1 before the first */
    const jf_stage *stage; /* with its defaults filled in; NULL before the first */
    int64_t stage_step;    /* steps done in this stage */
    jf_stop stop;

    /* Of the latest step: Adam, SGD and SOAP see the loss before their update, others after it. */
    double loss;
    double rate; /* the learning rate, L-BFGS's step length or Levenberg-Marquardt's damping */
    int term_count;
    const char *const *term_names;
    const double *terms; /* without their weights */

    int metric_count;
    const char *const *metric_names;
    const double *metrics; /* as last measured; NaN before that */
    int64_t best_step;     /* whose parameters a stage with `best` has ended with; else 0 */
    double best;           /* its metric there */

    int window, window_count; /* 0 and 1 if the graph has no windows */
    int window_stage;         /* as stage_index, but for the stages begun in this window */
} jf_progress;

/* Returns whether to go on. It may use the program, and read the trainer's state and history.
 * Any rank that returns false stops them all. */
typedef bool (*jf_progress_function)(void *user, const jf_progress *progress);

#define JF_MAX_SYNC_INTERVAL 65536 /* a longer one counts as this */

/* Levenberg-Marquardt takes so many parameters. It takes more if there are at most so many
 * residuals, and parameters times residuals is within the second limit. */
#define JF_MAX_LM_PARAMETERS 16384
#define JF_MAX_LM_JACOBIAN (1 << 30)

typedef struct jf_trainer_options {
    size_t struct_size;
    int64_t sync_interval; /* steps between looks at the loss, default 10; it changes no result */
    jf_progress_function callback; /* called at each look, and when jf_train() ends a stage */
    void *user;
    bool no_history; /* keep only the latest row */

    /* As jf_options.schedule, for jf_trainer_dump() and for the steps of the first stage. It holds
     * in later stages for as long as they go on with the same kernels. */
    const char *schedule;
} jf_trainer_options;

#define JF_TRAINER_OPTIONS_INIT JF_INIT(jf_trainer_options)

/* The trainer keeps the program alive. Data may be given to the program before or after. */
JF_API jf_status jf_trainer_create(jf_trainer **trainer, jf_program *program,
                                   const jf_trainer_options *options);
JF_API void jf_trainer_destroy(jf_trainer *trainer);

/* Runs one stage to its end. If the trainer stands part-way through an equal stage, as after a
 * checkpoint is loaded, this resumes it.
 *
 * With NULL, runs what is left of the graph's recipe, or a default stage if it has none. If the
 * graph has time windows, it runs that in each of them.
 *
 * A loss that is not finite gives JF_ERROR_NUMERIC, and the error names the step. */
JF_API jf_status jf_train(jf_trainer *trainer, const jf_stage *stage);

/* Fails now if the stage could not begin later: a setting is out of range, the loss or the model
 * does not suit its optimiser, or a library is missing. jf_train() does this for the recipe. */
JF_API jf_status jf_trainer_check(jf_trainer *trainer, const jf_stage *stage);

/* Starts to compile a stage's kernels, for the sizes as they are, and returns without waiting: a
 * later stage's compile while this one trains. NULL is the recipe's first stage. jf_train() does
 * this for the recipe.
 *
 * The compilers run until they are done or the device is closed. Close it before the process exits,
 * and set signal handlers before this call: see docs/reliability.md. */
JF_API jf_status jf_trainer_foresee(jf_trainer *trainer, const jf_stage *stage);

/* Those of its device, or NULL. */
JF_API jf_ranks *jf_trainer_ranks(const jf_trainer *trainer);

/* As of the latest look. */
JF_API const jf_progress *jf_trainer_progress(const jf_trainer *trainer);

/* ---- Training from a loop of your own ---- */

/* Starts a stage, without taking a step. After a stage with the same optimiser, type, freeze, terms
 * and weights, the optimiser keeps its state, so this is also how to change the learning rate. */
JF_API jf_status jf_trainer_begin(jf_trainer *trainer, const jf_stage *stage);

/* Takes more steps of the stage, past its last if need be, where the schedule holds its final rate.
 * Adam, SGD and SOAP wait for the device only for a metric, and once in `sync_interval` steps.
 * With 0 steps it only compiles and allocates. If the loss would be a mean of no rows, it fails
 * with JF_ERROR_SHAPE and changes nothing. */
JF_API jf_status jf_trainer_advance(jf_trainer *trainer, int64_t steps);

/* Waits, and brings the progress and the history up to date, without calling the callback. */
JF_API jf_status jf_trainer_sync(jf_trainer *trainer);

/* Ends the present time window, and moves to the next with the same parameters. The next stage gets
 * new draws and a new optimiser. */
JF_API jf_status jf_trainer_next_window(jf_trainer *trainer);

/* ---- Looking inside ---- */

/* A row for each step up to the latest look. It belongs to the trainer. */
typedef struct jf_history {
    int64_t row_count;
    int column_count;
    const char *const *columns; /* "step" (from 1), "stage", "loss", "rate", terms, metrics */
    const double *numbers;      /* row-major; valid until the trainer is next used */
    int metric_count;           /* the last columns; they are NaN at steps with no measurement */
} jf_history;

JF_API const jf_history *jf_trainer_history(const jf_trainer *trainer);

/* As jf_program_dump(), for one step of `stage`; NULL means the recipe's first. */
JF_API jf_status jf_trainer_dump(jf_trainer *trainer, const jf_stage *stage, jf_dump_stage what,
                                 const char *arch, char **text);

/* ---- All that training needs to go on; jetfuse/checkpoint.h keeps it in files ---- */

typedef struct jf_state_array {
    const char *name; /* a parameter's own, or one that starts with "train." */
    jf_dtype dtype;   /* a type that holds the numbers exactly */
    int rank;
    int64_t shape[JF_MAX_RANK];
    const double *numbers;
} jf_state_array;

/* This waits. The arrays belong to the trainer, and are valid until this is called again. */
JF_API jf_status jf_trainer_get_state(jf_trainer *trainer, const jf_state_array **arrays,
                                      int *count);

/* The same with only the last rows of the history, so that its cost does not grow with the steps.
 */
JF_API jf_status jf_trainer_get_recent_state(jf_trainer *trainer, int64_t history_rows,
                                             const jf_state_array **arrays, int *count);

/* Goes on from such a state, on any device. A state that does not fit the graph changes nothing. */
JF_API jf_status jf_trainer_set_state(jf_trainer *trainer, const jf_state_array *arrays, int count);

/* ---- Wrappers that fill in struct_size: see base.h ---- */

static inline jf_status jf_trainer_create_sized(jf_trainer **trainer, jf_program *program,
                                                const jf_trainer_options *options) {
    JF_FILL_SIZE(jf_trainer_options, options)
    return jf_trainer_create(trainer, program, options);
}
#define jf_trainer_create jf_trainer_create_sized

static inline jf_status jf_train_sized(jf_trainer *trainer, const jf_stage *stage) {
    JF_FILL_SIZE(jf_stage, stage)
    return jf_train(trainer, stage);
}
#define jf_train jf_train_sized

static inline jf_status jf_trainer_foresee_sized(jf_trainer *trainer, const jf_stage *stage) {
    JF_FILL_SIZE(jf_stage, stage)
    return jf_trainer_foresee(trainer, stage);
}
#define jf_trainer_foresee jf_trainer_foresee_sized

static inline jf_status jf_trainer_check_sized(jf_trainer *trainer, const jf_stage *stage) {
    JF_FILL_SIZE(jf_stage, stage)
    return jf_trainer_check(trainer, stage);
}
#define jf_trainer_check jf_trainer_check_sized

static inline jf_status jf_trainer_begin_sized(jf_trainer *trainer, const jf_stage *stage) {
    JF_FILL_SIZE(jf_stage, stage)
    return jf_trainer_begin(trainer, stage);
}
#define jf_trainer_begin jf_trainer_begin_sized

static inline jf_status jf_trainer_dump_sized(jf_trainer *trainer, const jf_stage *stage,
                                              jf_dump_stage what, const char *arch, char **text) {
    JF_FILL_SIZE(jf_stage, stage)
    return jf_trainer_dump(trainer, stage, what, arch, text);
}
#define jf_trainer_dump jf_trainer_dump_sized

#endif
