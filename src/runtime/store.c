#include "runtime/store.h"

#include "ir/interpret.h"
#include "ir/split/rows.h"
#include "model/draw.h"
#include "support/convert.h"
#include "support/error.h"
#include "support/integer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void store_free(Store *store) {
    for (int i = 0; i < store->binding_count; i++) {
        jf_buffer_destroy(store->bindings[i].buffer);
        jf_buffer_destroy(store->bindings[i].spare);
        jf_buffer_destroy(store->bindings[i].whole);
    }
    free(store->bindings);
    free(store->stated_sizes);
}

void sizes_free(Sizes *sizes) {
    free(sizes->named);
    *sizes = (Sizes){0};
}

static Binding binding_of(const Store *store, int variable) {
    return variable < store->binding_count ? store->bindings[variable] : (Binding){0};
}

jf_buffer *store_buffer(const Store *store, int variable) {
    return binding_of(store, variable).buffer;
}

jf_dtype store_dtype(const Store *store, int variable) {
    Ref node = store->graph->variables.items[variable].node;
    return type_of(store->graph, node) == TYPE_INTEGER ? JF_I64 : store->dtype;
}

const char *variable_plain_name(const Variable *variable) {
    return variable->name + (variable->kind == VARIABLE_OUTPUT);
}

static jf_status fail_shape(const Graph *g, const Variable *variable, const jf_buffer *buffer,
                            Lengths lengths) {
    char given[24 * JF_MAX_RANK] = "";
    for (int axis = 0; axis < buffer->rank; axis++)
        snprintf(given + strlen(given), sizeof given - strlen(given), "%s%" PRId64,
                 axis ? ", " : "", buffer->shape[axis]);
    return FAIL(JF_ERROR_SHAPE, "%s is %s, but its array is [%s]", variable_plain_name(variable),
                shape_text(g, shape_of(g, variable->node), lengths).chars, given);
}

/* Without `lengths`, a size that depends on a name fits anything. */
static bool fits(const Graph *g, Shape shape, const jf_buffer *buffer, Lengths lengths) {
    bool fitting = shape.rank == buffer->rank;
    for (int axis = 0; fitting && axis < shape.rank; axis++) {
        int64_t length = lengths ? lengths[shape.dims[axis]] : dim_length(g, shape.dims[axis]);
        fitting = length < 0 || length == buffer->shape[axis];
    }
    return fitting;
}

static jf_status check_binding(const Store *store, const Variable *variable,
                               const jf_buffer *buffer) {
    if (buffer->device != store->device)
        return FAIL(JF_ERROR_ARGUMENT, "%s: the buffer belongs to another device",
                    variable_plain_name(variable));
    bool is_integer = type_of(store->graph, variable->node) == TYPE_INTEGER;
    if (is_integer && buffer->dtype != JF_I64)
        return FAIL(JF_ERROR_ARGUMENT, "%s: the buffer holds %s, but integers need i64",
                    variable_plain_name(variable), dtype_name(buffer->dtype));
    if (!is_integer && buffer->dtype != store->dtype)
        return FAIL(JF_ERROR_ARGUMENT, "%s: the buffer holds %s, but the program computes in %s",
                    variable_plain_name(variable), dtype_name(buffer->dtype),
                    dtype_name(store->dtype));
    if (!fits(store->graph, shape_of(store->graph, variable->node), buffer, NULL))
        return fail_shape(store->graph, variable, buffer, NULL);
    return JF_OK;
}

static bool is_split(const Store *store, int variable) {
    return store->graph->variables.items[variable].share != NO_REF;
}

/* Makes a buffer that has no memory yet a share. */
static void keep_own_rows(jf_buffer *buffer, Ranks ranks) {
    int64_t rows = buffer->shape[0], first = rows_before_rank(rows, ranks.index, ranks.count);
    size_t width = rows ? buffer->count / (size_t)rows : 0;
    buffer->is_share = true;
    buffer->first = (size_t)first * width;
    buffer->count = (size_t)(rows_before_rank(rows, ranks.index + 1, ranks.count) - first) * width;
}

