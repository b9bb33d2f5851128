/* No plan depends on two sizes happening to be equal. */
#include "common/formula.h"

#include "support/integer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    long long kernels, workspace_bytes;
} Summary;

/* The numbers on the first line of the plan of a training step. In `pattern`, $a, $b and $c stand
 * for `size`, and for sizes that are `gap` and twice `gap` below it. */
static Summary summarise(const char *pattern, int size, int gap, const char *arch) {
    char text[1024] = "", *end = text, *plan;
    for (const char *at = pattern; *at; at++)
        end +=
            *at == '$' ? sprintf(end, "%d", size - gap * (*++at - 'a')) : sprintf(end, "%c", *at);
    jf_program *program = formula_program(NULL, text, (jf_options){0});
    jf_trainer *trainer;
    assert_ok(jf_trainer_create(&trainer, program, NULL));
    assert_ok(jf_trainer_dump(trainer, &(jf_stage){0}, JF_DUMP_PLAN, arch, &plan));
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);

    plan[strcspn(plan, "\n")] = '\0';
    Summary summary = {-1, -1};
    for (char *at = plan; *(at += strcspn(at, "0123456789"));) {
        long long number = strtoll(at, &at, 10);
        if (strncmp(at, " kernel", strlen(" kernel")) == 0)
            summary.kernels = number;
        if (strncmp(at, " bytes", strlen(" bytes")) == 0)
            summary.workspace_bytes = number;
    }
    jf_free(plan);
    assert_true(summary.kernels > 0 && summary.workspace_bytes >= 0);
    return summary;
}

static void check(const char *pattern, int size) {
    static const char *const targets[] = {"sm_86", "cpu"};
    for (int i = 0; i < COUNT_OF(targets); i++) {
        Summary equal = summarise(pattern, size, 0, targets[i]);
        Summary apart = summarise(pattern, size, 1, targets[i]);
        assert_in_range(equal.kernels, 2, 3); /* halves split their weights first */
        assert_int_equal(apart.kernels, equal.kernels);
        assert_in_range(equal.workspace_bytes, apart.workspace_bytes * 3 / 4,
                        apart.workspace_bytes * 5 / 4);
    }
}

#define CASE(name, size, pattern)    \
    static void name(void **state) { \
        (void)state;                 \
        check(pattern, size);        \
    }

#define COLUMN_NETWORK                                                        \
    "param A[$a, 2] = glorot()\nparam C[$a, $a] = glorot()\n"                 \
    "param D[$a, $a] = glorot()\nparam B[1, $a] = glorot()\ninput x[2, $b]\n" \
    "minimize mean((B @ tanh(D @ tanh(C @ tanh(A @ x))))**2)\n"

#define THREE_DRAWS(columns)                                                             \
    "draw a[$a, " columns "] = uniform(0, 1)\ndraw b[$b, " columns "] = uniform(0, 1)\n" \
    "draw c[$c, " columns "] = uniform(0, 1)\n"

CASE(as_many_columns_of_points_as_the_width, 64, COLUMN_NETWORK)

CASE(two_sets_of_columns, 64,
     COLUMN_NETWORK "input y[2, $c]\nminimize mean(B @ tanh(D @ tanh(C @ tanh(A @ y))))\n")

CASE(as_many_rows_as_the_width, 32,
     "input x[$b, 2]\nnet = mlp([2, $a, $a, 1], tanh)\n"
     "minimize mean(laplacian(net(x), x)**2)\n")

CASE(square_weights, 32,
     "input x[500, 2]\nparam A[$a, 2] = glorot()\nparam B[$b, $a] = glorot()\n"
     "param C[$c, $b] = glorot()\nminimize mean((tanh(tanh(x @ A.T) @ B.T) @ C.T)**2)\n")

CASE(laplacians_on_three_sets, 16384,
     THREE_DRAWS("3") "net = mlp([3, 64, 64, 64, 64, 1], tanh)\n"
                      "minimize mean(laplacian(net(a), a)**2) + mean(laplacian(net(b), b)**2)\n"
                      "minimize mean(laplacian(net(c), c)**2)\n")

CASE(derivatives_through_a_scaling, 4096,
     THREE_DRAWS("1") "param k = 2\nnet = mlp([1, 32, 32, 1], tanh)\n"
                      "minimize mean(d(net(k * (2 * a - 1)), a)**2)\n"
                      "minimize mean(d(net(k * (2 * b - 1)), b)**2)\n"
                      "minimize mean(d(net(k * (2 * c - 1)), c)**2)\n")

CASE(losses_that_are_linear_in_the_network, 4096,
     THREE_DRAWS("2") "net = mlp([2, 32, 32, 1], tanh)\n"
                      "minimize sum(net(a)) + sum(net(b)) + sum(net(c))\n")

CASE(edges_with_one_constant_coordinate, 4096,
     THREE_DRAWS("1") "net = mlp([2, 32, 32, 1], tanh)\n"
                      "minimize mean(net(concat([a, broadcast(0, [$a, 1])]))**2)\n"
                      "minimize mean(net(concat([b, broadcast(0, [$b, 1])]))**2)\n"
                      "minimize mean(net(concat([c, broadcast(0, [$c, 1])]))**2)\n")

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_columns_of_points_as_the_width),
        cmocka_unit_test(two_sets_of_columns),
        cmocka_unit_test(as_many_rows_as_the_width),
        cmocka_unit_test(square_weights),
        cmocka_unit_test(laplacians_on_three_sets),
        cmocka_unit_test(derivatives_through_a_scaling),
        cmocka_unit_test(losses_that_are_linear_in_the_network),
        cmocka_unit_test(edges_with_one_constant_coordinate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
