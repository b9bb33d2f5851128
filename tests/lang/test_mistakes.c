/* Each mistake gets its place, its cause and, where there is one, a hint. */
#include "lang/reading.h"

#include <stdio.h>
#include <string.h>

static void a_message_quotes_the_line(void **state) {
    (void)state;
    assert_refused("input x\r\n\ty = x^2 # caf\xc3\xa9\x1b\r\n", JF_ERROR_SYNTAX, "");
    assert_string_equal(jf_last_error(), "t.jf:2:7: unexpected '^'\n"
                                         "     y = x^2 # caf\xc3\xa9?\n"
                                         "          ^\n"
                                         "hint: write a power with **, as in x**2");
}

static void a_mistake_in_a_function_names_its_calls(void **state) {
    (void)state;
    assert_refused("f(a) = a + [1, 2]\ng(a) = f(a)\ny = g([1, 2, 3])", JF_ERROR_SHAPE, "");
    assert_string_equal(jf_last_error(), "t.jf:1:10: add: [3] and [2] do not broadcast\n"
                                         "    f(a) = a + [1, 2]\n"
                                         "             ^\n"
                                         "in f, called at line 2, column 8\n"
                                         "in g, called at line 3, column 5");
}

static void a_long_line_is_cut_around_the_caret(void **state) {
    (void)state;
    char text[1000];
    snprintf(text, sizeof text, "y = %0400d + ? + %0400d", 1, 1);
    assert_refused(text, JF_ERROR_SYNTAX, "t.jf:1:408: unexpected '?'\n    ...000");
    const char *quoted = strchr(jf_last_error(), '\n'), *caret = strchr(quoted + 1, '\n');
    assert_int_equal(strchr(quoted, '?') - quoted, strchr(caret, '^') - caret);
    assert_in_range(caret - quoted, 100, 140);
}

static void a_mistake_in_sizes_shows_when_they_are_bound(void **state) {
    (void)state;
    jf_graph *g = graph_of("size N = 2\nsize M = 3\ninput a[N] = 0\ninput b[M] = 0\ny = 2 * a - b");
    Result result;
    assert_fails(try_graph(g, "y", &result), JF_ERROR_SHAPE, "t.jf:5:11: sub: [N=2]");
    jf_graph_destroy(g);
}

