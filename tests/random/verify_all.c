/* The linker sends every call of function_create() through here, so that each function that a
 * random graph leads to is verified: its outputs, its starts and its training steps. */
#include "common/verify_graph.h"

#include <stdio.h>
#include <stdlib.h>

__typeof__(function_create) __real_function_create, __wrap_function_create;

Function *__wrap_function_create(Graph *g, const Assignment *assignments, int count,
                                 GraphPass first) {
    Function *function = __real_function_create(g, assignments, count, first);
    if (function_verify(function) != JF_OK) { /* as a status it would pass for an invalid sketch */
        fprintf(stderr, "# The graph fails its verifier: %s\n", jf_last_error());
        abort();
    }
    return function;
}
