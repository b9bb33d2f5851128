/* The functions that CUDA kernels do not take from NVIDIA's library. The stand-in has exact
 * versions of the hardware's rough instructions, so only a GPU shows the whole error. */
#include "common/backends.h"
#include "common/formula.h"
#include "common/ulps.h"
#include "support/integer.h"

#include <math.h>

enum { SAMPLES = 200000 };

static long double sigmoid(long double x) { return 1 / (1 + expl(-x)); }

static const struct {
    const char *name;
    long double (*exact)(long double);
    double ulps;
} functions[] = {
    {"tanh_x", tanhl, 3}, {"sigmoid_x", sigmoid, 5}, {"sin_x", sinl, 2}, {"cos_x", cosl, 2}};

static double x[SAMPLES], y[SAMPLES];

static jf_program *evaluate(jf_device *device, jf_options options) {
    jf_program *program =
        formula_program(device,
                        "input x[N]\ntanh_x = tanh(x)\nsin_x = sin(x)\ncos_x = cos(x)\n"
                        "sigmoid_x = sigmoid(x)\noutput tanh_x, sigmoid_x, sin_x, cos_x",
                        options);
    assert_ok(jf_program_set(program, "x", JF_F64, x, SAMPLES));
    assert_ok(jf_program_run(program));
    return program;
}

static void functions_are_accurate(void **state) {
    for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
        for (int i = 0; i < SAMPLES; i++)
            x[i] = hard_argument(i, dtype) + 0.0; /* the f32 sine of -0 is +0 */
        jf_program *program = evaluate(*state, (jf_options){.dtype = dtype});
        for (int f = 0; f < COUNT_OF(functions); f++) {
            double worst = 0, where = 0;
            assert_ok(jf_program_get(program, functions[f].name, JF_F64, y, SAMPLES));
            for (int i = 0; i < SAMPLES; i++) {
                double error = ulps_between(y[i], functions[f].exact(x[i]), dtype);
                where = error > worst ? x[i] : where;
                worst = fmax(worst, error);
            }
            print_message("%s is off by %.2f ulp at %a\n", functions[f].name, worst, where);
            assert_true(worst <= functions[f].ulps);
        }
        jf_program_destroy(program);
    }
}

static void approximate_functions_are_as_good_as_f16(void **state) {
    for (int i = 0; i < SAMPLES; i++)
        x[i] = (float)(200.0 * i / SAMPLES - 100);
    jf_program *program = evaluate(*state, (jf_options){.precision = JF_PRECISION_F16});
    for (int f = 0; f < COUNT_OF(functions); f++) {
        assert_ok(jf_program_get(program, functions[f].name, JF_F64, y, SAMPLES));
        for (int i = 0; i < SAMPLES; i++)
            assert_close((double)(y[i] - functions[f].exact(x[i])), 0, 0x1p-10);
    }
    jf_program_destroy(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        backend_test(functions_are_accurate, "cuda", BACKEND_GPU),
        backend_test(approximate_functions_are_as_good_as_f16, "cuda", BACKEND_GPU)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
