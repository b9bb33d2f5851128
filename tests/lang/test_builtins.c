/* The table of built-ins, as a binding uses it. */
#include "lang/reading.h"

#include <stdio.h>
#include <string.h>

#define NUMBER(x, ...) \
    { JF_ITEM_NUMBER, .number = (x), __VA_ARGS__ }
#define VALUE(x) \
    { JF_ITEM_VALUE, .value = (x) }
#define TEXT(x) \
    { JF_ITEM_TEXT, .text = (x) }
#define ITEMS(...) \
    sizeof((jf_item[]){__VA_ARGS__}) / sizeof(jf_item), (jf_item[]) { __VA_ARGS__ }
#define LIST(count, ...)                                             \
    {                                                                \
        JF_ITEM_LIST, count, .elements = (jf_item[]) { __VA_ARGS__ } \
    }

static int index_of(const char *name) {
    int index = 0;
    while (strcmp(jf_builtin_name(index), name) != 0)
        index++;
    return index;
}

static jf_value call(jf_graph *g, const char *name, int count, const jf_item *arguments) {
    jf_item *result;
    assert_ok(jf_call(g, name, count, arguments, &result));
    assert_int_equal(result->kind, JF_ITEM_VALUE);
    jf_value value = result->value;
    jf_free(result);
    return value;
}

static void every_row_is_described_and_known_to_files(void **state) {
    (void)state;
    for (int i = 0; jf_builtin_name(i); i++) {
        const char *name = jf_builtin_name(i), *doc = jf_builtin_doc(i);
        assert_int_equal(index_of(name), i);
        assert_true(doc && doc[strlen(doc) - 1] == '.');
        char text[100];
        snprintf(text, sizeof text, "f = %s", name);
        if (jf_builtin_operator(i))
            assert_refused(text, JF_ERROR_GRAPH, "is not defined");
        else
            jf_graph_destroy(graph_of(text));
    }
    assert_null(jf_builtin_name(-1));
    assert_string_equal(jf_builtin_parameter(index_of("sum"), 1), "axis=None");
    assert_null(jf_builtin_parameter(index_of("tanh"), 1));
    assert_string_equal(jf_builtin_operator(index_of("matmul")), "@");
    assert_true(jf_builtin_is_network(index_of("mlp")));
}

static void a_call_builds_what_a_file_builds(void **state) {
    (void)state;
    jf_graph *g = graph_of("input x[N, 2]\ninput p[5, 2]\na = sum(x, [1], keepdims=True)\n"
                           "b = x * [2, 3]\nc = reshape(x, [2, N])\n"
                           "net = mlp([2, 3, 1], sin)\nu = net(p)");
    jf_item x = VALUE(jf_find(g, "x"));
    assert_int_equal(
        call(g, "sum", ITEMS(x, LIST(1, NUMBER(1)), NUMBER(1, .keyword = "keepdims"))).node,
        jf_find(g, "a").node);
    assert_int_equal(call(g, "mul", ITEMS(x, LIST(2, NUMBER(2), NUMBER(3)))).node,
                     jf_find(g, "b").node);
    assert_int_equal(call(g, "reshape", ITEMS(x, LIST(2, NUMBER(2), TEXT("N")))).node,
                     jf_find(g, "c").node);
    jf_value u;
    assert_ok(jf_call_network(g, "mlp",
                              ITEMS(LIST(3, NUMBER(2), NUMBER(3), NUMBER(1)), TEXT("sin")), "net",
                              jf_find(g, "p"), &u));
    assert_int_equal(u.node, jf_find(g, "u").node);
    jf_graph_destroy(g);
}

static void a_wrong_call_says_why(void **state) {
    (void)state;
    jf_graph *g = graph_of("input x[N, 2]");
    jf_item x = VALUE(jf_find(g, "x")), stranger = {JF_ITEM_VALUE}, *result;
    assert_fails(jf_call(g, "tahn", 1, &x, &result), JF_ERROR_ARGUMENT, "no built-in is named");
    assert_fails(jf_call(g, "sin", 1, &stranger, &result), JF_ERROR_ARGUMENT, "no value of this");
    assert_fails(jf_call(g, "mlp", 1, &x, &result), JF_ERROR_ARGUMENT, "jf_call_network");
    assert_fails(jf_call(g, "sum", ITEMS(x, NUMBER(0, .keyword = "dim")), &result), JF_ERROR_GRAPH,
                 "sum has no argument dim\nhint: it is called as sum(x, axis=None,");
    assert_ok(jf_graph_status(g));
    assert_fails(jf_call(g, "matmul", ITEMS(x, LIST(1, NUMBER(1))), &result), JF_ERROR_SHAPE,
                 "matmul: [N, 2] by [1]");
    assert_null(result);
    assert_int_equal(jf_graph_status(g), JF_ERROR_SHAPE);
    jf_graph_destroy(g);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_described_and_known_to_files),
        cmocka_unit_test(a_call_builds_what_a_file_builds),
        cmocka_unit_test(a_wrong_call_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
