/* A function: what one run computes from a graph. It is what the planner and the
 * interpreter take. */
#ifndef JF_IR_FUNCTION_H
#define JF_IR_FUNCTION_H

#include "ir/passes.h"
#include "support/text.h"

/* All assignments of a function happen at once: every value sees the variables as they were. */
typedef struct {
    int variable;
    Ref value;
} Assignment;

/* A row of the pattern table, and how many nodes it rewrote. */
typedef struct {
    const char *name;
    int matches;
} FiredPattern;

typedef struct Function {
    const Graph *graph;
    LIST(Assignment) assignments;
    RefList nodes;                /* the live ones, operands first, after simplification */
    RefList written;              /* the nodes as they were built, whose sizes are checked */
    LIST(int) reads;              /* variables */
    const struct Function *plain; /* the same before its rows were put first, to interpret */
    LIST(FiredPattern) patterns;
} Function;

/* Simplifies the assignments' values and drops dead code. No derivative, mean, stop_gradient or
 * small integer power is left. `first`, if not NULL, is a pass to run before that. The function
 * lives in the graph's memory. */
Function *function_create(Graph *g, const Assignment *assignments, int count, GraphPass first);

/* The same for values that have the types and shapes of their variables, or of their shares. */
Function *function_create_as_shaped(Graph *g, const Assignment *assignments, int count);

/* The variable that takes an output of this name. */
int output_variable(Graph *g, const char *name, Ref value);

/* ---- print_ir.c ---- */

/* As "h" or "%12". */
const char *node_label(Arena *arena, const Graph *g, Ref ref);

/* The operation and its operands, as "matmul x, W". */
void print_operation(Text *text, const Graph *g, Ref ref);
void print_function(Text *text, const Function *function);

#endif
