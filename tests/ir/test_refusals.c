/* What the graph API refuses, and what it then says. */
#include "common/formula.h"

#include <string.h>

static jf_graph *g;

#define X(shape) jf_input(g, "x", shape)
#define Y(shape) jf_input(g, "y", shape)

/* The builders, on a new graph, fail with that status and text. */
#define assert_refused(builders, status, part)          \
    do {                                                \
        g = jf_graph_create();                          \
        builders;                                       \
        assert_fails(jf_graph_status(g), status, part); \
        jf_graph_destroy(g);                            \
    } while (0)

#define assert_misshapen(builders, part) assert_refused(builders, JF_ERROR_SHAPE, part)

static void shape_errors_name_the_operation_and_both_shapes(void **state) {
    (void)state;
    assert_misshapen(jf_add(g, X("N, 2"), Y("3")), "add: [N, 2] and [3] do not broadcast");
    assert_misshapen(jf_sub(g, X("N, 1"), Y("N")), "sub: [N, 1] and [N] would broadcast to [N, N]");
    assert_misshapen(jf_where(g, X("2"), jf_const(g, 1), Y("3")), "where: [2] and [3]");
    assert_misshapen(jf_matmul(g, X("N, 2"), Y("3, 64")), "matmul: [N, 2] by [3, 64]");
    assert_misshapen(jf_matmul(g, X("2, 4, 4"), Y("3, 4, 4")), "matmul: [2, 4, 4] by [3, 4, 4]");
    assert_misshapen(jf_matmul(g, X(""), Y("3")), "matmul: [] by [3]");
    assert_misshapen(jf_concat(g, 2, (jf_value[]){X("2, 3"), Y("4, 3")}, 1),
                     "concat: [2, 3] and [4, 3] differ");
    assert_misshapen(jf_reshape(g, X("2, 3"), "7"), "reshape: [2, 3] does not fit [7]");
    assert_misshapen(jf_reshape(g, X("2, 3"), "-1, 4"), "reshape: [2, 3] does not fit [-1, 4]");
    assert_misshapen(jf_broadcast(g, X("2"), "3"), "broadcast: [2] does not fit [3]");
}

static void axes_and_indices_are_checked(void **state) {
    (void)state;
    assert_misshapen(X("N 3"), "\"N 3\" is not a shape");
    assert_misshapen(jf_reshape(g, X("4"), "-1, -1"), "-1 at most once");
    assert_misshapen(jf_column(g, X("N, 2"), 2), "index 2 is outside axis 1 of [N, 2]");
    assert_misshapen(jf_index(g, X("3"), -2, 0), "[3] has no axis -2");
    assert_misshapen(jf_reduce(g, JF_SUM, X("2, 3"), 2, (int[]){1, -1}, false), "named twice");
    assert_misshapen(jf_transpose(g, X("2, 3"), 1, (int[]){0}), "an order of 1 axes for [2, 3]");
    assert_misshapen(jf_max(g, X("2, 0")), "max: axis 1 of [2, 0] is empty");
    assert_misshapen(jf_minimize(g, X("N")), "needs a scalar, not [N]");
    assert_refused(jf_slice(g, X("3"), 0, 0, 3, 0), JF_ERROR_ARGUMENT, "the step is 0");
}

static void named_sizes_are_checked_once_bound(void **state) {
    (void)state;
    static const struct {
        const char *text, *part;
    } cases[] = {
        {"input a[N]\ninput b[M]\nc = a + b",
         "test.jf:3:7: add: [N=1] does not broadcast with [M=3]"},
        {"input a[N]\ninput b[M]\nc = a @ b", "matmul: [1, N=1] by [M=3, 1]"},
        {"input a[N]\ninput b[M]\nc = a[0] + reshape(b, [-1, 2])", "reshape: [M=3] does not fit"},
        {"input a[N]\ninput b[M]\nc = a[2] + b", "[N=1] has no element at that index"},
        {"input a[N]\ninput b[M]\nc = min(a[1:]) + b", "min: [N[1:]=0] has nothing"},
    };
    const float numbers[3] = {0};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        jf_program *program = formula_program(NULL, cases[i].text, (jf_options){.outputs = "c"});
        assert_ok(jf_program_set(program, "a", JF_F32, numbers, 1));
        assert_ok(jf_program_set(program, "b", JF_F32, numbers, 3));
        assert_fails(jf_program_run(program), JF_ERROR_SHAPE, cases[i].part);
        jf_program_destroy(program);
    }
}

static void only_what_users_write_may_not_repeat_a_named_size(void **state) {
    (void)state;
    jf_program *program = formula_program(
        NULL, "param A[N, N] = uniform(0, 1)\nm = mean(A)\noutput m", (jf_options){0});
    assert_ok(jf_program_set_size(program, "N", 100));
    assert_close(formula_result(program, "m"), 0.5, 0.02);
    jf_program_destroy(program);
}

