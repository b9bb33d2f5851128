/* Laplacians over many columns, whose first derivatives are one value with an axis of directions.
 */
#include "common/formula.h"

#include "ir/autodiff/derivative.h"
#include "ir/function.h"
#include "support/integer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* `copies` is the same operator in two halves, each too small for a stack. */
static const char declarations[] =
    "D = %d\ndraw x[%s, D] = uniform(-0.9, 0.9)\ndraw t[%s, 1] = uniform(0.1, 0.9)\n"
    "param A[D, 7] = normal(0, 0.4)\nparam B[7, 7] = normal(0, 0.4)\nparam s = 0.8\n"
    "param C[7, 1] = normal(0, 1)\nparam E[3, 7, 7] = normal(0, 0.4)\nparam v[D] = uniform(1, 2)\n"
    "param wide[2 * D + 1, 7] = normal(0, 0.3)\nh = tanh(x @ A + s)\nnet(z) = tanh(tanh(z) @ B) @ "
    "C\n"
    "bump = 1\nfor i in range(D):\n    bump = bump * (1 - s * x[:, i:i+1]**2)\n"
    "stacked(f) = laplacian(f, x)\ncopies(f) = laplacian(f, x[:, :9]) + laplacian(f, x[:, "
    "9:])\n%s\n";

static const char *const fields[] = {
    "net(x @ A)",
    "sin(3 * sin(x @ A @ B) @ B) + gelu(h @ B) * sigmoid(x @ A) / (2 + softplus(h))",
    "net(sin(s * x) @ A) + net((x - v) / v @ A) + sum(exp(x * v), axis=1, keepdims=True)**2",
    "net(concat([sin(x), t, cos(x * t)]) @ wide) + net(tanh(concat([t, x, s * x])) @ wide)",
    "net(concat([h, x]) @ wide[:D + 7]) + net(x[:, ::-1] @ A) + net(x[:, 1:] @ A[1:])",
    "net(x @ A) * bump + mean(x**3, axis=1, keepdims=True) * x[:, 4:5]",
    "x * net(x @ A) + sin(s * x) * x[:, ::-1] + x[:, :1] * x + tanh(v * x) * exp(x)",
    "net(x[:, 2:3] @ A[:1]) * net(x[:, 3:4] @ A[1:2]) * cos(sum(x, axis=1, keepdims=True))",
    "x[:, 0] * max(h, axis=1)**2 + min(x, axis=1) * mean(h**2, axis=1) + sin(x[:, 1] * s)",
    "where(h > 0, h**3, exp(h) * t) + arctan2(h, x[:, :7]) + (2 + h)**h + (1 + exp(h))**-2",
    "(C.T @ tanh(B @ tanh(A.T @ x.T))).T",
    ("sum(tanh(h @ E), axis=0) * transpose(sin(transpose(h[:, None] * B, [2, 0, 1])), [1, 2, "
     "0])[:, 0]"),
    "sin((h[:, :, None] @ h[:, None, :]) @ B)[:, 2:] @ (t[:, None] * C)",
    "reshape(tanh((sin(x)[:, :, None] * h[:, None, :]) @ B), [x.shape[0], -1])[:, 3:40]",
    "d(net(x @ A * t), t) + d(net(x @ A), x[:, 1:2]) * grad(sum(net(x @ A)), x)[:, :1]",
    /* Zeros that meet infinities. */
    "net(x @ A) * where(x[:, :1] > 0, sqrt(x[:, :1]), 0) + relu(h)**1.5 @ C",
    ("sum(where(x > 0, log(s * x), 0), axis=1, keepdims=True) * net(sqrt(concat([x + 1, x + 2, 0 * "
     "t])) @ wide)"),
    "sigmoid(exp(900 * x[:, :1]) * (2 + h)) + 1 / (1 + exp(900 * h))",
};

static const char *text_of(int columns, const char *rows, const char *rest) {
    static char text[3000];
    snprintf(text, sizeof text, declarations, columns, rows, rows, rest);
    return text;
}

