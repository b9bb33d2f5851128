/* Running a stage: its steps in runs, and between them metrics and looks at the loss. */
#include "train/trainer.h"

#include "support/error.h"
#include "support/integer.h"
#include "train/diagnostics.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_in_loss(const Problem *problem, const char *name) {
    FOR_EACH (term, problem->terms)
        if (term->name && strcmp(term->name, name) == 0)
            return true;
    return false;
}

static jf_status check_finite(const jf_trainer *trainer) {
    const Position *position = &trainer->position;
    if (position->stop != JF_STOP_NOT_FINITE)
        return JF_OK;
    double loss = trainer->latest[COLUMN_LOSS];
    const char *kept = trainer->progress.best_step
                           ? "the parameters are the best by the stage's metric"
                       : position->step > position->optimizer_start
                           ? "the parameters are the last whose loss was finite"
                           : "the parameters are unchanged";
    /* Adam and SGD have counted a step by the time they learn of its gradient. */
    int64_t step = position->step + (trainer->method != &descent_method);
    if (trainer->overflowed)
        return FAIL(JF_ERROR_NUMERIC,
                    "the square of the gradient overflows at step %" PRId64 "; %s", step, kept);
    if (isfinite(loss))
        return FAIL(JF_ERROR_NUMERIC, "the gradient is not finite%s at step %" PRId64 "; %s",
                    position->stage.optimizer == JF_LM ? ", or a weight is negative," : "", step,
                    kept);
    for (int term = 0; term < trainer->progress.term_count; term++)
        if (!isfinite(trainer->progress.terms[term]) &&
            is_in_loss(trainer->session->problem, trainer->progress.term_names[term]))
            return FAIL(JF_ERROR_NUMERIC, "the loss is %s at step %" PRId64 ", in its term %s; %s",
                        number_text(loss, JF_F64).chars, position->step + 1,
                        trainer->progress.term_names[term], kept);
    return FAIL(JF_ERROR_NUMERIC, "the loss is %s at step %" PRId64 "; %s",
                number_text(loss, JF_F64).chars, position->step + 1, kept);
}

/* Does once what the end of a stage calls for. */
static jf_status conclude(jf_trainer *trainer) {
    jf_stop reason = trainer->position.stop;
    if (!trainer->unconcluded || reason == JF_RUNNING || reason == JF_STOP_CALLBACK)
        return JF_OK;
    trainer->unconcluded = false;
    jf_device *device = trainer->program->store.device;
    TRY(device_enter(device));
    return device_leave(device, metrics_conclude(trainer));
}

static jf_status catch_up(jf_trainer *trainer) {
    trainer->since_look = 0;
    if (!trainer->queued)
        TRY(jf_device_wait(trainer->program->store.device));
    TRY(trainer_collect(trainer));
    TRY(conclude(trainer));
    return check_finite(trainer);
}

jf_status jf_trainer_sync(jf_trainer *trainer) {
    REQUIRE(trainer);
    return trainer_conclude_call(trainer, catch_up(trainer));
}

/* Stops a stage that is running. */
static jf_status stop(jf_trainer *trainer, jf_stop reason) {
    if (trainer->position.stop == JF_RUNNING && trainer->method->finish)
        TRY(trainer->method->finish(trainer));
    if (trainer->position.stop == JF_RUNNING)
        trainer->position.stop = reason;
    history_update_progress(trainer);
    return JF_OK;
}

static jf_status look(jf_trainer *trainer, bool at_end) {
    trainer->since_look = 0;
    TRY(trainer_collect(trainer));
    if (at_end)
        TRY(stop(trainer, JF_STOP_STEPS));
    TRY(conclude(trainer));
    TRY(ranks_meet(jf_trainer_ranks(trainer), 0)); /* a callback may need the other ranks */
    if (trainer->options.callback) {
        trainer->in_callback = true;
        trainer->interrupted =
            !trainer->options.callback(trainer->options.user, &trainer->progress);
        trainer->in_callback = false;
    }
    TRY(ranks_any(jf_trainer_ranks(trainer), &trainer->interrupted));
    if (trainer->interrupted)
        TRY(stop(trainer, JF_STOP_CALLBACK));
    TRY(conclude(trainer)); /* stopping may have found that the last step was not finite */
    return check_finite(trainer);
}

