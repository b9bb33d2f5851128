/* Reverse derivatives: one sweep from a scalar back to the values asked for. */
#include "ir/autodiff/derivative.h"

#include "ir/autodiff/extremes.h"
#include "ir/autodiff/reach.h"
#include "ir/autodiff/slopes.h"
#include "ir/autodiff/stacked.h"
#include "ir/axes.h"
#include "ir/roles.h"
#include "support/integer.h"

/* Sums over the axes along which `y` repeats its operand `i`. */
static Ref sum_to(Graph *g, Ref adjoint, Ref y, int i) {
    AxisMap map = axis_map(g, y, i);
    Shape shape = shape_of(g, operand_of(g, y, i));
    AxisSet repeated = axis_bit(shape_of(g, y).rank) - 1;
    Shape own = shape; /* but with the sizes of `y`, which may have other names */
    for (int axis = 0; axis < map.rank; axis++) {
        if (shape.dims[axis] == DIM_ONE)
            continue;
        repeated &= ~map.axes[axis].into;
        own.dims[axis] = shape_of(g, y).dims[map.axes[axis].to];
    }
    Ref sum = reduce(g, OP_SUM, broadcast(g, adjoint, shape_of(g, y)), repeated);
    return broadcast(g, reshape(g, sum, own), shape);
}

