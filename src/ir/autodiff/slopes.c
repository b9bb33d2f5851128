/* Slopes are made of ordinary nodes, so they can be differentiated again. Where it can, a rule
 * uses the result `y`, which a kernel has at hand, rather than another costly function. */
#include "ir/autodiff/derivative.h"

#include <math.h>

static Ref neg(Graph *g, Ref x) { return unary(g, OP_NEG, x); }
static Ref square(Graph *g, Ref x) { return mul(g, x, x); }
static Ref one_plus(Graph *g, Ref x) { return add(g, constant(g, 1), x); }
static Ref one_minus(Graph *g, Ref x) { return sub(g, constant(g, 1), x); }
static Ref reciprocal(Graph *g, Ref x) { return divide(g, constant(g, 1), x); }

static Ref gaussian(Graph *g, double factor, Ref x) {
    return scale(g, factor, unary(g, OP_EXP, neg(g, square(g, x))));
}

/* 1 where low < high, and a half on a tie. */
static Ref step_up(Graph *g, Ref low, Ref high) {
    Ref tie = scale(g, 0.5, binary(g, OP_EQUAL, low, high));
    return add(g, binary(g, OP_LESS, low, high), tie);
}

static Ref power_slope(Graph *g, Ref base, Ref exponent) {
    Ref lowered = binary(g, OP_POW, base, sub(g, exponent, constant(g, 1)));
    double known;
    if (!is_filled(g, exponent, &known))
        return binary(g, OP_GATE, exponent, lowered);
    return known == 0 ? NO_REF : mul(g, exponent, lowered);
}

static Ref unary_slope(Graph *g, Ref y, Ref x) {
    switch (op_of(g, y)) {
    case OP_NEG:
        return constant(g, -1);
    case OP_ABS:
        return unary(g, OP_SIGN, x);
    case OP_SQRT:
        return divide(g, constant(g, 0.5), y);
    case OP_EXP:
        return y;
    case OP_EXPM1:
        return unary(g, OP_EXP, x);
    case OP_LOG:
        return reciprocal(g, x);
    case OP_LOG1P:
        return reciprocal(g, one_plus(g, x));
    case OP_SIN:
        return unary(g, OP_COS, x);
    case OP_COS:
        return neg(g, unary(g, OP_SIN, x));
    case OP_TAN:
        return one_plus(g, square(g, y));
    case OP_ARCTAN:
        return reciprocal(g, one_plus(g, square(g, x)));
    case OP_SINH:
        return unary(g, OP_COSH, x);
    case OP_COSH:
        return unary(g, OP_SINH, x);
    case OP_TANH:
        return one_minus(g, square(g, y));
    case OP_ERF:
        return gaussian(g, M_2_SQRTPI, x);
    case OP_ERFC:
        return gaussian(g, -M_2_SQRTPI, x);
    case OP_SIGMOID:
        return mul(g, y, one_minus(g, y));
    case OP_SOFTPLUS:
        return unary(g, OP_SIGMOID, x);
    case OP_RELU:
        return binary(g, OP_LESS, constant(g, 0), y);
    case OP_FINITE_PART:
        return binary(g, OP_EQUAL, x, y);
    default:
        return NO_REF;
    }
}

Ref slope(Graph *g, Ref y, int i) {
    Ref a = operand_of(g, y, 0), b = operand_of(g, y, 1), own = i ? b : a, other = i ? a : b;
    switch (op_of(g, y)) {
    case OP_ADD:
        return constant(g, 1);
    case OP_SUB:
        return constant(g, i ? -1 : 1);
    case OP_MUL:
    case OP_GATE:
        return other;
    case OP_DIV:
        return i ? neg(g, mul(g, y, reciprocal(g, b))) : reciprocal(g, b);
    case OP_POW:
        return i ? binary(g, OP_GATE, y, unary(g, OP_LOG, a)) : power_slope(g, a, b);
    case OP_ARCTAN2: {
        Ref radius_squared = square(g, a);
        radius_squared = add(g, radius_squared, square(g, b));
        return divide(g, i ? neg(g, a) : b, radius_squared);
    }
    case OP_MINIMUM:
        return step_up(g, own, other);
    case OP_MAXIMUM:
        return step_up(g, other, own);
    default:
        return op_info[op_of(g, y)].arity == 1 ? unary_slope(g, y, a) : NO_REF;
    }
}

Ref curvature(Graph *g, Ref y) {
    switch (op_of(g, y)) {
    case OP_SIN:
    case OP_COS:
        return neg(g, y);
    case OP_EXP:
        return y;
    case OP_TANH: {
        Ref first = slope(g, y, 0);
        return mul(g, scale(g, -2, y), first);
    }
    case OP_SIGMOID: {
        Ref first = slope(g, y, 0);
        return mul(g, one_minus(g, scale(g, 2, y)), first);
    }
    case OP_SOFTPLUS:
        return slope(g, slope(g, y, 0), 0);
    default:
        return NO_REF;
    }
}

Ref times_slope(Graph *g, Ref y, int i, Ref change) {
    Op op = op_of(g, y);
    if (op == OP_WHERE) {
        Ref zero = constant(g, 0), condition = operand_of(g, y, 0);
        return i == 0 ? NO_REF
                      : choose(g, condition, i == 1 ? change : zero, i == 1 ? zero : change);
    }
    Ref factor = slope(g, y, i);
    if (factor == NO_REF)
        return NO_REF;
    if (op == OP_GATE && i == 0)
        return binary(g, OP_GATE, change, factor);
    bool selects = op == OP_GATE || op == OP_RELU || op == OP_MINIMUM || op == OP_MAXIMUM ||
                   op == OP_FINITE_PART;
    return binary(g, selects ? OP_GATE : OP_MUL, factor, change);
}

Ref extreme_shares(Graph *g, Ref y) {
    Ref x = operand_of(g, y, 0);
    unsigned axes = (unsigned)node_at(g, y).index;
    Ref hits = binary(g, OP_EQUAL, x, restore_axes(g, y, shape_of(g, x), axes));
    return divide(g, hits, restore_axes(g, reduce(g, OP_SUM, hits, axes), shape_of(g, x), axes));
}
