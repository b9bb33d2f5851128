/* The functions that an exported routine calls, of which its file gets only those that it uses. */
#ifndef JF_EXPORT_HELPERS_H
#define JF_EXPORT_HELPERS_H

#include "codegen/library.h"
#include "export/interface.h"

/* A `vec` holds one element of LANES rows. */
typedef struct {
    const Interface *interface;
    Library vectors; /* for GNU C, where a vec is a vector: the functions of the CPU's kernels */
    Library numbers; /* the same names for other compilers and CUDA, where it is one number */
    Library common;  /* what builds on either */
    Text needs;      /* the names that are taken from the first two */
} Helpers;

Helpers *helpers_create(const Interface *interface);

/* A pointwise op applied to expressions for operands of three `types`. */
const char *helpers_apply(Helpers *helpers, Op op, const Type *types, const char *const *operands);

/* Whether a helper, a type or a macro has this name. */
bool helpers_define(const Helpers *helpers, const char *name);

#endif
