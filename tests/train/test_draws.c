/* The numbers of draws: how they spread, pair up and keep to their bounds. */
#include "train/rig.h"

#include "support/integer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The caller frees them. */
static double *numbers_of(Rig rig, const char *name) {
    jf_buffer *buffer;
    assert_ok(jf_program_buffer(rig.program, name, &buffer));
    double *numbers = calloc(jf_buffer_count(buffer), sizeof *numbers);
    assert_ok(jf_buffer_read(buffer, JF_F64, numbers, jf_buffer_count(buffer)));
    return numbers;
}

/* Runs a text that trains nothing. */
static Rig evaluated(const char *text, TestBackend backend, jf_dtype dtype, uint64_t seed) {
    char whole[1024];
    snprintf(whole, sizeof whole, "%sparam unused = 1\nminimize unused**2\n", text);
    Rig rig = RIG(whole, .backend = backend, .program.dtype = dtype, .program.seed = seed);
    assert_ok(jf_program_run(rig.program));
    return rig;
}

/* ---- halton ---- */

static double largest_correlation(int columns, uint64_t seed) {
    char text[256];
    snprintf(text, sizeof text,
             "draw p[256, %d] = halton(0, 1)\nc = p - mean(p, axis=0)\n"
             "z = c / sqrt(sum(c**2, axis=0))\ncorrelations = z.T @ z\noutput correlations\n",
             columns);
    Rig rig = evaluated(text, BACKEND_INTERPRETER, JF_F64, seed);
    double *correlations = numbers_of(rig, "correlations"), largest = 0;
    for (int i = 0; i < columns; i++)
        for (int j = 0; j < i; j++)
            largest = fmax(largest, fabs(correlations[i * columns + j]));
    free(correlations);
    rig_close(rig);
    return largest;
}

static void halton_columns_do_not_correlate(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++)
        assert_true(largest_correlation(16, seed) < 0.25);
    assert_true(largest_correlation(100, 0) < 0.35); /* independent numbers reach 0.25 */
}

static void two_halton_draws_fill_their_square(void **state) {
    (void)state;
    enum { ROWS = 1024, CELLS = 8, FINE = 32 };
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        Rig rig = evaluated("draw x[1024, 1] = halton(0, 1)\ndraw t[1024, 1] = halton(0, 1)\n"
                            "output x, t\n",
                            backend, JF_F32, 0);
        double *x = numbers_of(rig, "x"), *t = numbers_of(rig, "t");
        int coarse[CELLS][CELLS] = {0}, strips[FINE] = {0}, diagonals[FINE] = {0};
        for (int i = 0; i < ROWS; i++) {
            coarse[(int)(x[i] * CELLS)][(int)(t[i] * CELLS)]++;
            strips[(int)(x[i] * FINE)]++;
            diagonals[(int)((x[i] - t[i] + 1) * FINE) % FINE]++;
        }
        for (int i = 0; i < CELLS * CELLS; i++)
            assert_in_range(coarse[i / CELLS][i % CELLS], 4, 32);
        for (int i = 0; i < FINE; i++) {
            assert_int_equal(strips[i], ROWS / FINE);
            assert_in_range(diagonals[i], 1, 3 * ROWS / FINE);
        }
        free(x);
        free(t);
        rig_close(rig);
    }
}

/* Independent numbers would miss by 0.009. */
static void any_number_of_halton_rows_is_evenly_spread(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        Rig rig = evaluated("draw p[1000, 4] = halton(0, 1)\n"
                            "miss = max(abs(mean(p, axis=0) - 0.5))\noutput miss\n",
                            BACKEND_INTERPRETER, JF_F64, seed);
        assert_true(rig_number(rig, "miss", 0) < 0.003);
        rig_close(rig);
    }
}

static void halton_depends_on_the_seed_and_name_alone(void **state) {
    (void)state;
    Rig alone = evaluated("draw p[37, 20] = halton(0, 1)\noutput p\n", 0, JF_F32, 5);
    double *expected = numbers_of(alone, "p");
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        Rig rig = evaluated("draw q[50, 2] = halton(0, 1)\ndraw p[50, 20] = halton(0, 1)\n"
                            "output q, p\n",
                            backend, JF_F32, 5);
        double *numbers = numbers_of(rig, "p");
        assert_memory_equal(numbers, expected, sizeof(double[37][20]));
        free(numbers);
        rig_close(rig);
    }
    free(expected);
    rig_close(alone);
}

