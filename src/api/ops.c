/* The public builders of constants, matmuls, reductions and layout. */
#include "api/builder.h"

#include "support/integer.h"

#include <inttypes.h>

jf_value jf_const(jf_graph *g, double number) {
    ENTER_BUILDER(g, NO_VALUE);
    return builder_leave(g, constant(g, number));
}

jf_value jf_const_array(jf_graph *g, int rank, const int64_t *shape, const double *numbers) {
    ENTER_BUILDER(g, NO_VALUE);
    if (rank < 0 || (rank && !shape))
        graph_fail(g, JF_ERROR_ARGUMENT, "jf_const_array: the shape is missing");
    Shape sizes = {0};
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            graph_fail(g, JF_ERROR_SHAPE, "jf_const_array: a size is %" PRId64, shape[axis]);
        sizes = shape_with(g, sizes, axis, dim_literal(g, shape[axis]));
        empty |= shape[axis] == 0;
    }
    if (!numbers && !empty)
        graph_fail(g, JF_ERROR_ARGUMENT, "jf_const_array: the numbers are missing");
    return builder_leave(g, constant_array(g, sizes, numbers));
}

jf_value jf_matmul(jf_graph *g, jf_value a, jf_value b) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref left = builder_operand(g, "matmul", a);
    return builder_leave(g, matmul(g, left, builder_operand(g, "matmul", b)));
}

unsigned axis_set(Graph *g, const char *what, Shape shape, int count, const int *axes) {
    if (!axes)
        return (1U << shape.rank) - 1;
    unsigned set = 0;
    for (int i = 0; i < count; i++) {
        unsigned bit = 1U << shape_axis(g, what, shape, axes[i]);
        if (set & bit)
            graph_fail(g, JF_ERROR_SHAPE, "%s: axis %d of %s is named twice", what, axes[i],
                       shape_text(g, shape, NULL).chars);
        set |= bit;
    }
    return set;
}

jf_value jf_reduce(jf_graph *g, jf_reduction reduction, jf_value x, int count, const int *axes,
                   bool keepdims) {
    static const Op ops[] = {
        [JF_SUM] = OP_SUM, [JF_MEAN] = OP_MEAN, [JF_MIN] = OP_MIN, [JF_MAX] = OP_MAX};
    ENTER_BUILDER(g, NO_VALUE);
    if ((unsigned)reduction >= COUNT_OF(ops) || count < 0)
        graph_fail(g, JF_ERROR_ARGUMENT, "jf_reduce: no such reduction, or a negative count");
    const char *what = op_info[ops[reduction]].name;
    Ref source = builder_operand(g, what, x);
    Shape shape = shape_of(g, source);
    unsigned set = axis_set(g, what, shape, count, axes);
    Ref result = exact_reduce(g, ops[reduction], source, set);
    return builder_leave(g, keepdims ? restore_axes(g, result, shape, set) : result);
}

jf_value jf_sum(jf_graph *g, jf_value x) { return jf_reduce(g, JF_SUM, x, 0, NULL, false); }
jf_value jf_mean(jf_graph *g, jf_value x) { return jf_reduce(g, JF_MEAN, x, 0, NULL, false); }
jf_value jf_min(jf_graph *g, jf_value x) { return jf_reduce(g, JF_MIN, x, 0, NULL, false); }
jf_value jf_max(jf_graph *g, jf_value x) { return jf_reduce(g, JF_MAX, x, 0, NULL, false); }

jf_value jf_reshape(jf_graph *g, jf_value x, const char *shape) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "reshape", x);
    Shape from = shape_of(g, source);
    return builder_leave(g, reshape(g, source, shape_parse(g, "reshape", shape, &from)));
}

jf_value jf_broadcast(jf_graph *g, jf_value x, const char *shape) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "broadcast", x);
    return builder_leave(g, broadcast(g, source, shape_parse(g, "broadcast", shape, NULL)));
}

jf_value jf_transpose(jf_graph *g, jf_value x, int count, const int *order) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "transpose", x);
    Shape shape = shape_of(g, source);
    if (order &&
        (count != shape.rank || axis_set(g, "transpose", shape, count, order) != (1U << count) - 1))
        graph_fail(g, JF_ERROR_SHAPE, "transpose: an order of %d axes for %s", count,
                   shape_text(g, shape, NULL).chars);
    int axes[JF_MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++)
        axes[i] = shape_axis(g, "transpose", shape, order ? order[i] : -1 - i);
    return builder_leave(g, transpose(g, source, axes));
}

jf_value jf_concat(jf_graph *g, int count, const jf_value *parts, int axis) {
    ENTER_BUILDER(g, NO_VALUE);
    if (count < 1 || !parts)
        graph_fail(g, JF_ERROR_ARGUMENT, "concat: there is nothing to join");
    Ref *refs = ARENA_NEW(&g->scratch, Ref, count);
    for (int i = 0; i < count; i++)
        refs[i] = builder_operand(g, "concat", parts[i]);
    agree_on_integers(g, refs, count);
    Ref result = refs[0];
    int along = shape_axis(g, "concat", shape_of(g, result), axis);
    for (int i = 1; i < count; i++)
        result = concat(g, result, refs[i], along);
    return builder_leave(g, result);
}

jf_value jf_repeat(jf_graph *g, jf_value x, const char *times, int axis) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "repeat", x);
    Shape shape = shape_of(g, source);
    int along = shape_axis(g, "repeat", shape, axis);
    Dim count = size_parse(g, "repeat", times);
    source = reshape(g, source, shape_with(g, shape, along + 1, DIM_ONE));
    source = broadcast(g, source, shape_with(g, shape, along + 1, count));
    shape.dims[along] = dim_product(g, shape.dims[along], count);
    return builder_leave(g, reshape(g, source, shape));
}

/* No axis is this long, so a bound beyond it means the same, and arithmetic on it is safe. */
static int64_t tame(int64_t bound) {
    return max64(-2 * JF_MAX_ELEMENTS, min64(bound, 2 * JF_MAX_ELEMENTS));
}

jf_value jf_slice(jf_graph *g, jf_value x, int axis, int64_t start, int64_t stop, int64_t step) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "slice", x);
    int along = shape_axis(g, "slice", shape_of(g, source), axis);
    if (step == 0)
        graph_fail(g, JF_ERROR_ARGUMENT, "slice: the step is 0");
    Slice range = {start == JF_OPEN ? start : tame(start), stop == JF_OPEN ? stop : tame(stop),
                   .step = step == JF_OPEN ? 1 : tame(step)};
    /* x[:1] and x[-1:] of a named size have length 1, so that they broadcast. */
    int64_t first = start == JF_OPEN ? 0 : range.start;
    range.single = dim_length(g, shape_of(g, source).dims[along]) < 0 && range.step == 1 &&
                   range.stop == (first == -1 ? JF_OPEN : first + 1);
    return builder_leave(g, slice(g, source, along, range));
}

static jf_value select_one(Graph *g, jf_value x, int axis, int64_t index, bool keep_axis) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, "index", x);
    int along = shape_axis(g, "index", shape_of(g, source), axis);
    Ref one = slice_one(g, source, along, tame(index));
    return builder_leave(g,
                         keep_axis ? one : reshape(g, one, shape_without(shape_of(g, one), along)));
}

jf_value jf_index(jf_graph *g, jf_value x, int axis, int64_t index) {
    return select_one(g, x, axis, index, false);
}

jf_value jf_column(jf_graph *g, jf_value x, int64_t column) {
    return select_one(g, x, 1, column, true);
}
