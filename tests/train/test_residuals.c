/* The matrices [J r] of Levenberg-Marquardt, against differences of r and against the loss. */
#include "train/rig.h"

#include "common/formula.h"
#include "support/integer.h"

#include "train/jacobian.h"
#include "train/residuals.h"
#include "train/trainer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const model = "size N = 5\nsize M = 3\nsize K = 0\n"
                                 "draw none[K, 2] = uniform(-1, 1)\n"
                                 "draw x[N, 2] = uniform(-1, 1)\n"
                                 "draw z[M, 2] = uniform(-1, 1)\n"
                                 "draw y[N, 17] = uniform(-1, 1)\n"
                                 "param W[2, 3] = normal(0, 1)\n"
                                 "param b[3] = normal(0, 1)\n"
                                 "param V[3, 2] = normal(0, 1)\n"
                                 "param s = 0.7\n"
                                 "param field[N, 1] = normal(0, 1)\n"
                                 "param square[5, 5] = normal(0, 1)\n"
                                 "f(p) = tanh(p @ W + b) @ V\n"
                                 "u = f(x)\n";

static const char *const losses[] = {
    "mean(u**2) + 10 * mean((f(z) - s)**2)",
    "mean((s * laplacian(u, x)[:, 0] + u[:, 1])**2 + d(u, x[:, :1])[:, 1]**2) / 3",
    "sum(exp(x[:, :1]) * u * u) + mean(mean(u**4, axis=1) * x[:, 1]**2)",
    "sum(stop_gradient(exp(-x**2)) * abs(u)**2) - sum(-(u - 1)**2)",
    "mean(where(x > 0, (u * sqrt(x))**2, 0)) + mean(where(x > 0, s * log(x), u)**2)",
    "sum(concat([u, f(z)], axis=0)**2) + sum(concat([u**2, sin(u)**2]))",
    "(mean(u) - s)**2 + sum((u - mean(u, axis=0))**2) + sum((u / max(u))**2)",
    "sum(W**2) + sum(b**2) + s**2 + sum((W @ V)**2) + sum((square @ square.T)**2)",
    "sum((field[1:] - field[:-1])**2) + sum((field * u)**2) + sum((u.T @ u)**2)",
    "sum((x @ (exp(s) * W / sqrt(sum(W**2, axis=0))) + V.T[1] + concat([b[1:], b[:1]]))**2)",
    "sum((reshape(u, [-1, 2, 1]) * b)**2) + sum((x @ x.T @ u)**2) + sum((u @ u.T)**2)",
    "sum((reshape(u, [-1, 1, 2]) @ W)**2) + sum(max(tanh(x @ W), axis=1)**2)",
    "mean((f(x[:, None, :] * z) - s)**2) + sum(d((V.T @ tanh(W.T @ x.T)).T, x[:, :1]).T[0]**2)",
    "mean(u[1:]**2) + sum((u[2:] - 2 * u[1:-1] + u[:-2])**2) + sum((u[::-2] * x[-3:])**2)",
    "sum((u[9::-1] - x)**2) + sum((u[-9:4:3] - u[0])**2) + sum((log(x[1:]**2) * u[-2::-1])**2)",
    "mean((concat([u, s * log(z**2), u[:1], u[5:]], axis=0)[1:] - s)**2)",
    "mean(concat([reshape(u, [-1]), b, z[:, 0]], axis=0)**2) + sum(f(concat([x, z], axis=0))**2)",
    "mean(concat([u, sin(u), u * x, u / 2, x, u + s, u * s, -u, cos(u)], axis=1)[1:]**2)",
    "sum((s * none)**2) + sum((concat([f(none), u], axis=0) - 1)**2) + sum((u @ none.T)**2)",
    "mean(laplacian(f(sin(y @ (linspace(-1, 1, 17)[:, None] * b[:2]))) * y[:, :1], y)[1:]**2)",
    "mean(laplacian(reshape(sin(reshape(u * y[:, :2], [-1, 1]) * s + b), [N, 6]), y)**2)",
    "sum((grid_sample(square, u, -2, 2) - interp(u, cumsum(b**2), b) + V[argmax(x, axis=1)])**2)",
    "sum(segment_sum(u, argmax(x, axis=1), 2)**2) + sum(cumprod(u, 0)**2) + sum(cumprod(u, 1)**2)",
};

enum { MOST_NUMBERS = 1 << 14, MOST_PARAMETERS = 64 };

typedef struct {
    double *numbers;
    int64_t rows;
} Stack;

