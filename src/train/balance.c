/* Loss weights that balance themselves by the norms of their terms' gradients. */
#include "train/problem.h"

#include "ir/autodiff/derivative.h"

/* What a weight multiplies: its terms, or else whatever the loss has it as a factor of. */
static Ref weighted_part(Graph *g, const Problem *problem, Ref weight) {
    Ref part = NO_REF;
    FOR_EACH (term, problem->terms)
        if (ref_position(graph_ancestors(g, &term->weight, 1, false), weight) >= 0)
            part = add_present(g, part, term->value);
    if (part == NO_REF)
        gradients(g, problem->loss, &weight, 1, &part);
    return part == NO_REF ? constant(g, 0) : part;
}

static Ref unweighted_part(Graph *g, const Problem *problem, Ref weight) {
    Ref part = constant(g, 0);
    FOR_EACH (term, problem->terms) {
        Ref weighted = mul(g, term->weight, term->value);
        if (ref_position(graph_ancestors(g, &weighted, 1, false), weight) < 0)
            part = add(g, part, weighted);
    }
    return part;
}

static Ref norm_of_gradient(Graph *g, const Problem *problem, Ref scalar, jf_dtype dtype) {
    return gradient_norm(g, problem, problem_gradients(g, problem, scalar), dtype);
}

const Function *balance_function(Graph *g, const Problem *problem, Ref running, jf_dtype dtype) {
    RefList weights = problem->balanced;
    Ref *norms = ARENA_NEW(&g->scratch, Ref, weights.count), total = NO_REF;
    for (int i = 0; i < weights.count; i++) {
        norms[i] = norm_of_gradient(g, problem, weighted_part(g, problem, weights.items[i]), dtype);
        total = add_present(g, total, norms[i]);
    }
    /* Several weights meet at their mean; one alone follows the rest of the loss. */
    Ref wanted =
        weights.count > 1
            ? scale(g, 1.0 / weights.count, total)
            : norm_of_gradient(g, problem, unweighted_part(g, problem, weights.items[0]), dtype);

    Assignments assignments = {0};
    for (int i = 0; i < weights.count; i++) {
        /* Half of the way on a logarithmic scale, which smooths the noise of the draws. */
        Ref weight = weights.items[i];
        Ref moved = unary(g, OP_SQRT, mul(g, weight, divide(g, wanted, norms[i])));
        Ref usable = is_finite(g, unary(g, OP_LOG, moved));
        Ref due = mul(g, running, is_due(g, variable_of(g, weight)->every));
        assign_if(g, &assignments, mul(g, due, usable), weight, moved);
    }
    return function_of(g, assignments);
}
