/* Operations where their plain formulas fail. tests/oracle checks them at ordinary values. */
#include "lang/reading.h"

#include <math.h>

static void exponentials_do_not_overflow(void **state) {
    (void)state;
    assert_y("y = softmax([1e300, 1e300, -inf])", 0.5, 0.5, 0);
    assert_y("y = log_softmax([0, -1e4])", 0, -1e4);
    assert_y("y = logsumexp([[1e4, 1e4], [-inf, -inf], [inf, 0]], axis=1)", 1e4 + M_LN2, -INFINITY,
             INFINITY);
    assert_y("input x[3] = [1e4, 1e4, -inf]\ny = grad(logsumexp(x), x)", 0.5, 0.5, 0);
}

static void a_norm_of_zero_has_zero_derivatives(void **state) {
    (void)state;
    assert_y("input p[2, 2] = [[0, 0], [3, 4]]\nr = norm(p, axis=1)\n"
             "y = concat([gradient(r, p), laplacian(r, p)[:, None]])",
             0, 0, 0, 0.6, 0.8, 0.2);
    assert_y("input x[2] = 5\ny = grad(sum(grad(std(x), x)**2) + std(x), x)", 0, 0);
    assert_y("y = var([1e9, 1e9 + 2])", 1);
}

static void matrices_may_be_singular_or_need_a_pivot(void **state) {
    (void)state;
    assert_y("input a[2, 2] = [[1, 2], [2, 4]]\ny = grad(det(a), a)", 4, -2, -2, 1);
    assert_y("y = det(broadcast(1, [6, 6])) + det(eye(6)[::-1])", -1);
    assert_y("y = solve([[1e-20, 1], [1, 1]], [1, 2])", 1, 1);
    assert_y("y = inv([[[0]], [[1e-200]]])", INFINITY, 1e200);
    assert_y("y = trace([[1, nan], [inf, 2]]) + cross([1, 2], [3, 4])", 1);
}

static void ranges_follow_named_sizes(void **state) {
    (void)state;
    assert_y("size N = 3\ny = linspace(0.1, 0.7, N) + eye(N) @ arange(N)", 0.1, 1.4, 2.7);
    assert_y("size N = 1\ny = linspace(2, 3, N)", 2);
    assert_y("size N = 6\ny = arange(1, N, 2) / 2", 0.5, 1.5, 2.5);
}

static void no_fold_hides_a_computed_variable(void **state) {
    (void)state;
    assert_y("input x[1, 1] = 2\ne = -x**2\ny = d(e * (1 + e), e)", -7);
    assert_y("input x[1, 2, 2] = [[1, 2], [3, 4]]\nF = transpose(2 * x, [0, 2, 1])\n"
             "y = gradient(transpose(F, [0, 2, 1])[:, 0, 1]**2, F)",
             0, 0, 8, 0);
    assert_y("input x[1, 1] = 2\ns = x**2\ne = concat([s, s])\ny = gradient(e @ [3, 5], e)", 3, 5);
    assert_y("input x[1, 1] = 2\ninput t[1, 1] = 3\np = concat([x, t])\n"
             "y = gradient(x * (p @ [[1], [1]]), p) + gradient(x * t, [x, t])",
             10, 4);
    assert_y("input x[1, 1] = 0\nu = exp(x)\ny = d(u**2 + 5 * d(u, x), u)", 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exponentials_do_not_overflow),
        cmocka_unit_test(a_norm_of_zero_has_zero_derivatives),
        cmocka_unit_test(matrices_may_be_singular_or_need_a_pivot),
        cmocka_unit_test(ranges_follow_named_sizes),
        cmocka_unit_test(no_fold_hides_a_computed_variable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
