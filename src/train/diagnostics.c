#include "train/diagnostics.h"

#include "ir/autodiff/derivative.h"
#include "support/error.h"
#include "train/stage.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* ---- The graph ---- */

/* A trainable parameter from which a gradient would lead to the bounds of a draw, or NO_REF. */
static Ref parameter_in_bounds(Graph *g, const Problem *problem, Ref draw) {
    Ref distribution = variable_of(g, draw)->initial;
    RefList sources = graph_ancestors(g, &distribution, 1, false);
    FOR_EACH (source, sources)
        if (ref_position(problem->trainable, *source) >= 0 &&
            find_dependents(g, sources, source, 1)[sources.count - 1])
            return *source;
    return NO_REF;
}

void note_graph(const jf_trainer *trainer) {
    const Store *store = &trainer->program->store;
    Graph *g = store->graph;
    FOR_EACH (late, g->late_statements)
        if (late->stages_before < g->stages.count)
            device_warn(store->device, "%s", late->note);
    FOR_EACH (draw, trainer->problem->draws) {
        Ref parameter = parameter_in_bounds(g, trainer->problem, *draw);
        if (parameter == NO_REF)
            continue;
        const char *name = variable_of(g, parameter)->name;
        device_warn(
            store->device,
            "the draw %s depends on the param %s, but draws stop gradients; draw from "
            "fixed bounds and scale the points, or write stop_gradient(%s) if that is meant",
            variable_of(g, *draw)->name, name, name);
    }
}

/* ---- Sizes ---- */

typedef struct {
    jf_trainer *trainer;
    Lengths lengths;
} SizeCheck;

static bool divides_by_no_rows(const Graph *g, Ref ref, Lengths lengths) {
    Node node = node_at(g, ref);
    if (node.op == OP_DIV && op_of(g, node.operands[1]) == OP_SIZE)
        return lengths[node_at(g, node.operands[1]).index] == 0;
    return node.op == OP_MEAN && shape_count(shape_of(g, node.operands[0]), lengths) == 0;
}

/* Looks at what is sure to reach the loss: not at empty values, nor behind a `where`. */
static jf_status check_means(void *context) {
    const SizeCheck *check = context;
    Graph *g = check->trainer->program->store.graph;
    RefList order = graph_ancestors(g, &check->trainer->session->problem->loss, 1, false);
    bool *reaches = ARENA_NEW(&g->scratch, bool, order.count);
    reaches[order.count - 1] = true;
    for (int at = order.count - 1; at >= 0; at--) {
        Ref ref = order.items[at];
        if (!reaches[at] || op_of(g, ref) == OP_WHERE ||
            shape_count(shape_of(g, ref), check->lengths) == 0)
            continue;
        const char *origin = g->notes.items[ref].origin;
        if (divides_by_no_rows(g, ref, check->lengths))
            return FAIL(JF_ERROR_SHAPE,
                        "%s%sthe loss takes a mean of an empty batch, which has no rows; no step "
                        "was taken",
                        origin ? origin : "", origin ? ": " : "");
        for (int i = 0; i < op_info[op_of(g, ref)].arity; i++) {
            int operand = ref_position(order, operand_of(g, ref, i));
            if (operand >= 0)
                reaches[operand] = true;
        }
    }
    return JF_OK;
}

static bool differ_only_in_renewal(const Graph *g, const Variable *a, const Variable *b,
                                   Lengths lengths) {
    return variable_of(g, a->initial) && variable_of(g, b->initial) && a->initial != b->initial &&
           a->every != b->every && lengths[shape_of(g, a->initial).dims[0]] > 0 &&
           lengths[shape_of(g, a->initial).dims[0]] == lengths[shape_of(g, b->initial).dims[0]] &&
           lengths[shape_of(g, a->node).dims[0]] == lengths[shape_of(g, b->node).dims[0]];
}

static void note_batches(jf_trainer *trainer, Lengths lengths) {
    const Store *store = &trainer->program->store;
    RefList draws = trainer->session->problem->draws;
    for (int second = 1; second < draws.count; second++) {
        for (int first = 0; first < second && !trainer->noted_batches; first++) {
            const Variable *a = variable_of(store->graph, draws.items[first]);
            const Variable *b = variable_of(store->graph, draws.items[second]);
            trainer->noted_batches = differ_only_in_renewal(store->graph, a, b, lengths);
            if (trainer->noted_batches)
                device_warn(store->device,
                            "the batches %s and %s have equal sizes but are renewed at different "
                            "steps, so their rows are not paired; the same `every` would pair them",
                            a->name, b->name);
        }
    }
}

static jf_status check_lengths(jf_trainer *trainer, Lengths lengths) {
    Graph *g = trainer->program->store.graph;
    note_batches(trainer, lengths);
    for (Dim dim = 0; dim < g->dims.count; dim++)
        if (lengths[dim] == 0)
            return graph_try(g, check_means, &(SizeCheck){trainer, lengths});
    return JF_OK;
}

