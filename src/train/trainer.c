/* Trainers: their lives, and the sessions with which their stages begin. */
#include "train/trainer.h"

#include "support/error.h"
#include "support/integer.h"
#include "support/options.h"
#include "train/diagnostics.h"
#include "train/marching.h"
#include "train/stage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const Method *method_of(const jf_stage *stage) {
    return stage->optimizer == JF_LM      ? &marquardt_method
           : stage->optimizer == JF_LBFGS ? &lbfgs_method
                                          : &descent_method;
}

static jf_status find_problem(void *context) {
    jf_trainer *trainer = context;
    trainer->problem = problem_find(trainer->program->store.graph, &(jf_stage){0});
    if (trainer->options.schedule)
        trainer->options.schedule =
            arena_printf(&trainer->program->store.graph->arena, "%s", trainer->options.schedule);
    history_create(trainer);
    metrics_create(trainer);
    note_graph(trainer);
    return JF_OK;
}

#undef jf_trainer_create
jf_status jf_trainer_create(jf_trainer **trainer, jf_program *program,
                            const jf_trainer_options *options) {
    REQUIRE(trainer);
    *trainer = NULL;
    REQUIRE(program);
    jf_trainer_options own;
    TRY(READ_OPTIONS(jf_trainer_options, &own, options));
    if (own.sync_interval < 0)
        return FAIL(JF_ERROR_ARGUMENT, "sync_interval is %" PRId64 ", but must be positive",
                    own.sync_interval);
    own.sync_interval = own.sync_interval ? min64(own.sync_interval, JF_MAX_SYNC_INTERVAL) : 10;

    jf_trainer *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    *made = (jf_trainer){program_retain(program), own, .seed = program->store.seed,
                         .position = {.stage_index = -1, .recipe_index = -1}};
    jf_status status = graph_try(program->store.graph, find_problem, made);
    if (status != JF_OK)
        jf_trainer_destroy(made);
    else
        *trainer = made;
    return status;
}

void jf_trainer_destroy(jf_trainer *trainer) {
    if (!trainer)
        return;
    trainer_discard_session(trainer->session, &trainer->position.stage);
    metrics_free(trainer);
    arena_free(&trainer->state);
    free(trainer->rows);
    jf_program_destroy(trainer->program);
    free(trainer);
}

jf_ranks *jf_trainer_ranks(const jf_trainer *trainer) {
    return trainer ? trainer->program->store.device->options.ranks : NULL;
}

jf_status trainer_check_idle(const jf_trainer *trainer, const char *caller) {
    return trainer->in_callback
               ? FAIL(JF_ERROR_ARGUMENT, "%s cannot be called from the trainer's callback", caller)
               : JF_OK;
}

/* ---- Sessions and stages ---- */

typedef struct {
    Graph *graph;
    const jf_stage *stage;
    const Problem **problem;
} ProblemSearch;

static jf_status find_stage_problem(void *context) {
    const ProblemSearch *search = context;
    *search->problem = problem_find(search->graph, search->stage);
    return JF_OK;
}

jf_status trainer_problem(const jf_trainer *trainer, const jf_stage *stage,
                          const Problem **problem) {
    Graph *g = trainer->program->store.graph;
    *problem = trainer->problem;
    return stage_choices_equal(stage, &(jf_stage){0})
               ? JF_OK
               : graph_try(g, find_stage_problem, &(ProblemSearch){g, stage, problem});
}

/* It has no optimiser yet, and is to be freed even after a failure. */
static jf_status open_session(const jf_trainer *trainer, const jf_stage *stage, uint64_t seed,
                              Session *session) {
    const Store *store = &trainer->program->store;
    *session = (Session){trainer->program, .mode = trainer->program->mode};
    session->store = (Store){store->graph, store->device, stage->dtype, seed, store->tunings};
    session->mode.dtype = stage->dtype;
    session->mode.precision = stage->precision;
    TRY(trainer_problem(trainer, stage, &session->problem));
    FOR_EACH (weight, session->problem->choices.numbers)
        TRY(session_write(session, weight->state, weight->number));
    return JF_OK;
}

static jf_status new_session(jf_trainer *trainer, const Position *position, uint64_t seed,
                             bool only_plans, Session **session) {
    *session = malloc(sizeof **session);
    if (!*session)
        return FAIL_MEMORY();
    jf_status status = open_session(trainer, &position->stage, seed, *session);
    (*session)->only_plans = only_plans;
    (*session)->schedule = position->stage_index == 0 ? trainer->options.schedule : NULL;
    if (status == JF_OK)
        status = method_of(&position->stage)->begin(trainer, *session, position, NULL);
    if (status == JF_OK)
        status = session_set_clock(*session, position->step);
    if (status != JF_OK) {
        trainer_discard_session(*session, &position->stage);
        *session = NULL;
    }
    return status;
}

jf_status trainer_new_session(jf_trainer *trainer, const Position *position, uint64_t seed,
                              Session **session) {
    return new_session(trainer, position, seed, false, session);
}

