/* Which nodes count as derivatives. */
#include "common/formula.h"

#include "ir/function.h"

typedef struct {
    Graph *g;
    unsigned derived[OP_COUNT], written[OP_COUNT]; /* how many nodes of each op */
} Census;

static jf_status count_marks(void *context) {
    Census *census = context;
    Graph *g = census->g;
    Ref value = graph_find(g, "y");
    Assignment assignment = {output_variable(g, "y", value), value};
    const Function *function = function_create(g, &assignment, 1, NULL);
    FOR_EACH (ref, function->nodes)
        (is_derivative(g, *ref) ? census->derived : census->written)[op_of(g, *ref)]++;
    return JF_OK;
}

/* Of y, in a copy of the graph and after its rewrites. */
static Census census_of(const char *text) {
    Graph *original = formula_graph(text);
    Census census = {0};
    assert_ok(graph_copy(&census.g, original));
    assert_ok(graph_try(census.g, count_marks, &census));
    jf_graph_destroy(census.g);
    jf_graph_destroy(original);
    return census;
}

static void marks_survive_copies_and_rewrites(void **state) {
    (void)state;
    Census forward = census_of("input x[N, 1]\ny = d(sin(x**3), x) - x");
    assert_int_equal(forward.derived[OP_COS], 1);
    assert_int_equal(forward.written[OP_SUB], 1);
    assert_int_equal(forward.written[OP_MUL], 2); /* x**3, which shares x * x with the slope */
    assert_int_equal(forward.derived[OP_MUL], 2);

    Census reverse =
        census_of("input x[N, 20, 4]\nparam W[4, 4] = 1\ny = grad(sum(sin(x**2 @ W)), W)");
    assert_int_equal(reverse.written[OP_MATMUL], 1);
    assert_int_equal(reverse.derived[OP_MATMUL], 1);
    assert_int_equal(reverse.derived[OP_COS], 1);
    assert_int_equal(reverse.derived[OP_VARIABLE], 0);
}

static void what_the_user_also_writes_is_the_users(void **state) {
    (void)state;
    assert_int_equal(census_of("input x[N, 1]\ny = d(sin(x), x) + cos(x)").written[OP_COS], 1);
    assert_int_equal(census_of("input x[N, 1]\ny = cos(x) + d(sin(x), x)").written[OP_COS], 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(marks_survive_copies_and_rewrites),
                                       cmocka_unit_test(what_the_user_also_writes_is_the_users)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
