/* Forward derivatives by the rows of an input.
 *
 * A derivative of any order is taken in one step, by its word: a node's derivative is a sum, by
 * Leibniz's rule, over its operands' derivatives by parts of that word. Each is remembered, so u,
 * u_x, u_xt and u_tx share all they can, and pass through a layer once each. */
#include "ir/autodiff/derivative.h"

#include "ir/autodiff/extremes.h"
#include "ir/autodiff/slopes.h"
#include "ir/axes.h"

/* What is the same for all nodes that are differentiated by one word. */
typedef struct {
    Word word;
    Splits product, chain;
    const char *suffix; /* of labels */
} Rules;

/* TABLE_MISSING if it has not been taken yet. */
static Ref recall(const Graph *g, Word word, Ref y) {
    int32_t key[2] = {word, y};
    return word == EMPTY_WORD ? y : table_get(&g->tangent_memo, key, sizeof key);
}

static Ref seed(Graph *g, WordRule direction) {
    Shape shape = shape_of(g, direction.variable);
    Ref ones =
        broadcast_for(g, constant(g, 1), shape_matrix(shape.dims[0], DIM_ONE), direction.variable);
    Shape flat = shape_matrix(shape.dims[0], shape_span(g, shape, 1, shape.rank));
    if (flat.dims[1] != DIM_ONE)
        ones = pad(g, ones, 1, (Slice){direction.column, direction.column + 1, .step = 1}, flat);
    return reshape(g, ones, shape);
}

static Ref or_zeros(Graph *g, Ref change, Shape shape) {
    return change != NO_REF ? change : filled(g, 0, shape);
}

/* For a node that is linear in its operands, given their changes. */
static Ref linear_rule(Graph *g, Ref y, const Ref *changes) {
    Node node = node_at(g, y), first = node_at(g, changes[0]);
    if (changes[0] == NO_REF && changes[1] == NO_REF && changes[2] == NO_REF)
        return NO_REF;
    switch (node.op) {
    case OP_DERIVATIVE:
        return changes[0];
    case OP_WHERE: {
        Ref chosen = or_zeros(g, changes[1], (Shape){0});
        return choose(g, node.operands[0], chosen, or_zeros(g, changes[2], (Shape){0}));
    }
    case OP_CONCAT: {
        Ref left = or_zeros(g, changes[0], shape_of(g, node.operands[0]));
        return concat(g, left, or_zeros(g, changes[1], shape_of(g, node.operands[1])), node.axis);
    }
    case OP_MIN:
    case OP_MAX:
        return reduce(g, OP_SUM, binary(g, OP_GATE, extreme_shares(g, y), changes[0]),
                      (unsigned)node.index);
    default:
        if (node.op == OP_SLICE && first.op == OP_PAD && first.axis == node.axis &&
            first.index == node.index)
            return first.operands[0];
        return rebuild(g, y, changes);
    }
}

// NOLINTBEGIN(misc-no-recursion): the limit on orders bounds the depth, whatever the graph's is

static void add_split(Graph *g, Products *sum, Split split, Ref a, Ref b, Gates gates) {
    Ref right = tangent(g, split.right, b);
    if (right != NO_REF)
        add_product(g, sum, (Product){split.count, tangent(g, split.left, a), right, gates});
}

static Ref multiplication_rule(Graph *g, const Rules *rules, Node node) {
    Ref a = node.operands[0], b = node.operands[1];
    bool square = a == b && node.op == OP_MUL;
    Products sum = {0};
    FOR_EACH (split, rules->product) {
        Split own = *split;
        own.count *= square && own.left < own.right ? 2 : 1;
        if (!square || own.left <= own.right)
            add_split(g, &sum, own, a, b, node.op == OP_GATE ? GATE_LEFT : GATE_NEITHER);
    }
    return sum_products(g, sum);
}

static Ref matmul_rule(Graph *g, const Rules *rules, Node node) {
    Ref sum = NO_REF;
    FOR_EACH (split, rules->product) {
        Ref right = tangent(g, split->right, node.operands[1]);
        Ref term =
            right ? times_matrix(g, tangent(g, split->left, node.operands[0]), right) : NO_REF;
        sum = add_present(g, sum, term ? scale(g, split->count, term) : NO_REF);
    }
    return sum;
}

