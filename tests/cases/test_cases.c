/* Small inputs that have broken other engines: test_cases interpreter|cpu|cuda. */
#include "common/backends.h"
#include "common/formula.h"

#include "support/integer.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RESULTS = 16 };

static TestBackend backend;
static jf_device *device;

/* Computes y in both types. It must be within that many units in the last place, and a zero, an
 * infinity or a NaN must be just that. */
static void check_values(const char *text, double ulps, const double *expected, size_t count) {
    for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
        jf_program *program = formula_program(device, text, (jf_options){0, dtype, .outputs = "y"});
        double y[MOST_RESULTS];
        assert_ok(jf_program_run(program));
        assert_ok(jf_program_get(program, "y", JF_F64, y, count));
        jf_program_destroy(program);
        double tolerance = ulps * (dtype == JF_F32 ? FLT_EPSILON : DBL_EPSILON);
        for (size_t i = 0; i < count; i++)
            assert_close(y[i], dtype == JF_F32 ? (float)expected[i] : expected[i],
                         expected[i] == 0 ? 0 : tolerance);
    }
}

#define VALUES(name, text, ulps, ...)                           \
    static void name(void **state) {                            \
        static const double expected[] = {__VA_ARGS__};         \
        (void)state;                                            \
        check_values(text, ulps, expected, COUNT_OF(expected)); \
    }

/* Numbers come as inputs, since constants would be folded before any back end saw them. */

VALUES(derivatives_through_a_fused_layer,
       "input x[1, 1] = 0.25\nparam w[1, 1] = 2\nu = 3 * tanh(x @ w + 0.5)\n"
       "y = concat([d(u, x), d(u, x, x), d(u, x, x, x), d(u, x, x, x, x),"
       "            grad(sum(d(u, x, x)), w)])",
       64, 2.51984604968416, -7.67640010139069, 14.9190403385111, 31.9243701480241,
       -5.81152005907681)

VALUES(nested_laplacians,
       "input p[3, 2] = [[0, 0], [0.5, -2], [30, 7]]\nu = (p[:, 0:1]**2 + p[:, 1:2]**2)**2\n"
       "y = laplacian(laplacian(u, p), p)",
       4, 64, 64, 64)

VALUES(powers_at_zero,
       "input x[1, 1] = 0\ninput n = 4\n"
       "orders(u) = concat([d(u, x), d(u, x, x), d(u, x, x, x), d(u, x, x, x, x),"
       "                    d(u, x, x, x, x, x)])\n"
       "y = concat([orders(x**4), d(x**0, x), orders(x**n), d(x**(n - 4), x)])",
       0, 0, 0, 0, 24, 0, 0, 0, 0, 0, 24, 0, 0)

VALUES(saturation,
       "input x[7, 1] = [[450], [-450], [1000], [-1000], [inf], [-inf], [1e-8]]\n"
       "y = concat([tanh(x), d(tanh(x), x)])",
       1, 1, 0, -1, 0, 1, 0, -1, 0, 1, 0, -1, 0, 1e-8, 1)

VALUES(other_functions_saturate_too,
       "input x[2] = [1000, -1000]\n"
       "y = concat([sigmoid(x), softplus(x), erf(x), gelu(x), silu(x), exp(x), expm1(x)])",
       0, 1, 0, 1000, 0, 1, -1, 1000, 0, 1000, 0, INFINITY, 0, INFINITY, -1)

VALUES(large_arguments,
       "input x[3] = [39800, 8589934592, 1267650600228229401496703205376]\n"
       "y = concat([sin(x), cos(x)])",
       4, 0.7428572235125965, 0.8194597047356359, -0.8721836054182673, -0.6694498827209967,
       0.5731368006982142, 0.48917865697472146)

VALUES(nan_and_infinity,
       "input a[3] = [nan, 0, inf]\ninput b[3] = [0, nan, 1]\n"
       "y = concat([maximum(a, b) * 0.1, minimum(a, b), relu(a), tanh(a), sin(a),"
       "            max(a, keepdims=True)])",
       0, NAN, NAN, INFINITY, NAN, NAN, 1, NAN, 0, INFINITY, NAN, 0, 1, NAN, 0, NAN, NAN)

VALUES(precision_is_not_lowered_unasked, "input x[1, 2] = [[1.1111111, 2.2222222]]\ny = x @ x.T", 2,
       1.1111111 * 1.1111111 + 2.2222222 * 2.2222222)

VALUES(
    constants_keep_every_bit,
    "input x[1] = 1\ny = concat([x * pi, x * inf, x * -inf, x * nan, 1 / (x * -0), 1 / (x * 0)])",
    0, M_PI, INFINITY, -INFINITY, NAN, -INFINITY, INFINITY)

VALUES(empty_reductions,
       "input x[0, 2] = 1\ny = concat([sum(x, axis=0), mean(x, axis=0), (x.T @ x)[0]])", 0, 0, 0,
       NAN, NAN, 0, 0)

