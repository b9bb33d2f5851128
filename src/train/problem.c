#include "train/problem.h"

#include "ir/autodiff/derivative.h"

#include <math.h>

/* The nodes that the loss and the terms are computed from, and that their draws are renewed from.
 */
static RefList reached_nodes(Graph *g, Ref loss) {
    RefList roots = {0};
    PUSH(&g->scratch, roots, g->loss);
    PUSH(&g->scratch, roots, loss);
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

/* A term whose weight is the constant 0 is only watched: its form and its value do not matter. */
static void sum_terms(Graph *g, Problem *problem) {
    FOR_EACH (term, problem->choices.terms) {
        double weight;
        if (is_filled(g, term->weight, &weight) && weight == 0)
            continue;
        PUSH(&g->arena, problem->terms, *term);
        problem->loss = add_present(g, problem->loss, mul(g, term->weight, term->value));
    }
    if (problem->loss == NO_REF)
        problem->loss = constant(g, 0);
    PUSH(&g->arena, problem->logged, problem->loss);
    FOR_EACH (term, g->terms)
        if (term->name)
            PUSH(&g->arena, problem->logged, term->value);
}

static RefList ancestors_of_terms(Graph *g, Terms terms) {
    RefList roots = {0};
    FOR_EACH (term, terms) {
        PUSH(&g->scratch, roots, term->value);
        PUSH(&g->scratch, roots, term->weight);
    }
    return graph_ancestors(g, roots.items, roots.count, false);
}

static void sort_variables(Graph *g, Problem *problem) {
    Ref step = step_counter(g).low;
    RefList nodes = reached_nodes(g, problem->loss), stage_freezes = problem->choices.frozen;
    RefList frozen = graph_ancestors(g, stage_freezes.items, stage_freezes.count, false);
    RefList of_terms = ancestors_of_terms(g, problem->choices.terms);
    FOR_EACH (node, nodes) {
        const Variable *variable = variable_of(g, *node);
        if (!variable)
            continue;
        bool in_terms = ref_position(of_terms, *node) >= 0;
        if (variable->kind == VARIABLE_PARAM && !variable->frozen) {
            PUSH(&g->arena, problem->trainable, *node);
            if (in_terms && ref_position(frozen, *node) < 0)
                PUSH(&g->arena, problem->trained, *node);
        } else if (variable->kind == VARIABLE_PARAM || variable->kind == VARIABLE_INPUT) {
            PUSH(&g->arena, problem->given, *node);
        } else if (variable->kind == VARIABLE_DRAW) {
            PUSH(&g->arena, problem->draws, *node);
        } else if (variable->balanced && in_terms) {
            PUSH(&g->arena, problem->balanced, *node);
        }
        problem->reads_step |= *node == step;
    }
}

static Ref behind_views(const Graph *g, Ref x) {
    while (op_is_view(op_of(g, x)))
        x = operand_of(g, x, 0);
    return x;
}

static bool is_weight_matrix(const Graph *g, Ref x) {
    const Variable *variable = variable_of(g, x);
    return variable && variable->kind == VARIABLE_PARAM && shape_of(g, x).rank >= 2 &&
           op_of(g, variable->initial) == OP_DISTRIBUTION;
}

static bool is_layer_product(const Graph *g, Ref x) {
    return op_of(g, x) == OP_MATMUL && (is_weight_matrix(g, behind_views(g, operand_of(g, x, 0))) ||
                                        is_weight_matrix(g, behind_views(g, operand_of(g, x, 1))));
}

/* Weights are matrices that start at random, and biases are what is added to their products. */
static void find_networks(Graph *g, Problem *problem) {
    RefList trained = problem->trained, nodes = ancestors_of_terms(g, problem->choices.terms);
    bool *is_bias = ARENA_NEW(&g->scratch, bool, trained.count);
    FOR_EACH (node, nodes) {
        for (int i = 0; op_of(g, *node) == OP_ADD && i < 2; i++) {
            int at = ref_position(trained, behind_views(g, operand_of(g, *node, i)));
            if (at >= 0 && is_layer_product(g, behind_views(g, operand_of(g, *node, 1 - i))))
                is_bias[at] = true;
        }
    }
    for (int at = 0; at < trained.count; at++)
        if (is_bias[at] || is_weight_matrix(g, trained.items[at]))
            PUSH(&g->arena, problem->networks, trained.items[at]);
}

const Problem *problem_find(Graph *g, const jf_stage *stage) {
    if (g->loss == NO_REF)
        graph_fail(g, JF_ERROR_GRAPH, "the graph has no loss to minimize");
    Problem *problem = ARENA_NEW(&g->arena, Problem, 1);
    problem->choices = choices_read(g, stage);
    sum_terms(g, problem);
    sort_variables(g, problem);
    if (problem->trained.count == 0)
        graph_fail(g, JF_ERROR_GRAPH, "the loss depends on no param that can be trained%s",
                   stage->freeze || stage->terms ? ", with a stage's own terms and freeze"
                   : problem->trainable.count    ? ", but through draws, which stop gradients"
                                                 : "");
    find_networks(g, problem);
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

static Ref scaled_norm(Graph *g, const Problem *problem, const Ref *by_parameter, double factor) {
    Ref squares = NO_REF;
    for (int i = 0; i < problem->trained.count; i++) {
        if (by_parameter[i] == NO_REF)
            continue;
        Ref scaled = scale(g, factor, by_parameter[i]);
        squares = add_present(g, squares, reduce_all(g, OP_SUM, mul(g, scaled, scaled)));
    }
    return squares == NO_REF ? constant(g, 0) : scale(g, 1 / factor, unary(g, OP_SQRT, squares));
}

/* Sums at three scales cover the type's range in one pass; dividing by the largest element first
 * would take another kernel. */
Ref gradient_norm(Graph *g, const Problem *problem, const Ref *by_parameter, jf_dtype dtype) {
    double shift = dtype == JF_F64 ? 0x1p600 : 0x1p80;
    Ref plain = scaled_norm(g, problem, by_parameter, 1);
    Ref is_tiny = binary(g, OP_LESS, plain, constant(g, 1 / sqrt(shift)));
    Ref norm = choose(g, is_tiny, scaled_norm(g, problem, by_parameter, shift), plain);
    return choose(g, is_finite(g, plain), norm, scaled_norm(g, problem, by_parameter, 1 / shift));
}
