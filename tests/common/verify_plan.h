/* The verifiers of the values that follow the graph: what later passes and the device take for
 * granted about each. They share no arithmetic with the passes, and need no cmocka. */
#ifndef JF_TESTS_VERIFY_PLAN_H
#define JF_TESTS_VERIFY_PLAN_H

#include "codegen/module.h"
#include "fuse/schedule/plan.h"

typedef struct {
    Arena *arena;
    const Plan *plan;
    const Module *module;  /* only module_verify() needs it */
    const int64_t *values; /* of the source's formulas, at some row counts of its class */
} Compiled;

/* Each gives JF_ERROR_GRAPH, with the rule that is broken in the error text, and may rely on those
 * before it. Call them inside arena_try(). */
jf_status partition_verify(const Compiled *c);
jf_status tiles_verify(const Compiled *c);
jf_status schedule_verify(const Compiled *c);
jf_status layout_verify(const Compiled *c);
jf_status module_verify(const Compiled *c);

#endif
