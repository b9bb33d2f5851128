#include "ir/autodiff/stacked.h"

#include "ir/autodiff/reach.h"
#include "ir/autodiff/slopes.h"
#include "ir/axes.h"

enum { DEEPEST_RUN = 6 }; /* operations that a slice of a diagonal is moved past */

static Dim direction_count(Graph *g, Word directions) {
    return dim_literal(g, word_order(g, directions));
}

/* In the stack of `y`. */
static int direction_axis(Graph *g, Word directions, Ref y) {
    return reach_of(g, directions, y)->row_axis + 1;
}

/* Broadcasting aligns shapes at their ends, so this is the same for all that meet `y`. */
static int axes_behind_rows(Graph *g, Word directions, Ref y) {
    return shape_of(g, y).rank - direction_axis(g, directions, y);
}

static Shape stack_shape(Graph *g, Word directions, Ref y) {
    int axis = direction_axis(g, directions, y);
    return shape_with(g, shape_of(g, y), axis, direction_count(g, directions));
}

Ref as_stack_of(Graph *g, Word directions, Ref y, Ref stack) {
    Shape shape = stack_shape(g, directions, y);
    return broadcast_for(g, stack, shape, word_at(g, directions).variable);
}

Ref in_all_directions(Graph *g, Word directions, Ref y, Ref factor) {
    Shape shape = shape_of(g, factor);
    int axis = shape.rank - axes_behind_rows(g, directions, y);
    return factor == NO_REF || axis <= 0 ? factor
                                         : reshape(g, factor, shape_with(g, shape, axis, DIM_ONE));
}

Ref sum_directions(Graph *g, Word directions, Ref y, Ref terms) {
    if (terms == NO_REF)
        return NO_REF;
    Shape shape = shape_of(g, terms);
    int behind = axes_behind_rows(g, directions, y);
    while (shape.rank <= behind)
        shape = shape_with(g, shape, 0, DIM_ONE);
    int axis = shape.rank - 1 - behind;
    shape.dims[axis] = direction_count(g, directions);
    return reduce(g, OP_SUM, broadcast(g, terms, shape), axis_bit(axis));
}

/* ---- Diagonals ---- */

static int64_t width_of(const Graph *g, Ref x) {
    Shape shape = shape_of(g, x);
    return shape.rank ? dim_length(g, shape.dims[shape.rank - 1]) : 1;
}

/* The direction of each column, or one number if that is the same for all. */
static Ref column_directions(Graph *g, Word directions, Ref y) {
    const int16_t *by_column = reach_of(g, directions, y)->by_column;
    int first = direction_of_column(g, directions, y, 0);
    int64_t width = by_column ? width_of(g, y) : 0;
    double *numbers = ARENA_NEW(&g->scratch, double, width);
    bool differ = false;
    for (int column = 0; column < width; column++) {
        numbers[column] = by_column[column];
        differ |= by_column[column] != first;
    }
    return differ ? constant_array(g, (Shape){1, {dim_literal(g, width)}}, numbers)
                  : integer_constant(g, first);
}

Ref stack_of_diagonal(Graph *g, Word directions, Ref y, Ref diagonal) {
    if (diagonal == NO_REF)
        return NO_REF;
    Shape upright = {axes_behind_rows(g, directions, y) + 1, {direction_count(g, directions)}};
    Ref numbers = reshape(g, iota(g, upright.dims[0]), upright);
    Ref is_own = binary(g, OP_EQUAL, numbers, column_directions(g, directions, y));
    Ref value = in_all_directions(g, directions, y, without_broadcast(g, diagonal));
    return choose(g, is_own, value, constant(g, 0));
}

bool has_whole_runs(Graph *g, Word directions, Ref x) {
    const int16_t *by_column = reach_of(g, directions, x)->by_column;
    int count = word_order(g, directions), next = 0;
    for (int column = 0; by_column && column < width_of(g, x); column++) {
        if (by_column[column] != next && (next || by_column[column] != NO_DIRECTION))
            return false;
        next = (by_column[column] + 1) % count;
    }
    return by_column && next == 0;
}

/* Some columns of a diagonal, from as far back as they show. What is the same at all points, as a
 * seed is, comes without an axis for them. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static Ref run_of(Graph *g, Ref x, int64_t first, int64_t count, int depth) {
    x = without_broadcast(g, x);
    Node node = node_at(g, x);
    Ref left = node.operands[0], right = node.operands[1], runs[3] = {NO_REF};
    int64_t split = width_of(g, left);
    double a, b;
    if (width_of(g, x) == 1)
        return x;
    if (depth > 0 && node.op == OP_PAD && node.axis == 1 && split == count &&
        g->slices.items[node.index].start == first && g->slices.items[node.index].step == 1)
        return run_of(g, left, 0, count, depth - 1);
    if (depth > 0 && node.op == OP_CONCAT && node.axis == 1) {
        if (first + count <= split || first >= split)
            return run_of(g, first < split ? left : right, first < split ? first : first - split,
                          count, depth - 1);
        if (is_filled(g, left, &a) && is_filled(g, right, &b) && a == b)
            return constant(g, a);
    }
    if (depth == 0 || width_of(g, x) == count || !op_is_pointwise(node.op) ||
        node.op == OP_SURROGATE)
        return slice(g, x, shape_of(g, x).rank - 1, (Slice){first, first + count, .step = 1});
    for (int i = 0; i < op_info[node.op].arity; i++)
        runs[i] = run_of(g, node.operands[i], first, count, depth - 1);
    bool is_open_gate = node.op == OP_GATE && is_filled(g, runs[0], &a) && a != 0;
    return pointwise(g, is_open_gate ? OP_MUL : node.op, runs[0], runs[1], runs[2]);
}

Ref contract_diagonal(Graph *g, Word directions, Ref x, Ref diagonal, Ref matrix) {
    int count = word_order(g, directions);
    Ref sum = NO_REF;
    for (int first = 0; diagonal != NO_REF && first < width_of(g, x); first++) {
        if (direction_of_column(g, directions, x, first) != 0)
            continue;
        Ref run = run_of(g, diagonal, first, count, DEEPEST_RUN);
        Shape shape = shape_of(g, run);
        Ref term = shape.rank ? reshape(g, run, shape_with(g, shape, shape.rank, DIM_ONE)) : run;
        if (matrix != NO_REF)
            term = times(g, term, slice(g, matrix, 0, (Slice){first, first + count, .step = 1}),
                         GATE_NEITHER);
        sum = add_present(g, sum, term);
    }
    return sum;
}

/* ---- Linear operations ---- */

