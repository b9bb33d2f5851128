/* The public builders of derivatives: what may be asked, and of what. */
#include "api/builder.h"
#include "ir/autodiff/derivative.h"

#include "support/integer.h"

typedef LIST(Word) Directions;

enum { MOST_DIRECTIONS = 256 };

/* Appends the columns of a variable that `x` is, or is sliced from. */
static void add_directions(Graph *g, const char *what, Ref x, Directions *directions) {
    Shape shape = shape_of(g, x);
    int64_t first = 0, step = 1, count = shape.rank == 2 ? dim_length(g, shape.dims[1]) : -1;
    for (Node node = node_at(g, x); node.op == OP_SLICE && node.axis == 1; node = node_at(g, x)) {
        x = node.operands[0];
        int64_t length = dim_length(g, shape_of(g, x).dims[1]);
        Range range =
            slice_range(g->slices.items[node.index], length < 0 ? JF_MAX_ELEMENTS : length);
        first = range.first + first * range.step;
        step = count > 1 ? step * range.step : 1;
    }
    const Variable *variable = variable_of(g, x);
    if (!variable || variable->kind == VARIABLE_PARAM || count < 1 || first >= INT32_MAX / 2)
        graph_fail(g, JF_ERROR_GRAPH,
                   "%s: the variable must be columns of an input or a draw, such as x[:, 0:1], "
                   "but it is %s of shape %s%s",
                   what, variable ? "an array" : "a computed value",
                   shape_text(g, shape, NULL).chars,
                   variable && variable->kind == VARIABLE_PARAM ? "; for a param use grad" : "");
    if (directions->count + count > MOST_DIRECTIONS)
        graph_fail(g, JF_ERROR_LIMIT, "%s: more than %d columns", what, MOST_DIRECTIONS);
    for (int64_t i = 0; i < count; i++)
        PUSH(&g->scratch, *directions, word_direction(g, x, (int)(first + i * step)));
}

static void require_computed_from(Graph *g, const char *what, Ref u, Ref variable) {
    if (ref_position(graph_ancestors(g, &u, 1, true), variable) < 0)
        graph_fail(g, JF_ERROR_GRAPH, "%s: %s was never computed from %s", what,
                   g->notes.items[u].name ? g->notes.items[u].name : "the value",
                   variable_of(g, variable)->name);
}

static int next_order(Graph *g, const char *what, Ref u, int added) {
    int order = g->notes.items[u].derivative_order + added;
    if (order > JF_MAX_DERIVATIVE_ORDER)
        graph_fail(g, JF_ERROR_LIMIT, "%s: derivatives nest beyond order %d", what,
                   JF_MAX_DERIVATIVE_ORDER);
    return order;
}

static jf_value leave_with(Graph *g, DerivativeKind kind, Ref result, Jet asked, Ref x, int order) {
    Ref u = asked.of;
    Shape shape = shape_of(g, kind == DERIVATIVE_GRAD ? x : u);
    set_deriving(g, true);
    result = result == NO_REF ? filled(g, 0, shape) : reshape(g, result, shape);
    Ref ref =
        graph_node(g, (Node){OP_DERIVATIVE, .operands = {result, u, x}, .index = kind}, shape);
    set_deriving(g, false);
    g->notes.items[ref].derivative_order = order;
    g->notes.items[ref].jet = asked;
    return builder_leave(g, ref);
}

jf_value jf_d(jf_graph *g, jf_value u, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref value = builder_operand(g, "d", u), column = builder_operand(g, "d", x);
    int order = next_order(g, "d", value, 1);
    Directions directions = {0};
    add_directions(g, "d", column, &directions);
    if (directions.count != 1)
        graph_fail(g, JF_ERROR_GRAPH,
                   "d: the variable must be one column, such as x[:, 0:1], not %s",
                   shape_text(g, shape_of(g, column), NULL).chars);
    Word word = directions.items[0];
    Ref result = row_derivative(g, "d", word, value);
    if (result == NO_REF)
        require_computed_from(g, "d", value, word_at(g, word).variable);
    return leave_with(g, DERIVATIVE_D, result, (Jet){value, word}, column, order);
}

jf_value jf_laplacian(jf_graph *g, jf_value u, int count, const jf_value *xs) {
    ENTER_BUILDER(g, NO_VALUE);
    if (count < 1 || !xs)
        graph_fail(g, JF_ERROR_ARGUMENT, "laplacian: there is no variable");
    Ref value = builder_operand(g, "laplacian", u), all = NO_REF;
    int order = next_order(g, "laplacian", value, 2);
    Directions directions = {0};
    for (int i = 0; i < count; i++) {
        Ref columns = builder_operand(g, "laplacian", xs[i]);
        add_directions(g, "laplacian", columns, &directions);
        all = i ? concat(g, all, columns, 1) : columns;
    }
    Word word = EMPTY_WORD;
    FOR_EACH (direction, directions) {
        if (row_derivative(g, "laplacian", *direction, value) == NO_REF)
            require_computed_from(g, "laplacian", value, word_at(g, *direction).variable);
        word = word_product(g, word, *direction);
    }
    word = word_laplacian(g, word);
    Ref result = tangent(g, word, value);
    return leave_with(g, DERIVATIVE_LAPLACIAN, result, (Jet){value, word}, all, order);
}

jf_value jf_grad(jf_graph *g, jf_value scalar, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref value = builder_operand(g, "grad", scalar), variable = builder_operand(g, "grad", x);
    Shape shape = shape_of(g, value);
    if (shape_span(g, shape, 0, shape.rank) != DIM_ONE)
        graph_fail(g, JF_ERROR_SHAPE, "grad: the value must be a scalar, not %s",
                   shape_text(g, shape, NULL).chars);
    if (!variable_of(g, variable))
        graph_fail(g, JF_ERROR_GRAPH, "grad: the variable must be an input, a draw or a param");
    int order = next_order(g, "grad", value, 1);
    Ref result;
    gradients(g, value, &variable, 1, &result);
    if (result == NO_REF)
        require_computed_from(g, "grad", value, variable);
    return leave_with(g, DERIVATIVE_GRAD, result, (Jet){value}, variable, order);
}
