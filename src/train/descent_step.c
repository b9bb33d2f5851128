#include "train/descent.h"

#include "support/error.h"
#include "support/integer.h"

#include <float.h>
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

#define STOP_STATE "@stop"
#define STAGE_START "@stage_start"
#define OPTIMIZER_START "@optimizer_start"
#define PLATEAU_SCALE OPTIMIZER_STATE "plateau_scale"
#define PLATEAU_LOWEST OPTIMIZER_STATE "plateau_lowest"
#define PLATEAU_WAITED OPTIMIZER_STATE "plateau_waited"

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

/* A number below this has no square in the stage's type. */
static double smallest_root(const jf_stage *stage) {
    return sqrt(stage->dtype == JF_F64 ? DBL_MIN : FLT_MIN);
}

/* A usual epsilon outweighs any square that underflows. */
static bool underflow_matters(const jf_stage *stage) {
    return stage->epsilon < 1e4 * smallest_root(stage);
}

bool descent_step_fits(const jf_stage *a, const jf_stage *b) {
    return a->schedule == b->schedule && (a->clip > 0) == (b->clip > 0) &&
           a->precision == b->precision && underflow_matters(a) == underflow_matters(b);
}

jf_status descent_configure(Session *session, const Position *position, const jf_stage *earlier) {
    const jf_stage *stage = &position->stage;
#define X(name, value) TRY(session_write(session, "@" #name, value));
    SETTINGS(X)
#undef X
    TRY(session_write(session, STOP_STATE, JF_RUNNING));
    TRY(session_write_counter(session, STAGE_START, position->stage_start));
    TRY(session_write_counter(session, OPTIMIZER_START, position->optimizer_start));
    if (stage->schedule != JF_PLATEAU ||
        (earlier && earlier->schedule == JF_PLATEAU && earlier->lr == stage->lr))
        return JF_OK;
    TRY(session_write(session, PLATEAU_SCALE, 1));
    TRY(session_write(session, PLATEAU_LOWEST, INFINITY));
    return session_write(session, PLATEAU_WAITED, 0);
}

static Ref plus_one(Graph *g, Ref x) { return add(g, x, constant(g, 1)); }

static Ref steps_since(Graph *g, const char *start_name) {
    Counter now = step_counter(g), start = counter_state(g, start_name);
    Ref low = sub(g, now.low, start.low);
    return counter_value(g, (Counter){low, sub(g, now.high, start.high)});
}

/* ---- The learning rate ---- */

static Ref plateau_rate(Step *step) {
    Graph *g = step->g;
    Ref share = scalar_state(g, PLATEAU_SCALE), lowest = scalar_state(g, PLATEAU_LOWEST);
    Ref waited = scalar_state(g, PLATEAU_WAITED);
    Ref waiting =
        mul(g, plus_one(g, waited), binary(g, OP_LESS_EQUAL, lowest, step->problem->loss));
    Ref cuts = binary(g, OP_LESS_EQUAL, step->patience, waiting);
    assign_if(g, &step->assignments, step->counts, lowest,
              binary(g, OP_MINIMUM, lowest, step->problem->loss));
    assign_if(g, &step->assignments, step->counts, waited, mul(g, waiting, one_minus(g, cuts)));
    assign_if(g, &step->assignments, mul(g, step->counts, cuts), share,
              mul(g, share, step->factor));
    return binary(g, OP_MAXIMUM, mul(g, step->lr, share), step->final_lr);
}

static Ref scheduled_rate(Step *step) {
    Graph *g = step->g;
    Ref one = constant(g, 1), done = steps_since(g, STAGE_START), rate = step->lr;
    Ref fraction = binary(g, OP_MINIMUM, mul(g, done, step->per_step), one);
    if (step->stage->schedule == JF_EXPONENTIAL) {
        rate = mul(g, rate, unary(g, OP_EXP, mul(g, step->log_lr_ratio, fraction)));
    } else if (step->stage->schedule == JF_COSINE) {
        Ref left = scale(g, 0.5, plus_one(g, unary(g, OP_COS, scale(g, M_PI, fraction))));
        rate = add(g, step->final_lr, mul(g, sub(g, rate, step->final_lr), left));
    } else if (step->stage->schedule == JF_PLATEAU) {
        rate = plateau_rate(step);
    }
    return mul(g, rate, binary(g, OP_MINIMUM, divide(g, plus_one(g, done), step->warmup), one));
}

/* ---- The parameters ---- */

/* 1 - beta^t, without cancellation. */
static Ref bias_correction(Graph *g, Ref log_beta) {
    Ref t = plus_one(g, steps_since(g, OPTIMIZER_START));
    return unary(g, OP_NEG, unary(g, OP_EXPM1, mul(g, t, log_beta)));
}

/* Updates an average that is kept for a parameter, and is its new value. */
static Ref follow(Step *step, const char *name, Ref parameter, Ref keep, Ref news) {
    Graph *g = step->g;
    Ref average = state_like(g, name, parameter), next = add(g, mul(g, keep, average), news);
    assign_if(g, &step->assignments, step->moves, average, next);
    return next;
}

