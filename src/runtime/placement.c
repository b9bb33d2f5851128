#include "runtime/placement.h"

#include "support/error.h"

#include <stdlib.h>

jf_status placement_create(Placement *placement, const Function *function) {
    int variables = function->graph->variables.count;
    *placement = (Placement){.uses = calloc((size_t)variables + 1, sizeof(Use)),
                             .addresses = calloc((size_t)variables + 1, sizeof(void *))};
    Use *uses = placement->uses;
    if (!uses || !placement->addresses)
        return FAIL_MEMORY();
    FOR_EACH (read, function->reads)
        uses[*read].read = true;
    FOR_EACH (assignment, function->assignments)
        uses[assignment->variable].written = true;
    for (int i = 0; i < variables; i++)
        if (uses[i].read || uses[i].written)
            uses[placement->count++] = (Use){i, uses[i].read, uses[i].written};
    return JF_OK;
}

void placement_free(Placement *placement) {
    for (int i = 0; i < placement->count; i++)
        jf_buffer_destroy(placement->uses[i].spare);
    for (int i = 0; i < placement->held_count; i++)
        jf_buffer_destroy(placement->held[i]);
    free((void *)placement->held);
    free(placement->uses);
    free((void *)placement->addresses);
}

/* `writer` and `other` share memory. */
static jf_status resolve_overlap(const Store *store, Use *writer, const Use *other) {
    const Variable *variables = store->graph->variables.items;
    if (writer->read || other->written)
        return FAIL(
            JF_ERROR_ARGUMENT,
            "the buffers of %s and %s overlap; only an output may share memory with an input",
            variable_plain_name(&variables[writer->variable]),
            variable_plain_name(&variables[other->variable]));
    writer->detoured = true;
    return JF_OK;
}

/* Only a buffer of the caller's can overlap another. */
static jf_status find_overlaps(Placement *placement, const Store *store) {
    Use *end = placement->uses + placement->count;
    for (Use *a = placement->uses; a < end; a++) {
        const Binding *binding = &store->bindings[a->variable];
        for (Use *b = placement->uses; binding->foreign && b < end; b++)
            if (a != b && (a->written || b->written) &&
                buffers_overlap(binding->buffer, store->bindings[b->variable].buffer))
                TRY(a->written ? resolve_overlap(store, a, b) : resolve_overlap(store, b, a));
    }
    return JF_OK;
}

static jf_status provide_spare(Use *use, const jf_buffer *buffer) {
    if (use->spare && use->spare->count == buffer->count)
        return JF_OK;
    jf_buffer *spare;
    TRY(jf_buffer_create(&spare, buffer->device, buffer->dtype, buffer->rank, buffer->shape));
    jf_buffer_destroy(use->spare);
    use->spare = spare;
    return JF_OK;
}

/* One number is never read as a vector, wherever it lies. */
static bool is_unaligned(const jf_buffer *buffer) {
    return buffer && buffer->count > 1 && (uintptr_t)buffer->memory % VECTOR_ALIGNMENT != 0;
}

jf_status placement_update(Placement *placement, const Store *store) {
    placement->unaligned = placement->detoured = false;
    for (int i = 0; i < placement->count; i++)
        placement->uses[i].detoured = false;
    TRY(find_overlaps(placement, store));
    for (int i = 0; i < placement->count; i++) {
        Use *use = &placement->uses[i];
        const jf_buffer *buffer = store_buffer(store, use->variable);
        if (use->written)
            TRY(buffer_check_writable(
                buffer, variable_plain_name(&store->graph->variables.items[use->variable])));
        if (use->detoured)
            TRY(provide_spare(use, buffer));
        buffer = use->detoured ? use->spare : buffer;
        placement->addresses[use->variable] = buffer->memory;
        placement->unaligned |= is_unaligned(buffer);
        placement->detoured |= use->detoured;
    }
    return JF_OK;
}

bool placement_foresees_unaligned(const Placement *placement, const Store *store) {
    for (int i = 0; i < placement->count; i++)
        if (is_unaligned(store_buffer(store, placement->uses[i].variable)))
            return true;
    return false;
}

static jf_status hold(Placement *placement, jf_buffer *buffer) {
    for (int i = 0; i < placement->held_count; i++)
        if (placement->held[i] == buffer)
            return JF_OK;
    jf_buffer **more =
        realloc((void *)placement->held, ((size_t)placement->held_count + 1) * sizeof(void *));
    if (!more)
        return FAIL_MEMORY();
    placement->held = more;
    more[placement->held_count++] = buffer_retain(buffer);
    return JF_OK;
}

jf_status placement_hold(Placement *placement, const Store *store) {
    for (int i = 0; i < placement->count; i++) {
        const Use *use = &placement->uses[i];
        if (use->detoured)
            TRY(hold(placement, use->spare));
        if (!store->bindings[use->variable].foreign)
            TRY(hold(placement, store_buffer(store, use->variable)));
    }
    return JF_OK;
}

jf_status placement_finish_run(const Placement *placement, const Store *store) {
    for (int i = 0; i < placement->count; i++) {
        const Use *use = &placement->uses[i];
        if (use->detoured)
            TRY(jf_buffer_copy(store_buffer(store, use->variable), use->spare));
    }
    return JF_OK;
}