jf_status trainer_plan_session(jf_trainer *trainer, const Position *position, Session **session) {
    return new_session(trainer, position, trainer->seed, true, session);
}

void trainer_discard_session(Session *session, const jf_stage *stage) {
    if (!session)
        return;
    if (session->optimizer)
        method_of(stage)->destroy(session->optimizer);
    session_free(session);
    free(session);
}

void trainer_adopt(jf_trainer *trainer, Session *session, const Position *position) {
    if (session != trainer->session)
        trainer_discard_session(trainer->session, &trainer->position.stage);
    trainer->session = session;
    trainer->position = *position;
    trainer->method = method_of(&position->stage);
    trainer->since_look = 0;
    trainer->overflowed = trainer->unconcluded = false;
    trainer->progress.best_step = 0;
    history_update_progress(trainer);
}

jf_status trainer_collect(jf_trainer *trainer) {
    jf_status status = trainer->queued ? trainer->method->collect(trainer) : JF_OK;
    history_update_progress(trainer);
    return status;
}

static bool keeps_optimizer(const jf_trainer *trainer, const jf_stage *stage) {
    const Position *position = &trainer->position;
    return is_in_stage(trainer) && position->stop != JF_STOP_NOT_FINITE &&
           position->stage.optimizer == stage->optimizer && position->stage.dtype == stage->dtype &&
           stage_choices_equal(&position->stage, stage);
}

static jf_status move_to(jf_trainer *trainer, Position next) {
    Session *session = trainer->session;
    if (keeps_optimizer(trainer, &next.stage)) {
        session->mode.precision = next.stage.precision;
        session->params_stamp = 0;
        if (!share_kernels(&trainer->position.stage, &next.stage))
            session->schedule = NULL;
        TRY(trainer->method->begin(trainer, session, &next, &trainer->position.stage));
    } else {
        next.optimizer_start = next.step;
        TRY(trainer_new_session(trainer, &next, trainer->seed, &session));
        jf_status status = trainer->session ? session_inherit(session, trainer->session) : JF_OK;
        if (status != JF_OK) {
            trainer_discard_session(session, &next.stage);
            return status;
        }
    }
    trainer_adopt(trainer, session, &next);
    return JF_OK;
}

jf_status trainer_begin(jf_trainer *trainer, const jf_stage *stage, int recipe_index,
                        bool resumes) {
    TRY(marching_window(trainer->program, &trainer->progress.window));
    Position next = trainer->position;
    next.stage = *stage;
    next.recipe_index = recipe_index;
    next.stop = JF_RUNNING;
    if (!resumes) {
        next.stage_start = next.step;
        next.stage_index++;
    }
    return move_to(trainer, next);
}

typedef struct {
    jf_trainer *trainer;
    jf_stage *stage;
} TextKeeping;

static jf_status keep_texts(void *context) {
    jf_trainer *trainer = ((TextKeeping *)context)->trainer;
    Graph *g = trainer->program->store.graph;
    Arena *arena = &g->arena;
    goals_read(g, ((TextKeeping *)context)->stage,
               ARENA_NEW(&g->scratch, Goal, g->metrics.count)); /* to fail now */
    for (int which = 0; stage_text_name(which); which++) {
        const char **text = stage_text(((TextKeeping *)context)->stage, which);
        if (!*text)
            continue;
        int index = table_get(&trainer->text_index, *text, strlen(*text));
        if (index == TABLE_MISSING) {
            const char *copy = arena_printf(arena, "%s", *text);
            index = PUSH(arena, trainer->texts, copy);
            table_set(arena, &trainer->text_index, copy, strlen(copy), index);
        }
        *text = trainer->texts.items[index];
    }
    return JF_OK;
}

jf_status trainer_resolve(jf_trainer *trainer, jf_stage *resolved, const jf_stage *stage) {
    jf_stage own = *stage;
    TRY(graph_try(trainer->program->store.graph, keep_texts, &(TextKeeping){trainer, &own}));
    return stage_resolve(resolved, &own, trainer->program->mode);
}

jf_status trainer_resolve_given(jf_trainer *trainer, jf_stage *resolved, const jf_stage *stage) {
    jf_stage own;
    TRY(READ_OPTIONS(jf_stage, &own, stage));
    return trainer_resolve(trainer, resolved, &own);
}

jf_status trainer_resolve_recipe(jf_trainer *trainer, jf_stage *resolved, int index) {
    const jf_stage *stage = jf_graph_stage(trainer->program->store.graph, index);
    return trainer_resolve(trainer, resolved, stage ? stage : &(jf_stage){0});
}

#undef jf_trainer_begin
jf_status jf_trainer_begin(jf_trainer *trainer, const jf_stage *stage) {
    REQUIRE(trainer);
    TRY(trainer_check_idle(trainer, __func__));
    jf_stage resolved;
    TRY(trainer_resolve_given(trainer, &resolved, stage));
    TRY(trainer_collect(trainer));
    return trainer_begin(trainer, &resolved, -1, false);
}