/* Both operators, and the gradients of a function of each, on the interpreter. */
static void check_against_copies(const char *rows, const char *use) {
    char rest[1200];
    snprintf(rest, sizeof rest,
             "r(lap) = %s\ngap(a, b) = sum(abs(a - b)) / (1 + sum(abs(b)))\n"
             "score(a) = sum(arctan(a)) + 0 * (s + sum(A) + sum(v) + sum(wide))\n"
             "a = r(stacked)\nb = r(copies)\nby(p) = gap(grad(score(a), p), grad(score(b), p))\n"
             "error = gap(a, b) + by(A) + by(s) + by(v) + by(wide) + by(x)\n"
             "norm = sum(abs(b))\noutput error, norm",
             use);
    jf_program *program =
        formula_program(NULL, text_of(18, rows, rest), (jf_options){.dtype = JF_F64});
    double error = formula_result(program, "error");
    if (!(error < 1e-11) || !(formula_result(program, "norm") > 0))
        fail_msg("%s on %s rows is off by %g", use, rows, error);
    jf_program_destroy(program);
}

static void a_stack_agrees_with_copies(void **state) {
    (void)state;
    for (int i = 0; i < COUNT_OF(fields); i++) {
        char use[300];
        snprintf(use, sizeof use, "lap(%s)", fields[i]);
        check_against_copies("4", use);
        if (i < 6 || i == 10)
            check_against_copies("1", use);
    }
}

static void a_stacked_laplacian_has_derivatives(void **state) {
    (void)state;
    check_against_copies("3", "d(lap(net(x @ A * t)), t, x[:, 2:3])");
    check_against_copies("3", "lap(lap(net(sin(x) @ A)))");
    check_against_copies("3", "laplacian(lap(net(x @ A * t)), x[:, :2], t)");
}

static void check_no_error(const char *rest) {
    jf_program *program =
        formula_program(NULL, text_of(18, "4", rest), (jf_options){.dtype = JF_F64});
    assert_true(formula_result(program, "error") < 1e-11);
    jf_program_destroy(program);
}

#define GAP                                       \
    "off(a, b) = sum(abs(a - b)) / sum(abs(b))\n" \
    "gap(a, b) = off(a, b) + off(grad(sum(a**2), A), grad(sum(b**2), A))\n"

static void directions_may_be_some_columns_or_several_arrays(void **state) {
    (void)state;
    check_no_error(GAP "u = net(sin(2 * x - v) / v @ A)\nw = net(concat([x, t]) @ wide[:D + 1] + "
                       "concat([t, x]) @ wide[D:]) * h\n"
                       "error = gap(laplacian(u, x[:, 1:]) + laplacian(u, x[:, :1]), copies(u))"
                       " + gap(laplacian(w, t, x), copies(w) + d(w, t, t)) + gap(laplacian(u, x, "
                       "x), 2 * copies(u))\noutput error");
}

static void a_gradient_is_a_stack_too(void **state) {
    (void)state;
    check_no_error(
        GAP "u = net(sin(x) @ A * t) * bump\n"
            "halves = concat([gradient(u, x[:, :9]), gradient(u, x[:, 9:])])\n"
            "error = gap(gradient(u, x), halves) + gap(gradient(u, -x[:, ::-1]), -halves[:, ::-1])"
            " + gap(d(gradient(u, concat([x, t])), t), d(concat([halves, d(u, t)]), t))\n"
            "output error");
}

typedef struct {
    Graph *g;
    int nodes, matmuls, stacks;
    int strays; /* operations that no fused form of a stack has */
} Census;

static bool is_stack(const Graph *g, Ref ref) {
    Shape shape = shape_of(g, ref), x = shape_of(g, graph_find(g, "x"));
    return shape.rank == 3 && shape.dims[0] == x.dims[0] && shape.dims[1] == x.dims[1];
}

