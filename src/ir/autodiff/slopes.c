/* Slopes are made of ordinary nodes, so they can be differentiated again. Where it can, a rule
 * uses the result `y`, which a kernel has at hand, rather than another costly function. */
#include "ir/autodiff/slopes.h"

#include "ir/autodiff/extremes.h"

#include <math.h>

static Ref neg(Graph *g, Ref x) { return unary(g, OP_NEG, x); }
static Ref square(Graph *g, Ref x) { return mul(g, x, x); }
static Ref one_plus(Graph *g, Ref x) { return add(g, constant(g, 1), x); }
static Ref one_minus(Graph *g, Ref x) { return sub(g, constant(g, 1), x); }
static Ref reciprocal(Graph *g, Ref x) { return divide(g, constant(g, 1), x); }

/* As a product, which does not cancel near 1. Its derivatives, as a difference, do not near 0. */
static Ref one_minus_square(Graph *g, Ref x) {
    Ref below = one_minus(g, x), product = mul(g, below, one_plus(g, x));
    return binary(g, OP_SURROGATE, product, one_minus(g, square(g, x)));
}

/* The slope of the sigmoid, in a form that does not cancel in either tail. */
static Ref bell(Graph *g, Ref x) {
    Ref small = unary(g, OP_EXP, neg(g, unary(g, OP_ABS, x)));
    return divide(g, small, square(g, one_plus(g, small)));
}

/* A slope that equals `first` - y * y. It has the value of `accurate`, and the derivatives of the
 * difference: those are products of derivatives of `y`, which are both cheap and accurate. */
static Ref saturating_slope(Graph *g, Ref accurate, Ref first, Ref y) {
    return binary(g, OP_SURROGATE, accurate, sub(g, first, square(g, y)));
}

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
    case OP_LOG2:
    case OP_LOG10:
        return divide(g, constant(g, op_of(g, y) == OP_LOG2 ? M_LOG2E : M_LOG10E), x);
    case OP_LOG1P:
        return reciprocal(g, one_plus(g, x));
    case OP_SIN:
        return unary(g, OP_COS, x);
    case OP_COS:
        return neg(g, unary(g, OP_SIN, x));
    case OP_TAN:
        return one_plus(g, square(g, y));
    case OP_ARCSIN:
    case OP_ARCCOS:
        return scale(g, op_of(g, y) == OP_ARCSIN ? 1 : -1,
                     reciprocal(g, unary(g, OP_SQRT, one_minus_square(g, x))));
    case OP_ARCTAN:
        return reciprocal(g, one_plus(g, square(g, x)));
    case OP_SINH:
        return unary(g, OP_COSH, x);
    case OP_COSH:
        return unary(g, OP_SINH, x);
    case OP_TANH:
        return saturating_slope(g, scale(g, 4, bell(g, scale(g, 2, x))), constant(g, 1), y);
    case OP_ARCSINH: /* from the result, since the operand's square may overflow */
        return reciprocal(g, unary(g, OP_COSH, y));
    case OP_ARCCOSH:
        return reciprocal(g, unary(g, OP_SINH, y));
    case OP_ARCTANH:
        return reciprocal(g, one_minus_square(g, x));
    case OP_ERF:
        return gaussian(g, M_2_SQRTPI, x);
    case OP_ERFC:
        return gaussian(g, -M_2_SQRTPI, x);
    case OP_SIGMOID:
        return saturating_slope(g, bell(g, x), y, y);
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

/* Both are scaled by the larger, since their squares may leave the range. */
static Ref angle_slope(Graph *g, Ref a, Ref b, int i) {
    Ref size = unary(g, OP_ABS, a);
    size = unary(g, OP_STOP_GRADIENT, binary(g, OP_MAXIMUM, size, unary(g, OP_ABS, b)));
    a = divide(g, a, size);
    b = divide(g, b, size);
    Ref radius_squared = square(g, a);
    radius_squared = mul(g, size, add(g, radius_squared, square(g, b)));
    return divide(g, i ? neg(g, a) : b, radius_squared);
}

bool passes_derivative(const Graph *g, Ref y, int i) {
    Op op = op_of(g, y);
    int first = op == OP_WHERE || op == OP_SURROGATE;
    return type_of(g, y) == TYPE_REAL && i >= first && i < operands_read(op) &&
           op != OP_STOP_GRADIENT && op_info[op].signature != STEPWISE;
}

