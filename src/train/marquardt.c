/* Levenberg-Marquardt. A step builds the Jacobian once, and raises the damping until the loss falls
 * on the same points; then the draws that are due are renewed. */
#include "train/trainer.h"

#include "support/error.h"
#include "support/integer.h"
#include "train/jacobian.h"
#include "train/normal.h"
#include "train/units.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ATTEMPTS = 14 };              /* by which the damping has grown 2^105 times */
static const double FIRST_DAMPING = 1e-3; /* of the largest element of J^T J */

typedef struct {
    Objective objective;
    Jacobian jacobian;
    Executable *tick;
    Normal normal;
    Units units;     /* the normal equations are in these */
    double *damping; /* a memo; 0 until the first step */
    double *memory;  /* for all that follows */
    double *point, *step, *trial, *result, *trial_result;
} Marquardt;

static jf_status check_size(int64_t size) {
    if (size <= JF_MAX_LM_PARAMETERS)
        return JF_OK;
    return FAIL(JF_ERROR_LIMIT,
                "Levenberg-Marquardt takes at most %d parameters, and this model trains %" PRId64
                "; use a smaller network, or adam or lbfgs",
                JF_MAX_LM_PARAMETERS, size);
}

/* Without `lengths`, a parameter whose shape has a name counts as empty. */
static int64_t parameter_count(const Session *session, Lengths lengths) {
    const Graph *g = session->store.graph;
    int64_t total = 0;
    FOR_EACH (parameter, session->problem->trained) {
        Shape shape = shape_of(g, *parameter);
        int64_t count = 1;
        for (int axis = 0; axis < shape.rank; axis++) {
            Dim dim = shape.dims[axis];
            count = saturating_mul(count, max64(0, lengths ? lengths[dim] : dim_length(g, dim)));
        }
        total += min64(count, JF_MAX_ELEMENTS);
    }
    return total;
}

/* A slab need be no smaller than J^T J, and a GPU needs large ones to be kept busy. */
static jf_status plan_jacobian(Jacobian *jacobian) {
    const Store *store = &jacobian->session->store;
    Sizes sizes = {0};
    jf_status status = store_sizes(store, NULL, &sizes);
    if (status == JF_OK) {
        int64_t size =
            min64(parameter_count(jacobian->session, sizes.lengths), JF_MAX_LM_PARAMETERS);
        int64_t least = is_gpu(&store->device->target) ? 1 << 24 : 1 << 19;
        status = jacobian_plan(jacobian, sizes.lengths, max64(size * size, least));
    }
    sizes_free(&sizes);
    return status;
}

static const Function *build_tick(Graph *g, const Problem *problem, const void *context) {
    (void)context;
    Assignments assignments = {0};
    assign_tick(g, &assignments, problem, constant(g, 1));
    return function_of(g, assignments);
}

static void destroy(void *optimizer) {
    Marquardt *lm = optimizer;
    objective_free(&lm->objective);
    jacobian_free(&lm->jacobian);
    executable_destroy(lm->tick);
    normal_close(&lm->normal);
    units_free(&lm->units);
    free(lm->memory);
    free(lm);
}

static jf_status begin(jf_trainer *trainer, Session *session, const Position *position,
                       const jf_stage *earlier) {
    if (!earlier && !(session->optimizer = calloc(1, sizeof(Marquardt))))
        return FAIL_MEMORY();
    Marquardt *lm = session->optimizer;
    lm->objective.session = lm->jacobian.session = session;
    if (!earlier || earlier->precision != position->stage.precision) {
        TRY(check_size(parameter_count(session, NULL)));
        TRY(jacobian_compile(&lm->jacobian));
        TRY(session_compile(session, &lm->tick, build_tick, NULL));
        TRY(objective_compile(&lm->objective));
    }
    if (!earlier && !session->only_plans)
        TRY(normal_open(&lm->normal, session->store.device, session->store.dtype));
    TRY(session_memo(session, "damping", 1, 1, &lm->damping));
    if (position->stage.damping > 0 &&
        (!earlier || position->stage_index != trainer->position.stage_index))
        *lm->damping = position->stage.damping;
    return JF_OK;
}

static Executables executables(Session *session) {
    Marquardt *lm = session->optimizer;
    if (plan_jacobian(&lm->jacobian) != JF_OK)
        return (Executables){0};
    return (Executables){jacobian_part(&lm->jacobian, 0),
                         {objective_executable(&lm->objective), lm->tick,
                          jacobian_part(&lm->jacobian, 1), jacobian_part(&lm->jacobian, 2)}};
}

static jf_status write_units(const Marquardt *lm) {
    const Session *session = lm->objective.session;
    const double *units = lm->units.of_element;
    for (int i = 0; i < session->problem->trained.count; i++) {
        jf_buffer *buffer =
            session_state_like(session, UNIT_STATE, session->problem->trained.items[i]);
        if (buffer)
            TRY(jf_buffer_write(buffer, JF_F64, units, buffer->count));
        units += trained_buffer(session, i)->count;
    }
    return JF_OK;
}

static jf_status prepare(Marquardt *lm) {
    TRY(objective_prepare(&lm->objective));
    int64_t size = lm->objective.size, length = lm->objective.length;
    TRY(check_size(size));
    TRY(plan_jacobian(&lm->jacobian));
    TRY(jacobian_prepare(&lm->jacobian));
    TRY(executable_prepare(lm->tick));
    TRY(units_prepare(&lm->units, lm->objective.session));
    TRY(write_units(lm));
    TRY(normal_resize(&lm->normal, (int)size, (int)lm->jacobian.width));
    TRY(session_memo(lm->objective.session, "damping", 1, 1, &lm->damping));
    double *memory = realloc(lm->memory, (size_t)(3 * size + 2 * length) * sizeof *memory);
    if (!memory)
        return FAIL_MEMORY();
    lm->point = lm->memory = memory;
    lm->step = lm->point + size;
    lm->trial = lm->step + size;
    lm->result = lm->trial + size;
    lm->trial_result = lm->result + length;
    return JF_OK;
}

