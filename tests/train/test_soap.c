/* SOAP. test_checkpoint.c resumes it, and test_gpu_training.c runs it on CUDA. */
#include "train/rig.h"

#include <math.h>
#include <stdlib.h>

#define SOAP(...) STAGE(.optimizer = JF_SOAP, __VA_ARGS__)

static const char *const wave = "draw x[24, 1] = halton(0, 1) once\nnet = mlp([1, 8, 8, 1], tanh)\n"
                                "minimize mean((net(x) - sin(9 * x))**2)\n";

/* The gradient is always G = [[3, 4, 0], [0, 0, 1]], whose singular values are 5 and 1. In the
 * bases of its singular vectors Adam moves only those two numbers, each by the rate. */
static void a_constant_gradient_is_whitened(void **state) {
    (void)state;
    const double turn = 0.6, across = 0.8; /* which hide the left vectors from the axes */
    const double whitened[] = {turn * 0.6, turn * 0.8, -across, across * 0.6, across * 0.8, turn};
    Rig rig = RIG64("param W[2, 3] = 0\n"
                    "minimize sum(W * ([[0.6, -0.8], [0.8, 0.6]] @ [[3, 4, 0], [0, 0, 1]]))\n");
    const jf_stage *stage = SOAP(.lr = 1, .beta2 = 0.5, .epsilon = 1e-6, .refresh = 2);
    assert_ok(jf_trainer_begin(rig.trainer, stage));
    assert_ok(jf_trainer_advance(rig.trainer, 99));
    double before[6];
    assert_ok(jf_program_get(rig.program, "W", JF_F64, before, 6));
    assert_ok(jf_trainer_advance(rig.trainer, 1));
    for (size_t i = 0; i < 6; i++)
        assert_close(before[i] - rig_number(rig, "W", i), whitened[i], 1e-5);
    rig_close(rig);
}

static void without_a_matrix_it_is_adam(void **state) {
    (void)state;
    const char *text = "param v[3] = 1\nparam column[3000, 1] = 2\n"
                       "minimize sum((v - [1, 2, 3])**4) + mean(sin(column))\n";
    Rig soap = RIG(text), adam = RIG(text);
    assert_ok(jf_train(soap.trainer, SOAP(.steps = 12)));
    assert_ok(jf_train(adam.trainer, STAGE(.steps = 12, .beta1 = 0.95, .beta2 = 0.99)));
    assert_same_state(soap, adam, "train.stage.");
    rig_close(soap);
    rig_close(adam);
}

static void it_gets_further_than_adam(void **state) {
    (void)state;
    double gain = 1; /* one run's depends on its rounding */
    for (int i = 0; i < 6; i++) {
        Rig rig = RIG(wave, .program.seed = i / 2);
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = i % 2 ? JF_SOAP : JF_ADAM, .steps = 500,
                                              .lr = 0.03, .schedule = JF_COSINE)));
        gain *= pow(jf_trainer_progress(rig.trainer)->loss, (i % 2 ? -1 : 1) / 3.0);
        rig_close(rig);
    }
    print_message("SOAP's loss is %.3g times lower\n", gain);
    assert_true(gain > 3);
}

/* Renewals that were queued behind the last step must change nothing. */
static void the_interval_changes_no_bit_of_an_early_stop(void **state) {
    (void)state;
    Rig often = RIG(wave, .trainer.sync_interval = 1);
    Rig seldom = RIG(wave, .trainer.sync_interval = 200);
    const jf_stage *stage = SOAP(.steps = 200, .lr = 0.03, .target_loss = 0.3, .refresh = 3);
    assert_ok(jf_train(often.trainer, stage));
    assert_ok(jf_train(seldom.trainer, stage));
    assert_int_equal(jf_trainer_progress(seldom.trainer)->stop, JF_STOP_TARGET);
    assert_same_state(often, seldom, NULL);
    rig_close(often);
    rig_close(seldom);
}

static void a_missing_library_is_named_before_the_first_step(void **state) {
    (void)state;
    Rig rig = RIG("param W[2, 2] = 1\nminimize sum(W**2)\ntrain adam\ntrain soap\n");
    setenv("JETFUSE_LAPACK", "libm.so.6", 1);
    assert_fails(jf_train(rig.trainer, NULL), JF_ERROR_UNAVAILABLE, "SOAP needs BLAS and LAPACK");
    unsetenv("JETFUSE_LAPACK");
    assert_int_equal(jf_trainer_progress(rig.trainer)->step, 0);
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_gradient_is_whitened),
        cmocka_unit_test(without_a_matrix_it_is_adam),
        cmocka_unit_test(it_gets_further_than_adam),
        cmocka_unit_test(the_interval_changes_no_bit_of_an_early_stop),
        cmocka_unit_test(a_missing_library_is_named_before_the_first_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
