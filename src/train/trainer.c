/* Trainers: stages, recipes and looks at the loss. The steps themselves are the methods'. */
#include "train/trainer.h"

#include "support/error.h"
#include "support/integer.h"
#include "support/options.h"
#include "train/diagnostics.h"
#include "train/stage.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const Method *method_of(const jf_stage *stage) {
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
    arena_free(&trainer->state);
    free(trainer->rows);
    jf_program_destroy(trainer->program);
    free(trainer);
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

static jf_status problem_of(const jf_trainer *trainer, const jf_stage *stage,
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
    session->store = (Store){store->graph, store->device, stage->dtype, seed};
    session->mode.dtype = stage->dtype;
    session->mode.precision = stage->precision;
    TRY(problem_of(trainer, stage, &session->problem));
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
    trainer->overflowed = false;
    history_update_progress(trainer);
}

jf_status trainer_collect(jf_trainer *trainer) {
    jf_status status = trainer->queued ? trainer->method->collect(trainer) : JF_OK;
    history_update_progress(trainer);
    return status;
}

static bool keeps_optimizer(const jf_trainer *trainer, const jf_stage *stage) {
    const Position *position = &trainer->position;
    return trainer->session && position->stop != JF_STOP_NOT_FINITE &&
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

/* Goes on with `stage`, as a new one or in place of the present one. Nothing is queued. */
static jf_status begin(jf_trainer *trainer, const jf_stage *stage, int recipe_index, bool resumes) {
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
    Arena *arena = &trainer->program->store.graph->arena;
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

static jf_status resolve(jf_trainer *trainer, jf_stage *resolved, const jf_stage *stage) {
    jf_stage own;
    TRY(READ_OPTIONS(jf_stage, &own, stage));
    return trainer_resolve(trainer, resolved, &own);
}

static jf_status resolve_recipe(jf_trainer *trainer, jf_stage *resolved, int index) {
    const jf_stage *stage = jf_graph_stage(trainer->program->store.graph, index);
    return trainer_resolve(trainer, resolved, stage ? stage : &(jf_stage){0});
}

#undef jf_trainer_begin
jf_status jf_trainer_begin(jf_trainer *trainer, const jf_stage *stage) {
    REQUIRE(trainer);
    TRY(trainer_check_idle(trainer, __func__));
    jf_stage resolved;
    TRY(resolve(trainer, &resolved, stage));
    TRY(trainer_collect(trainer));
    return begin(trainer, &resolved, -1, false);
}

/* ---- Steps ---- */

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
    const char *kept = position->step > position->optimizer_start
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

jf_status jf_trainer_sync(jf_trainer *trainer) {
    REQUIRE(trainer);
    trainer->since_look = 0;
    if (!trainer->queued)
        TRY(jf_device_wait(trainer->program->store.device));
    TRY(trainer_collect(trainer));
    return check_finite(trainer);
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
    if (trainer->options.callback) {
        trainer->in_callback = true;
        trainer->interrupted =
            !trainer->options.callback(trainer->options.user, &trainer->progress);
        trainer->in_callback = false;
    }
    if (trainer->interrupted)
        TRY(stop(trainer, JF_STOP_CALLBACK));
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

static jf_status run_steps(jf_trainer *trainer, int64_t steps) {
    TRY(history_reserve(trainer, trainer->queued + steps));
    TRY(take_data(trainer));
    jf_status status = trainer->method->run(trainer, steps);
    trainer->since_look += steps;
    history_update_progress(trainer);
    jf_status published = session_publish(trainer->session);
    return status != JF_OK ? status : published;
}

static jf_status take_steps(jf_trainer *trainer, int64_t steps, bool ends_stage) {
    const int64_t interval = trainer->options.sync_interval;
    jf_device *device = trainer->program->store.device;
    trainer->interrupted = false;
    do {
        int64_t count = min64(steps, interval - trainer->since_look);
        TRY(device_enter(device));
        TRY(device_leave(device, run_steps(trainer, count)));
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
static jf_status settle(const jf_trainer *trainer, jf_status status) {
    jf_device *device = trainer->program->store.device;
    if (device->compiles.job_count && (status != JF_OK || !trainer->foreseen_count))
        kernel_cache_settle(device);
    return status;
}

jf_status jf_trainer_advance(jf_trainer *trainer, int64_t steps) {
    REQUIRE(trainer);
    TRY(trainer_check_idle(trainer, __func__));
    if (steps < 0)
        return FAIL(JF_ERROR_ARGUMENT, "jf_trainer_advance: steps is %" PRId64, steps);
    if (!trainer->session) {
        jf_stage first;
        TRY(resolve_recipe(trainer, &first, 0));
        TRY(begin(trainer, &first, 0, false));
    }
    if (!can_go_on(trainer))
        return check_finite(trainer);
    trainer->position.stop = JF_RUNNING;
    return settle(trainer, take_steps(trainer, steps, false));
}

static int64_t steps_left(const jf_trainer *trainer, const jf_stage *stage) {
    return stage->steps - (trainer->position.step - trainer->position.stage_start);
}

static jf_status run_stage(jf_trainer *trainer, const jf_stage *stage, int recipe_index,
                           bool resumes) {
    TRY(begin(trainer, stage, recipe_index, resumes));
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

#undef jf_trainer_check
jf_status jf_trainer_check(jf_trainer *trainer, const jf_stage *stage) {
    REQUIRE(trainer);
    Position trial = {0};
    Session *session = NULL;
    TRY(resolve(trainer, &trial.stage, stage));
    if (trial.stage.optimizer != JF_LM && trial.stage.optimizer != JF_SOAP) /* need no library */
        return problem_of(trainer, &trial.stage, &(const Problem *){NULL});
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
    TRY(new_session(trainer, &ahead, trainer->seed, true, &session));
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
    TRY(stage ? resolve(trainer, &resolved, stage) : resolve_recipe(trainer, &resolved, 0));
    return foresee(trainer, &resolved);
}

static jf_status run_recipe(jf_trainer *trainer) {
    const Graph *g = trainer->program->store.graph;
    int count = max_int(1, g->stages.count), present = (int)trainer->position.recipe_index;
    for (int index = max_int(present, 0); index < count && count - max_int(present, 0) > 1; index++)
        TRY(jf_trainer_foresee_sized(trainer, jf_graph_stage(g, index)));
    for (int index = max_int(present, 0) + 1; index < count; index++)
        TRY(jf_trainer_check_sized(trainer, jf_graph_stage(g, index)));
    trainer->interrupted = false;
    for (int index = max_int(present, 0); index < count && !trainer->interrupted; index++) {
        jf_stage stage;
        TRY(resolve_recipe(trainer, &stage, index));
        bool resumes = index == present && trainer->position.stop != JF_STOP_NOT_FINITE;
        if (!resumes || (can_go_on(trainer) && steps_left(trainer, &stage) > 0))
            TRY(run_stage(trainer, &stage, index, resumes));
    }
    return JF_OK;
}

#undef jf_train
jf_status jf_train(jf_trainer *trainer, const jf_stage *stage) {
    REQUIRE(trainer);
    TRY(trainer_check_idle(trainer, __func__));
    TRY(trainer_collect(trainer));
    if (!stage) {
        jf_status status = run_recipe(trainer);
        kernel_cache_settle(trainer->program->store.device); /* it may have stopped early */
        return status;
    }
    jf_stage resolved;
    TRY(resolve(trainer, &resolved, stage));
    bool resumes = trainer->session && can_go_on(trainer) &&
                   stages_equal(&resolved, &trainer->position.stage) &&
                   steps_left(trainer, &resolved) > 0;
    int recipe_index = resumes ? (int)trainer->position.recipe_index : -1;
    return settle(trainer, run_stage(trainer, &resolved, recipe_index, resumes));
}

#undef jf_trainer_dump
jf_status jf_trainer_dump(jf_trainer *trainer, const jf_stage *stage, jf_dump_stage what,
                          const char *arch, char **text) {
    REQUIRE(trainer);
    REQUIRE(text);
    *text = NULL;
    jf_stage resolved;
    TRY(stage ? resolve(trainer, &resolved, stage) : resolve_recipe(trainer, &resolved, 0));
    Session *session;
    TRY(new_session(trainer, &(Position){.stage = resolved}, trainer->seed, true, &session));
    jf_status status =
        share_sizes(&session->store, &trainer->program->store, session->problem, false);
    if (status == JF_OK) {
        Executable *step = scheduled_executables(method_of(&resolved), session).step;
        status = step ? executable_dump(step, what, arch, text) : JF_ERROR_LIMIT;
    }
    trainer_discard_session(session, &resolved);
    return status;
}
