/* The rules by which Adam, SGD and SOAP change a parameter, as graph, and what they share. */
#ifndef JF_TRAIN_UPDATE_H
#define JF_TRAIN_UPDATE_H

#include "support/integer.h"
#include "train/problem.h"

#include <jetfuse/train.h>

#include <math.h>

/* X(name, value in terms of `stage`): what the host works out in f64, once a stage. */
#define SETTINGS(X)                                                     \
    X(lr, stage->lr)                                                    \
    X(final_lr, stage->final_lr)                                        \
    X(log_lr_ratio, log(stage->final_lr / stage->lr))                   \
    X(per_step, 1 / (double)stage->steps)                               \
    X(warmup, (double)max64(stage->warmup, 1))                          \
    X(patience, (double)stage->patience)                                \
    X(factor, stage->factor)                                            \
    X(target, stage->target_loss != 0 ? stage->target_loss : -INFINITY) \
    X(beta1, fmax(stage->beta1, 0))                                     \
    X(beta2, fmax(stage->beta2, 0))                                     \
    X(rest1, 1 - fmax(stage->beta1, 0))                                 \
    X(rest2, 1 - fmax(stage->beta2, 0))                                 \
    X(log_beta1, log(fmax(stage->beta1, 0)))                            \
    X(log_beta2, log(fmax(stage->beta2, 0)))                            \
    X(epsilon, stage->epsilon)                                          \
    X(momentum, stage->momentum)                                        \
    X(weight_decay, stage->weight_decay)                                \
    X(clip, stage->clip)

#define OPTIMIZER_START "@optimizer_start"
#define STOP_STATE "@stop"
#define MEAN_STATE OPTIMIZER_STATE "mean" /* Adam's, of the gradient and of its square */
#define SQUARE_STATE OPTIMIZER_STATE "square"

/* A step that is being built. */
typedef struct {
    Graph *g;
    const Problem *problem;
    const jf_stage *stage;
    Assignments assignments;
#define X(name, value) Ref name;
    SETTINGS(X)
#undef X
    Ref running; /* nothing stopped an earlier step */
    Ref counts;  /* and the loss is finite */
    Ref moves;   /* and it has not reached the target */
    Ref rate;
} Step;

static inline Ref plus_one(Graph *g, Ref x) { return add(g, x, constant(g, 1)); }

static inline Ref is_running(Graph *g) {
    return binary(g, OP_EQUAL, scalar_state(g, STOP_STATE), constant(g, JF_RUNNING));
}

static inline Ref steps_since(Graph *g, const char *start_name) {
    Counter now = step_counter(g), start = counter_state(g, start_name);
    Ref low = sub(g, now.low, start.low);
    return counter_value(g, (Counter){low, sub(g, now.high, start.high)});
}

/* Updates a state that holds a running average, and is its new value. */
static inline Ref follow(Step *step, Ref average, Ref keep, Ref news) {
    Ref next = add(step->g, mul(step->g, keep, average), news);
    assign_if(step->g, &step->assignments, step->moves, average, next);
    return next;
}

/* Each rule returns what is subtracted from the parameter. SOAP's is in soap.h. */

/* ---- sgd.c ---- */

Ref sgd_change(Step *step, Ref parameter, Ref gradient);

/* ---- adam.c ---- */

Ref adam_change(Step *step, Ref parameter, Ref gradient);

/* Its two halves: the gradient's running mean, and that mean over the gradient's running size. */
Ref adam_mean(Step *step, Ref parameter, Ref gradient);
Ref adam_scale(Step *step, Ref parameter, Ref mean, Ref gradient);

/* Whether epsilon is so small that the step must allow for squares that underflow. */
bool adam_underflow_matters(const jf_stage *stage);

#endif
