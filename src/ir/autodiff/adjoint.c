/* Reverse derivatives: one sweep from a scalar back to the values asked for. */
#include "ir/autodiff/derivative.h"

#include "ir/roles.h"

/* Sums over the axes along which a value of `shape` was broadcast to `adjoint`'s. */
static Ref sum_to(Graph *g, Ref adjoint, Shape shape) {
    Shape from = shape_of(g, adjoint);
    int added = from.rank - shape.rank;
    unsigned axes = 0;
    for (int axis = 0; axis < from.rank; axis++)
        if (axis < added || shape.dims[axis - added] == DIM_ONE)
            axes |= 1U << axis;
    return reshape(g, reduce(g, OP_SUM, adjoint, axes), shape);
}

Ref pull_back_unsummed(Graph *g, Ref y, int i, Ref adjoint, bool gated) {
    double number;
    Ref part = times_slope(g, y, i, adjoint), factor = gated ? slope(g, y, i) : NO_REF;
    if (factor != NO_REF && !is_filled(g, factor, &number) && op_of(g, part) == OP_MUL)
        part = binary(g, OP_GATE, adjoint, factor);
    return part;
}

static Ref pointwise_adjoint(Graph *g, Ref y, int i, Ref adjoint, bool gated) {
    Ref part = pull_back_unsummed(g, y, i, adjoint, gated);
    if (part == NO_REF)
        return NO_REF;
    return sum_to(g, broadcast(g, part, shape_of(g, y)), shape_of(g, operand_of(g, y, i)));
}

static Ref product_adjoint(Graph *g, Ref y, int i, Ref adjoint, bool gated) {
    Ref other = operand_of(g, y, 1 - i);
    if (gated && !is_parameter_view(g, other))
        other = unary(g, OP_FINITE_PART, other); /* a NaN in a row that is not selected */
    other = swap_last_axes(g, other);
    return i == 0 ? matmul(g, adjoint, other) : matmul(g, other, adjoint);
}

/* The part of a concatenation's adjoint that belongs to operand `i`. */
static Ref concat_adjoint(Graph *g, Ref y, int i, Ref adjoint) {
    int axis = node_at(g, y).axis;
    Shape shape = shape_of(g, operand_of(g, y, i));
    Slice range = {.start = JF_OPEN, .stop = JF_OPEN, .step = 1};
    int64_t length = dim_length(g, shape.dims[axis]);
    if (length >= 0 && dim_length(g, shape_of(g, y).dims[axis]) >= 0) {
        range.start = i ? dim_length(g, shape_of(g, y).dims[axis]) - length : 0;
        range.stop = range.start + length;
        return slice(g, adjoint, axis, range);
    }
    range.end = i ? SLICE_TAIL : SLICE_HEAD;
    int index = INTERN(g, slices, slice_index, range);
    return graph_node(g, (Node){OP_SLICE, .operands = {adjoint}, .axis = axis, .index = index},
                      shape);
}

static Ref reduction_adjoint(Graph *g, Ref y, Ref adjoint) {
    Node node = node_at(g, y);
    Shape source = shape_of(g, node.operands[0]);
    if (node.op == OP_MEAN)
        adjoint = divide(g, adjoint, reduced_count(g, source, (unsigned)node.index));
    if (shape_of(g, adjoint).rank > 0)
        adjoint = restore_axes(g, adjoint, source, (unsigned)node.index);
    if (node.op == OP_MIN || node.op == OP_MAX)
        return binary(g, OP_GATE, extreme_shares(g, y), adjoint);
    return broadcast_for(g, adjoint, source, node.operands[0]);
}

