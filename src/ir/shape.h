/* Sizes and shapes while the graph is built, when a size may still be a name.
 *
 * Two sizes that must agree but are not the same Dim, such as N and M, are accepted here and
 * checked by sizes.c once the data is bound. */
#ifndef JF_IR_SHAPE_H
#define JF_IR_SHAPE_H

#include "ir/graph.h"

Dim dim_literal(Graph *g, int64_t length);
Dim dim_named(Graph *g, const char *what, const char *start, size_t length);
Dim dim_sum(Graph *g, Dim a, Dim b);
Dim dim_difference(Graph *g, Dim a, Dim b); /* or 0, as for a slice */
Dim dim_quotient(Graph *g, Dim a, Dim b);   /* rounded down */
Dim dim_product(Graph *g, Dim a, Dim b);
Dim dim_sliced(Graph *g, Dim length, int slice);

/* A size that is 1 but, like a name that is bound to 1, does not broadcast. */
Dim dim_lone(Graph *g);

/* The length, or -1 if it depends on a name. */
int64_t dim_length(const Graph *g, Dim dim);

/* Whether two sizes are equal, or may turn out so. */
bool dims_may_match(const Graph *g, Dim a, Dim b);

/* The product of the sizes of axes first .. end - 1. */
Dim shape_span(Graph *g, Shape shape, int first, int end);

/* Whether some axes of two shapes, a bit for each, have as many elements by construction. */
bool same_count(const Graph *g, Shape a, unsigned a_axes, Shape b, unsigned b_axes);

/* Whether `multiple` is `factor` times something, by construction. */
bool dim_has_factor(Graph *g, Dim multiple, Dim factor);

bool shapes_equal(Shape a, Shape b);
Shape shape_matrix(Dim rows, Dim columns);
Shape shape_without(Shape shape, int axis);
Shape shape_with(Graph *g, Shape shape, int axis, Dim dim);

/* NumPy's broadcasting. The strict kind, for what users write, puts one named size on two axes
 * only where that is plainly meant. */
Shape shape_broadcast(Graph *g, const char *what, Shape a, Shape b);
Shape shape_broadcast_strictly(Graph *g, const char *what, Shape a, Shape b);

/* This size in the text of a shape: a number, a name, or '@' and a derived size's index. */
const char *dim_spelling(Graph *g, Dim dim);

/* Of a sum, a difference, a product or a quotient: " + ", and so on. */
const char *dim_operator(DimRule rule);

/* A possibly negative axis as an index. */
int shape_axis(Graph *g, const char *what, Shape shape, int axis);
void shape_check_limit(Graph *g, const char *what, Shape shape);
_Noreturn void shape_fail_fit(Graph *g, const char *what, Shape from, Shape to);

/* The elements that a slice selects from an axis. `count` is -1 if a single one is out of range. */
typedef struct {
    int64_t first, step, count;
} Range;

Range slice_range(Slice slice, int64_t length);

typedef struct {
    char chars[160];
} ShapeText;

/* As "[N, 3]". Given `lengths`, by Dim, a name is followed by its value: "[N=200, 3]". */
ShapeText shape_text(const Graph *g, Shape shape, const int64_t *lengths);

#endif