static jf_status stack_rows(void *context, const JacobianRows *rows) {
    static double numbers[MOST_NUMBERS];
    Stack *stack = context;
    int64_t width = rows->matrix->shape[1];
    assert_true((rows->first_of_all + rows->count) * width <= MOST_NUMBERS);
    assert_true(rows->matrix->count <= MOST_NUMBERS);
    assert_ok(jf_buffer_read(rows->matrix, JF_F64, numbers, rows->matrix->count));
    for (int64_t i = 0; i < rows->count * width; i++)
        stack->numbers[rows->first_of_all * width + i] = numbers[i];
    stack->rows += rows->count;
    return JF_OK;
}

/* All matrices, in the order of their strands. Returns the number of rows. */
static int64_t evaluate(const Jacobian *jacobian, double *numbers) {
    Stack stack = {0};
    stack.numbers = numbers;
    assert_ok(jacobian_visit(jacobian, stack_rows, &stack));
    return stack.rows;
}

/* The objective has kept the residuals that the stacked matrices have. */
static void check_strands(const Objective *objective, const double *stacked, int64_t width) {
    static double kept[MOST_NUMBERS];
    FOR_EACH (strand, objective->kept_states) {
        const jf_buffer *buffer = session_buffer(objective->session, *strand);
        assert_ok(jf_buffer_read(buffer, JF_F64, kept, buffer->count));
        for (size_t row = 0; row < buffer->count; row++, stacked += width)
            assert_true(fabs(kept[row] - stacked[objective->size]) < 1e-12);
    }
}

static void check_slopes(const Jacobian *jacobian, const Objective *objective, const char *loss) {
    static double at[MOST_NUMBERS], above[MOST_NUMBERS], below[MOST_NUMBERS];
    double point[MOST_PARAMETERS], total, squares = 0;
    int64_t width = jacobian->width, size = objective->size, rows = evaluate(jacobian, at);
    assert_ok(objective_evaluate(objective, &total));
    for (int64_t row = 0; row < rows; row++)
        squares += pow(at[row * width + size], 2);
    assert_close(squares, total, 1e-12);
    check_strands(objective, at, width);

    assert_ok(point_read(objective->session, point));
    for (int64_t i = 0; i < size; i++) {
        const double middle = point[i], change = 1e-6;
        for (int side = 0; side < 2; side++) {
            point[i] = middle + (side ? change : -change);
            assert_ok(point_write(objective->session, point, 0, size));
            evaluate(jacobian, side ? above : below);
        }
        point[i] = middle;
        for (int64_t row = 0; row < rows; row++) {
            double slope = (above[row * width + size] - below[row * width + size]) / (2 * change);
            if (!(fabs(at[row * width + i] - slope) < 1e-6 * (1 + fabs(slope))))
                fail_msg("%s: J[%d, %d] is %g, not %g", loss, (int)row, (int)i, at[row * width + i],
                         slope);
        }
    }
}

static void check_loss(const char *loss, TestBackend backend) {
    char text[1024];
    snprintf(text, sizeof text, "%sminimize %s\n", model, loss);
    Rig rig = RIG64(text, .backend = backend);
    assert_ok(jf_trainer_begin(rig.trainer, STAGE(.optimizer = JF_LBFGS)));
    Jacobian jacobian = {rig.trainer->session};
    assert_ok(jacobian_find(&jacobian));
    Objective objective = {rig.trainer->session, .kept = jacobian.strands};
    assert_ok(session_take(jacobian.session, 0));
    assert_ok(objective_compile(&objective));
    assert_ok(objective_prepare(&objective));
    assert_ok(jacobian_compile(&jacobian));
    for (int in_slabs = 0; in_slabs < 2; in_slabs++) {
        Sizes sizes = {0};
        assert_ok(store_sizes(&jacobian.session->store, NULL, &sizes));
        assert_ok(jacobian_plan(&jacobian, sizes.lengths, in_slabs ? 1 : MOST_NUMBERS));
        sizes_free(&sizes);
        assert_ok(jacobian_prepare(&jacobian));
        check_slopes(&jacobian, &objective, loss);
    }
    objective_free(&objective);
    jacobian_free(&jacobian);
    rig_close(rig);
}

static void jacobians_match_differences(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++)
        check_loss(losses[i], BACKEND_INTERPRETER);
}

static void compiled_jacobians_match_them_too(void **state) {
    (void)state;
    const int chosen[] = {0, 1, 6, 9, 13};
    for (int i = 0; i < COUNT_OF(chosen); i++)
        check_loss(losses[chosen[i]], FASTEST);
    check_loss(losses[15], BACKEND_GPU);
    check_loss(losses[17], BACKEND_GPU);
}

