/* L-BFGS and Levenberg-Marquardt. */
#include "train/rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const rosenbrock = "param a = -1.2\nparam b = 1\ninput unit = 1\n"
                                      "minimize unit * ((1 - a)**2 + 100 * (b - a**2)**2)\n";

static void rosenbrock_is_solved_at_any_scale(void **state) {
    (void)state;
    const double units[] = {1, 1e-10, 1e10};
    for (int i = 0; i < 12; i++) {
        jf_dtype dtype = i / 6 ? JF_F32 : JF_F64;
        Rig rig = RIG(rosenbrock, .backend = FASTEST, .program.dtype = dtype);
        assert_ok(jf_program_set_number(rig.program, "unit", units[i % 3]));
        assert_ok(jf_train(rig.trainer,
                           STAGE(.optimizer = i / 3 % 2 ? JF_LM : JF_LBFGS, .dtype = dtype)));
        assert_close(rig_number(rig, "a", 0), 1, dtype == JF_F64 ? 1e-9 : 1e-4);
        assert_close(rig_number(rig, "b", 0), 1, dtype == JF_F64 ? 1e-9 : 1e-4);
        const jf_progress *progress = jf_trainer_progress(rig.trainer);
        assert_in_range(progress->stop, JF_STOP_CONVERGED, JF_STOP_STALLED);
        assert_in_range(progress->step, 5, 80);
        for (int64_t step = 2; step <= progress->step; step++)
            assert_true(rig_logged(rig, step, "loss") < rig_logged(rig, step - 1, "loss"));
        rig_close(rig);
    }
}

static void each_stop_has_its_reason(void **state) {
    (void)state;
    const struct {
        jf_stage stage;
        jf_stop stop;
    } cases[] = {{{.steps = 3}, JF_STOP_STEPS},
                 {{.target_loss = 1e-3}, JF_STOP_TARGET},
                 {{.tolerance = 0.5}, JF_STOP_CONVERGED}};
    for (int i = 0; i < 6; i++) {
        Rig rig = RIG64(rosenbrock);
        jf_stage stage = cases[i / 2].stage;
        stage.optimizer = i % 2 ? JF_LM : JF_LBFGS;
        stage.acceleration = JF_NO_ACCELERATION; /* which would leap past the target to zero */
        assert_ok(jf_train(rig.trainer, &stage));
        assert_int_equal(jf_trainer_progress(rig.trainer)->stop, cases[i / 2].stop);
        assert_ok(jf_program_run(rig.program));
        assert_close(rig_number(rig, "loss", 0), jf_trainer_progress(rig.trainer)->loss, 1e-12);
        assert_true(rig_number(rig, "loss", 0) > 1e-12);
        rig_close(rig);
    }
}

static void the_last_finite_point_is_kept(void **state) {
    (void)state;
    for (jf_optimizer optimizer = JF_LBFGS; optimizer <= JF_LM; optimizer++) {
        /* The way down ends at a cliff, at 1. */
        Rig rig = RIG64("param w = 1.5\nminimize where(w > 1, w, nan)**2\n");
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = optimizer)));
        assert_int_equal(jf_trainer_progress(rig.trainer)->stop, JF_STOP_STALLED);
        assert_true(rig_number(rig, "w", 0) > 1 && rig_number(rig, "w", 0) < 1.0001);

        assert_ok(jf_program_set_number(rig.program, "w", 0));
        assert_fails(jf_train(rig.trainer, STAGE(.optimizer = optimizer)), JF_ERROR_NUMERIC, "nan");
        assert_close(rig_number(rig, "w", 0), 0, 0);
        rig_close(rig);
    }
}

static void every_optimizer_finds_an_unknown_in_a_boundary_condition(void **state) {
    (void)state;
    const jf_stage stages[] = {
        {.optimizer = JF_ADAM, .steps = 1500, .lr = 0.05, .schedule = JF_COSINE},
        {.optimizer = JF_SGD, .steps = 1500, .lr = 0.02, .momentum = 0.9},
        {.optimizer = JF_LBFGS, .steps = 100},
        {.optimizer = JF_LM, .steps = 20}};
    for (int i = 0; i < 4; i++) {
        Rig rig = RIG("param C = 0\nparam c[4] = 0.1\n"
                      "u(x) = c[0] + c[1] * x + c[2] * x**2 + c[3] * sin(3 * x) / 9\n"
                      "draw x[16, 1] = uniform(0, 1)\ninput end[1, 1] = 1\n"
                      "minimize mean(d(u(x), x, x)**2) + u(0)**2 + (u(0.5) - 1)**2\n"
                      "minimize sum((d(u(end), end) - C)**2)\n",
                      .backend = FASTEST);
        assert_ok(jf_train(rig.trainer, &stages[i]));
        assert_close(rig_number(rig, "C", 0), 2, 1e-3);
        rig_close(rig);
    }
}

