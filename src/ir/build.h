/* Making nodes: each builder checks shapes, folds what it can, and returns the value. */
#ifndef JF_IR_BUILD_H
#define JF_IR_BUILD_H

#include "ir/shape.h"

/* ---- node.c ---- */

/* The one place where nodes are made. An equal node is returned instead if there is one. */
Ref graph_node(Graph *g, Node node, Shape shape);

/* Declares a variable, or returns the one of that name that there is. It is an integer if its
 * `initial` is, and else a real. */
Ref graph_variable(Graph *g, const char *name, VariableKind kind, Shape shape, Ref initial);
Ref typed_variable(Graph *g, const char *name, VariableKind kind, Shape shape, Ref initial,
                   Type type);

/* The state of that number and shape in a series. All functions that ask for it share it. */
Ref numbered_state(Graph *g, const char *series, int number, Shape shape, Type type);

Ref constant(Graph *g, double number);
Ref integer_constant(Graph *g, int64_t integer); /* of at most 2^53 */
Ref filled(Graph *g, double number, Shape shape);

/* Whether every element is one number that is known now. */
bool is_filled(const Graph *g, Ref x, double *number);

Ref broadcast(Graph *g, Ref x, Shape shape);

static inline Ref without_broadcast(const Graph *g, Ref x) {
    return op_of(g, x) == OP_BROADCAST ? operand_of(g, x, 0) : x;
}

/* A value that is the same at all points, such as a derivative's seed, would be one node for all
 * point sets of one size, and tie them together. So a broadcast may have an owner: any node that
 * stands for its points. Broadcasts of different owners stay apart, and keep their first one. */
Ref broadcast_for(Graph *g, Ref x, Shape shape, Ref owner);
Ref broadcast_owner(const Graph *g, Ref x);

/* For an `x` that replaces an operation on three `operands`: the owner is theirs. */
Ref broadcast_result(Graph *g, Ref x, Shape shape, const Ref *operands);

/* ---- pointwise.c ---- */

/* A real becomes an integer by rounding down. A boolean is a real already. */
Ref as_type(Graph *g, Ref x, Type type);

/* The node with its operands as the types that it takes: an integer that meets a real becomes one.
 */
Node with_conversions(Graph *g, Node node);

/* Operands beyond the op's arity are NO_REF. */
Ref pointwise(Graph *g, Op op, Ref a, Ref b, Ref c);

// NOLINTBEGIN(misc-no-recursion): a fold calls these, and each fold removes an operation
static inline Ref unary(Graph *g, Op op, Ref x) { return pointwise(g, op, x, NO_REF, NO_REF); }
static inline Ref binary(Graph *g, Op op, Ref a, Ref b) { return pointwise(g, op, a, b, NO_REF); }
static inline Ref add(Graph *g, Ref a, Ref b) { return binary(g, OP_ADD, a, b); }
static inline Ref sub(Graph *g, Ref a, Ref b) { return binary(g, OP_SUB, a, b); }
// NOLINTEND(misc-no-recursion)
static inline Ref mul(Graph *g, Ref a, Ref b) { return binary(g, OP_MUL, a, b); }
static inline Ref divide(Graph *g, Ref a, Ref b) { return binary(g, OP_DIV, a, b); }
static inline Ref scale(Graph *g, double factor, Ref x) { return mul(g, constant(g, factor), x); }
static inline Ref choose(Graph *g, Ref condition, Ref a, Ref b) {
    return pointwise(g, OP_WHERE, condition, a, b);
}

/* A sum in which NO_REF stands for a term that is absent. */
static inline Ref add_present(Graph *g, Ref a, Ref b) {
    return a == NO_REF ? b : b == NO_REF ? a : add(g, a, b);
}

/* ---- layout.c ---- */

Ref constant_array(Graph *g, Shape shape, const double *numbers); /* of literal sizes */
Ref size_integer(Graph *g, Dim dim);
Ref size_value(Graph *g, Dim dim); /* as a real */
Ref iota(Graph *g, Dim length);
Ref iota_for(Graph *g, Dim length, Ref owner); /* as broadcast_for() */
Ref reshape(Graph *g, Ref x, Shape shape);
Ref transpose(Graph *g, Ref x, const int *order);
Ref swap_last_axes(Graph *g, Ref x);
Ref slice(Graph *g, Ref x, int axis, Slice range);
Ref slice_one(Graph *g, Ref x, int axis, int64_t index); /* keeps the axis */
Ref pad(Graph *g, Ref x, int axis, Slice range, Shape shape);
Ref concat(Graph *g, Ref a, Ref b, int axis);

/* The part of `x` that lies along `axis` as operand `i` does in the concatenation `joined`. */
Ref concat_part(Graph *g, Ref joined, int i, Ref x, int axis);

/* ---- indexing.c ---- */

enum { EXACT_IN_F32 = 1 << 24 }; /* whole numbers up to this */

/* NumPy's table[rows], for rows that are in range. `most_rows`, unless it is 0, limits the table's,
 * to EXACT_IN_F32 at most, so that kernels may number them with reals. */
Ref take(Graph *g, Ref table, Ref rows, int64_t most_rows);
Ref take_rows(Graph *g, Ref matrix, Ref row_numbers); /* a column of them, as for a draw */

/* The adjoint of take(): adds each of the terms to its row of `count`. */
Ref scatter(Graph *g, Ref terms, Ref rows, Dim count, int64_t most_rows);

/* A digit is at most twice this, so 2^32 of them have a sum that an integer holds. */
enum { FIXED_POINT_BASE = 1 << 30 };

/* a + b, as one scatter if they are two that differ only in their columns of row numbers. */
Ref add_scatters(Graph *g, Ref a, Ref b);

/* y[0] = terms[0] and y[i] = factors[i] * y[i - 1] + terms[i] along an axis, or from its end. */
Ref recurrence(Graph *g, Ref factors, Ref terms, int axis, bool backwards);

/* For each element, the one before it in that order; 0 for the first. */
Ref shifted(Graph *g, Ref x, int axis, bool backwards);

/* An integer's digits, from the highest, as reals that f32 holds. Only the first has a sign. */
enum { INTEGER_LIMBS = 3, INTEGER_LIMB_BITS = 22 };
Ref integer_limb(Graph *g, Ref x, int limb);

/* ---- contract.c ---- */

Ref matmul(Graph *g, Ref a, Ref b);

/* `axes` has a bit for each axis to reduce. Those axes are dropped. */
Ref reduce(Graph *g, Op op, Ref x, unsigned axes);
Ref reduce_all(Graph *g, Op op, Ref x);

/* Gives `reduced` back the axes that it lost from `source`, with length 1. */
Ref restore_axes(Graph *g, Ref reduced, Shape source, unsigned axes);

/* How many elements of `source` go into each result of a reduction. */
Ref reduced_count(Graph *g, Shape source, unsigned axes);

/* ---- rebuild.c ---- */

/* The same operation on other operands of the same shapes. */
Ref rebuild(Graph *g, Ref ref, const Ref *operands);

typedef Ref (*Rewrite)(Graph *g, Ref ref, const Ref *operands, const void *context);

/* Replaces each value by applying `rewrite` to every node under it, operands first. Returns
 * whether any changed. */
bool rewrite_all(Graph *g, Ref *values, int count, Rewrite rewrite, const void *context);

#endif
