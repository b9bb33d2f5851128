/* One plan and its kernels serve every row count of a class. */
#include "common/backends.h"
#include "fuse/spy.h"

#include <math.h>

enum { FEWEST_ROWS = 200, MOST_ROWS = 312, TOP_OF_CLASS = 256 };

/* The workspace holds both partial sums and rows. */
static const char centred[] = "input x[N, 1]\nu = mlp([1, 12, 12, 1], tanh)\nv = u(x)\n"
                              "y = (v - mean(v)) * x\nminimize mean(y**2)\noutput y";

typedef struct {
    int64_t plans, kernels, allocations;
} Costs;

static Costs costs_so_far(const jf_device *device) {
    return (Costs){spy.modules,
                   jf_device_counter(device, JF_COMPILES) +
                       jf_device_counter(device, JF_CACHE_HITS),
                   jf_device_counter(device, JF_ALLOCATIONS)};
}

static void set_rows(jf_program *program, int rows) {
    double x[MOST_ROWS];
    for (int i = 0; i < rows; i++)
        x[i] = sin(i + rows);
    assert_ok(jf_program_set(program, "x", JF_F64, x, (size_t)rows));
}

static void check_run(jf_program *program, jf_program *reference, int rows) {
    double y[2][MOST_ROWS];
    for (int i = 0; i < 2; i++) {
        set_rows(i ? reference : program, rows);
        assert_ok(jf_program_run(i ? reference : program));
        assert_ok(jf_program_get(i ? reference : program, "y", JF_F64, y[i], (size_t)rows));
    }
    for (int row = 0; row < rows; row++)
        assert_close(y[0][row] - y[1][row], 0, 1e-5);
}

static void a_program_pays_once_for_each_class(void **state) {
    jf_options options = {.outputs = "y"};
    jf_program *program = formula_program(*state, centred, options);
    jf_program *reference = formula_program(NULL, centred, options);
    check_run(program, reference, FEWEST_ROWS);
    Costs first = costs_so_far(*state);
    check_run(program, reference, TOP_OF_CLASS);
    assert_int_equal(spy.modules, first.plans);
    assert_int_equal(costs_so_far(*state).kernels, first.kernels);
    check_run(program, reference, MOST_ROWS);
    assert_int_equal(spy.modules, first.plans + 1);

    Costs warm = costs_so_far(*state);
    for (int i = 0; i < 20; i++)
        check_run(program, reference, FEWEST_ROWS + i * 37 % (MOST_ROWS - FEWEST_ROWS + 1));
    Costs last = costs_so_far(*state);
    assert_int_equal(last.plans, warm.plans);
    assert_int_equal(last.kernels, warm.kernels);
    assert_int_equal(last.allocations, warm.allocations);
    jf_program_destroy(reference);
    jf_program_destroy(program);
}

static void so_does_a_trainer(void **state) {
    static const int counts[] = {FEWEST_ROWS, TOP_OF_CLASS, MOST_ROWS, 257, 201, 300, 255};
    jf_program *program = formula_program(*state, centred, (jf_options){0});
    jf_trainer *trainer;
    assert_ok(jf_trainer_create(&trainer, program, NULL));
    Costs warm = {0};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        set_rows(program, counts[i]);
        assert_ok(jf_trainer_advance(trainer, 1));
        assert_ok(jf_trainer_sync(trainer));
        warm = counts[i] == MOST_ROWS ? costs_so_far(*state) : warm;
    }
    Costs last = costs_so_far(*state);
    assert_int_equal(last.plans, warm.plans);
    assert_int_equal(last.kernels, warm.kernels);
    assert_int_equal(last.allocations, warm.allocations);
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {compiling_backend_tests(a_program_pays_once_for_each_class),
                                       backend_test(so_does_a_trainer, "cpu", BACKEND_CPU)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