static jf_status bind_checked(Store *store, int variable, Binding binding) {
    if (variable >= store->binding_count) {
        int count = store->graph->variables.count;
        Binding *more = realloc(store->bindings, (size_t)count * sizeof *more);
        if (!more)
            return FAIL_MEMORY();
        memset(more + store->binding_count, 0,
               (size_t)(count - store->binding_count) * sizeof *more);
        store->bindings = more;
        store->binding_count = count;
    }
    Binding old = store->bindings[variable];
    bool same_layout = old.buffer && binding.buffer && old.given == binding.given &&
                       !memcmp(old.buffer->shape, binding.buffer->shape, sizeof old.buffer->shape);
    store->layout += !same_layout;
    store->version += !same_layout || old.buffer != binding.buffer;
    buffer_retain(binding.buffer);
    binding.stamp = ++store->stamp;
    binding.spare = old.spare;
    binding.whole = NULL;
    store->bindings[variable] = binding;
    jf_buffer_destroy(old.buffer);
    jf_buffer_destroy(old.whole);
    return JF_OK;
}

jf_status store_bind(Store *store, int variable, Binding binding) {
    jf_buffer *given = binding.buffer;
    if (given)
        TRY(check_binding(store, &store->graph->variables.items[variable], given));
    if (!given || given->is_share || !is_split(store, variable))
        return bind_checked(store, variable, binding);
    TRY(buffer_describe(&binding.buffer, store->device, given->dtype, given->rank, given->shape));
    keep_own_rows(binding.buffer, store->graph->ranks);
    buffer_lay_on(binding.buffer, given, binding.buffer->first);
    jf_status status = bind_checked(store, variable, binding);
    jf_buffer_destroy(binding.buffer);
    return status;
}

/* A block serves shapes down to this fraction of its length. */
enum { LEAST_SHARE = 4, MOST_SPARE_ELEMENTS = 1 << 20 };

static bool is_similar(size_t count, size_t other) {
    return count <= 2 * other && other <= 2 * count;
}

/* Nobody but the store may see the memory change: no session, CUDA graph or DLPack tensor. */
static bool can_reuse(const jf_buffer *buffer, size_t count) {
    const jf_buffer *block = buffer ? buffer->block : NULL;
    return block && buffer->references == 1 && block->references == 1 && count <= block->count &&
           count >= block->count / LEAST_SHARE;
}

/* A retained block with room for `count` elements, or NULL if the variable is not worth one.
 * While a trainer holds the variable's buffer, it and the spare one take turns. */
static jf_buffer *find_block(Store *store, int variable, size_t count) {
    Binding old = binding_of(store, variable);
    if (!old.foreign && can_reuse(old.buffer, count))
        return buffer_retain(old.buffer->block);
    jf_buffer *block = NULL;
    bool varies = old.buffer && !old.foreign && is_similar(count, old.buffer->count);
    int64_t room = (int64_t)count + min64((int64_t)count, (int64_t)count / 8 + MOST_SPARE_ELEMENTS);
    if (can_reuse(old.spare, count))
        block = buffer_retain(old.spare->block);
    else if (varies && room <= JF_MAX_ELEMENTS) /* failing that, the exact size may still fit */
        jf_buffer_create(&block, store->device, store_dtype(store, variable), 1, &room);
    if (variable < store->binding_count) {
        bool keeps = varies && old.buffer->block && old.buffer->references > 1;
        store->bindings[variable].spare = keeps ? buffer_retain(old.buffer) : NULL;
        jf_buffer_destroy(old.spare);
    }
    return block;
}

jf_status store_buffer_to_fill(Store *store, int variable, int rank, const int64_t *shape,
                               jf_buffer **buffer) {
    jf_buffer *made;
    *buffer = NULL;
    TRY(buffer_describe(&made, store->device, store_dtype(store, variable), rank, shape));
    jf_status status = check_binding(store, &store->graph->variables.items[variable], made);
    if (status == JF_OK && is_split(store, variable))
        keep_own_rows(made, store->graph->ranks);
    if (status == JF_OK && !(made->block = find_block(store, variable, made->count)) &&
        made->is_share)
        status = jf_buffer_create(&made->block, store->device, made->dtype, 1,
                                  &(int64_t){(int64_t)made->count});
    if (made->block) {
        made->memory = made->block->memory;
        *buffer = made;
        return JF_OK;
    }
    jf_buffer_destroy(made);
    TRY(status);
    return jf_buffer_create(buffer, store->device, store_dtype(store, variable), rank, shape);
}

jf_status store_state_size(Store *store, int size_name, int64_t length) {
    if (!store->stated_sizes) {
        size_t bytes = (size_t)store->graph->size_names.count * sizeof(int64_t);
        store->stated_sizes = malloc(bytes);
        if (!store->stated_sizes)
            return FAIL_MEMORY();
        memset(store->stated_sizes, -1, bytes);
        store->stated_count = store->graph->size_names.count;
    }
    bool changes = store->stated_sizes[size_name] != length;
    store->stated_sizes[size_name] = length;
    store->version += changes;
    store->layout += changes;
    return JF_OK;
}

