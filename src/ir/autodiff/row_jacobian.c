/* The reverse pass of every row of a column at once.
 *
 * While row n of the column depends only on row n of a value, one adjoint of the value's own shape
 * serves all rows, and the pass is the ordinary one. Where that ends, as at a weight, the adjoint
 * becomes a stack: a first axis N, then the value's shape. A row may be several lines of a value,
 * where a reshape has merged the first axis with others. */
#include "ir/autodiff/derivative.h"

#include "ir/autodiff/slopes.h"
#include "ir/axes.h"

typedef struct {
    Ref aligned, stack;
    bool ungated; /* some share has passed no `where` */
} Adjoint;

static Shape stacked(Graph *g, Dim rows, Shape shape) { return shape_with(g, shape, 0, rows); }

/* For a pointwise node or a broadcast, from an adjoint of either form: sums over the axes behind
 * the first along which the operand is repeated, giving a stack of it. */
static Ref spread_adjoint(Graph *g, Ref y, int i, Ref adjoint, bool gated) {
    Ref part = times_slope(g, y, i, adjoint, gated);
    if (part == NO_REF)
        return NO_REF;
    Shape from = shape_of(g, adjoint), shape = shape_of(g, operand_of(g, y, i));
    int added = from.rank - shape.rank;
    unsigned axes = 0;
    for (int axis = 1; axis < from.rank; axis++)
        if (from.dims[axis] != DIM_ONE && (axis < added || shape.dims[axis - added] == DIM_ONE))
            axes |= 1U << axis;
    part = reduce(g, OP_SUM, broadcast(g, part, from), axes);
    return reshape(g, part, stacked(g, from.dims[0], shape));
}

/* ---- From a stack to a stack ---- */

static Ref stacked_reduction(Graph *g, Ref y, Ref stack, Shape result) {
    Node node = node_at(g, y);
    if (node.op == OP_MEAN)
        stack =
            divide(g, stack, reduced_count(g, shape_of(g, node.operands[0]), (unsigned)node.index));
    stack = broadcast(g, restore_axes(g, stack, result, (unsigned)node.index << 1), result);
    return node.op == OP_MIN || node.op == OP_MAX ? binary(g, OP_GATE, extreme_shares(g, y), stack)
                                                  : stack;
}

/* The adjoint of a view or a concatenation is one view; this is that view, an axis further on. */
static Ref stacked_view(Graph *g, Ref y, int i, Ref stack, Shape result) {
    Ref stand_in = unary(g, OP_STOP_GRADIENT, y), plain = pull_back(g, y, i, stand_in, false);
    Node node = node_at(g, plain);
    if (plain == stand_in)
        return stack;
    if (node.op == OP_RESHAPE)
        return reshape(g, stack, result);
    if (node.op == OP_TRANSPOSE) {
        int order[JF_MAX_RANK] = {0};
        for (int axis = 1; axis < result.rank; axis++)
            order[axis] = transposed_axis(node, axis - 1) + 1;
        return transpose(g, stack, order);
    }
    node.operands[0] = stack;
    node.axis++;
    return graph_node(g, node, result);
}

/* The layers of a stack of tables make one long table. `adjoint` is a stack or, of a take, aligned.
 */
static Ref stacked_indexing(Graph *g, Ref y, Ref adjoint) {
    Node node = node_at(g, y);
    Shape table = shape_of(g, node.op == OP_TAKE ? node.operands[0] : y), long_table = table;
    Dim layers = shape_of(g, adjoint).dims[0];
    Shape column = {shape_of(g, node.operands[1]).rank + shape_of(g, adjoint).rank -
                        shape_of(g, y).rank,
                    {layers}};
    Ref starts = mul(g, reshape(g, iota(g, layers), column), size_integer(g, table.dims[0]));
    Ref rows = add(g, starts, node.operands[1]);
    long_table.dims[0] = dim_product(g, layers, table.dims[0]);
    if (node.op == OP_SCATTER)
        return take(g, reshape(g, adjoint, long_table), rows, 0);
    return reshape(g, scatter(g, adjoint, rows, long_table.dims[0], 0), stacked(g, layers, table));
}

static Ref pull_back_stack(Graph *g, Ref y, int i, Ref stack, bool gated) {
    Op op = op_of(g, y);
    Shape result = stacked(g, shape_of(g, stack).dims[0], shape_of(g, operand_of(g, y, i)));
    if (op_is_pointwise(op) || op == OP_BROADCAST)
        return spread_adjoint(g, y, i, stack, gated);
    if (op_is_reduction(op))
        return stacked_reduction(g, y, stack, result);
    if (op_is_view(op) || op == OP_PAD || op == OP_CONCAT)
        return stacked_view(g, y, i, stack, result);
    if (op_is_indexed(op))
        return i ? NO_REF : stacked_indexing(g, y, stack);
    return pull_back(g, y, i, stack, gated); /* a product takes the stack as a batch */
}

/* ---- From an aligned adjoint ---- */

static Dim lines_per_row(Graph *g, Ref x, Dim rows) {
    Dim lines = shape_of(g, x).dims[0];
    return lines != rows && dim_has_factor(g, lines, rows) ? dim_quotient(g, lines, rows) : DIM_ONE;
}

/* With its first axis parted into rows and their lines. */
static Ref by_lines(Graph *g, Ref x, Dim rows, Dim lines) {
    Shape shape = shape_of(g, x);
    shape.dims[0] = lines == DIM_ONE ? shape.dims[0] : rows;
    return reshape(g, x, shape_with(g, shape, 1, lines));
}

