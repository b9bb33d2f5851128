/* Passes from graph to graph. Each replaces some values by equal ones, which it adds to the graph.
 */
#ifndef JF_IR_PASSES_H
#define JF_IR_PASSES_H

#include "ir/graph.h"

typedef void (*GraphPass)(Graph *g, Ref *values, int count);

/* Leaves no derivative, mean, stop_gradient or small integer power, and broadcasts last. */
void simplify(Graph *g, Ref *values, int count);

/* Puts the points of a network on axis 0, where the planner looks for them.
 *
 * Points may span several axes, as on a grid [nx, ny, 2], be columns, as in W @ x, or be a single
 * one, [1, 2]. The values that they pass through are computed as [points, the other axes], between
 * views that restore their shapes. The views of neighbours cancel, so only those at the network's
 * ends remain. */
void put_rows_first(Graph *g, Ref *values, int count);

#endif