/* Binds the names in a variable's shape that are still free. If `sources` is given, it records
 * which variable bound each, and a name that is bound otherwise is an error. */
static jf_status bind_names(const Store *store, int index, int64_t *named, int64_t *sources) {
    const Graph *g = store->graph;
    Binding binding = binding_of(store, index);
    Shape shape = shape_of(g, g->variables.items[index].node);
    for (int axis = 0; binding.given && axis < shape.rank; axis++) {
        DimRule rule = g->dims.items[shape.dims[axis]];
        int64_t length = binding.buffer->shape[axis];
        if (rule.kind != DIM_NAMED)
            continue;
        if (named[rule.value] < 0) {
            named[rule.value] = length;
            if (sources)
                sources[rule.value] = index;
        } else if (sources && named[rule.value] != length) {
            bool stated = sources[rule.value] < 0;
            return FAIL(JF_ERROR_SHAPE, "the size %s is %" PRId64 " %s%s, but %" PRId64 " in %s",
                        g->size_names.items[rule.value], named[rule.value],
                        stated ? "as stated" : "in ",
                        stated ? "" : g->variables.items[sources[rule.value]].name, length,
                        g->variables.items[index].name);
        }
    }
    return JF_OK;
}

/* As a last resort, an input's default gives its named sizes, unless it is broadcast along them. */
static void bind_names_to_default(const Graph *g, const Variable *variable, int64_t *named) {
    if (variable->kind != VARIABLE_INPUT)
        return;
    Shape shape = shape_of(g, variable->node), given = shape_of(g, variable->initial);
    for (int axis = 0; axis < given.rank; axis++) {
        DimRule rule = g->dims.items[shape.dims[shape.rank - given.rank + axis]];
        if (rule.kind == DIM_NAMED && named[rule.value] < 0 && given.dims[axis] != DIM_ONE)
            named[rule.value] = dim_length(g, given.dims[axis]);
    }
}

jf_status store_sizes(const Store *store, const Function *function, Sizes *sizes) {
    const Graph *g = store->graph;
    size_t names = (size_t)g->size_names.count;
    int64_t *named = realloc(sizes->named, (2 * names + (size_t)g->dims.count) * sizeof *named);
    if (!named)
        return FAIL_MEMORY();
    *sizes = (Sizes){named, named + 2 * names};
    memset(named, -1, 2 * names * sizeof *named);
    for (int i = 0; i < store->stated_count; i++)
        named[i] = store->stated_sizes[i];
    for (int i = 0; function && i < function->reads.count; i++)
        TRY(bind_names(store, function->reads.items[i], named, named + names));
    for (int i = 0; i < store->binding_count; i++)
        TRY(bind_names(store, i, named, NULL));
    FOR_EACH (fallback, g->size_defaults)
        if (named[fallback->name] < 0)
            named[fallback->name] = fallback->length;
    FOR_EACH (variable, g->variables)
        bind_names_to_default(g, variable, named);
    sizes_evaluate(g, named, sizes->lengths);
    return JF_OK;
}

jf_status store_check_inputs(const Store *store, const Function *function) {
    FOR_EACH (index, function->reads) {
        const Variable *variable = &store->graph->variables.items[*index];
        if (variable->kind == VARIABLE_INPUT && variable->initial == NO_REF &&
            !store_buffer(store, *index))
            return FAIL(
                JF_ERROR_UNBOUND, "the input %s%s has no value", variable->name,
                shape_text(store->graph, shape_of(store->graph, variable->node), NULL).chars);
    }
    return JF_OK;
}

/* The value of a seed's limb, or -1 if the variable is none. */
static double seed_limb(const Store *store, int variable) {
    for (int limb = 0; limb < SEED_LIMBS; limb++)
        if (strcmp(store->graph->variables.items[variable].name, seed_limb_name(limb)) == 0)
            return (double)((store->seed >> limb * LIMB_BITS) % (1 << LIMB_BITS));
    return -1;
}

typedef struct {
    Store *store;
    int variable;
    const int64_t *named;
    jf_buffer *buffer;
} Start;

