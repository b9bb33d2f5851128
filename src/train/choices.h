/* What a stage chooses for itself: its terms, their weights, the parameters that it freezes, and
 * what it asks of metrics. */
#ifndef JF_TRAIN_CHOICES_H
#define JF_TRAIN_CHOICES_H

#include "ir/graph.h"

typedef LIST(Term) Terms;

/* A weight that a stage gives as a number. It is a state, so that another causes no compile. */
typedef struct {
    const char *state;
    double number;
} StageWeight;

/* It lives in the graph's memory. */
typedef struct {
    Terms terms; /* with the stage's weights */
    LIST(StageWeight) numbers;
    RefList frozen;
} Choices;

/* Reads the stage's `terms`, `weights` and `freeze`. Fails if they name what the graph lacks. */
Choices choices_read(Graph *g, const jf_stage *stage);

/* What a stage asks of one metric. */
typedef struct {
    double below, above; /* it stops beyond these */
    bool picks_best;
} Goal;

/* Reads its `until` and `best` into a goal for each of the graph's metrics, and fails likewise. */
void goals_read(Graph *g, const jf_stage *stage, Goal *goals);

#endif
