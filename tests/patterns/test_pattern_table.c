/* Each row of the pattern table: what it makes of a graph, and where it must leave one alone. */
#include "common/backends.h"
#include "common/formula.h"
#include "common/ulps.h"

#include "fuse/patterns/table.h"
#include "support/integer.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    Graph *g;
    const Function *function;
} Rewritten;

static jf_status rewrite_y(void *context) {
    Rewritten *result = context;
    Graph *g = result->g;
    Ref value = graph_find(g, "y");
    Assignment assignment = {output_variable(g, "y", value), value};
    result->function = apply_patterns(g, function_create(g, &assignment, 1, NULL));
    return JF_OK;
}

static Rewritten rewritten(const char *formula) {
    char text[600];
    snprintf(text, sizeof text,
             "input x[N, 1]\ninput t[N, 1]\ninput p[N, 3]\nparam A[1, 16] = 1\nparam B[3, 16] = 1\n"
             "param W[16, 16] = 1\nparam V[16, 1] = 1\ny = %s",
             formula);
    Rewritten result = {formula_graph(text)};
    assert_ok(graph_try(result.g, rewrite_y, &result));
    return result;
}

static int count_of(Op op, const char *formula) {
    Rewritten result = rewritten(formula);
    int count = 0;
    FOR_EACH (ref, result.function->nodes)
        count += op_of(result.g, *ref) == op;
    jf_graph_destroy(result.g);
    return count;
}

static void a_layers_slopes_come_from_its_result(void **state) {
    (void)state;
    assert_int_equal(count_of(OP_EXP, "d(tanh(x @ A) @ V, x, x)"), 0);
    assert_int_equal(count_of(OP_EXP, "grad(sum(sigmoid(x @ A) @ V), A)"), 0);
    assert_int_equal(count_of(OP_EXP, "d(tanh(x @ A), x, x)"), 1);
    assert_int_equal(count_of(OP_SURROGATE, "d(tanh(x @ A), x, x)"), 0);
}

/* By node: whether it is computed from a node of that op. */
static bool *dependents_of(const Function *function, Op source) {
    const Graph *g = function->graph;
    bool *depends = test_calloc((size_t)g->nodes.count, sizeof(bool));
    FOR_EACH (ref, function->nodes) {
        depends[*ref] = op_of(g, *ref) == source;
        for (int i = 0; i < op_info[op_of(g, *ref)].arity; i++)
            depends[*ref] |= depends[operand_of(g, *ref, i)];
    }
    return depends;
}

static void the_backward_pass_reads_no_preactivation(void **state) {
    (void)state;
    static const char *const formulas[] = {
        "grad(sum(abs(d(tanh(tanh(x @ A) @ W) @ V, x, x))), A)",
        "grad(sum(abs(d(tanh(tanh(x @ A) @ W) @ V, x, x, x))), A)",
        "grad(sum(abs(laplacian(tanh(tanh(p @ B) @ W) @ V, p))), B)",
        "grad(sum(abs(d(sigmoid(sigmoid(x @ A) @ W) @ V, x, x))), A)"};
    for (int f = 0; f < COUNT_OF(formulas); f++) {
        Rewritten result = rewritten(formulas[f]);
        const Graph *g = result.g;
        bool *backward = dependents_of(result.function, OP_SIGN); /* the slope of abs */
        int channels = 0;
        FOR_EACH (z, result.function->nodes) {
            if (op_of(g, *z) != OP_MATMUL || operand_of(g, *z, 1) != graph_find(g, "W"))
                continue;
            channels++;
            FOR_EACH (user, result.function->nodes)
                for (int i = 0; backward[*user] && i < op_info[op_of(g, *user)].arity; i++)
                    assert_int_not_equal(operand_of(g, *user, i), *z);
        }
        assert_true(channels >= 3);
        test_free(backward);
        jf_graph_destroy(result.g);
    }
}

