/* A stage's own terms, weights and frozen parameters. */
#include "train/rig.h"

#include "support/integer.h"

#include <stdio.h>
#include <string.h>

#define PULLS                                      \
    "param a = 0\nparam b = 0\ninput strong = 9\n" \
    "term low = (a - 1)**2 + (b - 1)**2\nterm high = (a - 5)**2 + (b - 5)**2\n"

static void choices_last_for_their_stage_alone(void **state) {
    (void)state;
    const struct {
        const char *freeze, *terms, *weights;
        double a, b;
    } stages[] = {{"b", "low", NULL, 1, 0},
                  {" a ", NULL, "high = 3", 1, 4},
                  {NULL, NULL, "low=strong", 1.4, 1.4},
                  {NULL, "low, high", "low=0", 5, 5},
                  {NULL, NULL, NULL, 3, 3}};
    for (jf_optimizer optimizer = JF_ADAM; optimizer <= JF_LM; optimizer++) {
        Rig rig = RIG64(PULLS);
        for (int i = 0; i < COUNT_OF(stages); i++) {
            assert_ok(
                jf_train(rig.trainer,
                         STAGE(.optimizer = optimizer, .steps = 400,
                               .lr = optimizer == JF_ADAM ? 0.2 : 0.04, .freeze = stages[i].freeze,
                               .terms = stages[i].terms, .weights = stages[i].weights)));
            double a = rig_number(rig, "a", 0), b = rig_number(rig, "b", 0);
            assert_close(a, stages[i].a, 1e-6);
            assert_close(b, stages[i].b, 1e-6);
            if (i == 0) /* a term that is left out is still logged */
                assert_close(jf_trainer_progress(rig.trainer)->terms[1], 41, 1e-6);
        }
        rig_close(rig);
    }
}

static void a_file_states_them_and_prints_them_back(void **state) {
    (void)state;
    char *text = strdup(PULLS "net = mlp([1, 2, 1], tanh)\nterm fit = sum((net([[1]]) - 3)**2)\n"
                              "train lm(terms=[low, fit], freeze=[b, net])\n"
                              "train lm(weights=[high=strong, low=6 / 2], freeze=a)\n");
    jf_graph *g;
    assert_ok(jf_graph_parse(&g, text, strlen(text), NULL));
    jf_free(text);
    assert_ok(jf_graph_print(g, &text));
    jf_graph_destroy(g);
    assert_non_null(strstr(text, "train lm(freeze=[a], weights=[high=strong, low=3])\n"));
    Rig rig = RIG(text);
    jf_free(text);
    assert_ok(jf_program_run(rig.program));
    assert_ok(jf_train(rig.trainer, NULL));
    assert_close(rig_logged(rig, 2, "fit"), rig_logged(rig, 1, "fit"), 0);
    assert_true(rig_logged(rig, 1, "fit") > 1 && jf_trainer_progress(rig.trainer)->terms[2] < 1e-9);
    assert_close(rig_number(rig, "a", 0), 1, 1e-6);
    assert_close(rig_number(rig, "b", 0), 4, 1e-6);
    rig_close(rig);
}

static void they_survive_a_checkpoint_and_the_callers_memory(void **state) {
    (void)state;
    for (jf_optimizer optimizer = JF_ADAM; optimizer <= JF_LM; optimizer++) {
        Rig first = RIG(busy_model), second = RIG(busy_model);
        char frozen[] = "net_W0", terms[] = "slope, small", weights[] = "small=0.5";
        assert_ok(jf_trainer_begin(first.trainer, STAGE(.optimizer = optimizer, .freeze = frozen,
                                                        .terms = terms, .weights = weights)));
        frozen[0] = terms[0] = weights[0] = '?';
        assert_ok(jf_trainer_advance(first.trainer, 4));
        double held = rig_number(first, "net_W0", 0);
        const jf_state_array *arrays;
        int count;
        assert_ok(jf_trainer_get_state(first.trainer, &arrays, &count));
        assert_ok(jf_trainer_set_state(second.trainer, arrays, count));
        assert_string_equal(jf_trainer_progress(second.trainer)->stage->terms, "slope, small");
        assert_ok(jf_trainer_advance(first.trainer, 5));
        assert_ok(jf_trainer_advance(second.trainer, 5));
        assert_same_state(first, second, NULL);
        assert_close(rig_number(second, "net_W0", 0), held, 0);
        rig_close(first);
        rig_close(second);
    }
}

static void another_number_as_a_weight_causes_no_compile(void **state) {
    (void)state;
    Rig rig = RIG(PULLS, .backend = FASTEST);
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 1, .weights = "high=2")));
    int64_t compiles = jf_device_counter(rig.device, JF_COMPILES);
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 1, .weights = "high=1e3")));
    assert_close(rig_logged(rig, 2, "loss"),
                 rig_logged(rig, 2, "low") + 1e3 * rig_logged(rig, 2, "high"), 1e-6);
    assert_int_equal(jf_device_counter(rig.device, JF_COMPILES), compiles);
    rig_close(rig);
}

static void mistakes_are_refused_before_the_first_step(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"freeze=[c]", "freezes c, which is neither a param nor a network"},
        {"freeze=[strong]", "freezes strong"},
        {"freeze=[a, b]", "no param that can be trained"},
        {"terms=[lo]", "name lo, which is no term; the terms are low, high"},
        {"weights=[low=weak]", "the weight 'weak'"},
        {"weights=[low=inf]", "the weight 'inf'"},
        {"weights=[low=1, low=2]", "two weights"},
        {"terms=low, weights=[high=2]", "leaves it out"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, PULLS "train adam\ntrain sgd(%s)\n", cases[i][0]);
        Rig rig = RIG(text);
        assert_fails(jf_train(rig.trainer, NULL), i == 2 ? JF_ERROR_GRAPH : JF_ERROR_ARGUMENT,
                     cases[i][1]);
        assert_int_equal(jf_trainer_progress(rig.trainer)->step, 0);
        rig_close(rig);
    }
}

static void a_statement_between_stages_is_noted(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"train adam\nfreeze a\ntrain lm\n", "model.jf:7:8: this `freeze` stands between"},
        {"net = mlp([1, 2, 1], tanh)\ntrain adam\nfreeze net\ntrain lm\n", "freeze=["},
        {"train adam\nterm more = a**2\ntrain lm\n", "terms=["},
        {"train adam\nminimize a**2\ntrain lm\n", "this `minimize`"},
        {"train adam\ntrain lm\nfreeze a\n", NULL},
        {"train adam(terms=low)\nterm more = a**2\nf = fourier(1, 2)\ntrain lm\n", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, PULLS "%s", cases[i][0]);
        Notes notes = {0};
        rig_close(RIG(text, .notes = &notes));
        if (cases[i][1])
            assert_noted(&notes, cases[i][1]);
        assert_int_equal(notes.count, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(choices_last_for_their_stage_alone),
        cmocka_unit_test(a_file_states_them_and_prints_them_back),
        cmocka_unit_test(they_survive_a_checkpoint_and_the_callers_memory),
        cmocka_unit_test(another_number_as_a_weight_causes_no_compile),
        cmocka_unit_test(mistakes_are_refused_before_the_first_step),
        cmocka_unit_test(a_statement_between_stages_is_noted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
