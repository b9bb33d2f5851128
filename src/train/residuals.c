/* Above its squares, a sum of squares is linear. So the weight of a square is its adjoint, which
 * the ordinary reverse rules find through any mix of sums, means, factors and views. */
#include "train/residuals.h"

#include "ir/autodiff/derivative.h"
#include "ir/passes.h"

#include <math.h>

typedef struct {
    Ref value;
    bool negative; /* some share of it is known to be */
    bool selected; /* it has passed a `where`, so that its zeros must hide even a NaN */
} Weight;

typedef struct {
    Graph *g;
    Terms terms;
    RefList order;
    const bool *varies;
    Weight *weights; /* by position in `order` */
    RefList residuals;
} Search;

static bool varies(const Search *search, Ref ref) {
    return search->varies[ref_position(search->order, ref)];
}

/* Advice for a node that belongs to one named term of several. */
static const char *how_to_watch(Graph *g, Terms terms, Ref ref) {
    const char *name = NULL;
    int users = 0;
    FOR_EACH (term, terms) {
        if (ref_position(graph_ancestors(g, &term->value, 1, false), ref) >= 0) {
            name = term->name;
            users++;
        }
    }
    return name && users == 1 && terms.count > 1
               ? arena_printf(&g->scratch,
                              ", or, to watch the term %s without training on it, give it the "
                              "constant weight 0",
                              name)
               : "";
}

static _Noreturn void refuse(const Search *search, Ref ref, const char *problem) {
    Graph *g = search->g;
    NodeNote note = g->notes.items[ref];
    graph_fail(g, JF_ERROR_GRAPH,
               "%s%sLevenberg-Marquardt needs a loss that is a weighted sum of squares, but %s%s "
               "%s; use adam or lbfgs%s",
               note.origin ? note.origin : "", note.origin ? ": " : "", note.name ? "" : "a ",
               note.name ? note.name
                         : arena_printf(&g->scratch, "`%s`", op_info[op_of(g, ref)].name),
               problem, how_to_watch(g, search->terms, ref));
}

typedef struct {
    Ref root, factor;
} Square;

/* `y` as factor * root^2; the root is NO_REF if it is none. */
static Square as_square(const Search *search, Ref y) {
    Graph *g = search->g;
    Node node = node_at(g, y);
    Ref a = node.operands[0], b = node.operands[1], one = constant(g, 1);
    double exponent;
    if (node.op == OP_POW && is_filled(g, b, &exponent) && exponent > 0 && fmod(exponent, 2) == 0) {
        bool of_abs = op_of(g, a) == OP_ABS; /* whose slope at 0 would be lost */
        return (Square){binary(g, OP_POW, of_abs ? operand_of(g, a, 0) : a, scale(g, 0.5, b)), one};
    }
    if (node.op == OP_MUL && a == b)
        return (Square){a, one};
    for (int i = 0; node.op == OP_MUL && i < 4; i++) { /* w * r * r, in any order */
        Ref root = node.operands[i / 2];
        Node other = node_at(g, node.operands[1 - i / 2]);
        if (other.op == OP_MUL && other.operands[i % 2] == root &&
            !varies(search, other.operands[1 - i % 2]))
            return (Square){root, other.operands[1 - i % 2]};
    }
    return (Square){NO_REF};
}

static bool is_linear_in(const Search *search, Node node, int i) {
    switch (node.op) {
    case OP_MUL:
    case OP_MATMUL:
        return !varies(search, node.operands[1 - i]);
    case OP_DIV:
    case OP_DERIVATIVE:
        return i == 0;
    case OP_WHERE:
        return true; /* between the points at which the condition changes */
    default:
        return op_is_view(node.op) || node.op == OP_ADD || node.op == OP_SUB || node.op == OP_NEG ||
               node.op == OP_SUM || node.op == OP_MEAN || node.op == OP_CONCAT || node.op == OP_PAD;
    }
}

static bool flips_sign(const Graph *g, Node node, int i) {
    double factor;
    if (node.op == OP_MUL || node.op == OP_DIV)
        return is_filled(g, node.operands[1 - i], &factor) && factor < 0;
    return node.op == OP_NEG || (node.op == OP_SUB && i == 1);
}