typedef struct {
    Normal *normal;
    bool started;
} Sum;

static jf_status add_rows(void *context, const jf_buffer *matrix, int64_t rows) {
    Sum *sum = context;
    TRY(normal_add(sum->normal, matrix, rows, !sum->started));
    sum->started = true;
    return JF_OK;
}

static jf_status linearize(Marquardt *lm) {
    TRY(jacobian_visit(&lm->jacobian, add_rows, &(Sum){&lm->normal}));
    return normal_read(&lm->normal);
}

/* `*gain` is the fall in the loss as a share of the fall that the linear model expects. */
static jf_status attempt(Marquardt *lm, double *gain) {
    int64_t size = lm->objective.size;
    bool solved;
    *gain = 0;
    TRY(normal_solve(&lm->normal, *lm->damping, lm->step, &solved));
    double expected =
        dot(lm->step, lm->normal.gradient, size) + *lm->damping * dot(lm->step, lm->step, size);
    if (!solved || !(expected > 0))
        return JF_OK;
    for (int64_t i = 0; i < size; i++)
        lm->trial[i] = lm->point[i] - lm->step[i] * lm->units.of_element[i];
    TRY(objective_try(&lm->objective, lm->trial, lm->trial_result));
    *gain = (lm->result[0] - lm->trial_result[0]) / expected;
    return JF_OK;
}

/* Leaves a lower point in the trial, unless `*gain` is not above 0. The damping follows Nielsen's
 * rule: ever faster up here, and smoothly down after a good gain. */
static jf_status search(Marquardt *lm, bool in_new_units, double *gain) {
    double largest = largest_magnitude(lm->normal.diagonal, lm->normal.size);
    double first = *lm->damping, usual = FIRST_DAMPING * largest;
    if (!(first > 0) || (in_new_units && first > usual))
        first = usual;
    *lm->damping = fmax(first, DBL_EPSILON * DBL_EPSILON * largest);
    for (int attempts = 1; attempts <= MOST_ATTEMPTS; attempts++) {
        TRY(attempt(lm, gain));
        if (*gain > 0)
            return JF_OK;
        *lm->damping = ldexp(*lm->damping, attempts);
    }
    *lm->damping = first;
    return point_write(lm->objective.session, lm->point, 0, lm->objective.size);
}

static jf_status accept_trial(jf_trainer *trainer, Marquardt *lm, double gain) {
    double before = lm->result[0], fall = before - lm->trial_result[0];
    /* The log shows the loss with stopped values that have followed. */
    if (lm->objective.held.count)
        TRY(objective_evaluate(&lm->objective, lm->trial_result));
    TRY(executable_run(lm->tick, 1));
    memcpy(lm->point, lm->trial, (size_t)lm->objective.size * sizeof(double));
    record_step(trainer, before, fall, lm->trial_result, *lm->damping);
    *lm->damping *= fmax(1.0 / 3, 1 - pow(2 * gain - 1, 3));
    return JF_OK;
}

static jf_status measure_units(Marquardt *lm, bool stalled, bool *changed) {
    TRY(units_measure(&lm->units, &lm->objective, lm->point, lm->result[0], stalled, changed));
    return *changed ? write_units(lm) : JF_OK;
}

static bool stops_here(jf_trainer *trainer, const Marquardt *lm) {
    if (stops_at(trainer, lm->result, lm->normal.gradient, lm->normal.size))
        return true;
    trainer->overflowed = isinf(largest_magnitude(lm->normal.diagonal, lm->normal.size));
    if (trainer->overflowed)
        trainer->position.stop = JF_STOP_NOT_FINITE;
    return trainer->overflowed;
}

static jf_status take_step(jf_trainer *trainer, Marquardt *lm) {
    int64_t done = trainer->position.step - trainer->position.optimizer_start;
    bool changed = false;
    double gain;
    TRY(objective_evaluate(&lm->objective, lm->result));
    if (units_are_due(done))
        TRY(measure_units(lm, false, &changed));
    TRY(linearize(lm));
    if (stops_here(trainer, lm))
        return JF_OK;
    TRY(search(lm, changed && done > 0, &gain));
    if (gain > 0)
        return accept_trial(trainer, lm, gain);

    TRY(measure_units(lm, true, &changed));
    if (changed) {
        TRY(linearize(lm));
        TRY(search(lm, true, &gain));
    }
    if (gain > 0)
        return accept_trial(trainer, lm, gain);
    trainer->position.stop = JF_STOP_STALLED;
    return JF_OK;
}

static jf_status iterate(jf_trainer *trainer, Marquardt *lm, int64_t steps) {
    for (int64_t i = 0; i < steps && trainer->position.stop == JF_RUNNING; i++)
        TRY(take_step(trainer, lm));
    return JF_OK;
}

static jf_status run(jf_trainer *trainer, int64_t steps) {
    Marquardt *lm = trainer->session->optimizer;
    TRY(prepare(lm));
    TRY(point_read(trainer->session, lm->point));
    jf_status status = iterate(trainer, lm, steps);
    /* An attempt that failed has left its trial in the parameters. */
    jf_status restored = point_write(trainer->session, lm->point, 0, lm->objective.size);
    return status != JF_OK ? status : restored;
}

static jf_status objective_of(Session *session, Objective **objective) {
    *objective = &((Marquardt *)session->optimizer)->objective;
    return JF_OK;
}

const Method marquardt_method = {executables, begin, run, .objective = objective_of,
                                 .destroy = destroy};
