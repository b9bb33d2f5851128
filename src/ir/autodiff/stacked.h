/* First derivatives by many directions, stacked into one value, so that the graph does not grow
 * with their number. The axis of directions lies right behind that of the rows: the stack of an
 * [N, w] value is [N, D, w].
 *
 * The stack of a diagonal value (reach.h) is mostly zeros. Its other elements are those of the
 * derivative along all directions at once, its `diagonal`, which rules use instead if they can. */
#ifndef JF_IR_STACKED_H
#define JF_IR_STACKED_H

#include "ir/build.h"

/* Repeats what it must of `stack` to give it the shape of the stack of `y`. */
Ref as_stack_of(Graph *g, Word directions, Ref y, Ref stack);

/* A factor that broadcasts with `y`, as one that broadcasts with its stack. */
Ref in_all_directions(Graph *g, Word directions, Ref y, Ref factor);

/* Of something that broadcasts with the stack of `y`. */
Ref sum_directions(Graph *g, Word directions, Ref y, Ref terms);

Ref stack_of_diagonal(Graph *g, Word directions, Ref y, Ref diagonal);

/* For a view, a concatenation or a reduction, from the stacks of its operands. */
Ref stack_of_linear(Graph *g, Word directions, Ref y, const Ref *stacks);

/* The stack of a @ b if only one of them changed: `varying`, whose stack stands in its place. */
Ref stack_of_matmul(Graph *g, Word directions, Ref varying, int side, Ref stack, Ref other);

/* Whether `x` is diagonal, and the columns that any direction reaches come in runs of all of them,
 * in order. Then a sum over its columns needs no stack of it. */
bool has_whole_runs(Graph *g, Word directions, Ref x);

/* For such an `x`, what broadcasts to the stack of x @ matrix. With NO_REF for the matrix, it is
 * a column of ones. */
Ref contract_diagonal(Graph *g, Word directions, Ref x, Ref diagonal, Ref matrix);

#endif