static void fourier_features_count_in_half_turns(void **state) {
    (void)state;
    const char *features = "concat([sin(2 * pi * (p @ B)), cos(2 * pi * (p @ B))])";
    assert_int_equal(count_of(OP_SINPI, features), 1);
    assert_int_equal(count_of(OP_COSPI, features), 1);
    assert_int_equal(count_of(OP_SIN, features) + count_of(OP_COS, features), 0);
    assert_int_equal(count_of(OP_SINPI, "sin(3 * x) + cos(3 * x)"), 0);
    assert_int_equal(count_of(OP_SINPI, "sin(pi * x) + cos(pi * t)"), 0);
}

static long double sine_of_half_turns(long double x) {
    long double r = remainderl(x, 2);
    return sinl((r > 0.5L ? 1 - r : r < -0.5L ? -1 - r : r) * acosl(-1));
}

/* Without the row, the rounding of pi * x alone would be off by far more. */
static void fourier_features_are_accurate_for_any_angle(void **state) {
    enum { SAMPLES = 4001 };
    static double x[SAMPLES], y[2 * SAMPLES];
    for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
        for (int i = 0; i < SAMPLES; i++)
            x[i] = hard_argument(i, dtype);
        jf_program *program = formula_program(
            *state, "input x[N, 1]\ny = concat([sin(pi * x), cos(pi * x)])\noutput y",
            (jf_options){.dtype = dtype});
        assert_ok(jf_program_set(program, "x", JF_F64, x, SAMPLES));
        assert_ok(jf_program_run(program));
        assert_ok(jf_program_get(program, "y", JF_F64, y, COUNT_OF(y)));
        jf_program_destroy(program);
        for (int i = 0; i < COUNT_OF(y); i++) {
            long double turns = x[i / 2];
            long double exact =
                sine_of_half_turns(i % 2 ? 0.5L - fabsl(remainderl(turns, 2)) : turns);
            if (y[i] != exact && !(ulps_between(y[i], exact, dtype) <= 4))
                fail_msg("column %d is %a at %a, not %La", i % 2, y[i], x[i / 2], exact);
        }
    }
}

static void one_columns_derivative_needs_no_matmul(void **state) {
    (void)state;
    assert_int_equal(count_of(OP_MATMUL, "d(sin(p @ B), p[:, 1:2])"), 1);
    assert_int_equal(count_of(OP_MATMUL, "d(sin(concat([x, t**2, x]) @ B), t)"), 1);
    assert_int_equal(count_of(OP_MATMUL, "d(sin(concat([x, t, x**2]) @ B), x)"), 2);
}

static void a_bias_starts_its_matmuls_sum(void **state) {
    (void)state;
    const char *layer = "tanh(tanh(p @ B) @ W + A)";
    assert_int_equal(count_of(OP_ADD_BIAS, layer), 1);
    assert_int_equal(count_of(OP_ADD, layer), 0);
    assert_int_equal(count_of(OP_ADD_BIAS, "tanh(p @ B + A) * (p @ B)"), 0); /* needed without it */
    assert_int_equal(count_of(OP_ADD_BIAS, "tanh(p @ B + x)"), 0);
}

static void derivatives_and_polynomials_are_contracted(void **state) {
    (void)state;
    assert_int_equal(count_of(OP_FMA, "d(sin(x) * exp(x), x)"), 1);
    assert_int_equal(count_of(OP_FNMA, "d(tanh(x @ A) @ V, x)"), 1);
    assert_int_equal(count_of(OP_FMA, "((2 * x + 3) * x + 4) * x + 5"), 2);
    assert_int_equal(count_of(OP_FMS, "(x * x - 0.01) * x"), 0);
    assert_int_equal(count_of(OP_FMA, "x * t + x"), 0);
    assert_int_equal(count_of(OP_FMS, "x * x - t * t") + count_of(OP_FNMA, "x * x - t * t"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_layers_slopes_come_from_its_result),
        cmocka_unit_test(the_backward_pass_reads_no_preactivation),
        cmocka_unit_test(fourier_features_count_in_half_turns),
        compiling_backend_tests(fourier_features_are_accurate_for_any_angle),
        cmocka_unit_test(one_columns_derivative_needs_no_matmul),
        cmocka_unit_test(a_bias_starts_its_matmuls_sum),
        cmocka_unit_test(derivatives_and_polynomials_are_contracted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
