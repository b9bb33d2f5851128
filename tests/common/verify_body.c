#include "common/verifier.h"

#include <inttypes.h>

static Table set_of(Arena *arena, Indices members) {
    Table set = {0};
    FOR_EACH (member, members)
        table_set(arena, &set, member, sizeof *member, 0);
    return set;
}

Scope scope_of(const Compiled *c, const Region *region) {
    return (Scope){c, set_of(c->arena, region->reads), set_of(c->arena, region->writes)};
}

jf_status access_verify(const Scope *scope, const Access *access, const Domain *domain,
                        bool writes) {
    const Compiled *c = scope->c;
    ENSURE(table_get(writes ? &scope->writes : &scope->reads, &access->buffer,
                     sizeof access->buffer) != TABLE_MISSING,
           "buffer %d is not among its %s", access->buffer, writes ? "writes" : "reads");
    int64_t lowest = value_of(c, access->offset), highest = lowest;
    for (int axis = 0; axis < domain->rank; axis++) {
        int64_t length = value_of(c, domain->extents[axis]);
        int64_t reach = value_of(c, access->strides[axis]) * (length - 1);
        if (length == 0)
            return JF_OK;
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    const Buffer *buffer = buffer_of(c, access->buffer);
    ENSURE(lowest >= 0 && highest < value_of(c, buffer->count),
           "elements %" PRId64 " to %" PRId64 " are outside %s", lowest, highest, buffer->name);
    return JF_OK;
}

static jf_status step_verify(const Scope *scope, const Body *body, int at, const Domain *domain) {
    const Step *step = &body->items[at];
    for (int i = 0; i < step_arity(step); i++)
        ENSURE(is_index(step->operands[i], at) && !step_writes(&body->items[step->operands[i]]),
               "an operand is not computed before it");
    ENSURE(step->kind != STEP_MATMUL || is_index(step->count.bound, scope->matmuls),
           "there is no such matmul");
    if (step->access.space != SPACE_MEMORY)
        return JF_OK;
    TRY(access_verify(scope, &step->access, domain, step_writes(step)));
    const Buffer *buffer = buffer_of(scope->c, step->access.buffer);
    ENSURE(step_writes(step) || (step->kind == STEP_REDUCE_PARTIALS) == (buffer->reduce != OP_NONE),
           "partial sums must be reduced, and nothing else: %s", buffer->name);
    return JF_OK;
}

jf_status body_verify(const Scope *scope, const Body *body, const Domain *domain) {
    bool stored = false;
    for (int at = 0; at < body->count; at++) {
        const Step *step = &body->items[at];
        TRY_IN("step", at, step_verify(scope, body, at, domain));
        ENSURE(!stored || step_writes(step), "step %d comes after a store", at);
        stored = step->kind == STEP_STORE;
    }
    return JF_OK;
}
