/* Causal weights (Wang, Sankaran and Perdikaris, 2022), as ordinary nodes. */
#include "api/builder.h"

enum { MOST_BINS = 1024 };

/* Each time's bin, from 0. The bins are of equal length, and span the times that there are. */
static Ref bins_of(Graph *g, Ref times, int count) {
    Ref first = reduce_all(g, OP_MIN, times), span = sub(g, reduce_all(g, OP_MAX, times), first);
    Ref share = choose(g, span, divide(g, sub(g, times, first), span), constant(g, 0));
    return binary(g, OP_MINIMUM, unary(g, OP_FLOOR, scale(g, count, share)),
                  constant(g, count - 1));
}

/* For a column of errors and one of their times: the sum of the earlier bins' mean errors. */
static Ref earlier_errors(Graph *g, Ref errors, Ref times, int count) {
    double *numbers = ARENA_NEW(&g->scratch, double, count);
    for (int bin = 0; bin < count; bin++)
        numbers[bin] = bin;
    Ref all = constant_array(g, (Shape){1, {dim_literal(g, count)}}, numbers);
    Ref own = bins_of(g, times, count), is_in = binary(g, OP_EQUAL, own, all);
    Ref zero = constant(g, 0), sums = reduce(g, OP_SUM, choose(g, is_in, errors, zero), 1U << 0);
    Ref members = binary(g, OP_MAXIMUM, reduce(g, OP_SUM, is_in, 1U << 0), constant(g, 1));
    Ref means = divide(g, sums, members);
    return reduce(g, OP_SUM, choose(g, binary(g, OP_LESS, all, own), means, zero), 1U << 1);
}

jf_value jf_causal(jf_graph *g, jf_value residual, jf_value t, jf_value epsilon, int bins) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref r = builder_operand(g, "causal", residual), times = builder_operand(g, "causal", t);
    Ref steepness = builder_scalar(g, "causal's epsilon", epsilon);
    if (bins < 2 || bins > MOST_BINS)
        graph_fail(g, JF_ERROR_ARGUMENT, "causal: bins is %d, not from 2 to %d", bins, MOST_BINS);
    Shape shape = shape_broadcast_strictly(g, "causal", shape_of(g, r), shape_of(g, times));
    if (shape_of(g, times).rank == 0 || shape.rank != shape_of(g, r).rank)
        graph_fail(g, JF_ERROR_SHAPE, "causal: %s is not a time for each residual of %s",
                   shape_text(g, shape_of(g, times), NULL).chars,
                   shape_text(g, shape_of(g, r), NULL).chars);
    Shape column = shape_matrix(shape_span(g, shape, 0, shape.rank), DIM_ONE);
    Ref errors = reshape(g, broadcast(g, mul(g, r, r), shape), column);
    Ref earlier = earlier_errors(g, errors, reshape(g, broadcast(g, times, shape), column), bins);
    Ref weights = unary(g, OP_EXP, unary(g, OP_NEG, mul(g, steepness, earlier)));
    return builder_leave(g, unary(g, OP_STOP_GRADIENT, reshape(g, weights, shape)));
}
