#include "ir/function.h"

#include "ir/build.h"

int output_variable(Graph *g, const char *name, Ref value) {
    /* The mark keeps it apart from an input or a parameter that is returned under its own name. */
    const char *marked = arena_printf(&g->scratch, ">%s", name);
    Ref node =
        typed_variable(g, marked, VARIABLE_OUTPUT, shape_of(g, value), NO_REF, type_of(g, value));
    return (int)node_at(g, node).index;
}

static RefList kept(Graph *g, RefList list) {
    RefList copy = {0};
    FOR_EACH (ref, list)
        PUSH(&g->arena, copy, *ref);
    return copy;
}

static Function *function_of(Graph *g, const Assignment *assignments, const Ref *values,
                             int count) {
    Function *function = ARENA_NEW(&g->arena, Function, 1);
    function->graph = g;
    for (int i = 0; i < count; i++)
        PUSH(&g->arena, function->assignments, (Assignment){assignments[i].variable, values[i]});
    function->nodes = kept(g, graph_ancestors(g, values, count, false));
    return function;
}

/* `values` has each assignment's value twice. */
static Function *simplified(Graph *g, const Assignment *assignments, Ref *values, int count,
                            GraphPass first) {
    if (first)
        first(g, values, count);
    RefList written = kept(g, graph_ancestors(g, values, 2 * count, true));
    simplify(g, values, count);
    const Function *plain = function_of(g, assignments, values, count);
    put_rows_first(g, values, count);
    Function *function = function_of(g, assignments, values, count);
    function->written = written;
    function->plain = plain;
    FOR_EACH (ref, plain->nodes)
        if (op_of(g, *ref) == OP_VARIABLE)
            PUSH(&g->arena, function->reads, (int)node_at(g, *ref).index);
    return function;
}

Function *function_create(Graph *g, const Assignment *assignments, int count, GraphPass first) {
    Ref *values = ARENA_NEW(&g->scratch, Ref, 2 * count);
    for (int i = 0; i < count; i++) {
        Ref variable = g->variables.items[assignments[i].variable].node;
        Ref value = as_type(g, assignments[i].value, type_of(g, variable));
        values[i] = values[count + i] = broadcast(g, value, shape_of(g, variable));
    }
    return simplified(g, assignments, values, count, first);
}

Function *function_create_as_shaped(Graph *g, const Assignment *assignments, int count) {
    Ref *values = ARENA_NEW(&g->scratch, Ref, 2 * count);
    for (int i = 0; i < count; i++)
        values[i] = values[count + i] = assignments[i].value;
    return simplified(g, assignments, values, count, NULL);
}
