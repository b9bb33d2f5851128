/* The operations. One row drives the enum, the name, the interpreter and every emitter. */
#ifndef JF_IR_OPS_H
#define JF_IR_OPS_H

#include <stdbool.h>
#include <stdint.h>

/* Integers have 64 bits. A boolean is the real 0 or 1, so it stands wherever a real may. */
typedef enum { TYPE_REAL, TYPE_INTEGER, TYPE_BOOLEAN } Type;

typedef enum {
    ON_REALS,
    STEPWISE, /* reals to a real that changes only in steps, and so has no slope */
    ON_INTEGERS,
    ON_NUMBERS, /* reals to a real, or integers to an integer */
    COMPARES,   /* two reals or two integers to a boolean */
    SELECTS,    /* a real condition, then two values of the result's type */
    MOVES,      /* values of the result's type */
    MAKES_REAL,
    MAKES_INTEGER,
    AS_DECLARED /* a leaf of any type */
} Signature;

/* X(op, name, operands, signature, cost, expression). The cost is roughly in instructions. The
 * expression defines the op in C, on scalars a, b and c of the operands' types, with the functions
 * of the C library and of scalar_ops.h. Its numbers are integers, which leave f32 as it is. */
// clang-format off

/* Public as jf_NAME(), and written with a symbol in formulas. */
#define OPERATOR_OPS(X)                               \
    X(NEG, neg, 1, ON_NUMBERS, 1, -a)                 \
    X(ADD, add, 2, ON_NUMBERS, 1, a + b)              \
    X(SUB, sub, 2, ON_NUMBERS, 1, a - b)              \
    X(MUL, mul, 2, ON_NUMBERS, 1, a * b)              \
    X(DIV, div, 2, ON_REALS, 10, a / b)               \
    X(POW, pow, 2, ON_REALS, 40, pow(a, b))           \
    X(LESS, less, 2, COMPARES, 1, a < b)              \
    X(LESS_EQUAL, less_equal, 2, COMPARES, 1, a <= b) \
    X(EQUAL, equal, 2, COMPARES, 1, a == b)           \
    X(NOT_EQUAL, not_equal, 2, COMPARES, 1, a != b)

/* Public as jf_NAME(), and as NAME() in formulas. */
#define FUNCTION_OPS(X)                                                                     \
    X(ABS, abs, 1, ON_REALS, 1, fabs(a))                                                    \
    X(SIGN, sign, 1, STEPWISE, 3, a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a)                  \
    X(FLOOR, floor, 1, STEPWISE, 1, floor(a))                                               \
    X(CEIL, ceil, 1, STEPWISE, 1, ceil(a))                                                  \
    X(ROUND, round, 1, STEPWISE, 1, rint(a))                                                \
    X(SQRT, sqrt, 1, ON_REALS, 10, sqrt(a))                                                 \
    X(EXP, exp, 1, ON_REALS, 10, exp(a))                                                    \
    X(EXPM1, expm1, 1, ON_REALS, 20, expm1(a))                                              \
    X(LOG, log, 1, ON_REALS, 20, log(a))                                                    \
    X(LOG2, log2, 1, ON_REALS, 20, log2(a))                                                 \
    X(LOG10, log10, 1, ON_REALS, 20, log10(a))                                              \
    X(LOG1P, log1p, 1, ON_REALS, 20, log1p(a))                                              \
    X(SIN, sin, 1, ON_REALS, 20, sin(a))                                                    \
    X(COS, cos, 1, ON_REALS, 20, cos(a))                                                    \
    X(TAN, tan, 1, ON_REALS, 30, tan(a))                                                    \
    X(ARCSIN, arcsin, 1, ON_REALS, 30, asin(a))                                             \
    X(ARCCOS, arccos, 1, ON_REALS, 30, acos(a))                                             \
    X(ARCTAN, arctan, 1, ON_REALS, 20, atan(a))                                             \
    X(SINH, sinh, 1, ON_REALS, 20, sinh(a))                                                 \
    X(COSH, cosh, 1, ON_REALS, 20, cosh(a))                                                 \
    X(TANH, tanh, 1, ON_REALS, 16, tanh(a))                                                 \
    X(ARCSINH, arcsinh, 1, ON_REALS, 40, asinh(a))                                          \
    X(ARCCOSH, arccosh, 1, ON_REALS, 40, acosh(a))                                          \
    X(ARCTANH, arctanh, 1, ON_REALS, 30, atanh(a))                                          \
    X(ERF, erf, 1, ON_REALS, 20, erf(a))                                                    \
    X(ERFC, erfc, 1, ON_REALS, 30, erfc(a))                                                 \
    X(SIGMOID, sigmoid, 1, ON_REALS, 20, (a < 0 ? exp(-fabs(a)) : 1) / (1 + exp(-fabs(a)))) \
    X(SOFTPLUS, softplus, 1, ON_REALS, 30, (a <= 0 ? 0 : a) + log1p(exp(-fabs(a))))         \
    X(RELU, relu, 1, ON_REALS, 2, a <= 0 ? 0 : a)                                           \
    X(STOP_GRADIENT, stop_gradient, 1, ON_REALS, 0, a)                                      \
    X(ARCTAN2, arctan2, 2, ON_REALS, 40, atan2(a, b))                                       \
    X(FMOD, fmod, 2, ON_REALS, 40, fmod(a, b))                                              \
    X(MINIMUM, minimum, 2, ON_NUMBERS, 2, a < b || a != a ? a : b)                          \
    X(MAXIMUM, maximum, 2, ON_NUMBERS, 2, a > b || a != a ? a : b)                          \
    X(SPATIAL_HASH, spatial_hash, 3, STEPWISE, 8, cell_hash(a, b, c))                          \
    X(WHERE, where, 3, SELECTS, 2, a != 0 ? b : c)

