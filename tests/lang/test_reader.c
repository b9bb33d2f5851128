/* What .jf texts mean. tests/oracle compares the operations themselves with PyTorch. */
#include "lang/reading.h"

#include <math.h>
#include <string.h>

static void literals_are_exact(void **state) {
    (void)state;
    assert_y("y = [1 * pi, 0.1, 1e-3, 5., .5, 1_000, 4e-324, 1e999]", M_PI, 0.1, 1e-3, 5, 0.5, 1000,
             4e-324, INFINITY);
    assert_y("y = [inf, -inf, nan, 1 / -0, True, False]", INFINITY, -INFINITY, NAN, -INFINITY, 1,
             0);
}

static void comparisons_chain(void **state) {
    (void)state;
    assert_y("x = [-1, 0.5, 2]\ny = 0 < x < 1", 0, 1, 0);
    assert_y("x = [-1, 0.5, 2]\ny = (0 < x) < 1", 1, 0, 0);
    assert_y("y = 3 > 2 + 0 > 1 == 1", 1);
}

static void indexing_follows_numpy(void **state) {
    (void)state;
    assert_y("y = [1, 2, 3, 4][::-1]", 4, 3, 2, 1);
    assert_y("y = [1, 2, 3, 4][2:0:-1]", 3, 2);
    assert_y("y = [1, 2, 3, 4][None:-3]", 1);
    assert_y("y = [[1, 2], [3, 4]][-1, ...]", 3, 4);
    assert_y("y = [1, 2][:, None] * [1, 10]", 1, 10, 2, 20);
}

static void lists_stack_and_stay_lists(void **state) {
    (void)state;
    assert_y("input a = 2\ny = [[a, 1], [0, a**2]] @ [1, 10]", 12, 40);
    assert_y("size N = 2\ninput a[N] = 3\ny = [a, 2 * a]\noutput y", 3, 3, 6, 6);
    assert_y("widths = [2, 3]\nparam y[widths[1]] = 7", 7, 7, 7);
    assert_y("both(a) = [a, -a]\ny = concat(both([1, 2]))", 1, 2, -1, -2);
}

static void functions_are_values(void **state) {
    (void)state;
    assert_y("twice(f, x) = f(f(x))\nact = square\ny = twice(act, 3)", 81);
    assert_y("x = 1\nf(x) = 10 * x\ng(a) = f(a + 1) + x\ny = g(2)", 31);
    assert_y("one() = 1\ny = one()", 1);
}

static void no_word_is_reserved(void **state) {
    (void)state;
    assert_y("step = 1\nterm = 2\ndraw = 3\ntrain = 4\nsize = 5\nversion = 6\nweight = 7\n"
             "every = 8\nfreeze = 9\nbatch = 10\ninput = 11\n"
             "y = step + term + draw + train + size + version + weight + every + freeze + batch + "
             "input",
             66);
    assert_y(
        "train(x) = 2 * x\nfourier(x) = x + 1\nminimize(x) = x\ny = train(fourier(minimize(1)))",
        4);
    assert_y("input d[1, 1] = 3\ny = d(d**2, d)", 6);
    assert_y("f(x) = x + step\nstep = 5\ny = f(step)", 5);
    assert_y("weight = 3\nterm weight weight weight\ny = loss", 9);
}

static void sizes_are_numbers_or_names(void **state) {
    (void)state;
    assert_y("w = 2\nparam y[w, w - 1] = 4", 4, 4);
    assert_y("size N = 3\ninput a[N, 1] = 1\ny = broadcast(2, [N]) + reshape(a, [N])", 3, 3, 3);
    assert_y("size N = 4\ninput a[N] = 1\ny = broadcast(2, a[1:].shape)", 2, 2, 2);
    assert_y("size n = 2\ninput n[n] = 5\ny = reshape(n, [n, 1])", 5, 5);
}

