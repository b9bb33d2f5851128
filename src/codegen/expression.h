/* Bodies as statements, in any language. */
#ifndef JF_CODEGEN_EXPRESSION_H
#define JF_CODEGEN_EXPRESSION_H

#include "codegen/emitter.h"

/* How a body's steps meet memory. */
typedef struct {
    const char *type;         /* of its values */
    const char *uniform_type; /* of those that are the same all over the domain */

    /* An expression for a step that is neither a constant, an operation nor a write. */
    const char *(*read)(void *context, const Step *step, const char *operand);

    /* Emits the lines of a step that writes. */
    void (*write)(void *context, const Step *step, const char *value);
    void *context;

    /* Whether a step that reads has `uniform_type`. If NULL, those with a uniform access have. */
    bool (*is_uniform)(void *context, const Step *step);

    /* If set, it takes the place of `write` for a STEP_ACCUMULATE that adds up a product. */
    void (*add_product)(void *context, const Step *step, const char *left, const char *right);
} Dialect;

/* Emits a body's statements, and returns an expression for its last step if that is a value. */
const char *emit_body(Emitter *e, const Body *body, const Dialect *dialect);

/* ---- Reduce regions. `names` has, by step, what is already known for the whole row. ---- */

/* Emits the values and writes of each row that are due before a pass, and adds to `names`. */
void emit_row_values(Emitter *e, const Body *body, const Dialect *dialect, int pass,
                     const char **names);

/* Emits what a pass does for one term. The dialect writes a STEP_ACCUMULATE too. */
void emit_pass_over_terms(Emitter *e, const Body *body, const Dialect *dialect, int pass,
                          const char *const *names);

/* A new name after the value of a step. */
const char *name_step(Emitter *e, const Step *step, const char *suffix);

static inline bool accumulates_in(const Step *step, int pass) {
    return step->kind == STEP_ACCUMULATE && step->pass == pass + 1;
}

/* Whether a step is one of those that a pass runs for. */
static inline bool is_due_in(const Step *step, int pass) {
    return accumulates_in(step, pass) ||
           (step_writes(step) && !step->per_row && step->pass == pass);
}

/* A literal of the type `real`, exact in any locale. */
const char *emit_number(const Emitter *e, double number);

/* How the libraries call OP_ADD, OP_MINIMUM or OP_MAXIMUM where they reduce by it. */
const char *reducer_name(Op op);

#endif
