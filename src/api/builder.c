/* The way in and out of public builders, and questions about a graph. */
#include "api/builder.h"

#include "support/error.h"

#include <jetfuse/model.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool builder_enter(Graph *g, jmp_buf *escape) {
    if (!g || g->status != JF_OK)
        return false;
    g->arena.escape = g->scratch.escape = escape;
    g->arena.failure = JF_ERROR_MEMORY;
    return true;
}

jf_value builder_leave(Graph *g, Ref result) {
    g->arena.escape = g->scratch.escape = NULL;
    g->builder = NULL;
    arena_free(&g->scratch);
    return result == NO_REF ? NO_VALUE : (jf_value){g->id, (uint32_t)result};
}

void builder_failed(Graph *g) {
    g->status = g->arena.failure;
    snprintf(g->error, sizeof g->error, "%s", jf_last_error());
    builder_leave(g, NO_REF);
}

jf_value builder_refuse(Graph *g, jf_status status, const char *format, ...) {
    if (g && g->status == JF_OK) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(g->error, sizeof g->error, format, arguments);
        va_end(arguments);
        g->status = FAIL(status, "%s", g->error);
    }
    return NO_VALUE;
}

Ref value_ref(const Graph *g, jf_value value) {
    return g && value.graph == g->id && value.node < (uint32_t)g->nodes.count ? (Ref)value.node
                                                                              : NO_REF;
}

Ref builder_start(Graph *g, const char *what, jf_value value) {
    if (value_ref(g, value) == NO_REF)
        graph_fail(g, JF_ERROR_ARGUMENT, "%s: %s", what,
                   value.graph ? "a value belongs to another graph" : "a value is missing");
    return value_ref(g, value);
}

Ref builder_operand(Graph *g, const char *what, jf_value value) {
    Ref ref = builder_start(g, what, value);
    g->builder = what;
    if (op_of(g, ref) == OP_DISTRIBUTION)
        graph_fail(g, JF_ERROR_GRAPH,
                   "%s: a distribution is no value; declare a param or a draw from it", what);
    if (op_of(g, ref) == OP_GEOMETRY)
        graph_fail(g, JF_ERROR_GRAPH,
                   "%s: a shape is no array; draw from inside(shape) or boundary(shape)", what);
    return ref;
}

Ref builder_scalar(Graph *g, const char *what, jf_value value) {
    Ref ref = builder_operand(g, what, value);
    Shape shape = shape_of(g, ref);
    if (shape_span(g, shape, 0, shape.rank) != DIM_ONE)
        graph_fail(g, JF_ERROR_SHAPE, "%s: it needs a scalar, not %s; take the mean or the sum",
                   what, shape_text(g, shape, NULL).chars);
    return reshape(g, ref, (Shape){0});
}

void jf_graph_clear_error(jf_graph *g) {
    if (!g || g->status == JF_ERROR_MEMORY) /* a list and its index may then disagree */
        return;
    g->status = JF_OK;
    g->deriving = false;
}

jf_status jf_graph_copy(jf_graph **copy, const jf_graph *g) {
    REQUIRE(copy);
    *copy = NULL;
    TRY(jf_graph_status(g));
    return graph_copy(copy, g);
}

void jf_graph_set_origin(jf_graph *g, const char *origin) {
    ENTER_BUILDER(g, );
    if (!origin || !g->origin || strcmp(origin, g->origin) != 0)
        g->origin = origin ? arena_printf(&g->arena, "%s", origin) : NULL;
    builder_leave(g, NO_REF);
}

static jf_value value_or_none(const Graph *g, Ref ref) {
    return ref == NO_REF ? NO_VALUE : (jf_value){g->id, (uint32_t)ref};
}

jf_value jf_find(const jf_graph *g, const char *name) {
    return g && name ? value_or_none(g, graph_find(g, name)) : NO_VALUE;
}

jf_value jf_loss(const jf_graph *g) { return g ? value_or_none(g, g->loss) : NO_VALUE; }

int jf_rank(const jf_graph *g, jf_value value) {
    return value_ref(g, value) == NO_REF ? -1 : shape_of(g, value_ref(g, value)).rank;
}

int64_t jf_length(const jf_graph *g, jf_value value, int axis) {
    int rank = jf_rank(g, value);
    if (rank <= 0 || axis < -rank || axis >= rank)
        return -1;
    return dim_length(g, shape_of(g, value_ref(g, value)).dims[(axis + rank) % rank]);
}

const char *jf_size(jf_graph *g, jf_value value, int axis) {
    ENTER_BUILDER(g, "");
    Shape shape = shape_of(g, builder_operand(g, "size", value));
    const char *text = dim_spelling(g, shape.dims[shape_axis(g, "size", shape, axis)]);
    builder_leave(g, NO_REF);
    return text;
}

const char *jf_origin(const jf_graph *g, jf_value value) {
    return value_ref(g, value) == NO_REF ? NULL : g->notes.items[value.node].origin;
}

bool jf_is_number(const jf_graph *g, jf_value value, double *number) {
    Ref ref = value_ref(g, value);
    if (ref == NO_REF || op_of(g, ref) != OP_CONST)
        return false;
    if (number)
        *number = node_at(g, ref).number;
    return true;
}

int64_t jf_draw_every(const jf_graph *g, jf_value draw) {
    Ref ref = value_ref(g, draw);
    const Variable *variable = ref == NO_REF ? NULL : variable_of(g, ref);
    return variable && variable->kind == VARIABLE_DRAW ? variable->every : -1;
}

bool jf_is_frozen(const jf_graph *g, jf_value value) {
    Ref ref = value_ref(g, value);
    const Variable *variable = ref == NO_REF ? NULL : variable_of(g, ref);
    return variable && variable->frozen;
}

jf_status jf_depends(const jf_graph *g, jf_value value, jf_value source, bool *result) {
    REQUIRE(result);
    Ref last = value_ref(g, value), first = value_ref(g, source);
    if (first == NO_REF || last == NO_REF)
        return FAIL(JF_ERROR_ARGUMENT, "jf_depends: a value is not of this graph");
    bool *reached = calloc((size_t)g->nodes.count, sizeof *reached);
    if (!reached)
        return FAIL_MEMORY();
    reached[last] = true;
    for (Ref ref = last; ref > first; ref--)
        for (int i = 0; reached[ref] && i < 3; i++)
            reached[operand_of(g, ref, i)] = true;
    *result = reached[first];
    free(reached);
    return JF_OK;
}

const char *jf_graph_name(const jf_graph *g, jf_role role, int index) {
    if (!g || index < 0)
        return NULL;
    if (role == JF_OUTPUTS)
        return index < g->outputs.count ? g->outputs.items[index].name : NULL;
    if (role == JF_METRICS)
        return index < g->metrics.count ? g->metrics.items[index].name : NULL;
    if (role == JF_SIZES)
        return index < g->size_names.count ? g->size_names.items[index] : NULL;
    if (role == JF_TERMS) {
        FOR_EACH (term, g->terms)
            if (term->name && index-- == 0)
                return term->name;
        return NULL;
    }
    FOR_EACH (variable, g->variables) {
        bool matches = (role == JF_INPUTS && variable->kind == VARIABLE_INPUT) ||
                       (role == JF_PARAMS && variable->kind == VARIABLE_PARAM) ||
                       (role == JF_DRAWS && variable->kind == VARIABLE_DRAW);
        if (matches && index-- == 0)
            return variable->name;
    }
    return NULL;
}

const jf_stage *jf_graph_stage(const jf_graph *g, int index) {
    return g && index >= 0 && index < g->stages.count ? &g->stages.items[index] : NULL;
}