/* Solves the product rule of b * y = a for the derivative of y. */
static Ref quotient_rule(Graph *g, const Rules *rules, Ref y) {
    Ref b = operand_of(g, y, 1), inverse = divide(g, constant(g, 1), b);
    Products sum = {0};
    FOR_EACH (split, rules->product)
        if (split->left != EMPTY_WORD && tangent(g, split->left, b) != NO_REF)
            add_split(g, &sum, (Split){-split->count, split->left, split->right}, b, y,
                      GATE_NEITHER);
    Ref own = tangent(g, rules->word, operand_of(g, y, 0));
    Ref result = times(g, inverse, add_present(g, own, sum_products(g, sum)), GATE_NEITHER);
    if (sum.count == 0 || !may_overflow(g, b))
        return result;
    /* Where b is so large that y / b underflows, a derivative of b may overflow. y's is then tiny.
     */
    Ref size = unary(g, OP_ABS, y);
    size = mul(g, inverse, add(g, size, unary(g, OP_ABS, inverse)));
    return choose(g, size, result, unary(g, OP_FINITE_PART, result));
}

/* The slope times the operand's Laplacian, and the curvature times its squared gradient. */
static Ref curvature_rule(Graph *g, const Rules *rules, Ref y) {
    Ref z = operand_of(g, y, 0);
    Products squares = {0}, sum = {0};
    FOR_EACH (split, rules->chain)
        add_split(g, split->left ? &squares : &sum, *split, split->left ? z : slope(g, y, 0), z,
                  split->left ? GATE_NEITHER : slope_gates(g, y, 0));
    Ref squared = sum_products(g, squares);
    add_product(g, &sum, (Product){1, curvature(g, y), squared, slope_gates(g, y, 0)});
    return sum_products(g, sum);
}

static Ref function_rule(Graph *g, const Rules *rules, Ref y) {
    Node node = node_at(g, y);
    WordRule word = word_at(g, rules->word);
    Products sum = {0};
    for (int i = 0; i < op_info[node.op].arity; i++) {
        FOR_EACH (split, rules->chain) {
            if (!passes_derivative(g, y, i) || tangent(g, split->right, node.operands[i]) == NO_REF)
                continue;
            if (word.laplacian && !word.rest && curvature(g, y) != NO_REF)
                return curvature_rule(g, rules, y);
            Ref factor = slope(g, y, i);
            add_split(g, &sum, *split, factor, node.operands[i], slope_gates(g, y, i));
        }
    }
    return sum_products(g, sum);
}

static Ref apply_rule(Graph *g, const Rules *rules, Ref y) {
    Node node = node_at(g, y);
    WordRule word = word_at(g, rules->word);
    if (y == word.variable && word.rest == EMPTY_WORD)
        return seed(g, word);
    if (node.op == OP_MUL || node.op == OP_GATE)
        return multiplication_rule(g, rules, node);
    if (node.op == OP_MATMUL)
        return matmul_rule(g, rules, node);
    if (op_of(g, as_quotient(g, y)) == OP_DIV)
        return node.op == OP_DIV ? quotient_rule(g, rules, y)
                                 : tangent(g, rules->word, as_quotient(g, y));
    if (op_is_pointwise(node.op) && node.op != OP_WHERE)
        return function_rule(g, rules, y);
    Ref changes[3] = {NO_REF};
    for (int i = 0; i < 3; i++)
        if (passes_derivative(g, y, i))
            changes[i] = recall(g, rules->word, node.operands[i]);
    return linear_rule(g, y, changes);
}

/* Takes the derivative of a node whose operands have theirs. */
static Ref differentiate(Graph *g, const Rules *rules, Ref y) {
    Ref oldest = g->nodes.count, result = unless_absent(g, apply_rule(g, rules, y));
    if (result == NO_REF)
        return NO_REF;
    result = broadcast(g, result, shape_of(g, y));
    graph_label_after(g, result, y, rules->suffix);
    Op op = op_of(g, y);
    if (result >= oldest && op_info[op].arity == 1 && op_is_costly(op) && !slope_gates(g, y, 0))
        g->notes.items[result].jet = (Jet){y, rules->word};
    return result;
}

