/* The verifier of the graph value: all that later passes take for granted about a Function. */
#ifndef JF_TESTS_VERIFY_GRAPH_H
#define JF_TESTS_VERIFY_GRAPH_H

#include "ir/function.h"

/* JF_ERROR_GRAPH, with the node and the rule that it breaks in the error text. It needs no cmocka.
 */
jf_status function_verify(const Function *function);

#endif
