#include "ir/ops.h"

#include <math.h>

typedef double real;
typedef int64_t integer;
#define SCALAR static inline
#include "ir/scalar_ops.h"

const OpInfo op_info[OP_COUNT] = {[OP_NONE] = {"none"},
#define POINTWISE(op, name, arity, signature, cost, expression) \
    [OP_##op] = {#name, arity, signature, cost, #expression},
#define STRUCTURAL(op, name, arity, signature) [OP_##op] = {#name, arity, signature},
                                  POINTWISE_OPS(POINTWISE) STRUCTURAL_OPS(STRUCTURAL)};

/* The type that the operands of an op that takes any have in common, or else real. */
static Type common_type(Op op, const Type *types) {
    int first = op == OP_WHERE, last = op_is_indexed(op) ? 0 : op_info[op].arity - 1;
    return types[first] == types[last] ? types[first] : TYPE_REAL;
}

Type op_operand_type(Op op, const Type *types, int operand) {
    Signature signature = op_info[op].signature;
    if (op_is_indexed(op) && operand == 1)
        return types[1];
    if (signature == ON_REALS || signature == STEPWISE || signature == MAKES_INTEGER ||
        (signature == SELECTS && !operand))
        return TYPE_REAL;
    bool is_integer = signature == ON_INTEGERS || signature == MAKES_REAL ||
                      common_type(op, types) == TYPE_INTEGER;
    return is_integer ? TYPE_INTEGER : TYPE_REAL;
}

Type op_result_type(Op op, const Type *types) {
    switch (op_info[op].signature) {
    case ON_INTEGERS:
    case MAKES_INTEGER:
        return TYPE_INTEGER;
    case ON_NUMBERS:
        return op_operand_type(op, types, 0);
    case COMPARES:
        return TYPE_BOOLEAN;
    case SELECTS:
    case MOVES:
        return common_type(op, types);
    default:
        return TYPE_REAL;
    }
}

/* ---- Each row's expression, on the types that its signature allows ---- */

#define ON(type, member, result, expression)                                   \
    {                                                                          \
        __attribute__((unused)) type a = x.member, b = y.member, c = z.member; \
        return (Scalar){.result = (__typeof__(x.result))(expression)};         \
    }

/* Integers are computed wider and then cut, since C leaves their overflow undefined. */
#define EITHER(result, expression)                \
    if (on_integers)                              \
        ON(__int128, integer, result, expression) \
    ON(double, real, real, expression)

#define EVALUATE_ON_REALS(expression) ON(double, real, real, expression)
#define EVALUATE_STEPWISE EVALUATE_ON_REALS
#define EVALUATE_ON_INTEGERS(expression) ON(int64_t, integer, integer, expression)
#define EVALUATE_ON_NUMBERS(expression) EITHER(integer, expression)
#define EVALUATE_COMPARES(expression) EITHER(real, expression)
#define EVALUATE_MAKES_REAL(expression) ON(int64_t, integer, real, expression)
#define EVALUATE_MAKES_INTEGER(expression) ON(double, real, integer, expression)
#define EVALUATE_SELECTS(expression) \
    {                                \
        double a = x.real;           \
        Scalar b = y, c = z;         \
        return expression;           \
    }

Scalar op_evaluate(Op op, const Type *types, Scalar x, Scalar y, Scalar z) {
    bool on_integers = types[0] == TYPE_INTEGER;
    switch (op) {
#define X(op, name, arity, signature, cost, expression) \
    case OP_##op:                                       \
        EVALUATE_##signature(expression)
        POINTWISE_OPS(X) // NOLINT(misc-redundant-expression): a != a finds a NaN
    default:
        return (Scalar){NAN};
    }
}
