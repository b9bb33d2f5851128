/* Programs on every back end: sizes, bindings, counters and dumps. */
#include "common/backends.h"
#include "common/formula.h"
#include "kernels.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/executable.h"

#include <fenv.h>
#include <float.h>
#include <string.h>

static const char *const centred = "input x[N]\ny = 2 * x + sum(x)\noutput y";

static void run_on_ones(jf_program *program, jf_device *device, int64_t count) {
    jf_buffer *x = filled_buffer(device, count, 1), *y;
    assert_ok(jf_program_bind(program, "x", x));
    jf_buffer_destroy(x);
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_buffer(program, "y", &y));
    assert_int_equal(jf_buffer_count(y), count);
    assert_ok(check_filled(y, 2 + (double)count));
}

static int64_t lookups(const jf_device *device) {
    return jf_device_counter(device, JF_COMPILES) + jf_device_counter(device, JF_CACHE_HITS);
}

static void recent_sizes_are_kept_and_old_ones_dropped(void **state) {
    jf_program *program = formula_program(*state, centred, (jf_options){0});
    int64_t before = 0, held = 0;
    for (int round = 0; round < 2; round++) {
        before = lookups(*state);
        for (int i = 0; i < MAX_VARIANTS; i++)
            run_on_ones(program, *state, 200 + i);
    }
    assert_true(before > 0 && lookups(*state) == before);
    held = jf_device_counter(*state, JF_BYTES_HELD);
    for (int i = 0; i < 5 * MAX_VARIANTS; i++)
        run_on_ones(program, *state, 199 - i);
    assert_true(jf_device_counter(*state, JF_BYTES_HELD) <= held);
    run_on_ones(program, *state, 0);
    jf_program_destroy(program);
    assert_int_equal(jf_device_counter(*state, JF_BYTES_HELD), 0);
}

static void rebinding_and_setting_cost_nothing(void **state) {
    jf_program *program = formula_program(*state, centred, (jf_options){0});
    jf_buffer *inputs[] = {filled_buffer(*state, 3, 1), filled_buffer(*state, 3, 2)}, *y;
    assert_ok(jf_program_bind(program, "x", inputs[0]));
    assert_ok(jf_program_prepare(program));
    int64_t before[] = {lookups(*state), jf_device_counter(*state, JF_ALLOCATIONS),
                        jf_device_counter(*state, JF_WAITS)};
    for (int i = 0; i < 10; i++) {
        assert_ok(jf_buffer_write(inputs[i % 2], JF_F64, (double[]){i, i, i}, 3));
        assert_ok(jf_program_bind(program, "x", inputs[i % 2]));
        assert_ok(jf_program_run(program));
    }
    assert_int_equal(lookups(*state), before[0]);
    assert_int_equal(jf_device_counter(*state, JF_ALLOCATIONS), before[1]);
    assert_int_equal(jf_device_counter(*state, JF_WAITS), before[2]);
    assert_ok(jf_program_buffer(program, "y", &y));
    assert_ok(check_filled(y, 5 * 9));
    jf_program_destroy(program);
    jf_buffer_destroy(inputs[0]);
    jf_buffer_destroy(inputs[1]);
}

static void setting_a_matrix_again_reuses_its_buffer(void **state) {
    jf_program *program =
        formula_program(*state, "input x[N, M]\ny = sum(x[0])\noutput y", (jf_options){0});
    assert_ok(jf_program_set_size(program, "M", 3));
    int64_t allocations = 0;
    for (int i = 0; i < 3; i++) {
        allocations = jf_device_counter(*state, JF_ALLOCATIONS);
        assert_ok(jf_program_set(program, "x", JF_F64, (double[]){i, 1, 2, 3, 4, 5}, 6));
        assert_close(formula_result(program, "y"), i + 3, 0);
    }
    assert_int_equal(jf_device_counter(*state, JF_ALLOCATIONS), allocations);
    assert_ok(jf_program_set_size(program, "M", 2));
    assert_ok(jf_program_set(program, "x", JF_F64, (double[]){0, 1, 2, 3, 4, 5}, 6));
    assert_close(formula_result(program, "y"), 1, 0);
    jf_program_destroy(program);
}

