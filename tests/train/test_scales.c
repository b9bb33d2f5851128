/* Parameters and gradients far from 1. */
#include "train/rig.h"

#include "support/integer.h"

#include <math.h>
#include <stdio.h>

/* The minimum is at E = 2 e_unit and c = 3 c_unit. */
static const char *const two_unknowns =
    "input x[4, 1] = [[0.1], [0.2], [0.5], [1]]\ninput e_unit = 1e11\ninput c_unit = 1e-3\n"
    "param E = 1e11\nparam c = 1e-3\n"
    "minimize mean((E / e_unit * x / 2 + c / c_unit * x**2 - x - 3 * x**2)**2)\n";

static void unknowns_are_found_in_any_units(void **state) {
    (void)state;
    const struct {
        double e_unit, e_start, c_unit, c_start;
    } cases[] = {{1e11, 1e11, 1e-3, 1e-3},   {1e11, 0, 1e-3, 0},       {1e11, 1, 1e-3, 1},
                 {6e23, 1e23, 2e-19, 1e-19}, {1e11, 1e11, 1e11, 1e11}, {1, 1e-12, 1, 1e-12}};
    for (int i = 0; i < 4 * COUNT_OF(cases); i++) {
        jf_dtype dtype = i % 2 ? JF_F32 : JF_F64;
        Rig rig = RIG(two_unknowns, .program.dtype = dtype);
        assert_ok(jf_program_set_number(rig.program, "e_unit", cases[i / 4].e_unit));
        assert_ok(jf_program_set_number(rig.program, "c_unit", cases[i / 4].c_unit));
        assert_ok(jf_program_set_number(rig.program, "E", cases[i / 4].e_start));
        assert_ok(jf_program_set_number(rig.program, "c", cases[i / 4].c_start));
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = i / 2 % 2 ? JF_LM : JF_LBFGS,
                                              .dtype = dtype, .steps = 40)));
        assert_close(rig_number(rig, "E", 0), 2 * cases[i / 4].e_unit, i % 2 ? 1e-4 : 1e-10);
        assert_close(rig_number(rig, "c", 0), 3 * cases[i / 4].c_unit, i % 2 ? 1e-4 : 1e-10);
        rig_close(rig);
    }
}

static void units_suit_any_form_of_unknown(void **state) {
    (void)state;
    const struct {
        const char *start, *residual;
        double first, second;
    } cases[] = {
        {"[1e11, 1e-9]", "x * 2e11 / p[0] + 1e9 * p[1] * x**2 - x - 3 * x**2", 2e11, 3e-9},
        {"[0, 1e-9]", "p[0] * exp(-1e9 * p[1] * x) / 1e11 - 2 * exp(-3 * x)", 2e11, 3e-9},
        {"[1e11, 1e3]", "sqrt(p[0] / p[1]) * x + p[1] * x**2 - 1e4 * x - 2e3 * x**2", 2e11, 2e3},
        /* The rate has next to no effect at first, and must not be thrown far for that. */
        {"[1e-12, 1]", "p[0] * exp(-p[1] * x) - 2 * exp(-3 * x)", 2, 3},
    };
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "input x[4] = [0.1, 0.2, 0.5, 1]\nparam p[2] = %s\nminimize mean((%s)**2)\n",
                 cases[i / 2].start, cases[i / 2].residual);
        Rig rig = RIG64(text);
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = i % 2 ? JF_LM : JF_LBFGS, .steps = 99)));
        assert_close(rig_number(rig, "p", 0), cases[i / 2].first, 1e-8);
        assert_close(rig_number(rig, "p", 1), cases[i / 2].second, 1e-8);
        rig_close(rig);
    }
}

static void a_network_beside_an_unknown_keeps_its_accuracy(void **state) {
    (void)state;
    const double units[] = {1, 5e10, 1e-9};
    for (int i = 0; i < 2 * COUNT_OF(units); i++) {
        Rig rig = RIG64("draw x[32, 1] = uniform(0, 1) once\nnet = mlp([1, 8, 1], tanh)\n"
                        "u = net(x)\nparam E = 1\ninput unit = 1\n"
                        "minimize mean((u - sin(2 * x))**2 + (d(u, x, x) + E / unit * u)**2)\n",
                        .backend = FASTEST);
        assert_ok(jf_program_set_number(rig.program, "unit", units[i / 2]));
        assert_ok(jf_program_set_number(rig.program, "E", units[i / 2]));
        assert_ok(jf_train(rig.trainer, i % 2 ? STAGE(.optimizer = JF_LM, .steps = 100)
                                              : STAGE(.optimizer = JF_LBFGS, .steps = 400)));
        assert_close(rig_number(rig, "E", 0), 4 * units[i / 2], 1e-3);
        assert_true(jf_trainer_progress(rig.trainer)->loss < 1e-6);
        rig_close(rig);
    }
}

