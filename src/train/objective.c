#include "train/objective.h"

#include "support/error.h"

/* ---- The function ---- */

typedef struct {
    const Problem *problem;
    Assignments *held;
    RefList stops; /* in the graph's order */
    Ref *held_values;
} Holding;

static Ref read_held(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const Holding *holding = context;
    if (ref_position(holding->problem->trained, ref) < 0)
        return rebuild(g, ref, operands);
    Ref copy = state_like(g, "@held", ref);
    PUSH(&g->arena, *holding->held, (Assignment){variable_index(g, copy), ref});
    return copy;
}

static Ref replace_stop(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const Holding *holding = context;
    int at = ref_position(holding->stops, ref);
    return at >= 0 ? holding->held_values[at] : rebuild(g, ref, operands);
}

/* The problem's `logged` and then the `kept`, with stopped values computed from the copies that it
 * adds to `held`. */
static const Ref *hold_stopped(Graph *g, const Problem *problem, RefList kept, Assignments *held) {
    Holding holding = {problem, held};
    RefList results = {0}, searched = {0}, values = {0};
    FOR_EACH (value, problem->logged)
        PUSH(&g->scratch, results, *value);
    PUSH(&g->scratch, searched, problem->loss);
    FOR_EACH (value, kept) {
        PUSH(&g->scratch, results, *value);
        PUSH(&g->scratch, searched, *value);
    }
    RefList nodes = graph_ancestors(g, searched.items, searched.count, false);
    FOR_EACH (ref, nodes) {
        if (op_of(g, *ref) == OP_STOP_GRADIENT) {
            PUSH(&g->scratch, holding.stops, *ref);
            PUSH(&g->scratch, values, *ref);
        }
    }
    holding.held_values = values.items;
    rewrite_all(g, values.items, values.count, read_held, &holding);
    if (held->count)
        rewrite_all(g, results.items, results.count, replace_stop, &holding);
    return results.items;
}

static const Function *results_function(Graph *g, const Problem *problem, Objective *objective) {
    RefList variables = {0}, kept_states = {0};
    Assignments assignments = {0}, held = {0};
    const Ref *logged = hold_stopped(g, problem, objective->kept, &held);
    for (int i = 0; i < problem->logged.count; i++) {
        Ref result = scalar_state(g, arena_printf(&g->scratch, "@logged%d", i));
        PUSH(&g->arena, variables, result);
        assign(g, &assignments, result, logged[i]);
    }
    const Ref *slopes = objective->with_gradient ? problem_gradients(g, problem, logged[0]) : NULL;
    for (int i = 0; slopes && i < problem->trained.count; i++) {
        Ref result = state_like(g, "@gradient", problem->trained.items[i]);
        PUSH(&g->arena, variables, result);
        assign(g, &assignments, result, slopes[i] == NO_REF ? constant(g, 0) : slopes[i]);
    }
    for (int i = 0; i < objective->kept.count; i++) {
        Ref value = logged[problem->logged.count + i];
        Ref state = numbered_state(g, "@kept", i, shape_of(g, value), TYPE_REAL);
        PUSH(&g->arena, kept_states, state);
        assign(g, &assignments, state, value);
    }
    objective->kept_states = kept_states;
    objective->variables = variables;
    objective->held = held;
    return function_of(g, assignments);
}

static const Function *build(Graph *g, const Problem *problem, const void *context) {
    return results_function(g, problem, *(Objective *const *)context);
}

jf_status objective_compile(Objective *objective) {
    return session_compile(objective->session, &objective->executable, build, &objective);
}

void objective_free(Objective *objective) {
    executable_destroy(objective->executable);
    jf_buffer_destroy(objective->results);
}

Executable *objective_executable(Objective *objective) {
    if (!objective->results)
        share_buffer(&objective->results, objective->session, objective->variables, 1);
    return objective->executable;
}

jf_status objective_prepare(Objective *objective) {
    Session *session = objective->session;
    objective->size = point_size(session);
    objective->length =
        session->problem->logged.count + (objective->with_gradient ? objective->size : 0);
    if (!objective->results || objective->results->count != (size_t)objective->length) {
        jf_buffer_destroy(objective->results);
        TRY(share_buffer(&objective->results, session, objective->variables, 1));
    }
    return executable_prepare(objective->executable);
}

/* ---- Evaluating ---- */

/* Reads the first `count` numbers of the result. */
static jf_status run(const Objective *objective, double *result, int64_t count) {
    TRY(executable_run(objective->executable, 1));
    jf_buffer *wanted;
    TRY(buffer_part(&wanted, objective->results, 0, 1, &count));
    jf_status status = jf_buffer_read(wanted, JF_F64, result, (size_t)count);
    jf_buffer_destroy(wanted);
    TRY(status);
    return ranks_follow_first(session_ranks(objective->session), result,
                              (size_t)count * sizeof *result);
}

jf_status objective_evaluate(const Objective *objective, double *result) {
    const Store *store = &objective->session->store;
    FOR_EACH (held, objective->held) {
        jf_buffer *copy = store_buffer(store, held->variable);
        if (copy) /* simplifying may have dropped it */
            TRY(jf_buffer_copy(copy,
                               store_buffer(store, variable_index(store->graph, held->value))));
    }
    return run(objective, result, objective->length);
}

jf_status objective_try(const Objective *objective, double *point, double *result) {
    TRY(point_write(objective->session, point, 0, objective->size));
    return run(objective, result, objective->length);
}

jf_status objective_keep(const Objective *objective, double *point) {
    TRY(point_write(objective->session, point, 0, objective->size));
    return executable_run(objective->executable, 1);
}

jf_status objective_probe(const Objective *objective, const Group *group, double *point,
                          double *change, double losses[2]) {
    jf_status status = JF_OK;
    for (int side = 0; status == JF_OK && side < 2; side++) {
        /* `change` becomes the point on one side, and then its mirror image. */
        for (int64_t i = 0; i < objective->size; i++)
            change[i] = side ? point[i] - (change[i] - point[i]) : point[i] + change[i];
        status = point_write(objective->session, change, group->first, group->end);
        if (status == JF_OK)
            status = run(objective, &losses[side], 1);
    }
    jf_status restored = point_write(objective->session, point, group->first, group->end);
    return status != JF_OK ? status : restored;
}
