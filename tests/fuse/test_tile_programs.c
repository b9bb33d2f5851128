/* The work that a tile program saves, and where it must not try to. */
#include "fuse/spy.h"

#include <stdio.h>
#include <string.h>

static Subject subject_of(const char *formula) {
    static char text[400];
    snprintf(text, sizeof text,
             "input x[N, 16]\ninput z[N, 16]\ninput p[N, 2]\nparam B[2, 16] = 1\n"
             "param W[16, 16] = 1\nparam V[16, 16] = 1\ny = %s\noutput y\n",
             formula);
    return (Subject){text, .rows = 100};
}

static PlanFacts plan_of(const char *formula) { return subject_plan(subject_of(formula)); }

static void matmuls_by_the_same_weights_are_stacked(void **state) {
    (void)state;
    assert_int_equal(plan_of("(x @ W) * (z @ W)").tallest_stack, 2);
    assert_true(plan_of("laplacian(tanh(tanh(p @ B) @ W), p)").tallest_stack >= 4);
    assert_int_equal(plan_of("(x @ W) * (x @ V)").tallest_stack, 1);
    assert_int_equal(plan_of("(x @ W) * (z @ W.T)").tallest_stack, 1);
}

static void the_terms_of_a_gradient_share_one_sum(void **state) {
    (void)state;
    assert_int_equal(plan_of("grad(sum((x @ W) * (z @ W)), W)").most_outer_pairs, 2);
    assert_int_equal(plan_of("grad(sum(tanh(x @ W)), W)").most_outer_pairs, 1);
    /* Here a term is needed alone. */
    assert_true(plan_of("(x.T @ z + z.T @ z) * (x.T @ z)").most_outer_pairs <= 1);
}

static void a_shallow_matmul_becomes_multiply_adds(void **state) {
    (void)state;
    PlanFacts shallow = plan_of("tanh(p @ B)");
    assert_int_equal(shallow.matmuls + shallow.regions[REGION_MATMUL], 0);
    assert_int_equal(plan_of("tanh(x @ W)").matmuls, 1);
}

static void ranges_of_columns_stay_in_the_tile(void **state) {
    (void)state;
    assert_int_equal(plan_of("concat([tanh(p @ B), x])[:, 8:24] @ W").workspace_bytes, 0);
    assert_int_equal(plan_of("tanh(x @ W)[:, 2:14]").workspace_bytes, 0);
}

static void a_skip_from_joined_features_splits_no_layer(void **state) {
    (void)state;
    char *text = subject_dump(
        (Subject){
            "input p[N, 2]\nparam B[2, 16] = 1\nparam W[32, 32] = 1\nparam V[32, 32] = 1\n"
            "e = concat([sin(p @ B), cos(p @ B)])\ny = (tanh(e @ W) + 0.5 * e) @ V\noutput y\n",
            .rows = 100},
        JF_DUMP_TILE);
    assert_non_null(strstr(text, "phase 2: 1 x @ V"));
    jf_free(text);
}

static int calls_of(const char *function, const char *formula) {
    char *source = subject_dump(subject_of(formula), JF_DUMP_CUDA);
    *strstr(source, "// ---- Helpers") = '\0';
    int calls = 0;
    for (const char *at = strstr(source, "__global__"); (at = strstr(at, function)); at++)
        calls++;
    jf_free(source);
    return calls;
}

static void sine_and_cosine_of_one_angle_are_one_call(void **state) {
    (void)state;
    static const char *const formulas[] = {"sin(x @ W) * cos(x @ W)",
                                           "d(sin(p @ B), p[:, 0:1]) * sin(p @ B)"};
    for (int i = 0; i < COUNT_OF(formulas); i++) {
        assert_int_equal(calls_of("sine_cosine(", formulas[i]), 1);
        assert_int_equal(calls_of("_sin(", formulas[i]) + calls_of("_cos(", formulas[i]), 0);
    }
    assert_int_equal(calls_of("sine_cosine(", "sin(x @ W) * cos(z @ W)"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matmuls_by_the_same_weights_are_stacked),
        cmocka_unit_test(the_terms_of_a_gradient_share_one_sum),
        cmocka_unit_test(a_shallow_matmul_becomes_multiply_adds),
        cmocka_unit_test(ranges_of_columns_stay_in_the_tile),
        cmocka_unit_test(a_skip_from_joined_features_splits_no_layer),
        cmocka_unit_test(sine_and_cosine_of_one_angle_are_one_call)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
