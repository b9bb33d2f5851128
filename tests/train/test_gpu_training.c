/* Training on CUDA: the real GPU if there is one, else the stand-in. */
#include "train/rig.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const wave = "size N = 37\ndraw x[N, 1] = halton(0, 1)\nparam k = 2\n"
                                "net = mlp([1, 9, 9, 1], tanh)\nu = net(x)\n"
                                "term data = mean((u - sin(3 * x))**2)\n"
                                "term pde = mean((d(u, x, x) + k**2 * u)**2) weight 0.01\n";

/* Its gradient has full rank. Rounding alone would choose SOAP's vectors in a null space. */
static const char *const square =
    "size N\ndraw x[N, 4] = normal(0, 1) once\nparam k = 2\nparam W[4, 4] = glorot()\n"
    "term pde = mean((k * tanh(x @ W) - x)**2)\n";

static void check_against_interpreter(const char *text, const jf_stage *stage, int64_t points) {
    Rig gpu = RIG64(text, .backend = BACKEND_GPU), reference = RIG64(text);
    assert_ok(jf_program_set_size(gpu.program, "N", points));
    assert_ok(jf_program_set_size(reference.program, "N", points));
    assert_ok(jf_train(gpu.trainer, stage));
    assert_ok(jf_train(reference.trainer, stage));
    assert_true(rig_logged(gpu, stage->steps, "loss") < rig_logged(gpu, 1, "loss"));
    for (int step = 1; step <= stage->steps; step++)
        assert_close(rig_logged(gpu, step, "pde"), rig_logged(reference, step, "pde"), 1e-7);
    assert_close(rig_number(gpu, "k", 0), rig_number(reference, "k", 0), 1e-7);
    rig_close(gpu);
    rig_close(reference);
}

static void adam_and_lbfgs_agree_with_the_interpreter(void **state) {
    (void)state;
    check_against_interpreter(
        wave, STAGE(.steps = 15, .lr = 0.02, .schedule = JF_COSINE, .clip = 0.5), 37);
    check_against_interpreter(wave, STAGE(.optimizer = JF_LBFGS, .steps = 6), 37);
}

static void need_algebra(void) {
#ifndef HAS_STANDIN_ALGEBRA
    if (!has_real_gpu())
        skip();
#endif
}

static void marquardt_and_soap_agree_with_the_interpreter(void **state) {
    (void)state;
    need_algebra();
    check_against_interpreter(wave, STAGE(.optimizer = JF_LM, .steps = 8), 37); /* dual */
    check_against_interpreter(wave, STAGE(.optimizer = JF_LM, .steps = 4), 61);
    check_against_interpreter(
        square, STAGE(.optimizer = JF_SOAP, .steps = 8, .lr = 0.02, .refresh = 3), 37);
}

static void a_march_agrees_with_the_interpreter_and_resumes(void **state) {
    (void)state;
    need_algebra();
    const char *text =
        "t0, t1 = windows(2, 0, 1)\nparam W[2, 2] = glorot()\n"
        "u(t) = sin(concat([t - t0, 1 + 0 * t]) @ W)\ndraw t[9, 1] = halton(t0, t1)\n"
        "r = d(u(t), t) + u(t)\nterm ode = mean(causal(r, t, bins=3) * r**2)\n"
        "term join = sum((u([[t0]]) - previous(u([[t1]]), [0.5, 0.2]))**2)\n"
        "metric miss = join every 2\n"
        "train soap(steps=6, lr=0.1, refresh=2, best=miss)\ntrain lm(steps=3)\n";
    Rig whole = RIG64(text, .backend = BACKEND_GPU), reference = RIG64(text);
    Rig first = RIG64(text, .backend = BACKEND_GPU), second = RIG64(text, .backend = BACKEND_GPU);
    assert_ok(jf_train(whole.trainer, NULL));
    assert_ok(jf_train(reference.trainer, NULL));
    assert_close(rig_logged(whole, 18, "miss"), rig_logged(reference, 18, "miss"), 1e-6);
    assert_ok(jf_trainer_advance(first.trainer, 3));
    rig_copy_state(second, first);
    assert_ok(jf_train(second.trainer, NULL));
    assert_same_state(whole, second, NULL);
    rig_close(whole);
    rig_close(reference);
    rig_close(first);
    rig_close(second);
}

static void a_step_is_two_kernels_and_an_interval_one_wait(void **state) {
    (void)state;
    Rig rig = RIG(wave, .backend = BACKEND_GPU);
    assert_ok(jf_trainer_begin(rig.trainer, STAGE(.schedule = JF_PLATEAU)));
    assert_ok(jf_trainer_advance(rig.trainer, 10));
    int64_t before[JF_BYTES_HELD];
    for (jf_counter counter = 0; counter < JF_BYTES_HELD; counter++)
        before[counter] = jf_device_counter(rig.device, counter);
    assert_ok(jf_trainer_advance(rig.trainer, 30));
    const int64_t expected[JF_BYTES_HELD] = {
        [JF_LAUNCHES] = 60, [JF_WAITS] = 3, [JF_SUBMISSIONS] = 3};
    for (jf_counter counter = 0; counter < JF_BYTES_HELD; counter++)
        assert_int_equal(jf_device_counter(rig.device, counter) - before[counter],
                         expected[counter]);

    assert_ok(jf_trainer_advance(rig.trainer, 9));
    assert_int_equal(jf_device_counter(rig.device, JF_WAITS) - before[JF_WAITS], 3);
    assert_int_equal(jf_trainer_progress(rig.trainer)->step, 40);
    assert_ok(jf_trainer_sync(rig.trainer));
    assert_int_equal(jf_trainer_history(rig.trainer)->row_count, 49);
    rig_close(rig);
}

static void steps_plan_to_few_kernels(void **state) {
    (void)state;
    const struct {
        const char *points, *weight, *stage;
        long kernels;
    } cases[] = {
        {"input x[N, 2]", "1", "adam(schedule=cosine, warmup=5, weight_decay=1)", 2},
        {"draw x[N, 2] = uniform([0, 1], [2, 3])", "balanced()", "sgd(momentum=0.9)", 2},
        {"draw x[N, 2] = halton(0, 1) every 10", "minimum(step / 100, 1)", "adam()", 2},
        {"draw x[N, 2] = normal(0, 1)", "1", "adam(clip=1)", 3},
        {"input x[N, 2]", "1", "lm()", 3},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[512], *plan;
        snprintf(text, sizeof text,
                 "size N = 1000\n%s\nnet = mlp([2, 20, 20, 20, 20, 1], tanh)\n"
                 "term pde = mean(laplacian(net(x), x)**2) weight %s\ntrain %s\n",
                 cases[i].points, cases[i].weight, cases[i].stage);
        Rig rig = RIG(text);
        assert_ok(jf_trainer_dump(rig.trainer, NULL, JF_DUMP_PLAN, "sm_90", &plan));
        assert_in_range(strtol(plan, NULL, 10), 1, cases[i].kernels);
        jf_free(plan);
        rig_close(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adam_and_lbfgs_agree_with_the_interpreter),
        cmocka_unit_test(marquardt_and_soap_agree_with_the_interpreter),
        cmocka_unit_test(a_march_agrees_with_the_interpreter_and_resumes),
        cmocka_unit_test(steps_plan_to_few_kernels),
        cmocka_unit_test(a_step_is_two_kernels_and_an_interval_one_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
