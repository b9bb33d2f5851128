/* Nodes that only make or move elements. */
#include "ir/build.h"

#include "support/hash.h"

#include <inttypes.h>
#include <string.h>

Ref constant_array(Graph *g, Shape shape, const double *numbers) {
    if (shape.rank == 0)
        return constant(g, numbers[0]);
    shape_check_limit(g, "array", shape);
    int64_t count = dim_length(g, shape_span(g, shape, 0, shape.rank));
    size_t bytes = (size_t)count * sizeof *numbers;
    Hash128 content = hash128(numbers, bytes);
    int index = table_get(&g->array_index, &content, sizeof content);
    if (index == TABLE_MISSING) {
        double *copy = ARENA_NEW(&g->arena, double, count);
        if (count)
            memcpy(copy, numbers, bytes);
        index = PUSH(&g->arena, g->arrays, (ConstantArray){copy, count});
        table_set(&g->arena, &g->array_index, &content, sizeof content, index);
    }
    return graph_node(g, (Node){OP_ARRAY, .index = index}, shape);
}

Ref size_value(Graph *g, Dim dim) { return as_type(g, size_integer(g, dim), TYPE_REAL); }

Ref size_integer(Graph *g, Dim dim) {
    if (dim_length(g, dim) >= 0)
        return integer_constant(g, dim_length(g, dim));
    return graph_node(g, (Node){OP_SIZE, .index = dim}, (Shape){0});
}

Ref iota(Graph *g, Dim length) { return iota_for(g, length, NO_REF); }

Ref iota_for(Graph *g, Dim length, Ref owner) {
    return graph_node(g, (Node){OP_IOTA, .index = owner}, (Shape){1, {length}});
}

Ref reshape(Graph *g, Ref x, Shape shape) {
    Shape from = shape_of(g, x);
    Dim count = shape_span(g, from, 0, from.rank), wanted = shape_span(g, shape, 0, shape.rank);
    if (!dims_may_match(g, count, wanted))
        shape_fail_fit(g, "reshape", from, shape);
    double number;
    if (count == wanted && is_filled(g, x, &number))
        return broadcast_for(g, op_of(g, x) == OP_CONST ? x : operand_of(g, x, 0), shape,
                             broadcast_owner(g, x));
    if (op_of(g, x) == OP_RESHAPE) {
        Shape first = shape_of(g, operand_of(g, x, 0));
        if (shape_span(g, first, 0, first.rank) == count)
            x = operand_of(g, x, 0);
    }
    if (shapes_equal(shape_of(g, x), shape))
        return x;
    return graph_node(g, (Node){OP_RESHAPE, .operands = {x}}, shape);
}

Ref transpose(Graph *g, Ref x, const int *order) {
    Node inner = node_at(g, x);
    Node node = {OP_TRANSPOSE, .operands = {inner.op == OP_TRANSPOSE ? inner.operands[0] : x}};
    Shape from = shape_of(g, node.operands[0]), shape = from;
    bool moves = false;
    for (int axis = 0; axis < from.rank; axis++) {
        int source = inner.op == OP_TRANSPOSE ? transposed_axis(inner, order[axis]) : order[axis];
        shape.dims[axis] = from.dims[source];
        node.index |= (int64_t)source << 4 * axis;
        moves |= source != axis;
    }
    return moves ? graph_node(g, node, shape) : node.operands[0];
}

Ref swap_last_axes(Graph *g, Ref x) {
    int rank = shape_of(g, x).rank, order[JF_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return transpose(g, x, order);
}

static bool selects_all(const Graph *g, Slice range, Dim length) {
    if (dim_length(g, length) >= 0)
        return range.step > 0 &&
               slice_range(range, dim_length(g, length)).count == dim_length(g, length);
    return range.step == 1 && !range.single && range.stop == JF_OPEN &&
           (range.start == JF_OPEN || range.start == 0);
}

Ref slice(Graph *g, Ref x, int axis, Slice range) {
    Shape shape = shape_of(g, x);
    int64_t length = dim_length(g, shape.dims[axis]);
    if (length >= 0) { /* one form for x[:, :1] and x[:, 0:1] */
        Range known = slice_range(range, length);
        if (known.count < 0)
            graph_fail(g, JF_ERROR_SHAPE, "index %" PRId64 " is outside axis %d of %s", range.start,
                       axis, shape_text(g, shape, NULL).chars);
        int64_t step = known.count > 1 ? known.step : 1, stop = known.first + known.count * step;
        range = (Slice){known.first, stop < 0 ? JF_OPEN : stop, step, .single = false};
    }
    if (selects_all(g, range, shape.dims[axis]))
        return x;
    int index = INTERN(g, slices, slice_index, range);
    shape.dims[axis] = dim_sliced(g, shape.dims[axis], index);
    return graph_node(g, (Node){OP_SLICE, .operands = {x}, .axis = axis, .index = index}, shape);
}

Ref slice_one(Graph *g, Ref x, int axis, int64_t index) {
    return slice(g, x, axis, (Slice){index, index == -1 ? JF_OPEN : index + 1, 1, .single = true});
}

Ref pad(Graph *g, Ref x, int axis, Slice range, Shape shape) {
    int index = INTERN(g, slices, slice_index, range);
    return graph_node(g, (Node){OP_PAD, .operands = {x}, .axis = axis, .index = index}, shape);
}

Ref concat(Graph *g, Ref a, Ref b, int axis) {
    Shape left = shape_of(g, a), right = shape_of(g, b), shape = left;
    bool fits = left.rank == right.rank;
    for (int i = 0; fits && i < shape.rank; i++)
        fits = i == axis || dims_may_match(g, left.dims[i], right.dims[i]);
    if (!fits)
        graph_fail(g, JF_ERROR_SHAPE, "concat: %s and %s differ beyond axis %d",
                   shape_text(g, left, NULL).chars, shape_text(g, right, NULL).chars, axis);
    shape.dims[axis] = dim_sum(g, left.dims[axis], right.dims[axis]);
    Node node = {OP_CONCAT, .axis = axis};
    node.operands[0] = broadcast_for(g, a, left, b);
    node.operands[1] = broadcast_for(g, b, right, a);
    return graph_node(g, with_conversions(g, node), shape);
}

Ref concat_part(Graph *g, Ref joined, int i, Ref x, int axis) {
    int joined_axis = node_at(g, joined).axis;
    Shape shape = shape_of(g, x);
    shape.dims[axis] = shape_of(g, operand_of(g, joined, i)).dims[joined_axis];
    Slice range = {.start = JF_OPEN, .stop = JF_OPEN, .step = 1};
    int64_t length = dim_length(g, shape.dims[axis]);
    int64_t whole = dim_length(g, shape_of(g, joined).dims[joined_axis]);
    if (length >= 0 && whole >= 0) {
        range.start = i ? whole - length : 0;
        range.stop = range.start + length;
        return slice(g, x, axis, range);
    }
    range.end = i ? SLICE_TAIL : SLICE_HEAD;
    int index = INTERN(g, slices, slice_index, range);
    return graph_node(g, (Node){OP_SLICE, .operands = {x}, .axis = axis, .index = index}, shape);
}
