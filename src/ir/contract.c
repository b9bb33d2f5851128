/* Nodes that sum over axes: matmuls and reductions. */
#include "ir/build.h"

enum { MOST_UNSTACKED = 16 };

static Ref matmul_node(Graph *g, Ref a, Ref b) {
    Shape shape = shape_of(g, a);
    shape.dims[shape.rank - 1] = shape_of(g, b).dims[shape.rank - 1];
    return graph_node(g, with_conversions(g, (Node){OP_MATMUL, .operands = {a, b}}), shape);
}

/* A stack of matrices times one matrix. A few vectors per row become a matmul each, which keeps
 * rows apart for the tile region; otherwise the stack is one tall matrix. */
static Ref stack_matmul(Graph *g, Ref stack, Ref matrix) {
    Shape shape = shape_of(g, stack);
    int last = shape.rank - 1;
    Dim rows = shape.dims[0], k = shape.dims[last], vectors = shape_span(g, shape, 1, last);
    int64_t count = dim_length(g, vectors);
    Ref result = NO_REF;
    if (count >= 1 && count <= MOST_UNSTACKED) {
        stack = reshape(g, stack, (Shape){3, {rows, vectors, k}});
        for (int i = 0; i < count; i++) {
            Ref vector = reshape(g, slice_one(g, stack, 1, i), shape_matrix(rows, k));
            Ref part = matmul_node(g, vector, matrix);
            result = i ? concat(g, result, part, 1) : part;
        }
    } else {
        Shape tall = shape_matrix(dim_product(g, rows, vectors), k);
        result = matmul_node(g, reshape(g, stack, tall), matrix);
    }
    shape.dims[last] = shape_of(g, matrix).dims[1];
    return reshape(g, result, shape);
}

static Shape batch_of(Shape shape) {
    return shape_without(shape_without(shape, shape.rank - 1), shape.rank - 2);
}

static Ref with_batch(Graph *g, Ref x, Shape batch) {
    Shape shape = shape_of(g, x);
    batch = shape_with(g, batch, batch.rank, shape.dims[shape.rank - 2]);
    return broadcast(g, x, shape_with(g, batch, batch.rank, shape.dims[shape.rank - 1]));
}

static bool matmul_fits(const Graph *g, Shape left, Shape right) {
    if (left.rank == 0 || right.rank == 0)
        return false;
    for (int back = 3; back <= left.rank && back <= right.rank; back++) {
        Dim a = left.dims[left.rank - back], b = right.dims[right.rank - back];
        if (a != DIM_ONE && b != DIM_ONE && !dims_may_match(g, a, b))
            return false;
    }
    return dims_may_match(g, left.dims[left.rank - 1],
                          right.dims[right.rank > 1 ? right.rank - 2 : 0]);
}

Ref matmul(Graph *g, Ref a, Ref b) {
    Shape left = shape_of(g, a), right = shape_of(g, b);
    if (!matmul_fits(g, left, right))
        graph_fail(g, JF_ERROR_SHAPE, "matmul: %s by %s", shape_text(g, left, NULL).chars,
                   shape_text(g, right, NULL).chars);
    if (left.rank == 1)
        a = reshape(g, a, shape_with(g, left, 0, DIM_ONE));
    if (right.rank == 1)
        b = reshape(g, b, shape_with(g, right, 1, DIM_ONE));

    Ref result;
    if (left.rank > 2 && right.rank <= 2) {
        result = stack_matmul(g, a, b);
    } else {
        Shape batch = shape_broadcast_strictly(g, "matmul", batch_of(shape_of(g, a)),
                                               batch_of(shape_of(g, b)));
        a = with_batch(g, a, batch);
        result = matmul_node(g, a, with_batch(g, b, batch));
    }
    Shape shape = shape_of(g, result);
    if (left.rank == 1)
        shape = shape_without(shape, shape.rank - 2);
    if (right.rank == 1)
        shape = shape_without(shape, shape.rank - 1);
    return reshape(g, result, shape);
}

Ref reduce(Graph *g, Op op, Ref x, unsigned axes) {
    Shape from = shape_of(g, x), shape = from;
    bool trivial = true;
    for (int axis = from.rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1))
            continue;
        if (dim_length(g, from.dims[axis]) == 0 && (op == OP_MIN || op == OP_MAX))
            graph_fail(g, JF_ERROR_SHAPE, "%s: axis %d of %s is empty", op_info[op].name, axis,
                       shape_text(g, from, NULL).chars);
        trivial &= from.dims[axis] == DIM_ONE;
        shape = shape_without(shape, axis);
    }
    x = as_type(g, x, TYPE_REAL);
    if (trivial)
        return reshape(g, x, shape);
    return graph_node(g, (Node){op, .operands = {x}, .index = axes}, shape);
}

Ref reduce_all(Graph *g, Op op, Ref x) { return reduce(g, op, x, (1U << shape_of(g, x).rank) - 1); }

Ref restore_axes(Graph *g, Ref reduced, Shape source, unsigned axes) {
    for (int axis = 0; axis < source.rank; axis++)
        if (axes >> axis & 1)
            source.dims[axis] = DIM_ONE;
    return reshape(g, reduced, source);
}

Ref reduced_count(Graph *g, Shape source, unsigned axes) {
    for (int axis = 0; axis < source.rank; axis++)
        if (!(axes >> axis & 1))
            source.dims[axis] = DIM_ONE;
    return size_value(g, shape_span(g, source, 0, source.rank));
}
