/* Levenberg-Marquardt's geodesic acceleration and its dual form. */
#include "train/rig.h"

#include <math.h>

#define LM(...) STAGE(.optimizer = JF_LM, __VA_ARGS__)

/* r = a^2 - 2 has the slope 2 a and, along a step v, the curvature 2 v^2. A second element, which
 * the loss ignores, makes the same step dual. */
static void a_step_bends_by_half_the_curvature(void **state) {
    (void)state;
    const char *const texts[] = {"param a = 1.2\nminimize (a**2 - 2)**2\n",
                                 "param a[2] = 1.2\nminimize (a[0]**2 - 2)**2\n"};
    const double a = 1.2, slope = 2 * a, damping = 0.5, inverse = slope / (slope * slope + damping);
    const double v = -inverse * (a * a - 2);
    for (int i = 0; i < 4; i++) {
        Rig rig = RIG64(texts[i / 2]);
        assert_ok(jf_train(rig.trainer, LM(.steps = 1, .damping = damping, .acceleration = i % 2)));
        assert_close(rig_number(rig, "a", 0), a + v - (i % 2 ? 0 : inverse * v * v), 1e-12);
        rig_close(rig);
    }
}

static void acceleration_gets_further_in_as_many_steps(void **state) {
    (void)state;
    double losses[2];
    for (jf_acceleration acceleration = 0; acceleration < 2; acceleration++) {
        Rig rig = RIG64("draw x[64, 1] = halton(0, 1) once\nnet = mlp([1, 6, 6, 1], tanh)\n"
                        "minimize mean((net(x) - sin(9 * x))**2)\n");
        assert_ok(jf_train(rig.trainer, LM(.steps = 80, .acceleration = acceleration)));
        losses[acceleration] = jf_trainer_progress(rig.trainer)->loss;
        rig_close(rig);
    }
    assert_true(losses[JF_GEODESIC] < losses[JF_NO_ACCELERATION] / 10);
}

/* Residuals of zero change no step. Enough of them end the dual form, and more make slabs. */
static void every_form_takes_the_same_steps(void **state) {
    (void)state;
    const char *text = "size Z\ndraw x[5, 1] = halton(0, 1)\ndraw z[Z, 1] = uniform(0, 1) once\n"
                       "input zero = 0\nparam k = 2\nnet = mlp([1, 20, 2], tanh)\n"
                       "r = d(net(x), x) - k * cos([3, 5] * x)\n"
                       "minimize mean(exp(-stop_gradient(r**2)) * r**2) + (k - 3)**2\n"
                       "minimize sum((zero * net(z)[:, 0])**2) + sum(net_W0**2) / 100\n";
    const int64_t paddings[] = {1, 100, 40000};
    double reference = 0;
    for (int i = 0; i < 3; i++) {
        Rig rig = RIG64(text, .backend = i < 2 ? BACKEND_INTERPRETER : BACKEND_CPU);
        assert_ok(jf_program_set_size(rig.program, "Z", paddings[i]));
        assert_ok(jf_train(rig.trainer, LM(.steps = 4, .damping = 1)));
        reference = i ? reference : rig_logged(rig, 4, "loss");
        assert_close(rig_logged(rig, 4, "loss"), reference, 1e-9);
        rig_close(rig);
    }
}

static void few_residuals_allow_many_parameters(void **state) {
    (void)state;
    const char *text = "size N = 6\ndraw x[N, 1] = halton(0, 1) once\n"
                       "net = mlp([1, 150, 150, 1], tanh)\nminimize mean((net(x) - x**2)**2)\n";
    Rig rig = RIG64(text);
    assert_ok(jf_train(rig.trainer, LM(.steps = 12)));
    assert_true(jf_trainer_progress(rig.trainer)->loss < 1e-5);
    assert_ok(jf_program_set_size(rig.program, "N", JF_MAX_LM_PARAMETERS + 1));
    assert_fails(jf_trainer_check(rig.trainer, LM()), JF_ERROR_LIMIT, "23101 on 16385 residuals");
    assert_fails(jf_trainer_advance(rig.trainer, 1), JF_ERROR_LIMIT, "23101 on 16385 residuals");
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_bends_by_half_the_curvature),
        cmocka_unit_test(acceleration_gets_further_in_as_many_steps),
        cmocka_unit_test(every_form_takes_the_same_steps),
        cmocka_unit_test(few_residuals_allow_many_parameters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
