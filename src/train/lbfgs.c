/* L-BFGS. The device computes the loss and its gradient; the host keeps the pairs and searches.
 * A line search needs one function throughout, so the draws and balanced weights stand still. */
#include "train/trainer.h"

#include "support/error.h"
#include "train/line_search.h"
#include "train/units.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Objective objective;
    Units units;
    int logged, history;

    /* Memos. Row i of `pairs` is a step s, then the change y of the gradient along it, then s.y,
     * which is 0 while the row is empty. `made` counts the pairs, so it points at the oldest. */
    double *pairs, *made;

    double *memory; /* for all that follows */
    double *point, *result, *trial_point, *trial_result, *direction, *shares;
    double trial_step;
} Lbfgs;

static void destroy(void *optimizer) {
    Lbfgs *lbfgs = optimizer;
    objective_free(&lbfgs->objective);
    units_free(&lbfgs->units);
    free(lbfgs->memory);
    free(lbfgs);
}

static jf_status begin(jf_trainer *trainer, Session *session, const Position *position,
                       const jf_stage *earlier) {
    (void)trainer;
    if (!earlier && !(session->optimizer = calloc(1, sizeof(Lbfgs))))
        return FAIL_MEMORY();
    Lbfgs *lbfgs = session->optimizer;
    lbfgs->objective.session = session;
    lbfgs->objective.with_gradient = true;
    return earlier && earlier->precision == position->stage.precision
               ? JF_OK
               : objective_compile(&lbfgs->objective);
}

static Executables executables(Session *session) {
    return (Executables){objective_executable(&((Lbfgs *)session->optimizer)->objective)};
}

static jf_status prepare(Lbfgs *lbfgs, int history) {
    Session *session = lbfgs->objective.session;
    TRY(objective_prepare(&lbfgs->objective));
    TRY(units_prepare(&lbfgs->units, session));
    int64_t size = lbfgs->objective.size, length = lbfgs->objective.length;
    TRY(session_memo(session, "pairs", history, 2 * size + 1, &lbfgs->pairs));
    TRY(session_memo(session, "pairs_made", 1, 1, &lbfgs->made));
    if (!(*lbfgs->made >= 0 && *lbfgs->made < 0x1p53))
        *lbfgs->made = 0;
    double *memory =
        realloc(lbfgs->memory, (size_t)(3 * size + 2 * length + history) * sizeof *memory);
    if (!memory)
        return FAIL_MEMORY();
    lbfgs->point = lbfgs->memory = memory;
    lbfgs->trial_point = lbfgs->point + size;
    lbfgs->direction = lbfgs->trial_point + size;
    lbfgs->result = lbfgs->direction + size;
    lbfgs->trial_result = lbfgs->result + length;
    lbfgs->shares = lbfgs->trial_result + length;
    lbfgs->logged = session->problem->logged.count;
    lbfgs->history = history;
    return JF_OK;
}

typedef struct {
    double *s, *y, *curvature;
} Pair;

/* Age 0 is the newest pair, and -1 the row that the next one takes. */
static Pair pair_at(const Lbfgs *lbfgs, int age) {
    int64_t size = lbfgs->objective.size;
    int64_t row = ((int64_t)*lbfgs->made + lbfgs->history - 1 - age) % lbfgs->history;
    double *numbers = lbfgs->pairs + row * (2 * size + 1);
    return (Pair){numbers, numbers + size, numbers + 2 * size};
}

static void add_multiple(double *restrict to, double factor, const double *restrict x,
                         int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] += factor * x[i];
}

/* The length of a gradient by parameters in their units, even if its square is out of range. */
static double gradient_length(const Lbfgs *lbfgs, const double *gradient) {
    const double *units = lbfgs->units.of_element;
    double largest = DBL_MIN, squares = 0;
    for (int64_t i = 0; i < lbfgs->objective.size; i++)
        largest = fabs(gradient[i] * units[i]) > largest ? fabs(gradient[i] * units[i]) : largest;
    double shrink = 1 / largest;
    for (int64_t i = 0; i < lbfgs->objective.size; i++) {
        double element = gradient[i] * units[i] * shrink;
        squares += element * element;
    }
    return largest * sqrt(squares);
}

/* The two-loop recursion, from a multiple of the squared units as the inverse Hessian. Returns the
 * number of pairs used; with none, the direction is one unit long. */
static int find_direction(const Lbfgs *lbfgs) {
    int64_t size = lbfgs->objective.size;
    double *direction = lbfgs->direction;
    for (int64_t i = 0; i < size; i++)
        direction[i] = -lbfgs->result[lbfgs->logged + i];
    int used = 0;
    for (; used < lbfgs->history; used++) {
        Pair pair = pair_at(lbfgs, used);
        if (!(*pair.curvature > 0))
            break;
        lbfgs->shares[used] = dot(pair.s, direction, size) / *pair.curvature;
        add_multiple(direction, -lbfgs->shares[used], pair.y, size);
    }
    Pair newest = pair_at(lbfgs, 0);
    const double *units = lbfgs->units.of_element;
    double shrink = 1 / gradient_length(lbfgs, used ? newest.y : direction);
    double length = used ? *newest.curvature * shrink : 1;
    for (int64_t i = 0; i < size; i++)
        direction[i] = direction[i] * units[i] * shrink * length * units[i];
    for (int age = used - 1; age >= 0; age--) {
        Pair pair = pair_at(lbfgs, age);
        double back = dot(pair.y, direction, size) / *pair.curvature;
        add_multiple(direction, lbfgs->shares[age] - back, pair.s, size);
    }
    return used;
}

