/* Loops, comprehensions, unpacking, spreading, and arithmetic on sizes. */
#include "lang/reading.h"

#include <math.h>

static void a_loop_carries_its_names(void **state) {
    (void)state;
    assert_y("y = 1\nfor i in range(1, 5):\n    y = y * i\n", 24);
    assert_y("input x = 1\nv = 0\nfor n in range(2):\n\n  # a step\n  x, v = x + v, v - x\ny = [x, "
             "v] * 1",
             0, -2);
    assert_y("y = 0\r\nfor i in range(3):\r\n\tfor j in range(i): y = y + 10\r\n\ty = y + 1", 33);
    assert_y("y = 0\nfor a, b in [[1, 2], [3, 4]]:\n  y = (y +\n a * b)", 14);
    assert_y("y = 2\nfor f in [square, exp, log]: y = f(y)", 4);
    assert_y("y = 0\nfor row in [[1, 2], [3, 4]].T: y = 10 * y + row", 12, 34);
    assert_y("y = 7\nfor i in range(0):\n  y = unknown\n", 7);
    assert_y("i = 5\nfor i in range(9, 0, -4): k = i\ny = [i, k]", 5, 1);
    assert_y("for = 2\nin = 3\ny = [for, in * for]", 2, 6);
}

static void what_a_loop_declares_is_numbered(void **state) {
    (void)state;
    jf_graph *g =
        graph_of("h = [[1]]\nfor i in range(2):\n  param b = i\n  net = mlp([1, 1], tanh)\n"
                 "  h = net(h) + b\n  term size = sum(h**2)\n  output h\n"
                 "nets = [mlp([1, n, 1], tanh) for n in [3, 4]]\ny = nets[1](h)[0]");
    static const char *const params[] = {"b_0",      "net_0_W0", "net_0_b0", "b_1",
                                         "net_1_W0", "net_1_b0", "nets_0_W0"};
    for (int i = 0; i < 7; i++)
        assert_string_equal(jf_graph_name(g, JF_PARAMS, i), params[i]);
    assert_int_equal(jf_length(g, jf_find(g, "nets_1_b0"), 0), 4);
    assert_string_equal(jf_graph_name(g, JF_TERMS, 1), "size_1");
    assert_int_equal(jf_find(g, "h").node, jf_find(g, "h_1").node);
    assert_int_not_equal(jf_find(g, "h").node, jf_find(g, "h_0").node);
    assert_int_equal(jf_rank(g, jf_find(g, "y")), 1);
    jf_graph_destroy(g);
}

static void comprehensions_make_lists(void **state) {
    (void)state;
    assert_y("y = [10 * i + j for i in range(3) for j in range(i)]", 10, 20, 21);
    assert_y("y = [[(i) * j for j in [1, 2]] for i in [1, 10]]", 1, 2, 10, 20);
    assert_y("series(x) = sum(x**k for k in range(1, 4))\ny = series([1, 2])", 3, 14);
    assert_y("y = sum([[1, 2]**k for k in range(1, 4)])", 17);
    assert_y("all(f, n) = [f(i) + i for i in range(n)]\ninner(i) = sum(all(abs, 3))\n"
             "y = all(inner, 2) * 1",
             6, 7);
}

static void lists_unpack_spread_and_slice(void **state) {
    (void)state;
    assert_y("u, _, p = columns([[1, 2, 3], [4, 5, 6]])\ny = concat([p, u])", 3, 1, 6, 4);
    assert_y("input p[1, 2] = [2, 3]\nx, t = columns(p)\ny = d(x * t**2, t)", 12);
    assert_y("y = [2, *repeat(20, 3), *[], 1] * 2", 4, 40, 40, 40, 2);
    assert_y("f(a, b, c) = a - b * c\ny = f(*[1, 2], c=3)", -5);
    assert_y("w = [1, 2, 3]\nparam y[w[::-1][0], len(w[5:]) + 1] = w[-2:][0]", 2, 2, 2);
    assert_y("y = repeat([1, 2], 2) + repeat([[10, 20]], 2, axis=0)[:, 1][0]", 21, 21, 22, 22);
    assert_y("net = mlp([2, *repeat(5, 4), 1], tanh)\ny = [*net_W3.shape, *net_W4.shape]", 5, 5, 5,
             1);
}

static void sizes_have_arithmetic(void **state) {
    (void)state;
    assert_y("size N = 5\ninput a[2 * N + 1] = 1\ny = [sum(a), 1 - N, 7 / N, N // 2, N % 3] * 1",
             11, -4, 1.4, 2, 2);
    assert_y("input edges[N + 1] = 1\nsize N = 2\nsize M = N - 1\ny = broadcast(len(edges), [M])",
             3);
    assert_y("size N = 4\ninput a[N] = 1\ny = sum(reshape(a, [N // 2, 2]), 0)", 2, 2);
}

static void remainders_and_logic_follow_python(void **state) {
    (void)state;
    assert_y("y = [7, -7, 7, -7, -1] % [3, 3, -3, -3, inf]", 1, 2, -2, -1, INFINITY);
    assert_y("y = [7, -7, 1, -1, 1] // [2, 2, 0.1, inf, 0]", 3, -4, 9, -1, INFINITY);
    assert_y("y = [1e17 % 3, 2 + 7 % 4 * 2, -7 // 2, 6 & 3, 6 | 3, ~(1 > 2)]", 1, 8, -4, 2, 7, 1);
    assert_y("x = [-1, 0, 2]\ny = (x < 0) | (x > 1) & ~(x == 2)", 1, 0, 0);
    assert_y("y = round([0.5, 1.5, -2.5, 2.6]) + round(1234.567, 1) - round(1234, -2)",
             1234.6 - 1200, 2 + 1234.6 - 1200, -2 + 1234.6 - 1200, 3 + 1234.6 - 1200);
}

static void endless_expansion_is_refused(void **state) {
    (void)state;
    assert_refused("y = range(1e15)", JF_ERROR_LIMIT, "expand");
    assert_refused("y = repeat(1, 1e9)", JF_ERROR_LIMIT, "expand");
    assert_refused("for i in range(1e4):\n for j in range(1e4): y = 1", JF_ERROR_LIMIT, "expand");
    assert_refused("a = range(1e4)\ny = [0 for i in a for j in a]", JF_ERROR_LIMIT, "expand");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_carries_its_names),
        cmocka_unit_test(what_a_loop_declares_is_numbered),
        cmocka_unit_test(comprehensions_make_lists),
        cmocka_unit_test(lists_unpack_spread_and_slice),
        cmocka_unit_test(sizes_have_arithmetic),
        cmocka_unit_test(remainders_and_logic_follow_python),
        cmocka_unit_test(endless_expansion_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