static void a_parameter_that_never_moves_is_noted(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        Notes notes = {0};
        Rig rig = RIG(two_unknowns, .notes = &notes, .program.dtype = i / 2 ? JF_F64 : JF_F32);
        const jf_stage descent = {.optimizer = i % 2 ? JF_SGD : JF_ADAM, .steps = 9, .lr = 1e-7};
        assert_ok(jf_train(rig.trainer, &descent));
        assert_noted(&notes, "the param E has a gradient but never moved");

        /* At the minimum there is nothing to say. */
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LM)));
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LBFGS)));
        assert_ok(jf_train(rig.trainer, &descent));
        assert_int_equal(notes.count, 0);
        rig_close(rig);
    }
    Notes notes = {0};
    Rig rig = RIG("param p[2] = [1, 1e11]\nparam idle = 5\n"
                  "minimize sum((p / [1, 1e11])**2) + floor(idle)\n",
                  .notes = &notes);
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 9, .freeze = "idle")));
    assert_noted(&notes, "an element of the param p has");
    rig_close(rig);
}

/* The gradient at the start is 2 k^2 c, and the minimum is at s = 1 - c. */
static Rig steep_rig(double k, double c, RigOptions options) {
    Rig rig =
        rig_open("param s = 1\ninput k = 1\ninput c = 1\nminimize (k * (s - 1 + c))**2\n", options);
    assert_ok(jf_program_set_number(rig.program, "k", k));
    assert_ok(jf_program_set_number(rig.program, "c", c));
    return rig;
}

static void clipping_holds_over_the_whole_range(void **state) {
    (void)state;
    const struct {
        jf_dtype dtype;
        double k, clip;
    } cases[] = {{JF_F32, 2e11, 1},
                 {JF_F32, 1e19, 1},
                 {JF_F32, 1e-13, 1e-28},
                 {JF_F64, 1e100, 1},
                 {JF_F64, 1e-100, 1e-210}};
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        for (int i = 0; i < (backend == BACKEND_INTERPRETER ? COUNT_OF(cases) : 3); i++) {
            Rig rig =
                steep_rig(cases[i].k, 0.5, (RigOptions){backend, .program.dtype = cases[i].dtype});
            assert_ok(
                jf_train(rig.trainer, STAGE(.optimizer = JF_SGD, .steps = 20,
                                            .lr = 0.01 / cases[i].clip, .clip = cases[i].clip)));
            assert_close(rig_number(rig, "s", 0), 0.8, 1e-5);
            rig_close(rig);
        }
    }
}

static void adam_trains_or_says_why_not(void **state) {
    (void)state;
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        Notes notes = {0};
        Rig rig = steep_rig(2e11, 0.5, (RigOptions){backend, .notes = &notes});
        for (int steps = 1; steps <= 20; steps += 19) {
            assert_fails(jf_train(rig.trainer, STAGE(.steps = steps)), JF_ERROR_NUMERIC,
                         "overflows");
            assert_noted(&notes, "the square of the gradient of s overflows f32");
            assert_close(rig_number(rig, "s", 0), 1, 0);
        }
        rig_close(rig);
    }
    Notes notes = {0};
    Rig rig = steep_rig(1e-13, 0.5, (RigOptions){.notes = &notes});
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 20, .lr = 0.01)));
    assert_noted(&notes, "never moved");
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 20, .lr = 0.01, .epsilon = 1e-35)));
    assert_close(rig_number(rig, "s", 0), 0.8, 1e-5);
    assert_ok(jf_program_set_number(rig.program, "k", 2e11));
    assert_ok(
        jf_train(rig.trainer, STAGE(.steps = 300, .lr = 0.01, .clip = 1, .schedule = JF_COSINE)));
    assert_close(rig_number(rig, "s", 0), 0.5, 1e-2);
    rig_close(rig);
}

static void second_order_steps_hold_over_the_whole_range(void **state) {
    (void)state;
    const struct {
        jf_dtype dtype;
        double k;
    } cases[] = {{JF_F32, 2e11}, {JF_F32, 1e-13}, {JF_F64, 1e120}, {JF_F64, 1e-120}};
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        jf_dtype dtype = cases[i / 2].dtype;
        Rig rig = steep_rig(cases[i / 2].k, 0.3, (RigOptions){.program.dtype = dtype});
        assert_ok(
            jf_train(rig.trainer, STAGE(.optimizer = i % 2 ? JF_LM : JF_LBFGS, .dtype = dtype)));
        assert_close(rig_number(rig, "s", 0), 0.7, 1e-5);
        rig_close(rig);
    }
}

static void weights_balance_gradients_whose_squares_are_out_of_range(void **state) {
    (void)state;
    const double sizes[] = {1e25, 1e-25};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        Rig rig = RIG("param a = 0\nparam b = 0\ninput k = 1\nw = balanced(1)\n"
                      "term alone = k * a weight w\nminimize 7 * k * b\noutput w\n");
        assert_ok(jf_program_set_number(rig.program, "k", sizes[i]));
        assert_ok(
            jf_train(rig.trainer, STAGE(.optimizer = JF_SGD, .steps = 30, .lr = 1e-3 / sizes[i])));
        assert_ok(jf_program_run(rig.program));
        assert_close(rig_number(rig, "w", 0), 7, 1e-5);
        rig_close(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknowns_are_found_in_any_units),
        cmocka_unit_test(units_suit_any_form_of_unknown),
        cmocka_unit_test(a_network_beside_an_unknown_keeps_its_accuracy),
        cmocka_unit_test(a_parameter_that_never_moves_is_noted),
        cmocka_unit_test(clipping_holds_over_the_whole_range),
        cmocka_unit_test(adam_trains_or_says_why_not),
        cmocka_unit_test(second_order_steps_hold_over_the_whole_range),
        cmocka_unit_test(weights_balance_gradients_whose_squares_are_out_of_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