/* ---- Bounds ---- */

/* f32 has 16 numbers from 1e6 to 1e6 + 1. */
static void only_numbers_on_a_bound_move(void **state) {
    (void)state;
    enum { ROWS = 512 };
    Rig plain = evaluated("draw x[512, 4] = uniform(0, 1)\noutput x\n", 0, JF_F32, 0);
    double *units = numbers_of(plain, "x");
    static const float firsts[] = {1e6F, -1048576, 1048576, 7};
    static const float seconds[] = {1e6F + 1, -1048575, 1048575, 7};
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        Rig rig = evaluated("draw x[512, 4] = uniform([1e6, -1048576, 1048576, 7], "
                            "[1e6 + 1, -1048575, 1048575, 7])\noutput x\n",
                            backend, JF_F32, 0);
        double *x = numbers_of(rig, "x");
        for (int i = 0; i < 4 * ROWS; i++) {
            float a = firsts[i % 4], b = seconds[i % 4], raw = a + (b - a) * (float)units[i];
            assert_close(x[i], raw == a ? nextafterf(a, b) : raw == b ? nextafterf(b, a) : raw, 0);
        }
        free(x);
        rig_close(rig);
    }
    free(units);
    rig_close(plain);
}

static void no_kind_of_variable_starts_on_a_bound(void **state) {
    (void)state;
    static const char *const kinds[] = {"draw", "input", "param"};
    static const char *const distributions[] = {"uniform", "halton"};
    for (int i = 0; i < 12; i++) {
        jf_dtype dtype = i < 6 ? JF_F32 : JF_F64;
        char text[256];
        snprintf(text, sizeof text,
                 "low = %s + 0.03\nhigh = low + 0.99\n%s x[500] = %s(low, high)\n"
                 "outside = sum(x <= low) + sum(x >= high)\noutput outside\n",
                 dtype == JF_F32 ? "1e6" : "1e14", kinds[i % 3], distributions[i % 2]);
        Rig rig = evaluated(text, BACKEND_INTERPRETER, dtype, 0);
        assert_close(rig_number(rig, "outside", 0), 0, 0);
        rig_close(rig);
    }
}

static void assert_never(Rig rig, const char *term) {
    for (int step = 1; step <= jf_trainer_history(rig.trainer)->row_count; step++)
        assert_close(rig_logged(rig, step, term), 0, 0);
}

static void points_of_an_f64_stage_stay_inside_in_f32(void **state) {
    (void)state;
    Rig rig = RIG("draw x[256, 1] = uniform(1e6, 1e6 + 1) once\nparam k = 0\n"
                  "minimize mean((k - log(x - 1e6))**2)\n"
                  "term outside = sum(x <= 1e6) + sum(x >= 1e6 + 1) weight 0\n",
                  .backend = FASTEST);
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LBFGS, .steps = 1, .dtype = JF_F64)));
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 3)));
    assert_never(rig, "outside");
    rig_close(rig);
}

static void check_dependent_draws(const char *draws, TestBackend backend) {
    char text[512];
    snprintf(text, sizeof text, "%s\nparam w = 1\nminimize w**2\nterm bad = mean(stray) weight 0\n",
             draws);
    Rig rig = RIG(text, .backend = backend);
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 12)));
    assert_never(rig, "bad");
    rig_close(rig);
}

static void numbers_that_stay_follow_their_bounds(void **state) {
    (void)state;
#define X "draw x[200, 1] = uniform(0, 1)"
#define Y "\nstray = (y >= x) + (y <= 0)"
    static const char *const texts[] = {
        X "\ndraw y[200, 1] = uniform(0, x)\nresample y by y" Y,
        X " every 3\ndraw y[200, 1] = halton(x, 0) every 2\nresample x by x\nresample y by y" Y,
        X "\ndraw y[200, 1] = uniform(0, x) once" Y,
        X "\ndraw z[200, 1] = uniform(0, x) once\ndraw y[200, 1] = uniform(0, z) every 5" Y,
        X "\ndraw y[200, 1] = normal(x, 1e-3)\nresample y by y\nstray = abs(y - x) > 0.01",
        ("x = 1 / (step + 1)\ndraw y[200, 1] = uniform(0, x)\nresample y by y" Y)};
    for (int i = 0; i < COUNT_OF(texts); i++)
        check_dependent_draws(texts[i], BACKEND_INTERPRETER);
    check_dependent_draws(texts[1], BACKEND_CPU);
    check_dependent_draws(texts[1], BACKEND_GPU);
}