static jf_status take_data(jf_trainer *trainer) {
    Session *session = trainer->session;
    TRY(device_check_uncaptured(session->store.device, "train"));
    if (!session->layout || session->layout != trainer->program->store.layout)
        TRY(check_sizes(trainer));
    if (!session->layout && !foreseen_like(trainer, &trainer->position.stage))
        foresee_session(trainer->method, session);
    TRY(session_take(session, trainer->position.step + trainer->queued));
    if (session->schedule)
        scheduled_executables(trainer->method, session);
    return JF_OK;
}

static jf_status measure_if_due(jf_trainer *trainer) {
    if (!metrics_are_due(trainer))
        return JF_OK;
    TRY(trainer_collect(trainer));
    return trainer->position.stop == JF_RUNNING ? metrics_measure(trainer) : JF_OK;
}

/* Runs `*steps`, or fewer if a metric is due before that. */
static jf_status run_steps(jf_trainer *trainer, int64_t *steps) {
    TRY(history_reserve(trainer, trainer->queued + *steps));
    TRY(take_data(trainer));
    TRY(metrics_prepare(trainer, steps));
    trainer->unconcluded = true;
    trainer->progress.best_step = 0;
    jf_status status = trainer->method->run(trainer, *steps);
    trainer->since_look += *steps;
    jf_status published = session_publish(trainer->session);
    if (status == JF_OK && published == JF_OK && *steps)
        status = measure_if_due(trainer);
    history_update_progress(trainer);
    return status != JF_OK ? status : published;
}

static jf_status take_steps(jf_trainer *trainer, int64_t steps, bool ends_stage) {
    const int64_t interval = trainer->options.sync_interval;
    jf_device *device = trainer->program->store.device;
    trainer->interrupted = false;
    do {
        int64_t count = min64(steps, interval - trainer->since_look);
        TRY(device_enter(device));
        TRY(device_leave(device, run_steps(trainer, &count)));
        steps -= count;
        bool at_end = ends_stage && steps == 0;
        if (at_end || trainer->since_look == interval || trainer->position.stop != JF_RUNNING)
            TRY(look(trainer, at_end));
    } while (steps > 0 && trainer->position.stop == JF_RUNNING);
    return JF_OK;
}

static bool can_go_on(const jf_trainer *trainer) {
    jf_stop reason = trainer->position.stop;
    return reason == JF_RUNNING || reason == JF_STOP_STEPS || reason == JF_STOP_CALLBACK;
}

/* No compile that the host has not asked for may outlive a call: it may exit or fork next. */
jf_status settle_compiles(const jf_trainer *trainer, jf_status status) {
    jf_device *device = trainer->program->store.device;
    if (device->compiles.job_count && (status != JF_OK || !trainer->foreseen_count))
        kernel_cache_settle(device);
    return status;
}

static jf_status advance(jf_trainer *trainer, int64_t steps) {
    if (steps < 0)
        return FAIL(JF_ERROR_ARGUMENT, "jf_trainer_advance: steps is %" PRId64, steps);
    if (!is_in_stage(trainer)) {
        jf_stage first;
        TRY(trainer_resolve_recipe(trainer, &first, 0));
        TRY(trainer_begin(trainer, &first, 0, false));
    }
    if (!can_go_on(trainer))
        return check_finite(trainer);
    trainer->position.stop = JF_RUNNING;
    return settle_compiles(trainer, take_steps(trainer, steps, false));
}

jf_status jf_trainer_advance(jf_trainer *trainer, int64_t steps) {
    REQUIRE(trainer);
    TRY(trainer_check_idle(trainer, __func__));
    return trainer_conclude_call(trainer, advance(trainer, steps));
}

static int64_t steps_left(const jf_trainer *trainer, const jf_stage *stage) {
    return stage->steps - (trainer->position.step - trainer->position.stage_start);
}

bool can_resume(const jf_trainer *trainer, const jf_stage *stage) {
    return is_in_stage(trainer) && can_go_on(trainer) && steps_left(trainer, stage) > 0;
}

jf_status run_stage(jf_trainer *trainer, const jf_stage *stage, int recipe_index, bool resumes) {
    TRY(trainer_begin(trainer, stage, recipe_index, resumes));
    jf_device *device = trainer->program->store.device;
    TRY(device_enter(device));
    TRY(device_leave(device, take_data(trainer)));
    Snapshot start = {0};
    jf_status status = snapshot_take(&start, trainer);
    if (status == JF_OK)
        status = take_steps(trainer, steps_left(trainer, stage), true);
    if (status == JF_OK)
        status = note_unmoved(trainer, &start);
    snapshot_free(&start);
    return status;
}
