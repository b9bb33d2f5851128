/* Computing some rows of a value without the others. */
#ifndef JF_TRAIN_ROW_SELECTION_H
#define JF_TRAIN_ROW_SELECTION_H

#include "ir/build.h"

/* The rows of `value` that a column of integers `numbers` names, or all if that is NO_REF.
 *
 * Rows are picked as early as can be: those of net(x)[1:] are net() of rows of x. So slices and
 * joins leave the way from the `parameters`, and row_jacobian() keeps the rows apart along it. */
Ref select_rows(Graph *g, Ref value, Ref numbers, RefList parameters);

#endif
