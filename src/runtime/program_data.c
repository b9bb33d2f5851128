/* Getting arrays into and out of a program, by name. */
#include "runtime/program.h"

#include "runtime/exchange.h"
#include "support/error.h"
#include "support/integer.h"

#include <inttypes.h>
#include <string.h>

/* An input or a parameter, else an output if `or_output`. */
static jf_status find_variable(const jf_program *program, const char *name, bool or_output,
                               int *index) {
    const Graph *g = program->store.graph;
    *index = graph_find_variable(g, name);
    if (*index >= 0 && (g->variables.items[*index].kind == VARIABLE_INPUT ||
                        g->variables.items[*index].kind == VARIABLE_PARAM))
        return JF_OK;
    *index = or_output ? program_output(program, name) : -1;
    return *index >= 0 ? JF_OK
                       : FAIL(JF_ERROR_ARGUMENT, "the program has no %s named %.255s",
                              or_output ? "input, param or output" : "input or param", name);
}

/* The axis whose size follows from a count: the first that is named and not stated, else the only
 * one that is named; -1 if there is none. */
static int open_axis(const Store *store, Shape shape) {
    int named_axes = 0, last = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        DimRule rule = store->graph->dims.items[shape.dims[axis]];
        if (rule.kind != DIM_NAMED)
            continue;
        if (rule.value >= store->stated_count || store->stated_sizes[rule.value] < 0)
            return axis;
        named_axes++;
        last = axis;
    }
    return named_axes == 1 ? last : -1;
}

static jf_status shape_for_count(const Store *store, int index, size_t count, const Sizes *sizes,
                                 int64_t *extents) {
    const Graph *g = store->graph;
    Shape shape = shape_of(g, g->variables.items[index].node);
    int open = open_axis(store, shape);
    int64_t others = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axis != open)
            TRY(sizes_check_bound(g, shape.dims[axis], sizes->lengths));
        extents[axis] = axis == open ? 1 : sizes->lengths[shape.dims[axis]];
        others = saturating_mul(others, extents[axis]);
    }
    if (open >= 0) /* an empty array's count says nothing, so the size stays what it was */
        extents[open] =
            others ? (int64_t)(count / (size_t)others) : max64(0, sizes->lengths[shape.dims[open]]);
    if ((size_t)others * (size_t)(open >= 0 ? extents[open] : 1) != count)
        return FAIL(JF_ERROR_SHAPE, "%s is %s, which %zu numbers do not fill",
                    g->variables.items[index].name, shape_text(g, shape, NULL).chars, count);
    return JF_OK;
}

/* The variable's own buffer if it has that shape, else a new one. The caller destroys it. */
static jf_status buffer_to_fill(Store *store, int index, int rank, const int64_t *extents,
                                jf_buffer **buffer) {
    jf_buffer *old = store_buffer(store, index);
    if (!old || store->bindings[index].foreign ||
        memcmp(old->shape, extents, (size_t)rank * sizeof *extents) != 0)
        return store_buffer_to_fill(store, index, rank, extents, buffer);
    *buffer = buffer_retain(old);
    return JF_OK;
}

static jf_status write_variable(const Store *store, int index, jf_buffer *buffer, jf_dtype dtype,
                                const void *data, size_t count) {
    jf_status status = buffer_write_whole(buffer, dtype, data, count);
    return status == JF_OK
               ? JF_OK
               : FAIL(status, "%s: %s", store->graph->variables.items[index].name, jf_last_error());
}

static jf_status shape_and_set(Store *store, int index, jf_dtype dtype, const void *data,
                               size_t count) {
    Shape shape = shape_of(store->graph, store->graph->variables.items[index].node);
    int64_t extents[JF_MAX_RANK];
    Sizes sizes = {0};
    jf_buffer *buffer = NULL;
    jf_status status = store_sizes(store, NULL, &sizes);
    if (status == JF_OK)
        status = shape_for_count(store, index, count, &sizes, extents);
    if (status == JF_OK)
        status = buffer_to_fill(store, index, shape.rank, extents, &buffer);
    if (status == JF_OK)
        status = write_variable(store, index, buffer, dtype, data, count);
    if (status == JF_OK)
        status = store_bind(store, index, (Binding){buffer, .given = true});
    int open = open_axis(store, shape);
    if (status == JF_OK && open >= 0) /* the data now says what that size is */
        status = store_state_size(store, (int)store->graph->dims.items[shape.dims[open]].value, -1);
    jf_buffer_destroy(buffer);
    sizes_free(&sizes);
    return status;
}

static int named_axes(const Graph *g, Shape shape) {
    int count = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        count += dim_length(g, shape.dims[axis]) < 0;
    return count;
}

