/* Forward derivatives by the rows of an input.
 *
 * A channel is one kind of derivative: along a direction, or a Laplacian over several. The graph
 * remembers each node's derivative in each channel, so u, u_x and u_xx share all they can. With it
 * goes the axis on which the input's rows lie, to notice when an operation mixes them. */
#include "ir/autodiff/derivative.h"

#include "support/integer.h"

typedef struct {
    const char *what; /* for errors */
    const Direction *directions;
    int count;
    bool laplacian;
    int id;
} Channel;

typedef struct {
    Ref value;
    int row_axis;
} Tangent;

enum { MIXED = -1 };

static Channel open_channel(Graph *g, const char *what, const Direction *directions, int count,
                            bool laplacian) {
    /* A Laplacian's key has one more entry, so that it differs even over a single direction. */
    Direction *key = ARENA_NEW(&g->scratch, Direction, count + 1);
    for (int i = 0; i < count; i++)
        key[i] = directions[i];
    size_t length = (size_t)(count + laplacian) * sizeof *key;
    if (table_get(&g->direction_index, key, length) == TABLE_MISSING)
        table_set(&g->arena, &g->direction_index, key, length, (int)g->direction_index.count);
    return (Channel){what, key, count, laplacian, table_get(&g->direction_index, key, length)};
}

static bool recall(const Graph *g, const Channel *channel, Ref ref, Tangent *tangent) {
    int32_t key[2] = {channel->id, ref};
    int packed = table_get(&g->tangent_memo, key, sizeof key);
    *tangent = (Tangent){packed / JF_MAX_RANK, packed % JF_MAX_RANK};
    return packed != TABLE_MISSING;
}

static void remember(Graph *g, const Channel *channel, Ref ref, Tangent tangent) {
    int32_t key[2] = {channel->id, ref};
    table_set(&g->arena, &g->tangent_memo, key, sizeof key,
              tangent.value * JF_MAX_RANK + tangent.row_axis);
}

/* How many operands can pass a derivative on. */
static int varying_operands(Node node) {
    switch (node.op) {
    case OP_STOP_GRADIENT:
    case OP_SIGN:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
    case OP_NOT_EQUAL:
        return 0;
    case OP_DERIVATIVE:
        return 1;
    default:
        return op_info[node.op].arity;
    }
}

/* A reshape keeps rows apart if it starts an axis where they start, and they lead that axis. */
static int reshaped_row_axis(Graph *g, Shape from, int row_axis, Shape to, Dim rows) {
    Dim before = shape_span(g, from, 0, row_axis);
    for (int axis = 0; axis < to.rank; axis++)
        if (shape_span(g, to, 0, axis) == before && dim_has_factor(g, to.dims[axis], rows))
            return axis;
    return MIXED;
}

/* Where rows that lie on `axis` of operand `i` lie in `y`. */
static int moved_row_axis(Graph *g, Ref y, int i, int axis, Dim rows) {
    Node node = node_at(g, y);
    Shape from = shape_of(g, node.operands[i]), to = shape_of(g, y);
    if (op_is_reduction(node.op))
        return node.index >> axis & 1 ? MIXED
                                      : axis - __builtin_popcountll(node.index & ((1 << axis) - 1));
    switch (node.op) {
    case OP_RESHAPE:
        return reshaped_row_axis(g, from, axis, to, rows);
    case OP_TRANSPOSE:
        for (int moved = 0; moved < to.rank; moved++)
            if (transposed_axis(node, moved) == axis)
                return moved;
        return MIXED;
    case OP_SLICE:
    case OP_PAD:
    case OP_CONCAT:
        return node.axis == axis ? MIXED : axis;
    case OP_MATMUL:
        return axis == to.rank - 1 - i ? MIXED : axis;
    default:
        return axis + to.rank - from.rank;
    }
}

