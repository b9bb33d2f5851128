/* Patterns: shapes of graph that are rewritten into a form that kernels compute faster. */
#ifndef JF_FUSE_PATTERNS_TABLE_H
#define JF_FUSE_PATTERNS_TABLE_H

#include "ir/function.h"

/* The function after every row of the table, with those that fired in its `patterns`. Its `plain`
 * form is untouched, so the interpreter checks them. */
const Function *apply_patterns(Graph *g, const Function *function);

/* The same, with its integers and scatters then put in the forms that kernels compute. */
const Function *apply_patterns_and_lower(Graph *g, const Function *function, jf_dtype dtype);

#endif
