/* One pass from the value down finds which rows each node is asked for, and one pass up builds a
 * copy of the node for each such selection. */
#include "train/row_selection.h"

#include "ir/autodiff/derivative.h"
#include "ir/axes.h"

/* A stencil that is applied again and again would double the copies each time. */
enum { MOST_COPIES = 16 };

typedef struct {
    Ref numbers; /* NO_REF for all rows */
    bool loose;  /* some may be out of range; their rows are discarded */
    Dim lines;   /* that make one row, where a reshape has merged the first axis with others */
} Selection;

typedef struct {
    Selection selection;
    bool picks;      /* from the whole node, instead of asking its operands */
    int operands[3]; /* the copy of each that it is made from, or -1 for the whole */
    Ref result;
} Copy;

typedef LIST(Copy) Copies;

typedef struct {
    Graph *g;
    RefList order;
    const bool *varies;
    Copies *copies; /* by position in `order` */
} Selector;

/* ---- Down ---- */

/* The row of its operand at which a slice starts. */
static Ref first_row(Graph *g, Ref ref) {
    Slice range = g->slices.items[node_at(g, ref).index];
    Ref length = size_integer(g, shape_of(g, operand_of(g, ref, 0)).dims[0]);
    Ref zero = integer_constant(g, 0), last = sub(g, length, integer_constant(g, 1));
    if (range.end != SLICE_BOUNDED)
        return range.end == SLICE_HEAD ? zero
                                       : sub(g, length, size_integer(g, shape_of(g, ref).dims[0]));
    if (range.start == JF_OPEN)
        return range.step > 0 ? zero : last;
    Ref start = integer_constant(g, range.start);
    if (range.start < 0)
        return binary(g, OP_MAXIMUM, add(g, length, start), zero);
    return range.step > 0 ? start : binary(g, OP_MINIMUM, start, last);
}

static Ref numbers_of(Graph *g, Ref ref, Selection selection) {
    Dim rows = shape_of(g, ref).dims[0];
    return selection.numbers != NO_REF ? selection.numbers
                                       : reshape(g, as_type(g, iota_for(g, rows, ref), TYPE_REAL),
                                                 shape_matrix(rows, DIM_ONE));
}

static bool moves_rows(const Graph *g, Ref ref, Op op) {
    return op_of(g, ref) == op && node_at(g, ref).axis == 0;
}

static Dim row_count(Graph *g, Ref ref, Selection selection) {
    Dim all = shape_of(g, ref).dims[0];
    return selection.lines == DIM_ONE ? all : dim_quotient(g, all, selection.lines);
}

static bool regroups_rows(Graph *g, Ref ref, Selection selection) {
    Shape from = shape_of(g, operand_of(g, ref, 0));
    return op_of(g, ref) == OP_RESHAPE && kept_axis(g, ref, 0, 0) != 0 && from.rank > 0 &&
           dim_has_factor(g, from.dims[0], row_count(g, ref, selection));
}

static Selection of_operand(Graph *g, Ref ref, int i, Selection selection) {
    if (regroups_rows(g, ref, selection))
        selection.lines = dim_quotient(g, shape_of(g, operand_of(g, ref, 0)).dims[0],
                                       row_count(g, ref, selection));
    if (moves_rows(g, ref, OP_SLICE)) {
        Ref step = integer_constant(g, g->slices.items[node_at(g, ref).index].step);
        Ref offsets = mul(g, step, numbers_of(g, ref, selection));
        return (Selection){add(g, first_row(g, ref), offsets), selection.loose};
    }
    if (!moves_rows(g, ref, OP_CONCAT))
        return selection;
    Ref before = size_integer(g, shape_of(g, operand_of(g, ref, 0)).dims[0]);
    Ref numbers = numbers_of(g, ref, selection);
    return (Selection){i ? sub(g, numbers, before) : numbers, .loose = true};
}

/* Whether each row of a node is made from one row of some operands and the whole of the others. */
static bool works_by_row(Graph *g, Ref ref, Selection selection) {
    if (moves_rows(g, ref, OP_SLICE) || moves_rows(g, ref, OP_CONCAT))
        return selection.lines == DIM_ONE;
    return regroups_rows(g, ref, selection) || keeps_rows_apart(g, ref);
}

static int ask(const Selector *selector, Ref ref, Selection selection) {
    Copies *copies = &selector->copies[ref_position(selector->order, ref)];
    for (int i = 0; i < copies->count; i++) {
        Selection known = copies->items[i].selection;
        if (known.numbers == selection.numbers && known.loose == selection.loose &&
            known.lines == selection.lines)
            return i;
    }
    return PUSH(&selector->g->scratch, *copies, (Copy){selection});
}

static void ask_operands(const Selector *selector, int at, Copy *copy) {
    Graph *g = selector->g;
    Ref ref = selector->order.items[at];
    bool stays = copy->selection.numbers == NO_REF && !selector->varies[at];
    int64_t rows = dim_length(g, shape_of(g, ref).dims[0]); /* of none, any reshape keeps them */
    copy->picks = stays || rows == 0 || rows == 1 || selector->copies[at].count > MOST_COPIES ||
                  !works_by_row(g, ref, copy->selection);
    for (int i = 0; !copy->picks && i < operands_read(op_of(g, ref)); i++) {
        AxisMap map = axis_map(g, ref, i);
        bool has_rows = op_of(g, ref) == OP_RESHAPE ||
                        (map.rank > 0 && map.axes[0].to == 0 && map.axes[0].use != AXIS_BROADCAST);
        copy->operands[i] =
            has_rows ? ask(selector, operand_of(g, ref, i), of_operand(g, ref, i, copy->selection))
                     : -1;
    }
}

