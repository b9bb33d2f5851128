/* Copies a graph, so that a program can extend and outlive it. */
#include "ir/graph.h"

#include "support/error.h"

#include <string.h>

typedef struct {
    Graph *to;
    const Graph *from;
} Copy;

static const char *own(Graph *g, const char *text) {
    return text ? arena_printf(&g->arena, "%s", text) : NULL;
}

static void index_name(Graph *g, Table *table, const char **name, int index) {
    *name = own(g, *name);
    table_set(&g->arena, table, *name, strlen(*name), index);
}

#define COPY_LIST(list)                      \
    do {                                     \
        g->list.count = 0;                   \
        FOR_EACH (item, copy->from->list)    \
            PUSH(&g->arena, g->list, *item); \
    } while (0)

#define COPY_INTERNED(list, table)                                                        \
    do {                                                                                  \
        COPY_LIST(list);                                                                  \
        for (int i = 0; i < g->list.count; i++)                                           \
            table_set(&g->arena, &g->table, &g->list.items[i], sizeof *g->list.items, i); \
    } while (0)

static void copy_nodes(Graph *g, const Copy *copy) {
    COPY_INTERNED(nodes, node_index);
    COPY_INTERNED(shapes, shape_index);
    COPY_INTERNED(dims, dim_index);
    COPY_INTERNED(slices, slice_index);
    COPY_INTERNED(words, word_index);
    COPY_LIST(notes);
    const char *origin = NULL, *own_origin = NULL; /* runs of nodes share theirs */
    FOR_EACH (note, g->notes) {
        if (note->origin != origin) {
            origin = note->origin;
            own_origin = own(g, origin);
        }
        note->origin = own_origin;
        note->name = own(g, note->name);
    }
    COPY_LIST(arrays);
    FOR_EACH (array, g->arrays)
        array->numbers = memcpy(ARENA_NEW(&g->arena, double, array->count), array->numbers,
                                (size_t)array->count * sizeof(double));
}

static void copy_names(Graph *g, const Copy *copy) {
    COPY_LIST(size_names);
    for (int i = 0; i < g->size_names.count; i++)
        index_name(g, &g->size_index, &g->size_names.items[i], i);
    COPY_LIST(variables);
    for (int i = 0; i < g->variables.count; i++) {
        index_name(g, &g->variable_index, &g->variables.items[i].name, i);
        g->variables.items[i].share = NO_REF; /* the copy has no ranks */
    }
    COPY_LIST(names);
    for (int i = 0; i < g->names.count; i++)
        index_name(g, &g->name_index, &g->names.items[i].name, i);
    COPY_LIST(outputs);
    FOR_EACH (output, g->outputs)
        output->name = own(g, output->name);
    COPY_LIST(terms);
    FOR_EACH (term, g->terms)
        term->name = own(g, term->name);
    COPY_LIST(metrics);
    FOR_EACH (metric, g->metrics)
        metric->name = own(g, metric->name);
}

static void copy_recipe(Graph *g, const Copy *copy) {
    COPY_LIST(stages);
    FOR_EACH (stage, g->stages) {
#define X(text) stage->text = own(g, stage->text);
        STAGE_TEXTS(X)
#undef X
    }
    COPY_LIST(late_statements);
    FOR_EACH (late, g->late_statements)
        late->note = own(g, late->note);
}

static jf_status copy_all(void *context) {
    const Copy *copy = context;
    Graph *g = copy->to;
    copy_nodes(g, copy);
    copy_names(g, copy);
    COPY_LIST(size_defaults);
    copy_recipe(g, copy);
    g->loss = copy->from->loss;
    g->windows = copy->from->windows;
    return JF_OK;
}

jf_status graph_copy(Graph **copy, const Graph *g) {
    Copy work = {jf_graph_create(), g};
    jf_status status = work.to ? graph_try(work.to, copy_all, &work) : JF_ERROR_MEMORY;
    if (status != JF_OK)
        jf_graph_destroy(work.to);
    *copy = status == JF_OK ? work.to : NULL;
    return status;
}
