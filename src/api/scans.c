/* Running sums and products. All are linear recurrences, whose derivatives are recurrences again,
 * with no division by an element that may be 0. */
#include "api/builder.h"

enum {
    LONGEST_UNROLLED = 16, /* a short axis is written out, and so fuses with its neighbours */
    LONGEST_HALVED = 1024,
    CHUNK = 1024 /* elements that one thread takes of a long line */
};

static Ref range_along(Graph *g, Ref x, int axis, int64_t start, int64_t stop) {
    return slice(g, x, axis, (Slice){start, stop, 1});
}

static Ref one_like(Graph *g, Ref x) { return as_type(g, constant(g, 1), type_of(g, x)); }

/* With `count` more elements along an axis, which are all `number`. */
static Ref extended(Graph *g, Ref x, int axis, Dim count, double number, bool in_front) {
    Shape shape = shape_of(g, x);
    shape.dims[axis] = count;
    Ref more = broadcast(g, as_type(g, constant(g, number), type_of(g, x)), shape);
    return in_front ? concat(g, more, x, axis) : concat(g, x, more, axis);
}

static Ref unrolled_scan(Graph *g, Op op, Ref x, int axis, int64_t length) {
    Ref running = slice_one(g, x, axis, 0), all = running;
    for (int64_t i = 1; i < length; i++) {
        running = binary(g, op, running, slice_one(g, x, axis, i));
        all = concat(g, all, running, axis);
    }
    return all;
}

/* A product starts from the first element, and adds nothing after that. */
static Ref serial_scan(Graph *g, Op op, Ref x, int axis) {
    if (op == OP_ADD)
        return recurrence(g, one_like(g, x), x, axis, false);
    Shape shape = shape_of(g, x), line = {shape.rank - axis, {shape.dims[axis]}};
    Ref places = as_type(g, reshape(g, iota(g, shape.dims[axis]), line), TYPE_REAL);
    Ref first =
        choose(g, broadcast(g, places, shape), as_type(g, constant(g, 0), type_of(g, x)), x);
    return recurrence(g, x, first, axis, false);
}

/* Chunks are scanned side by side, and then each is moved on by the totals of those before it. */
static Ref chunked_scan(Graph *g, Op op, Ref x, int axis) {
    Shape shape = shape_of(g, x), chunks = shape;
    Dim size = dim_literal(g, CHUNK), length = shape.dims[axis];
    chunks.dims[axis] = dim_sum(g, dim_quotient(g, length, size), DIM_ONE);
    Dim room = dim_product(g, chunks.dims[axis], size);
    Ref padded = extended(g, x, axis, dim_difference(g, room, length), op == OP_MUL, false);
    x = serial_scan(g, op, reshape(g, padded, shape_with(g, chunks, axis + 1, size)), axis + 1);
    Ref totals = range_along(g, slice_one(g, x, axis + 1, -1), axis, JF_OPEN, -1);
    x = binary(g, op, x,
               serial_scan(g, op, extended(g, totals, axis, DIM_ONE, op == OP_MUL, true), axis));
    chunks.dims[axis] = room;
    return concat_part(g, padded, 0, reshape(g, x, chunks), axis);
}

static Ref scan(Graph *g, Op op, Ref x, int axis) {
    Shape shape = shape_of(g, x);
    int64_t length = dim_length(g, shape.dims[axis]);
    int64_t lines = dim_length(g, shape_span(g, shape_without(shape, axis), 0, shape.rank - 1));
    if (length > 0 && length <= LONGEST_UNROLLED)
        return unrolled_scan(g, op, x, axis, length);
    bool few_long_lines = lines >= 0 && lines < CHUNK && (length < 0 || length > CHUNK);
    return few_long_lines && shape.rank < JF_MAX_RANK ? chunked_scan(g, op, x, axis)
                                                      : serial_scan(g, op, x, axis);
}

static jf_value accumulate(Graph *g, const char *what, Op op, jf_value x, int axis) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, what, x);
    return builder_leave(g, scan(g, op, source, shape_axis(g, what, shape_of(g, source), axis)));
}

jf_value jf_cumsum(jf_graph *g, jf_value x, int axis) {
    return accumulate(g, "cumsum", OP_ADD, x, axis);
}
jf_value jf_cumprod(jf_graph *g, jf_value x, int axis) {
    return accumulate(g, "cumprod", OP_MUL, x, axis);
}

/* Keeps the axis. */
static Ref product_along(Graph *g, Ref x, int axis) {
    int64_t length = dim_length(g, shape_of(g, x).dims[axis]);
    if (length < 1 || length > LONGEST_HALVED)
        return slice_one(g, scan(g, OP_MUL, extended(g, x, axis, DIM_ONE, 1, true), axis), axis,
                         -1);
    Ref odd_ones = one_like(g, x);
    for (; length > 1; length /= 2) {
        if (length % 2)
            odd_ones = mul(g, odd_ones, slice_one(g, x, axis, -1));
        Ref front = range_along(g, x, axis, 0, length / 2);
        x = mul(g, front, range_along(g, x, axis, length / 2, length / 2 * 2));
    }
    return mul(g, x, odd_ones);
}

jf_value jf_prod(jf_graph *g, jf_value x, int count, const int *axes, bool keepdims) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref result = builder_operand(g, "prod", x);
    Shape shape = shape_of(g, result);
    unsigned set = axis_set(g, "prod", shape, count, axes);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (set >> axis & 1) {
            result = product_along(g, result, axis);
            shape = shape_without(shape, axis);
        }
    }
    return builder_leave(g, keepdims ? result : reshape(g, result, shape));
}

jf_value jf_recurrence(jf_graph *g, jf_value factors, jf_value terms, int axis) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref x[2] = {builder_operand(g, "recurrence", factors)};
    x[1] = builder_operand(g, "recurrence", terms);
    agree_on_integers(g, x, 2);
    Shape shape = shape_broadcast_strictly(g, "recurrence", shape_of(g, x[0]), shape_of(g, x[1]));
    return builder_leave(
        g, recurrence(g, x[0], x[1], shape_axis(g, "recurrence", shape, axis), false));
}
