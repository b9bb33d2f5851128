/* Adam (Kingma and Ba, 2015), as PyTorch has it. */
#include "train/update.h"

#include <float.h>

/* A number below this has no square in the stage's type. */
static double smallest_root(const jf_stage *stage) {
    return sqrt(stage->dtype == JF_F64 ? DBL_MIN : FLT_MIN);
}

/* A usual epsilon outweighs any square that underflows. */
bool adam_underflow_matters(const jf_stage *stage) {
    return stage->epsilon < 1e4 * smallest_root(stage);
}

/* 1 - beta^t, without cancellation. */
static Ref bias_correction(Graph *g, Ref log_beta) {
    Ref t = plus_one(g, steps_since(g, OPTIMIZER_START));
    return unary(g, OP_NEG, unary(g, OP_EXPM1, mul(g, t, log_beta)));
}

Ref adam_mean(Step *step, Ref parameter, Ref gradient) {
    Graph *g = step->g;
    return follow(step, state_like(g, MEAN_STATE, parameter), step->beta1,
                  mul(g, step->rest1, gradient));
}

Ref adam_scale(Step *step, Ref parameter, Ref mean, Ref gradient) {
    Graph *g = step->g;
    Ref square = follow(step, state_like(g, SQUARE_STATE, parameter), step->beta2,
                        mul(g, mul(g, step->rest2, gradient), gradient));
    /* Both corrections go into scalars, which leaves one root and one division an element. */
    Ref root = unary(g, OP_SQRT, bias_correction(g, step->log_beta2));
    Ref length = divide(g, mul(g, step->rate, root), bias_correction(g, step->log_beta1));
    Ref floor = mul(g, step->epsilon, root), spread = add(g, unary(g, OP_SQRT, square), floor);
    if (adam_underflow_matters(step->stage)) {
        /* The mean stands in for a root that is lost, which makes a step as long as the rate. */
        Ref lost = binary(g, OP_LESS, spread, constant(g, smallest_root(step->stage)));
        Ref stand_in =
            mul(g, unary(g, OP_ABS, mean), divide(g, root, bias_correction(g, step->log_beta1)));
        spread = choose(g, lost, add(g, stand_in, floor), spread);
    }
    /* A square that overflowed would freeze the parameter in silence. A NaN stops the stage. */
    return sub(g, mul(g, length, divide(g, mean, spread)), sub(g, spread, spread));
}

Ref adam_change(Step *step, Ref parameter, Ref gradient) {
    return adam_scale(step, parameter, adam_mean(step, parameter, gradient), gradient);
}