/* Adds factor * root. Where the root only reshapes or stacks values, each is a residual of its
 * own, with its points still as rows. */
static void add_residuals(Search *search, Square whole, bool selected) {
    Graph *g = search->g;
    LIST(Square) pending = {0};
    PUSH(&g->scratch, pending, whole);
    while (pending.count) {
        Square own = pending.items[--pending.count];
        Node node = node_at(g, own.root);
        bool splits = (node.op == OP_RESHAPE || (node.op == OP_CONCAT && node.axis == 0)) &&
                      shapes_equal(shape_of(g, own.factor), shape_of(g, own.root));
        for (int i = op_info[node.op].arity - 1; splits && i >= 0; i--) {
            Square part = {node.operands[i], pull_back(g, own.root, i, own.factor, false)};
            PUSH(&g->scratch, pending, part);
        }
        if (splits)
            continue;
        Ref root = selected ? choose(g, own.factor, own.root, constant(g, 0)) : own.root;
        PUSH(&g->scratch, search->residuals, mul(g, own.factor, root));
    }
}

static void visit(Search *search, int at) {
    Graph *g = search->g;
    Ref y = search->order.items[at];
    Weight weight = search->weights[at];
    Node node = node_at(g, y);
    Square square = as_square(search, y);
    if (square.root != NO_REF) {
        if (weight.negative)
            refuse(search, y, "has a negative weight");
        square.factor = unary(g, OP_SQRT, mul(g, weight.value, square.factor));
        add_residuals(search, square, weight.selected);
        return;
    }
    if (node.op == OP_VARIABLE)
        refuse(search, y, "enters it without being squared");
    for (int i = 0; i < (node.op == OP_DERIVATIVE ? 1 : op_info[node.op].arity); i++) {
        int operand = ref_position(search->order, node.operands[i]);
        if (!search->varies[operand])
            continue;
        if (!is_linear_in(search, node, i))
            refuse(search, y, "in it is neither a square nor a weighted sum");
        Weight *next = &search->weights[operand];
        next->value = add_present(g, next->value, pull_back(g, y, i, weight.value, false));
        next->negative |= weight.negative != flips_sign(g, node, i);
        next->selected |= weight.selected || node.op == OP_WHERE;
    }
}

static RefList find_residuals(Graph *g, const Problem *problem) {
    Search search = {g, problem->terms, graph_ancestors(g, &problem->loss, 1, false)};
    int count = search.order.count;
    search.varies =
        find_dependents(g, search.order, problem->trained.items, problem->trained.count);
    search.weights = ARENA_NEW(&g->scratch, Weight, count);
    search.weights[count - 1].value = constant(g, 1);
    for (int at = count - 1; at >= 0; at--)
        if (search.weights[at].value != NO_REF && search.varies[at])
            visit(&search, at);
    if (search.residuals.count == 0)
        graph_fail(g, JF_ERROR_GRAPH, "no gradient leads from the loss to a param");
    return search.residuals;
}

/* A penalty on the weights has no points: neither data nor a product leads to it. */
static bool is_penalty(Graph *g, Ref residual) {
    RefList sources = graph_ancestors(g, &residual, 1, false);
    FOR_EACH (ref, sources)
        if (op_of(g, *ref) == OP_MATMUL ||
            (variable_of(g, *ref) && !is_parameter_view(g, *ref) && shape_of(g, *ref).rank > 0))
            return false;
    return true;
}

/* The residual's numbers in any order, with its points as rows. */
static Ref as_table(Graph *g, Ref residual) {
    while (op_of(g, residual) == OP_RESHAPE || op_of(g, residual) == OP_TRANSPOSE)
        residual = operand_of(g, residual, 0);
    Shape shape = shape_of(g, residual);
    Shape table = shape_matrix(shape.dims[0], shape_span(g, shape, 1, shape.rank));
    if (is_penalty(g, residual))
        table = shape_matrix(shape_span(g, shape, 0, shape.rank), DIM_ONE);
    return reshape(g, residual, table);
}

RefList residual_tables(Graph *g, const Problem *problem) {
    RefList residuals = find_residuals(g, problem);
    put_rows_first(g, residuals.items, residuals.count);
    FOR_EACH (residual, residuals)
        *residual = as_table(g, *residual);
    return residuals;
}
