/* The public builders of derivatives: what may be asked, and of what. */
#include "api/builder.h"
#include "api/directions.h"
#include "ir/autodiff/derivative.h"
#include "ir/autodiff/reach.h"

#include "support/integer.h"

static void require_computed_from(Graph *g, const char *what, Ref u, Ref variable) {
    if (!is_computed_from(g, u, variable))
        graph_fail(g, JF_ERROR_GRAPH, "%s: %s was never computed from %s", what,
                   g->notes.items[u].name ? g->notes.items[u].name : "the value",
                   variable_name(g, variable));
}

static int next_order(Graph *g, const char *what, Ref u, int added) {
    int order = g->notes.items[u].derivative_order + added;
    if (order > JF_MAX_DERIVATIVE_ORDER)
        graph_fail(g, JF_ERROR_LIMIT, "%s: derivatives nest beyond order %d", what,
                   JF_MAX_DERIVATIVE_ORDER);
    return order;
}

/* `x` is so many variables, joined. */
static jf_value leave_with(Graph *g, DerivativeKind kind, Ref result, Jet asked, Ref x, int joined,
                           int order) {
    Ref u = asked.of;
    Shape shape = shape_of(g, kind == DERIVATIVE_GRAD || kind == DERIVATIVE_GRADIENT ? x : u);
    set_deriving(g, true);
    result = result == NO_REF ? filled(g, 0, shape) : reshape(g, result, shape);
    Ref ref = graph_node(
        g, (Node){OP_DERIVATIVE, .operands = {result, u, x}, .axis = joined, .index = kind}, shape);
    set_deriving(g, false);
    g->notes.items[ref].derivative_order = order;
    g->notes.items[ref].jet = asked;
    return builder_leave(g, ref);
}

jf_value derivative_by_column(Graph *g, const char *what, jf_value u, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref value = builder_operand(g, what, u), column = builder_operand(g, what, x);
    int order = next_order(g, what, value, 1);
    Directions directions = {0};
    add_directions(g, what, value, column, &directions);
    if (directions.count != 1)
        graph_fail(g, JF_ERROR_GRAPH,
                   "d: the variable must be one column, such as x[:, 0:1], not %s; for all of "
                   "them, use gradient",
                   shape_text(g, shape_of(g, column), NULL).chars);
    Word word = directions.items[0].word;
    bool negated = directions.items[0].negated;
    Ref result = row_derivative(g, what, word, value);
    if (result == NO_REF)
        require_computed_from(g, what, value, word_at(g, word).variable);
    column = negated ? unary(g, OP_NEG, column) : column;
    jf_value slope = leave_with(g, DERIVATIVE_D, result, (Jet){value, word}, column, 1, order);
    return negated ? jf_neg(g, slope) : slope;
}

jf_value jf_d(jf_graph *g, jf_value u, jf_value x) { return derivative_by_column(g, "d", u, x); }

/* Each direction that `word` is over must lead to `u`, and keep the rows apart. */
static void require_directions(Graph *g, const char *what, Word word, Ref u) {
    Word all = word_at(g, word).directions, rest = all;
    for (int i = 0; rest; rest = word_at(g, rest).rest, i++) {
        bool leads = word_is(g, word, WORD_LAPLACIAN)
                         ? row_derivative(g, what, word_first(g, rest), u) != NO_REF
                         : reaches(reach_of(g, all, u), i);
        if (!leads)
            require_computed_from(g, what, u, word_at(g, rest).variable);
    }
}

jf_value stacked_gradient(Graph *g, jf_value u, jf_value points) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref value = builder_operand(g, "gradient", u), x = builder_operand(g, "gradient", points);
    Directions directions = {0};
    add_directions(g, "gradient", value, x, &directions);
    Word all = EMPTY_WORD;
    bool in_order = true; /* as a word lists them, and so as the stack has them */
    for (int i = directions.count - 1; i >= 0 && in_order; i--) {
        Direction own = directions.items[i];
        in_order = !own.negated && words_commute(g, own.word, directions.items[0].word);
        all = in_order ? word_product(g, own.word, all) : all;
        in_order = in_order && word_first(g, all) == own.word;
    }
    if (!in_order || !takes_stack(g, all, value))
        return builder_leave(g, NO_REF);
    Word word = word_over(g, WORD_STACK, all);
    require_directions(g, "gradient", word, value);
    int order = next_order(g, "gradient", value, 1);
    return leave_with(g, DERIVATIVE_GRADIENT, tangent(g, word, value), (Jet){value, word}, x, 1,
                      order);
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
        add_directions(g, "laplacian", value, columns, &directions);
        all = i ? concat(g, all, columns, 1) : columns;
    }
    Word word = EMPTY_WORD;
    FOR_EACH (direction, directions) {
        if (!words_commute(g, direction->word, directions.items[0].word))
            graph_fail(g, JF_ERROR_GRAPH,
                       "laplacian: the variables must be inputs and draws, or one computed value");
        word = word_product(g, word, direction->word);
    }
    word =
        word_over(g, takes_stack(g, word, value) ? WORD_STACKED_LAPLACIAN : WORD_LAPLACIAN, word);
    require_directions(g, "laplacian", word, value);
    Ref result = tangent(g, word, value);
    return leave_with(g, DERIVATIVE_LAPLACIAN, result, (Jet){value, word}, all, count, order);
}

/* By what `x` is a view of, for the reason that add_directions() gives, and then viewed alike. */
static Ref gradient_through_views(Graph *g, Ref scalar, Ref x) {
    RefList views = {0};
    for (; op_of(g, x) == OP_NEG || (op_is_view(op_of(g, x)) && op_of(g, x) != OP_BROADCAST);
         x = operand_of(g, x, 0))
        PUSH(&g->scratch, views, x);
    Ref result;
    gradients(g, scalar, &x, 1, &result);
    if (result == NO_REF)
        require_computed_from(g, "grad", scalar, x);
    for (int i = views.count - 1; result != NO_REF && i >= 0; i--)
        result = rebuild(g, views.items[i], (Ref[3]){result});
    return result;
}

jf_value jf_grad(jf_graph *g, jf_value scalar, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref value = builder_operand(g, "grad", scalar), variable = builder_operand(g, "grad", x);
    Shape shape = shape_of(g, value);
    if (shape_span(g, shape, 0, shape.rank) != DIM_ONE)
        graph_fail(g, JF_ERROR_SHAPE, "grad: the value must be a scalar, not %s",
                   shape_text(g, shape, NULL).chars);
    if (op_of(g, variable) == OP_CONST || type_of(g, variable) != TYPE_REAL)
        graph_fail(g, JF_ERROR_GRAPH, "grad: the variable is a constant, or discrete");
    int order = next_order(g, "grad", value, 1);
    Ref result = gradient_through_views(g, value, variable);
    return leave_with(g, DERIVATIVE_GRAD, result, (Jet){value}, variable, 1, order);
}