/* Rounding a start to f32 may put numbers on the bounds of its distribution. */
static jf_status write_off_bounds(const Start *start, const double *numbers) {
    Graph *g = start->store->graph;
    Variable variable = g->variables.items[start->variable];
    Ref inside = off_bounds(g, variable.node, bounds_of(g, variable.initial));
    const Function *function = function_create(g, &(Assignment){start->variable, inside}, 1, NULL);
    int64_t *lengths = ARENA_NEW(&g->scratch, int64_t, g->dims.count);
    sizes_evaluate(g, start->named, lengths);
    void **memory = ARENA_NEW(&g->scratch, void *, g->variables.count);
    size_t count = buffer_whole_count(start->buffer);
    float *rounded = memory[start->variable] = ARENA_NEW(&g->scratch, float, count);
    for (size_t i = 0; i < count; i++)
        rounded[i] = (float)numbers[i];
    TRY(interpret(function, lengths, JF_F32, memory));
    return buffer_write_whole(start->buffer, JF_F32, rounded, count);
}

/* The interpreter computes every start, in f64, so that it is the same on all devices. */
static jf_status write_start(void *context) {
    const Start *start = context;
    Graph *g = start->store->graph;
    Assignment assignment = {start->variable, variable_start(g, start->variable)};
    const Function *function = function_create(g, &assignment, 1, draw_in_place);
    int64_t *lengths = ARENA_NEW(&g->scratch, int64_t, g->dims.count);
    sizes_evaluate(g, start->named, lengths);
    TRY(sizes_check(function, lengths));

    void **memory = ARENA_NEW(&g->scratch, void *, g->variables.count);
    FOR_EACH (read, function->reads) {
        memory[*read] = ARENA_NEW(&g->scratch, double, 1);
        *(double *)memory[*read] = seed_limb(start->store, *read);
    }
    size_t count = buffer_whole_count(start->buffer);
    double *numbers = memory[start->variable] = ARENA_NEW(&g->scratch, double, count);
    TRY(interpret(function, lengths, JF_F64, memory));
    if (seed_limb(start->store, start->variable) >= 0)
        numbers[0] = seed_limb(start->store, start->variable);
    if (start->store->dtype == JF_F32 && has_bounds(g, g->variables.items[start->variable].initial))
        return write_off_bounds(start, numbers);
    jf_dtype computed = start->buffer->dtype == JF_I64 ? JF_I64 : JF_F64;
    return buffer_write_whole(start->buffer, computed, numbers, count);
}

static jf_status start_variable(Start *start) {
    jf_device *device = start->store->device;
    TRY(device_enter(device));
    return device_leave(device, graph_try(start->store->graph, write_start, start));
}

jf_status store_provide(Store *store, int index, const Sizes *sizes) {
    Graph *g = store->graph;
    Variable variable = g->variables.items[index];
    Shape shape = shape_of(g, variable.node);
    Binding binding = binding_of(store, index);
    if (binding.buffer && fits(g, shape, binding.buffer, sizes->lengths))
        return JF_OK;
    if (binding.given || binding.foreign)
        return fail_shape(g, &variable, binding.buffer, sizes->lengths);
    int64_t extents[JF_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) {
        TRY(sizes_check_bound(g, shape.dims[axis], sizes->lengths));
        extents[axis] = sizes->lengths[shape.dims[axis]];
    }

    Start start = {store, index, sizes->named, NULL};
    bool needs_zeros = variable.initial == NO_REF && variable.kind != VARIABLE_OUTPUT;
    TRY(needs_zeros ? jf_buffer_create(&start.buffer, store->device, store_dtype(store, index),
                                       shape.rank, extents)
                    : store_buffer_to_fill(store, index, shape.rank, extents, &start.buffer));
    bool starts = variable.initial != NO_REF && variable.kind != VARIABLE_DRAW;
    jf_status status = starts ? start_variable(&start) : JF_OK;
    if (status == JF_OK)
        status = store_bind(store, index,
                            (Binding){start.buffer, .given = variable.kind == VARIABLE_PARAM});
    jf_buffer_destroy(start.buffer);
    return status;
}

jf_status store_prepare(Store *store, const Function *function, Sizes *sizes) {
    TRY(store_check_inputs(store, function));
    TRY(store_sizes(store, function, sizes));
    TRY(sizes_check(function, sizes->lengths));
    FOR_EACH (read, function->reads)
        TRY(store_provide(store, *read, sizes));
    FOR_EACH (assignment, function->assignments)
        TRY(store_provide(store, assignment->variable, sizes));
    return JF_OK;
}
