/* Integers, gathers and sums by index, on every back end. tests/oracle has their derivatives. */
#include "common/backends.h"
#include "fuse/spy.h"

#include <math.h>
#include <stdlib.h>

/* The run of a GPU does not wait, so its errors come from the call that does. */
static jf_status run_and_get(jf_program *program, const char *name, jf_dtype dtype, void *data,
                             size_t count) {
    jf_status status = jf_program_run(program);
    return status == JF_OK ? jf_program_get(program, name, dtype, data, count) : status;
}

static void integers_keep_every_bit_in_f32(void **state) {
    jf_program *program = formula_program(*state,
                                          "input k[N]: int\n"
                                          "y = [k * 3 + 1, k // 10, k % 10, cumsum(k), k[k % 3],\n"
                                          "     k - max(k), k - sum(k), k == 9007199254740993]\n"
                                          "output y",
                                          (jf_options){0});
    const int64_t a = (INT64_C(1) << 53) + 1, b = a - 1, c = -(INT64_C(1) << 60) - 7;
    const int64_t k[] = {a, b, c}, total = a + b + c;
    const int64_t expected[][3] = {{a * 3 + 1, b * 3 + 1, c * 3 + 1},  {a / 10, b / 10, c / 10 - 1},
                                   {a % 10, b % 10, c % 10 + 10},      {a, a + b, total},
                                   {k[a % 3], k[b % 3], k[c % 3 + 3]}, {0, -1, c - a},
                                   {a - total, b - total, c - total},  {1, 0, 0}};
    int64_t y[COUNT_OF(expected)][3];
    assert_ok(jf_program_set(program, "k", JF_I64, k, 3));
    assert_ok(run_and_get(program, "y", JF_I64, y, 3 * COUNT_OF(y)));
    assert_memory_equal(y, expected, sizeof y);
    assert_fails(jf_program_set(program, "k", JF_F64, (double[]){1, 2.5, 3}, 3), JF_ERROR_ARGUMENT,
                 "2.5");
    jf_program_destroy(program);
}

static void an_index_out_of_range_is_reported_once(void **state) {
    static const char *const texts[] = {
        "input i[N]: int\ny = sum(linspace(1, 4, 4)[i])\noutput y",
        "input i[N]: int\ny = segment_sum(0 * i + 2.5, i, 4) @ [1, 0, 0, 1]\noutput y"};
    for (int t = 0; t < COUNT_OF(texts); t++) {
        jf_program *program = formula_program(*state, texts[t], (jf_options){0});
        double y;
        assert_ok(jf_program_set(program, "i", JF_I64, (int64_t[]){0, 4}, 2));
        assert_fails(run_and_get(program, "y", JF_F64, &y, 1), JF_ERROR_SHAPE,
                     "the index 4 is out of range for an axis of 4");
        assert_ok(jf_program_set(program, "i", JF_I64, (int64_t[]){INT64_MIN, 0}, 2));
        assert_fails(run_and_get(program, "y", JF_F64, &y, 1), JF_ERROR_SHAPE, "-922337203685477");
        assert_ok(jf_program_set(program, "i", JF_I64, (int64_t[]){-4, 3}, 2));
        assert_close(formula_result(program, "y"), 5, 1e-6);
        jf_program_destroy(program);
    }
}

static void a_segments_sum_has_the_same_bits_in_any_order(void **state) {
    enum { COUNT = 3001, SEGMENTS = 8, ORDINARY = 4 };
    static const double special[] = {INFINITY, NAN, -INFINITY};
    for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
        jf_program *program = formula_program(
            *state, "input x[N]\ninput i[N]: int\ny = segment_sum(x, i, 8)\noutput y",
            (jf_options){.dtype = dtype});
        double x[COUNT], sums[2][SEGMENTS];
        int64_t ids[COUNT];
        for (int order = 0; order < 2; order++) {
            long double exact[SEGMENTS] = {0};
            for (int at = 0; at < COUNT; at++) {
                int term = order ? at * 1237 % COUNT : at;
                bool is_special = term < COUNT_OF(special);
                ids[at] = is_special ? ORDINARY + term : term % (ORDINARY + 1);
                x[at] = is_special ? special[term]
                                   : (float)ldexp(sin(term), term % 23 + 30 * (int)ids[at] - 80);
                exact[ids[at]] += x[at];
            }
            assert_ok(jf_program_set(program, "x", JF_F64, x, COUNT));
            assert_ok(jf_program_set(program, "i", JF_I64, ids, COUNT));
            assert_ok(run_and_get(program, "y", JF_F64, sums[order], SEGMENTS));
            for (int s = 0; s < SEGMENTS; s++)
                assert_close(sums[order][s], (double)exact[s], dtype == JF_F32 ? 2e-7 : 1e-15);
        }
        assert_memory_equal(sums[0], sums[1], ORDINARY * sizeof **sums);
        jf_program_destroy(program);
    }
}

static void a_table_may_have_more_rows_than_f32_can_number(void **state) {
    enum { ROWS = (1 << 24) + 4 };
    jf_program *program = formula_program(
        *state, "input table[M]\ninput i[N]: int\ny = table[i]\noutput y", (jf_options){0});
    float *table = calloc(ROWS, sizeof *table), y[2];
    assert_non_null(table);
    table[ROWS - 3] = 1;
    table[ROWS - 1] = 2;
    assert_ok(jf_program_set(program, "table", JF_F32, table, ROWS));
    free(table);
    assert_ok(jf_program_set(program, "i", JF_I64, (int64_t[]){ROWS - 3, -1}, 2));
    assert_ok(run_and_get(program, "y", JF_F32, y, 2));
    assert_true(y[0] == 1 && y[1] == 2);
    jf_program_destroy(program);
}

static void a_network_on_a_hash_grid_agrees_with_the_interpreter(void **state) {
    static const char text[] = "input p[150, 2] = uniform(0, 1)\n"
                               "grid = hash_grid(2, levels=3, size=32, coarsest=3, finest=20)\n"
                               "net = mlp([6, 16, 1], tanh)\n"
                               "u = net(1e4 * grid(p))\n"
                               "slope = grad(mean(u**2 + laplacian(u, p)**2), grid_table)\n"
                               "output u, slope";
    jf_program *program = formula_program(*state, text, (jf_options){0});
    jf_program *reference = formula_program(NULL, text, (jf_options){.dtype = JF_F64});
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_run(reference));
    assert_agreement(program, reference, "u", 1e-5);
    assert_agreement(program, reference, "slope", 1e-3);
    jf_program_destroy(program);
    jf_program_destroy(reference);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        backend_tests(integers_keep_every_bit_in_f32),
        backend_tests(an_index_out_of_range_is_reported_once),
        compiling_backend_tests(a_segments_sum_has_the_same_bits_in_any_order),
        compiling_backend_tests(a_table_may_have_more_rows_than_f32_can_number),
        compiling_backend_tests(a_network_on_a_hash_grid_agrees_with_the_interpreter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
