#include "ir/graph.h"

#include "support/error.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Graph *g;
    jf_status (*pass)(void *context);
    void *context;
} Attempt;

static jf_status share_escape(void *context) {
    Attempt *attempt = context;
    attempt->g->scratch.escape = attempt->g->arena.escape;
    return attempt->pass(attempt->context);
}

jf_status graph_try(Graph *g, jf_status (*pass)(void *context), void *context) {
    Attempt attempt = {g, pass, context};
    g->arena.failure = JF_ERROR_MEMORY; /* what an escape from the scratch arena means */
    bool deriving = g->deriving;
    jf_status status = arena_try(&g->arena, share_escape, &attempt);
    g->deriving = deriving;
    g->scratch.escape = g->arena.escape;
    if (!g->arena.escape)
        arena_free(&g->scratch);
    return status;
}

void graph_fail(Graph *g, jf_status status, const char *format, ...) {
    char text[sizeof g->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    arena_escape(&g->arena, FAIL(status, "%s", text));
}

static jf_status reserve_first_items(void *context) {
    Graph *g = context;
    DimRule one = {DIM_LITERAL, 1};
    Shape scalar = {0};
    INTERN(g, dims, dim_index, one); /* DIM_ONE */
    INTERN(g, shapes, shape_index, scalar);
    PUSH(&g->arena, g->notes, (NodeNote){0});
    PUSH(&g->arena, g->nodes, (Node){OP_NONE}); /* NO_REF */
    return JF_OK;
}

jf_graph *jf_graph_create(void) {
    static atomic_uint graphs_made; /* only to tell one graph's values from another's */
    Graph *g = calloc(1, sizeof *g);
    if (!g || graph_try(g, reserve_first_items, g) != JF_OK) {
        jf_graph_destroy(g);
        jf_set_error(JF_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    g->id = atomic_fetch_add(&graphs_made, 1) % UINT32_MAX + 1;
    return g;
}

void jf_graph_destroy(jf_graph *g) {
    if (!g)
        return;
    arena_free(&g->arena);
    arena_free(&g->scratch);
    free(g);
}

jf_status jf_graph_status(const jf_graph *g) {
    if (!g)
        return FAIL(JF_ERROR_ARGUMENT, "the graph is NULL, as when jf_graph_create lacks memory");
    return g->status == JF_OK ? JF_OK : FAIL(g->status, "%s", g->error);
}

bool is_parameter_view(const Graph *g, Ref x) {
    while (op_is_view(op_of(g, x)))
        x = operand_of(g, x, 0);
    return variable_of(g, x) && variable_of(g, x)->kind == VARIABLE_PARAM;
}

int graph_find_variable(const Graph *g, const char *name) {
    return table_get(&g->variable_index, name, strlen(name));
}

Ref graph_find(const Graph *g, const char *name) {
    int found = table_get(&g->name_index, name, strlen(name));
    return found == TABLE_MISSING ? NO_REF : g->names.items[found].value;
}

size_t name_length(const char *text) {
    if (*text >= '0' && *text <= '9')
        return 0;
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

void graph_check_name(Graph *g, const char *what, const char *name) {
    if (!name || !*name)
        graph_fail(g, JF_ERROR_ARGUMENT, "%s: the name is missing", what);
    if (strlen(name) > JF_MAX_NAME_LENGTH)
        graph_fail(g, JF_ERROR_LIMIT, "%s: a name is longer than %d characters", what,
                   JF_MAX_NAME_LENGTH);
    if (name[name_length(name)])
        graph_fail(g, JF_ERROR_ARGUMENT,
                   "%s: \"%s\" is not a name: use letters, digits and _, and no digit first", what,
                   name);
}

void graph_name(Graph *g, const char *name, Ref value) {
    Ref earlier = graph_find(g, name);
    if (earlier == value)
        return;
    if (earlier != NO_REF)
        graph_fail(g, JF_ERROR_GRAPH, "the name %s is already taken", name);
    Named named = {arena_printf(&g->arena, "%s", name), value};
    table_set(&g->arena, &g->name_index, name, strlen(name), PUSH(&g->arena, g->names, named));
    const char *label = g->notes.items[value].name;
    bool is_made_up = !label || (!variable_of(g, value) && graph_find(g, label) != value);
    if (is_made_up && op_of(g, value) != OP_CONST)
        g->notes.items[value].name = named.name;
}

void graph_label_after(Graph *g, Ref value, Ref source, const char *suffix) {
    const char *stem = g->notes.items[source].name;
    if (value != NO_REF && stem && !g->notes.items[value].name && op_of(g, value) != OP_CONST &&
        strlen(stem) < JF_MAX_NAME_LENGTH)
        g->notes.items[value].name = arena_printf(&g->arena, "%s_%s", stem, suffix);
}

void graph_label_layer(Graph *g, Ref value, Ref bias, const char *activation) {
    const char *name = g->notes.items[bias].name, *mark = name ? strrchr(name, '_') : NULL;
    if (!mark || mark[1] != 'b' || !mark[2] || mark[2 + strspn(mark + 2, "0123456789")])
        graph_label_after(g, value, bias, activation);
    else if (!g->notes.items[value].name)
        g->notes.items[value].name =
            arena_printf(&g->arena, "%.*s_h%s", (int)(mark - name), name, mark + 2);
}

void graph_inherit_label(Graph *g, Ref value, Ref replaced) {
    Ref first = g->notes.items[replaced].replaces;
    if (value != replaced && !g->notes.items[value].replaces)
        g->notes.items[value].replaces = first ? first : replaced;
    if (!g->notes.items[value].name && op_of(g, value) != OP_CONST)
        g->notes.items[value].name = g->notes.items[replaced].name;
}

static int compare_refs(const void *a, const void *b) { return *(const Ref *)a - *(const Ref *)b; }

static void visit(Graph *g, Table *seen, RefList *found, Ref ref) {
    if (ref != NO_REF && table_get(seen, &ref, sizeof ref) == TABLE_MISSING)
        table_set(&g->scratch, seen, &ref, sizeof ref, PUSH(&g->scratch, *found, ref));
}

RefList graph_ancestors(Graph *g, const Ref *roots, int count, bool as_written) {
    RefList found = {0};
    Table seen = {0};
    for (int i = 0; i < count; i++)
        visit(g, &seen, &found, roots[i]);
    for (int next = 0; next < found.count; next++) {
        Node node = node_at(g, found.items[next]);
        int followed = as_written ? op_info[node.op].arity : operands_read(node.op);
        for (int i = 0; i < followed; i++)
            visit(g, &seen, &found, node.operands[i]);
    }
    if (found.count)
        qsort(found.items, (size_t)found.count, sizeof(Ref), compare_refs);
    return found;
}

int ref_position(RefList ordered, Ref ref) {
    const Ref *at = ordered.count ? bsearch(&ref, ordered.items, (size_t)ordered.count, sizeof ref,
                                            compare_refs)
                                  : NULL;
    return at ? (int)(at - ordered.items) : -1;
}