Ref slope(Graph *g, Ref y, int i) {
    Ref a = operand_of(g, y, 0), b = operand_of(g, y, 1), own = i ? b : a, other = i ? a : b;
    switch (op_of(g, y)) {
    case OP_ADD:
    case OP_SURROGATE:
        return constant(g, 1);
    case OP_SUB:
        return constant(g, i ? -1 : 1);
    case OP_MUL:
    case OP_GATE:
        return other;
    case OP_POW:
        return i ? binary(g, OP_GATE, y, unary(g, OP_LOG, a)) : power_slope(g, a, b);
    case OP_ARCTAN2:
        return angle_slope(g, a, b, i);
    case OP_FMOD:
        return i ? unary(g, OP_ROUND, divide(g, sub(g, y, a), b)) : constant(g, 1);
    case OP_MINIMUM:
        return step_up(g, own, other);
    case OP_MAXIMUM:
        return step_up(g, other, own);
    default:
        return op_info[op_of(g, y)].arity == 1 ? unary_slope(g, y, a) : NO_REF;
    }
}

bool may_overflow(Graph *g, Ref x) {
    return (extremes_of(g, x).hazards & (HAZARD_OVERFLOW | HAZARD_POLE)) == HAZARD_OVERFLOW;
}

/* A slope that selects is zero for good. One that fades is zero long before its operand's change
 * overflows, unless the operand has a pole that grows as fast as the slope fades. */
Gates slope_gates(Graph *g, Ref y, int i) {
    Op op = op_of(g, y);
    if (op == OP_GATE)
        return i ? GATE_LEFT : GATE_RIGHT;
    unsigned hazards = extremes_of(g, operand_of(g, y, 0)).hazards;
    bool selects = op == OP_RELU || op == OP_MINIMUM || op == OP_MAXIMUM || op == OP_FINITE_PART;
    bool fades = op == OP_EXP || op == OP_EXPM1 || op == OP_TANH || op == OP_ERF || op == OP_ERFC ||
                 op == OP_SIGMOID || op == OP_SOFTPLUS;
    bool grows = hazards & (HAZARD_OVERFLOW | HAZARD_POLE) && !(hazards & HAZARD_LOGARITHM);
    bool levels_off = op == OP_ARCTAN && may_overflow(g, operand_of(g, y, 0));
    return selects || (fades && grows) || levels_off ? GATE_LEFT : GATE_NEITHER;
}

Ref curvature(Graph *g, Ref y) {
    switch (op_of(g, y)) {
    case OP_SIN:
    case OP_COS:
        return neg(g, y);
    case OP_EXP:
        return y;
    case OP_TANH:
        return scale(g, -2, mul(g, y, slope(g, y, 0)));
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

/* The slope of x ** -n underflows long before the power does. */
Ref as_quotient(Graph *g, Ref y) {
    Ref base = operand_of(g, y, 0);
    double exponent;
    bool rewrites = op_of(g, y) == OP_POW && is_filled(g, operand_of(g, y, 1), &exponent) &&
                    exponent < 0 && may_overflow(g, base);
    return rewrites ? reciprocal(g, binary(g, OP_POW, base, constant(g, -exponent))) : y;
}

/* In an order that underflows only if the result does. */
static Ref times_divisor_slope(Graph *g, Ref y, Ref change, Gates gates) {
    Ref divisor = operand_of(g, y, 1), scaled = times(g, y, change, gates);
    gates |= may_overflow(g, divisor) ? GATE_LEFT : GATE_NEITHER;
    return neg(g, times(g, reciprocal(g, divisor), scaled, gates));
}

Ref times_slope(Graph *g, Ref y, int i, Ref change, bool gated) {
    Gates gates = gated ? GATE_RIGHT : GATE_NEITHER;
    if (!passes_derivative(g, y, i))
        return NO_REF;
    if (op_of(g, y) == OP_BROADCAST)
        return change;
    if (op_of(g, y) == OP_WHERE) {
        Ref zero = constant(g, 0);
        return choose(g, operand_of(g, y, 0), i == 1 ? change : zero, i == 1 ? zero : change);
    }
    if (op_of(g, y) == OP_DIV)
        return i ? times_divisor_slope(g, y, change, gates)
                 : times(g, reciprocal(g, operand_of(g, y, 1)), change, gates);
    Ref base = operand_of(g, y, 0), quotient = i == 0 ? as_quotient(g, y) : y;
    if (quotient != y) {
        change = times_divisor_slope(g, quotient, change, gates);
        y = operand_of(g, quotient, 1);
        if (y == base)
            return change;
    }
    Ref factor = slope(g, y, i);
    return times(g, factor, change, gates | slope_gates(g, y, i));
}

Ref extreme_shares(Graph *g, Ref y) {
    Ref x = operand_of(g, y, 0);
    unsigned axes = (unsigned)node_at(g, y).index;
    Ref hits = binary(g, OP_EQUAL, x, restore_axes(g, y, shape_of(g, x), axes));
    return divide(g, hits, restore_axes(g, reduce(g, OP_SUM, hits, axes), shape_of(g, x), axes));
}
