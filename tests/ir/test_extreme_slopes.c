/* Derivatives where a slope is infinite, overflows or nearly cancels, on every back end. */
#include "common/backends.h"
#include "common/formula.h"

#include "support/integer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *formula; /* of one element */
    double expected;
} Case;

/* In both types. A result may be off by 1e-5 of itself, and by `slack`. */
static void check_cases(jf_device *device, const char *inputs, const Case *cases, int count,
                        double slack) {
    char text[4000], name[16];
    snprintf(text, sizeof text, "%s\n", inputs);
    for (int i = 0; i < count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "y%d = %s\noutput y%d\n", i,
                 cases[i].formula, i);
    for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
        jf_program *program = formula_program(device, text, (jf_options){.dtype = dtype});
        assert_ok(jf_program_run(program));
        for (int i = 0; i < count; i++) {
            double y;
            snprintf(name, sizeof name, "y%d", i);
            assert_ok(jf_program_get(program, name, JF_F64, &y, 1));
            if (!(fabs(y - cases[i].expected) <= 1e-5 * fabs(cases[i].expected) + slack))
                fail_msg("%s is %g, not %g", cases[i].formula, y, cases[i].expected);
        }
        jf_program_destroy(program);
    }
}

static void another_columns_slope_is_left_out(void **state) {
    static const Case cases[] = {
        {"d(sqrt(t) * sin(x), x)", 0},
        {"laplacian(sqrt(t) * sin(x), x)", 0},
        {"d(sum(sqrt(p), axis=1), x)", 0.5},
        {"d(sum(sqrt(p), axis=1), x, x)", -0.25},
        {"d(sum(log(p), axis=1), x)", 1},
        {"d(sum(1 / p, axis=1), x)", -1},
        {"d(sqrt(p) @ [[2], [3]], x)", 1},
        {"d(sum(sqrt(p @ [[1, 0], [0, 1]]), axis=1), x)", 0.5},
        {"d(sum(sqrt(concat([t, x])), axis=1), x)", 0.5},
        {"d(sum(p[:, ::-1]**0.25, axis=1), x)", 0.25},
        {"d(sum(sqrt(p.T), axis=0), x)", 0.5},
        {"sum(grad(sum(sqrt(p)[:, 0:1]), p))", 0.5},
    };
    check_cases(*state, "input p[1, 2] = [[1, 0]]\nx = p[:, 0:1]\nt = p[:, 1:2]", cases,
                COUNT_OF(cases), 0);
}

static void a_clamp_makes_it_constant(void **state) {
    static const Case cases[] = {
        {"d(sqrt(maximum(1 - x**2, 0)), x)", 0},
        {"laplacian(sqrt(maximum(1 - x**2, 0)), x)", 0},
        {"grad(sum(sqrt(maximum(1 - x**2, 0))), x)", 0},
        {"grad(sum(d(sqrt(maximum(1 - x**2, 0)), x)**2), x)", 0},
        {"d(sqrt(relu(1 - x**2)), x, x)", 0},
        {"d(sqrt(where(x < 1, 1 - x, 0)), x)", 0},
        {"d(sqrt(1 - minimum(x, 1)**2), x)", 0},
        {"d(sqrt((x < 1) * (1 - x)), x)", 0},
        {"grad(sum(minimum(1 / z**2, 10)), z)", 0},
        {"d(minimum(1 / z**2, 10), z, z)", 0},
        {"grad(sum(maximum(log(z), -10)), z)", 0},
        {"d(sqrt(maximum(x**2 - 3, 0)), x)", 2}, /* and where it does not clamp */
        {"grad(sum(minimum(1 / x**2, 10)), x)", -0.25},
    };
    check_cases(*state, "input x[1, 1] = 2\ninput z[1, 1] = 0", cases, COUNT_OF(cases), 0);
}

static void overflow_inside_a_slope_stays_there(void **state) {
    static const Case cases[] = {
        {"d(8 / cosh(2 * x)**2, x)", 0},
        {"d(8 / cosh(2 * x)**2, x, x, x)", 0},
        {"grad(sum(8 / cosh(2 * x)**2), x)", 0},
        {"grad(sum(d(8 / cosh(2 * x)**2, x, x)), x)", 0},
        {"d(cosh(far)**-2, far)", 0},
        {"d((1 / cosh(far))**2, far)", 0},
        {"d(far / (1 + exp(far)), far, far)", 0},
        {"grad(sum(1 / (1 + exp(far))), far)", 0},
        {"d(exp(-exp(far)), far)", 0},
        {"d(arctan(exp(far)), far, far)", 0},
        {"d(tanh(exp(far)), far)", 0},
        {"d(exp(-1 / (x - 25)**2), x)", 0},
        {"1e25 * d(arctan2(1e25 + 0 * x, x * 4e23), x) / 4e23", -0.5},
    };
    check_cases(*state, "input x[1, 1] = 25\ninput far[1, 1] = 800", cases, COUNT_OF(cases), 1e-30);
}

static void tails_do_not_cancel(void **state) {
    static const double tail = 2.0611536e-9; /* exp(-20) */
    const Case cases[] = {
        {"d(softplus(x), x, x)", tail},
        {"d(softplus(-x), x, x)", tail},
        {"d(softplus(x), x, x, x)", -tail},
        {"d(softplus(x @ [[1, 1]]) @ [[1], [1]], x, x)", 2 * tail},
        {"d(sigmoid(x), x)", tail},
        {"grad(sum(sigmoid(x)), x)", tail},
        {"d(log(sigmoid(x)), x)", tail},
        {"d(silu(x), x, x)", -18 * tail},
        {"d(tanh(x / 2), x)", 2 * tail},
        {"d(tanh(x / 2) @ [[3]], x)", 6 * tail},
        {"laplacian(tanh(x / 2), x)", -2 * tail},
        {"grad(sum(d(tanh(x / 2), x)), x)", -2 * tail},
    };
    check_cases(*state, "input x[1, 1] = 20", cases, COUNT_OF(cases), 0);
}

static void equal_products_cancel_exactly(void **state) {
    static const Case cases[] = {
        {"sqrt(R**2 - x**2)", 0},
        {"sqrt(x**2 - R**2)", 0},
        {"-x * x + R * R", 0},
        {"x * k - R * k", 0},
        {"d((R**2 - x**2)**1.5, x)", 0},
        {"sum(sqrt(R**2 - tanh(0 * x @ W) @ W.T - x**2))", 0}, /* beside matmuls */
    };
    check_cases(*state, "input x[1, 1] = 0.1\ninput R = 0.1\ninput k = 0.7\nparam W[1, 32] = 1",
                cases, COUNT_OF(cases), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        backend_tests(another_columns_slope_is_left_out),
        backend_tests(a_clamp_makes_it_constant),
        backend_tests(overflow_inside_a_slope_stays_there),
        backend_tests(tails_do_not_cancel),
        backend_tests(equal_products_cancel_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