static Ref product_adjoint(Graph *g, Ref y, int i, Ref adjoint, bool gated) {
    Ref other = operand_of(g, y, 1 - i);
    gated |= extremes_of(g, adjoint).clamped && extremes_of(g, other).hazards;
    if (gated && !is_parameter_view(g, other))
        other = unary(g, OP_FINITE_PART, other); /* a NaN in a row that is not selected */
    other = swap_last_axes(g, other);
    return i == 0 ? times_matrix(g, adjoint, other) : matmul(g, other, adjoint);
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

/* The adjoint runs the other way. It may have more axes in front, as a stack of them has. */
static Ref recurrence_adjoint(Graph *g, Ref y, int i, Ref adjoint, bool gated) {
    Node node = node_at(g, y);
    double number;
    Ref factors = is_filled(g, node.operands[0], &number)
                      ? node.operands[0]
                      : shifted(g, node.operands[0], node.axis, !node.index);
    int axis = node.axis + shape_of(g, adjoint).rank - shape_of(g, y).rank;
    Ref of_terms = recurrence(g, factors, adjoint, axis, !node.index);
    return i ? of_terms
             : times(g, shifted(g, y, node.axis, node.index), of_terms,
                     gated ? GATE_RIGHT : GATE_NEITHER);
}

Ref pull_back(Graph *g, Ref y, int i, Ref adjoint, bool gated) {
    Node node = node_at(g, y);
    Shape source = shape_of(g, node.operands[i]);
    if (op_is_pointwise(node.op) || node.op == OP_BROADCAST) {
        Ref part = times_slope(g, y, i, adjoint, gated);
        return part == NO_REF ? NO_REF : sum_to(g, part, y, i);
    }
    if (op_is_reduction(node.op))
        return reduction_adjoint(g, y, adjoint);
    switch (node.op) {
    case OP_DERIVATIVE:
        return i == 0 ? adjoint : NO_REF;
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
        return reshape(g, concat_part(g, y, i, adjoint, node.axis), source);
    case OP_TAKE:
        return i ? NO_REF : scatter(g, adjoint, node.operands[1], source.dims[0], node.index);
    case OP_SCATTER:
        return i ? NO_REF : broadcast(g, take(g, adjoint, node.operands[1], node.index), source);
    case OP_RECURRENCE:
        return recurrence_adjoint(g, y, i, adjoint, gated);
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
    Products products; /* from pull_back_jet() */
    bool ungated;      /* some share has passed no `where` */
    Ref total;
} Adjoint;

static void receive(Graph *g, Adjoint *adjoint, int point_set, Ref part) {
    FOR_EACH (share, adjoint->shares) {
        if (share->point_set == point_set) {
            share->sum = add_scatters(g, share->sum, part);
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
        Ref y = order.items[at];
        for (int i = 0; i < 3; i++)
            if (passes_derivative(g, y, i))
                depends[at] |= depends[ref_position(order, operand_of(g, y, i))];
    }
    return depends;
}

typedef struct {
    RefList order;
    const bool *wanted; /* by position in `order`, as are the adjoints */
    Adjoint *adjoints;
    int *highest_order; /* by node: of its derivatives, if it is an activation */
} Sweep;

/* Node by node is shorter at low orders if the slope is another function of the operand. */
static bool takes_leibniz_rule(const Graph *g, const Sweep *sweep, Jet jet) {
    Op op = op_of(g, jet.of);
    return op == OP_TANH || op == OP_SIGMOID || op == OP_EXP || op == OP_TAN ||
           sweep->highest_order[jet.of] > 2;
}

/* Leibniz's rule for an activation of `z`. A diagonal stands for its stack. */
static Splits jet_splits(Graph *g, Word word, Ref z) {
    Splits splits = product_rule(g, word);
    Word directions = word_at(g, word).directions;
    FOR_EACH (split, splits)
        if (word_is(g, split->left, WORD_STACK) && split->right == split->left &&
            is_diagonal(g, directions, z))
            split->left = split->right = word_over(g, WORD_DIAGONAL, directions);
    return splits;
}

/* What an adjoint of the derivative of f(z) by `word` adds to that of z by `split.right`. */
static Product jet_product(Graph *g, Word word, Split split, Ref z, Product product) {
    Word directions = word_at(g, word).directions;
    if (word_is(g, split.right, WORD_STACK)) {
        Ref *plain = split.left == EMPTY_WORD ? &product.left : &product.right;
        *plain = in_all_directions(g, directions, z, *plain);
    } else if (word_is(g, split.left, WORD_STACK)) {
        product = with_count_outside(g, product);
        Ref terms = times(g, product.left, product.right, product.gates);
        product = (Product){product.count, constant(g, 1), sum_directions(g, directions, z, terms)};
    }
    return product;
}

/* For h = f(z) with slope s and any word P, a change dz changes P h by P(s dz). So the adjoint of
 * P h goes straight to the derivatives of z, times derivatives of s, past all the nodes between.
 * Returns false if it does not apply. */
static bool pull_back_jet(Graph *g, const Sweep *sweep, int at) {
    Jet jet = g->notes.items[sweep->order.items[at]].jet;
    if (op_of(g, sweep->order.items[at]) == OP_DERIVATIVE || !takes_leibniz_rule(g, sweep, jet))
        return false;
    Ref z = operand_of(g, jet.of, 0), s = slope(g, jet.of, 0);
    Splits splits = jet_splits(g, jet.word, z);
    double number;
    FOR_EACH (split, splits) { /* a fold may have merged one of them into its user */
        Ref change = tangent(g, split->right, z);
        int target = ref_position(sweep->order, change);
        if (change != NO_REF && !is_filled(g, change, &number) && (target < 0 || target >= at))
            return false;
    }
    const Adjoint *own = &sweep->adjoints[at];
    FOR_EACH (split, splits) {
        int target = ref_position(sweep->order, tangent(g, split->right, z));
        if (target < 0 || !sweep->wanted[target])
            continue;
        Product product = {split->count, tangent(g, split->left, s), own->total,
                           own->ungated ? GATE_NEITHER : GATE_RIGHT};
        add_product(g, &sweep->adjoints[target].products,
                    jet_product(g, jet.word, *split, z, product));
        sweep->adjoints[target].ungated |= own->ungated;
    }
    return true;
}

static void pull_back_node(Graph *g, const Sweep *sweep, int at, int point_set) {
    Ref y = sweep->order.items[at];
    const Adjoint *own = &sweep->adjoints[at];
    for (int i = 0; i < op_info[op_of(g, y)].arity; i++) {
        int operand = ref_position(sweep->order, operand_of(g, y, i));
        if (operand < 0 || !sweep->wanted[operand])
            continue;
        Ref part = unless_absent(g, pull_back(g, y, i, own->total, !own->ungated));
        if (part == NO_REF)
            continue;
        receive(g, &sweep->adjoints[operand], point_set, part);
        sweep->adjoints[operand].ungated |= own->ungated && op_of(g, y) != OP_WHERE;
    }
}

static void add_up(Graph *g, Ref y, Adjoint *own) {
    FOR_EACH (share, own->shares) {
        graph_label_after(g, share->sum, y, "grad");
        own->total = add_present(g, own->total, share->sum);
    }
    if (own->products.count)
        own->total = broadcast(g, add_present(g, own->total, sum_products(g, own->products)),
                               shape_of(g, y));
    graph_label_after(g, own->total, y, "grad");
}

void gradients(Graph *g, Ref scalar, const Ref *by, int count, Ref *results) {
    bool deriving = set_deriving(g, true);
    RefList order = graph_ancestors(g, &scalar, 1, false);
    Labels labels = label_axes(&g->scratch, g, order);
    Sweep sweep = {order, find_dependents(g, order, by, count),
                   ARENA_NEW(&g->scratch, Adjoint, order.count),
                   ARENA_NEW(&g->scratch, int, g->nodes.count)};
    FOR_EACH (ref, order) {
        Jet jet = g->notes.items[*ref].jet;
        sweep.highest_order[jet.of] = max_int(sweep.highest_order[jet.of], word_order(g, jet.word));
    }
    sweep.adjoints[order.count - 1] =
        (Adjoint){.ungated = true, .total = filled(g, 1, shape_of(g, scalar))};
    for (int at = order.count - 1; at >= 0; at--) {
        add_up(g, order.items[at], &sweep.adjoints[at]);
        if (sweep.adjoints[at].total != NO_REF && sweep.wanted[at] && !pull_back_jet(g, &sweep, at))
            pull_back_node(g, &sweep, at, labels.roles[at].point_set);
    }
    for (int i = 0; i < count; i++) {
        int at = ref_position(order, by[i]);
        results[i] = at < 0 ? NO_REF : sweep.adjoints[at].total;
    }
    set_deriving(g, deriving);
}