static Ref adam_change(Step *step, Ref parameter, Ref gradient) {
    Graph *g = step->g;
    Ref mean = follow(step, MEAN_STATE, parameter, step->beta1, mul(g, step->rest1, gradient));
    Ref square = follow(step, SQUARE_STATE, parameter, step->beta2,
                        mul(g, mul(g, step->rest2, gradient), gradient));
    /* Both corrections go into scalars, which leaves one root and one division an element. */
    Ref root = unary(g, OP_SQRT, bias_correction(g, step->log_beta2));
    Ref length = divide(g, mul(g, step->rate, root), bias_correction(g, step->log_beta1));
    Ref floor = mul(g, step->epsilon, root), spread = add(g, unary(g, OP_SQRT, square), floor);
    if (underflow_matters(step->stage)) {
        /* The mean stands in for a root that is lost, which makes a step as long as the rate. */
        Ref lost = binary(g, OP_LESS, spread, constant(g, smallest_root(step->stage)));
        Ref stand_in =
            mul(g, unary(g, OP_ABS, mean), divide(g, root, bias_correction(g, step->log_beta1)));
        spread = choose(g, lost, add(g, stand_in, floor), spread);
    }
    /* A square that overflowed would freeze the parameter in silence. A NaN stops the stage. */
    return sub(g, mul(g, length, divide(g, mean, spread)), sub(g, spread, spread));
}

static Ref sgd_change(Step *step, Ref parameter, Ref gradient) {
    Ref velocity = follow(step, OPTIMIZER_STATE "velocity", parameter, step->momentum, gradient);
    return mul(step->g, step->rate, velocity);
}

static void update_parameters(Step *step) {
    Graph *g = step->g;
    const Ref *gradients = problem_gradients(g, step->problem, step->problem->loss);
    Ref clipping = constant(g, 1), decay = one_minus(g, mul(g, step->rate, step->weight_decay));
    if (step->stage->clip > 0)
        clipping = binary(
            g, OP_MINIMUM, clipping,
            divide(g, step->clip, gradient_norm(g, step->problem, gradients, step->stage->dtype)));
    for (int i = 0; i < step->problem->trained.count; i++) {
        if (gradients[i] == NO_REF)
            continue;
        Ref parameter = step->problem->trained.items[i], gradient = mul(g, clipping, gradients[i]);
        Ref change = step->stage->optimizer == JF_ADAM ? adam_change(step, parameter, gradient)
                                                       : sgd_change(step, parameter, gradient);
        assign_if(g, &step->assignments, step->moves, parameter,
                  sub(g, mul(g, decay, parameter), change));
        assign_if(g, &step->assignments, step->counts, state_like(g, PREVIOUS_STATE, parameter),
                  parameter);
    }
}

/* ---- The log ---- */

static Ref log_ring(Graph *g, int column) {
    Shape shape = {1, {dim_literal(g, LOG_STEPS)}};
    const char *name = arena_printf(&g->scratch, "@log%d", column);
    return graph_variable(g, name, VARIABLE_STATE, shape, NO_REF);
}

static Ref log_latest(Graph *g, int column) {
    return scalar_state(g, arena_printf(&g->scratch, "@latest%d", column));
}

RefList descent_log(Graph *g, const Problem *problem) {
    RefList log = {0};
    for (int column = 0; column <= problem->logged.count; column++)
        PUSH(&g->arena, log, log_ring(g, column));
    for (int column = 0; column <= problem->logged.count; column++)
        PUSH(&g->arena, log, log_latest(g, column));
    PUSH(&g->arena, log, scalar_state(g, STOP_STATE));
    PUSH(&g->arena, log, step_counter(g).low);
    return log;
}

static void write_log(Step *step) {
    Graph *g = step->g;
    RefList logged = step->problem->logged;
    Ref count = step_counter(g).low, laps = unary(g, OP_FLOOR, scale(g, 1.0 / LOG_STEPS, count));
    Ref slot = sub(g, count, scale(g, LOG_STEPS, laps));
    slot = choose(g, step->running, slot, constant(g, -1));
    Ref here = binary(g, OP_EQUAL, iota(g, dim_literal(g, LOG_STEPS)), slot);
    for (int column = 0; column <= logged.count; column++) {
        Ref latest = log_latest(g, column);
        assign_if(g, &step->assignments, here, log_ring(g, column), latest);
        assign_if(g, &step->assignments, step->running, latest,
                  column < logged.count ? logged.items[column] : step->rate);
    }
}

static Ref is_running(Graph *g) {
    return binary(g, OP_EQUAL, scalar_state(g, STOP_STATE), constant(g, JF_RUNNING));
}

static void decide(Step *step) {
    Graph *g = step->g;
    Ref loss = step->problem->loss;
    Ref finite = is_finite(g, loss), reached = binary(g, OP_LESS, loss, step->target);
    step->running = is_running(g);
    step->counts = mul(g, step->running, finite);
    step->moves = mul(g, step->counts, one_minus(g, reached));
    Ref reason = scale(g, JF_STOP_TARGET, reached);
    reason = choose(g, finite, reason, constant(g, JF_STOP_NOT_FINITE));
    assign_if(g, &step->assignments, step->running, scalar_state(g, STOP_STATE), reason);
}

const Function *descent_step(Graph *g, const Problem *problem, const void *stage) {
    Step step = {g, problem, stage};
#define X(name, value) step.name = scalar_state(g, "@" #name);
    SETTINGS(X)
#undef X
    decide(&step);
    step.rate = scheduled_rate(&step);
    update_parameters(&step);
    write_log(&step);
    assign_tick(g, &step.assignments, problem, step.counts);
    return function_of(g, step.assignments);
}

const Function *descent_balance(Graph *g, const Problem *problem, const void *stage) {
    return balance_function(g, problem, is_running(g), ((const jf_stage *)stage)->dtype);
}
