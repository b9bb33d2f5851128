/* The public builders that pick elements by their indices, add them up by those, or find them. */
#include "api/builder.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_SLICED = 16 /* known indices that become slices */ };

static bool is_known_within(Graph *g, const char *what, Ref indices, int64_t length) {
    if (op_of(g, indices) != OP_ARRAY || length < 0)
        return false;
    ConstantArray array = g->arrays.items[node_at(g, indices).index];
    for (int64_t i = 0; i < array.count; i++)
        if (array.numbers[i] < (double)-length || array.numbers[i] >= (double)length)
            graph_fail(g, JF_ERROR_SHAPE, "%s: the index %.0f is outside an axis of %" PRId64, what,
                       array.numbers[i], length);
    return true;
}

/* Indices as rows from 0 up to `length`, whatever they are. */
static Ref checked_rows(Graph *g, const char *what, Ref indices, Dim length) {
    if (type_of(g, indices) != TYPE_INTEGER && !is_whole_constant(g, indices))
        graph_fail(g, JF_ERROR_GRAPH, "%s: the indices must be integers; %s", what,
                   type_of(g, indices) == TYPE_BOOLEAN
                       ? "to select by a condition, use where"
                       : "declare them so, as in input i[N]: int, or convert them with int()");
    if (is_known_within(g, what, indices, dim_length(g, length))) {
        Ref negative = binary(g, OP_LESS, indices, constant(g, 0));
        return as_type(g, add(g, indices, mul(g, negative, size_value(g, length))), TYPE_INTEGER);
    }
    const char *name = arena_printf(&g->scratch, "@stray_index%d_%d", indices, length);
    Ref record = typed_variable(g, name, VARIABLE_STATE, (Shape){0}, NO_REF, TYPE_INTEGER);
    return pointwise(g, OP_INDEX, indices, size_integer(g, length), record);
}

/* Moves `count` neighbouring axes from `from` to `to`. */
static Ref move_axes(Graph *g, Ref x, int from, int count, int to) {
    int order[JF_MAX_RANK] = {0};
    for (int axis = 0; axis < shape_of(g, x).rank; axis++) {
        int other = axis < to ? axis : axis - count;
        order[axis] = axis >= to && axis < to + count ? from + axis - to
                                                      : other + (other >= from ? count : 0);
    }
    return transpose(g, x, order);
}

static Ref take_along(Graph *g, Ref x, Ref rows, int axis) {
    Ref picked = take(g, move_axes(g, x, axis, 1, 0), rows, 0);
    return move_axes(g, picked, 0, shape_of(g, rows).rank, axis);
}

/* Slices keep the other axes in place, and with them the rows that a tile works on. */
static Ref take_slices(Graph *g, Ref x, ConstantArray indices, int axis) {
    Ref result = slice_one(g, x, axis, (int64_t)indices.numbers[0]);
    for (int64_t i = 1; i < indices.count; i++)
        result = concat(g, result, slice_one(g, x, axis, (int64_t)indices.numbers[i]), axis);
    return result;
}

jf_value jf_take(jf_graph *g, jf_value x, jf_value indices, int axis) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "take", x), wanted = builder_operand(g, "take", indices);
    int along = shape_axis(g, "take", shape_of(g, source), axis);
    Ref rows = checked_rows(g, "take", wanted, shape_of(g, source).dims[along]);
    int64_t count = jf_rank(g, indices) == 1 ? jf_length(g, indices, 0) : 0;
    if (along > 0 && op_of(g, wanted) == OP_ARRAY && count > 0 && count <= MOST_SLICED)
        return builder_leave(
            g, take_slices(g, source, g->arrays.items[node_at(g, wanted).index], along));
    return builder_leave(g, take_along(g, source, rows, along));
}