Ref tangent(Graph *g, Word word, Ref u) {
    if (u == NO_REF || recall(g, word, u) != TABLE_MISSING)
        return u == NO_REF ? NO_REF : recall(g, word, u);
    Rules rules = {word, product_rule(g, word), chain_rule(g, word), word_text(g, word)};
    bool deriving = set_deriving(g, true);
    Ref computed = computed_variable(g, word);
    RefList pending = {0};
    PUSH(&g->scratch, pending, u);
    while (pending.count) {
        Ref y = pending.items[pending.count - 1];
        Jet asked = op_of(g, y) == OP_DERIVATIVE ? g->notes.items[y].jet : (Jet){0};
        /* By a computed value, what came before it is held fixed, and so are derivatives by points.
         */
        bool fixed = y < computed ||
                     (computed && y != computed && asked.word && !computed_variable(g, asked.word));
        if (asked.word && (y == computed || !words_commute(g, word, asked.word)))
            asked.word = EMPTY_WORD;
        int waiting = pending.count;
        for (int i = 2; i >= 0 && !asked.word && !fixed; i--)
            if (passes_derivative(g, y, i) && recall(g, word, operand_of(g, y, i)) == TABLE_MISSING)
                PUSH(&g->scratch, pending, operand_of(g, y, i));
        if (pending.count > waiting)
            continue;
        pending.count--;
        if (recall(g, word, y) != TABLE_MISSING)
            continue;
        Ref result = fixed        ? NO_REF
                     : asked.word ? tangent(g, word_product(g, word, asked.word), asked.of)
                                  : differentiate(g, &rules, y);
        table_set(&g->arena, &g->tangent_memo, (int32_t[]){word, y}, 2 * sizeof(int32_t), result);
    }
    set_deriving(g, deriving);
    return recall(g, word, u);
}

// NOLINTEND(misc-no-recursion)

/* ---- Whether rows stay apart ---- */

/* Where rows that lie on `axis` of operand `i` lie in `y`, or NO_AXIS if they are mixed. A reshape
 * may merge them with the axes behind them, and part them again. */
static int row_axis_in(Graph *g, Ref y, int i, int axis, Dim rows) {
    AxisFate fate = axis_map(g, y, i).axes[axis];
    if (rows == DIM_ONE && op_of(g, y) == OP_RESHAPE)
        return shape_of(g, y).rank == 0 ? NO_AXIS : axis && fate.to > 0 ? fate.to : 0;
    bool leads = fate.use == AXIS_REGROUPED && first_axis(fate.run) == axis && fate.into &&
                 dim_has_factor(g, shape_of(g, y).dims[fate.to], rows);
    return fate.use == AXIS_KEPT || fate.use == AXIS_BROADCAST || leads ? fate.to : NO_AXIS;
}

static _Noreturn void fail_mixed(Graph *g, const char *what, Ref variable, const char *where) {
    graph_fail(g, JF_ERROR_GRAPH, "%s: the way from %s mixes rows, in %s", what,
               variable_name(g, variable), where);
}

static void check_rows(Graph *g, const char *what, Word direction, Ref u) {
    RefList order = graph_ancestors(g, &u, 1, false);
    Ref variable = word_at(g, direction).variable;
    Dim rows = shape_of(g, variable).dims[0];
    int *axes = ARENA_NEW(&g->scratch, int, order.count);
    for (int at = 0; at < order.count; at++) {
        Ref y = order.items[at];
        axes[at] = y == variable ? 0 : NO_AXIS;
        for (int i = 0; i < 3 && y > variable && recall(g, direction, y) != NO_REF; i++) {
            int from = passes_derivative(g, y, i) ? axes[ref_position(order, operand_of(g, y, i))]
                                                  : NO_AXIS;
            if (from == NO_AXIS)
                continue;
            int axis = row_axis_in(g, y, i, from, rows);
            if (axis == NO_AXIS || (axes[at] != NO_AXIS && axes[at] != axis))
                fail_mixed(g, what, variable, op_info[op_of(g, y)].name);
            axes[at] = axis;
        }
    }
    int axis = axes[order.count - 1];
    if (axis != NO_AXIS && (axis != 0 || !dims_may_match(g, shape_of(g, u).dims[0], rows)))
        fail_mixed(g, what, variable, "a result whose first axis is not theirs");
}

Ref row_derivative(Graph *g, const char *what, Word direction, Ref u) {
    Ref result = tangent(g, direction, u);
    if (result != NO_REF)
        check_rows(g, what, direction, u);
    return result;
}