/* ---- Up ---- */

static Ref take_any_rows(Graph *g, Ref matrix, Selection selection) {
    if (!selection.loose)
        return take_rows(g, matrix, selection.numbers);
    Shape shape = shape_of(g, matrix);
    Ref last = sub(g, size_integer(g, shape.dims[0]), integer_constant(g, 1));
    Ref numbers = binary(g, OP_MAXIMUM, binary(g, OP_MINIMUM, selection.numbers, last),
                         integer_constant(g, 0));
    if (dim_length(g, shape.dims[0]) <= 0) /* it may have no row to spare */
        matrix = concat(g, matrix, filled(g, 0, shape_matrix(DIM_ONE, shape.dims[1])), 0);
    return take_rows(g, matrix, numbers);
}

/* Unlike a take, this has a gradient. It looks at every row for each that it picks. */
static Ref mask_rows(Graph *g, Ref matrix, Ref numbers) {
    Dim rows = shape_of(g, matrix).dims[0];
    Ref wanted = reshape(g, numbers, (Shape){3, {shape_of(g, numbers).dims[0]}});
    Ref is_wanted =
        binary(g, OP_EQUAL, wanted, reshape(g, iota(g, rows), shape_matrix(rows, DIM_ONE)));
    return reduce(g, OP_SUM, choose(g, is_wanted, matrix, constant(g, 0)), axis_bit(1));
}

static Ref pick(Graph *g, Ref ref, Selection selection, bool varies, Shape shape) {
    Shape whole = shape_of(g, ref);
    if (selection.numbers == NO_REF || whole.dims[0] == DIM_ONE)
        return broadcast_for(g, ref, shape, selection.numbers);
    Dim width = dim_product(g, selection.lines, shape_span(g, whole, 1, whole.rank));
    Ref matrix = reshape(g, ref, shape_matrix(row_count(g, ref, selection), width));
    return reshape(
        g, varies ? mask_rows(g, matrix, selection.numbers) : take_any_rows(g, matrix, selection),
        shape);
}

/* The operation of `ref` on the selected rows of its operands. */
static Ref apply(Graph *g, Ref ref, const Ref *operands, Selection selection, Shape shape) {
    Node node = node_at(g, ref);
    if (node.op == OP_DERIVATIVE || moves_rows(g, ref, OP_SLICE))
        return operands[0];
    if (moves_rows(g, ref, OP_CONCAT)) {
        Ref in_first = binary(g, OP_LESS, numbers_of(g, ref, selection),
                              size_integer(g, shape_of(g, node.operands[0]).dims[0]));
        in_first = reshape(g, in_first, (Shape){shape.rank, {shape.dims[0]}});
        return choose(g, in_first, operands[0], operands[1]);
    }
    if (selection.numbers == NO_REF)
        return rebuild(g, ref, operands);
    if (op_is_pointwise(node.op))
        return broadcast(g, pointwise(g, node.op, operands[0], operands[1], operands[2]), shape);
    if (node.op == OP_BROADCAST)
        return broadcast_for(g, operands[0], shape, selection.numbers);
    if (node.op == OP_RESHAPE)
        return reshape(g, operands[0], shape);
    for (int i = 0; i < op_info[node.op].arity; i++)
        node.operands[i] = operands[i];
    return graph_node(g, node, shape);
}

static Ref build(const Selector *selector, int at, const Copy *copy) {
    Graph *g = selector->g;
    Ref ref = selector->order.items[at], operands[3] = {NO_REF};
    Shape shape = shape_of(g, ref);
    if (copy->selection.numbers != NO_REF)
        shape.dims[0] =
            dim_product(g, shape_of(g, copy->selection.numbers).dims[0], copy->selection.lines);
    if (copy->picks)
        return pick(g, ref, copy->selection, selector->varies[at], shape);
    for (int i = 0; i < operands_read(op_of(g, ref)); i++) {
        operands[i] = operand_of(g, ref, i);
        Copies copies = selector->copies[ref_position(selector->order, operands[i])];
        if (copy->operands[i] >= 0)
            operands[i] = copies.items[copy->operands[i]].result;
    }
    bool deriving = set_deriving(g, is_derivative(g, ref));
    Ref result = apply(g, ref, operands, copy->selection, shape);
    set_deriving(g, deriving);
    graph_inherit_label(g, result, ref);
    return result;
}

Ref select_rows(Graph *g, Ref value, Ref numbers, RefList parameters) {
    Selector selector = {g, graph_ancestors(g, &value, 1, false)};
    int count = selector.order.count;
    selector.varies = find_dependents(g, selector.order, parameters.items, parameters.count);
    selector.copies = ARENA_NEW(&g->scratch, Copies, count);
    ask(&selector, value, (Selection){numbers});
    for (int at = count - 1; at >= 0; at--)
        FOR_EACH (copy, selector.copies[at])
            ask_operands(&selector, at, copy);
    for (int at = 0; at < count; at++)
        FOR_EACH (copy, selector.copies[at])
            copy->result = build(&selector, at, copy);
    return selector.copies[count - 1].items[0].result;
}