jf_status check_sizes(jf_trainer *trainer) {
    Sizes sizes = {0};
    jf_status status = problem_sizes(&trainer->program->store, trainer->session->problem, &sizes);
    if (status == JF_OK)
        status = check_lengths(trainer, sizes.lengths);
    sizes_free(&sizes);
    return status;
}

/* ---- Parameters that never move ---- */

enum { FEWEST_TELLING_STEPS = 5, MOST_NAMED = 4 };
static const double NUDGE = 1e-3; /* of a parameter's size */

jf_status snapshot_take(Snapshot *snapshot, const jf_trainer *trainer) {
    if (trainer->position.stage.steps < FEWEST_TELLING_STEPS)
        return JF_OK;
    *snapshot = (Snapshot){.size = point_size(trainer->session), .step = trainer->position.step};
    /* With room for the point at the end, and for a change of it. */
    snapshot->point = calloc(3 * (size_t)snapshot->size + 1, sizeof(double));
    return snapshot->point ? point_read(trainer->session, snapshot->point) : FAIL_MEMORY();
}

void snapshot_free(Snapshot *snapshot) { free(snapshot->point); }

typedef struct {
    jf_trainer *trainer;
    Groups groups;
    int64_t size;
    double *moves, *point, *change;
    const Objective *objective; /* once a group is in doubt, as it may take a compile */
    double loss;
} Inquiry;

static jf_status start_objective(Inquiry *inquiry) {
    Objective *objective;
    TRY(inquiry->trainer->method->objective(inquiry->trainer->session, &objective));
    double *result = calloc((size_t)objective->length, sizeof *result);
    if (!result)
        return FAIL_MEMORY();
    jf_status status = objective_evaluate(objective, result);
    inquiry->objective = objective;
    inquiry->loss = result[0];
    free(result);
    return status;
}

/* A gradient alone does not tell: one at a minimum is rounding noise, and seldom zero. */
static jf_status is_stuck(Inquiry *inquiry, int group, bool *stuck) {
    const Groups *groups = &inquiry->groups;
    double size = group_magnitude(groups, group, inquiry->point), losses[2];
    *stuck = false;
    if (size == 0 || group_magnitude(groups, group, inquiry->moves) > size * FLT_EPSILON / 4)
        return JF_OK;
    if (!inquiry->objective)
        TRY(start_objective(inquiry));
    for (int64_t i = 0; i < inquiry->size; i++)
        inquiry->change[i] = groups->of_element[i] == group ? NUDGE * inquiry->point[i] : 0;
    TRY(objective_probe(inquiry->objective, &groups->items[group], inquiry->point, inquiry->change,
                        losses));
    double epsilon = inquiry->trainer->session->store.dtype == JF_F64 ? DBL_EPSILON : FLT_EPSILON;
    *stuck = fmin(losses[0], losses[1]) < inquiry->loss - 32 * epsilon * fabs(inquiry->loss);
    return JF_OK;
}

static jf_status inquire(Inquiry *inquiry) {
    const Session *session = inquiry->trainer->session;
    TRY(groups_find(&inquiry->groups, session));
    TRY(point_read(session, inquiry->point));
    for (int64_t i = 0; i < inquiry->size; i++)
        inquiry->moves[i] -= inquiry->point[i];
    const char *advice = stage_descends(&inquiry->trainer->position.stage)
                             ? "its steps are too small for its size, so train it as a multiple "
                               "of that size, scale the loss, or use lbfgs or lm"
                             : "train it as a multiple of its size, or use dtype=f64";
    for (int group = 0, named = 0, last = -1; group < inquiry->groups.count && named < MOST_NAMED;
         group++) {
        const Group *own = &inquiry->groups.items[group];
        bool stuck = false;
        if (own->parameter != last)
            TRY(is_stuck(inquiry, group, &stuck));
        if (!stuck)
            continue;
        Ref parameter = session->problem->trained.items[own->parameter];
        device_warn(session->store.device, "%s %s has a gradient but never moved in this stage; %s",
                    own->is_network ? "the network of"
                    : (size_t)own->count < trained_buffer(session, own->parameter)->count
                        ? "an element of the param"
                        : "the param",
                    variable_of(session->store.graph, parameter)->name, advice);
        last = own->parameter;
        named++;
    }
    return JF_OK;
}

jf_status note_unmoved(jf_trainer *trainer, Snapshot *start) {
    const Position *position = &trainer->position;
    bool had_its_chance =
        position->stop == JF_STOP_STEPS
            ? position->step - start->step >= FEWEST_TELLING_STEPS
            : position->stop == JF_STOP_STALLED || position->stop == JF_STOP_CONVERGED;
    if (!start->point || !had_its_chance || start->size != point_size(trainer->session))
        return JF_OK;
    Inquiry inquiry = {trainer, .size = start->size, .moves = start->point,
                       .point = start->point + start->size,
                       .change = start->point + 2 * start->size};
    jf_device *device = trainer->session->store.device;
    TRY(device_enter(device));
    jf_status status = device_leave(device, inquire(&inquiry));
    groups_free(&inquiry.groups);
    return status;
}
