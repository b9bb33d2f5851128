/* What the verifiers of verify_plan.h share. */
#ifndef JF_TESTS_VERIFIER_H
#define JF_TESTS_VERIFIER_H

#include "common/verify_plan.h"
#include "support/error.h"

/* Returns from the calling function, with that message, unless the condition holds. */
#define ENSURE(condition, ...) TRY((condition) ? JF_OK : FAIL(JF_ERROR_GRAPH, __VA_ARGS__))

/* As TRY, but puts "`kind` `number`" before the message. */
#define TRY_IN(kind, number, call) \
    ENSURE((call) == JF_OK, "%s %d: %s", kind, (int)(number), jf_last_error())

static inline bool is_index(int64_t index, int64_t count) { return index >= 0 && index < count; }

static inline int64_t value_of(const Compiled *c, Extent extent) {
    return extent_value(extent, c->values);
}

static inline const Buffer *buffer_of(const Compiled *c, int buffer) {
    return &c->plan->partition->buffers.items[buffer];
}

/* The buffers that a region says it reads and writes. */
typedef struct {
    const Compiled *c;
    Table reads, writes;
    int matmuls; /* whose results the body being checked may use */
} Scope;

Scope scope_of(const Compiled *c, const Region *region);

/* An access to memory is one that the region declares, and stays inside its buffer. */
jf_status access_verify(const Scope *scope, const Access *access, const Domain *domain,
                        bool writes);

/* Steps use only earlier ones, and all their accesses to memory are sound. */
jf_status body_verify(const Scope *scope, const Body *body, const Domain *domain);

#endif