static void a_default_size_gives_way(void **state) {
    (void)state;
    jf_graph *g = graph_of("size N = 3\ninput x[N] = 1\ny = sum(x)\noutput y");
    jf_device *device;
    jf_program *program;
    double y;
    assert_ok(jf_device_open(&device, "interpreter", NULL));
    assert_ok(jf_compile(&program, device, g, NULL));
    for (int expected = 3; expected <= 5; expected++) {
        if (expected == 4)
            assert_ok(jf_program_set_size(program, "N", 4));
        if (expected == 5)
            assert_ok(jf_program_set(program, "x", JF_F64, (double[]){2, 3}, 2));
        assert_ok(jf_program_run(program));
        assert_ok(jf_program_get(program, "y", JF_F64, &y, 1));
        assert_close(y, expected, 0);
    }
    jf_program_destroy(program);
    jf_device_close(device);
    jf_graph_destroy(g);
}

static void the_loss_sums_its_terms(void **state) {
    (void)state;
    assert_y("minimize (1 + 2)\nterm a = 4 weight 10\noutput loss\nb = 5\nterm b\ny = [loss, "
             "a]\noutput y",
             48, 4);
    assert_y("input p = 3\nloss = p**2\nminimize loss\ny = grad(loss, p)", 6);
}

/* The C calls give the same parameters, since their numbers depend on the name alone. */
static void networks_are_those_of_the_api(void **state) {
    (void)state;
    jf_graph *read = graph_of("f = fourier(1, 2, std=3)\nm = mlp([4, 3, 2], sin)\n"
                              "s = siren([2, 3, 1])\ny = s(m(f([[0.25], [0.5]])))");
    jf_graph *g = jf_graph_create();
    jf_value h = jf_const_array(g, 2, (int64_t[]){2, 1}, (double[]){0.25, 0.5});
    h = jf_mlp(g, "m", jf_fourier(g, "f", h, 2, 3, false), 3, (int64_t[]){4, 3, 2}, jf_sin);
    jf_name(g, "y", jf_siren(g, "s", h, 3, (int64_t[]){2, 3, 1}, 30));
    Result actual = evaluate_graph(read, "y"), expected = evaluate_graph(g, "y");
    assert_true(expected.numbers[0] != expected.numbers[1]);
    assert_memory_equal(&actual, &expected, sizeof actual);
    jf_graph_destroy(read);
    jf_graph_destroy(g);
}

static void zero_in_a_stage_is_not_the_default(void **state) {
    (void)state;
    jf_graph *g = graph_of("train adam(beta1=0, schedule=cosine, final_lr=0)\ntrain lm");
    const jf_stage *stage = jf_graph_stage(g, 0);
    assert_true(stage->beta1 < 0 && stage->beta2 == 0);
    assert_true(stage->final_lr > 0 && stage->final_lr < 1e-300);
    assert_int_equal(jf_graph_stage(g, 1)->optimizer, JF_LM);
    jf_graph_destroy(g);
}

static void files_as_editors_save_them(void **state) {
    (void)state;
    assert_y("x = 2\r\ny = (x +\r\n1)\r\n", 3);
    assert_y("x = 2 # old Macs\ry = x + 1\r", 3);
    assert_y("\xef\xbb\xbfx = 2\ny = x + 1", 3);
    assert_y("\n\n\t input\tx\t=\t2  \n\f\n    y = x + 1\n\x1a", 3);
    assert_y("# Schr\xc3\xb6\x64inger, caf\xe9 ( [ \xe2\x88\x92\ny = 3 # \xff", 3);
    assert_y("y\xc2\xa0=\xc2\xa0\x33", 3);

    assert_y("y\xa0= 3 # Latin-1", 3);

    static const char *const wide[] = {"\xff\xfey\0=\0\x33\0#\0\x3d\xd8",
                                       "\xfe\xff\0y\0=\0\x33\0#\0\xe9", "y\0=\0\x33\0\r\0\n\0 \0"};
    for (size_t i = 0; i < sizeof wide / sizeof *wide; i++) {
        jf_graph *g;
        assert_ok(jf_graph_parse(&g, wide[i], 12, NULL));
        assert_close(evaluate_graph(g, "y").numbers[0], 3, 0);
        jf_graph_destroy(g);
    }
    jf_graph *g;
    assert_ok(jf_graph_parse(&g, "#\0\x3d\xd8\n\0y\0=\0\x33\0#\0c", 15, NULL)); /* halves */
    assert_close(evaluate_graph(g, "y").numbers[0], 3, 0);
    jf_graph_destroy(g);
}