typedef struct {
    Graph *g;
    int matrices;
    int64_t largest; /* value, in elements */
} Cost;

static jf_status measure(void *context) {
    Cost *cost = context;
    Graph *g = cost->g;
    const Problem *problem = problem_find(g, &(jf_stage){0});
    RefList tables = residual_tables(g, problem), matrices = {0};
    FOR_EACH (table, tables)
        jacobian_add_matrices(g, problem, *table, 0, &matrices);
    RefList nodes = graph_ancestors(g, matrices.items, matrices.count, false);
    FOR_EACH (ref, nodes) {
        Shape shape = shape_of(g, *ref);
        cost->largest = max64(cost->largest, dim_length(g, shape_span(g, shape, 0, shape.rank)));
    }
    cost->matrices = matrices.count;
    return JF_OK;
}

/* Each has 1000 residuals. */
static void one_pass_serves_any_layout_and_nothing_outgrows_its_matrix(void **state) {
    (void)state;
    static const char *const texts[] = {
        "input x[20, 50, 2]\nparam W[2, 3] = 1\nminimize mean(sum(tanh(x @ W), axis=2)**2)",
        "input x[2, 1000]\nparam W[3, 2] = 1\nminimize mean(tanh(W @ x)[:1]**2)"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        Cost cost = {formula_graph(texts[i])};
        assert_ok(graph_try(cost.g, measure, &cost));
        assert_int_equal(cost.matrices, 1);
        assert_int_equal(cost.largest, 1000 * 8);
        jf_graph_destroy(cost.g);
    }
}

static void a_stack_of_directions_keeps_its_rows_apart(void **state) {
    (void)state;
    Cost cost = {formula_graph("input x[1000, 17]\nu = mlp([17, 3, 3, 1], tanh)\n"
                               "minimize mean(laplacian(u(x), x)[1:]**2)")};
    assert_ok(graph_try(cost.g, measure, &cost));
    assert_in_range(cost.largest, 1, 1000 * 100);
    jf_graph_destroy(cost.g);
}

static void a_penalty_on_weights_takes_one_pass(void **state) {
    (void)state;
    Cost cost = {formula_graph("param W[20, 50] = 1\nminimize sum(W**2)")};
    assert_ok(graph_try(cost.g, measure, &cost));
    assert_int_equal(cost.matrices, 1);
    jf_graph_destroy(cost.g);
}

/* The memory that the device holds after two steps, which must lower the loss. */
static size_t memory_for(int rows, int outputs, const char *loss) {
    char text[512];
    snprintf(text, sizeof text,
             "draw x[%d, 1] = uniform(-1, 1) once\nnet = mlp([1, 3, %d], tanh)\n"
             "r = net(x) - sin(2 * x)\nminimize %s\n",
             rows, outputs, loss);
    Rig rig = RIG64(text, .backend = BACKEND_CPU);
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LM, .steps = 2)));
    assert_true(rig_logged(rig, 2, "loss") < rig_logged(rig, 1, "loss"));
    size_t held = (size_t)jf_device_counter(rig.device, JF_BYTES_HELD);
    rig_close(rig);
    return held;
}

static void memory_stays_that_of_a_few_slabs(void **state) {
    (void)state;
    const size_t megabyte = 1 << 20;
    assert_in_range(memory_for(4096, 1, "mean(r[1:]**2)"), 1, 2 * megabyte);
    assert_in_range(memory_for(4096, 1, "mean((r[1:] - r[:-1] / 2)**2)"), 1, 2 * megabyte);
    assert_in_range(memory_for(4096, 1, "mean(concat([r, r], axis=0)**2)"), 1, 2 * megabyte);
    assert_in_range(memory_for(4096, 1, "mean((r - mean(r))**2)"), 1, 16 * megabyte);
    assert_in_range(memory_for(512, 65, "mean(r**2)"), 1, 16 * megabyte);
    assert_in_range(memory_for(1000000, 1, "mean(r**2)"), 1, 32 * megabyte); /* J has 96 */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jacobians_match_differences),
        cmocka_unit_test(compiled_jacobians_match_them_too),
        cmocka_unit_test(one_pass_serves_any_layout_and_nothing_outgrows_its_matrix),
        cmocka_unit_test(memory_stays_that_of_a_few_slabs),
        cmocka_unit_test(a_stack_of_directions_keeps_its_rows_apart),
        cmocka_unit_test(a_penalty_on_weights_takes_one_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
