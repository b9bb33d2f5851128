#include "model/geometry/enclosure.h"

#include "model/geometry/rowwise.h"

#include <math.h>

/* Of a value that is not computed from the point, both are the value. */
typedef struct {
    Ref low, high;
} Enclosure;

static Ref least(Graph *g, Ref a, Ref b) { return binary(g, OP_MINIMUM, a, b); }
static Ref most(Graph *g, Ref a, Ref b) { return binary(g, OP_MAXIMUM, a, b); }
static Ref negation(Graph *g, Ref a) { return sub(g, constant(g, 1), a); }

static Enclosure of_corners(Graph *g, Op op, Enclosure a, Enclosure b) {
    Ref first = binary(g, op, a.low, b.low), second = binary(g, op, a.low, b.high);
    Ref third = binary(g, op, a.high, b.low), fourth = binary(g, op, a.high, b.high);
    return (Enclosure){least(g, least(g, first, second), least(g, third, fourth)),
                       most(g, most(g, first, second), most(g, third, fourth))};
}

static Enclosure of_size(Graph *g, Enclosure a) {
    return (Enclosure){unary(g, OP_RELU, most(g, a.low, unary(g, OP_NEG, a.high))),
                       most(g, unary(g, OP_NEG, a.low), a.high)};
}

/* A comparison with NaN is 0, so each bound is written as one that is then the wider. */
static Enclosure of_comparison(Graph *g, Op op, Enclosure a, Enclosure b) {
    if (op == OP_LESS || op == OP_LESS_EQUAL)
        return (Enclosure){
            binary(g, op, a.high, b.low),
            negation(g, binary(g, op == OP_LESS ? OP_LESS_EQUAL : OP_LESS, b.high, a.low))};
    Ref same =
        mul(g, binary(g, OP_LESS_EQUAL, a.high, b.low), binary(g, OP_LESS_EQUAL, b.high, a.low));
    Ref apart = most(g, less(g, a.high, b.low), less(g, b.high, a.low));
    return op == OP_EQUAL ? (Enclosure){same, negation(g, apart)}
                          : (Enclosure){apart, negation(g, same)};
}

/* Whether the result rises with every operand. */
static bool is_rising(Op op) {
    static const bool rises[OP_COUNT] = {
        [OP_ADD] = true,   [OP_MINIMUM] = true, [OP_MAXIMUM] = true, [OP_SQRT] = true,
        [OP_EXP] = true,   [OP_LOG] = true,     [OP_TANH] = true,    [OP_ARCTAN] = true,
        [OP_FLOOR] = true, [OP_CEIL] = true,    [OP_RELU] = true,    [OP_SIGN] = true,
        [OP_CONCAT] = true};
    return rises[op] || op_is_view(op) || op_is_reduction(op);
}

static Enclosure enclose(Graph *g, Ref ref, const Enclosure *operands) {
    Op op = op_of(g, ref);
    Enclosure a = operands[0], b = operands[1], c = operands[2];
    double exponent;
    if (is_rising(op))
        return (Enclosure){rebuild(g, ref, (Ref[]){a.low, b.low, c.low}),
                           rebuild(g, ref, (Ref[]){a.high, b.high, c.high})};
    if (op_info[op].signature == COMPARES)
        return of_comparison(g, op, a, b);
    if (op == OP_NEG)
        return (Enclosure){unary(g, op, a.high), unary(g, op, a.low)};
    if (op == OP_SUB)
        return (Enclosure){sub(g, a.low, b.high), sub(g, a.high, b.low)};
    if (op == OP_MUL || (op == OP_DIV && b.low == b.high))
        return of_corners(g, op, a, b);
    if (op == OP_ABS)
        return of_size(g, a);
    if (op == OP_POW && is_filled(g, b.low, &exponent) && exponent > 0)
        return of_corners(g, op, fmod(exponent, 2) == 0 ? of_size(g, a) : a, b);
    if (op != OP_WHERE)
        return (Enclosure){constant(g, -INFINITY), constant(g, INFINITY)};
    Enclosure holds =
        of_comparison(g, OP_NOT_EQUAL, a, (Enclosure){constant(g, 0), constant(g, 0)});
    return (Enclosure){
        choose(g, holds.low, b.low, choose(g, holds.high, least(g, b.low, c.low), c.low)),
        choose(g, holds.low, b.high, choose(g, holds.high, most(g, b.high, c.high), c.high))};
}

Ref enclosure_of(Graph *g, Ref test, int columns) {
    Ref corners = placeholder(g, 2 * columns), point = placeholder(g, columns);
    RefList order = graph_ancestors(g, &test, 1, false);
    Enclosure *all = ARENA_NEW(&g->scratch, Enclosure, order.count);
    for (int at = 0; at < order.count; at++) {
        Ref ref = order.items[at];
        Enclosure operands[3] = {0}, found = {ref, ref};
        bool varies = false;
        for (int i = 0; i < operands_read(op_of(g, ref)); i++) {
            operands[i] = all[ref_position(order, operand_of(g, ref, i))];
            varies |= operands[i].low != operand_of(g, ref, i);
        }
        if (ref == point)
            found = (Enclosure){columns_of(g, corners, 0, columns),
                                columns_of(g, corners, columns, columns)};
        else if (varies)
            found = enclose(g, ref, operands);
        all[at] = (Enclosure){broadcast(g, found.low, shape_of(g, ref)),
                              broadcast(g, found.high, shape_of(g, ref))};
    }
    return concat(g, all[order.count - 1].low, all[order.count - 1].high, 1);
}
