/* Functions of one row, as graph. Such a formula is written on a placeholder. It can then be run on
 * the host while the graph is built, or copied onto any other rows. */
#ifndef JF_MODEL_GEOMETRY_ROWWISE_H
#define JF_MODEL_GEOMETRY_ROWWISE_H

#include "ir/build.h"

/* A prime, so that no other length in a formula is likely to be a multiple of it. */
enum { PLACEHOLDER_ROWS = 1021 };

/* [PLACEHOLDER_ROWS, columns] */
Ref placeholder(Graph *g, int columns);

/* The columns of a placeholder, or 0 for any other value. */
int placeholder_columns(const Graph *g, Ref value);

/* The formula with `rows` in place of the placeholder that has as many columns. They lie along one
 * axis, or along two. */
Ref rowwise_apply(Graph *g, Ref formula, Ref rows);

/* A value whose only variable, if any, is a placeholder, ready to be interpreted in f64. */
typedef struct {
    const struct Function *function;
    const int64_t *lengths;
    void **memory;
    double *argument, *result; /* the numbers of the placeholder, and of the value */
} HostFormula;

HostFormula host_formula(Graph *g, Ref value);
void host_formula_run(Graph *g, const HostFormula *formula);

/* ---- Shorthands for formulas on [rows, columns] ---- */

/* Numbers that the engine worked out, not the user. */
Ref table_of(Graph *g, int64_t rows, int64_t columns, const double *numbers);

/* One row, of every `stride`th number; and the row 0, 1, 2 and so on. */
Ref row_of(Graph *g, int64_t columns, const double *numbers, int64_t stride);
Ref counting_row(Graph *g, int64_t columns);

static inline Ref columns_of(Graph *g, Ref x, int first, int count) {
    return slice(g, x, 1, (Slice){first, first + count, .step = 1});
}

static inline Ref column_of(Graph *g, Ref x, int column) { return columns_of(g, x, column, 1); }

/* A reduction of each row, as a column. */
static inline Ref across(Graph *g, Op op, Ref x) {
    return restore_axes(g, reduce(g, op, x, 2), shape_of(g, x), 2);
}

/* Columns side by side, of which the first may be NO_REF. */
static inline Ref beside(Graph *g, Ref a, Ref b) { return a == NO_REF ? b : concat(g, a, b, 1); }

static inline Ref less(Graph *g, Ref a, Ref b) { return binary(g, OP_LESS, a, b); }
static inline Ref square(Graph *g, Ref x) { return mul(g, x, x); }
static inline Ref fourth_power(Graph *g, Ref x) { return square(g, square(g, x)); }
static inline Ref fourth_root(Graph *g, Ref x) { return unary(g, OP_SQRT, unary(g, OP_SQRT, x)); }

/* 1 or -1. Unlike that of sign(x) * x, the slope of side * x is right at 0. */
static inline Ref side_of(Graph *g, Ref x) {
    Ref outside = less(g, constant(g, 0), x), one = constant(g, 1);
    return choose(g, outside, one, constant(g, -1));
}

static inline Ref chosen_sum(Graph *g, Ref chosen, Ref x) {
    return across(g, OP_SUM, choose(g, chosen, x, constant(g, 0)));
}

#endif