/* The engine's own. In a gate, a zero on the left silences even a NaN on the right. A surrogate
 * has the value of a and the derivatives of b. Only fma, fms and fnma round a product and a sum
 * once, since compilers are told not to contract. An index makes a a row of an axis of length b;
 * where it is out of range, it is also written to the variable c. */
#define INTERNAL_OPS(X)                                                                 \
    X(FINITE_PART, finite_part, 1, ON_REALS, 2, a - a == 0 ? a : 0)                     \
    X(GATE, gate, 2, ON_REALS, 2, a == 0 ? 0 : a * b)                                   \
    X(SURROGATE, surrogate, 2, ON_REALS, 0, a)                                          \
    X(SINPI, sinpi, 1, ON_REALS, 16, sin(remainder(a, 2) * acos(-1)))                   \
    X(COSPI, cospi, 1, ON_REALS, 16, cos(remainder(a, 2) * acos(-1)))                   \
    X(ADD_BIAS, add_bias, 2, ON_REALS, 1, a + b)                                        \
    X(FMA, fma, 3, ON_REALS, 1, fma(a, b, c))                                           \
    X(FMS, fms, 3, ON_REALS, 1, fma(a, b, -c))                                          \
    X(FNMA, fnma, 3, ON_REALS, 1, fma(-a, b, c))                                        \
    X(TO_REAL, to_real, 1, MAKES_REAL, 1, a)                                            \
    X(TO_INTEGER, to_integer, 1, MAKES_INTEGER, 2, fabs(a) < 1ULL << 63 ? floor(a) : 0) \
    X(WHOLE_PART, whole_part, 1, STEPWISE, 2, fabs(a) < 1ULL << 63 ? floor(a) : 0)      \
    X(QUOTIENT, floor_divide, 2, ON_INTEGERS, 20, floored_quotient(a, b))               \
    X(MODULO, mod, 2, ON_INTEGERS, 20, floored_remainder(a, b))                         \
    X(BIT_AND, bitwise_and, 2, ON_INTEGERS, 1, a & b)                                   \
    X(BIT_OR, bitwise_or, 2, ON_INTEGERS, 1, a | b)                                     \
    X(INDEX, index, 3, ON_INTEGERS, 4, is_stray(a, b) ? 0 : a < 0 ? a + b : a)          \
    X(SHUFFLE, shuffle, 2, STEPWISE, 150, shuffled_row(a, b))                           \
    X(RADICAL, radical, 3, STEPWISE, 600, radical_inverse(a, b, c))                     \
    X(HASH, hash, 3, STEPWISE, 20, hash_bits(a, b, c))

#define POINTWISE_OPS(X) OPERATOR_OPS(X) FUNCTION_OPS(X) INTERNAL_OPS(X)

