/* Forward derivatives by the rows of an input.
 *
 * A derivative of any order is taken in one step, by its word: a node's derivative is a sum, by
 * Leibniz's rule, over its operands' derivatives by parts of that word. Each is remembered, so u,
 * u_x, u_xt and u_tx share all they can, and pass through a layer once each. */
#include "ir/autodiff/derivative.h"

#include "ir/autodiff/extremes.h"
#include "ir/autodiff/reach.h"
#include "ir/autodiff/slopes.h"
#include "ir/autodiff/stacked.h"
#include "ir/axes.h"
#include "support/integer.h"

/* Up to here a copy of the first derivatives for each direction is faster than a stack of them. */
enum { MOST_COPIES = 16 };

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

/* One in `count` columns of a variable, and zero in the others. */
static Ref seed(Graph *g, WordRule first, int count) {
    Shape shape = shape_of(g, first.variable);
    Shape part = shape_matrix(shape.dims[0], dim_literal(g, count));
    Ref ones = broadcast_for(g, constant(g, 1), part, first.variable);
    Shape flat = shape_matrix(shape.dims[0], shape_span(g, shape, 1, shape.rank));
    if (flat.dims[1] != part.dims[1])
        ones = pad(g, ones, 1, (Slice){first.column, first.column + count, .step = 1}, flat);
    return reshape(g, ones, shape);
}

static Ref diagonal_seed(Graph *g, Word directions, Ref variable) {
    Ref sum = NO_REF;
    while (directions) {
        WordRule first = word_at(g, directions);
        int count = 0;
        for (; directions && word_at(g, directions).variable == first.variable &&
               word_at(g, directions).column == first.column + count;
             count++)
            directions = word_at(g, directions).rest;
        if (first.variable == variable)
            sum = add_present(g, sum, seed(g, first, count));
    }
    return sum;
}

/* A factor that broadcasts with `y`, as one that broadcasts with its derivative by `word`. */
static Ref beside(Graph *g, Word word, Ref y, Ref factor) {
    return word_is(g, word, WORD_STACK)
               ? in_all_directions(g, word_at(g, word).directions, y, factor)
               : factor;
}

static Ref or_zeros(Graph *g, Ref change, Shape shape) {
    return change != NO_REF ? change : filled(g, 0, shape);
}

