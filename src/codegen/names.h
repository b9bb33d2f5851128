/* Identifiers in generated code. A user's name is kept where it can be, and never becomes code. */
#ifndef JF_CODEGEN_NAMES_H
#define JF_CODEGEN_NAMES_H

#include "codegen/library.h"

/* The names in use in one scope. */
typedef struct Scope {
    const struct Scope *outer;
    Table names;
} Scope;

/* Whether C, C++ or CUDA, or a common macro, keeps the name for itself. */
bool is_keyword(const char *name);

/* An identifier like `wanted` that is new in the scope, and means nothing to a compiler or to the
 * library. */
const char *claim_name(const Library *library, Scope *scope, const char *wanted);

#endif
