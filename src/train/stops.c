/* When a method that the host runs has finished. */
#include "train/trainer.h"

#include <math.h>

static bool reaches_target(const jf_stage *stage, double loss) {
    return stage->target_loss != 0 && loss < stage->target_loss;
}

void record_step(jf_trainer *trainer, double before, double fall, const double *result,
                 double rate) {
    Position *position = &trainer->position;
    history_record(trainer, result, rate);
    if (reaches_target(&position->stage, result[0]))
        position->stop = JF_STOP_TARGET;
    else if (fall < position->stage.tolerance * fabs(before))
        position->stop = JF_STOP_CONVERGED;
}

bool stops_at(jf_trainer *trainer, const double *result, const double *gradient, int64_t size) {
    Position *position = &trainer->position;
    double steepest = largest_magnitude(gradient, size);
    if (!isfinite(result[0]) || !isfinite(steepest))
        position->stop = JF_STOP_NOT_FINITE;
    else if (reaches_target(&position->stage, result[0]))
        position->stop = JF_STOP_TARGET;
    else if (steepest == 0)
        position->stop = JF_STOP_CONVERGED;
    history_show(trainer, result, trainer->latest[COLUMN_RATE]);
    return position->stop != JF_RUNNING;
}