/* For a node that is linear in its operands, given their changes. */
static Ref linear_rule(Graph *g, Word word, Ref y, const Ref *changes) {
    Node node = node_at(g, y), first = node_at(g, changes[0]);
    if (changes[0] == NO_REF && changes[1] == NO_REF && changes[2] == NO_REF)
        return NO_REF;
    if (word_is(g, word, WORD_STACK) && node.op != OP_DERIVATIVE && node.op != OP_WHERE)
        return stack_of_linear(g, word_at(g, word).directions, y, changes);
    switch (node.op) {
    case OP_DERIVATIVE:
        return changes[0];
    case OP_WHERE: {
        Ref chosen = or_zeros(g, changes[1], (Shape){0});
        return choose(g, beside(g, word, y, node.operands[0]), chosen,
                      or_zeros(g, changes[2], (Shape){0}));
    }
    case OP_CONCAT: {
        Ref left = or_zeros(g, changes[0], shape_of(g, node.operands[0]));
        return concat(g, left, or_zeros(g, changes[1], shape_of(g, node.operands[1])), node.axis);
    }
    case OP_TAKE:
    case OP_SCATTER:
        return rebuild(g, y, (Ref[]){changes[0], node.operands[1], NO_REF});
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

static Ref diagonal_of(Graph *g, Word directions, Ref y) {
    return tangent(g, word_over(g, WORD_DIAGONAL, directions), y);
}

/* Whether the columns of `a` and `b` that meet never depend on different directions. */
static bool diagonals_agree(Graph *g, Word directions, Ref a, Ref b) {
    int64_t width = 1;
    for (int i = 0; i < 2; i++)
        if (reach_of(g, directions, i ? b : a)->by_column)
            width = max64(width, dim_length(g, shape_of(g, i ? b : a).dims[1]));
    bool agree = is_diagonal(g, directions, a) && is_diagonal(g, directions, b);
    for (int64_t column = 0; agree && column < width; column++) {
        int left = direction_of_column(g, directions, a, column);
        int right = direction_of_column(g, directions, b, column);
        agree = left == right || left == NO_DIRECTION || right == NO_DIRECTION;
    }
    return agree;
}

/* The scalar product of the gradients of `a` and `b`. */
static void add_gradients(Graph *g, Products *sum, Split split, Ref a, Ref b, Gates gates) {
    Word directions = word_at(g, split.left).directions;
    if (a == NO_REF || b == NO_REF || !share_a_direction(g, directions, a, b))
        return;
    if (diagonals_agree(g, directions, a, b)) {
        Ref right = diagonal_of(g, directions, b);
        add_product(g, sum, (Product){split.count, diagonal_of(g, directions, a), right, gates});
        return;
    }
    Ref right = without_broadcast(g, tangent(g, split.right, b));
    Ref terms = times(g, without_broadcast(g, tangent(g, split.left, a)), right, gates);
    Ref total = sum_directions(g, directions, b, terms);
    add_product(g, sum, (Product){split.count, constant(g, 1), total});
}

static void add_split(Graph *g, Products *sum, Split split, Ref a, Ref b, Gates gates) {
    if (word_is(g, split.left, WORD_STACK) && split.right == split.left)
        return add_gradients(g, sum, split, a, b, gates);
    Ref right = tangent(g, split.right, b);
    Ref left = right != NO_REF ? tangent(g, split.left, a) : NO_REF;
    if (left == NO_REF)
        return;
    left = beside(g, split.right, b, left);
    add_product(g, sum, (Product){split.count, left, beside(g, split.left, a, right), gates});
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

/* Of rows @ matrix. Coordinates that are joined to a layer's result stay a diagonal. */
static Ref stack_times_matrix(Graph *g, Word word, Ref rows, Ref matrix) {
    Word directions = word_at(g, word).directions;
    Node node = node_at(g, rows);
    if (has_whole_runs(g, directions, rows))
        return contract_diagonal(g, directions, rows, diagonal_of(g, directions, rows), matrix);
    if (node.op != OP_CONCAT || !(has_whole_runs(g, directions, node.operands[0]) ||
                                  has_whole_runs(g, directions, node.operands[1])))
        return stack_of_matmul(g, directions, rows, 0, tangent(g, word, rows), matrix);
    Ref sum = NO_REF;
    for (int i = 0; i < 2; i++) {
        Ref part = concat_part(g, rows, i, matrix, 0);
        sum = add_present(g, sum, stack_times_matrix(g, word, node.operands[i], part));
    }
    return sum;
}

static Ref matmul_term(Graph *g, Split split, Ref a, Ref b) {
    Ref right = tangent(g, split.right, b);
    bool left_stack = word_is(g, split.left, WORD_STACK);
    if (right == NO_REF)
        return NO_REF;
    if (!word_is(g, split.right, WORD_STACK))
        return left_stack ? stack_times_matrix(g, split.left, a, right)
                          : times_matrix(g, tangent(g, split.left, a), right);
    Word directions = word_at(g, split.right).directions;
    return left_stack
               ? sum_directions(g, directions, b, times_matrix(g, tangent(g, split.left, a), right))
               : stack_of_matmul(g, directions, b, 1, right, a);
}

static Ref matmul_rule(Graph *g, const Rules *rules, Node node) {
    Ref sum = NO_REF;
    FOR_EACH (split, rules->product) {
        Ref term = matmul_term(g, *split, node.operands[0], node.operands[1]);
        sum = add_present(g, sum, term ? scale(g, split->count, term) : NO_REF);
    }
    return sum;
}

/* Of a sum or a mean over the columns of a value that has whole runs. */
static Ref diagonal_sum_rule(Graph *g, Word directions, Ref y) {
    Ref x = operand_of(g, y, 0);
    Ref sum = contract_diagonal(g, directions, x, diagonal_of(g, directions, x), NO_REF);
    if (sum == NO_REF)
        return NO_REF;
    Shape shape = shape_of(g, sum);
    sum = shape.rank ? reshape(g, sum, shape_without(shape, shape.rank - 1)) : sum;
    return op_of(g, y) == OP_SUM ? sum : divide(g, sum, size_value(g, shape_of(g, x).dims[1]));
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
    own = add_present(g, own, sum_products(g, sum));
    Ref result = times(g, beside(g, rules->word, y, inverse), own, GATE_NEITHER);
    if (sum.count == 0 || !may_overflow(g, b))
        return result;
    /* Where b is so large that y / b underflows, a derivative of b may overflow. y's is then tiny.
     */
    Ref size = unary(g, OP_ABS, y);
    size = mul(g, inverse, add(g, size, unary(g, OP_ABS, inverse)));
    return choose(g, beside(g, rules->word, y, size), result, unary(g, OP_FINITE_PART, result));
}

/* The product rule of y = a * shifted(y) + b makes y's derivative a recurrence with the same a. */
static Ref recurrence_rule(Graph *g, const Rules *rules, Ref y) {
    Node node = node_at(g, y);
    Products sum = {0};
    FOR_EACH (split, rules->product) {
        Ref left = split->left ? tangent(g, split->left, node.operands[0]) : NO_REF;
        Ref right = left ? tangent(g, split->right, y) : NO_REF;
        if (right != NO_REF)
            add_product(g, &sum,
                        (Product){split->count, left, shifted(g, right, node.axis, node.index)});
    }
    Ref terms = tangent(g, rules->word, node.operands[1]);
    terms = add_present(g, terms, sum_products(g, sum));
    return terms ? recurrence(g, node.operands[0], terms, node.axis, node.index) : NO_REF;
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
            if (is_laplacian(word) && !word.rest && curvature(g, y) != NO_REF)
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
        return seed(g, word, 1);
    if (word.kind == WORD_DIAGONAL && node.op == OP_VARIABLE)
        return diagonal_seed(g, word.directions, y);
    if (word.kind == WORD_STACK && reach_of(g, word.directions, y)->row_axis == NO_AXIS)
        return NO_REF;
    if (word.kind == WORD_STACK && is_diagonal(g, word.directions, y))
        return stack_of_diagonal(g, word.directions, y, diagonal_of(g, word.directions, y));
    if (word.kind == WORD_STACK && (node.op == OP_SUM || node.op == OP_MEAN) &&
        has_whole_runs(g, word.directions, node.operands[0]))
        return diagonal_sum_rule(g, word.directions, y);
    if (node.op == OP_MUL || node.op == OP_GATE)
        return multiplication_rule(g, rules, node);
    if (node.op == OP_MATMUL)
        return matmul_rule(g, rules, node);
    if (node.op == OP_RECURRENCE)
        return recurrence_rule(g, rules, y);
    if (op_of(g, as_quotient(g, y)) == OP_DIV)
        return node.op == OP_DIV ? quotient_rule(g, rules, y)
                                 : tangent(g, rules->word, as_quotient(g, y));
    if (op_is_pointwise(node.op) && node.op != OP_WHERE)
        return function_rule(g, rules, y);
    Ref changes[3] = {NO_REF};
    for (int i = 0; i < 3; i++)
        if (passes_derivative(g, y, i))
            changes[i] = recall(g, rules->word, node.operands[i]);
    return linear_rule(g, rules->word, y, changes);
}

/* Takes the derivative of a node whose operands have theirs. */
static Ref differentiate(Graph *g, const Rules *rules, Ref y) {
    Ref oldest = g->nodes.count, result = unless_absent(g, apply_rule(g, rules, y));
    if (result == NO_REF)
        return NO_REF;
    WordRule word = word_at(g, rules->word);
    result = word.kind == WORD_STACK ? as_stack_of(g, word.directions, y, result)
                                     : broadcast(g, result, shape_of(g, y));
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

bool takes_stack(Graph *g, Word directions, Ref u) {
    if (word_order(g, directions) <= MOST_COPIES || computed_variable(g, directions))
        return false;
    /* In any doubt, copies name the mistake or do without the stack. */
    const Reach *reach = reach_of(g, directions, u);
    Dim rows = shape_of(g, word_at(g, directions).variable).dims[0];
    return !reach->tangled && reach->row_axis == 0 &&
           dims_may_match(g, shape_of(g, u).dims[0], rows);
}

Ref row_derivative(Graph *g, const char *what, Word direction, Ref u) {
    Ref result = tangent(g, direction, u);
    if (result != NO_REF)
        check_rows(g, what, direction, u);
    return result;
}
