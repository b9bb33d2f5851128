/* More of NumPy's operations: statistics, integers, indices, ranges, and the linear algebra of each
 * row. They are builders like those of graph.h, with derivatives of every order. */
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

JF_API jf_value jf_prod(jf_graph *g, jf_value x, int count, const int *axes, bool keepdims);

/* ---- Along one axis ---- */

JF_API jf_value jf_cumsum(jf_graph *g, jf_value x, int axis);
JF_API jf_value jf_cumprod(jf_graph *g, jf_value x, int axis);

/* y[0] = terms[0], and y[i] = factors[i] * y[i - 1] + terms[i]. */
JF_API jf_value jf_recurrence(jf_graph *g, jf_value factors, jf_value terms, int axis);

/* Integers. A NaN wins, and so does the first of equals. */
JF_API jf_value jf_argmax(jf_graph *g, jf_value x, int axis, bool keepdims);
JF_API jf_value jf_argmin(jf_graph *g, jf_value x, int axis, bool keepdims);

/* ---- Integers ----
 * They have 64 bits in a program of any type, wrap around, and lie in buffers of JF_I64. An
 * operation gives integers where NumPy's does, and a whole constant counts as one beside them. */

/* A `fallback` of all zeros is none. */
JF_API jf_value jf_input_int(jf_graph *g, const char *name, const char *shape, jf_value fallback);
JF_API jf_value jf_const_int(jf_graph *g, int64_t integer);
JF_API jf_value jf_int(jf_graph *g, jf_value x); /* towards 0; NaN and what is too large give 0 */
JF_API jf_value jf_float(jf_graph *g, jf_value x);
JF_API bool jf_is_int(const jf_graph *g, jf_value value);

/* In these three a negative index counts from the end. One that is out of range stands for 0, and
 * gives JF_ERROR_SHAPE: from the run on a CPU, and on a GPU from the next call that reads a result
 * or waits. */
JF_API jf_value jf_take(jf_graph *g, jf_value x, jf_value indices, int axis);

/* NumPy's x[i, j]: arrays of indices, broadcast together, for the `count` axes from `axis` on. */
JF_API jf_value jf_pick(jf_graph *g, jf_value x, int count, const jf_value *indices, int axis);

/* For each id below `count`, a size, the sum of the rows of `values` that have it. The same terms
 * give the same bits in any order. */
JF_API jf_value jf_segment_sum(jf_graph *g, jf_value values, jf_value ids, const char *count);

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
