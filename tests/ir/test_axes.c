/* What each operation does with the axes of its operands. */
#include "common/formula.h"

#include "ir/axes.h"
#include "support/integer.h"

#include <stdio.h>
#include <string.h>

static Graph *graph_of(const char *expression) {
    char text[512];
    snprintf(text, sizeof text,
             "input x[N, 4]\ninput t[N, 1]\ninput other[M, 4]\ninput grid[A, B, 6]\n"
             "input W[4, 4]\ninput stack[A, 6, 6]\ninput b[4]\ninput point[1, 4]\nresult = %s\n",
             expression);
    return formula_graph(text);
}

static void each_axis_has_a_fate(void **state) {
    static const char *const uses[] = {"kept",    "broadcast", "reduced", "contracted",
                                       "indexed", "regrouped", "unread"};
    static const struct {
        const char *expression;
        int operand;
        const char *fates;
    } cases[] = {
        {"x - t", 1, "kept 0, broadcast 1"},
        {"x - b", 1, "kept 1"},
        {"x - other", 1, "kept 0, kept 1"},
        {"point - b", 0, "kept 0, kept 1"},
        {"sum(grid, axis=1)", 0, "kept 0, reduced -1, kept 1"},
        {"transpose(grid, [2, 0, 1])", 0, "kept 1, kept 2, kept 0"},
        {"x[:, 1:]", 0, "kept 0, indexed 1"},
        {"concat([x, other], axis=0)", 1, "indexed 0, kept 1"},
        {"x @ W", 0, "kept 0, contracted -1"},
        {"x @ W", 1, "contracted -1, kept 1"},
        {"grid @ stack", 1, "kept 0, contracted -1, kept 2"},
        {"reshape(x, [N, 2, 2])", 0, "kept 0, regrouped 1"},
        {"reshape(x, [1, N, 1, 4])", 0, "kept 1, kept 3"},
        {"reshape(x, [4, N])", 0, "regrouped 0, regrouped 0"},
        {"reshape(x, [M, 4])", 0, "regrouped 0, regrouped 0"},
        {"reshape(t, [N])", 0, "kept 0, regrouped -1"},
        {"reshape(point, [1, 2, 2])", 0, "kept 0, regrouped 1"},
        {"reshape(grid, [-1, 6])", 0, "regrouped 0, regrouped 0, kept 1"},
        {"d(sin(t), t)", 0, "kept 0, kept 1"},
        {"d(sin(t), t)", 1, "unread -1, unread -1"},
    };
    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Graph *g = graph_of(cases[i].expression);
        AxisMap map = axis_map(g, graph_find(g, "result"), cases[i].operand);
        char fates[256] = "", *end = fates;
        for (int axis = 0; axis < map.rank; axis++)
            end += sprintf(end, "%s%s %d", axis ? ", " : "", uses[map.axes[axis].use],
                           map.axes[axis].to);
        jf_graph_destroy(g);
        if (strcmp(fates, cases[i].fates) != 0)
            fail_msg("%s: \"%s\", not \"%s\"", cases[i].expression, fates, cases[i].fates);
    }
}

static void points_are_followed_only_whole_and_in_order(void **state) {
    static const struct {
        const char *expression;
        AxisSet in_operand, in_result;
    } cases[] = {
        {"reshape(grid, [-1, 6])", 3, 1},
        {"reshape(grid, [-1, 6])", 1, 0},
        {"reshape(grid, [A, -1])", 3, 0},
        {"reshape(x, [N, 2, 2])", 2, 6},
        {"transpose(grid, [2, 0, 1])", 3, 6},
        {"transpose(grid, [1, 0, 2])", 3, 0},
        {"sum(grid, axis=2)", 3, 3},
        {"sum(grid, axis=1)", 3, 0},
        {"grid[:, 1:]", 3, 0},
        {"point - x", 1, 0},
    };
    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Graph *g = graph_of(cases[i].expression);
        AxisMap map = axis_map(g, graph_find(g, "result"), 0);
        jf_graph_destroy(g);
        assert_int_equal(axes_in_result(&map, cases[i].in_operand), cases[i].in_result);
        if (cases[i].in_result)
            assert_int_equal(axes_in_operand(&map, cases[i].in_result), cases[i].in_operand);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_axis_has_a_fate),
        cmocka_unit_test(points_are_followed_only_whole_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
