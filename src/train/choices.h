/* What a stage chooses for itself: its terms, their weights, and the parameters that it freezes. */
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

#endif
