/* The rules of pointwise nodes, for both directions. */
#ifndef JF_IR_SLOPES_H
#define JF_IR_SLOPES_H

#include "ir/autodiff/products.h"

/* Whether a derivative passes between `y` and its operand `i`. */
bool passes_derivative(const Graph *g, Ref y, int i);

/* The derivative of `y` by its operand `i`. A `where` and a quotient have rules of their own. */
Ref slope(Graph *g, Ref y, int i);

/* GATE_LEFT if the zeros of a slope of `y` must silence the change that it multiplies. */
Gates slope_gates(Graph *g, Ref y, int i);

/* The second derivative of a unary `y`; NO_REF if no rule is shorter than differentiating the
 * slope. */
Ref curvature(Graph *g, Ref y);

/* Whether `x` may overflow where a quotient by it is still finite. */
bool may_overflow(Graph *g, Ref x);

/* `y`, or an equal quotient if that is safer to differentiate. */
Ref as_quotient(Graph *g, Ref y);

/* `change` times the slope, not yet summed over a broadcast. See pull_back() for `gated`. */
Ref times_slope(Graph *g, Ref y, int i, Ref change, bool gated);

/* For a minimum or maximum over axes: each element's share of the slope. Ties split it. */
Ref extreme_shares(Graph *g, Ref y);

#endif
