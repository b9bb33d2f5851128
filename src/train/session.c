#include "train/session.h"

#include "support/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void session_free(Session *session) {
    executable_destroy(session->redraw);
    store_free(&session->store);
    while (session->memos) {
        Memo *memo = session->memos;
        session->memos = memo->next;
        free(memo);
    }
}

static bool converts(const Session *session) {
    return session->store.dtype != session->program->store.dtype;
}

static jf_status share_values(Store *to, const Store *from, RefList variables) {
    FOR_EACH (node, variables)
        TRY(share_value(to, from, variable_index(from->graph, *node)));
    return JF_OK;
}

jf_status session_inherit(Session *session, const Session *earlier) {
    TRY(share_values(&session->store, &earlier->store, session->problem->draws));
    const Graph *g = session->store.graph;
    for (int variable = 0; variable < g->variables.count; variable++)
        if (g->variables.items[variable].balanced)
            TRY(share_value(&session->store, &earlier->store, variable));
    session->draws_stale = earlier->draws_stale;
    session->draws_rounded = session->store.dtype == JF_F32 &&
                             (earlier->store.dtype == JF_F64 || earlier->draws_rounded);
    session->draws_stamp = earlier->draws_stamp;
    return converts(session) && converts(earlier)
               ? share_values(&session->store, &earlier->store, session->problem->trainable)
               : JF_OK;
}

/* ---- From and to the program ---- */

jf_status session_read_param(const Session *session, int variable, double *numbers) {
    const jf_buffer *theirs = store_buffer(&session->program->store, variable);
    const jf_buffer *own = store_buffer(&session->store, variable);
    TRY(jf_buffer_read(theirs, JF_F64, numbers, theirs->count));
    if (!own || own->count != theirs->count || own->dtype != JF_F64 || theirs->dtype == JF_F64)
        return JF_OK;
    double *finer = calloc(own->count + 1, sizeof *finer);
    if (!finer)
        return FAIL_MEMORY();
    jf_status status = jf_buffer_read(own, JF_F64, finer, own->count);
    for (size_t i = 0; status == JF_OK && i < own->count; i++)
        if ((float)finer[i] == numbers[i])
            numbers[i] = finer[i];
    free(finer);
    return status;
}

static jf_status convert_param(Session *session, int variable) {
    const jf_buffer *theirs = store_buffer(&session->program->store, variable);
    double *numbers = calloc(theirs->count + 1, sizeof *numbers);
    if (!numbers)
        return FAIL_MEMORY();
    jf_status status = session_read_param(session, variable, numbers);
    if (status == JF_OK)
        status = share_shape(&session->store, variable, theirs);
    if (status == JF_OK)
        status = jf_buffer_write(store_buffer(&session->store, variable), JF_F64, numbers,
                                 theirs->count);
    free(numbers);
    return status;
}

static jf_status take_array(Session *session, Ref node, bool trainable) {
    const Store *program = &session->program->store;
    Store *own = &session->store;
    int variable = variable_index(own->graph, node);
    jf_buffer *theirs = store_buffer(program, variable);
    if (ref_position(session->problem->trained, node) >= 0)
        TRY(buffer_check_writable(theirs, variable_of(own->graph, node)->name));
    if (!theirs || !converts(session))
        return theirs == store_buffer(own, variable)
                   ? JF_OK
                   : store_bind(own, variable, (Binding){theirs, .given = theirs != NULL});
    Binding binding = program->bindings[variable];
    bool changed = binding.stamp > session->params_stamp;
    if (trainable)
        return changed ? convert_param(session, variable) : JF_OK;
    if (binding.given || theirs->dtype == JF_F64)
        return share_value(own, program, variable);
    /* The session computes an input's default itself, since the program's lacks digits. */
    return changed ? store_bind(own, variable, (Binding){0}) : JF_OK;
}

static const Function *build_redraw(Graph *g, const Problem *problem, const void *context) {
    Session *session = *(Session *const *)context;
    return session->redraw_function = redraw_function(g, problem);
}

/* The stamp of the newest input that the draws are made from, and at least 1. */
static uint64_t newest_source(const Session *session) {
    const Store *program = &session->program->store;
    uint64_t newest = 1;
    FOR_EACH (read, session->redraw_function->reads)
        if (program->graph->variables.items[*read].kind == VARIABLE_INPUT &&
            store_buffer(program, *read) && program->bindings[*read].stamp > newest)
            newest = program->bindings[*read].stamp;
    return newest;
}

Executable *session_redraw(Session *session) {
    if (!session->redraw && session->problem->draws.count)
        session_compile(session, &session->redraw, build_redraw, &session);
    return session->redraw;
}

static jf_status prepare_redraw(Session *session) {
    Store *store = &session->store;
    if (!session->redraw)
        TRY(session_compile(session, &session->redraw, build_redraw, &session));
    uint64_t before = store->stamp;
    jf_status status = executable_prepare(session->redraw);
    FOR_EACH (node, session->problem->draws) {
        int variable = variable_index(store->graph, *node);
        session->draws_stale |=
            !store_buffer(store, variable) || store->bindings[variable].stamp > before;
    }
    return status;
}

static const Function *build_off_bounds(Graph *g, const Problem *problem, const void *context) {
    (void)context;
    return off_bounds_function(g, problem);
}

