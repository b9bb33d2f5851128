/* Metrics: measuring them, stopping by them, and keeping the best parameters. */
#include "train/rig.h"

#include <math.h>
#include <stdio.h>

/* SGD at the rate 1 takes w to -1, -2, -3 and so on. */
static const char *const slope = "param w = 0\nminimize w\nmetric gap = abs(w + 7) every 3\n"
                                 "metric count = step every 4\n";

#define SLIDE(...) STAGE(.optimizer = JF_SGD, .lr = 1, __VA_ARGS__)

static void a_metric_is_logged_when_due_and_at_the_end(void **state) {
    (void)state;
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        Rig rig = RIG(slope, .backend = backend, .trainer.sync_interval = 5);
        assert_ok(jf_train(rig.trainer, SLIDE(.steps = 11)));
        for (int step = 1; step <= 11; step++) {
            double gap = rig_logged(rig, step, "gap"), count = rig_logged(rig, step, "count");
            assert_true(step % 3 && step < 11 ? isnan(gap) : gap == fabs(7.0 - step));
            assert_true(step % 4 && step < 11 ? isnan(count) : count == step);
        }
        const jf_progress *progress = jf_trainer_progress(rig.trainer);
        assert_int_equal(progress->metric_count, 2);
        assert_string_equal(progress->metric_names[0], "gap");
        assert_close(progress->metrics[0], 4, 0);
        rig_close(rig);
    }
}

static void a_metric_changes_no_step(void **state) {
    (void)state;
    char text[1024];
    snprintf(text, sizeof text,
             "%sdraw held[7, 1] = uniform(0, 2)\n"
             "metric odd = max(abs(net(held))) * nan + max(r) every 2\n",
             busy_model);
    for (jf_optimizer optimizer = JF_ADAM; optimizer <= JF_SOAP; optimizer++) {
        Rig plain = RIG(busy_model), watched = RIG(text);
        assert_ok(jf_train(plain.trainer, STAGE(.optimizer = optimizer, .steps = 15)));
        assert_ok(jf_train(watched.trainer, STAGE(.optimizer = optimizer, .steps = 15)));
        assert_same_state(plain, watched, "train.history");

        /* A state from before the metric was added keeps its history. */
        rig_copy_state(watched, plain);
        assert_close(rig_logged(watched, 15, "slope"), rig_logged(plain, 15, "slope"), 0);
        rig_close(plain);
        rig_close(watched);
    }
}

static void a_bound_stops_the_stage_but_not_the_recipe(void **state) {
    (void)state;
    char text[256];
    snprintf(text, sizeof text,
             "%strain sgd(lr=1, until=gap < 1.5)\n"
             "train sgd(lr=1, until=[gap < 0, count > 10])\n",
             slope);
    Rig rig = RIG(text, .trainer.sync_interval = 100);
    assert_ok(jf_train(rig.trainer, NULL));
    assert_int_equal(jf_trainer_progress(rig.trainer)->stop, JF_STOP_METRIC);
    assert_int_equal(jf_trainer_progress(rig.trainer)->stage_step, 6);
    assert_close(rig_number(rig, "w", 0), -12, 0);
    rig_close(rig);
}

static void a_stage_ends_with_its_best_parameters(void **state) {
    (void)state;
    for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
        Rig rig = RIG(slope), resumed = RIG(slope);
        const jf_progress *progress = jf_trainer_progress(rig.trainer);
        const jf_stage *stage = SLIDE(.steps = 20, .dtype = dtype, .best = "gap");
        assert_ok(jf_trainer_begin(rig.trainer, stage));
        assert_ok(jf_trainer_advance(rig.trainer, 10));
        rig_copy_state(resumed, rig);
        assert_ok(jf_train(rig.trainer, stage));
        assert_ok(jf_train(resumed.trainer, stage));
        assert_same_state(rig, resumed, NULL);
        assert_close(rig_number(resumed, "w", 0), -6, 0);
        assert_int_equal(progress->best_step, 6);
        assert_close(progress->best, 1, 0);

        /* The next stage has a best of its own, although it keeps the optimiser. */
        assert_ok(jf_program_set_number(rig.program, "w", -8));
        assert_ok(jf_train(rig.trainer, SLIDE(.dtype = dtype, .best = "gap", .best_patience = 5)));
        assert_int_equal(progress->stop, JF_STOP_PATIENCE);
        assert_int_equal(progress->step, 27);
        assert_close(rig_number(rig, "w", 0), -9, 0);
        rig_close(rig);
        rig_close(resumed);
    }
}

static void a_stage_that_diverges_keeps_its_best(void **state) {
    (void)state;
    Rig rig = RIG("param w = 0\nminimize where(w > -9, w, nan)\nmetric gap = abs(w + 4) every 2\n");
    assert_fails(jf_train(rig.trainer, SLIDE(.best = "gap")), JF_ERROR_NUMERIC, "are the best");
    assert_close(rig_number(rig, "w", 0), -4, 0);
    rig_close(rig);
}

static void a_metric_waits_for_its_data(void **state) {
    (void)state;
    Notes notes = {0};
    Rig rig = RIG("param w = 0\nminimize w\ninput known[M]\nmetric gap = mean(known) - w every 1\n",
                  .notes = &notes);
    assert_ok(jf_train(rig.trainer, SLIDE(.steps = 25)));
    assert_noted(&notes, "known[M] has no value, so the metric gap is left out");
    assert_fails(jf_train(rig.trainer, SLIDE(.best = "gap")), JF_ERROR_UNBOUND,
                 "needs the metric gap");
    assert_ok(jf_program_set(rig.program, "known", JF_F32, (float[]){1, 3}, 2));
    assert_ok(jf_train(rig.trainer, SLIDE(.steps = 1)));
    assert_close(rig_logged(rig, 26, "gap"), 28, 0);
    rig_close(rig);
}

static void a_wrong_goal_is_refused_before_any_step(void **state) {
    (void)state;
    const struct {
        jf_stage stage;
        const char *message;
    } cases[] = {
        {{.until = "gab < 1"}, "names gab, which is no metric; the metrics are gap, count"},
        {{.until = "gap"}, "not METRIC < NUMBER"},
        {{.until = "gap <= 1"}, "not METRIC < NUMBER"},
        {{.best = "gap, count"}, "best is one metric"},
        {{.best_patience = 3}, "no metric as its best"},
    };
    Rig rig = RIG(slope);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(jf_trainer_check(rig.trainer, &cases[i].stage), JF_ERROR_ARGUMENT,
                     cases[i].message);
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_metric_is_logged_when_due_and_at_the_end),
        cmocka_unit_test(a_metric_changes_no_step),
        cmocka_unit_test(a_bound_stops_the_stage_but_not_the_recipe),
        cmocka_unit_test(a_stage_ends_with_its_best_parameters),
        cmocka_unit_test(a_stage_that_diverges_keeps_its_best),
        cmocka_unit_test(a_metric_waits_for_its_data),
        cmocka_unit_test(a_wrong_goal_is_refused_before_any_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
