/* Nodes are real, integer or boolean, and integers are exact. */
#include "common/formula.h"

#include "ir/build.h"
#include "ir/interpret.h"

#include <math.h>

static Ref integer_variable(Graph *g, const char *name) {
    return graph_variable(g, name, VARIABLE_STATE, (Shape){0}, integer_constant(g, 0));
}

static jf_status check_inference(void *context) {
    Graph *g = context;
    Ref x = graph_find(g, "x"), rows = iota(g, shape_of(g, x).dims[0]);
    Ref truth = binary(g, OP_LESS, rows, integer_constant(g, 3));
    assert_int_equal(type_of(g, truth), TYPE_BOOLEAN);
    assert_int_equal(operand_of(g, truth, 0), rows);
    assert_int_equal(type_of(g, slice_one(g, truth, 0, 1)), TYPE_BOOLEAN);
    assert_int_equal(type_of(g, add(g, truth, truth)), TYPE_REAL);
    assert_int_equal(operand_of(g, unary(g, OP_EXP, truth), 0), truth);

    assert_int_equal(type_of(g, mul(g, rows, rows)), TYPE_INTEGER);
    assert_int_equal(type_of(g, choose(g, x, rows, integer_constant(g, 0))), TYPE_INTEGER);
    assert_int_equal(type_of(g, concat(g, rows, rows, 0)), TYPE_INTEGER);

    Ref as_real = as_type(g, rows, TYPE_REAL);
    assert_int_equal(op_of(g, as_real), OP_TO_REAL);
    assert_int_equal(sub(g, rows, x), sub(g, as_real, x));
    assert_int_equal(divide(g, rows, rows), divide(g, as_real, as_real));
    assert_int_equal(concat(g, x, rows, 0), concat(g, x, as_real, 0));
    assert_int_equal(reduce_all(g, OP_SUM, rows), reduce_all(g, OP_SUM, as_real));
    return JF_OK;
}

static jf_status check_folds(void *context) {
    Graph *g = context;
    Ref large = integer_constant(g, (INT64_C(1) << 30) + 1);
    assert_int_not_equal(integer_constant(g, 2), constant(g, 2));
    assert_int_equal(as_type(g, constant(g, -2.5), TYPE_INTEGER), integer_constant(g, -3));
    assert_int_equal(as_type(g, constant(g, NAN), TYPE_INTEGER), integer_constant(g, 0));
    assert_int_equal(unary(g, OP_NEG, integer_constant(g, 0)), integer_constant(g, 0));
    assert_int_equal(op_of(g, mul(g, large, large)), OP_MUL); /* no constant holds it exactly */
    return JF_OK;
}

static jf_status check_exactness(void *context) {
    Graph *g = context;
    Ref a = integer_variable(g, "a"), b = integer_variable(g, "b"), one = integer_constant(g, 1);
    Ref larger = choose(g, binary(g, OP_LESS, a, add(g, a, one)), add(g, a, one), one);
    Assignment assignments[] = {{graph_find_variable(g, "a"), larger},
                                {graph_find_variable(g, "b"), add(g, b, one)}};
    const Function *function = function_create(g, assignments, 2, NULL);
    int64_t values[] = {INT64_C(1) << 60, INT64_MAX}, named = 1;
    int64_t *lengths = ARENA_NEW(&g->scratch, int64_t, g->dims.count);
    sizes_evaluate(g, &named, lengths);
    assert_ok(interpret(function, lengths, JF_F32, (void *[]){NULL, &values[0], &values[1]}));
    assert_true(values[0] == (INT64_C(1) << 60) + 1);
    assert_true(values[1] == INT64_MIN);
    return JF_OK;
}

#define ON_A_GRAPH(name, check)                             \
    static void name(void **state) {                        \
        (void)state;                                        \
        Graph *g = formula_graph("input x[N]\noutput x\n"); \
        assert_ok(graph_try(g, check, g));                  \
        jf_graph_destroy(g);                                \
    }

ON_A_GRAPH(types_follow_from_signatures, check_inference)
ON_A_GRAPH(constants_fold_in_their_type, check_folds)
ON_A_GRAPH(integers_keep_all_their_bits_in_f32, check_exactness)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_follow_from_signatures),
        cmocka_unit_test(constants_fold_in_their_type),
        cmocka_unit_test(integers_keep_all_their_bits_in_f32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
