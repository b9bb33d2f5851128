/* Numbers that f32 cannot hold, and draws under another seed than that of training. */
#include "common/check.h"

#include <jetfuse/jetfuse.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static char warnings[2048];

static void keep_warning(void *user, const char *message) {
    (void)user;
    snprintf(warnings + strlen(warnings), sizeof warnings - strlen(warnings), "%s\n", message);
}

static jf_program *compile(const char *text, jf_options options) {
    jf_graph *g;
    jf_device *device;
    jf_program *program;
    *warnings = '\0';
    assert_ok(jf_graph_parse(&g, text, strlen(text), NULL));
    assert_ok(jf_device_open(&device, "interpreter", &(jf_device_options){.log = keep_warning}));
    assert_ok(jf_compile(&program, device, g, &options));
    jf_device_close(device);
    jf_graph_destroy(g);
    return program;
}

/* Expects one warning with `part` in it, or none if that is NULL. */
static void expect_warning(jf_program *program, const char *part) {
    if (part ? !strstr(warnings, part) || strchr(warnings, '\n')[1] : *warnings)
        fail_msg("expected %s, but the warnings are: %s", part ? part : "nothing", warnings);
    jf_program_destroy(program);
}

static void check_data(const double *numbers, int64_t rows, int64_t columns, const char *part) {
    for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
        jf_program *program = compile("input t[N, M]\noutput t", (jf_options){.dtype = dtype});
        assert_ok(
            jf_program_set_shaped(program, "t", JF_F64, numbers, 2, (int64_t[]){rows, columns}));
        assert_ok(
            jf_program_set_shaped(program, "t", JF_F64, numbers, 2, (int64_t[]){rows, columns}));
        expect_warning(program, dtype == JF_F32 ? part : NULL);
    }
}

static void each_of_a_few_numbers_counts(void **state) {
    (void)state;
    check_data((double[]){1700000000, 0, 1700000010}, 3, 1, "and 1700000010 become equal");
    check_data((double[]){1, -1e39}, 1, 2, "f32 cannot hold t: -1e+39 overflows");
    check_data((double[]){1, 1e-50}, 2, 1, "1e-50 underflows; shift or scale");
    check_data((double[]){0.1 + 0.2, 0.3, 2e11, 1e-30, 0, INFINITY, INFINITY, NAN}, 8, 1, NULL);

    jf_program *program = compile("input h = 1\noutput h", (jf_options){0});
    assert_ok(jf_program_set_number(program, "h", 2));
    assert_ok(jf_program_set_number(program, "h", 1e-60));
    expect_warning(program, "--dtype f64");
}

enum { ROWS = 100000 };

/* The series, beside a column of another size. */
#define CHECK_SERIES(formula, part)               \
    do {                                          \
        for (size_t row = 0; row < ROWS; row++) { \
            double i = (double)row;               \
            table[2 * row] = i / ROWS;            \
            table[2 * row + 1] = (formula);       \
        }                                         \
        check_data(table, ROWS, 2, part);         \
    } while (0)

static void a_long_series_counts_as_a_whole(void **state) {
    (void)state;
    static double table[2 * ROWS];
    CHECK_SERIES(1.7e9 + 60.5 * i, "become equal");
    CHECK_SERIES(1e8 + 96 * i - (i == 777 ? 95 : 0), "become equal");
    CHECK_SERIES(1.7e9 + 3600 * sin(i), "too few values between them");
    CHECK_SERIES(1e-45 * sin(i), "underflows");
    CHECK_SERIES(i == 777 ? 1e39 : i, "overflows");

    CHECK_SERIES(sin(i * i), NULL);
    CHECK_SERIES(300 + sin(i * i), NULL);
    CHECK_SERIES(101325 + 50 * sin(i / 100), NULL);
    CHECK_SERIES(tanh((i - ROWS / 2.0) / 2000), NULL);
    CHECK_SERIES(exp(-i / 100), NULL);
    CHECK_SERIES(2e11 * (1 + i / ROWS), NULL);
    CHECK_SERIES(0.1 * (i + 1) / (i + 1), NULL);
    CHECK_SERIES(NAN * i, NULL);
}

static void constants_of_the_graph_count(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"input x\ny = x * 6.6e-34**2\noutput y", "underflows"},
        {"input y[2] = [1700000000, 1700000010]\noutput y", "become equal"},
        {"param y = 1e39\noutput y", "overflows"},
        {"draw y[8] = uniform(1700000000, 1700000010)\noutput y", "become equal"},
        {"input x\nunused = 1e-50\ny = x * (1e-50 * 1e60)\noutput y", NULL},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_warning(compile(cases[i][0], (jf_options){0}), cases[i][1]);
        expect_warning(compile(cases[i][0], (jf_options){.dtype = JF_F64}), NULL);
    }
}

static void a_state_from_another_seed(void **state) {
    (void)state;
    const char *text = "draw B[2] = normal(0, 1) once\ndraw wall[4] = uniform(0, 1) once\n"
                       "draw x[2] = uniform(0, 1)\nparam w = 1\ny = w * B\nz = w * x\n"
                       "minimize sum(y**2) + sum(wall * w)\noutput y";
    jf_program *trained = compile(text, (jf_options){.seed = 7});
    jf_trainer *first, *second;
    const jf_state_array *arrays;
    int count;
    assert_ok(jf_trainer_create(&first, trained, NULL));
    assert_ok(jf_trainer_get_state(first, &arrays, &count));
    const struct {
        jf_options options;
        const char *warning;
    } cases[] = {{{.seed = 0}, "drawn once (B) has other numbers; use --seed 7"},
                 {{.seed = 7}, NULL},
                 {{.outputs = "z, loss"}, NULL}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        jf_program *program = compile(text, cases[i].options);
        assert_ok(jf_trainer_create(&second, program, NULL));
        assert_ok(jf_trainer_set_state(second, arrays, count));
        jf_trainer_destroy(second);
        expect_warning(program, cases[i].warning);
    }
    jf_trainer_destroy(first);
    jf_program_destroy(trained);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_of_a_few_numbers_counts),
        cmocka_unit_test(a_long_series_counts_as_a_whole),
        cmocka_unit_test(constants_of_the_graph_count),
        cmocka_unit_test(a_state_from_another_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
