/* Levenberg-Marquardt. A step builds the Jacobian once, and raises the damping until the loss falls
 * on the same points; then the draws that are due are renewed.
 *
 * Geodesic acceleration (Transtrum and Sethna, 2012) bends the step along the residuals' curvature,
 * so that it can follow a narrow valley further. */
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
static const double FIRST_DAMPING = 1e-3; /* of the largest element of J^T J or J J^T */
static const double PROBE = 0.1; /* the share of a step over which its curvature is measured */

typedef struct {
    Objective objective;
    Jacobian jacobian;
    Executable *tick;
    Normal normal;
    bool accelerates;
    Units units;     /* the normal equations are in these */
    double *damping; /* a memo; 0 until the first step */
    double *memory;  /* for all that follows */
    double *point, *step, *bend, *trial, *result, *trial_result;
} Marquardt;

/* An array with a size that is not bound counts as empty. */
static int64_t element_count(const Graph *g, RefList arrays, Lengths lengths) {
    int64_t total = 0;
    FOR_EACH (array, arrays)
        total += min64(max64(0, shape_count(shape_of(g, *array), lengths)), JF_MAX_ELEMENTS);
    return total;
}

static NormalSize size_of(const Jacobian *jacobian, Lengths lengths) {
    const Session *session = jacobian->session;
    return (NormalSize){element_count(session->store.graph, session->problem->trained, lengths),
                        element_count(session->store.graph, jacobian->residuals, lengths)};
}

static jf_status check_size(NormalSize size) {
    if (size.unknowns <= JF_MAX_LM_PARAMETERS ||
        (is_dual(size) && size.residuals <= JF_MAX_LM_PARAMETERS &&
         saturating_mul(size.residuals, size.unknowns) <= JF_MAX_LM_JACOBIAN))
        return JF_OK;
    return FAIL(JF_ERROR_LIMIT,
                "Levenberg-Marquardt takes at most %d parameters, or else as many residuals and a "
                "Jacobian of %d numbers, and this model trains %" PRId64 " on %" PRId64
                " residuals; use a smaller network or fewer points, or adam, soap or lbfgs",
                JF_MAX_LM_PARAMETERS, JF_MAX_LM_JACOBIAN, size.unknowns, size.residuals);
}

/* Refuses what is too large with the sizes that the program has so far. */
static jf_status check_known_size(const Jacobian *jacobian) {
    Sizes sizes = {0};
    jf_status status = store_sizes(&jacobian->session->program->store, NULL, &sizes);
    if (status == JF_OK) {
        NormalSize size = size_of(jacobian, sizes.lengths);
        status = size.residuals ? check_size(size) : JF_OK;
    }
    sizes_free(&sizes);
    return status;
}

/* A slab need be no smaller than the matrix that is factored, and a GPU needs large ones to be kept
 * busy. */
