/* The loss as a function of the trained parameters, for methods that the host runs.
 *
 * A gradient takes what is under stop_gradient() as constant, so a search along it must too. Such
 * values are computed from a second copy of the parameters, which stays where the step began. */
#ifndef JF_TRAIN_OBJECTIVE_H
#define JF_TRAIN_OBJECTIVE_H

#include "train/point.h"

/* Start one with the first three fields. */
typedef struct {
    Session *session;
    bool with_gradient;
    RefList kept;   /* values that each evaluation leaves on the device, in `kept_states` */
    int64_t size;   /* of a point */
    int64_t length; /* of a result: the problem's `logged`, then the gradient if it has one */
    Executable *executable;
    RefList variables, kept_states;
    Assignments held; /* each second copy, with its parameter; none if nothing is stopped */
    jf_buffer *results;
} Objective;

/* Again if the precision changes. */
jf_status objective_compile(Objective *objective);
void objective_free(Objective *objective);

/* Gives the results their buffer if it can, since kernels depend on how that is aligned. */
Executable *objective_executable(Objective *objective);

/* Sets `size` and `length`, for the session as it is now. */
jf_status objective_prepare(Objective *objective);

/* Evaluates at the parameters as they are, and lets steps begin there. All of these wait. */
jf_status objective_evaluate(const Objective *objective, double *result);

/* Moves the parameters to `point`, rounding it, and evaluates with stopped values as they were. */
jf_status objective_try(const Objective *objective, double *point, double *result);

/* The same for the kept values alone, without waiting. */
jf_status objective_keep(const Objective *objective, double *point);

/* The loss alone, likewise, at `point` plus and minus a `change` of one group. The parameters are
 * at `point` before and after. It uses `change` up. */
jf_status objective_probe(const Objective *objective, const Group *group, double *point,
                          double *change, double losses[2]);

#endif
