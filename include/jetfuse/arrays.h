/* More of NumPy's operations: statistics, ranges, and the linear algebra of each row. They are
 * builders like those of graph.h, with derivatives of every order. */
#ifndef JETFUSE_ARRAYS_H
#define JETFUSE_ARRAYS_H

#include <jetfuse/graph.h>

/* The most rows that a matrix of jf_det(), jf_inv() or jf_solve() may have. */
#define JF_MAX_SMALL_MATRIX 8

/* A bound of all zeros is left out. */
JF_API jf_value jf_clip(jf_graph *g, jf_value x, jf_value low, jf_value high);

/* ---- Over `count` axes, or over all when `axes` is NULL ---- */

/* None of these three overflows, however large `x` is. */
JF_API jf_value jf_softmax(jf_graph *g, jf_value x, int count, const int *axes);
JF_API jf_value jf_log_softmax(jf_graph *g, jf_value x, int count, const int *axes);
JF_API jf_value jf_logsumexp(jf_graph *g, jf_value x, int count, const int *axes, bool keepdims);

/* The sum of the squared deviations is divided by their number less `ddof`. */
JF_API jf_value jf_var(jf_graph *g, jf_value x, int count, const int *axes, double ddof,
                       bool keepdims);
JF_API jf_value jf_std(jf_graph *g, jf_value x, int count, const int *axes, double ddof,
                       bool keepdims);

/* The norm of the elements as one vector: Euclidean if `order` is 2. The order may be 0, negative
 * or infinite. Where this or jf_std() is 0, so are its derivatives. */
JF_API jf_value jf_norm(jf_graph *g, jf_value x, double order, int count, const int *axes,
                        bool keepdims);

/* ---- Arrays from nothing. A size is a text such as "10" or "N". ---- */

/* 0, 1, 2, ..., as integers. */
JF_API jf_value jf_arange(jf_graph *g, const char *size);

/* Evenly spaced along a new first axis. Without `endpoint`, the last is one step before `stop`. */
JF_API jf_value jf_linspace(jf_graph *g, jf_value start, jf_value stop, const char *size,
                            bool endpoint);

/* Ones on the diagonal that starts at column `offset`. NULL `columns` makes a square. */
JF_API jf_value jf_eye(jf_graph *g, const char *rows, const char *columns, int64_t offset);

/* ---- Vectors on the last axis and matrices on the last two, as in numpy.linalg ---- */

JF_API jf_value jf_vecdot(jf_graph *g, jf_value a, jf_value b, int axis); /* drops the axis */

/* Of vectors of 3 elements; those of 2 give a number each, without the axis. */
JF_API jf_value jf_cross(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_trace(jf_graph *g, jf_value x, int64_t offset);
JF_API jf_value jf_det(jf_graph *g, jf_value x);

/* These eliminate with partial pivoting. A singular matrix gives infinities or NaN in its own row
 * alone. `b` holds vectors if it has one axis, or one fewer than `a`; otherwise matrices. */
JF_API jf_value jf_inv(jf_graph *g, jf_value x);
JF_API jf_value jf_solve(jf_graph *g, jf_value a, jf_value b);

#endif