Ref pull_back(Graph *g, Ref y, int i, Ref adjoint, bool gated) {
    Node node = node_at(g, y);
    Shape source = shape_of(g, node.operands[i]);
    if (op_is_pointwise(node.op))
        return pointwise_adjoint(g, y, i, adjoint, gated);
    if (op_is_reduction(node.op))
        return reduction_adjoint(g, y, adjoint);
    switch (node.op) {
    case OP_DERIVATIVE:
        return i == 0 ? adjoint : NO_REF;
    case OP_BROADCAST:
        return sum_to(g, adjoint, source);
    case OP_RESHAPE:
        return reshape(g, adjoint, source);
    case OP_TRANSPOSE: {
        int inverse[JF_MAX_RANK] = {0};
        for (int axis = 0; axis < source.rank; axis++)
            inverse[transposed_axis(node, axis)] = axis;
        return transpose(g, adjoint, inverse);
    }
    case OP_SLICE:
    case OP_PAD:
        node.op = node.op == OP_SLICE ? OP_PAD : OP_SLICE;
        node.operands[0] = adjoint;
        return graph_node(g, node, source);
    case OP_CONCAT:
        return concat_adjoint(g, y, i, adjoint);
    case OP_MATMUL:
        return product_adjoint(g, y, i, adjoint, gated);
    default:
        return NO_REF;
    }
}

/* What reaches a node from the users of one point set. Kept apart until the end, the
 * parts of a weight's gradient that one tile region computes become a single sum there. */
typedef struct {
    int point_set;
    Ref sum;
} Share;

typedef struct {
    LIST(Share) shares;
    bool ungated; /* some share has passed no `where` */
    Ref total;
} Adjoint;

static void receive(Graph *g, Adjoint *adjoint, int point_set, Ref part) {
    FOR_EACH (share, adjoint->shares) {
        if (share->point_set == point_set) {
            share->sum = add(g, share->sum, part);
            return;
        }
    }
    PUSH(&g->scratch, adjoint->shares, (Share){point_set, part});
}

const bool *find_dependents(Graph *g, RefList order, const Ref *by, int count) {
    bool *depends = ARENA_NEW(&g->scratch, bool, order.count);
    for (int i = 0; i < count; i++)
        if (ref_position(order, by[i]) >= 0)
            depends[ref_position(order, by[i])] = true;
    for (int at = 0; at < order.count; at++) {
        Node node = node_at(g, order.items[at]);
        for (int i = 0; node.op != OP_STOP_GRADIENT && i < op_info[node.op].arity; i++) {
            int operand = ref_position(order, node.operands[i]);
            depends[at] |= operand >= 0 && depends[operand];
        }
    }
    return depends;
}

void gradients(Graph *g, Ref scalar, const Ref *by, int count, Ref *results) {
    bool deriving = set_deriving(g, true);
    RefList order = graph_ancestors(g, &scalar, 1, false);
    const bool *wanted = find_dependents(g, order, by, count);
    Labels labels = label_axes(&g->scratch, g, order);
    Adjoint *adjoints = ARENA_NEW(&g->scratch, Adjoint, order.count);
    adjoints[order.count - 1].total = filled(g, 1, shape_of(g, scalar));
    adjoints[order.count - 1].ungated = true;

    for (int at = order.count - 1; at >= 0; at--) {
        Ref y = order.items[at];
        Adjoint *own = &adjoints[at];
        FOR_EACH (share, own->shares) {
            graph_label_after(g, share->sum, y, "grad");
            own->total = add_present(g, own->total, share->sum);
        }
        graph_label_after(g, own->total, y, "grad");
        for (int i = 0; own->total != NO_REF && i < op_info[op_of(g, y)].arity; i++) {
            int operand = ref_position(order, operand_of(g, y, i));
            if (operand < 0 || !wanted[operand])
                continue;
            Ref part = pull_back(g, y, i, own->total, !own->ungated);
            if (part == NO_REF)
                continue;
            receive(g, &adjoints[operand], labels.roles[at].point_set, part);
            adjoints[operand].ungated |= own->ungated && op_of(g, y) != OP_WHERE;
        }
    }
    for (int i = 0; i < count; i++) {
        int at = ref_position(order, by[i]);
        results[i] = at < 0 ? NO_REF : adjoints[at].total;
    }
    set_deriving(g, deriving);
}
