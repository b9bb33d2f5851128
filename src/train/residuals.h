/* The loss as a sum of squares, with the Jacobian of what is squared. */
#ifndef JF_TRAIN_RESIDUALS_H
#define JF_TRAIN_RESIDUALS_H

#include "train/problem.h"

#define UNIT_STATE "@unit"

/* Matrices [J r 0], in scratch memory. A row has a residual's gradient by all trained parameters,
 * the residual, and zeros that align the next row. The squares of all residuals add up to the loss,
 * less any part that no parameter changes. Fails if the loss is of another form. */
RefList residual_matrices(Graph *g, const Problem *problem);

#endif
