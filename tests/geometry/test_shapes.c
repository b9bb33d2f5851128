/* Shapes from C, on every back end, in training, in print, and their mistakes. */
#include "common/backends.h"
#include "lang/reading.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 64 };

static jf_value pair(jf_graph *g, double x, double y) {
    return jf_const_array(g, 1, (int64_t[]){2}, (double[]){x, y});
}

static void run_on(jf_device *device, const jf_graph *g, double *numbers, size_t count) {
    jf_program *program;
    assert_ok(jf_compile(&program, device, g, &(jf_options){.dtype = JF_F64, .outputs = "y"}));
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_get(program, "y", JF_F64, numbers, count));
    jf_program_destroy(program);
}

/* A gear has enough sides to need a partition. */
static void a_device_agrees_with_the_interpreter(void **state) {
    enum { SIDES = 48, COLUMNS = 7 };
    double vertices[SIDES][2], numbers[2][ROWS * COLUMNS];
    for (int i = 0; i < SIDES; i++) {
        vertices[i][0] = (1 + 0.1 * (i % 2)) * cos(2 * M_PI * i / SIDES);
        vertices[i][1] = (1 + 0.1 * (i % 2)) * sin(2 * M_PI * i / SIDES);
    }
    jf_graph *g = jf_graph_create();
    jf_value gear = jf_polygon(g, jf_const_array(g, 2, (int64_t[]){SIDES, 2}, (double *)vertices));
    jf_value shape = jf_difference(g, gear, jf_ball(g, pair(g, 0.8, 0), jf_const(g, 0.5)));
    jf_value upper = jf_greater(g, jf_column(g, jf_point(g, shape), 1), jf_const(g, 0.1));
    jf_value p = jf_draw(g, "p", "64, 2", jf_inside(g, shape), 1);
    jf_value q = jf_draw(g, "q", "64, 2", jf_boundary_where(g, shape, upper), 1);
    jf_value depth = jf_distance(g, shape, p);
    const jf_value parts[] = {p, q, jf_outward(g, shape, q), depth};
    jf_output(g, "y", jf_concat(g, 4, parts, 1));
    assert_int_equal(jf_dimension(g, shape), 2);
    assert_int_equal(jf_dimension(g, q), 2);
    assert_int_equal(jf_dimension(g, depth), 0);

    jf_device *interpreter = open_backend(BACKEND_INTERPRETER, NULL);
    run_on(interpreter, g, numbers[0], ROWS * COLUMNS);
    run_on(*state, g, numbers[1], ROWS * COLUMNS);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        assert_close(numbers[1][i], numbers[0][i], 1e-8);
    for (const double *row = numbers[1]; row < numbers[1] + ROWS * COLUMNS; row += COLUMNS)
        assert_true(row[3] > 0.1 && row[6] < 0);
    jf_device_close(interpreter);
    jf_graph_destroy(g);
}

/* Were the points kept, or did one leave the ring, `w` would not settle at the ring's mean. */
static void training_renews_and_resamples_points(void **state) {
    (void)state;
    jf_graph *g = graph_of("ring = ball([0, 0], 2) - ball([0.2, 0], 1)\n"
                           "draw p[32, 2] = inside(ring)\ndraw r[8, 2] = inside(ring) every 2\n"
                           "resample r by r[:, 0:1]\nparam w = 0\n"
                           "minimize mean((w - sum(p**2, axis=1))**2)\n"
                           "minimize 0 * w * mean(log(-distance(ring, r)))\n");
    jf_device *device = open_backend(BACKEND_INTERPRETER, NULL);
    jf_program *program;
    jf_trainer *trainer;
    double w;
    assert_ok(jf_compile(&program, device, g, NULL));
    assert_ok(jf_trainer_create(&trainer, program, NULL));
    assert_ok(jf_train(trainer, &(jf_stage){.optimizer = JF_SGD,
                                            .steps = 400,
                                            .lr = 0.05,
                                            .schedule = JF_EXPONENTIAL,
                                            .final_lr = 1e-3}));
    assert_ok(jf_program_get(program, "w", JF_F64, &w, 1));
    assert_close(w, (8 - 0.54) / 3, 0.012);
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
    jf_device_close(device);
    jf_graph_destroy(g);
}

