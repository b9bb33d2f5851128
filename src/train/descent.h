/* A step of Adam, SGD or SOAP, as graph.
 *
 * Its settings are states, so none causes a compile. It counts, follows its schedule, logs and
 * stops on the device, so nothing depends on when the host looks: once stopped, it
 * changes nothing. */
#ifndef JF_TRAIN_DESCENT_H
#define JF_TRAIN_DESCENT_H

#include "train/soap.h"
#include "train/trainer.h"

/* The log is a ring of this many steps for each column: the problem's `logged`, then the rate. A
 * step leaves its numbers in scalars, and the next one files them, at no launch of its own. */
enum { LOG_STEPS = 128 };

#define PREVIOUS_STATE "@previous" /* the parameters whose loss the latest step saw */

/* The variables that the host reads, in the graph's memory: the rings, their scalars, the reason to
 * stop and the step count's low limb. */
RefList descent_log(Graph *g, const Problem *problem);

typedef struct {
    const jf_stage *stage;
    const Soap *soap;
} DescentRule;

/* Two BuildFunctions. The context of the first is a DescentRule, and of the second the stage. */
const Function *descent_step(Graph *g, const Problem *problem, const void *context);
const Function *descent_balance(Graph *g, const Problem *problem, const void *stage);

/* Whether one step serves both stages. */
bool descent_step_fits(const jf_stage *a, const jf_stage *b);

/* Writes the states that hold the stage's settings. */
jf_status descent_configure(Session *session, const Position *position, const jf_stage *earlier);

#endif
