/* What the public builders share: the way in, which catches failures, and the way out. */
#ifndef JF_API_BUILDER_H
#define JF_API_BUILDER_H

#include "ir/build.h"

/* A definition is exported only if its declaration was seen. */
#include <jetfuse/arrays.h>
#include <jetfuse/model.h>

#define NO_VALUE ((jf_value){0, 0})

/* Starts a public builder, which returns `on_failure` if the graph has failed or now fails.
 * Until it returns it must not call another public builder. */
#define ENTER_BUILDER(g, on_failure) \
    jmp_buf escape;                  \
    if (!builder_enter(g, &escape))  \
        return on_failure;           \
    if (setjmp(escape)) {            \
        builder_failed(g);           \
        return on_failure;           \
    }

bool builder_enter(Graph *g, jmp_buf *escape);
void builder_failed(Graph *g);

/* Ends a public builder. */
jf_value builder_leave(Graph *g, Ref result);

/* The node of a value that a builder was given; only a variable's start may be a distribution.
 * `what` names the builder, and must be static. */
Ref builder_operand(Graph *g, const char *what, jf_value value);
Ref builder_start(Graph *g, const char *what, jf_value value);

/* The same for a value that must have one element, as a scalar. */
Ref builder_scalar(Graph *g, const char *what, jf_value value);

/* The node of a value, or NO_REF if it is not one of this graph's. */
Ref value_ref(const Graph *g, jf_value value);

/* Makes the graph fail, from outside a builder. */
jf_value builder_refuse(Graph *g, jf_status status, const char *format, ...) JF_PRINTF(3);

/* ---- ops.c ---- */

/* A bit for each axis named, none of them twice; for every axis if `axes` is NULL. */
unsigned axis_set(Graph *g, const char *what, Shape shape, int count, const int *axes);

/* ---- integers.c ---- */

/* Constants have no integer type, so whole ones count as integers beside those. */
bool is_whole_constant(const Graph *g, Ref x);

/* If some of the values are integers and the others can be, converts those and returns true. */
bool agree_on_integers(Graph *g, Ref *values, int count);

/* Lets the operands agree. Returns the result if integers have a form of their own, else NO_REF. */
Ref integer_pointwise(Graph *g, Op op, Ref *operands);

/* A builder of an operation on integers. It returns NO_VALUE, and no error, for any other values.
 */
jf_value integer_binary(Graph *g, const char *what, Op op, jf_value a, jf_value b);

/* reduce(), but integers stay so. */
Ref exact_reduce(Graph *g, Op op, Ref x, unsigned axes);

/* ---- ranges.c ---- */

/* The matrix that jf_eye() makes. */
Ref diagonal_mask(Graph *g, Shape shape, int64_t offset);

/* ---- derivatives.c ---- */

/* jf_d(), with errors that start with `what`. */
jf_value derivative_by_column(Graph *g, const char *what, jf_value u, jf_value x);

/* jf_gradient() of a column as one value, if there are many directions; else NO_VALUE. */
jf_value stacked_gradient(Graph *g, jf_value u, jf_value points);

/* ---- shape_text.c ---- */

/* Reads "N, 3". With a `source`, one size may be -1: what remains of its elements. */
Shape shape_parse(Graph *g, const char *what, const char *text, const Shape *source);
Dim size_parse(Graph *g, const char *what, const char *text);

#endif
