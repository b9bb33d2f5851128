#include "train/descent.h"

#include "support/error.h"

#define STAGE_START "@stage_start"
#define PLATEAU_SCALE OPTIMIZER_STATE "plateau_scale"
#define PLATEAU_LOWEST OPTIMIZER_STATE "plateau_lowest"
#define PLATEAU_WAITED OPTIMIZER_STATE "plateau_waited"

bool descent_step_fits(const jf_stage *a, const jf_stage *b) {
    return a->schedule == b->schedule && (a->clip > 0) == (b->clip > 0) &&
           a->precision == b->precision && adam_underflow_matters(a) == adam_underflow_matters(b);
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

static Ref change_of(Step *step, const Soap *soap, Ref parameter, Ref gradient) {
    switch (step->stage->optimizer) {
    case JF_SGD:
        return sgd_change(step, parameter, gradient);
    case JF_SOAP:
        return soap_change(step, soap, parameter, gradient);
    default:
        return adam_change(step, parameter, gradient);
    }
}

static void update_parameters(Step *step, const Soap *soap) {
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
        Ref change = change_of(step, soap, parameter, gradient);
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

const Function *descent_step(Graph *g, const Problem *problem, const void *context) {
    const DescentRule *rule = context;
    Step step = {g, problem, rule->stage};
#define X(name, value) step.name = scalar_state(g, "@" #name);
    SETTINGS(X)
#undef X
    decide(&step);
    step.rate = scheduled_rate(&step);
    update_parameters(&step, rule->soap);
    write_log(&step);
    assign_tick(g, &step.assignments, problem, step.counts);
    return function_of(g, step.assignments);
}

const Function *descent_balance(Graph *g, const Problem *problem, const void *stage) {
    return balance_function(g, problem, is_running(g), ((const jf_stage *)stage)->dtype);
}