static _Noreturn void fail_mixed(Graph *g, const Channel *channel, const char *where) {
    graph_fail(g, JF_ERROR_GRAPH, "%s: the way from %s mixes rows, in %s", channel->what,
               variable_of(g, channel->directions[0].variable)->name, where);
}

static Dim rows_of(const Graph *g, const Channel *channel) {
    return shape_of(g, channel->directions[0].variable).dims[0];
}

static Ref or_zeros(Graph *g, Ref change, Ref like) {
    return change != NO_REF ? change : filled(g, 0, shape_of(g, like));
}

static Ref product_change(Graph *g, Ref a, Ref b) {
    return a != NO_REF && b != NO_REF ? matmul(g, a, b) : NO_REF;
}

/* The change of `y` that is linear in the changes of its operands, at least one of which is. */
static Ref push_forward(Graph *g, Ref y, const Ref *changes) {
    Node node = node_at(g, y);
    Ref sum = NO_REF;
    if (node.op == OP_WHERE && changes[1] != NO_REF && changes[2] != NO_REF)
        return choose(g, node.operands[0], changes[1], changes[2]);
    if (op_is_pointwise(node.op)) {
        for (int i = 0; i < op_info[node.op].arity; i++)
            if (changes[i] != NO_REF)
                sum = add_present(g, sum, times_slope(g, y, i, changes[i]));
        return sum;
    }
    switch (node.op) {
    case OP_DERIVATIVE:
        return changes[0];
    case OP_MATMUL:
        sum = product_change(g, changes[0], node.operands[1]);
        return add_present(g, sum, product_change(g, node.operands[0], changes[1]));
    case OP_CONCAT:
        sum = or_zeros(g, changes[0], node.operands[0]);
        return concat(g, sum, or_zeros(g, changes[1], node.operands[1]), node.axis);
    case OP_MIN:
    case OP_MAX:
        sum = binary(g, OP_GATE, extreme_shares(g, y), changes[0]);
        return reduce(g, OP_SUM, sum, (unsigned)node.index);
    default:
        return rebuild(g, y, changes);
    }
}

static Ref seed(Graph *g, Direction direction) {
    Shape shape = shape_of(g, direction.variable);
    Ref ones =
        broadcast_for(g, constant(g, 1), shape_matrix(shape.dims[0], DIM_ONE), direction.variable);
    if (shape.dims[1] == DIM_ONE)
        return ones;
    return pad(g, ones, 1, (Slice){direction.column, direction.column + 1, .step = 1}, shape);
}

static Tangent tangent_of(Graph *g, const Channel *channel, Ref u);

/* What a Laplacian of `y` has beyond the slopes times its operands' Laplacians. */
// NOLINTNEXTLINE(misc-no-recursion): a Laplacian asks for first derivatives, which ask for nothing
static Ref second_order_part(Graph *g, Ref y, const Channel *firsts, int count) {
    Node node = node_at(g, y);
    bool by_curvature = op_info[node.op].arity == 1 && curvature(g, y) != NO_REF;
    Ref sum = NO_REF;
    for (const Channel *first = firsts; first < firsts + count; first++) {
        Ref changes[3] = {NO_REF};
        for (int i = 0; i < varying_operands(node); i++)
            changes[i] = tangent_of(g, first, node.operands[i]).value;
        if (node.op == OP_MATMUL) {
            Ref cross = product_change(g, changes[0], changes[1]);
            sum = add_present(g, sum, add_present(g, cross, cross));
        }
        for (int i = 0; op_is_pointwise(node.op) && i < varying_operands(node); i++) {
            if (changes[i] == NO_REF || slope(g, y, i) == NO_REF)
                continue;
            Ref factor = by_curvature ? changes[i] : tangent_of(g, first, slope(g, y, i)).value;
            if (factor != NO_REF)
                sum = add_present(g, sum, mul(g, factor, changes[i]));
        }
    }
    return by_curvature && sum != NO_REF ? mul(g, curvature(g, y), sum) : sum;
}