/* Each follows the line "input x[N, 1]". */
static const struct {
    const char *text, *start, *hint;
} MISTAKES[] = {
    {"y = 1 \u2212 x", "2:7: unexpected '\u2212'", "type a plain -"},
    {"y = 2 * \u03c0", "2:9: unexpected", "write pi"},
    {"\u03bd = 1", "2:1: unexpected", "a to z"},
    {"y = \xe9", "2:5: unexpected '\u00e9'", "a to z"},
    {"y = \x93NUMPY", "2:5: unexpected byte 0x93", "UTF-8"},
    {"y = 1; z = 2", "2:6: unexpected ';'", "a line of its own"},
    {"y = 2x", "2:5: malformed number", "2 * x"},
    {"y = exp(1j * x)", "2:9: malformed number", "no complex numbers"},
    {"y = 2.5e3i", "2:5: malformed number", "no complex numbers"},
    {"y = 2jet", "2:5: malformed number", "2 * x"},
    {"y = 1.0f", "2:5: malformed number", "no suffix"},
    {"y = 0x1F", "2:5: malformed number", "decimal"},
    {"y = 1e-", "2:5: malformed number", "lacks its digits"},
    {"y = asin(x)", "2:5: asin is not defined", "did you mean arcsin?"},
    {"y = hypot(x, x)", "2:5: hypot is not defined", "hypot(a, b) = sqrt("},
    {"y = argsort(x)", "2:5: argsort is not defined", "not built in"},
    {"y = x[x]", "2:7: take: the indices must be integers; declare them so", ""},
    {"y = x[x > 0]", "2:7: take: the indices must be integers; to select by a condition", ""},
    {"y = x[int(x), None, 0]", "2:21: arrays of indices, and any numbers", "two subscripts"},
    {"y = x[[0, 0], [0, 0, 0]]", "2:15: pick: [2] and [3] do not broadcast", ""},
    {"y = pick(x, [0, 0, 0])", "2:5: pick: from axis 0 on, [N, 1] takes 1 to 2 arrays", ""},
    {"y = conj(x)", "2:5: conj is not defined", "no complex numbers"},
    {"y = gamma * x", "2:5: gamma is not defined", "input gamma[N, 1]"},
    {"net = mlp([1, 1], elu)", "2:19: elu is not defined", "elu(x) = where("},
    {"maximize sum(x)", "2:1: no statement", "minimize -value"},
    {"import numpy as np", "2:1: no statement", "nothing is imported"},
    {"net = mlp([2] + [20] * 4, tanh)", "2:11: the widths must be a list", "neither join nor"},
    {"net = mlp([2, 9] + 3 * [9] + [9, 9, 1], tanh)", "2:28: add: [2] and [3]", "neither join nor"},
    {"y = concat([x] * 2)", "2:12: what concat joins must be a list", "neither join nor"},
    {"y = 1.0D+00", "2:5: malformed number", "with e"},
    {"y = 1,5", "2:6: expected an operator", "1.5"},
    {"y = 2 (x + 1)", "2:7: expected an operator", "needs its *"},
    {"y = x(1 - x)", "2:5: x is not a function", "needs its *"},
    {"y = x if x else 0", "2:7: expected an operator", "where("},
    {"y = x +\n1", "2:8: expected a value, but the line ends", "bracket is open"},
    {"y = x\n  + 1", "3:3: a statement cannot start with '+'", "in ( )"},
    {"y = sin(x\noutput y", "2:8: this '(' is not closed", "before line 3"},
    {"y = [1, (2", "2:9: this '(' is not closed", ""},
    {"y = (x]", "2:7: this ']' does not match the '(' at line 2, column 5", ""},
    {"y = x)", "2:6: this ')' closes nothing", ""},
    {"y = x.mean()", "2:6: only T or shape", "mean(x)"},
    {"y = tahn(x)", "2:5: tahn is not defined", "did you mean tanh?"},
    {"residual = x\ny = resdual", "3:5: resdual is not defined", "did you mean residual?"},
    {"y = X", "2:5: X is not defined", "did you mean x?"},
    {"y = x * t", "2:9: t is not defined", "input t[N, 1]"},
    {"y = np.sin(x)", "2:5: np is not defined", "no prefix"},
    {"f(a) = a + b", "2:12: b is not defined", ""},
    {"f(a) = f(a)", "2:8: f is not defined", "cannot call itself"},
    {"f(a, a) = a", "2:6: two parameters are named a", ""},
    {"minimise sum(x)", "2:1: no statement", "did you mean minimize?"},
    {"x = 1", "2:1: x is already defined, on line 1", ""},
    {"net_b0 = 1\nnet = mlp([1, 1], tanh)", "3:7: net_b0 is already defined", ""},
    {"y = sin + 1", "2:5: this must be a number or an array, not a function", "sin(...)"},
    {"y = sin(x, x)", "2:12: too many arguments", "sin(x)"},
    {"y = where(x, x)", "2:5: where lacks its argument b", "where(condition, a, b)"},
    {"y = sum(x, dim=0)", "2:12: sum has no argument dim", "axis="},
    {"y = sum(x, 0, axis=0)", "2:15: axis is given twice", ""},
    {"y = sum(axis=0, x)", "2:17: an argument without a name", ""},
    {"y = sum(x, axis=0.5)", "2:17: an axis must be a whole number", ""},
    {"y = max(x, x)", "2:12: the second argument of max is an axis", "maximum(a, b)"},
    {"y = concat(x, x)", "2:12: what concat joins must be a list", ""},
    {"y = -[[1, 2], [3]]", "2:6: the elements of this list differ", ""},
    {"y = det(x)", "2:5: det: the last two axes of [N, 1] must be equal", ""},
    {"y = inv(eye(9))", "2:5: inv: the matrices of [9, 9] have more than 8 rows", ""},
    {"y = solve(eye(2), [1, 2, 3])", "2:5: solve: [3, 1] is no right side for [2, 2]", ""},
    {"y = cross(x, [1, 2, 3])", "2:5: cross: the last axes of [N, 1] and [3]", ""},
    {"y = vecdot(x, [1, 2])", "2:5: vecdot: the vectors of [N, 1] and [2] differ", ""},
    {"y = trace(x)", "2:5: trace: [N, 1] is rows of vectors", ""},
    {"y = softmax(x, axis=2)", "2:5: softmax: [N, 1] has no axis 2", ""},
    {"y = norm(x, 2)", "2:13: the norm of a matrix has the order 1", "axis=1"},
    {"y = arange(0, 1, 0)", "2:15: arange: these steps do not reach", ""},
    {"y = gradient(x * [1, 2], x)", "2:5: gradient: [N, 2] is not one number a row", ""},
    {"y = divergence(x * [1, 2], x)", "2:5: divergence: the field [N, 2] needs a column", ""},
    {"y = curl(x, x)", "2:5: curl: the field must be [N, 3] or [N, 2]", ""},
    {"y = hessian(x * mean(x), x)", "2:5: hessian: the way from x mixes rows", ""},
    {"h = sin(x)\ny = laplacian(h * x, h, x)", "3:5: laplacian: the variables must be", ""},
    {"y = x[0, 0, 0]", "2:13: too many indices", ""},
    {"y = x[:, 1]", "2:10: index 1 is outside axis 1", ""},
    {"y = reshape(x, [N / 2, 2])", "2:17: a size must be a constant", "with + - * and //"},
    {"y = x > 0 & x < 1", "2:11: '&' binds more tightly", "(a < b) & (c < d)"},
    {"y = (x > 0) && (x < 1)", "2:14: expected a value", "(a < b) & (c < d)"},
    {"% a comment", "2:1: expected a statement", "starts with #"},
    {"a, b = x", "2:8: what is unpacked needs a fixed number of rows", "columns("},
    {"a, b = columns(x)", "2:8: there are 2 names for 1 elements", ""},
    {"for i in range(N): y = x", "2:16: a range's bound must be a constant", "N = 100"},
    {"for i in range(2):\ny = x", "2:1: this loop has no body", "indent"},
    {"for i in range(2)\n  y = x", "2:18: expected ':'", ""},
    {"for i in range(2): i = 1", "2:20: i is the variable of a loop", ""},
    {"for i in range(2): x = 2 * x\noutput x", "3:8: the name x is already taken", "of its own"},
    {"for i in range(2): y = x\nz = i", "3:5: i is not defined", ""},
    {"for i in range(2): y = x\ny = 1", "3:1: y is already defined", ""},
    {"y = [i for i in range(3) if i]", "2:26: expected 'for' or the closing bracket", ""},
    {"y = [1, i for i in range(3)]", "2:7: expected 'for'", ""},
    {"y = [*3]", "2:7: what * spreads must be a list", ""},
    {"y = reshape(x, [M])", "2:17: M is not defined", ""},
    {"y = mean((x - x[:, 0])**2)", "2:13: sub: [N, 1] and [N]", ""},
    {"input t[N, 1]\ny = d(x, t)", "3:10: d: x was never computed from t", ""},
    {"y = uniform(0, 1)", "2:1: name: a distribution is no value", ""},
    {"input t(N, 1)", "2:8: a shape takes square brackets", ""},
    {"input t[-1, 1]", "2:9: a size cannot be negative", "such as N"},
    {"param W[2, 2]", "2:14: expected '='", "glorot()"},
    {"param W[2] = [1, 2, 3]", "2:7: broadcast: [3] does not fit [2]", ""},
    {"draw b[4, 2] = batch(x)", "2:11: a batch has the sizes of its data", ""},
    {"draw b[4] = 1", "2:6: draw: it needs a distribution", ""},
    {"net = mlp([2, 4], tanh)\ny = net(x)", "3:9: matmul: net takes rows of 2, but these have 1",
     ""},
    {"y = sin(mlp([1, 1], tanh))", "2:9: a network needs a name", "net = mlp"},
    {"net = mlp([1, 0], tanh)", "2:15: a width must be above 0", ""},
    {"net = mlp([1, 1], minimum)", "2:19: the activation must take one argument", ""},
    {"minimize x", "2:10: minimize: it needs a scalar", ""},
    {"minimize sum(x)\ny = loss\nterm a = 1", "4:6: this adds to the loss, which line 3", ""},
    {"output y = x", "2:10: output takes names alone", ""},
    {"freeze x", "2:8: freeze: the value must be a param", ""},
    {"train adamw", "2:7: 'adamw' is no optimizer", "adam, sgd, lbfgs, lm"},
    {"train lm(lr=1)", "2:10: lm has no setting lr", "damping"},
    {"train adam(steps=0)", "2:18: steps must be above 0", ""},
    {"train adam(beta1=1)", "2:18: beta1 must be at least 0 and below 1", ""},
    {"train adam(dtype=f16)", "2:18: 'f16' is no dtype", "f32, f64"},
    {"version 1", "2:9: the version must be the first statement", ""},
};