static void a_printed_graph_draws_the_same_points(void **state) {
    (void)state;
    jf_graph *g = graph_of("a = (box(0, [2, 2, 2]) | ball([0, 0, 0], 1)) & box(-inf, [1, 9, 9])\n"
                           "s = (a - cylinder([0, 0, 0], [1, 1, 2], 0.3)) * interval(0, 1)\n"
                           "late(p) = (p[:, 3] > 0.5) & (p[:, 0] < 0.5)\n"
                           "draw p[9, 4] = inside(s, late)\ndraw q[9, 4] = boundary(s)\n"
                           "draw r[9, 2] = inside(polygon([[0, 0], [1, 0], [0, 1]]))\n"
                           "ring = polygon([[cos(k / 7), sin(k / 7)] for k in range(40)])\n"
                           "y = concat([p, r, outward(s, q), distance(s, p), distance(ring, r)])");
    char *text;
    assert_ok(jf_graph_print(g, &text));
    jf_graph *copy = graph_of(text);
    Result expected = evaluate_graph(g, "y"), found = evaluate_graph(copy, "y");
    assert_int_equal(found.count, 108);
    for (size_t i = 0; i < found.count; i++)
        assert_close(found.numbers[i], expected.numbers[i], 1e-12);
    jf_free(text);
    jf_graph_destroy(copy);
    jf_graph_destroy(g);
}

static void mistakes_are_named(void **state) {
    (void)state;
    static const struct {
        const char *text;
        jf_status status;
        const char *message;
    } cases[] = {
        {"draw p[4, 3] = inside(s)", JF_ERROR_SHAPE, "points are [N, 2], but p is [4, 3]"},
        {"draw p[4, 2] = s", JF_ERROR_GRAPH, "such as inside(shape)"},
        {"param p[4, 2] = inside(s)", JF_ERROR_GRAPH, "only a draw"},
        {"y = s + s", JF_ERROR_GRAPH, "shapes combine with"},
        {"y = sin(s)", JF_ERROR_GRAPH, "a shape is no array"},
        {"y = s - 1", JF_ERROR_GRAPH, "it needs a shape"},
        {"y = s | ball([0, 0, 0], 1)", JF_ERROR_SHAPE, "2 and 3 dimensions"},
        {"y = interval(0, 1) * s", JF_ERROR_GRAPH, "plate * interval(0, 1)"},
        {"y = s * interval(0, 1) - s", JF_ERROR_GRAPH, "before crossing"},
        {"y = distance(s, [1, 2])", JF_ERROR_SHAPE, "[N, 2], not [2]"},
        {"y = distance(box(0, [1, inf]), [[1, 2]])", JF_ERROR_GRAPH, "has no end"},
        {"input r = 1\ny = ball([0, 0], r)", JF_ERROR_GRAPH, "must be constant, but uses r"},
        {"y = ball([0, nan], 1)", JF_ERROR_GRAPH, "must be finite"},
        {"y = ball(broadcast(0, [257]), 1)", JF_ERROR_LIMIT, "at most 256"},
        {"y = box([0, 0], [1, 1, 1])", JF_ERROR_SHAPE, "low has 2"},
        {"y = polygon([[0, 0], [1, 1], [1, 0], [0, 1]])", JF_ERROR_GRAPH, "cross at (0.5, 0.5)"},
        {"y = grid(s, 1e6)", JF_ERROR_LIMIT, "more than"},
        {"y = stl(3)", JF_ERROR_GRAPH, "a text such as"},
        {"draw p[4, 2] = boundary(s, point(s)[:, 0] > 2)", JF_ERROR_GRAPH, "test is empty"},
        {"draw p[4, 2] = boundary(s, point(s) > 0)", JF_ERROR_SHAPE, "one number for each"},
        {"t(p) = p[:, 0] > mean(p)\ndraw p[4, 2] = inside(s, t)", JF_ERROR_GRAPH, "mean mixes"},
        {"input a\nt(p) = p[:, 0] > a\ndraw p[4, 2] = inside(s, t)", JF_ERROR_GRAPH, "but uses a"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[256];
        snprintf(text, sizeof text, "s = box([0, 0], [1, 1])\n%s", cases[i].text);
        assert_refused(text, cases[i].status, cases[i].message);
    }
}

static void a_file_keeps_its_own_meanings(void **state) {
    (void)state;
    assert_y("box = 2\ndistance(a, b) = abs(a - b)\ny = distance(box, 5)", 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        compiling_backend_tests(a_device_agrees_with_the_interpreter),
        cmocka_unit_test(training_renews_and_resamples_points),
        cmocka_unit_test(a_printed_graph_draws_the_same_points),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(a_file_keeps_its_own_meanings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
