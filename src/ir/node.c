/* Where nodes are made, and those that every fold needs: variables, constants and broadcasts. */
#include "ir/build.h"

#include "support/integer.h"

#include <math.h>
#include <string.h>

Ref graph_node(Graph *g, Node node, Shape shape) {
    Type types[3];
    operand_types(g, node, types);
    if (op_info[node.op].signature != AS_DECLARED)
        node.type = op_result_type(node.op, types);
    node.shape = INTERN(g, shapes, shape_index, shape);
    Ref ref = table_get(&g->node_index, &node, sizeof node);
    if (ref != TABLE_MISSING) {
        g->notes.items[ref].derived &= g->deriving;
        return ref;
    }
    if (g->nodes.count >= JF_MAX_NODES)
        graph_fail(g, JF_ERROR_LIMIT, "the graph has more than %d operations, with derivatives",
                   JF_MAX_NODES);
    shape_check_limit(g, op_info[node.op].name, shape);

    NodeNote note = {.origin = g->origin,
                     .builder = g->builder,
                     .derived = g->deriving && op_info[node.op].arity > 0};
    for (int i = 0; i < op_info[node.op].arity; i++)
        note.derivative_order =
            max_int(note.derivative_order, g->notes.items[node.operands[i]].derivative_order);
    g->notes.count = g->nodes.count; /* in case memory once ran out between these two lists */
    PUSH(&g->arena, g->notes, note);
    ref = PUSH(&g->arena, g->nodes, node);
    table_set(&g->arena, &g->node_index, &node, sizeof node, ref);
    return ref;
}

Ref graph_variable(Graph *g, const char *name, VariableKind kind, Shape shape, Ref initial) {
    return typed_variable(g, name, kind, shape, initial, type_of(g, initial));
}

Ref typed_variable(Graph *g, const char *name, VariableKind kind, Shape shape, Ref initial,
                   Type type) {
    int index = graph_find_variable(g, name);
    if (index != TABLE_MISSING)
        return g->variables.items[index].node;
    Variable variable = {.name = arena_printf(&g->arena, "%s", name), .kind = kind};
    variable.initial = initial;
    Node node = {OP_VARIABLE, .index = g->variables.count};
    node.type = type == TYPE_INTEGER ? TYPE_INTEGER : TYPE_REAL;
    variable.node = graph_node(g, node, shape);
    g->notes.items[variable.node].name = variable.name;
    index = PUSH(&g->arena, g->variables, variable);
    table_set(&g->arena, &g->variable_index, name, strlen(name), index);
    return variable.node;
}

Ref numbered_state(Graph *g, const char *series, int number, Shape shape, Type type) {
    for (int version = 0;; version++) {
        const char *name = arena_printf(&g->scratch, "%s%d_%d", series, number, version);
        Ref state = typed_variable(g, name, VARIABLE_STATE, shape, NO_REF, type);
        if (shapes_equal(shape_of(g, state), shape) &&
            (type_of(g, state) == TYPE_INTEGER) == (type == TYPE_INTEGER))
            return state;
    }
}

Ref constant(Graph *g, double number) {
    return graph_node(g, (Node){OP_CONST, .number = isnan(number) ? NAN : number}, (Shape){0});
}

Ref integer_constant(Graph *g, int64_t integer) {
    return graph_node(g, (Node){OP_CONST, .type = TYPE_INTEGER, .number = (double)integer},
                      (Shape){0});
}

Ref filled(Graph *g, double number, Shape shape) {
    return broadcast(g, constant(g, number), shape);
}

bool is_filled(const Graph *g, Ref x, double *number) {
    if (op_of(g, x) == OP_BROADCAST)
        x = operand_of(g, x, 0);
    *number = node_at(g, x).number;
    return op_of(g, x) == OP_CONST;
}

Ref broadcast_owner(const Graph *g, Ref x) {
    return op_of(g, x) == OP_BROADCAST ? (Ref)node_at(g, x).index : NO_REF;
}

Ref broadcast(Graph *g, Ref x, Shape shape) { return broadcast_for(g, x, shape, NO_REF); }

Ref broadcast_for(Graph *g, Ref x, Shape shape, Ref owner) {
    Shape from = shape_of(g, x);
    if (shapes_equal(from, shape) && (op_of(g, x) != OP_BROADCAST || owner == NO_REF))
        return x;
    for (int axis = 0, to = shape.rank - from.rank; axis < from.rank; axis++, to++)
        if (to < 0 ||
            (from.dims[axis] != DIM_ONE && !dims_may_match(g, from.dims[axis], shape.dims[to])))
            shape_fail_fit(g, "broadcast", from, shape);
    owner = broadcast_owner(g, x) != NO_REF ? broadcast_owner(g, x) : owner;
    if (op_of(g, x) == OP_BROADCAST)
        x = operand_of(g, x, 0);
    return graph_node(g, (Node){OP_BROADCAST, .operands = {x}, .index = owner}, shape);
}

Ref broadcast_result(Graph *g, Ref x, Shape shape, const Ref *operands) {
    Ref owner = NO_REF;
    for (int i = 0; i < 3 && owner == NO_REF; i++)
        owner = broadcast_owner(g, operands[i]);
    return broadcast_for(g, x, shape, owner);
}
