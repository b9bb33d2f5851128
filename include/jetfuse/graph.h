/* Building a computation graph.
 *
 * A graph keeps its first error. After one, every builder returns a value that stands for
 * nothing, so calls nest freely and are checked once, by jf_graph_status() or jf_compile().
 * Operations have NumPy's meaning. A graph has no floating type: that is chosen at compile time.
 *
 * A shape is a text of sizes parted by commas, such as "N, 3"; "" or NULL is a scalar. A size is a
 * number, a name that the data binds later, or those joined by + - * and //, as in "2 * N + 1".
 * Names are letters, digits and underscores, and do not start with a digit. */
#ifndef JETFUSE_GRAPH_H
#define JETFUSE_GRAPH_H

#include <jetfuse/base.h>

typedef struct jf_graph jf_graph;

/* A value of one graph. Copy it freely. All zeros stands for no value. */
typedef struct jf_value {
    uint32_t graph, node;
} jf_value;

/* ---- The graph ---- */

/* Returns NULL when memory runs out; builders accept that, and jf_compile() reports it. */
JF_API jf_graph *jf_graph_create(void);
JF_API void jf_graph_destroy(jf_graph *g);

/* The graph's first error, whose text jf_last_error() then gives, or JF_OK. */
JF_API jf_status jf_graph_status(const jf_graph *g);

/* Lets building go on after an error, as an interactive session needs. The graph is as it was
 * before the builder that failed. JF_ERROR_MEMORY is never cleared. */
JF_API void jf_graph_clear_error(jf_graph *g);

/* A graph to extend apart from `g`. Its values are its own: look them up with jf_find(). */
JF_API jf_status jf_graph_copy(jf_graph **copy, const jf_graph *g);

/* Says where the values built from now on come from, such as "model.jf:3:7". Errors that only show
 * once sizes are bound start with it. NULL clears it. */
JF_API void jf_graph_set_origin(jf_graph *g, const char *origin);

/* The value of a named size when no array binds it and jf_program_set_size() does not give it. */
JF_API void jf_default_size(jf_graph *g, const char *name, int64_t size);

/* ---- Leaves ---- */

JF_API jf_value jf_const(jf_graph *g, double number);
JF_API jf_value jf_const_array(jf_graph *g, int rank, const int64_t *shape, const double *numbers);

/* The length that a size such as "N" has when the program runs. */
JF_API jf_value jf_size_value(jf_graph *g, const char *size);

/* An array from the caller. A new value never causes a compile. */
JF_API jf_value jf_input(jf_graph *g, const char *name, const char *shape);

/* An input that is `fallback`, a constant that is broadcast, until the caller gives an array. */
JF_API jf_value jf_input_or(jf_graph *g, const char *name, const char *shape, jf_value fallback);

/* A trained array. Unless the caller gives one, it starts from `initial`: a constant that is
 * broadcast, or a distribution with constant arguments. */
JF_API jf_value jf_param(jf_graph *g, const char *name, const char *shape, jf_value initial);

/* Keeps training from changing a parameter. It is still saved in checkpoints. */
JF_API void jf_freeze(jf_graph *g, jf_value param);

/* Distributions, for jf_param() and jf_draw() only. Their arguments are broadcast, so vectors of
 * bounds make a box. */
JF_API jf_value jf_glorot(jf_graph *g); /* normal, with variance 2 / (rows + columns) */
JF_API jf_value jf_normal(jf_graph *g, jf_value mean, jf_value deviation);
JF_API jf_value jf_uniform(jf_graph *g, jf_value low, jf_value high);
JF_API jf_value jf_halton(jf_graph *g, jf_value low, jf_value high); /* low-discrepancy rows */

/* ---- Pointwise operations, with broadcasting ---- */