/* The table's width is a count of rows, which only the data makes equal to 2. */
VALUES(a_width_that_counts_rows,
       "size N = 2\ninput x[N, 1] = [[1], [2]]\nh = x @ [[10, 100]]\n"
       "y = sum(h + x @ x.T, axis=1) + h[:, 0]",
       0, 123, 246)

VALUES(no_rows_take_any_width,
       "input x[0, 2] = 1\nparam A[2, 18] = 1\nparam B[1, 10] = 1\nparam C[40, 2] = 1\n"
       "h = mean(tanh((x @ A)[:, :, None] @ B), axis=2)\n"
       "y = sum(reshape(h, [0, 40]) @ C, axis=0) + grad(sum(h**2), B)[0, :2]",
       0, 0, 0)

VALUES(long_sums_of_equal_terms, "input x[536] = 0.8414709848078965\ny = sum(x) / 536", 8,
       0.8414709848078965)

static void a_large_product_keeps_its_precision(void **state) {
    (void)state;
    check_values("input x[256, 64] = 1.1111111\ninput w[64, 64] = 2.2222222\ny = max(x @ w)", 16,
                 (double[]){64 * 1.1111111 * 2.2222222}, 1);
}

static void the_cache_sees_wiring(void **state) {
    (void)state;
#define WIRING "input a = 3\ninput b = 5\ninput c = 2\np = a + b\nq = a + c\n"
    check_values(WIRING "y = p * q - q", 0, (double[]){35}, 1);
    check_values(WIRING "y = p * q - p", 0, (double[]){32}, 1);
}

static void six_hundred_inputs(void **state) {
    (void)state;
    enum { COUNT = 600 };
    char names[COUNT][16];
    jf_graph *g = jf_graph_create();
    jf_value sum = jf_const(g, 0);
    for (int i = 0; i < COUNT; i++) {
        snprintf(names[i], sizeof names[i], "x%d", i);
        sum = jf_add(g, sum, jf_input(g, names[i], "1"));
    }
    jf_output(g, "y", sum);
    jf_program *program;
    assert_ok(jf_compile(&program, device, g, NULL));
    for (int i = 0; i < COUNT; i++)
        assert_ok(jf_program_set(program, names[i], JF_F64, (double[]){i + 1}, 1));
    assert_close(formula_result(program, "y"), 180300, 0);
    jf_program_destroy(program);
    jf_graph_destroy(g);
}

static void set_counting(jf_program *program, const char *name, size_t count) {
    double *numbers = calloc(count + 1, sizeof *numbers);
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = (double)i;
    assert_ok(jf_program_set(program, name, JF_F64, numbers, count));
    free(numbers);
}

/* For an array of 8.6 GB. The interpreter would need three times that, and the stand-in minutes. */
static bool has_room(void) {
#ifdef __SANITIZE_ADDRESS__
    return false;
#else
    bool large_host = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) > 20e9;
    return backend == BACKEND_CPU ? large_host : backend == BACKEND_GPU && has_real_gpu();
#endif
}

static void indices_beyond_32_bits(void **state) {
    (void)state;
    if (!has_room())
        skip();
    jf_program *program = formula_program(
        device, "input i[65537, 1]\ninput j[1, 32768]\ny = i + j\noutput y", (jf_options){0});
    set_counting(program, "i", 65537);
    set_counting(program, "j", 32768);
    jf_status status = jf_program_run(program);
    if (status == JF_ERROR_MEMORY) {
        jf_program_destroy(program);
        skip();
    }
    assert_ok(status);
    jf_buffer *y;
    assert_ok(jf_program_buffer(program, "y", &y));
    jf_program *reader = formula_program(
        device, "input y[65537, 32768]\nlast = y[-1, -1]\noutput last", (jf_options){0});
    assert_ok(jf_program_bind(reader, "y", y));
    assert_close(formula_result(reader, "last"), 98303, 0);
    jf_program_destroy(reader);
    jf_program_destroy(program);
}

static void the_hosts_locale_changes_nothing(void **state) {
    (void)state;
    char *sources[2][2];
    for (int german = 0; german < 2; german++) {
        assert_non_null(setlocale(LC_ALL, german ? "de_DE.UTF-8" : "C"));
        assert_string_equal(localeconv()->decimal_point, german ? "," : ".");
        jf_program *program =
            formula_program(device, "input x = 2\ny = x * 1.5\noutput y", (jf_options){0});
        assert_close(formula_result(program, "y"), 3, 0);
        assert_ok(jf_program_dump(program, JF_DUMP_CUDA, "sm_86", &sources[german][0]));
        assert_ok(jf_program_dump(program, JF_DUMP_C, "cpu", &sources[german][1]));
        jf_program_destroy(program);
    }
    setlocale(LC_ALL, "C");
    for (int i = 0; i < 2; i++) {
        assert_string_equal(sources[0][i], sources[1][i]);
        jf_free(sources[0][i]);
        jf_free(sources[1][i]);
    }
}

