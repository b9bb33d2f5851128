/* Nodes whose elements come from places that only the data knows, or from one another. */
#include "ir/build.h"

/* The axes of `front`, then those of `back` from `first` on. */
static Shape joined_shape(Graph *g, Shape front, Shape back, int first) {
    for (int axis = first; axis < back.rank; axis++)
        front = shape_with(g, front, front.rank, back.dims[axis]);
    return front;
}

Ref take(Graph *g, Ref table, Ref rows, int64_t most_rows) {
    Node node = {OP_TAKE, .operands = {table, as_type(g, rows, TYPE_INTEGER)}, .index = most_rows};
    return graph_node(g, node, joined_shape(g, shape_of(g, rows), shape_of(g, table), 1));
}

Ref take_rows(Graph *g, Ref matrix, Ref row_numbers) {
    Shape line = {1, {shape_of(g, row_numbers).dims[0]}};
    return take(g, matrix, reshape(g, row_numbers, line), JF_MAX_DRAW_ROWS);
}

Ref scatter(Graph *g, Ref terms, Ref rows, Dim count, int64_t most_rows) {
    Shape shape = joined_shape(g, (Shape){1, {count}}, shape_of(g, terms), shape_of(g, rows).rank);
    return graph_node(g, (Node){OP_SCATTER, .operands = {terms, rows}, .index = most_rows}, shape);
}

Ref add_scatters(Graph *g, Ref a, Ref b) {
    Node left = node_at(g, a), right = node_at(g, b);
    Shape first = shape_of(g, left.operands[1]), second = shape_of(g, right.operands[1]);
    int last = first.rank - 1;
    if (left.op != OP_SCATTER || right.op != OP_SCATTER || last < 1 || second.rank != first.rank ||
        !shapes_equal(shape_without(first, last), shape_without(second, last)))
        return add(g, a, b);
    Ref terms = concat(g, left.operands[0], right.operands[0], last);
    return scatter(g, terms, concat(g, left.operands[1], right.operands[1], last),
                   shape_of(g, a).dims[0], left.index == right.index ? left.index : 0);
}

Ref recurrence(Graph *g, Ref factors, Ref terms, int axis, bool backwards) {
    Shape shape = shape_broadcast(g, "recurrence", shape_of(g, factors), shape_of(g, terms));
    terms = broadcast(g, terms, shape);
    if (shape.dims[axis] == DIM_ONE)
        return terms;
    Node node = {OP_RECURRENCE, .operands = {broadcast(g, factors, shape), terms}, axis,
                 .index = backwards};
    return graph_node(g, with_conversions(g, node), shape);
}

Ref shifted(Graph *g, Ref x, int axis, bool backwards) {
    Slice ends[] = {{JF_OPEN, -1, 1}, {1, JF_OPEN, 1}};
    return pad(g, slice(g, x, axis, ends[backwards]), axis, ends[!backwards], shape_of(g, x));
}

Ref integer_limb(Graph *g, Ref x, int limb) {
    Ref unit = integer_constant(g, INT64_C(1) << INTEGER_LIMB_BITS * (INTEGER_LIMBS - 1 - limb));
    x = limb + 1 < INTEGER_LIMBS ? binary(g, OP_QUOTIENT, x, unit) : x;
    x = limb ? binary(g, OP_BIT_AND, x, integer_constant(g, (1 << INTEGER_LIMB_BITS) - 1)) : x;
    return as_type(g, x, TYPE_REAL);
}
