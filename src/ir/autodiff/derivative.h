/* Derivatives, as rewrites that yield ordinary nodes. NO_REF is a derivative that is zero.
 *
 * What users ask for is wrapped in an OP_DERIVATIVE node, whose operands are the result, the value
 * differentiated and the variable. It equals the first. The other two record what it was computed
 * from even when the result no longer shows that, and let the graph print as it was written. */
#ifndef JF_IR_AUTODIFF_DERIVATIVE_H
#define JF_IR_AUTODIFF_DERIVATIVE_H

#include "ir/build.h"

typedef enum { DERIVATIVE_D, DERIVATIVE_LAPLACIAN, DERIVATIVE_GRAD } DerivativeKind;

/* ---- slopes.c: the rules of pointwise nodes ---- */

/* The derivative of `y` by its operand `i`. */
Ref slope(Graph *g, Ref y, int i);

/* The second derivative of `y` by its first operand, if no other varies; NO_REF if no rule is
 * shorter than differentiating the slope. */
Ref curvature(Graph *g, Ref y);

/* `change` times slope(y, i), where a branch that is not taken gives zero even for a NaN. */
Ref times_slope(Graph *g, Ref y, int i, Ref change);

/* For a minimum or maximum over axes: each element's share of the slope. Ties split it. */
Ref extreme_shares(Graph *g, Ref y);

/* ---- tangent.c: forward, row by row ---- */

/* One column of an [N, k] variable. */
typedef struct {
    Ref variable;
    int32_t column;
} Direction;

Ref row_derivative(Graph *g, Ref u, Direction direction);
Ref row_laplacian(Graph *g, Ref u, const Direction *directions, int count);

/* ---- adjoint.c: reverse ---- */

/* What `adjoint`, the adjoint of `y`, adds to that of operand `i`. `gated` says that it has passed
 * a `where`, so that its zeros must silence whatever they meet. */
Ref pull_back(Graph *g, Ref y, int i, Ref adjoint, bool gated);

/* The same for a pointwise `y`, before the sum over the axes that the operand was
 * broadcast along. */
Ref pull_back_unsummed(Graph *g, Ref y, int i, Ref adjoint, bool gated);

/* By position in `order`: whether a gradient can flow from the node to one of `count` values. */
const bool *find_dependents(Graph *g, RefList order, const Ref *by, int count);

/* The gradients of a scalar by `count` values, in one pass. */
void gradients(Graph *g, Ref scalar, const Ref *by, int count, Ref *results);

/* ---- row_jacobian.c: reverse, with nothing summed over rows ---- */

/* The gradient of each row of an [N, 1] column by `count` variables. A result has the shape of its
 * variable behind a first axis N. */
void row_jacobian(Graph *g, Ref column, const Ref *by, int count, Ref *results);

#endif