/* X(op, name, operands, signature). The comment gives what a node holds beside its shape. */
#define STRUCTURAL_OPS(X)                                                                      \
    X(CONST, const, 0, AS_DECLARED)       /* number; an integer one is at most 2^53 */         \
    X(ARRAY, array, 0, ON_REALS)          /* index into the graph's arrays */                  \
    X(VARIABLE, variable, 0, AS_DECLARED) /* index into the graph's variables */               \
    X(SIZE, size, 0, ON_INTEGERS)         /* index: the Dim whose length this is */            \
    X(IOTA, iota, 0, ON_INTEGERS)         /* index: its owner; axis: 1 if f32 must hold it */  \
    X(BROADCAST, broadcast, 1, MOVES)     /* index: its owner */                               \
    X(RESHAPE, reshape, 1, MOVES)                                                              \
    X(TRANSPOSE, transpose, 1, MOVES)     /* index: the order, four bits an axis */            \
    X(SLICE, slice, 1, MOVES)             /* axis; index into the graph's slices */            \
    X(PAD, pad, 1, MOVES)                 /* the same: zeros, with the operand in the slice */ \
    X(CONCAT, concat, 2, MOVES)           /* axis */                                           \
    X(TAKE, take, 2, MOVES)               /* index: see take() in build.h */                   \
    X(SCATTER, scatter, 2, ON_NUMBERS)    /* the same */                                       \
    X(SCATTER_PEAK, peak, 2, ON_REALS)    /* these two: see fuse/patterns/scatters.c */        \
    X(SCATTER_FIXED, fixed_point_sum, 3, MAKES_INTEGER)                                        \
    X(RECURRENCE, recurrence, 2, ON_NUMBERS)   /* axis; index: 1 if it runs backwards */       \
    X(MATMUL, matmul, 2, ON_REALS)        /* both of the same rank and batch */                \
    X(SUM, sum, 1, ON_REALS)              /* index: a bit for each axis, which is dropped */   \
    X(MEAN, mean, 1, ON_REALS)                                                                 \
    X(MIN, min, 1, ON_REALS)                                                                   \
    X(MAX, max, 1, ON_REALS)                                                                   \
    X(DISTRIBUTION, distribution, 2, ON_REALS) /* index: a Distribution; not a value */        \
    X(GEOMETRY, geometry, 3, ON_REALS)         /* see model/geometry/node.h; not a value */    \
    X(DERIVATIVE, derivative, 3, ON_REALS)     /* index: a DerivativeKind; see derivative.h */
// clang-format on

typedef enum {
    OP_NONE,
#define X(op, ...) OP_##op,
    POINTWISE_OPS(X) STRUCTURAL_OPS(X)
#undef X
        OP_COUNT
} Op;

typedef struct {
    const char *name;
    int arity;
    Signature signature;
    int cost;
    const char *expression; /* NULL unless pointwise */
} OpInfo;

extern const OpInfo op_info[OP_COUNT];

_Static_assert(OP_SLICE == OP_BROADCAST + 3 && OP_MAX == OP_SUM + 3 &&
                   OP_SCATTER_FIXED == OP_TAKE + 3,
               "the tests below rely on the order of the rows");
static inline bool op_is_pointwise(Op op) { return op > OP_NONE && op < OP_CONST; }
static inline bool op_is_view(Op op) { return op >= OP_BROADCAST && op <= OP_SLICE; }
static inline bool op_is_reduction(Op op) { return op >= OP_SUM && op <= OP_MAX; }
static inline bool op_is_scatter(Op op) { return op >= OP_SCATTER && op <= OP_SCATTER_FIXED; }

/* Its second operand numbers rows. That is an integer, until kernels are given it as a real. */
static inline bool op_is_indexed(Op op) { return op == OP_TAKE || op_is_scatter(op); }

/* The operands that the result is computed from; a derivative's others are only a record. */
static inline int operands_read(Op op) { return op == OP_DERIVATIVE ? 1 : op_info[op].arity; }

/* Worth a load to avoid computing it again. */
static inline bool op_is_costly(Op op) { return op_info[op].cost >= 8; }

/* The type that an op takes as an operand, and the one that it gives, when its three operands
 * are of `types`. Where a real is taken, a boolean will do. */
Type op_operand_type(Op op, const Type *types, int operand);
Type op_result_type(Op op, const Type *types);

typedef union {
    double real; /* or a boolean */
    int64_t integer;
} Scalar;

/* For a pointwise op on three operands of the `types` that it takes. Integers wrap around. */
Scalar op_evaluate(Op op, const Type *types, Scalar x, Scalar y, Scalar z);

#endif
