#include "model/geometry/rowwise.h"

#include "ir/interpret.h"

#include <math.h>
#include <string.h>

static const char PLACEHOLDER_PREFIX[] = "@point";

Ref placeholder(Graph *g, int columns) {
    Shape shape = shape_matrix(dim_literal(g, PLACEHOLDER_ROWS), dim_literal(g, columns));
    const char *name = arena_printf(&g->scratch, "%s%d", PLACEHOLDER_PREFIX, columns);
    return graph_variable(g, name, VARIABLE_STATE, shape, constant(g, NAN));
}

int placeholder_columns(const Graph *g, Ref value) {
    const Variable *variable = variable_of(g, value);
    return variable && strncmp(variable->name, PLACEHOLDER_PREFIX, strlen(PLACEHOLDER_PREFIX)) == 0
               ? (int)dim_length(g, shape_of(g, value).dims[1])
               : 0;
}

/* How many entries an axis of a node has for each row of the placeholder, or 0. */
static int64_t entries_per_row(const Graph *g, Ref ref, int axis) {
    int64_t length = dim_length(g, shape_of(g, ref).dims[axis]);
    return length % PLACEHOLDER_ROWS == 0 ? length / PLACEHOLDER_ROWS : 0;
}

static bool keeps_rows_apart(const Graph *g, Ref ref) {
    Node node = node_at(g, ref);
    for (int axis = 1; axis < shape_of(g, ref).rank; axis++)
        if (entries_per_row(g, ref, axis))
            return false;
    bool has_axis = node.op == OP_SLICE || node.op == OP_PAD || node.op == OP_CONCAT;
    return entries_per_row(g, ref, 0) && !(has_axis && node.axis == 0);
}

/* The node's shape, with the leading axes of `rows` in place of its first. */
static Shape shape_on(Graph *g, Ref ref, Ref rows) {
    Shape shape = shape_of(g, ref), given = shape_of(g, rows);
    Dim entries = dim_literal(g, entries_per_row(g, ref, 0));
    shape.dims[0] = dim_product(g, given.dims[given.rank - 2], entries);
    return given.rank == 2 ? shape : shape_with(g, shape, 0, given.dims[0]);
}

static Ref copy_onto(Graph *g, Ref ref, const Ref *operands, Ref rows) {
    Node node = node_at(g, ref);
    if (!keeps_rows_apart(g, ref))
        graph_fail(g, JF_ERROR_GRAPH, "the test must take each point by itself, but %s mixes them",
                   op_info[node.op].name);
    Shape shape = shape_on(g, ref, rows);
    int added = shape_of(g, rows).rank - 2, order[JF_MAX_RANK] = {0};
    if (op_is_pointwise(node.op))
        return pointwise(g, node.op, operands[0], operands[1], operands[2]);
    if (op_is_reduction(node.op))
        return reduce(g, node.op, operands[0], (unsigned)node.index << added);
    switch (node.op) {
    case OP_DERIVATIVE:
        return operands[0];
    case OP_BROADCAST:
        return broadcast_for(g, operands[0], shape, rows);
    case OP_RESHAPE:
        return reshape(g, operands[0], shape);
    case OP_MATMUL:
        return matmul(g, operands[0], operands[1]);
    case OP_TRANSPOSE:
        for (int axis = added; axis < shape.rank; axis++)
            order[axis] = added + transposed_axis(node, axis - added);
        return transpose(g, operands[0], order);
    case OP_TAKE: {
        Shape column = shape_matrix(shape_span(g, shape, 0, 1 + added), DIM_ONE);
        return reshape(g, take_rows(g, operands[0], reshape(g, operands[1], column)), shape);
    }
    default:
        memcpy(node.operands, operands, sizeof node.operands);
        node.axis += added;
        return graph_node(g, node, shape);
    }
}

Ref rowwise_apply(Graph *g, Ref formula, Ref rows) {
    Shape given = shape_of(g, rows);
    Ref replaced = placeholder(g, (int)dim_length(g, given.dims[given.rank - 1]));
    RefList order = graph_ancestors(g, &formula, 1, false);
    Ref *copies = ARENA_NEW(&g->scratch, Ref, order.count); /* NO_REF if it has no such rows */
    for (int at = 0; at < order.count; at++) {
        Ref ref = order.items[at];
        Node node = node_at(g, ref);
        bool has_rows = node.op == OP_BROADCAST && entries_per_row(g, ref, 0);
        for (int i = 0; i < operands_read(node.op); i++) {
            Ref copy = copies[ref_position(order, node.operands[i])];
            has_rows |= copy != NO_REF;
            node.operands[i] = copy != NO_REF ? copy : node.operands[i];
        }
        copies[at] = ref == replaced ? rows
                     : has_rows      ? copy_onto(g, ref, node.operands, rows)
                                     : NO_REF;
    }
    return copies[order.count - 1] != NO_REF ? copies[order.count - 1] : formula;
}

static void check(Graph *g, jf_status status) {
    if (status != JF_OK)
        arena_escape(&g->arena, status);
}

HostFormula host_formula(Graph *g, Ref value) {
    const char *name = arena_printf(&g->scratch, "@host%d", node_at(g, value).shape);
    Assignment assignment = {output_variable(g, name, value), value};
    const Function *function = function_create(g, &assignment, 1, NULL);
    int64_t *named = ARENA_NEW(&g->scratch, int64_t, g->size_names.count);
    int64_t *lengths = ARENA_NEW(&g->scratch, int64_t, g->dims.count);
    for (int i = 0; i < g->size_names.count; i++)
        named[i] = -1;
    sizes_evaluate(g, named, lengths);
    check(g, sizes_check(function, lengths));

    HostFormula formula = {function, lengths, ARENA_NEW(&g->scratch, void *, g->variables.count)};
    FOR_EACH (ref, function->written)
        if (placeholder_columns(g, *ref))
            formula.memory[node_at(g, *ref).index] = formula.argument =
                ARENA_NEW(&g->scratch, double, shape_count(shape_of(g, *ref), lengths));
    formula.memory[assignment.variable] = formula.result =
        ARENA_NEW(&g->scratch, double, shape_count(shape_of(g, value), lengths));
    return formula;
}

void host_formula_run(Graph *g, const HostFormula *formula) {
    check(g, interpret(formula->function, formula->lengths, JF_F64, formula->memory));
}

Ref table_of(Graph *g, int64_t rows, int64_t columns, const double *numbers) {
    Ref table =
        constant_array(g, shape_matrix(dim_literal(g, rows), dim_literal(g, columns)), numbers);
    g->notes.items[table].is_own_table = true;
    return table;
}

Ref row_of(Graph *g, int64_t columns, const double *numbers, int64_t stride) {
    double *row = ARENA_NEW(&g->scratch, double, columns);
    for (int64_t i = 0; i < columns; i++)
        row[i] = numbers[i * stride];
    return columns > 1 ? table_of(g, 1, columns, row) : constant(g, *row);
}

Ref counting_row(Graph *g, int64_t columns) {
    double *row = ARENA_NEW(&g->scratch, double, columns);
    for (int64_t i = 0; i < columns; i++)
        row[i] = (double)i;
    return table_of(g, 1, columns, row);
}
