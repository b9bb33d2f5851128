/* What training sees in a graph, and the parts of a step that all optimisers share, as graph. */
#ifndef JF_TRAIN_PROBLEM_H
#define JF_TRAIN_PROBLEM_H

#include "ir/function.h"
#include "model/draw.h"
#include "train/choices.h"

/* One stage's view. It lives in the graph's memory. All lists but `logged` hold the nodes of
 * variables, in the graph's order. */
typedef struct {
    Choices choices;
    Terms terms;       /* those chosen, less any whose weight is the constant 0 */
    Ref loss;          /* their weighted sum */
    RefList trainable; /* the parameters that the graph does not freeze */
    RefList trained;   /* those that the chosen terms depend on, less what the stage freezes */
    RefList networks;  /* those of them that are weights and biases; the rest are "unknowns" */
    RefList given;     /* the inputs and the other parameters that training reads */
    RefList draws;     /* each after those that it depends on */
    RefList balanced;  /* weights in the loss */
    RefList logged;    /* the loss, then all named terms of the graph */
    bool reads_step;
} Problem;

typedef LIST(Assignment) Assignments;

/* ---- problem.c ---- */

const Problem *problem_find(Graph *g, const jf_stage *stage);

static inline int variable_index(const Graph *g, Ref variable) {
    return (int)node_at(g, variable).index;
}

/* A scalar state that starts at 0, and a state PREFIX.NAME that has the shape of the variable NAME.
 * States whose names start with OPTIMIZER_STATE go into checkpoints. */
#define OPTIMIZER_STATE "@optimizer."
Ref scalar_state(Graph *g, const char *name);
Ref state_like(Graph *g, const char *prefix, Ref variable);

void assign(Graph *g, Assignments *assignments, Ref variable, Ref value);
void assign_if(Graph *g, Assignments *assignments, Ref condition, Ref variable, Ref value);
const Function *function_of(Graph *g, Assignments assignments);

/* By position in `trained`, in scratch memory; NO_REF where the gradient is zero. */
Ref *problem_gradients(Graph *g, const Problem *problem, Ref scalar);

/* The norm of all those gradients together, even where `dtype` cannot hold their squares. */
Ref gradient_norm(Graph *g, const Problem *problem, const Ref *by_parameter, jf_dtype dtype);

static inline Ref one_minus(Graph *g, Ref x) { return sub(g, constant(g, 1), x); }
static inline Ref is_finite(Graph *g, Ref x) {
    return binary(g, OP_EQUAL, sub(g, x, x), constant(g, 0));
}

/* ---- clock.c: the step count, and what happens every so many steps ---- */

typedef struct {
    char chars[48];
} StateName;

/* Of the state that holds the step count modulo `every`, and of the counter that holds the last
 * step count at which that was 0. The host sets both. */
StateName phase_name(int64_t every);
StateName epoch_name(int64_t every);

/* 1 when the step count is a multiple of `every`. */
Ref is_due(Graph *g, int64_t every);

/* Where `counts` is not 0, counts a step and renews the draws that are then due. */
void assign_tick(Graph *g, Assignments *assignments, const Problem *problem, Ref counts);

/* Gives every draw its value for the step count as it stands. */
const Function *redraw_function(Graph *g, const Problem *problem);

/* Moves the numbers of draws that lie on a bound just inside. */
const Function *off_bounds_function(Graph *g, const Problem *problem);

/* ---- balance.c ---- */

/* Where `running` is not 0, moves the balanced weights that are due. */
const Function *balance_function(Graph *g, const Problem *problem, Ref running, jf_dtype dtype);

#endif