static void stopped_values_hold_still_during_a_step(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        Rig rig = RIG64("param a = 0\nr = (a - 2)**2\n"
                        "minimize r + 100 * exp(-3 * stop_gradient(r)) * (a - 2.5)**2\n",
                        .backend = i / 2 ? FASTEST : BACKEND_INTERPRETER);
        const jf_optimizer optimizer = i % 2 ? JF_LM : JF_LBFGS;
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = optimizer, .steps = 2)));
        assert_ok(jf_program_run(rig.program));
        assert_close(rig_logged(rig, 2, "loss"), rig_number(rig, "loss", 0), 1e-12);
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = optimizer)));
        assert_close(rig_number(rig, "a", 0), 2.4899336, 1e-7);
        rig_close(rig);

        /* A loss that is normalised by itself never falls, unless its norm holds still. */
        rig =
            RIG64("param w[2] = [3, -1]\nr = sum((w - 1)**2) + 1\nminimize r / stop_gradient(r)\n");
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = optimizer)));
        assert_close(rig_number(rig, "w", 1), 1, 1e-6);
        rig_close(rig);
    }
}

static void a_term_of_weight_zero_is_only_watched(void **state) {
    (void)state;
    for (jf_optimizer optimizer = JF_ADAM; optimizer <= JF_LM; optimizer++) {
        Rig rig = RIG64("param a = 0\nminimize (a - 3)**2\nterm gap = abs(a - 2) weight 0\n"
                        "term root = sqrt(a - 1) weight 0\n");
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = optimizer, .steps = 400, .lr = 0.1)));
        assert_close(rig_number(rig, "a", 0), 3, 1e-6);
        assert_close(jf_trainer_progress(rig.trainer)->terms[0], 1, 1e-6);
        rig_close(rig);
    }
    Rig rig = RIG64("param a = 0\ninput w = 0\nminimize a**2\nterm gap = abs(a - 2) weight w\n");
    assert_fails(jf_train(rig.trainer, STAGE(.optimizer = JF_LM)), JF_ERROR_GRAPH,
                 "to watch the term gap without training on it");
    rig_close(rig);
}

static void marquardt_solves_a_differential_equation_closely(void **state) {
    (void)state;
    Rig rig = RIG("draw x[64, 1] = halton(0, 1)\nnet = mlp([1, 6, 6, 1], tanh)\n"
                  "u = x * (1 - x) * net(x)\nminimize mean((d(u, x, x) + pi**2 * sin(pi * x))**2)\n"
                  "error = max(abs(u - sin(pi * x)))\noutput error\ntrain lm(steps=150)\n",
                  .backend = FASTEST);
    assert_ok(jf_train(rig.trainer, NULL));
    assert_ok(jf_program_run(rig.program));
    assert_true(rig_number(rig, "error", 0) < 3e-6);
    rig_close(rig);
}

static void marquardt_says_what_it_cannot_do(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"mean(abs(w))", "model.jf:2:15: Levenberg-Marquardt needs a loss that is a weighted sum"},
        {"sqrt(sum(w**2))", "`sqrt` in it is neither"},
        {"sum(w**2) + sum(w)", "w enters it without being squared"},
        {"sum(w**2) - 2 * sum((w - 1)**2)", "negative weight"},
        {"w[0] * sum(w**2)", "`mul` in it is neither"},
        {"sum(w**3)", "`pow` in it is neither"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[128];
        snprintf(text, sizeof text, "param w[3] = 1\nminimize %s\ntrain adam()\ntrain lm()\n",
                 cases[i][0]);
        Rig rig = RIG(text);
        assert_fails(jf_train(rig.trainer, NULL), JF_ERROR_GRAPH, cases[i][1]);
        assert_int_equal(jf_trainer_progress(rig.trainer)->step, 0);
        rig_close(rig);
    }

    Rig rig = RIG("param w[200, 100] = 1\nminimize sum(w**2)\n");
    assert_fails(jf_train(rig.trainer, STAGE(.optimizer = JF_LM)), JF_ERROR_LIMIT, "trains 20000");
    rig_close(rig);

    rig = RIG(rosenbrock);
    assert_ok(jf_program_set_number(rig.program, "unit", -1));
    assert_fails(jf_train(rig.trainer, STAGE(.optimizer = JF_LM)), JF_ERROR_NUMERIC,
                 "or a weight is negative, at step 1");
    rig_close(rig);

    rig = RIG(rosenbrock);
    setenv("JETFUSE_LAPACK", "libm.so.6", 1);
    assert_fails(jf_train(rig.trainer, STAGE(.optimizer = JF_LM)), JF_ERROR_UNAVAILABLE, "LAPACK");
    unsetenv("JETFUSE_LAPACK");
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LM, .steps = 1)));
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rosenbrock_is_solved_at_any_scale),
        cmocka_unit_test(each_stop_has_its_reason),
        cmocka_unit_test(the_last_finite_point_is_kept),
        cmocka_unit_test(every_optimizer_finds_an_unknown_in_a_boundary_condition),
        cmocka_unit_test(stopped_values_hold_still_during_a_step),
        cmocka_unit_test(a_term_of_weight_zero_is_only_watched),
        cmocka_unit_test(marquardt_solves_a_differential_equation_closely),
        cmocka_unit_test(marquardt_says_what_it_cannot_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
