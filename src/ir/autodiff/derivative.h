/* Derivatives, as rewrites that yield ordinary nodes. NO_REF is a derivative that is zero.
 *
 * What users ask for is wrapped in an OP_DERIVATIVE node, whose operands are the result, the value
 * differentiated and the variable. It equals the first. The other two record what it was computed
 * from even when the result no longer shows that, and let the graph print as it was written.
 * The node's axis says how many variables were joined into the third. */
#ifndef JF_IR_DERIVATIVE_H
#define JF_IR_DERIVATIVE_H

#include "ir/autodiff/words.h"
#include "ir/build.h"

typedef enum {
    DERIVATIVE_D,
    DERIVATIVE_LAPLACIAN,
    DERIVATIVE_GRADIENT,
    DERIVATIVE_GRAD
} DerivativeKind;

/* ---- tangent.c: forward, row by row ---- */

/* The derivative of `u` by a word. The graph remembers it, and all that it took. */
Ref tangent(Graph *g, Word word, Ref u);

/* The same for one direction. Fails if the way from its variable to `u` mixes rows. */
Ref row_derivative(Graph *g, const char *what, Word direction, Ref u);

/* Whether the first derivatives of `u` by these directions should be a stack. If so, rows stay
 * apart. */
bool takes_stack(Graph *g, Word directions, Ref u);

/* ---- adjoint.c: reverse ---- */

/* What `adjoint`, the adjoint of `y`, adds to that of operand `i`. `gated` says that it has passed
 * a `where`, so that its zeros must silence whatever they meet. */
Ref pull_back(Graph *g, Ref y, int i, Ref adjoint, bool gated);

/* By position in `order`: whether a gradient can flow from the node to one of `count` values. */
const bool *find_dependents(Graph *g, RefList order, const Ref *by, int count);

/* The gradients of a scalar by `count` values, in one pass. */
void gradients(Graph *g, Ref scalar, const Ref *by, int count, Ref *results);

/* ---- row_jacobian.c: reverse, with nothing summed over rows ---- */

/* The gradient of each row of an [N, 1] column by `count` variables. A result has the shape of its
 * variable behind a first axis N. */
void row_jacobian(Graph *g, Ref column, const Ref *by, int count, Ref *results);

#endif