static void a_column_minus_a_vector_fails_each_time(void **state) {
    (void)state;
    jf_graph *g = jf_graph_create();
    jf_value a = jf_input(g, "a", "N, 1"), b = jf_input(g, "b", "N");
    jf_minimize(g, jf_mean(g, jf_square(g, jf_sub(g, a, b))));
    jf_program *program;
    for (int i = 0; i < 3; i++)
        assert_fails(jf_compile(&program, device, g, NULL), JF_ERROR_SHAPE, "[N, 1] and [N]");
    jf_graph_destroy(g);
}

static void a_failed_run_fails_each_time(void **state) {
    (void)state;
    jf_program *program = formula_program(
        device, "input a[N]\ninput b[M]\ny = sum(a * b)\noutput y", (jf_options){0});
    set_counting(program, "a", 3);
    set_counting(program, "b", 4);
    for (int i = 0; i < 3; i++)
        assert_fails(jf_program_run(program), JF_ERROR_SHAPE,
                     "[N=3] does not broadcast with [M=4]");
    set_counting(program, "b", 3);
    assert_close(formula_result(program, "y"), 5, 0);
    jf_program_destroy(program);
}

static void run_rows(jf_program *program, int rows) {
    set_counting(program, "x", (size_t)rows);
    assert_close(formula_result(program, "y"), 4.0 * rows * (rows - 1), 1e-6);
}

static void batch_sizes_share_kernels(void **state) {
    (void)state;
    jf_program *program =
        formula_program(device,
                        "input x[N, 1]\nparam A[1, 8] = 1\nparam B[8, 8] = 0.125\n"
                        "y = sum(relu(x @ A) @ B)\noutput y",
                        (jf_options){0});
    for (int i = 0; i < 4; i++)
        run_rows(program, (int[]){1, 200, 201, 1000}[i]);
    int64_t before_repeat = jf_device_counter(device, JF_COMPILES);
    run_rows(program, 200);
    assert_int_equal(jf_device_counter(device, JF_COMPILES), before_repeat);
    for (int rows = 1; rows <= 2000; rows++)
        run_rows(program, rows);
    assert_in_range(jf_device_counter(device, JF_COMPILES), backend != BACKEND_INTERPRETER, 36);
    jf_program_destroy(program);
}

static void scalars_cause_no_compile(void **state) {
    (void)state;
    jf_program *program = formula_program(
        device, "input x[2] = [1, 2]\ninput weight = 1\nminimize weight * sum(x)", (jf_options){0});
    assert_close(formula_result(program, "loss"), 3, 0);
    int64_t compiles = jf_device_counter(device, JF_COMPILES);
    for (int weight = 0; weight < 1000; weight++) {
        assert_ok(jf_program_set_number(program, "weight", weight));
        assert_close(formula_result(program, "loss"), 3 * weight, 0);
    }
    assert_int_equal(jf_device_counter(device, JF_COMPILES), compiles);
    jf_program_destroy(program);
}

static void units_in_elastography(void **state) {
    (void)state;
    jf_program *program = formula_program(device,
                                          "input x[3, 1] = [[0.001], [0.004], [0.015]]\n"
                                          "u = sin(326.4838856 * x)\n"
                                          "mu = mean(-1000 * (2 * pi * 90)**2 * u / d(u, x, x))",
                                          (jf_options){.outputs = "mu"});
    assert_close(formula_result(program, "mu"), 3000, 1e-6);
    jf_program_destroy(program);
}

/* With no cache folder, every kernel that is new to the device counts as a compile. */
static int forget_kernels(void **state) {
    (void)state;
    jf_device_close(device);
    device = open_backend(backend, &(jf_device_options){.cache_dir = ""});
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_through_a_fused_layer),
        cmocka_unit_test(nested_laplacians),
        cmocka_unit_test(powers_at_zero),
        cmocka_unit_test(saturation),
        cmocka_unit_test(other_functions_saturate_too),
        cmocka_unit_test(large_arguments),
        cmocka_unit_test(nan_and_infinity),
        cmocka_unit_test(precision_is_not_lowered_unasked),
        cmocka_unit_test(a_large_product_keeps_its_precision),
        cmocka_unit_test(constants_keep_every_bit),
        cmocka_unit_test(empty_reductions),
        cmocka_unit_test(a_width_that_counts_rows),
        cmocka_unit_test(no_rows_take_any_width),
        cmocka_unit_test(long_sums_of_equal_terms),
        cmocka_unit_test(the_cache_sees_wiring),
        cmocka_unit_test(six_hundred_inputs),
        cmocka_unit_test(indices_beyond_32_bits),
        cmocka_unit_test(the_hosts_locale_changes_nothing),
        cmocka_unit_test(a_column_minus_a_vector_fails_each_time),
        cmocka_unit_test(a_failed_run_fails_each_time),
        cmocka_unit_test(units_in_elastography),
        cmocka_unit_test_setup(batch_sizes_share_kernels, forget_kernels),
        cmocka_unit_test(scalars_cause_no_compile),
    };
    const char *name = argc > 1 ? argv[1] : "cuda";
    backend = strcmp(name, "cuda") == 0  ? BACKEND_GPU
              : strcmp(name, "cpu") == 0 ? BACKEND_CPU
                                         : BACKEND_INTERPRETER;
    device = open_backend(backend, NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    jf_device_close(device);
    return failures;
}
