/* Training along time: windows that march, and causal weights. */
#include "train/rig.h"

#include <math.h>
#include <string.h>

/* u' = -u from u(1) = 1. One cubic is too little for all of the time. */
static const char *const decay =
    "t0, t1 = windows(4, 1, 3)\n"
    "param c[4] = 0.5\ncubic(s) = c[0] + s * (c[1] + s * (c[2] + s * c[3]))\n"
    "field(t) = cubic(t - t0)\ndraw t[16, 1] = halton(t0, t1) once\n"
    "term ode = mean((d(field(t), t) + field(t))**2)\n"
    "term join = (field(t0) - previous(field(t1), 1))**2\n"
    "train adam(steps=3)\ntrain lm(steps=6)\n"
    "input at[5, 1] = [[1], [1.5], [1.7], [2.25], [3]]\n"
    "u = stitch(field(at), at)\nslope = d(u, at)\nlater = stitch(d(field(at), at), at)\n"
    "metric first = u[0, 0] every 4\noutput u, slope, later\n";

static void assert_decays(Rig rig, size_t reached) {
    assert_ok(jf_program_run(rig.program));
    for (size_t i = 0; i < reached; i++) {
        double exact = exp(1 - rig_number(rig, "at", i));
        assert_close(rig_number(rig, "u", i), exact, 1e-4);
        assert_close(rig_number(rig, "slope", i), -exact, 2e-3);
        assert_close(rig_number(rig, "later", i), rig_number(rig, "slope", i), 1e-12);
    }
    for (size_t i = reached; i < 5; i++)
        assert_true(isnan(rig_number(rig, "u", i)));
}

static void windows_march_and_make_one_field(void **state) {
    (void)state;
    Rig rig = RIG64(decay, .backend = FASTEST);
    assert_ok(jf_train(rig.trainer, NULL));
    const jf_progress *progress = jf_trainer_progress(rig.trainer);
    assert_int_equal(progress->window, 3);
    assert_int_equal(progress->stage_index, 7);
    assert_int_equal(progress->window_stage, 1);
    assert_decays(rig, 5);
    assert_fails(jf_trainer_next_window(rig.trainer), JF_ERROR_ARGUMENT, "no further window");
    rig_close(rig);
}

static void a_printed_graph_marches_alike(void **state) {
    (void)state;
    char *text;
    jf_graph *g;
    assert_ok(jf_graph_parse(&g, decay, strlen(decay), NULL));
    assert_ok(jf_graph_print(g, &text));
    Rig again = RIG64(text);
    assert_ok(jf_train(again.trainer, NULL));
    assert_decays(again, 5);
    assert_close(jf_trainer_progress(again.trainer)->metrics[0], 1, 1e-4);
    jf_free(text);
    jf_graph_destroy(g);
    rig_close(again);
}

static bool stop_at(void *user, const jf_progress *progress) {
    return progress->step != *(int *)user;
}

/* Within a stage, at the end of a window, and between two windows. */
static void marching_resumes_to_the_same_bits(void **state) {
    (void)state;
    Rig whole = RIG64(decay);
    assert_ok(jf_train(whole.trainer, NULL));
    for (int i = 0; i < 3; i++) {
        int last = i == 0 ? 14 : 18;
        Rig first =
            RIG64(decay, .trainer = {.sync_interval = 1, .callback = stop_at, .user = &last});
        Rig second = RIG64(decay);
        assert_ok(jf_train(first.trainer, NULL));
        assert_int_equal(jf_trainer_progress(first.trainer)->window, 1);
        if (i == 1)
            assert_decays(first, 3);
        if (i == 2)
            assert_ok(jf_trainer_next_window(first.trainer));
        rig_copy_state(second, first);
        assert_ok(jf_train(second.trainer, NULL));
        assert_same_state(whole, second, NULL);
        rig_close(first);
        rig_close(second);
    }
    rig_close(whole);
}

static void a_wrong_use_of_windows_says_why(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"u = previous(1, 0)", "the graph has no windows"},
        {"s = windows(0, 0, 1)", "not from 1 to 256"},
        {"s = windows(2, 1, 0)", "the end must come after"},
        {"s = windows(2, 0, 1)\nz = windows(2, 0, 1)", "has its windows already"},
        {"window = 3\ns = windows(2, 0, 1)", "needs the name window"},
        {"s = windows(2, 0, 1)\nparam a = 1\nu = stitch(a + previous(a, 0), 1)", "by a term"},
        {"input r[N, 1]\nw = causal(r, 1)", "not a time for each residual"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        jf_graph *g;
        assert_int_not_equal(jf_graph_parse(&g, cases[i][0], strlen(cases[i][0]), NULL), JF_OK);
        assert_non_null(strstr(jf_last_error(), cases[i][1]));
    }
    Rig rig = RIG64(decay);
    assert_ok(jf_program_set_number(rig.program, "window", 4));
    assert_fails(jf_train(rig.trainer, NULL), JF_ERROR_ARGUMENT, "numbered from 0 to 3");
    rig_close(rig);
}

/* The times fall into the bins 3, 0, 1 and 0, and the mean squares of those are 9, 2.5 and 16. */
static void causal_weights_sum_the_earlier_errors(void **state) {
    (void)state;
    const char *text =
        "input t[4, 1] = [[6], [2], [3.5], [2.5]]\nparam r[4, 1] = [[3], [1], [4], [2]]\n"
        "w = causal(r, t, epsilon=0.1, bins=4)\nflat = causal(r, 0 * t)\n"
        "pull = grad(sum(w * r**2), r)\nminimize sum(w * r**2)\noutput w, flat, pull\n";
    const double weights[] = {exp(-1.85), 1, exp(-0.25), 1};
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        Rig rig = RIG64(text, .backend = backend);
        assert_ok(jf_program_run(rig.program));
        for (size_t i = 0; i < 4; i++) {
            assert_close(rig_number(rig, "w", i), weights[i], 1e-14);
            assert_close(rig_number(rig, "flat", i), 1, 0);
            assert_close(rig_number(rig, "pull", i), 2 * weights[i] * rig_number(rig, "r", i),
                         1e-14);
        }
        rig_close(rig);
    }
    Rig rig = RIG64(text);
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LM, .steps = 10)));
    assert_true(jf_trainer_progress(rig.trainer)->loss < 1e-12);
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_march_and_make_one_field),
        cmocka_unit_test(a_printed_graph_marches_alike),
        cmocka_unit_test(marching_resumes_to_the_same_bits),
        cmocka_unit_test(a_wrong_use_of_windows_says_why),
        cmocka_unit_test(causal_weights_sum_the_earlier_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
