/* The public builders of pointwise operations, which the op table generates, and their list. */
#include "api/builder.h"

#include "support/integer.h"

#include <math.h>
#include <string.h>

static jf_value apply(Graph *g, Op op, jf_value a, jf_value b, jf_value c) {
    ENTER_BUILDER(g, NO_VALUE);
    jf_value values[3] = {a, b, c};
    Ref refs[3] = {NO_REF};
    Shape shape = {0};
    for (int i = 0; i < op_info[op].arity; i++) {
        refs[i] = builder_operand(g, op_info[op].name, values[i]);
        shape = shape_broadcast_strictly(g, op_info[op].name, shape, shape_of(g, refs[i]));
    }
    Ref result = integer_pointwise(g, op, refs);
    if (result == NO_REF)
        result = pointwise(g, op, refs[0], refs[1], refs[2]);
    if (op_info[op].arity == 1 && op_of(g, refs[0]) == OP_ADD &&
        variable_of(g, operand_of(g, refs[0], 1)))
        graph_label_layer(g, result, operand_of(g, refs[0], 1), op_info[op].name);
    return builder_leave(g, result);
}

#define BUILDER_1(op, name) \
    jf_value jf_##name(jf_graph *g, jf_value x) { return apply(g, op, x, NO_VALUE, NO_VALUE); }
#define BUILDER_2(op, name) \
    jf_value jf_##name(jf_graph *g, jf_value a, jf_value b) { return apply(g, op, a, b, NO_VALUE); }
#define BUILDER_3(op, name)                                               \
    jf_value jf_##name(jf_graph *g, jf_value a, jf_value b, jf_value c) { \
        return apply(g, op, a, b, c);                                     \
    }
#define BUILDER(op, name, arity, ...) BUILDER_##arity(OP_##op, name)

OPERATOR_OPS(BUILDER)
FUNCTION_OPS(BUILDER)

/* ---- Those that are composed of others ---- */

jf_value jf_greater(jf_graph *g, jf_value a, jf_value b) { return jf_less(g, b, a); }
jf_value jf_greater_equal(jf_graph *g, jf_value a, jf_value b) { return jf_less_equal(g, b, a); }
jf_value jf_square(jf_graph *g, jf_value x) { return jf_pow(g, x, jf_const(g, 2)); }
jf_value jf_silu(jf_graph *g, jf_value x) { return jf_mul(g, x, jf_sigmoid(g, x)); }

jf_value jf_scale(jf_graph *g, double factor, jf_value x) {
    return jf_mul(g, jf_const(g, factor), x);
}

/* erfc keeps the left tail, which 1 + erf would round away. */
jf_value jf_gelu(jf_graph *g, jf_value x) {
    jf_value twice_probability = jf_erfc(g, jf_scale(g, -M_SQRT1_2, x));
    return jf_mul(g, jf_scale(g, 0.5, x), twice_probability);
}

/* 1 where a remainder lies on the other side of 0 from its divisor. */
static jf_value is_opposed(Graph *g, jf_value remainder, jf_value divisor) {
    jf_value sides = jf_mul(g, jf_sign(g, divisor), remainder);
    return jf_less(g, sides, jf_const(g, 0));
}

/* From fmod, which is exact, as a - b * floor(a / b) is not. */
jf_value jf_mod(jf_graph *g, jf_value a, jf_value b) {
    jf_value exact = integer_binary(g, "mod", OP_MODULO, a, b);
    if (exact.node)
        return exact;
    jf_value remainder = jf_fmod(g, a, b), opposed = is_opposed(g, remainder, b);
    return jf_where(g, opposed, jf_add(g, remainder, b), remainder);
}

jf_value jf_floor_divide(jf_graph *g, jf_value a, jf_value b) {
    jf_value exact = integer_binary(g, "floor_divide", OP_QUOTIENT, a, b);
    if (exact.node)
        return exact;
    jf_value remainder = jf_fmod(g, a, b);
    jf_value multiple = jf_where(g, b, jf_sub(g, a, remainder), a);
    jf_value truncated = jf_round(g, jf_div(g, multiple, b));
    return jf_sub(g, truncated, is_opposed(g, remainder, b));
}

static jf_value truth(Graph *g, jf_value x) {
    Ref ref = value_ref(g, x);
    return ref != NO_REF && type_of(g, ref) == TYPE_BOOLEAN ? x
                                                            : jf_not_equal(g, x, jf_const(g, 0));
}

jf_value jf_bitwise_and(jf_graph *g, jf_value a, jf_value b) {
    jf_value bits = integer_binary(g, "and", OP_BIT_AND, a, b);
    if (bits.node)
        return bits;
    a = truth(g, a);
    return jf_where(g, a, truth(g, b), a);
}

jf_value jf_bitwise_or(jf_graph *g, jf_value a, jf_value b) {
    jf_value bits = integer_binary(g, "or", OP_BIT_OR, a, b);
    if (bits.node)
        return bits;
    a = truth(g, a);
    return jf_where(g, a, a, truth(g, b));
}

jf_value jf_invert(jf_graph *g, jf_value x) {
    return jf_is_int(g, x) ? jf_sub(g, jf_const(g, -1), x) : jf_equal(g, x, jf_const(g, 0));
}

/* ---- By name ---- */

typedef struct {
    jf_pointwise_info info;
    jf_value (*builder_1)(jf_graph *g, jf_value x);
    jf_value (*builder_2)(jf_graph *g, jf_value a, jf_value b);
    jf_value (*builder_3)(jf_graph *g, jf_value a, jf_value b, jf_value c);
} Entry;

// clang-format off
#define OPERATOR(op, name, arity, ...) {{#name, arity, true}, .builder_##arity = jf_##name},
#define FUNCTION(op, name, arity, ...) {{#name, arity, false}, .builder_##arity = jf_##name},

static const Entry entries[] = {
    OPERATOR_OPS(OPERATOR) OPERATOR(, greater, 2, ) OPERATOR(, greater_equal, 2, )
    OPERATOR(, mod, 2, ) OPERATOR(, floor_divide, 2, )
    OPERATOR(, bitwise_and, 2, ) OPERATOR(, bitwise_or, 2, ) OPERATOR(, invert, 1, )
    FUNCTION_OPS(FUNCTION) FUNCTION(, square, 1, ) FUNCTION(, silu, 1, ) FUNCTION(, gelu, 1, )
};
// clang-format on

const jf_pointwise_info *jf_pointwise_at(int index) {
    return index >= 0 && index < COUNT_OF(entries) ? &entries[index].info : NULL;
}

jf_value jf_apply(jf_graph *g, const char *name, int count, const jf_value *operands) {
    if (!name || !operands)
        return builder_refuse(g, JF_ERROR_ARGUMENT, "jf_apply: the name or the operands are NULL");
    for (const Entry *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
        if (strcmp(entry->info.name, name) != 0)
            continue;
        if (count != entry->info.operand_count)
            return builder_refuse(g, JF_ERROR_ARGUMENT, "%s: it takes %d operand%s, not %d", name,
                                  entry->info.operand_count, entry->builder_1 ? "" : "s", count);
        return count == 1   ? entry->builder_1(g, operands[0])
               : count == 2 ? entry->builder_2(g, operands[0], operands[1])
                            : entry->builder_3(g, operands[0], operands[1], operands[2]);
    }
    return builder_refuse(g, JF_ERROR_ARGUMENT, "jf_apply: no pointwise operation is named %s",
                          name);
}
