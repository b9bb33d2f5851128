/* Which inputs and draws are split among the ranks. */
#ifndef JF_IR_SPLIT_CHOOSE_H
#define JF_IR_SPLIT_CHOOSE_H

#include "ir/graph.h"

/* Gives a `share` to those whose rows are the points of the loss or of a metric. It fails, naming
 * the operation, if the loss mixes rows so that the ranks could not share its work. */
void choose_split_variables(Graph *g, Ranks ranks);

#endif