/* Row n of the adjoint in layer n of a stack, and zeros elsewhere: N times the memory. */
static Ref on_diagonal(Graph *g, Ref aligned, Dim rows) {
    Dim lines = lines_per_row(g, aligned, rows);
    Ref own = lines == DIM_ONE ? aligned : by_lines(g, aligned, rows, lines);
    Shape shape = shape_of(g, own), whole = stacked(g, shape.dims[0], shape);
    Ref numbers = iota(g, shape.dims[0]);
    Ref layer = broadcast(g, reshape(g, numbers, (Shape){whole.rank, {shape.dims[0]}}), whole);
    Ref row = broadcast(g, reshape(g, numbers, (Shape){shape.rank, {shape.dims[0]}}), whole);
    return reshape(g, choose(g, binary(g, OP_EQUAL, layer, row), own, constant(g, 0)),
                   stacked(g, shape.dims[0], shape_of(g, aligned)));
}

static Ref outer_products(Graph *g, Ref y, Ref aligned, bool gated, Dim rows) {
    Ref inputs = operand_of(g, y, 0);
    Dim lines = lines_per_row(g, y, rows);
    if (gated)
        inputs = unary(g, OP_FINITE_PART, inputs); /* a NaN in a row that is not selected */
    if (lines != DIM_ONE) {
        Ref columns = swap_last_axes(g, by_lines(g, inputs, rows, lines));
        return matmul(g, columns, by_lines(g, aligned, rows, lines));
    }
    Ref columns = reshape(g, inputs, shape_with(g, shape_of(g, inputs), 2, DIM_ONE));
    return times(g, columns, reshape(g, aligned, shape_with(g, shape_of(g, y), 1, DIM_ONE)),
                 GATE_NEITHER);
}

/* The stack of an operand whose rows are not those of `y`. */
static Ref leave_rows(Graph *g, Ref y, int i, Ref aligned, bool gated, Dim rows) {
    Op op = op_of(g, y);
    if (op == OP_MATMUL)
        return outer_products(g, y, aligned, gated, rows);
    if (op == OP_TAKE && kept_axis(g, y, 1, 0) == 0 && lines_per_row(g, y, rows) == DIM_ONE)
        return i ? NO_REF : stacked_indexing(g, y, aligned);
    if (!op_is_pointwise(op) && op != OP_BROADCAST)
        return pull_back_stack(g, y, i, on_diagonal(g, aligned, rows), gated);
    Ref stack = spread_adjoint(g, y, i, aligned, gated);
    Dim lines = lines_per_row(g, y, rows);
    return stack == NO_REF || lines == DIM_ONE
               ? stack
               : reduce(g, OP_SUM, by_lines(g, stack, rows, lines), axis_bit(1));
}

static bool stays_aligned(Graph *g, Ref y, int i, Dim rows) {
    Shape shape = shape_of(g, operand_of(g, y, i));
    return kept_axis(g, y, i, 0) == 0 ||
           (op_of(g, y) == OP_RESHAPE && shape.rank > 0 && dim_has_factor(g, shape.dims[0], rows));
}

/* ---- The pass ---- */

static void pass_on(Graph *g, Ref y, int i, const Adjoint *own, Adjoint *operand, Dim rows) {
    bool gated = !own->ungated;
    Ref aligned = NO_REF, stack = NO_REF;
    if (own->aligned != NO_REF && stays_aligned(g, y, i, rows))
        aligned = pull_back(g, y, i, own->aligned, gated);
    else if (own->aligned != NO_REF)
        stack = leave_rows(g, y, i, own->aligned, gated, rows);
    if (own->stack != NO_REF)
        stack = add_present(g, stack, pull_back_stack(g, y, i, own->stack, gated));
    if (aligned == NO_REF && stack == NO_REF)
        return;
    operand->aligned = add_present(g, operand->aligned, aligned);
    operand->stack = add_present(g, operand->stack, stack);
    operand->ungated |= own->ungated && op_of(g, y) != OP_WHERE;
}

static void many_rows(Graph *g, Ref column, const Ref *by, int count, Ref *results) {
    RefList order = graph_ancestors(g, &column, 1, false);
    Dim rows = shape_of(g, column).dims[0];
    const bool *wanted = find_dependents(g, order, by, count);
    Adjoint *adjoints = ARENA_NEW(&g->scratch, Adjoint, order.count);
    adjoints[order.count - 1] = (Adjoint){filled(g, 1, shape_of(g, column)), .ungated = true};
    for (int at = order.count - 1; at >= 0; at--) {
        Ref y = order.items[at];
        for (int i = 0; i < operands_read(op_of(g, y)); i++) {
            int operand = ref_position(order, operand_of(g, y, i));
            if (operand >= 0 && wanted[operand])
                pass_on(g, y, i, &adjoints[at], &adjoints[operand], rows);
        }
    }
    for (int i = 0; i < count; i++) {
        int at = ref_position(order, by[i]);
        Adjoint own = at < 0 ? (Adjoint){0} : adjoints[at];
        results[i] = add_present(
            g, own.stack, own.aligned != NO_REF ? on_diagonal(g, own.aligned, rows) : NO_REF);
    }
}

void row_jacobian(Graph *g, Ref column, const Ref *by, int count, Ref *results) {
    bool deriving = set_deriving(g, true);
    bool single = shape_of(g, column).dims[0] == DIM_ONE;
    (single ? gradients : many_rows)(g, column, by, count, results);
    for (int i = 0; single && i < count; i++)
        if (results[i] != NO_REF)
            results[i] = reshape(g, results[i], stacked(g, DIM_ONE, shape_of(g, by[i])));
    set_deriving(g, deriving);
}