JF_API jf_value jf_add(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_sub(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_mul(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_div(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_floor_divide(jf_graph *g, jf_value a, jf_value b); /* a // b */
JF_API jf_value jf_mod(jf_graph *g, jf_value a, jf_value b);  /* a % b, with the sign of b */
JF_API jf_value jf_fmod(jf_graph *g, jf_value a, jf_value b); /* with the sign of a */
JF_API jf_value jf_pow(jf_graph *g, jf_value base, jf_value exponent);
JF_API jf_value jf_arctan2(jf_graph *g, jf_value y, jf_value x);
JF_API jf_value jf_minimum(jf_graph *g, jf_value a, jf_value b); /* NaN if either is */
JF_API jf_value jf_maximum(jf_graph *g, jf_value a, jf_value b);

/* Comparisons give 0 or 1. */
JF_API jf_value jf_less(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_less_equal(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_greater(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_greater_equal(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_equal(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_not_equal(jf_graph *g, jf_value a, jf_value b);

/* a & b, a | b and ~x. Of integers, bit by bit. Otherwise any number but 0 is true, and they give
 * 0 or 1. */
JF_API jf_value jf_bitwise_and(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_bitwise_or(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_invert(jf_graph *g, jf_value x);

/* `a` where the condition is not 0, else `b`. The other branch adds nothing to a derivative. */
JF_API jf_value jf_where(jf_graph *g, jf_value condition, jf_value a, jf_value b);

JF_API jf_value jf_scale(jf_graph *g, double factor, jf_value x);
JF_API jf_value jf_square(jf_graph *g, jf_value x);
JF_API jf_value jf_neg(jf_graph *g, jf_value x);
JF_API jf_value jf_abs(jf_graph *g, jf_value x);
JF_API jf_value jf_sign(jf_graph *g, jf_value x);
JF_API jf_value jf_floor(jf_graph *g, jf_value x);
JF_API jf_value jf_ceil(jf_graph *g, jf_value x);
JF_API jf_value jf_round(jf_graph *g, jf_value x); /* a half to the even neighbour */
JF_API jf_value jf_sqrt(jf_graph *g, jf_value x);
JF_API jf_value jf_exp(jf_graph *g, jf_value x);
JF_API jf_value jf_expm1(jf_graph *g, jf_value x);
JF_API jf_value jf_log(jf_graph *g, jf_value x);
JF_API jf_value jf_log2(jf_graph *g, jf_value x);
JF_API jf_value jf_log10(jf_graph *g, jf_value x);
JF_API jf_value jf_log1p(jf_graph *g, jf_value x);
JF_API jf_value jf_sin(jf_graph *g, jf_value x);
JF_API jf_value jf_cos(jf_graph *g, jf_value x);
JF_API jf_value jf_tan(jf_graph *g, jf_value x);
JF_API jf_value jf_arcsin(jf_graph *g, jf_value x);
JF_API jf_value jf_arccos(jf_graph *g, jf_value x);
JF_API jf_value jf_arctan(jf_graph *g, jf_value x);
JF_API jf_value jf_sinh(jf_graph *g, jf_value x);
JF_API jf_value jf_cosh(jf_graph *g, jf_value x);
JF_API jf_value jf_tanh(jf_graph *g, jf_value x);
JF_API jf_value jf_arcsinh(jf_graph *g, jf_value x);
JF_API jf_value jf_arccosh(jf_graph *g, jf_value x);
JF_API jf_value jf_arctanh(jf_graph *g, jf_value x);
JF_API jf_value jf_erf(jf_graph *g, jf_value x);
JF_API jf_value jf_erfc(jf_graph *g, jf_value x);
JF_API jf_value jf_sigmoid(jf_graph *g, jf_value x);
JF_API jf_value jf_softplus(jf_graph *g, jf_value x);
JF_API jf_value jf_relu(jf_graph *g, jf_value x);
JF_API jf_value jf_gelu(jf_graph *g, jf_value x); /* the exact form */
JF_API jf_value jf_silu(jf_graph *g, jf_value x);

/* For bindings: a pointwise operation by name, such as "tanh" for jf_tanh(). */
JF_API jf_value jf_apply(jf_graph *g, const char *name, int count, const jf_value *operands);

typedef struct jf_pointwise_info {
    const char *name;
    int operand_count;
    bool is_operator; /* formulas write it with a symbol, as they do "add" and "less" */
} jf_pointwise_info;

/* All that jf_apply() takes, from 0; NULL past the last. They live as long as the library. */
JF_API const jf_pointwise_info *jf_pointwise_at(int index);

/* ---- Products, reductions and layout. A negative axis counts from the end. ---- */

JF_API jf_value jf_matmul(jf_graph *g, jf_value a, jf_value b);

/* Over all axes. Over nothing, the sum is 0, the mean is NaN, and the others are errors. */
JF_API jf_value jf_sum(jf_graph *g, jf_value x);
JF_API jf_value jf_mean(jf_graph *g, jf_value x);
JF_API jf_value jf_min(jf_graph *g, jf_value x);
JF_API jf_value jf_max(jf_graph *g, jf_value x);

typedef enum jf_reduction { JF_SUM, JF_MEAN, JF_MIN, JF_MAX } jf_reduction;

/* Over `count` axes, or over all when `axes` is NULL. */
JF_API jf_value jf_reduce(jf_graph *g, jf_reduction reduction, jf_value x, int count,
                          const int *axes, bool keepdims);

/* One size of `shape` may be -1: whatever remains. */
JF_API jf_value jf_reshape(jf_graph *g, jf_value x, const char *shape);
JF_API jf_value jf_broadcast(jf_graph *g, jf_value x, const char *shape);

/* Axis i of the result is axis order[i] of `x`. A NULL order reverses the axes. */
JF_API jf_value jf_transpose(jf_graph *g, jf_value x, int count, const int *order);
JF_API jf_value jf_concat(jf_graph *g, int count, const jf_value *parts, int axis);

/* Each element along an axis `times` times in a row, where that is a size such as "2". */
JF_API jf_value jf_repeat(jf_graph *g, jf_value x, const char *times, int axis);

/* Python's start:stop:step along one axis; JF_OPEN is a bound that is left out. */
#define JF_OPEN INT64_MIN
JF_API jf_value jf_slice(jf_graph *g, jf_value x, int axis, int64_t start, int64_t stop,
                         int64_t step);
JF_API jf_value jf_index(jf_graph *g, jf_value x, int axis, int64_t index); /* drops the axis */
JF_API jf_value jf_column(jf_graph *g, jf_value x, int64_t column);         /* [N, k] to [N, 1] */

/* ---- Derivatives. They nest. ---- */

/* The derivative of each row of `u` by the same row of `x`, which is one column: of an input, a
 * draw or a computed value. It is an error if `u` was never computed from `x`, or if the way from
 * `x` to `u` mixes rows. */
JF_API jf_value jf_d(jf_graph *g, jf_value u, jf_value x);

/* The sum of the second derivatives of `u` by every column of the `count` values in `xs`. */
JF_API jf_value jf_laplacian(jf_graph *g, jf_value u, int count, const jf_value *xs);

/* Tables of jf_d() by the D columns of `points`, for a `u` of [N, 1] and a `w` of [N, C]. Rows of
 * `points` that are matrices, as a strain's are, put both their axes in the place of D. */
JF_API jf_value jf_gradient(jf_graph *g, jf_value u, jf_value points); /* [N, D] */
JF_API jf_value jf_jacobian(jf_graph *g, jf_value w, jf_value points); /* [N, C, D] */
JF_API jf_value jf_hessian(jf_graph *g, jf_value u, jf_value points);  /* [N, D, D] */
JF_API jf_value jf_curl(jf_graph *g, jf_value w, jf_value points); /* [N, 3]; in a plane, [N, 1] */

/* [N, 1] of a field [N, D], and [N, C] of one [N, C, D], such as a stress. */
JF_API jf_value jf_divergence(jf_graph *g, jf_value w, jf_value points);

/* The gradient of a scalar by any array that it is computed from. */
JF_API jf_value jf_grad(jf_graph *g, jf_value scalar, jf_value x);
JF_API jf_value jf_stop_gradient(jf_graph *g, jf_value x);

/* ---- Names and results ---- */

/* Labels a value in dumps, and lets jf_compile() ask for it as an output. Returns `value`. */
JF_API jf_value jf_name(jf_graph *g, const char *name, jf_value value);

/* Like jf_name(), but takes the name from the value that has it, unless that is an input, a
 * parameter, a draw, an output or a term. */
JF_API jf_value jf_rename(jf_graph *g, const char *name, jf_value value);

/* Names a value and makes it one of the outputs that programs compute by default. */
JF_API void jf_output(jf_graph *g, const char *name, jf_value value);

/* ---- Looking at a graph ---- */

/* The value, input, parameter or draw of that name; all zeros if there is none. */
JF_API jf_value jf_find(const jf_graph *g, const char *name);

/* -1 for a value that stands for nothing. */
JF_API int jf_rank(const jf_graph *g, jf_value value);

/* The length of an axis, or -1 if it depends on a named size. */
JF_API int64_t jf_length(const jf_graph *g, jf_value value, int axis);

/* The size of an axis as a text for use in this graph's shapes, even if it follows from others, as
 * that of a slice does. It lives as long as the graph, and is "" after an error. */
JF_API const char *jf_size(jf_graph *g, jf_value value, int axis);

/* What jf_graph_set_origin() had last said when the value was made, or NULL. */
JF_API const char *jf_origin(const jf_graph *g, jf_value value);

/* Whether the value is a scalar known while building; if so, `*number` is set. */
JF_API bool jf_is_number(const jf_graph *g, jf_value value, double *number);

/* Whether the value is a parameter that training leaves alone. */
JF_API bool jf_is_frozen(const jf_graph *g, jf_value value);

/* Sets `*result` to whether `value` is computed from `source`, or is it. */
JF_API jf_status jf_depends(const jf_graph *g, jf_value value, jf_value source, bool *result);

typedef enum jf_role {
    JF_INPUTS,
    JF_PARAMS,
    JF_DRAWS,
    JF_OUTPUTS, /* "loss" is among them if there is one */
    JF_TERMS,   /* the named terms of the loss */
    JF_SIZES,
    JF_METRICS
} jf_role;

/* The names of one role, in the order of their declaration; NULL past the last. They live as long
 * as the graph. */
JF_API const char *jf_graph_name(const jf_graph *g, jf_role role, int index);

/* Writes the graph as a .jf file that reads back to the same results. Free it with jf_free(). */
JF_API jf_status jf_graph_print(const jf_graph *g, char **text);

#endif
