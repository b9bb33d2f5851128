/* From a plan to kernels: what is the same in every language. */
#ifndef JF_CODEGEN_KERNELS_H
#define JF_CODEGEN_KERNELS_H

#include "codegen/emitter.h"

/* Kernel parameters must stay under 4 KiB. */
enum { MOST_DIRECT_ARGUMENTS = 500 };

const Module *emit_module(Arena *arena, const Plan *plan, const Language *language);

/* A module's kernels as one translation unit, each with its blocks for the `values` of the
 * formulas. */
void print_kernels(Text *text, const Plan *plan, const Language *language, const Module *module,
                   const int64_t *values);

#endif
