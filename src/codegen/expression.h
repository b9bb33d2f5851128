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
} Dialect;

/* Emits a body's statements, and returns an expression for its last step if that is a value. */
const char *emit_body(Emitter *e, const Body *body, const Dialect *dialect);

/* A literal of the type `real`, exact in any locale. */
const char *emit_number(const Emitter *e, double number);

/* How the libraries call OP_ADD, OP_MINIMUM or OP_MAXIMUM where they reduce by it. */
const char *reducer_name(Op op);

#endif