static jf_buffer *part_of(jf_buffer *whole, int64_t first, int64_t count) {
    jf_buffer *part;
    assert_ok(jf_buffer_wrap(&part, whole->device, JF_F32, 1, &count,
                             (float *)jf_buffer_memory(whole) + first));
    return part;
}

static void bind_part(jf_program *program, const char *name, jf_buffer *whole, int64_t first,
                      int64_t count) {
    jf_buffer *part = part_of(whole, first, count);
    assert_ok(jf_program_bind(program, name, part));
    jf_buffer_destroy(part);
}

/* The output lies apart from the input, exactly on it, or shifted; aligned or not. */
static void an_output_may_lie_anywhere(void **state) {
    enum { COUNT = 1024, ALL = 3 * COUNT };
    jf_program *program =
        formula_program(*state, "input x[N]\ny = 2 * x + x[::-1]\noutput y", (jf_options){0});
    jf_buffer *whole = filled_buffer(*state, ALL, 0);
    const int places[][2] = {{0, COUNT}, {1, COUNT + 2}, {0, 0}, {4, 0}, {0, 1}, {0, COUNT}};
    for (int p = 0; p < 6; p++) {
        int x = places[p][0], y = places[p][1];
        float numbers[ALL];
        for (int i = 0; i < ALL; i++)
            numbers[i] = (float)i;
        assert_ok(jf_buffer_write(whole, JF_F32, numbers, ALL));
        bind_part(program, "x", whole, x, COUNT);
        bind_part(program, "y", whole, y, COUNT);
        assert_ok(jf_program_run(program));
        assert_ok(jf_buffer_read(whole, JF_F32, numbers, ALL));
        for (int i = 0; i < ALL; i++)
            assert_close(numbers[i], i >= y && i < y + COUNT ? 3 * x + i - y + COUNT - 1 : i, 0);
    }
    jf_program_destroy(program);
    jf_buffer_destroy(whole);
}

static void wrong_bindings_are_refused(void **state) {
    jf_program *program =
        formula_program(*state, "input x[N]\na = x + 1\nb = x * 2\noutput a, b", (jf_options){0});
    jf_device *other = open_backend(BACKEND_INTERPRETER, NULL);
    jf_buffer *whole = filled_buffer(*state, 12, 1), *stranger = filled_buffer(other, 4, 1),
              *doubles;
    assert_ok(jf_buffer_create(&doubles, *state, JF_F64, 1, &(int64_t){4}));
    assert_fails(jf_program_run(program), JF_ERROR_UNBOUND, "x[N] has no value");
    assert_fails(jf_program_bind(program, "x", stranger), JF_ERROR_ARGUMENT, "another device");
    assert_fails(jf_program_bind(program, "x", doubles), JF_ERROR_ARGUMENT, "holds f64");
    assert_fails(jf_program_bind(program, "z", whole), JF_ERROR_ARGUMENT, "named z");
    bind_part(program, "x", whole, 0, 4);
    bind_part(program, "a", whole, 4, 5);
    assert_fails(jf_program_run(program), JF_ERROR_SHAPE, "its array is [5]");
    bind_part(program, "a", whole, 4, 4);
    bind_part(program, "b", whole, 7, 4);
    assert_fails(jf_program_run(program), JF_ERROR_ARGUMENT, "a and b overlap");
    assert_ok(check_filled(whole, 1));
    bind_part(program, "b", whole, 8, 4);
    assert_ok(jf_program_run(program));
    jf_program_destroy(program);
    jf_buffer_destroy(whole);
    jf_buffer_destroy(stranger);
    jf_buffer_destroy(doubles);
    jf_device_close(other);
}

static void flush_to_zero(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
}

static void the_hosts_float_mode_is_neither_used_nor_changed(void **state) {
    jf_program *program =
        formula_program(*state, "input x[3]\ninput z[3]\ny = x / z\noutput y", (jf_options){0});
    const double x[] = {1, FLT_MIN, 0.1}, z[] = {3, 4, 0};
    const float expected[] = {1.F / 3, FLT_MIN / 4, __builtin_inff()};
    float y[3];
    fenv_t before, after;
    fesetround(FE_TOWARDZERO);
    flush_to_zero();
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
    fegetenv(&before);
    jf_status status = jf_program_set(program, "x", JF_F64, x, 3);
    status |= jf_program_set(program, "z", JF_F64, z, 3);
    status |= jf_program_get(program, "x", JF_F32, y, 3);
    float tenth = y[2];
    status |= jf_program_run(program);
    status |= jf_program_get(program, "y", JF_F32, y, 3);
    fegetenv(&after);
    int raised = fetestexcept(FE_ALL_EXCEPT), rounding = fegetround();
    fesetenv(FE_DFL_ENV);
    assert_ok(status);
    assert_true(tenth == 0.1F);
    assert_memory_equal(y, expected, sizeof y);
    assert_int_equal(raised, 0);
    assert_int_equal(rounding, FE_TOWARDZERO);
#if defined(__x86_64__)
    assert_int_equal(after.__mxcsr, before.__mxcsr);
#endif
    jf_program_destroy(program);
}