static jf_status move_off_bounds(Session *session) {
    bool any_bounded = false;
    FOR_EACH (node, session->problem->draws)
        any_bounded |=
            has_bounds(session->store.graph, variable_of(session->store.graph, *node)->initial);
    if (!any_bounded)
        return JF_OK;
    Executable *executable = NULL;
    TRY(session_compile(session, &executable, build_off_bounds, NULL));
    jf_status status = executable_run(executable, 1);
    if (status == JF_OK)
        status = jf_device_wait(session->store.device);
    executable_destroy(executable);
    return status;
}

static jf_status refresh_draws(Session *session, int64_t step) {
    TRY(prepare_redraw(session));
    uint64_t newest = newest_source(session);
    session->draws_stale |= session->draws_stamp && newest != session->draws_stamp;
    session->draws_stamp = newest;
    if (session->draws_rounded && !session->draws_stale)
        TRY(move_off_bounds(session));
    session->draws_rounded = false;
    if (!session->draws_stale)
        return JF_OK;
    FOR_EACH (node, session->problem->draws) {
        int64_t every = variable_of(session->store.graph, *node)->every;
        TRY(session_write_counter(session, epoch_name(every).chars,
                                  every ? step - step % every : 0));
    }
    TRY(executable_run(session->redraw, 1));
    session->draws_stale = false;
    return JF_OK;
}

jf_status session_take(Session *session, int64_t step) {
    Store *program = &session->program->store;
    if (!session->layout || session->layout != program->layout) {
        TRY(share_sizes(&session->store, program, session->problem, true));
        session->layout = program->layout;
    }
    FOR_EACH (node, session->problem->given)
        TRY(take_array(session, *node, false));
    FOR_EACH (node, session->problem->trainable)
        TRY(take_array(session, *node, true));
    session->params_stamp = program->stamp;
    return session->problem->draws.count ? refresh_draws(session, step) : JF_OK;
}

jf_status session_publish_states(Session *session, const Function *reader) {
    const Graph *g = session->store.graph;
    int low = graph_find_variable(g, "@step_low"), high = graph_find_variable(g, "@step_high");
    FOR_EACH (read, reader->reads)
        if (*read == low || *read == high || g->variables.items[*read].balanced)
            TRY(share_value(&session->program->store, &session->store, *read));
    return JF_OK;
}

jf_status session_publish(Session *session) {
    FOR_EACH (output, session->program->outputs)
        TRY(session_publish_states(session, output->alone));
    return converts(session)
               ? share_values(&session->program->store, &session->store, session->problem->trained)
               : JF_OK;
}

/* ---- The session's own ---- */

jf_buffer *session_state_like(const Session *session, const char *prefix, Ref variable) {
    const Graph *g = session->store.graph;
    char name[sizeof(StateName) + JF_MAX_NAME_LENGTH];
    snprintf(name, sizeof name, "%s.%s", prefix, variable_of(g, variable)->name);
    int state = graph_find_variable(g, name);
    return state == TABLE_MISSING ? NULL : store_buffer(&session->store, state);
}

jf_status session_write(Session *session, const char *state, double number) {
    int variable = graph_find_variable(session->store.graph, state);
    if (variable == TABLE_MISSING || session->only_plans)
        return JF_OK;
    TRY(share_shape(&session->store, variable, &(jf_buffer){.rank = 0}));
    return jf_buffer_write(store_buffer(&session->store, variable), JF_F64, &number, 1);
}

jf_status session_write_counter(Session *session, const char *counter, int64_t count) {
    char name[sizeof(StateName) + 8];
    snprintf(name, sizeof name, "%s_low", counter);
    TRY(session_write(session, name, (double)(count % (1 << LIMB_BITS))));
    snprintf(name, sizeof name, "%s_high", counter);
    return session_write(session, name, (double)(count >> LIMB_BITS));
}

static jf_status set_phases(Session *session, RefList variables, int64_t step) {
    FOR_EACH (node, variables) {
        int64_t every = variable_of(session->store.graph, *node)->every;
        if (every > 1)
            TRY(session_write(session, phase_name(every).chars, (double)(step % every)));
    }
    return JF_OK;
}

jf_status session_set_clock(Session *session, int64_t step) {
    TRY(session_write_counter(session, "@step", step));
    TRY(set_phases(session, session->problem->draws, step));
    return set_phases(session, session->problem->balanced, step);
}

typedef struct {
    Session *session;
    BuildFunction build;
    const void *context;
    Executable *made;
} Compile;

static jf_status compile(void *context) {
    Compile *job = context;
    Session *session = job->session;
    const Function *function = job->build(session->store.graph, session->problem, job->context);
    return executable_create(&job->made, &session->store, function, session->mode);
}

jf_status session_compile(Session *session, Executable **executable, BuildFunction build,
                          const void *context) {
    Compile job = {session, build, context, NULL};
    TRY(graph_try(session->store.graph, compile, &job));
    executable_destroy(*executable);
    *executable = job.made;
    return JF_OK;
}

jf_status session_memo(Session *session, const char *name, int64_t rows, int64_t columns,
                       double **numbers) {
    Memo **link = &session->memos;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    Memo *old = *link;
    if (!old || old->rows != rows || old->columns != columns) {
        Memo *memo = calloc(1, sizeof *memo + (size_t)(rows * columns) * sizeof(double));
        if (!memo)
            return FAIL_MEMORY();
        *memo = (Memo){old ? old->next : NULL, .rows = rows, .columns = columns};
        snprintf(memo->name, sizeof memo->name, "%s", name);
        *link = memo;
        free(old);
    }
    *numbers = (*link)->numbers;
    return JF_OK;
}