static jf_status plan_jacobian(Jacobian *jacobian, NormalSize *size) {
    const Store *store = &jacobian->session->store;
    Sizes sizes = {0};
    jf_status status = store_sizes(store, NULL, &sizes);
    if (status == JF_OK) {
        *size = size_of(jacobian, sizes.lengths);
        int64_t order = min64(normal_order(*size), JF_MAX_LM_PARAMETERS);
        int64_t least = is_gpu(&store->device->target) ? 1 << 24 : 1 << 19;
        status = jacobian_plan(jacobian, sizes.lengths, max64(order * order, least));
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
    lm->accelerates = position->stage.acceleration == JF_GEODESIC;
    if (!earlier) {
        TRY(jacobian_find(&lm->jacobian));
        TRY(check_known_size(&lm->jacobian));
        lm->objective.kept = lm->jacobian.strands;
    }
    if (!earlier || earlier->precision != position->stage.precision) {
        TRY(jacobian_compile(&lm->jacobian));
        TRY(session_compile(session, &lm->tick, build_tick, NULL));
        TRY(objective_compile(&lm->objective));
    }
    if (!earlier && !session->only_plans)
        TRY(normal_open(&lm->normal, &lm->jacobian));
    TRY(session_memo(session, "damping", 1, 1, &lm->damping));
    if (position->stage.damping > 0 &&
        (!earlier || position->stage_index != trainer->position.stage_index))
        *lm->damping = position->stage.damping;
    return JF_OK;
}

static Executables executables(Session *session) {
    Marquardt *lm = session->optimizer;
    if (plan_jacobian(&lm->jacobian, &(NormalSize){0}) != JF_OK)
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
    NormalSize equations;
    TRY(plan_jacobian(&lm->jacobian, &equations));
    TRY(check_size(equations));
    TRY(jacobian_prepare(&lm->jacobian));
    TRY(executable_prepare(lm->tick));
    TRY(units_prepare(&lm->units, lm->objective.session));
    TRY(write_units(lm));
    TRY(normal_resize(&lm->normal, equations));
    TRY(session_memo(lm->objective.session, "damping", 1, 1, &lm->damping));
    double *memory = realloc(lm->memory, (size_t)(4 * size + 2 * length) * sizeof *memory);
    if (!memory)
        return FAIL_MEMORY();
    lm->point = lm->memory = memory;
    lm->step = lm->point + size;
    lm->bend = lm->step + size;
    lm->trial = lm->bend + size;
    lm->result = lm->trial + size;
    lm->trial_result = lm->result + length;
    return JF_OK;
}

/* Puts the trial at so much of the step and of its bend. */
static void place_trial(Marquardt *lm, double of_step, double of_bend) {
    for (int64_t i = 0; i < lm->objective.size; i++) {
        double change = of_step * lm->step[i] + (of_bend != 0 ? of_bend * lm->bend[i] : 0);
        lm->trial[i] = lm->point[i] - change * lm->units.of_element[i];
    }
}

/* Finds the step that would undo the residuals' curvature over the probe. Over the whole step that
 * is 1 / PROBE^2 times as large. */
static jf_status find_bend(Marquardt *lm) {
    int64_t size = lm->objective.size;
    place_trial(lm, PROBE, 0);
    TRY(objective_keep(&lm->objective, lm->trial));
    for (int64_t i = 0; i < size; i++) /* the move, as it was rounded */
        lm->trial[i] = (lm->trial[i] - lm->point[i]) / lm->units.of_element[i];
    if (normal_recomputes(&lm->normal))
        TRY(point_write(lm->objective.session, lm->point, 0, size));
    return normal_solve_remainder(&lm->normal, lm->objective.kept_states, lm->trial, lm->bend);
}

static jf_status try_step(Marquardt *lm, double of_bend, double expected, double *gain) {
    place_trial(lm, 1, of_bend);
    TRY(objective_try(&lm->objective, lm->trial, lm->trial_result));
    *gain = (lm->result[0] - lm->trial_result[0]) / expected;
    return JF_OK;
}

/* `*gain` is the fall in the loss as a share of the fall that the linear model expects. */
static jf_status attempt(Marquardt *lm, double *gain) {
    int64_t size = lm->objective.size;
    bool solved;
    *gain = 0;
    TRY(normal_solve(&lm->normal, *lm->damping, lm->step, &solved));
    if (!solved)
        return JF_OK;
    double squared = dot(lm->step, lm->step, size);
    double expected = dot(lm->step, lm->normal.gradient, size) + *lm->damping * squared;
    if (!(expected > 0))
        return JF_OK;
    if (lm->accelerates) {
        TRY(find_bend(lm));
        /* A bend longer than the step is rounding noise, or beyond what a parabola can tell. */
        if (dot(lm->bend, lm->bend, size) < pow(PROBE, 4) * squared)
            TRY(try_step(lm, 1 / (PROBE * PROBE), expected, gain));
    }
    return *gain > 0 ? JF_OK : try_step(lm, 0, expected, gain);
}

/* Leaves a lower point in the trial, unless `*gain` is not above 0. The damping follows Nielsen's
 * rule: ever faster up here, and smoothly down after a good gain. */
static jf_status search(Marquardt *lm, bool in_new_units, double *gain) {
    double largest = largest_magnitude(lm->normal.diagonal, lm->normal.order);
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
    trainer->overflowed = isinf(largest_magnitude(lm->normal.diagonal, lm->normal.order));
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
    TRY(normal_linearize(&lm->normal));
    if (stops_here(trainer, lm))
        return JF_OK;
    TRY(search(lm, changed && done > 0, &gain));
    if (gain > 0)
        return accept_trial(trainer, lm, gain);

    TRY(measure_units(lm, true, &changed));
    if (changed) {
        TRY(normal_linearize(&lm->normal));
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
