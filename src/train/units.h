/* Units for unknowns, so that a modulus of 2e11 and a diffusivity of 1e-9 train side by side.
 *
 * L-BFGS and Levenberg-Marquardt measure steps in these units. A network's weights all keep the
 * unit 1, since scaling them one by one costs accuracy. An unknown keeps its own, at first 1, for
 * as long as a change of one unit bends the loss about as much as that of a typical weight. */
#ifndef JF_TRAIN_UNITS_H
#define JF_TRAIN_UNITS_H

#include "train/objective.h"

/* They start as all zeros, and are to be freed even after a failure. */
typedef struct {
    Groups groups;
    double *of_group;   /* a memo; NULL if there are no unknowns, and 0 until measured */
    double *of_element; /* the same for each element of a point */
    double *change, *reaches;
} Units;

/* For the session as it is now. */
jf_status units_prepare(Units *units, Session *session);
void units_free(Units *units);

/* Whether to measure before the step that follows so many of the optimiser's. */
bool units_are_due(int64_t steps_done);

/* Probes the loss around `point`, where it is `loss` and the objective has just been evaluated.
 * After a stall, it also changes units that are only a little off. */
jf_status units_measure(Units *units, const Objective *objective, double *point, double loss,
                        bool stalled, bool *changed);

#endif