static double sum_with_threads(int threads) {
    jf_device *device = open_backend(
        BACKEND_CPU, &(jf_device_options){.threads = threads, .cache_dir = TEST_CACHE_DIR});
    jf_program *program = formula_program(
        device, "param x[300007] = normal(0, 1)\ny = sum(sin(x))\noutput y", (jf_options){0});
    assert_ok(jf_device_set_profiling(device, true));
    double sum = formula_result(program, "y");
    assert_true(jf_device_profile(device, 0)->blocks > 1);
    jf_program_destroy(program);
    jf_device_close(device);
    return sum;
}

static void any_number_of_threads_gives_the_same_bits(void **state) {
    (void)state;
    double alone = sum_with_threads(1);
    assert_close(sum_with_threads(2), alone, 0);
    assert_close(sum_with_threads(7), alone, 0);
}

static void assert_dump_has(jf_program *program, jf_dump_stage stage, const char *arch,
                            const char *part) {
    char *text;
    assert_ok(jf_program_dump(program, stage, arch, &text));
    assert_non_null(strstr(text, part));
    jf_free(text);
}

static void dumps_need_sizes_but_no_data(void **state) {
    jf_program *program = formula_program(*state, centred, (jf_options){0});
    char *text;
    assert_fails(jf_program_dump(program, JF_DUMP_CUDA, NULL, &text), JF_ERROR_UNBOUND, "N");
    assert_ok(jf_program_set_size(program, "N", 1000));
    assert_dump_has(program, JF_DUMP_IR, NULL, "sum");
    assert_dump_has(program, JF_DUMP_CUDA, NULL, "__global__");
    assert_dump_has(program, JF_DUMP_C, NULL, "scratch");
    if (nvrtc_find(&(Nvrtc){0}, 0) == JF_OK)
        assert_dump_has(program, JF_DUMP_PTX, "sm_86", ".target sm_86");
    assert_fails(jf_program_dump(program, JF_DUMP_CUDA, "cpu", &text), JF_ERROR_ARGUMENT, "GPU");
    assert_fails(jf_program_dump(program, JF_DUMP_PLAN, "sm_1", &text), JF_ERROR_ARGUMENT, "sm_1");
    assert_fails(jf_program_dump(program, 99, NULL, &text), JF_ERROR_ARGUMENT, "stage");
    assert_int_equal(jf_device_counter(*state, JF_ALLOCATIONS), 0);
    jf_program_destroy(program);
}

static void an_empty_array_leaves_a_stated_size_alone(void **state) {
    jf_program *program = formula_program(
        *state, "input x[0, N]\ny = sum(sum(x, axis=0) + 1)\noutput y", (jf_options){0});
    assert_ok(jf_program_set_size(program, "N", 5));
    assert_ok(jf_program_set(program, "x", JF_F32, NULL, 0));
    assert_close(formula_result(program, "y"), 5, 0);
    jf_program_destroy(program);
}

static const char *const two_outputs = "input x[N]\ninput z[M]\ny = 2 * x\ns = sum(z)\noutput y, s";

