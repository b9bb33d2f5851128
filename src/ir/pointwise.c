/* Pointwise nodes and their folds. No fold may change a NaN, an infinity or a zero's sign. */
#include "ir/build.h"

#include <math.h>

// NOLINTNEXTLINE(misc-no-recursion): a conversion's operand needs none
Ref as_type(Graph *g, Ref x, Type type) {
    if ((type_of(g, x) == TYPE_INTEGER) == (type == TYPE_INTEGER))
        return x;
    if (type != TYPE_INTEGER)
        return unary(g, OP_TO_REAL, x);
    return unary(g, OP_TO_INTEGER, op_of(g, x) == OP_FLOOR ? operand_of(g, x, 0) : x);
}

// NOLINTNEXTLINE(misc-no-recursion): see as_type
Node with_conversions(Graph *g, Node node) {
    Type types[3];
    operand_types(g, node, types);
    for (int i = 0; i < op_info[node.op].arity; i++)
        node.operands[i] = as_type(g, node.operands[i], op_operand_type(node.op, types, i));
    return node;
}

/* Whether `x` is one number throughout, and dropping it drops no check of its sizes. */
static bool is_foldable(const Graph *g, Ref x, Shape result, double *number) {
    return is_filled(g, x, number) &&
           (op_of(g, x) == OP_CONST || shapes_equal(shape_of(g, x), result));
}

static bool is_exactly(const Graph *g, Ref x, double wanted, Shape result) {
    double number;
    return is_foldable(g, x, result, &number) && number == wanted &&
           !signbit(number) == !signbit(wanted);
}

/* The result if all operands are known and a constant can hold it, else NO_REF. */
static Ref fold_constants(Graph *g, Node node, Shape shape) {
    static const int64_t largest = INT64_C(1) << 53;
    Type types[3];
    operand_types(g, node, types);
    Scalar known[3] = {0};
    for (int i = 0; i < op_info[node.op].arity; i++) {
        if (!is_foldable(g, node.operands[i], shape, &known[i].real))
            return NO_REF;
        if (types[i] == TYPE_INTEGER)
            known[i].integer = (int64_t)known[i].real;
    }
    Scalar result = op_evaluate(node.op, types, known[0], known[1], known[2]);
    if (op_result_type(node.op, types) != TYPE_INTEGER)
        return constant(g, result.real);
    bool fits = result.integer >= -largest && result.integer <= largest;
    return fits ? integer_constant(g, result.integer) : NO_REF;
}

static Ref negated(const Graph *g, Ref x) {
    return op_of(g, x) == OP_NEG ? operand_of(g, x, 0) : NO_REF;
}

/* A simpler value that equals the operation once broadcast, or NO_REF. */
// NOLINTNEXTLINE(misc-no-recursion): each fold removes an operation
static Ref fold_identity(Graph *g, Op op, Ref a, Ref b, Shape shape) {
    switch (op) {
    case OP_NEG:
        return negated(g, a);
    case OP_ADD:
        return negated(g, b)   ? sub(g, a, negated(g, b))
               : negated(g, a) ? sub(g, b, negated(g, a))
                               : NO_REF;
    case OP_SUB:
        return is_exactly(g, b, 0, shape) ? a : negated(g, b) ? add(g, a, negated(g, b)) : NO_REF;
    case OP_MUL:
        return is_exactly(g, a, 1, shape)    ? b
               : is_exactly(g, b, 1, shape)  ? a
               : is_exactly(g, a, -1, shape) ? unary(g, OP_NEG, b)
               : is_exactly(g, b, -1, shape) ? unary(g, OP_NEG, a)
                                             : NO_REF;
    case OP_DIV:
    case OP_POW:
        return is_exactly(g, b, 1, shape) ? a : NO_REF;
    default:
        return NO_REF;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): see fold_identity
Ref pointwise(Graph *g, Op op, Ref a, Ref b, Ref c) {
    Node node = with_conversions(g, (Node){op, .operands = {a, b, c}});
    a = node.operands[0];
    b = node.operands[1];
    Shape shape = shape_of(g, a);
    for (int i = 1; i < op_info[op].arity; i++)
        shape = shape_broadcast(g, op_info[op].name, shape, shape_of(g, node.operands[i]));

    Ref simpler = fold_constants(g, node, shape);
    if (simpler == NO_REF)
        simpler = fold_identity(g, op, a, b, shape);
    if (simpler != NO_REF)
        return broadcast_result(g, simpler, shape, node.operands);

    /* One order for a + b and b + a; but an error in sizes names the shapes as they were given. */
    bool commutes = op == OP_ADD || op == OP_MUL || op == OP_EQUAL || op == OP_NOT_EQUAL;
    if (commutes && a > b && node_at(g, a).shape == node_at(g, b).shape) {
        node.operands[0] = b;
        node.operands[1] = a;
    }
    return graph_node(g, node, shape);
}
