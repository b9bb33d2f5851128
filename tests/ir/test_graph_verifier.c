/* The verifier accepts a sound function, and names each kind of damage done to it. */
#include "common/formula.h"
#include "common/verify_graph.h"

typedef struct {
    Graph *g;
    Function *function;
} Subject;

static jf_status create_function(void *context) {
    Subject *subject = context;
    Ref value = graph_find(subject->g, "y");
    Assignment assignment = {output_variable(subject->g, "y", value), value};
    subject->function = function_create(subject->g, &assignment, 1, NULL);
    return JF_OK;
}

static int make_subject(void **state) {
    static Subject subject;
    subject.g = formula_graph("input x[N, 3]\ninput W[3, 5]\ninput other[N, 7]\n"
                              "y = sum(erf(x @ W)[:, 1:3], axis=1)\n");
    assert_ok(graph_try(subject.g, create_function, &subject));
    assert_ok(function_verify(subject.function));
    *state = &subject;
    return 0;
}

static int destroy_subject(void **state) {
    jf_graph_destroy(((Subject *)*state)->g);
    return 0;
}

static Node *node_with(const Subject *subject, Op op) {
    const Ref *ref = subject->function->nodes.items;
    while (op_of(subject->g, *ref) != op)
        ref++;
    return &subject->g->nodes.items[*ref];
}

static Node named(const Subject *subject, const char *name) {
    return node_at(subject->g, graph_find(subject->g, name));
}

#define DAMAGE(name, statement, text)                                     \
    static void name(void **state) {                                      \
        const Subject *s = *state;                                        \
        statement;                                                        \
        assert_fails(function_verify(s->function), JF_ERROR_GRAPH, text); \
    }

DAMAGE(nodes_out_of_order, s->function->nodes.items[1] = s->function->nodes.items[0], "order")
DAMAGE(a_later_operand, node_with(s, OP_ERF)->operands[0] = graph_find(s->g, "y"), "before it")
DAMAGE(a_missing_operand, node_with(s, OP_ERF)->op = OP_ADD, "number of operands")
DAMAGE(a_marker_left, node_with(s, OP_ERF)->op = OP_STOP_GRADIENT, "simplified away")
DAMAGE(a_mean_left, node_with(s, OP_SUM)->op = OP_MEAN, "simplified away")
DAMAGE(a_real_for_an_integer, node_with(s, OP_ERF)->op = OP_TO_REAL, "operand of the wrong type")
DAMAGE(a_wrong_type, node_with(s, OP_ERF)->type = TYPE_BOOLEAN, "do not give")
DAMAGE(an_axis_beyond_the_rank, node_with(s, OP_SLICE)->axis = 2, "does not allow")
DAMAGE(a_kept_axis_that_grows, node_with(s, OP_ERF)->shape = named(s, "other").shape, "axis map")
DAMAGE(a_slice_too_long, node_with(s, OP_SLICE)->shape = named(s, "x").shape, "axis map")
DAMAGE(two_lengths_of_k, node_with(s, OP_VARIABLE)->shape = named(s, "other").shape, "axis map")
DAMAGE(a_dead_node, node_with(s, OP_SUM)->operands[0] = graph_find(s->g, "x"), "is dead")
DAMAGE(an_unlisted_read, s->function->reads.count--, "among the reads")
DAMAGE(a_value_of_another_shape, s->function->assignments.items->value = graph_find(s->g, "x"),
       "shape and type")

#define damage_test(name) cmocka_unit_test_setup_teardown(name, make_subject, destroy_subject)

int main(void) {
    const struct CMUnitTest tests[] = {
        damage_test(nodes_out_of_order),
        damage_test(a_later_operand),
        damage_test(a_missing_operand),
        damage_test(a_marker_left),
        damage_test(a_mean_left),
        damage_test(a_real_for_an_integer),
        damage_test(a_wrong_type),
        damage_test(an_axis_beyond_the_rank),
        damage_test(a_kept_axis_that_grows),
        damage_test(a_slice_too_long),
        damage_test(two_lengths_of_k),
        damage_test(a_dead_node),
        damage_test(an_unlisted_read),
        damage_test(a_value_of_another_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