static void format_1_stays_readable(void **state) {
    (void)state;
    jf_graph *g;
    assert_ok(jf_graph_read(&g, SOURCE_DIR "/tests/lang/format_1.jf"));
    Result y = evaluate_graph(g, "y");
    assert_close(y.numbers[0], 3.5, 0);
    assert_close(y.numbers[1], 14, 0);
    assert_int_equal(evaluate_graph(g, "u").count, 16);
    assert_close(evaluate_graph(g, "loss").numbers[0], evaluate_graph(g, "pde").numbers[0] + 0.25,
                 1e-15);
    assert_string_equal(jf_graph_name(g, JF_TERMS, 1), "edge");
    assert_string_equal(jf_graph_name(g, JF_DRAWS, 2), "rows");
    assert_string_equal(jf_graph_name(g, JF_PARAMS, 3), "features_B");

    jf_stage adam = *jf_graph_stage(g, 0), lm = *jf_graph_stage(g, 3);
    assert_true(adam.steps == 20 && adam.lr == 2e-3 && adam.schedule == JF_COSINE);
    assert_true(adam.final_lr == 1e-5 && adam.warmup == 5 && adam.clip == 1);
    assert_int_equal(adam.precision, JF_PRECISION_TF32);
    assert_true(jf_graph_stage(g, 1)->momentum == 0.9 && jf_graph_stage(g, 2)->history == 5);
    assert_true(lm.optimizer == JF_LM && lm.steps == 7 && lm.dtype == JF_F64 && lm.damping == 0.1);
    jf_graph_destroy(g);
}

static void calls_check_their_arguments(void **state) {
    (void)state;
    jf_graph *g;
    assert_fails(jf_graph_read(&g, "/no/such.jf"), JF_ERROR_IO, "/no/such.jf: No such file");
    assert_fails(jf_graph_read(&g, SOURCE_DIR), JF_ERROR_IO, "Is a directory");
    assert_fails(jf_graph_read(&g, NULL), JF_ERROR_ARGUMENT, "path is NULL");
    assert_fails(jf_graph_parse(NULL, "", 0, NULL), JF_ERROR_ARGUMENT, "g is NULL");
    assert_fails(jf_graph_parse(&g, NULL, 1, NULL), JF_ERROR_ARGUMENT, "text is NULL");
    assert_ok(jf_graph_parse(&g, "y = 12", 5, NULL));
    assert_close(evaluate_graph(g, "y").numbers[0], 1, 0);
    jf_graph_destroy(g);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_are_exact),
        cmocka_unit_test(comparisons_chain),
        cmocka_unit_test(indexing_follows_numpy),
        cmocka_unit_test(lists_stack_and_stay_lists),
        cmocka_unit_test(functions_are_values),
        cmocka_unit_test(no_word_is_reserved),
        cmocka_unit_test(sizes_are_numbers_or_names),
        cmocka_unit_test(a_default_size_gives_way),
        cmocka_unit_test(the_loss_sums_its_terms),
        cmocka_unit_test(networks_are_those_of_the_api),
        cmocka_unit_test(zero_in_a_stage_is_not_the_default),
        cmocka_unit_test(files_as_editors_save_them),
        cmocka_unit_test(format_1_stays_readable),
        cmocka_unit_test(calls_check_their_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
