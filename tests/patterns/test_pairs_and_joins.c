/* The rows of the pattern table that change which kernels a graph takes. Each result is checked
 * against the interpreter, which takes the graph without them. */
#include "common/backends.h"
#include "common/formula.h"

#include "support/integer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char pairs[] =
    "size N = 70\nsize M = 90\ndraw x[N, 3] = uniform(-1, 1)\nparam c[M, 3] = uniform(-1, 1)\n"
    "param w[M] = normal(0, 1)\nparam V[M, 3] = normal(0, 1)\nparam wide[M, 9] = normal(0, 1)\n"
    "draw q[N, 12] = uniform(-1, 1)\ndraw k[1100, 12] = uniform(-1, 1)\n"
    "param few[80, 3] = uniform(-1, 1)\nparam W[3, 1100] = normal(0, 1)\n"
    "near(a, b) = exp(-sum((a[:, None, :] - b[None, :, :])**2, axis=2))\n"
    "dots(a, b) = exp(2 * a @ b.T - sum(a**2, axis=1, keepdims=True) - sum(b**2, axis=1)[None])\n";

static const char joined[] =
    "size N = 21\nsize M = 9\nsize K = 0\ndraw a[N, 2] = uniform(-1, 1) once\n"
    "draw b[M, 2] = uniform(-1, 1) once\ndraw none[K, 2] = uniform(0, 1) once\n"
    "draw c[12, 2] = uniform(-1, 1) once\ndraw e[7, 2] = uniform(-1, 1) once\n"
    "draw target[30, 1] = uniform(-1, 1) once\nnet = mlp([2, 16, 16, 1], tanh)\n"
    "p = concat([a, b], axis=0)\n";

static jf_program *program_of(jf_device *device, const char *declarations, const char *rest) {
    char text[2000];
    snprintf(text, sizeof text, "%s%s\n", declarations, rest);
    return formula_program(device, text, (jf_options){.dtype = JF_F64});
}

static int occurrences(const char *declarations, const char *rest, const char *part) {
    jf_program *program = program_of(NULL, declarations, rest);
    char *text;
    assert_ok(jf_program_dump(program, JF_DUMP_IR, "cpu", &text));
    int count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    jf_free(text);
    jf_program_destroy(program);
    return count;
}

/* A case, as a number y that every element of it moves. */
static const char *weighed(const char *formula) {
    static char rest[500];
    snprintf(rest, sizeof rest, "z = %s\ny = sum(sin(z + 1))\noutput y", formula);
    return rest;
}

static void check_value(jf_device *device, const char *declarations, const char *rest) {
    jf_program *fused = program_of(device, declarations, rest);
    jf_program *plain = program_of(NULL, declarations, rest);
    assert_close(formula_result(fused, "y"), formula_result(plain, "y"), 1e-10);
    jf_program_destroy(fused);
    jf_program_destroy(plain);
}

static void tables_of_pairs_meet_no_matmul(void **state) {
    static const char *const formulas[] = {
        "near(x, c) @ w + x[:, 0] @ near(x, x) + (near(x, few) @ few)[:, 1]",
        ("grad(sum((near(x, c) @ V)**2), c) * grad(sum((near(x, c) @ V)**2), V) + (x.T @ near(x, "
         "c)).T"),
        "grad(sum((dots(x, c) @ w)**2), c) + grad(sum((dots(x, c) @ w)**2), w)[:, None]",
        "softmax(q @ k.T, axis=1) @ k[:, :2] + min(dots(q, k), axis=1, keepdims=True)"};
    for (int i = 0; i < COUNT_OF(formulas); i++) {
        assert_int_equal(occurrences(pairs, weighed(formulas[i]), "= matmul"), 0);
        check_value(*state, pairs, weighed(formulas[i]));
    }
}

static void networks_and_stored_tables_keep_their_matmuls(void **state) {
    (void)state;
    static const char *const rests[] = {
        "y = near(x, c) @ wide\noutput y",
        "table = near(x, c)\ny = table @ w\noutput y, table",
        "table = q @ k.T\ny = sum(table, axis=1)\noutput y, table",
        "y = sum(exp(q @ k[:1024].T), axis=1)\noutput y",
        "y = grad(sum((tanh(x @ W) @ W.T)**2), W)\noutput y",
        "y = grad(sum((tanh(x[:, :1] * few[:, 0] + few[:, 1]) @ few)**2), few)\noutput y",
        ("net = mlp([3, 128, 128, 2], tanh)\ny = grad(sum(laplacian(net(x), x)**2), "
         "net_W0)\noutput y")};
    for (int i = 0; i < COUNT_OF(rests); i++)
        if (occurrences(pairs, rests[i], "table of pairs"))
            fail_msg("%s was rewritten", rests[i]);
}

static int kernels_of_a_step(const char *loss, const char *arch) {
    char rest[300], *plan;
    snprintf(rest, sizeof rest, "minimize %s", loss);
    jf_program *program = program_of(NULL, joined, rest);
    jf_trainer *trainer;
    assert_ok(jf_trainer_create(&trainer, program, NULL));
    assert_ok(jf_trainer_dump(trainer, &(jf_stage){0}, JF_DUMP_PLAN, arch, &plan));
    int kernels = (int)strtol(plan, NULL, 10);
    jf_free(plan);
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
    return kernels;
}

static void joined_points_take_no_kernel(void **state) {
    static const char *const losses[] = {"mean(net(p)**2) + sum(net(concat([none, b, a], axis=0)))",
                                         "mean((laplacian(net(p), p) - target)**2)",
                                         ("mean(net(concat([c, e], axis=0))[:12]**2) + "
                                          "mean((net(concat([c, e], axis=0))[12:] - 1)**2)")};
    for (int i = 0; i < COUNT_OF(losses); i++) {
        assert_int_equal(kernels_of_a_step(losses[i], "sm_86"), 2);
        assert_int_equal(kernels_of_a_step(losses[i], "cpu"), 2);
        char formula[400];
        snprintf(formula, sizeof formula, "grad(%s, net_W0)", losses[i]);
        check_value(*state, joined, weighed(formula));
    }
}

static void rows_that_are_needed_joined_stay_so(void **state) {
    (void)state;
    static const char *const rests[] = {"y = net(p)\noutput y", "y = sum(net(p)[1:])\noutput y",
                                        "y = net(p).T\noutput y", "y = sum(sin(p))\noutput y"};
    for (int i = 0; i < COUNT_OF(rests); i++)
        assert_int_equal(occurrences(joined, rests[i], "joined rows"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        backend_test(tables_of_pairs_meet_no_matmul, "cpu", BACKEND_CPU),
        cmocka_unit_test(networks_and_stored_tables_keep_their_matmuls),
        backend_test(joined_points_take_no_kernel, "cpu", BACKEND_CPU),
        cmocka_unit_test(rows_that_are_needed_joined_stay_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