static void mistakes_are_explained(void **state) {
    (void)state;
    int failures = 0;
    for (size_t i = 0; i < sizeof MISTAKES / sizeof *MISTAKES; i++) {
        char text[200], start[200];
        snprintf(text, sizeof text, "input x[N, 1]\n%s", MISTAKES[i].text);
        snprintf(start, sizeof start, "t.jf:%s", MISTAKES[i].start);
        jf_graph *g;
        const char *error = try_text(&g, text) == JF_OK ? "no error" : jf_last_error();
        const char *hint = strstr(error, "\nhint: ");
        if (strncmp(error, start, strlen(start)) != 0 ||
            !strstr(hint ? hint : "", MISTAKES[i].hint)) {
            print_error("%s\ngives %s\n", MISTAKES[i].text, error);
            failures++;
        }
        jf_graph_destroy(g);
    }
    assert_int_equal(failures, 0);
}

static void a_later_format_is_refused(void **state) {
    (void)state;
    assert_refused("# comment\nversion 2\n$$$", JF_ERROR_SYNTAX, "needs a newer jetfuse");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_quotes_the_line),
        cmocka_unit_test(a_mistake_in_a_function_names_its_calls),
        cmocka_unit_test(a_long_line_is_cut_around_the_caret),
        cmocka_unit_test(a_mistake_in_sizes_shows_when_they_are_bound),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(a_later_format_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
