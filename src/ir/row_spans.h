/* Follows the rows of matrix products through a graph, on whichever axes they come to lie. */
#ifndef JF_IR_ROW_SPANS_H
#define JF_IR_ROW_SPANS_H

#include "ir/graph.h"

/* Axes first .. end - 1 of a value run over rows. All zeros if none is known to. */
typedef struct {
    int first, end;
    bool lone; /* there is one row, on an axis that could be taken for a broadcast */
} RowSpan;

static inline bool is_known(RowSpan rows) { return rows.end > 0; }

/* Whether the planner would not see them. */
static inline bool is_hidden(RowSpan rows) { return rows.end > 1 || rows.lone; }

/* By node, for those in `order`, in scratch memory. NULL if no hidden rows are
 * computed on. */
const RowSpan *find_row_spans(Graph *g, RefList order);

/* The rows of the first operand that passes them on to `y`, if any does. */
RowSpan rows_received(Graph *g, Ref y, const RowSpan *spans);

#endif
