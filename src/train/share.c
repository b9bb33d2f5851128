/* Sharing sizes, values and memory between stores and variables. */
#include "train/session.h"

#include "support/error.h"

#include <stdlib.h>
#include <string.h>

jf_status problem_sizes(const Store *store, const Problem *problem, Sizes *sizes) {
    Function reader = {.graph = store->graph};
    reader.reads.items =
        calloc((size_t)problem->given.count + problem->trainable.count, sizeof(int));
    if (!reader.reads.items)
        return FAIL_MEMORY();
    FOR_EACH (node, problem->given)
        reader.reads.items[reader.reads.count++] = variable_index(store->graph, *node);
    FOR_EACH (node, problem->trainable)
        reader.reads.items[reader.reads.count++] = variable_index(store->graph, *node);
    jf_status status = store_sizes(store, &reader, sizes);
    free(reader.reads.items);
    return status;
}

static jf_status start_all(Store *store, RefList variables, const Sizes *sizes) {
    FOR_EACH (node, variables)
        if (variable_of(store->graph, *node)->initial != NO_REF)
            TRY(store_provide(store, variable_index(store->graph, *node), sizes));
    return JF_OK;
}

static jf_status state_sizes(Store *to, Store *from, const Problem *problem, bool starts,
                             Sizes *sizes) {
    TRY(problem_sizes(from, problem, sizes));
    for (int name = 0; name < from->graph->size_names.count; name++)
        TRY(store_state_size(to, name, sizes->named[name]));
    if (!starts)
        return JF_OK;
    TRY(start_all(from, problem->given, sizes));
    return start_all(from, problem->trainable, sizes);
}

jf_status share_sizes(Store *to, Store *from, const Problem *problem, bool starts) {
    Sizes sizes = {0};
    jf_status status = state_sizes(to, from, problem, starts, &sizes);
    sizes_free(&sizes);
    return status;
}

jf_status share_shape(Store *to, int variable, const jf_buffer *like) {
    const jf_buffer *own = store_buffer(to, variable);
    if (own && memcmp(own->shape, like->shape, sizeof own->shape) == 0)
        return JF_OK;
    jf_buffer *made;
    TRY(store_buffer_to_fill(to, variable, like->rank, like->shape, &made));
    jf_status status = store_bind(to, variable, (Binding){made});
    jf_buffer_destroy(made);
    return status;
}

jf_status share_value(Store *to, const Store *from, int variable) {
    const jf_buffer *source = store_buffer(from, variable);
    if (!source)
        return JF_OK;
    TRY(share_shape(to, variable, source));
    return jf_buffer_copy(store_buffer(to, variable), source);
}

jf_status buffer_part(jf_buffer **part, const jf_buffer *whole, int64_t first, int rank,
                      const int64_t *shape) {
    uintptr_t memory = (uintptr_t)whole->memory + (size_t)first * jf_dtype_size(whole->dtype);
    return jf_buffer_wrap(part, whole->device, whole->dtype, rank, shape, (void *)memory);
}

static jf_status bind_parts(const jf_buffer *whole, Store *store, RefList variables,
                            Lengths lengths) {
    int64_t first = 0;
    FOR_EACH (node, variables) {
        Shape shape = shape_of(store->graph, *node);
        int64_t extents[JF_MAX_RANK];
        for (int axis = 0; axis < shape.rank; axis++)
            extents[axis] = lengths[shape.dims[axis]];
        jf_buffer *part;
        TRY(buffer_part(&part, whole, first, shape.rank, extents));
        jf_status status = store_bind(store, variable_index(store->graph, *node),
                                      (Binding){part, .foreign = true});
        jf_buffer_destroy(part);
        TRY(status);
        first += shape_count(shape, lengths);
    }
    return JF_OK;
}

jf_status share_buffer(jf_buffer **whole, Session *session, RefList variables, int64_t pages) {
    Store *store = &session->store;
    Sizes sizes = {0};
    int64_t shape[2] = {pages, 0};
    *whole = NULL;
    jf_status status = store_sizes(store, NULL, &sizes);
    for (int i = 0; status == JF_OK && i < variables.count; i++)
        shape[1] += shape_count(shape_of(store->graph, variables.items[i]), sizes.lengths);
    if (status == JF_OK)
        status = session->only_plans /* then only the parts' alignment matters */
                     ? jf_buffer_wrap(whole, store->device, store->dtype, 2, shape,
                                      (void *)WORKSPACE_ALIGNMENT)
                     : jf_buffer_create(whole, store->device, store->dtype, 2, shape);
    if (status == JF_OK)
        status = bind_parts(*whole, store, variables, sizes.lengths);
    if (status != JF_OK) {
        jf_buffer_destroy(*whole);
        *whole = NULL;
    }
    sizes_free(&sizes);
    return status;
}
