/* Steps grow until they bracket an acceptable one; cubic interpolation then narrows the bracket. */
#include "train/line_search.h"

#include "support/error.h"

#include <math.h>

enum { MOST_TRIALS = 40 };
static const double DECREASE = 1e-4, CURVATURE = 0.9, GROWTH = 4;

/* The minimum of the cubic through both points, kept well between them. */
static double interpolate(LinePoint low, LinePoint high) {
    double width = high.step - low.step;
    double bend = low.slope + high.slope - 3 * (high.value - low.value) / width;
    double size = fmax(fabs(bend), fmax(fabs(low.slope), fabs(high.slope))); /* against overflow */
    double square = bend / size * (bend / size) - low.slope / size * (high.slope / size);
    double root = copysign(size * sqrt(square), width);
    double share = 1 - (high.slope + root - bend) / (high.slope - low.slope + 2 * root);
    return low.step + width * (isfinite(share) ? fmin(fmax(share, 0.1), 0.9) : 0.25);
}

jf_status line_search(LineFunction function, void *context, LinePoint start, double first_step,
                      LinePoint *found) {
    LinePoint low = start, high = start, trial = {first_step};
    bool bracketed = false;
    for (int trials = 0; trials < MOST_TRIALS; trials++) {
        TRY(function(context, &trial));
        bool lower = isfinite(trial.value) && isfinite(trial.slope) && trial.value < low.value &&
                     trial.value <= start.value + DECREASE * trial.step * start.slope;
        if (!lower) {
            high = trial;
            bracketed = true;
        } else {
            bool turned = trial.slope * (trial.step - low.step) >= 0;
            high = turned ? low : high;
            bracketed |= turned;
            low = trial;
            if (fabs(trial.slope) <= -CURVATURE * start.slope)
                break;
        }
        trial.step = bracketed ? interpolate(low, high) : GROWTH * low.step;
        if (trial.step == low.step || trial.step == high.step)
            break;
    }
    *found = low;
    return JF_OK;
}