static LinePoint line_point(const Lbfgs *lbfgs, double step, const double *result) {
    return (LinePoint){step, result[0],
                       dot(result + lbfgs->logged, lbfgs->direction, lbfgs->objective.size)};
}

static jf_status try_step(void *context, LinePoint *point) {
    Lbfgs *lbfgs = context;
    for (int64_t i = 0; i < lbfgs->objective.size; i++)
        lbfgs->trial_point[i] = lbfgs->point[i] + point->step * lbfgs->direction[i];
    lbfgs->trial_step = point->step;
    TRY(objective_try(&lbfgs->objective, lbfgs->trial_point, lbfgs->trial_result));
    *point = line_point(lbfgs, point->step, lbfgs->trial_result);
    return JF_OK;
}

/* Leaves the point found in the trial; `*step` is 0 if there is none. */
static jf_status search(Lbfgs *lbfgs, double *step) {
    for (;;) {
        int used = find_direction(lbfgs);
        LinePoint found = line_point(lbfgs, 0, lbfgs->result);
        if (found.slope < 0)
            TRY(line_search(try_step, lbfgs, found, 1, &found));
        *step = found.step;
        if (found.step > 0 || used == 0)
            return found.step == 0 || found.step == lbfgs->trial_step ? JF_OK
                                                                      : try_step(lbfgs, &found);
        *pair_at(lbfgs, 0).curvature = 0; /* which hides all the pairs behind it too */
    }
}

static void move_to_trial(Lbfgs *lbfgs) {
    int64_t size = lbfgs->objective.size;
    const double *before = lbfgs->result + lbfgs->logged;
    const double *after = lbfgs->trial_result + lbfgs->logged;
    Pair pair = pair_at(lbfgs, -1);
    for (int64_t i = 0; i < size; i++) {
        pair.s[i] = lbfgs->trial_point[i] - lbfgs->point[i];
        pair.y[i] = after[i] - before[i];
    }
    *pair.curvature = fmax(dot(pair.s, pair.y, size), 0);
    *lbfgs->made += *pair.curvature > 0;
    memcpy(lbfgs->point, lbfgs->trial_point, (size_t)size * sizeof(double));
    memcpy(lbfgs->result, lbfgs->trial_result, (size_t)lbfgs->objective.length * sizeof(double));
}

static jf_status measure_units(Lbfgs *lbfgs, bool stalled, bool *changed) {
    return units_measure(&lbfgs->units, &lbfgs->objective, lbfgs->point, lbfgs->result[0], stalled,
                         changed);
}

static jf_status take_step(jf_trainer *trainer, Lbfgs *lbfgs) {
    Position *position = &trainer->position;
    double before = lbfgs->result[0], step;
    bool changed;
    if (units_are_due(position->step - position->optimizer_start))
        TRY(measure_units(lbfgs, false, &changed));
    TRY(search(lbfgs, &step));
    if (step == 0) {
        TRY(point_write(trainer->session, lbfgs->point, 0, lbfgs->objective.size));
        TRY(measure_units(lbfgs, true, &changed));
        if (changed)
            TRY(search(lbfgs, &step));
    }
    if (step == 0) {
        position->stop = JF_STOP_STALLED;
        return JF_OK;
    }
    move_to_trial(lbfgs);
    double fall = before - lbfgs->result[0];
    if (lbfgs->objective.held.count) /* now that the pair is made, stopped values may follow */
        TRY(objective_evaluate(&lbfgs->objective, lbfgs->result));
    record_step(trainer, before, fall, lbfgs->result, step);
    return JF_OK;
}

static jf_status iterate(jf_trainer *trainer, Lbfgs *lbfgs, int64_t steps) {
    Position *position = &trainer->position;
    for (int64_t i = 0; i < steps && position->stop == JF_RUNNING; i++) {
        if (i == 0 || trainer->session->problem->reads_step) {
            TRY(session_set_clock(trainer->session, position->step));
            TRY(objective_evaluate(&lbfgs->objective, lbfgs->result));
        }
        if (!stops_at(trainer, lbfgs->result, lbfgs->result + lbfgs->logged, lbfgs->objective.size))
            TRY(take_step(trainer, lbfgs));
    }
    return session_set_clock(trainer->session, position->step);
}

static jf_status run(jf_trainer *trainer, int64_t steps) {
    Lbfgs *lbfgs = trainer->session->optimizer;
    TRY(prepare(lbfgs, trainer->position.stage.history));
    TRY(point_read(trainer->session, lbfgs->point));
    jf_status status = iterate(trainer, lbfgs, steps);
    /* A search that failed, or found nothing, has left its last trial in the parameters. */
    jf_status restored = point_write(trainer->session, lbfgs->point, 0, lbfgs->objective.size);
    return status != JF_OK ? status : restored;
}

static jf_status objective_of(Session *session, Objective **objective) {
    *objective = &((Lbfgs *)session->optimizer)->objective;
    return JF_OK;
}

const Method lbfgs_method = {executables, begin, run, .objective = objective_of,
                             .destroy = destroy};
