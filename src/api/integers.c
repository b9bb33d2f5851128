/* What the public builders do with integers. They stay exact wherever NumPy's do. */
#include "api/builder.h"

#include "support/integer.h"

#include <math.h>

static bool is_whole(double number) { return number == floor(number) && fabs(number) <= 0x1p53; }

bool is_whole_constant(const Graph *g, Ref x) {
    double number;
    if (op_of(g, x) != OP_ARRAY)
        return is_filled(g, x, &number) && is_whole(number);
    ConstantArray array = g->arrays.items[node_at(g, x).index];
    for (int64_t i = 0; i < array.count; i++)
        if (!is_whole(array.numbers[i]))
            return false;
    return true;
}

bool agree_on_integers(Graph *g, Ref *values, int count) {
    bool any = false;
    for (int i = 0; i < count; i++)
        any |= type_of(g, values[i]) == TYPE_INTEGER;
    for (int i = 0; any && i < count; i++)
        if (type_of(g, values[i]) == TYPE_REAL && !is_whole_constant(g, values[i]))
            return false;
    for (int i = 0; any && i < count; i++)
        values[i] = as_type(g, values[i], TYPE_INTEGER);
    return any;
}

static Ref integer_power(Graph *g, Ref base, int64_t exponent) {
    Ref result = broadcast(g, integer_constant(g, 1), shape_of(g, base));
    for (; exponent; exponent /= 2, base = mul(g, base, base))
        result = exponent % 2 ? mul(g, result, base) : result;
    return result;
}

Ref integer_pointwise(Graph *g, Op op, Ref *operands) {
    Signature signature = op_info[op].signature;
    int first = signature == SELECTS;
    if (signature == ON_NUMBERS || signature == COMPARES || signature == SELECTS)
        agree_on_integers(g, operands + first, op_info[op].arity - first);
    Ref x = operands[0];
    if (type_of(g, x) != TYPE_INTEGER)
        return NO_REF;
    Node exponent = node_at(g, operands[1]);
    switch (op) {
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_STOP_GRADIENT:
        return x;
    case OP_ABS:
        return binary(g, OP_MAXIMUM, x, unary(g, OP_NEG, x));
    case OP_SIGN:
        return as_type(g, unary(g, OP_SIGN, x), TYPE_INTEGER);
    case OP_POW:
        return exponent.op == OP_CONST && exponent.number >= 0 && is_whole(exponent.number)
                   ? integer_power(g, x, (int64_t)exponent.number)
                   : NO_REF;
    default:
        return NO_REF;
    }
}

jf_value integer_binary(Graph *g, const char *what, Op op, jf_value a, jf_value b) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref x[2] = {builder_operand(g, what, a)};
    x[1] = builder_operand(g, what, b);
    shape_broadcast_strictly(g, what, shape_of(g, x[0]), shape_of(g, x[1]));
    return builder_leave(g, agree_on_integers(g, x, 2) ? binary(g, op, x[0], x[1]) : NO_REF);
}

/* As a segment sum with one segment. */
static Ref integer_sum(Graph *g, Ref x, unsigned axes) {
    Shape shape = shape_of(g, x), summed = {0};
    int order[JF_MAX_RANK] = {0}, others = __builtin_popcount(axes);
    for (int axis = 0; axis < shape.rank; axis++) {
        order[axes >> axis & 1 ? summed.rank : others++] = axis;
        if (axes >> axis & 1)
            summed.dims[summed.rank++] = shape.dims[axis];
    }
    Ref segments = broadcast(g, integer_constant(g, 0), summed);
    Ref sum = scatter(g, transpose(g, x, order), segments, DIM_ONE, 0);
    return reshape(g, sum, shape_without(shape_of(g, sum), 0));
}

/* Limb by limb, among the elements that have led so far. */
static Ref integer_extreme(Graph *g, Op op, Ref x, unsigned axes) {
    Ref worst = constant(g, op == OP_MAX ? -INFINITY : INFINITY), leads = constant(g, 1);
    Ref result = integer_constant(g, 0), unit = integer_constant(g, 1 << INTEGER_LIMB_BITS);
    for (int i = 0; i < INTEGER_LIMBS; i++) {
        Ref limb = choose(g, leads, integer_limb(g, x, i), worst), best = reduce(g, op, limb, axes);
        leads = binary(g, OP_EQUAL, limb, restore_axes(g, best, shape_of(g, x), axes));
        result = mul(g, result, unit);
        result = add(g, result, as_type(g, best, TYPE_INTEGER));
    }
    return result;
}

Ref exact_reduce(Graph *g, Op op, Ref x, unsigned axes) {
    if (type_of(g, x) != TYPE_INTEGER || op == OP_MEAN)
        return reduce(g, op, x, axes);
    return !axes ? x : op == OP_SUM ? integer_sum(g, x, axes) : integer_extreme(g, op, x, axes);
}

/* In two halves, since a constant holds 53 bits. */
jf_value jf_const_int(jf_graph *g, int64_t integer) {
    ENTER_BUILDER(g, NO_VALUE);
    const int64_t unit = INT64_C(1) << 32;
    Ref high = integer_constant(g, integer / unit);
    high = mul(g, high, integer_constant(g, unit));
    return builder_leave(g, add(g, high, integer_constant(g, integer % unit)));
}

jf_value jf_int(jf_graph *g, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "int", x);
    Op op = op_of(g, source);
    if (type_of(g, source) == TYPE_REAL && op != OP_FLOOR && op != OP_CEIL && op != OP_ROUND &&
        !is_whole_constant(g, source)) {
        Ref negative = binary(g, OP_LESS, source, constant(g, 0));
        source = choose(g, negative, unary(g, OP_CEIL, source), source);
    }
    return builder_leave(g, as_type(g, source, TYPE_INTEGER));
}

jf_value jf_float(jf_graph *g, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    return builder_leave(g, as_type(g, builder_operand(g, "float", x), TYPE_REAL));
}

bool jf_is_int(const jf_graph *g, jf_value value) {
    return value_ref(g, value) != NO_REF && type_of(g, value_ref(g, value)) == TYPE_INTEGER;
}
