/* A recipe's kernels are all queued before any is waited for, and varying batches reuse memory. */
#include "common/formula.h"
#include "train/rig.h"

#include <stdio.h>

static Rig open_cold(TestBackend backend, const char *recipe) {
    char text[512];
    snprintf(text, sizeof text,
             "draw x[32, 1] = uniform(0, 1)\nparam w = 1\nterm fit = mean((w * x - 2 * x)**2)\n%s",
             recipe);
    Rig rig = {open_backend(backend, &(jf_device_options){.cache_dir = ""})};
    rig.program = formula_program(rig.device, text, (jf_options){0});
    assert_ok(jf_trainer_create(&rig.trainer, rig.program, NULL));
    return rig;
}

static void assert_all_ahead(Rig rig, int64_t least) {
    int64_t compiles = jf_device_counter(rig.device, JF_COMPILES);
    assert_true(compiles >= least);
    assert_int_equal(jf_device_counter(rig.device, JF_COMPILED_AHEAD), compiles);
}

static void a_stage_queues_all_its_modules(void **state) {
    (void)state;
    Rig rig = open_cold(BACKEND_CPU, "");
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LM, .steps = 1)));
    assert_all_ahead(rig, 4);
    rig_close(rig);
}

static void a_recipe_queues_its_later_stages(void **state) {
    (void)state;
    Rig rig = open_cold(FASTEST, "train adam(steps=2)\ntrain lbfgs(steps=2, dtype=f32)\n");
    assert_ok(jf_train(rig.trainer, NULL));
    assert_all_ahead(rig, 3);
    rig_close(rig);
}

static void a_host_may_ask_for_a_later_stage(void **state) {
    (void)state;
    Rig rig = open_cold(BACKEND_CPU, "");
    const jf_stage later = {.optimizer = JF_LBFGS, .steps = 2};
    assert_ok(jf_trainer_foresee(rig.trainer, &later));
    assert_fails(jf_trainer_foresee(rig.trainer, STAGE(.steps = -1)), JF_ERROR_ARGUMENT, "steps");
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 2)));
    assert_ok(jf_train(rig.trainer, &later)); /* which foresees nothing again */
    assert_all_ahead(rig, 3);
    rig_close(rig);
}

/* The interpreter has no workspace, so this counts the store's buffers alone. */
static void a_varying_batch_allocates_no_buffers(void **state) {
    (void)state;
    static float ones[312];
    for (int i = 0; i < 312; i++)
        ones[i] = 1;
    for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
        Rig rig = RIG("input x[N, 1]\nparam w = 0\nminimize -mean(w * x)");
        assert_ok(
            jf_trainer_begin(rig.trainer, STAGE(.optimizer = JF_SGD, .lr = 1, .dtype = dtype)));
        int64_t warm = 0;
        for (int step = 0; step < 60; step++) {
            warm = step == 3 ? jf_device_counter(rig.device, JF_ALLOCATIONS) : warm;
            assert_ok(jf_program_set(rig.program, "x", JF_F32, ones, 200 + step * 37 % 113));
            assert_ok(jf_trainer_advance(rig.trainer, 1));
        }
        assert_int_equal(jf_device_counter(rig.device, JF_ALLOCATIONS), warm);
        assert_close(rig_number(rig, "w", 0), 60, 1e-5);
        rig_close(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stage_queues_all_its_modules),
        cmocka_unit_test(a_recipe_queues_its_later_stages),
        cmocka_unit_test(a_host_may_ask_for_a_later_stage),
        cmocka_unit_test(a_varying_batch_allocates_no_buffers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