static Ref move_axis(Graph *g, Ref x, int from, int to) {
    int order[JF_MAX_RANK] = {0};
    for (int axis = 0, source = 0; axis < shape_of(g, x).rank; axis++) {
        source += axis != to && source == from;
        order[axis] = axis == to ? from : source++;
    }
    return transpose(g, x, order);
}

static int axis_behind(AxisSet set) { return 32 - __builtin_clz(set); }

/* Where the reshape merges the rows with other axes or parts them, the directions wait behind. */
static Ref stack_of_reshape(Graph *g, Word directions, Ref y, Ref stack) {
    int from = direction_axis(g, directions, operand_of(g, y, 0));
    AxisFate rows = axis_map(g, y, 0).axes[from - 1];
    int to = axis_behind(rows.into);
    Shape shape = shape_with(g, shape_of(g, y), to, direction_count(g, directions));
    stack = reshape(g, move_axis(g, stack, from, axis_behind(rows.run)), shape);
    return move_axis(g, stack, to, direction_axis(g, directions, y));
}

static Ref stack_of_transpose(Graph *g, Word directions, Ref y, Ref stack) {
    int from = direction_axis(g, directions, operand_of(g, y, 0));
    int to = direction_axis(g, directions, y), order[JF_MAX_RANK] = {0};
    order[to] = from;
    for (int axis = 0; axis < shape_of(g, y).rank; axis++) {
        int source = transposed_axis(node_at(g, y), axis);
        order[axis + (axis >= to)] = source + (source >= from);
    }
    return transpose(g, stack, order);
}

static Ref stack_of_reduction(Graph *g, Word directions, Ref y, Ref stack) {
    Node node = node_at(g, y);
    Ref x = node.operands[0];
    AxisSet axes = (AxisSet)node.index, before = axis_bit(direction_axis(g, directions, x)) - 1;
    axes = (axes & before) | (axes & ~before) << 1;
    if (node.op == OP_SUM || node.op == OP_MEAN)
        return reduce(g, node.op, stack, axes);
    Ref shares = in_all_directions(g, directions, x, extreme_shares(g, y));
    return reduce(g, OP_SUM, binary(g, OP_GATE, shares, stack), axes);
}

Ref stack_of_linear(Graph *g, Word directions, Ref y, const Ref *stacks) {
    Node node = node_at(g, y);
    if (op_is_reduction(node.op))
        return stack_of_reduction(g, directions, y, stacks[0]);
    if (node.op == OP_RESHAPE)
        return stack_of_reshape(g, directions, y, stacks[0]);
    if (node.op == OP_TRANSPOSE)
        return stack_of_transpose(g, directions, y, stacks[0]);
    if (node.op == OP_BROADCAST)
        return stacks[0];
    int axis = direction_axis(g, directions, y);
    for (int i = 0; i < op_info[node.op].arity; i++) {
        Shape shape = shape_of(g, node.operands[i]);
        shape = shape_with(g, shape, axis, direction_count(g, directions));
        node.operands[i] = stacks[i] != NO_REF ? stacks[i] : filled(g, 0, shape);
    }
    node.axis += node.axis >= axis;
    if (node.op == OP_CONCAT)
        return concat(g, node.operands[0], node.operands[1], node.axis);
    return graph_node(g, node, stack_shape(g, directions, y));
}

Ref stack_of_matmul(Graph *g, Word directions, Ref varying, int side, Ref stack, Ref other) {
    if (stack == NO_REF)
        return NO_REF;
    int axis = direction_axis(g, directions, varying), behind = shape_of(g, varying).rank - axis;
    Shape shape = shape_of(g, stack), merged = shape_without(shape, axis);
    if (behind >= 2) { /* a pair of matrices for each row */
        other = in_all_directions(g, directions, varying, other);
        return side ? matmul(g, other, stack) : matmul(g, stack, other);
    }
    Ref bare = without_broadcast(g, stack);
    if (shape.rank == 3 && !side && shapes_equal(shape_of(g, bare), shape_without(shape, 0)))
        return times_matrix(g, bare, other); /* the same at all points */
    merged.dims[axis - 1] = dim_product(g, shape.dims[axis - 1], shape.dims[axis]);
    stack = reshape(g, stack, merged);
    Ref product = side ? matmul(g, other, stack) : times_matrix(g, stack, other);
    Shape parted = shape_with(g, shape_of(g, product), axis, shape.dims[axis]);
    parted.dims[axis - 1] = shape.dims[axis - 1];
    return reshape(g, product, parted);
}