static const char *channel_suffix(Graph *g, const Channel *channel) {
    Direction direction = channel->directions[0];
    const char *name = variable_of(g, direction.variable)->name;
    if (channel->laplacian)
        return "lap";
    if (shape_of(g, direction.variable).dims[1] == DIM_ONE)
        return name;
    return arena_printf(&g->scratch, "%s%d", name, direction.column);
}

/* The derivative of `y`, given those of its operands. */
// NOLINTNEXTLINE(misc-no-recursion): see second_order_part
static Tangent apply_rule(Graph *g, const Channel *channel, const Channel *firsts, Ref y) {
    if (!channel->laplacian && y == channel->directions[0].variable)
        return (Tangent){seed(g, channel->directions[0]), 0};
    Node node = node_at(g, y);
    Tangent result = {NO_REF, 0};
    Ref changes[3] = {NO_REF};
    bool varies = false;
    for (int i = node.op == OP_WHERE; i < varying_operands(node); i++) {
        Tangent operand;
        recall(g, channel, node.operands[i], &operand);
        if (operand.value == NO_REF)
            continue;
        int axis = moved_row_axis(g, y, i, operand.row_axis, rows_of(g, channel));
        if (axis == MIXED || (varies && axis != result.row_axis))
            fail_mixed(g, channel, op_info[node.op].name);
        result.row_axis = axis;
        changes[i] = operand.value;
        varies = true;
    }
    if (varies)
        result.value = push_forward(g, y, changes);
    for (int i = 0; firsts && i < channel->count; i++) {
        Tangent first = tangent_of(g, &firsts[i], y);
        result.row_axis = first.value != NO_REF ? first.row_axis : result.row_axis;
    }
    if (firsts)
        result.value =
            add_present(g, result.value, second_order_part(g, y, firsts, channel->count));
    if (result.value != NO_REF)
        result.value = broadcast(g, result.value, shape_of(g, y));
    graph_label_after(g, result.value, y, channel_suffix(g, channel));
    return result;
}

// NOLINTNEXTLINE(misc-no-recursion): see second_order_part
static Tangent tangent_of(Graph *g, const Channel *channel, Ref u) {
    Tangent tangent;
    if (recall(g, channel, u, &tangent))
        return tangent;
    Channel *firsts = channel->laplacian ? ARENA_NEW(&g->scratch, Channel, channel->count) : NULL;
    for (int i = 0; firsts && i < channel->count; i++)
        firsts[i] = open_channel(g, channel->what, &channel->directions[i], 1, false);

    RefList pending = {0};
    PUSH(&g->scratch, pending, u);
    while (pending.count) {
        Ref y = pending.items[pending.count - 1];
        Node node = node_at(g, y);
        int waiting = pending.count;
        for (int i = varying_operands(node) - 1; i >= (node.op == OP_WHERE); i--)
            if (!recall(g, channel, node.operands[i], &tangent))
                PUSH(&g->scratch, pending, node.operands[i]);
        if (pending.count > waiting)
            continue;
        pending.count--;
        if (!recall(g, channel, y, &tangent))
            remember(g, channel, y, apply_rule(g, channel, firsts, y));
    }
    recall(g, channel, u, &tangent);
    return tangent;
}

static Ref row_tangent(Graph *g, Channel channel, Ref u) {
    bool deriving = set_deriving(g, true);
    Tangent tangent = tangent_of(g, &channel, u);
    set_deriving(g, deriving);
    if (tangent.value != NO_REF &&
        (tangent.row_axis != 0 || !dims_may_match(g, shape_of(g, u).dims[0], rows_of(g, &channel))))
        fail_mixed(g, &channel, "a result whose first axis is not theirs");
    return tangent.value;
}

Ref row_derivative(Graph *g, Ref u, Direction direction) {
    return row_tangent(g, open_channel(g, "d", &direction, 1, false), u);
}

Ref row_laplacian(Graph *g, Ref u, const Direction *directions, int count) {
    return row_tangent(g, open_channel(g, "laplacian", directions, count, true), u);
}
