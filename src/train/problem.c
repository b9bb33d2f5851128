#include "train/problem.h"

#include "ir/autodiff/derivative.h"

/* The nodes that the loss is computed from, and those that its draws are renewed from. */
static RefList reached_nodes(Graph *g) {
    RefList roots = {0};
    PUSH(&g->scratch, roots, g->loss);
    for (int known = 0;;) {
        RefList nodes = graph_ancestors(g, roots.items, roots.count, false);
        if (nodes.count == known)
            return nodes;
        known = nodes.count;
        FOR_EACH (node, nodes) {
            const Variable *variable = variable_of(g, *node);
            if (variable && variable->kind == VARIABLE_DRAW) {
                PUSH(&g->scratch, roots, variable->initial);
                PUSH(&g->scratch, roots, variable->error);
            }
        }
    }
}

Problem problem_find(Graph *g) {
    if (g->loss == NO_REF)
        graph_fail(g, JF_ERROR_GRAPH, "the graph has no loss to minimize");
    Problem problem = {0};
    Ref step = step_counter(g).low;
    RefList nodes = reached_nodes(g), of_loss = graph_ancestors(g, &g->loss, 1, false);
    FOR_EACH (node, nodes) {
        const Variable *variable = variable_of(g, *node);
        if (!variable)
            continue;
        if (variable->kind == VARIABLE_PARAM && !variable->frozen &&
            ref_position(of_loss, *node) >= 0)
            PUSH(&g->arena, problem.trained, *node);
        else if (variable->kind == VARIABLE_PARAM || variable->kind == VARIABLE_INPUT)
            PUSH(&g->arena, problem.given, *node);
        else if (variable->kind == VARIABLE_DRAW)
            PUSH(&g->arena, problem.draws, *node);
        else if (variable->balanced)
            PUSH(&g->arena, problem.balanced, *node);
        problem.reads_step |= *node == step;
    }
    if (problem.trained.count == 0)
        graph_fail(g, JF_ERROR_GRAPH, "the loss depends on no param that can be trained");
    PUSH(&g->arena, problem.logged, g->loss);
    FOR_EACH (term, g->terms)
        if (term->name)
            PUSH(&g->arena, problem.logged, term->value);
    return problem;
}

Ref scalar_state(Graph *g, const char *name) {
    return graph_variable(g, name, VARIABLE_STATE, (Shape){0}, NO_REF);
}

Ref state_like(Graph *g, const char *prefix, Ref variable) {
    const char *name = arena_printf(&g->scratch, "%s.%s", prefix, variable_of(g, variable)->name);
    return graph_variable(g, name, VARIABLE_STATE, shape_of(g, variable), NO_REF);
}

void assign(Graph *g, Assignments *assignments, Ref variable, Ref value) {
    PUSH(&g->scratch, *assignments, (Assignment){variable_index(g, variable), value});
}

void assign_if(Graph *g, Assignments *assignments, Ref condition, Ref variable, Ref value) {
    double known;
    bool always = is_filled(g, condition, &known) && known != 0;
    assign(g, assignments, variable, always ? value : choose(g, condition, value, variable));
}

const Function *function_of(Graph *g, Assignments assignments) {
    return function_create(g, assignments.items, assignments.count, NULL);
}

Ref *problem_gradients(Graph *g, const Problem *problem, Ref scalar) {
    Ref *results = ARENA_NEW(&g->scratch, Ref, problem->trained.count);
    gradients(g, scalar, problem->trained.items, problem->trained.count, results);
    return results;
}

Ref gradient_norm(Graph *g, const Problem *problem, const Ref *by_parameter) {
    Ref squares = NO_REF;
    for (int i = 0; i < problem->trained.count; i++)
        if (by_parameter[i] != NO_REF)
            squares = add_present(g, squares,
                                  reduce_all(g, OP_SUM, mul(g, by_parameter[i], by_parameter[i])));
    return squares == NO_REF ? constant(g, 0) : unary(g, OP_SQRT, squares);
}
