/* Stochastic gradient descent with momentum, as PyTorch has it. */
#include "train/update.h"

Ref sgd_change(Step *step, Ref parameter, Ref gradient) {
    Ref velocity = state_like(step->g, OPTIMIZER_STATE "velocity", parameter);
    return mul(step->g, step->rate, follow(step, velocity, step->momentum, gradient));
}
