/* The operations. One row drives the enum, the name, the interpreter and every emitter. */
#ifndef JF_IR_OPS_H
#define JF_IR_OPS_H

#include <stdbool.h>

/* X(op, name, operands, cost, expression in a, b and c). The cost is roughly in instructions.
 * Functions beyond the C library's are in scalar_ops.h. */
// clang-format off
#define POINTWISE_OPS(X)                                \
    X(NEG, "neg", 1, 1, -a)                             \
    X(ABS, "abs", 1, 1, fabs(a))                        \
    X(SIGN, "sign", 1, 3, sign(a))                      \
    X(FLOOR, "floor", 1, 1, floor(a))                   \
    X(CEIL, "ceil", 1, 1, ceil(a))                      \
    X(SQRT, "sqrt", 1, 10, sqrt(a))                     \
    X(EXP, "exp", 1, 10, exp(a))                        \
    X(EXPM1, "expm1", 1, 20, expm1(a))                  \
    X(LOG, "log", 1, 20, log(a))                        \
    X(LOG1P, "log1p", 1, 20, log1p(a))                  \
    X(SIN, "sin", 1, 20, sine(a))                       \
    X(COS, "cos", 1, 20, cosine(a))                     \
    X(TAN, "tan", 1, 30, tan(a))                        \
    X(ARCTAN, "arctan", 1, 20, atan(a))                 \
    X(SINH, "sinh", 1, 20, sinh(a))                     \
    X(COSH, "cosh", 1, 20, cosh(a))                     \
    X(TANH, "tanh", 1, 16, hyperbolic_tangent(a))       \
    X(ERF, "erf", 1, 20, erf(a))                        \
    X(ERFC, "erfc", 1, 30, erfc(a))                     \
    X(SIGMOID, "sigmoid", 1, 20, sigmoid(a))            \
    X(SOFTPLUS, "softplus", 1, 30, softplus(a))         \
    X(RELU, "relu", 1, 2, relu(a))                      \
    X(STOP_GRADIENT, "stop_gradient", 1, 0, a)          \
    X(FINITE_PART, "finite_part", 1, 2, finite_part(a)) \
    X(ADD, "add", 2, 1, a + b)                          \
    X(SUB, "sub", 2, 1, a - b)                          \
    X(MUL, "mul", 2, 1, a * b)                          \
    X(DIV, "div", 2, 10, a / b)                         \
    X(POW, "pow", 2, 40, pow(a, b))                     \
    X(ARCTAN2, "arctan2", 2, 40, atan2(a, b))           \
    X(MINIMUM, "minimum", 2, 2, minimum(a, b))          \
    X(MAXIMUM, "maximum", 2, 2, maximum(a, b))          \
    X(LESS, "less", 2, 1, less(a, b))                   \
    X(LESS_EQUAL, "less_equal", 2, 1, less_equal(a, b)) \
    X(EQUAL, "equal", 2, 1, equal(a, b))                \
    X(NOT_EQUAL, "not_equal", 2, 1, not_equal(a, b))    \
    X(GATE, "gate", 2, 2, gate(a, b))                   \
    X(RADICAL, "radical", 2, 600, radical_inverse(a, b)) \
    X(WHERE, "where", 3, 2, where(a, b, c))             \
    X(HASH, "hash", 3, 20, hash(a, b, c))
// clang-format on

/* X(op, name, operands). The comment gives what a node of it holds beside its shape. */
#define STRUCTURAL_OPS(X)                                                             \
    X(CONST, "const", 0)         /* number */                                         \
    X(ARRAY, "array", 0)         /* index into the graph's arrays */                  \
    X(VARIABLE, "variable", 0)   /* index into the graph's variables */               \
    X(SIZE, "size", 0)           /* index: the Dim whose length this is */            \
    X(IOTA, "iota", 0)           /* 0, 1, 2, ...; index: its owner */                 \
    X(BROADCAST, "broadcast", 1) /* index: its owner; see build.h */                  \
    X(RESHAPE, "reshape", 1)                                                          \
    X(TRANSPOSE, "transpose", 1) /* index: the order, four bits an axis */            \
    X(SLICE, "slice", 1)         /* axis; index into the graph's slices */            \
    X(PAD, "pad", 1)             /* the same: zeros, with the operand in the slice */ \
    X(CONCAT, "concat", 2)       /* axis */                                           \
    X(TAKE, "take", 2)           /* the rows of a matrix that a column numbers */     \
    X(MATMUL, "matmul", 2)       /* both of the same rank and batch */                \
    X(SUM, "sum", 1)             /* index: a bit for each axis, which is dropped */   \
    X(MEAN, "mean", 1)                                                                \
    X(MIN, "min", 1)                                                                  \
    X(MAX, "max", 1)                                                                  \
    X(DISTRIBUTION, "distribution", 2) /* index: a Distribution; not a value */       \
    X(DERIVATIVE, "derivative", 3)     /* index: a DerivativeKind; see derivative.h */

typedef enum {
    OP_NONE,
#define X(op, ...) OP_##op,
    POINTWISE_OPS(X) STRUCTURAL_OPS(X)
#undef X
        OP_COUNT
} Op;

typedef struct {
    const char *name;
    int arity, cost;
    const char *expression; /* NULL unless pointwise */
} OpInfo;

extern const OpInfo op_info[OP_COUNT];

static inline bool op_is_pointwise(Op op) { return op > OP_NONE && op < OP_CONST; }
static inline bool op_is_view(Op op) { return op >= OP_BROADCAST && op <= OP_SLICE; }
static inline bool op_is_reduction(Op op) { return op >= OP_SUM && op <= OP_MAX; }

/* The operands that the result is computed from; a derivative's others are only a record. */
static inline int operands_read(Op op) { return op == OP_DERIVATIVE ? 1 : op_info[op].arity; }

/* Worth a load to avoid computing it again. */
static inline bool op_is_costly(Op op) { return op_info[op].cost >= 8; }

double op_evaluate(Op op, double a, double b, double c);

#endif