static void a_bound_output_is_never_left_out(void **state) {
    jf_program *program = formula_program(*state, two_outputs, (jf_options){0});
    jf_buffer *s;
    assert_ok(jf_buffer_create(&s, *state, JF_F32, 0, NULL));
    assert_ok(jf_program_set(program, "x", JF_F64, (double[]){1, 2}, 2));
    for (int round = 0; round < 2; round++) { /* the second replaces a buffer of the same shape */
        assert_ok(jf_program_run(program));
        assert_ok(jf_program_bind(program, "s", s));
        assert_fails(jf_program_run(program), JF_ERROR_UNBOUND,
                     "s cannot be computed: the input z");
        assert_fails(jf_program_prepare(program), JF_ERROR_UNBOUND, "the input z");
        assert_ok(jf_program_run_outputs(program, "y"));
        assert_ok(jf_program_set(program, "z", JF_F64, (double[]){3, round}, 2));
        assert_ok(jf_program_run(program));
        assert_ok(check_filled(s, 3 + round));
        assert_ok(jf_program_bind(program, "s", NULL));
        assert_ok(jf_program_run(program));
        assert_ok(jf_program_bind(program, "z", NULL));
    }
    jf_buffer_destroy(s);
    jf_program_destroy(program);
}

static void a_buffer_that_no_run_filled_is_not_a_result(void **state) {
    jf_program *program = formula_program(*state, two_outputs, (jf_options){0});
    jf_buffer *y = filled_buffer(*state, 2, 9), *result;
    assert_ok(jf_program_set(program, "x", JF_F64, (double[]){1, 1, 1}, 3));
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_set(program, "x", JF_F64, (double[]){1, 1}, 2));
    assert_ok(jf_program_prepare(program));
    assert_fails(jf_program_buffer(program, "y", &result), JF_ERROR_UNBOUND, "not been computed");
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_bind(program, "y", y));
    assert_fails(jf_program_buffer(program, "y", &result), JF_ERROR_UNBOUND, "not been computed");
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_bind(program, "y", y));
    assert_ok(jf_program_buffer(program, "y", &result));
    assert_ok(check_filled(result, 2));
    jf_buffer_destroy(y);
    jf_program_destroy(program);
}

static void a_run_may_choose_its_outputs(void **state) {
    jf_program *program = formula_program(*state, two_outputs, (jf_options){0});
    jf_buffer *s, *y;
    assert_ok(jf_buffer_create(&s, *state, JF_F32, 0, NULL));
    assert_ok(jf_program_bind(program, "s", s));
    assert_ok(jf_program_set(program, "x", JF_F64, (double[]){4, 4}, 2));
    assert_fails(jf_program_run_outputs(program, "y, s"), JF_ERROR_UNBOUND, "the input z");
    assert_fails(jf_program_run_outputs(program, "y, ss"), JF_ERROR_ARGUMENT, "no output named ss");
    assert_fails(jf_program_run_outputs(program, " ,"), JF_ERROR_ARGUMENT, "empty");
    assert_ok(jf_program_set(program, "z", JF_F64, (double[]){3, 4}, 2));
    assert_ok(jf_program_prepare_outputs(program, "y"));
    assert_ok(jf_program_prepare(program));
    int64_t before[] = {lookups(*state), jf_device_counter(*state, JF_ALLOCATIONS)};

    assert_ok(jf_program_run_outputs(program, "y"));
    assert_ok(jf_program_buffer(program, "y", &y));
    assert_ok(check_filled(y, 8));
    assert_ok(check_filled(s, 0));
    assert_ok(jf_program_run(program));
    assert_ok(check_filled(s, 7));
    assert_ok(jf_program_run_outputs(program, "y,y"));
    assert_fails(jf_program_buffer(program, "s", &y), JF_ERROR_UNBOUND, "not been computed");
    assert_int_equal(lookups(*state), before[0]);
    assert_int_equal(jf_device_counter(*state, JF_ALLOCATIONS), before[1]);
    jf_buffer_destroy(s);
    jf_program_destroy(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        compiling_backend_tests(recent_sizes_are_kept_and_old_ones_dropped),
        backend_tests(rebinding_and_setting_cost_nothing),
        backend_tests(setting_a_matrix_again_reuses_its_buffer),
        backend_tests(an_empty_array_leaves_a_stated_size_alone),
        backend_tests(an_output_may_lie_anywhere),
        backend_tests(wrong_bindings_are_refused),
        backend_tests(a_bound_output_is_never_left_out),
        backend_tests(a_buffer_that_no_run_filled_is_not_a_result),
        backend_tests(a_run_may_choose_its_outputs),
        backend_tests(the_hosts_float_mode_is_neither_used_nor_changed),
        cmocka_unit_test(any_number_of_threads_gives_the_same_bits),
        compiling_backend_tests(dumps_need_sizes_but_no_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