static void a_dependent_draw_is_still_resampled(void **state) {
    (void)state;
    Rig rig = RIG("draw x[2000, 1] = uniform(0, 1)\ndraw y[2000, 1] = uniform(0, x)\n"
                  "resample y by y < x / 4\nparam w = 1\nminimize w**2\n"
                  "term low = mean(y < x / 4) weight 0\n");
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 40)));
    assert_close(rig_logged(rig, 40, "low"), 0.5, 0.08);
    rig_close(rig);
}

/* ---- Batches ---- */

static void batches_pair_by_the_values_of_their_sizes(void **state) {
    (void)state;
    double xs[100], ys[100];
    for (int i = 0; i < 100; i++)
        ys[i] = 3 * (xs[i] = (i - 50) / 64.0);
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        Rig rig = RIG("input xs[K, 1]\ninput ys[100, 1]\ninput zs[M]\nsize B = 16\n"
                      "draw x[16, 1] = batch(xs)\ndraw y[B, 1] = batch(ys)\n"
                      "draw z[B] = batch(zs)\nparam a = 0\nminimize mean((a * x - y)**2)\n"
                      "term apart = max(abs(y[:, 0] - z)) weight 0\n",
                      .backend = backend);
        assert_ok(jf_program_set(rig.program, "xs", JF_F64, xs, 100));
        assert_ok(jf_program_set(rig.program, "ys", JF_F64, ys, 100));
        assert_ok(jf_program_set(rig.program, "zs", JF_F64, ys, 100));
        assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_SGD, .steps = 40, .lr = 1)));
        assert_close(rig_number(rig, "a", 0), 3, 1e-5);
        assert_never(rig, "apart");
        rig_close(rig);
    }
}

/* ---- Notes ---- */

static void check_note(const char *text, const char *part) {
    Notes notes = {0};
    Rig rig = RIG(text, .notes = &notes);
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 2)));
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 2)));
    if (part)
        assert_noted(&notes, part);
    assert_int_equal(notes.count, 0);
    rig_close(rig);
}

static void batches_that_differ_only_in_renewal_are_noted(void **state) {
    (void)state;
#define BATCHES(second)                                                            \
    "size K = 9\ninput xs[K] = 1\ninput ys[9] = 2\ndraw x[4] = batch(xs)\n" second \
    "\nparam a = 0\nminimize (a * mean(x) - mean(y))**2\n"
    check_note(BATCHES("draw y[4] = batch(ys) every 2"), "not paired");
    check_note(BATCHES("draw y[5] = batch(ys) every 2"), NULL);
    check_note(BATCHES("draw y[4] = batch(ys)"), NULL);
}

static void a_parameter_in_a_distribution_is_noted(void **state) {
    (void)state;
#define DRAWN(distribution) \
    "param L = 1\ndraw s[8] = " distribution "\nminimize L * mean(s**2) - 4 * L\n"
    check_note(DRAWN("uniform(0, L)"), "draws stop gradients");
    check_note(DRAWN("normal(0, exp(L))"), "draws stop gradients");
    check_note(DRAWN("uniform(0, stop_gradient(L))"), NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halton_columns_do_not_correlate),
        cmocka_unit_test(two_halton_draws_fill_their_square),
        cmocka_unit_test(any_number_of_halton_rows_is_evenly_spread),
        cmocka_unit_test(halton_depends_on_the_seed_and_name_alone),
        cmocka_unit_test(only_numbers_on_a_bound_move),
        cmocka_unit_test(no_kind_of_variable_starts_on_a_bound),
        cmocka_unit_test(points_of_an_f64_stage_stay_inside_in_f32),
        cmocka_unit_test(numbers_that_stay_follow_their_bounds),
        cmocka_unit_test(a_dependent_draw_is_still_resampled),
        cmocka_unit_test(batches_pair_by_the_values_of_their_sizes),
        cmocka_unit_test(batches_that_differ_only_in_renewal_are_noted),
        cmocka_unit_test(a_parameter_in_a_distribution_is_noted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