jf_value jf_pick(jf_graph *g, jf_value x, int count, const jf_value *indices, int axis) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "pick", x), rows = integer_constant(g, 0);
    Shape shape = shape_of(g, source), merged = shape;
    int first = shape_axis(g, "pick", shape, axis);
    if (!indices || count < 1 || count > shape.rank - first)
        graph_fail(g, JF_ERROR_SHAPE, "pick: from axis %d on, %s takes 1 to %d arrays of indices",
                   first, shape_text(g, shape, NULL).chars, shape.rank - first);
    for (int i = 0; i < count; i++) {
        Dim length = shape.dims[first + i];
        Ref own = checked_rows(g, "pick", builder_operand(g, "pick", indices[i]), length);
        shape_broadcast_strictly(g, "pick", shape_of(g, rows), shape_of(g, own));
        rows = i ? add(g, mul(g, rows, size_integer(g, length)), own) : own;
        merged = shape_without(merged, first);
    }
    merged = shape_with(g, merged, first, shape_span(g, shape, first, first + count));
    return builder_leave(g, take_along(g, reshape(g, source, merged), rows, first));
}

jf_value jf_segment_sum(jf_graph *g, jf_value values, jf_value ids, const char *count) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref terms = builder_operand(g, "segment_sum", values),
        segments = builder_operand(g, "segment_sum", ids);
    Shape shape = shape_of(g, terms), front = shape_of(g, segments);
    if (front.rank == 2 && front.dims[1] == DIM_ONE && shape.rank > 0 && shape.dims[1] != DIM_ONE)
        front.rank = 1; /* a column of ids for whole rows */
    for (int axis = 0; axis < front.rank; axis++)
        if (shape.rank < front.rank || !dims_may_match(g, front.dims[axis], shape.dims[axis]))
            graph_fail(g, JF_ERROR_SHAPE, "segment_sum: the ids %s are not one for each row of %s",
                       shape_text(g, front, NULL).chars, shape_text(g, shape, NULL).chars);
    Dim length = size_parse(g, "segment_sum", count);
    Ref rows = checked_rows(g, "segment_sum", reshape(g, segments, front), length);
    return builder_leave(g, scatter(g, terms, rows, length, 0));
}

/* The first place along an axis where `hits` holds, as an integer. */
static Ref first_place(Graph *g, Ref hits, int axis) {
    Shape shape = shape_of(g, hits), line = {shape.rank - axis, {shape.dims[axis]}};
    Dim others = shape_span(g, shape_without(shape, axis), 0, shape.rank - 1);
    int64_t length = dim_length(g, shape.dims[axis]);
    bool may_round = length > EXACT_IN_F32 || (length < 0 && dim_length(g, others) >= 0);

    /* In a table of pairs a second pass would cost much, and neither axis can be very long. */
    Node counter = {OP_IOTA, .axis = !may_round && length < 0};
    Ref places = reshape(g, graph_node(g, counter, (Shape){1, {shape.dims[axis]}}), line);
    Ref never = constant(g, INFINITY);
    Ref near = reduce(g, OP_MIN, choose(g, hits, broadcast(g, places, shape), never), 1U << axis);
    near = as_type(g, near, TYPE_INTEGER);
    if (!may_round)
        return near;
    Ref beyond = sub(g, places, restore_axes(g, near, shape, 1U << axis));
    beyond = reduce(g, OP_MIN, choose(g, hits, beyond, never), 1U << axis);
    return add(g, near, as_type(g, beyond, TYPE_INTEGER));
}

/* As in NumPy, a NaN wins, and so does the first of equals. */
static jf_value find_extreme(Graph *g, const char *what, Op op, jf_value x, int axis,
                             bool keepdims) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, what, x);
    Shape shape = shape_of(g, source);
    int along = shape_axis(g, what, shape, axis);
    Ref extreme = restore_axes(g, exact_reduce(g, op, source, 1U << along), shape, 1U << along);
    Ref hits = binary(g, OP_EQUAL, source, extreme);
    if (type_of(g, source) == TYPE_REAL)
        hits = add(g, hits, binary(g, OP_NOT_EQUAL, source, source));
    Ref place = first_place(g, hits, along);
    return builder_leave(g, keepdims ? restore_axes(g, place, shape, 1U << along) : place);
}

jf_value jf_argmax(jf_graph *g, jf_value x, int axis, bool keepdims) {
    return find_extreme(g, "argmax", OP_MAX, x, axis, keepdims);
}

jf_value jf_argmin(jf_graph *g, jf_value x, int axis, bool keepdims) {
    return find_extreme(g, "argmin", OP_MIN, x, axis, keepdims);
}
