/* The interpreter: the reference for tests, and the fallback where there is no compiler. */
#ifndef JF_IR_INTERPRET_H
#define JF_IR_INTERPRET_H

#include "ir/sizes.h"

/* Runs a function whose sizes have been checked. `variables` has the host memory of each variable
 * that it reads or assigns, in `dtype` or as int64_t. Each operation on reals is done in double and
 * then rounded. */
jf_status interpret(const Function *function, Lengths lengths, jf_dtype dtype,
                    void *const *variables);

#endif
