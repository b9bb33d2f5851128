/* Recipes: checking and compiling stages ahead, and running them in turn, in each time window. */
#include "train/trainer.h"

#include "support/error.h"
#include "support/integer.h"
#include "train/marching.h"
#include "train/stage.h"

#undef jf_trainer_check
jf_status jf_trainer_check(jf_trainer *trainer, const jf_stage *stage) {
    REQUIRE(trainer);
    Position trial = {0};
    Session *session = NULL;
    TRY(trainer_resolve_given(trainer, &trial.stage, stage));
    if (trial.stage.optimizer != JF_LM && trial.stage.optimizer != JF_SOAP) /* need no library */
        return trainer_problem(trainer, &trial.stage, &(const Problem *){NULL});
    TRY(trainer_new_session(trainer, &trial, 0, &session));
    trainer_discard_session(session, &trial.stage);
    return JF_OK;
}

static jf_status foresee(jf_trainer *trainer, const jf_stage *stage) {
    const Store *store = &trainer->program->store;
    const Foreseen *earlier = foreseen_like(trainer, stage);
    if (store->device->interprets || (earlier && earlier->layout == store->layout))
        return JF_OK;
    Session *session;
    Position ahead = {.stage_index = trainer->position.stage_index + 1 + trainer->foreseen_count,
                      .stage = *stage};
    TRY(trainer_plan_session(trainer, &ahead, &session));
    foresee_session(method_of(stage), session);
    trainer_discard_session(session, stage);
    device_foresee_conversion(store->device, stage->dtype, store->dtype);
    device_foresee_conversion(store->device, store->dtype, stage->dtype);
    trainer->foreseen[trainer->foreseen_count++ % MOST_FORESEEN] =
        (Foreseen){*stage, store->layout};
    return JF_OK;
}

#undef jf_trainer_foresee
jf_status jf_trainer_foresee(jf_trainer *trainer, const jf_stage *stage) {
    REQUIRE(trainer);
    jf_stage resolved;
    TRY(stage ? trainer_resolve_given(trainer, &resolved, stage)
              : trainer_resolve_recipe(trainer, &resolved, 0));
    return foresee(trainer, &resolved);
}

jf_status jf_trainer_next_window(jf_trainer *trainer) {
    REQUIRE(trainer);
    TRY(trainer_check_idle(trainer, __func__));
    TRY(trainer_collect(trainer));
    jf_progress *progress = &trainer->progress;
    TRY(marching_window(trainer->program, &progress->window));
    if (progress->window + 1 == progress->window_count)
        return FAIL(JF_ERROR_ARGUMENT, "%s: the graph has no further window", __func__);
    TRY(marching_leave(trainer->program, progress->window));
    progress->window++;
    trainer->position.window_start = trainer->position.stage_index + 1;
    trainer->position.recipe_index = -1;
    trainer->unconcluded = false;
    if (trainer->session)
        trainer->session->draws_stale = true;
    history_update_progress(trainer);
    return JF_OK;
}

/* What is left of the recipe's `count` stages in the present window. */
static jf_status run_window(jf_trainer *trainer, int count) {
    int present = (int)trainer->position.recipe_index;
    for (int index = max_int(present, 0); index < count && !trainer->interrupted; index++) {
        jf_stage stage;
        TRY(trainer_resolve_recipe(trainer, &stage, index));
        bool resumes = index == present && trainer->position.stop != JF_STOP_NOT_FINITE;
        if (!resumes || can_resume(trainer, &stage))
            TRY(run_stage(trainer, &stage, index, resumes));
    }
    return JF_OK;
}

static jf_status run_recipe(jf_trainer *trainer) {
    const Graph *g = trainer->program->store.graph;
    int count = max_int(1, g->stages.count),
        first = max_int((int)trainer->position.recipe_index, 0);
    for (int index = first; index < count && count - first > 1; index++)
        TRY(jf_trainer_foresee_sized(trainer, jf_graph_stage(g, index)));
    for (int index = first + 1; index < count; index++)
        TRY(jf_trainer_check_sized(trainer, jf_graph_stage(g, index)));
    trainer->interrupted = false;
    TRY(run_window(trainer, count));
    while (!trainer->interrupted && trainer->progress.window + 1 < trainer->progress.window_count) {
        TRY(jf_trainer_next_window(trainer));
        TRY(run_window(trainer, count));
    }
    return JF_OK;
}

static jf_status train(jf_trainer *trainer, const jf_stage *stage) {
    TRY(trainer_collect(trainer));
    if (!stage) {
        jf_status status = run_recipe(trainer);
        kernel_cache_settle(trainer->program->store.device); /* it may have stopped early */
        return status;
    }
    jf_stage resolved;
    TRY(trainer_resolve_given(trainer, &resolved, stage));
    bool resumes =
        can_resume(trainer, &resolved) && stages_equal(&resolved, &trainer->position.stage);
    int recipe_index = resumes ? (int)trainer->position.recipe_index : -1;
    return settle_compiles(trainer, run_stage(trainer, &resolved, recipe_index, resumes));
}

#undef jf_train
jf_status jf_train(jf_trainer *trainer, const jf_stage *stage) {
    REQUIRE(trainer);
    TRY(trainer_check_idle(trainer, __func__));
    return trainer_conclude_call(trainer, train(trainer, stage));
}

#undef jf_trainer_dump
jf_status jf_trainer_dump(jf_trainer *trainer, const jf_stage *stage, jf_dump_stage what,
                          const char *arch, char **text) {
    REQUIRE(trainer);
    REQUIRE(text);
    *text = NULL;
    jf_stage resolved;
    TRY(stage ? trainer_resolve_given(trainer, &resolved, stage)
              : trainer_resolve_recipe(trainer, &resolved, 0));
    Session *session;
    TRY(trainer_plan_session(trainer, &(Position){.stage = resolved}, &session));
    jf_status status =
        share_sizes(&session->store, &trainer->program->store, session->problem, false);
    if (status == JF_OK) {
        Executable *step = scheduled_executables(method_of(&resolved), session).step;
        status = step ? executable_dump(step, what, arch, text) : JF_ERROR_LIMIT;
    }
    trainer_discard_session(session, &resolved);
    return status;
}