static jf_status take_census(void *context) {
    Census *census = context;
    Graph *g = census->g;
    Ref value = graph_find(g, "y");
    const Function *function =
        function_create(g, &(Assignment){output_variable(g, "y", value), value}, 1, NULL);
    census->nodes = function->nodes.count;
    census->strays = function->nodes.count != function->plain->nodes.count;
    FOR_EACH (ref, function->nodes) {
        Op op = op_of(g, *ref);
        Shape shape = shape_of(g, *ref);
        census->matmuls += op == OP_MATMUL;
        census->stacks += is_stack(g, *ref);
        census->strays +=
            is_stack(g, *ref) && (shape.dims[2] == shape.dims[1] || op == OP_TRANSPOSE ||
                                  op == OP_SLICE || op == OP_PAD || op == OP_CONCAT);
    }
    return JF_OK;
}

static Census census_of(int columns, const char *field) {
    char rest[400];
    snprintf(rest, sizeof rest, "y = grad(mean(stacked(%s)**2), %s)", field,
             strstr(field, "wide") ? "wide" : "A");
    static char text[3100];
    snprintf(text, sizeof text, "size N = 5\n%s", text_of(columns, "N", rest));
    Census census = {formula_graph(text)};
    assert_ok(graph_try(census.g, take_census, &census));
    jf_graph_destroy(census.g);
    return census;
}

static void the_graph_does_not_grow_with_the_directions(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        Census few = census_of(17, fields[i]), many = census_of(256, fields[i]);
        assert_int_equal(many.nodes, few.nodes);
        assert_true(many.stacks > 0);
        assert_int_equal(many.strays, 0);
    }
    const char *slopes = "t * sum(gradient(net(x @ A), x)**2, axis=1, keepdims=True) + net(x @ A)";
    assert_int_equal(census_of(17, slopes).nodes, census_of(100, slopes).nodes);
    assert_int_equal(census_of(16, fields[0]).stacks, 0);
    /* Forward 1 + 3 + 1, backward 1 + 3, and one for A itself, whose slopes need none. */
    assert_int_equal(census_of(100, fields[0]).matmuls, 10);
}

/* One hidden layer then needs no value for each point and direction. */
static void a_column_for_time_leaves_the_first_slopes_weights(void **state) {
    (void)state;
    Census census = {formula_graph(
        "input X[N, 21]\nx = X[:, :20]\nparam scale[21] = 1\nu = mlp([21, 8, 1], tanh)\n"
        "y = grad(mean(laplacian(u((2 * X - 1) / scale), x)**2), u_W0)")};
    assert_ok(graph_try(census.g, take_census, &census));
    assert_int_equal(census.stacks, 0);
    jf_graph_destroy(census.g);
}

static void sliced_columns_cost_a_few_nodes_each(void **state) {
    (void)state;
    Census few = census_of(50, fields[5]), many = census_of(100, fields[5]);
    assert_in_range(many.nodes - few.nodes, 50, 50 * 30);
    assert_int_equal(many.strays, 0);
}

static void mistakes_are_still_named(void **state) {
    (void)state;
    const char *const cases[][2] = {{"stacked(h * mean(h))", "mixes rows, in mean"},
                                    {"stacked(h.T)", "first axis is not theirs"},
                                    {"laplacian(h, x, t)", "never computed from t"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char rest[100];
        snprintf(rest, sizeof rest, "y = %s", cases[i][0]);
        jf_graph *g;
        const char *text = text_of(20, "4", rest);
        assert_fails(jf_graph_parse(&g, text, strlen(text), "test.jf"), JF_ERROR_GRAPH,
                     cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_agrees_with_copies),
        cmocka_unit_test(a_stacked_laplacian_has_derivatives),
        cmocka_unit_test(directions_may_be_some_columns_or_several_arrays),
        cmocka_unit_test(a_gradient_is_a_stack_too),
        cmocka_unit_test(the_graph_does_not_grow_with_the_directions),
        cmocka_unit_test(a_column_for_time_leaves_the_first_slopes_weights),
        cmocka_unit_test(sliced_columns_cost_a_few_nodes_each),
        cmocka_unit_test(mistakes_are_still_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
