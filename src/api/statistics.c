/* Operations that are plain formulas of reductions and pointwise operations. */
#include "api/builder.h"

#include <math.h>

/* A value, and the axes to reduce it over. */
typedef struct {
    Ref x;
    unsigned axes;
} Over;

static Over over(Graph *g, const char *what, jf_value x, int count, const int *axes) {
    Ref source = as_type(g, builder_operand(g, what, x), TYPE_REAL);
    return (Over){source, axis_set(g, what, shape_of(g, source), count, axes)};
}

/* Reduces a value of the same shape as the source's, and keeps the axes. */
static Ref reduce_over(Graph *g, Op op, Ref terms, Over source) {
    return restore_axes(g, reduce(g, op, terms, source.axes), shape_of(g, source.x), source.axes);
}

static jf_value leave_reduced(Graph *g, Ref result, Over source, bool keepdims) {
    return builder_leave(g, keepdims ? result : reduce(g, OP_SUM, result, source.axes));
}

/* The result does not depend on the shift, so no derivative need pass through it. */
static Ref peak(Graph *g, Over source) {
    return unary(g, OP_STOP_GRADIENT, reduce_over(g, OP_MAX, source.x, source));
}

static Ref log_sum_exp(Graph *g, Ref shifted, Over source) {
    return unary(g, OP_LOG, reduce_over(g, OP_SUM, unary(g, OP_EXP, shifted), source));
}

jf_value jf_softmax(jf_graph *g, jf_value x, int count, const int *axes) {
    ENTER_BUILDER(g, NO_VALUE);
    Over source = over(g, "softmax", x, count, axes);
    Ref weights = unary(g, OP_EXP, sub(g, source.x, peak(g, source)));
    return builder_leave(g, divide(g, weights, reduce_over(g, OP_SUM, weights, source)));
}

jf_value jf_log_softmax(jf_graph *g, jf_value x, int count, const int *axes) {
    ENTER_BUILDER(g, NO_VALUE);
    Over source = over(g, "log_softmax", x, count, axes);
    Ref shifted = sub(g, source.x, peak(g, source));
    return builder_leave(g, sub(g, shifted, log_sum_exp(g, shifted, source)));
}

jf_value jf_logsumexp(jf_graph *g, jf_value x, int count, const int *axes, bool keepdims) {
    ENTER_BUILDER(g, NO_VALUE);
    Over source = over(g, "logsumexp", x, count, axes);
    Ref shift = peak(g, source), infinity = constant(g, INFINITY), zero = constant(g, 0);
    shift = choose(g, binary(g, OP_LESS, unary(g, OP_ABS, shift), infinity), shift, zero);
    Ref result = add(g, log_sum_exp(g, sub(g, source.x, shift), source), shift);
    return leave_reduced(g, result, source, keepdims);
}

/* With slope 0 at 0, as abs has, rather than an infinite one. */
static Ref root(Graph *g, Ref x, double degree) {
    Ref zero = constant(g, 0), inside = choose(g, x, x, constant(g, 1));
    Ref result = degree == 2 ? unary(g, OP_SQRT, inside)
                             : binary(g, OP_POW, inside, constant(g, 1 / degree));
    return choose(g, x, result, degree < 0 ? constant(g, INFINITY) : zero);
}

/* In two passes, since the mean of the squares less the square of the mean cancels. */
static Ref variance(Graph *g, Over source, double ddof) {
    Ref deviations = sub(g, source.x, reduce_over(g, OP_MEAN, source.x, source));
    Ref squares = mul(g, deviations, deviations);
    if (ddof == 0)
        return reduce_over(g, OP_MEAN, squares, source);
    Ref count = reduced_count(g, shape_of(g, source.x), source.axes);
    count = unary(g, OP_RELU, sub(g, count, constant(g, ddof)));
    return divide(g, reduce_over(g, OP_SUM, squares, source), count);
}

jf_value jf_var(jf_graph *g, jf_value x, int count, const int *axes, double ddof, bool keepdims) {
    ENTER_BUILDER(g, NO_VALUE);
    Over source = over(g, "var", x, count, axes);
    return leave_reduced(g, variance(g, source, ddof), source, keepdims);
}

jf_value jf_std(jf_graph *g, jf_value x, int count, const int *axes, double ddof, bool keepdims) {
    ENTER_BUILDER(g, NO_VALUE);
    Over source = over(g, "std", x, count, axes);
    return leave_reduced(g, root(g, variance(g, source, ddof), 2), source, keepdims);
}

static Ref vector_norm(Graph *g, Over source, double order) {
    Ref x = source.x;
    if (order == 0)
        return reduce_over(g, OP_SUM, binary(g, OP_NOT_EQUAL, x, constant(g, 0)), source);
    if (order == 2)
        return root(g, reduce_over(g, OP_SUM, mul(g, x, x), source), 2);
    x = unary(g, OP_ABS, x);
    if (order == 1 || isinf(order))
        return reduce_over(g, order == 1 ? OP_SUM : order > 0 ? OP_MAX : OP_MIN, x, source);
    return root(g, reduce_over(g, OP_SUM, binary(g, OP_POW, x, constant(g, order)), source), order);
}

jf_value jf_norm(jf_graph *g, jf_value x, double order, int count, const int *axes, bool keepdims) {
    ENTER_BUILDER(g, NO_VALUE);
    Over source = over(g, "norm", x, count, axes);
    return leave_reduced(g, vector_norm(g, source, order), source, keepdims);
}

jf_value jf_clip(jf_graph *g, jf_value x, jf_value low, jf_value high) {
    x = low.node ? jf_maximum(g, x, low) : x;
    return high.node ? jf_minimum(g, x, high) : x;
}
