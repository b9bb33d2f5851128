/* Each fold and simplification, where it fires and where it must not. */
#include "common/formula.h"

#include "ir/function.h"
#include "support/integer.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *expression;
    const char *operations; /* those that remain, in order, without leaves */
} Rewrite;

typedef struct {
    Graph *g;
    char operations[256];
} Listing;

static jf_status list_operations(void *context) {
    Listing *listing = context;
    Graph *g = listing->g;
    Ref value = graph_find(g, "result");
    Assignment assignment = {output_variable(g, "result", value), value};
    const Function *function = function_create(g, &assignment, 1, NULL);
    char *end = listing->operations;
    FOR_EACH (ref, function->nodes)
        if (op_info[op_of(g, *ref)].arity > 0)
            end +=
                sprintf(end, "%s%s", *listing->operations ? " " : "", op_info[op_of(g, *ref)].name);
    return JF_OK;
}

static void check_rewrites(const Rewrite *rewrites, int count) {
    for (const Rewrite *rewrite = rewrites; rewrite < rewrites + count; rewrite++) {
        char text[512];
        snprintf(text, sizeof text,
                 "input x[N, 4]\ninput y[N, 4]\ninput t[N, 1]\ninput s\n"
                 "input small[N, 2, 2]\ninput large[N, 20, 20]\ninput W[20, 2]\n"
                 "input columns[20, N]\nparam P[3, 20] = 0\nunused = erf(x)\nresult = %s\n",
                 rewrite->expression);
        Listing listing = {formula_graph(text), ""};
        assert_ok(graph_try(listing.g, list_operations, &listing));
        jf_graph_destroy(listing.g);
        if (strcmp(listing.operations, rewrite->operations) != 0)
            fail_msg("%s leaves \"%s\", not \"%s\"", rewrite->expression, listing.operations,
                     rewrite->operations);
    }
}

#define REWRITES(name, ...)                              \
    static void name(void **state) {                     \
        static const Rewrite rewrites[] = {__VA_ARGS__}; \
        (void)state;                                     \
        check_rewrites(rewrites, COUNT_OF(rewrites));    \
    }

// clang-format off
REWRITES(constants_fold,
    {"sin(2 * pi) + 1", ""},
    {"(2 * pi) * x", "mul"},
    {"2 * (pi * x)", "mul mul"})

REWRITES(identities_vanish,
    {"--x", ""}, {"x - 0", ""}, {"1 * x * 1", ""}, {"x / 1", ""}, {"x**1", ""})

REWRITES(signs_move_into_sums,
    {"x + -y", "sub"}, {"-x + y", "sub"}, {"x - -y", "add"},
    {"-1 * x", "neg"}, {"x * -1", "neg"},
    {"-x - y", "neg sub"})

REWRITES(no_fold_loses_a_nan_or_the_sign_of_zero,
    {"x + 0", "add"}, {"x - -0", "sub"}, {"0 - x", "sub"}, {"0 * x", "mul"},
    {"x - x", "sub"}, {"x / x", "div"}, {"1 / x", "div"}, {"x == x", "equal"})

REWRITES(equal_values_are_made_once,
    {"sin(x) * sin(x)", "sin mul"},
    {"(x + y) / (y + x)", "add div"},
    {"(x - y) / (y - x)", "sub sub div"},
    {"x[:, :1] + x[:, 0:1]", "slice add"},
    {"x[:, :1] + x[:, 1:2]", "slice slice add"})

REWRITES(views_that_move_nothing_vanish,
    {"x.T.T", ""}, {"x.T", "transpose"},
    {"reshape(reshape(x, [-1]), [-1, 4])", ""}, {"reshape(reshape(x, [-1]), [-1, 2])", "reshape"},
    {"x[:, 0:9]", ""}, {"x[0:]", ""}, {"x[:, ::-1]", "slice"}, {"x[:9]", "slice"},
    {"sum(t, axis=1, keepdims=True)", ""}, {"sum(t, axis=0)", "sum"})

REWRITES(markers_are_dropped,
    {"stop_gradient(x)", ""}, {"d(sin(t), t)", "cos"})

REWRITES(a_mean_is_a_sum,
    {"mean(x)", "sum to_real div"})

REWRITES(small_powers_are_products,
    {"x**2", "mul"}, {"x**5", "mul mul mul"}, {"x**-2", "mul div"}, {"x**0.5", "sqrt"},
    {"x**0", "broadcast"},
    {"x**17", "pow"}, {"x**1.5", "pow"}, {"x**s", "pow"})

REWRITES(work_on_scalars_is_not_done_for_each_row,
    {"exp(d(s * t, t))", "exp broadcast"},
    {"exp(s * t)", "mul exp"})

REWRITES(stacks_of_small_matrices_stay_row_local,
    {"small @ small", "reshape reshape mul sum"},
    {"(small[:, None] - small) @ small", "reshape sub broadcast reshape reshape mul sum"},
    {"large @ large", "matmul"},
    {"large[:, :1] @ W", "slice reshape matmul reshape"},
    {"large @ W", "reshape matmul reshape"})

REWRITES(rows_on_two_axes_become_one,
    {"tanh(sin(large) @ W + s) @ W.T", "transpose reshape sin matmul add tanh matmul reshape"},
    {"sum(exp(large @ W), axis=[0, 1])", "reshape matmul exp sum"},
    {"sum(large @ W, axis=1)", "reshape matmul reshape sum"},
    {"(large @ W)[:, 1:]", "reshape matmul reshape slice"},
    {"sum(exp(large), axis=2)", "exp sum"})

REWRITES(points_that_are_columns_become_rows,
    {"tanh(P @ columns).T", "transpose transpose matmul tanh"},
    {"tanh(P @ W).T", "transpose transpose matmul tanh"},
    {"tanh(W.T @ P.T)", "transpose transpose matmul tanh"},
    {"tanh(x.T @ y).T", "transpose matmul tanh transpose"})

REWRITES(a_zero_derivative_is_absent,
    {"d(sin(t) + y, t)", "cos broadcast"},
    {"d(floor(t) * y, t)", "broadcast"})
// clang-format on

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_fold),
        cmocka_unit_test(identities_vanish),
        cmocka_unit_test(signs_move_into_sums),
        cmocka_unit_test(no_fold_loses_a_nan_or_the_sign_of_zero),
        cmocka_unit_test(equal_values_are_made_once),
        cmocka_unit_test(views_that_move_nothing_vanish),
        cmocka_unit_test(markers_are_dropped),
        cmocka_unit_test(a_mean_is_a_sum),
        cmocka_unit_test(small_powers_are_products),
        cmocka_unit_test(work_on_scalars_is_not_done_for_each_row),
        cmocka_unit_test(stacks_of_small_matrices_stay_row_local),
        cmocka_unit_test(rows_on_two_axes_become_one),
        cmocka_unit_test(points_that_are_columns_become_rows),
        cmocka_unit_test(a_zero_derivative_is_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