static void wrong_arguments_are_errors(void **state) {
    (void)state;
    jf_graph *other = jf_graph_create();
    assert_refused(jf_sin(g, jf_const(other, 1)), JF_ERROR_ARGUMENT, "belongs to another graph");
    jf_graph_destroy(other);
    assert_refused(jf_sin(g, (jf_value){0}), JF_ERROR_ARGUMENT, "sin: a value is missing");
    assert_refused(jf_input(g, NULL, "3"), JF_ERROR_ARGUMENT, "the name is missing");
    assert_refused(jf_input(g, "a */ b", "3"), JF_ERROR_ARGUMENT, "is not a name");
    assert_refused((X("2"), X("2")), JF_ERROR_GRAPH, "the name x is already taken");
    assert_refused(jf_concat(g, 0, NULL, 0), JF_ERROR_ARGUMENT, "nothing to join");
    assert_refused(jf_const_array(g, 1, (int64_t[]){2}, NULL), JF_ERROR_ARGUMENT, "missing");
    assert_refused(jf_sin(g, jf_glorot(g)), JF_ERROR_GRAPH, "a distribution is no value");
    assert_refused(jf_param(g, "w", "2", X("2")), JF_ERROR_GRAPH, "must be constant, but uses x");
    assert_refused(jf_d(g, X("N, 2"), jf_sin(g, Y("N, 1"))), JF_ERROR_GRAPH, "never computed from");
    assert_refused(jf_d(g, X("N, 1"), Y("N, 2")), JF_ERROR_GRAPH, "must be one column");
    assert_int_equal(jf_rank(NULL, jf_tanh(NULL, jf_const(NULL, 1))), -1);
    assert_fails(jf_graph_status(NULL), JF_ERROR_ARGUMENT, "NULL");
}

static void the_first_error_is_kept(void **state) {
    (void)state;
    assert_misshapen((jf_add(g, X("2"), Y("3")), jf_input(g, NULL, "")), "add: [2] and [3]");
}

static void derive(int order) {
    jf_value x = X("N, 1"), u = jf_sin(g, x);
    for (int i = 0; i < order; i++)
        u = jf_d(g, u, x);
}

static void grow(int nodes) {
    jf_value x = X("");
    for (int i = 0; i < nodes; i++)
        x = jf_sin(g, x);
}

static void operations_by_name_are_checked(void **state) {
    (void)state;
    assert_refused(jf_apply(g, "tanh", 1, (jf_value[]){X("2")}), JF_OK, "");
    assert_refused(jf_apply(g, "tanh", 2, (jf_value[]){X("2"), Y("2")}), JF_ERROR_ARGUMENT,
                   "tanh: it takes 1 operand, not 2");
    assert_refused(jf_apply(g, "hash", 1, (jf_value[]){X("2")}), JF_ERROR_ARGUMENT,
                   "no pointwise operation is named hash");
    assert_refused(jf_apply(g, "tanh", 1, NULL), JF_ERROR_ARGUMENT, "NULL");
}

static void limits_are_enforced(void **state) {
    (void)state;
    char name[JF_MAX_NAME_LENGTH + 2] = "";
    memset(name, 'a', JF_MAX_NAME_LENGTH + 1);
    assert_refused(jf_input(g, name + 1, "1, 1, 1, 1, 1, 1, 1, 1"), JF_OK, "");
    assert_refused(jf_input(g, name, ""), JF_ERROR_LIMIT, "longer than 255");
    assert_refused(X("1, 1, 1, 1, 1, 1, 1, 1, 1"), JF_ERROR_LIMIT, "more than 8 axes");
    assert_refused(X("99999999999999999999999"), JF_ERROR_LIMIT, "a size is above");
    assert_refused(jf_mul(g, X("4000000, 1"), Y("4000000")), JF_ERROR_LIMIT,
                   "mul: [4000000, 4000000] has more than");
    assert_refused(derive(JF_MAX_DERIVATIVE_ORDER), JF_OK, "");
    assert_refused(derive(JF_MAX_DERIVATIVE_ORDER + 1), JF_ERROR_LIMIT, "beyond order 16");
    assert_refused(grow(JF_MAX_NODES), JF_ERROR_LIMIT, "more than 2000000 operations");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shape_errors_name_the_operation_and_both_shapes),
        cmocka_unit_test(axes_and_indices_are_checked),
        cmocka_unit_test(named_sizes_are_checked_once_bound),
        cmocka_unit_test(only_what_users_write_may_not_repeat_a_named_size),
        cmocka_unit_test(wrong_arguments_are_errors),
        cmocka_unit_test(operations_by_name_are_checked),
        cmocka_unit_test(the_first_error_is_kept),
        cmocka_unit_test(limits_are_enforced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
