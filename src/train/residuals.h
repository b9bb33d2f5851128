/* The loss as a sum of squares. */
#ifndef JF_TRAIN_RESIDUALS_H
#define JF_TRAIN_RESIDUALS_H

#include "train/problem.h"

/* Matrices with points as their rows, in scratch memory. The squares of all their elements add up
 * to the loss, less any part that no parameter changes. Fails if the loss is of another form. */
RefList residual_tables(Graph *g, const Problem *problem);

#endif