jf_status jf_program_set(jf_program *program, const char *name, jf_dtype dtype, const void *data,
                         size_t count) {
    REQUIRE(program);
    REQUIRE(name);
    Store *store = &program->store;
    int index;
    TRY(find_variable(program, name, false, &index));
    Binding old = store_buffer(store, index) ? store->bindings[index] : (Binding){0};
    Shape shape = shape_of(store->graph, store->graph->variables.items[index].node);
    if (!old.buffer || old.foreign || buffer_whole_count(old.buffer) != count ||
        named_axes(store->graph, shape) > 1) {
        TRY(shape_and_set(store, index, dtype, data, count));
    } else {
        TRY(write_variable(store, index, old.buffer, dtype, data, count));
        TRY(store_bind(store, index, (Binding){old.buffer, .given = true}));
    }
    program_check_numbers(program, index, dtype, data);
    return JF_OK;
}

jf_status jf_program_set_shaped(jf_program *program, const char *name, jf_dtype dtype,
                                const void *data, int rank, const int64_t *shape) {
    REQUIRE(program);
    REQUIRE(name);
    Store *store = &program->store;
    int index;
    jf_buffer *buffer;
    TRY(find_variable(program, name, false, &index));
    TRY(store_buffer_to_fill(store, index, rank, shape, &buffer));
    jf_status status =
        write_variable(store, index, buffer, dtype, data, buffer_whole_count(buffer));
    if (status == JF_OK)
        status = store_bind(store, index, (Binding){buffer, .given = true});
    if (status == JF_OK)
        program_check_numbers(program, index, dtype, data);
    jf_buffer_destroy(buffer);
    return status;
}

jf_status jf_program_set_number(jf_program *program, const char *name, double number) {
    return jf_program_set(program, name, JF_F64, &number, 1);
}

jf_status jf_program_set_size(jf_program *program, const char *name, int64_t size) {
    REQUIRE(program);
    REQUIRE(name);
    int index = table_get(&program->store.graph->size_index, name, strlen(name));
    if (index == TABLE_MISSING)
        return FAIL(JF_ERROR_ARGUMENT, "the graph has no size named %.255s", name);
    if (size < 0 || size > JF_MAX_ELEMENTS)
        return FAIL(JF_ERROR_LIMIT, "the size %s is %" PRId64 ", not from 0 to %" PRId64, name,
                    size, JF_MAX_ELEMENTS);
    return store_state_size(&program->store, index, size);
}

jf_status jf_program_bind(jf_program *program, const char *name, jf_buffer *buffer) {
    REQUIRE(program);
    REQUIRE(name);
    int index;
    TRY(find_variable(program, name, true, &index));
    bool output = program->store.graph->variables.items[index].kind == VARIABLE_OUTPUT;
    if (output)
        TRY(buffer_check_writable(buffer, name));
    bool computed =
        program_computed(program, index) && buffer == store_buffer(&program->store, index);
    return store_bind(&program->store, index,
                      (Binding){buffer, .given = buffer && !output, .foreign = buffer != NULL,
                                .computed = computed});
}

static jf_status start_variable(Store *store, int index) {
    const Variable *variable = &store->graph->variables.items[index];
    if (variable->initial == NO_REF)
        return FAIL(JF_ERROR_UNBOUND, "the input %s has no value", variable->name);
    Sizes sizes = {0};
    jf_status status = store_sizes(store, NULL, &sizes);
    if (status == JF_OK)
        status = store_provide(store, index, &sizes);
    sizes_free(&sizes);
    return status;
}

/* All the rows of a share. A buffer of the caller's has them already. */
static jf_status gather_rows(Binding *binding, jf_buffer **whole) {
    jf_buffer *share = binding->buffer;
    if (!binding->foreign && !binding->whole) {
        jf_status status = exchange_gather(&binding->whole, share);
        if (status == JF_OK)
            binding->whole->read_only = true;
        TRY(exchanges_conclude(share->device, status));
    }
    *whole = binding->foreign ? share->block : binding->whole;
    return JF_OK;
}

jf_status jf_program_buffer(jf_program *program, const char *name, jf_buffer **buffer) {
    REQUIRE(program);
    REQUIRE(name);
    REQUIRE(buffer);
    Store *store = &program->store;
    int index;
    *buffer = NULL;
    TRY(find_variable(program, name, true, &index));
    if (store->graph->variables.items[index].kind != VARIABLE_OUTPUT) {
        if (!store_buffer(store, index))
            TRY(start_variable(store, index));
    } else if (!program_computed(program, index)) {
        TRY(program_check_output(program, index));
        return FAIL(JF_ERROR_UNBOUND,
                    "%s has not been computed: run the program first, with it among the outputs",
                    name);
    }
    if (store_buffer(store, index)->is_share)
        return gather_rows(&store->bindings[index], buffer);
    *buffer = store_buffer(store, index);
    return JF_OK;
}

jf_status jf_program_get(jf_program *program, const char *name, jf_dtype dtype, void *data,
                         size_t count) {
    jf_buffer *buffer;
    TRY(jf_program_buffer(program, name, &buffer));
    jf_status status = jf_buffer_read(buffer, dtype, data, count);
    return status == JF_OK ? JF_OK : FAIL(status, "%s: %s", name, jf_last_error());
}
