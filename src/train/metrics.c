/* Metrics: scalars that are measured now and then, and that can stop a stage or pick its best
 * parameters. They run on the program's store, as its outputs do, so they change no step. */
#include "train/trainer.h"

#include "support/error.h"
#include "support/integer.h"
#include "train/point.h"

#include <math.h>

struct Gauge {
    const Function *function;
    Executable *executable; /* once it is first needed */
    bool computable, noted;
    int64_t measured_at; /* a step of the present run of steps, or -1 */
};

/* The memo "best". It outlasts its stage if the optimiser does, hence the first number. */
enum { BEST_STAGES_BEGUN, BEST_STEP, BEST_VALUE, BEST_NUMBERS };

static const Graph *graph_of(const jf_trainer *trainer) { return trainer->program->store.graph; }

void metrics_create(jf_trainer *trainer) {
    Graph *g = trainer->program->store.graph;
    trainer->goals = ARENA_NEW(&g->arena, Goal, g->metrics.count);
    Gauge *gauges = ARENA_NEW(&g->arena, Gauge, g->metrics.count);
    for (int i = 0; i < g->metrics.count; i++) {
        Ref state = numbered_state(g, "@metric", i, (Shape){0}, TYPE_REAL);
        Assignment assignment = {variable_index(g, state), g->metrics.items[i].value};
        gauges[i].function = function_create(g, &assignment, 1, draw_in_place);
    }
    trainer->gauges = gauges;
}

void metrics_free(jf_trainer *trainer) {
    for (int i = 0; trainer->gauges && i < graph_of(trainer)->metrics.count; i++)
        executable_destroy(trainer->gauges[i].executable);
}

/* ---- Before steps ---- */

static jf_status read_goals(void *context) {
    jf_trainer *trainer = context;
    goals_read(trainer->program->store.graph, &trainer->position.stage, trainer->goals);
    return JF_OK;
}

/* A metric that lacks its data is left out, as an output is, unless the stage relies on it. */
static jf_status prepare_gauge(jf_trainer *trainer, int which) {
    Store *store = &trainer->program->store;
    Gauge *gauge = &trainer->gauges[which];
    const char *name = store->graph->metrics.items[which].name;
    if (!gauge->executable)
        TRY(executable_create(&gauge->executable, store, gauge->function, trainer->program->mode));
    jf_status status = executable_prepare(gauge->executable);
    gauge->computable = status == JF_OK;
    gauge->measured_at = -1;
    if (status != JF_ERROR_UNBOUND)
        return status;
    Goal goal = trainer->goals[which];
    if (goal.picks_best || isfinite(goal.below) || isfinite(goal.above))
        return FAIL(status, "the stage needs the metric %s, but %s", name, jf_last_error());
    if (!gauge->noted)
        device_warn(store->device, "%s, so the metric %s is left out", jf_last_error(), name);
    gauge->noted = true;
    return JF_OK;
}

jf_status metrics_prepare(jf_trainer *trainer, int64_t *steps) {
    Graph *g = trainer->program->store.graph;
    if (g->metrics.count)
        TRY(graph_try(g, read_goals, trainer));
    int64_t done = trainer->position.step + trainer->queued;
    for (int i = 0; i < g->metrics.count; i++) {
        TRY(prepare_gauge(trainer, i));
        int64_t every = g->metrics.items[i].every;
        if (trainer->gauges[i].computable)
            *steps = min64(*steps, every - done % every);
    }
    return JF_OK;
}

/* ---- The best parameters ---- */

static jf_status best_so_far(jf_trainer *trainer, double **best, double **point) {
    const Position *position = &trainer->position;
    TRY(session_memo(trainer->session, "best", 1, BEST_NUMBERS, best));
    if ((*best)[BEST_STAGES_BEGUN] != (double)(position->stage_index + 1)) {
        (*best)[BEST_STAGES_BEGUN] = (double)(position->stage_index + 1);
        (*best)[BEST_STEP] = (double)position->stage_start;
        (*best)[BEST_VALUE] = INFINITY;
    }
    return session_memo(trainer->session, "best_point", 1, point_size(trainer->session), point);
}

static jf_status compare_with_best(jf_trainer *trainer, double value) {
    Position *position = &trainer->position;
    double *best, *point;
    TRY(best_so_far(trainer, &best, &point));
    if (value < best[BEST_VALUE]) {
        TRY(point_read(trainer->session, point));
        best[BEST_STEP] = (double)position->step;
        best[BEST_VALUE] = value;
    }
    int64_t patience = position->stage.best_patience;
    if (position->stop == JF_RUNNING && patience &&
        position->step - (int64_t)best[BEST_STEP] >= patience)
        position->stop = JF_STOP_PATIENCE;
    return JF_OK;
}

static jf_status restore_best(jf_trainer *trainer) {
    double *best, *point;
    TRY(best_so_far(trainer, &best, &point));
    if (best[BEST_VALUE] == INFINITY)
        return JF_OK;
    TRY(point_write(trainer->session, point, 0, point_size(trainer->session)));
    trainer->progress.best_step = (int64_t)best[BEST_STEP];
    trainer->progress.best = best[BEST_VALUE];
    return session_publish(trainer->session);
}

/* ---- After steps ---- */

static jf_status measure(jf_trainer *trainer, int which) {
    Gauge *gauge = &trainer->gauges[which];
    Position *position = &trainer->position;
    if (!gauge->computable || gauge->measured_at == position->step)
        return JF_OK;
    double value;
    int state = gauge->function->assignments.items[0].variable;
    TRY(session_publish_states(trainer->session, gauge->function));
    TRY(executable_run(gauge->executable, 1));
    TRY(jf_buffer_read(store_buffer(&trainer->program->store, state), JF_F64, &value, 1));
    TRY(ranks_follow_first(session_ranks(trainer->session), &value, sizeof value));
    gauge->measured_at = position->step;
    history_record_metric(trainer, which, value);

    Goal goal = trainer->goals[which];
    if (position->stop == JF_RUNNING && (value < goal.below || value > goal.above))
        position->stop = JF_STOP_METRIC;
    return goal.picks_best ? compare_with_best(trainer, value) : JF_OK;
}

static bool is_due_at(const jf_trainer *trainer, int which, int64_t step) {
    return trainer->gauges[which].computable &&
           step % graph_of(trainer)->metrics.items[which].every == 0;
}

bool metrics_are_due(const jf_trainer *trainer) {
    for (int i = 0; i < graph_of(trainer)->metrics.count; i++)
        if (is_due_at(trainer, i, trainer->position.step + trainer->queued))
            return true;
    return false;
}

jf_status metrics_measure(jf_trainer *trainer) {
    for (int i = 0; i < graph_of(trainer)->metrics.count; i++)
        if (is_due_at(trainer, i, trainer->position.step))
            TRY(measure(trainer, i));
    return JF_OK;
}

jf_status metrics_conclude(jf_trainer *trainer) {
    bool picks_best = false;
    for (int i = 0; i < graph_of(trainer)->metrics.count; i++) {
        if (trainer->position.stop != JF_STOP_NOT_FINITE)
            TRY(measure(trainer, i));
        picks_best |= trainer->goals[i].picks_best;
    }
    return picks_best ? restore_best(trainer) : JF_OK;
}
