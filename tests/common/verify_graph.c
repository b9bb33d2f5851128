#include "common/verify_graph.h"

#include "ir/axes.h"
#include "ir/build.h"
#include "support/error.h"
#include "support/integer.h"

#include <math.h>
#include <stdlib.h>

/* Each returns what is wrong with a node, or NULL. It may rely on the checks before it. */
typedef const char *(*Check)(const Function *function, Ref ref);

static const char *check_operands(const Function *function, Ref ref) {
    Node node = node_at(function->graph, ref);
    for (int i = 0; i < 3; i++) {
        Ref operand = node.operands[i];
        if ((operand != NO_REF) != (i < op_info[node.op].arity))
            return "has the wrong number of operands";
        if (operand != NO_REF && (operand >= ref || ref_position(function->nodes, operand) < 0))
            return "has an operand that is not computed before it";
    }
    return NULL;
}

static const char *check_simplified(const Function *function, Ref ref) {
    const Graph *g = function->graph;
    Op op = op_of(g, ref);
    double exponent;
    bool is_small_power = op == OP_POW && is_filled(g, operand_of(g, ref, 1), &exponent) &&
                          exponent == floor(exponent) && fabs(exponent) <= 16;
    return is_small_power || op == OP_DERIVATIVE || op == OP_MEAN || op == OP_STOP_GRADIENT ||
                   op == OP_DISTRIBUTION
               ? "should have been simplified away"
               : NULL;
}

static const char *check_types(const Function *function, Ref ref) {
    Node node = node_at(function->graph, ref);
    Type types[3];
    operand_types(function->graph, node, types);
    for (int i = 0; i < op_info[node.op].arity; i++)
        if ((types[i] == TYPE_INTEGER) != (op_operand_type(node.op, types, i) == TYPE_INTEGER))
            return "has an operand of the wrong type";
    return op_info[node.op].signature == AS_DECLARED || node.type == op_result_type(node.op, types)
               ? NULL
               : "has a type that its operands do not give";
}

static bool is_index(int64_t index, int count) { return index >= 0 && index < count; }

static bool is_permutation(Node node, int rank) {
    AxisSet sources = 0;
    for (int axis = 0; axis < rank; axis++)
        sources |= axis_bit(transposed_axis(node, axis));
    return sources == axis_bit(rank) - 1;
}

static bool has_valid_attributes(const Graph *g, Ref ref) {
    Node node = node_at(g, ref);
    int rank = shape_of(g, ref).rank, first = shape_of(g, node.operands[0]).rank;
    int second = shape_of(g, node.operands[1]).rank, third = shape_of(g, node.operands[2]).rank;
    if (op_is_pointwise(node.op))
        return rank == max_int(first, max_int(second, third));
    if (op_is_reduction(node.op))
        return node.index > 0 && node.index < axis_bit(first) &&
               rank == first - __builtin_popcount((AxisSet)node.index);
    switch (node.op) {
    case OP_CONST:
        return rank == 0;
    case OP_ARRAY:
        return is_index(node.index, g->arrays.count);
    case OP_VARIABLE:
        return is_index(node.index, g->variables.count) && variable_of(g, ref)->node == ref &&
               variable_of(g, ref)->kind != VARIABLE_OUTPUT;
    case OP_SIZE:
        return rank == 0 && is_index(node.index, g->dims.count);
    case OP_IOTA:
        return rank == 1;
    case OP_BROADCAST:
        return rank >= first;
    case OP_TRANSPOSE:
        return rank == first && is_permutation(node, rank);
    case OP_SLICE:
    case OP_PAD:
        return rank == first && is_index(node.axis, rank) && is_index(node.index, g->slices.count);
    case OP_CONCAT:
        return rank == first && rank == second && is_index(node.axis, rank);
    case OP_TAKE:
        return rank == second + first - 1;
    case OP_SCATTER:
    case OP_SCATTER_PEAK:
    case OP_SCATTER_FIXED:
        return rank == 1 + first - second;
    case OP_RECURRENCE:
        return rank == first && rank == second && is_index(node.axis, rank);
    case OP_MATMUL:
        return rank >= 2 && rank == first && rank == second;
    default:
        return true;
    }
}

static const char *check_attributes(const Function *function, Ref ref) {
    return has_valid_attributes(function->graph, ref)
               ? NULL
               : "has a rank, an axis or an index that its op does not allow";
}

/* The elements along some axes, or -1 if that depends on a name. */
static int64_t known_count(const Graph *g, Shape shape, AxisSet axes) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank && count >= 0; axis++)
        if (has_axis(axes, axis))
            count =
                dim_length(g, shape.dims[axis]) < 0 ? -1 : count * dim_length(g, shape.dims[axis]);
    return count;
}

static bool counts_may_match(int64_t a, int64_t b) { return a < 0 || b < 0 || a == b; }

/* Whether the length of the axis that a slice, a pad or a concat works along adds up. */
static bool indexed_axis_fits(const Graph *g, Ref ref) {
    Node node = node_at(g, ref);
    int64_t result = known_count(g, shape_of(g, ref), axis_bit(node.axis));
    int64_t first = known_count(g, shape_of(g, node.operands[0]), axis_bit(node.axis));
    int64_t second = known_count(g, shape_of(g, node.operands[1]), axis_bit(node.axis));
    if (op_is_indexed(node.op) || node.op == OP_RECURRENCE || result < 0 || first < 0 || second < 0)
        return true;
    if (node.op == OP_CONCAT)
        return result == first + second;
    int64_t whole = node.op == OP_SLICE ? first : result, part = first + result - whole;
    Slice slice = g->slices.items[node.index];
    return slice.end == SLICE_BOUNDED ? slice_range(slice, whole).count == part : part <= whole;
}

static const char *check_axes(const Function *function, Ref ref) {
    const Graph *g = function->graph;
    Node node = node_at(g, ref);
    Shape shape = shape_of(g, ref);
    if (node.op == OP_RESHAPE) /* its map is made from the two shapes, so only the totals can err */
        return counts_may_match(known_count(g, shape_of(g, node.operands[0]), ~0U),
                                known_count(g, shape, ~0U))
                   ? NULL
                   : "has another number of elements than its operand";
    int64_t contracted = -1;
    AxisSet sourced = 0; /* the axes of the result whose length an operand accounts for */
    for (int i = 0; i < op_info[node.op].arity; i++) {
        Shape from = shape_of(g, node.operands[i]);
        AxisMap map = axis_map(g, ref, i);
        for (int axis = 0; axis < map.rank; axis++) {
            AxisFate fate = map.axes[axis];
            int64_t count = known_count(g, from, fate.run);
            if ((fate.use == AXIS_KEPT &&
                 !counts_may_match(count, known_count(g, shape, fate.into))) ||
                (fate.use == AXIS_BROADCAST && count != 1) ||
                (fate.use == AXIS_CONTRACTED && !counts_may_match(count, contracted)) ||
                (fate.use == AXIS_INDEXED && !indexed_axis_fits(g, ref)))
                return "has a shape that disagrees with its axis map";
            contracted = fate.use == AXIS_CONTRACTED ? count : contracted;
            sourced |= fate.use == AXIS_BROADCAST ? 0 : fate.into;
        }
    }
    sourced |= node.op == OP_SCATTER; /* the rows that it adds into */
    bool makes_axes = node.op == OP_BROADCAST || op_info[node.op].arity == 0;
    return makes_axes || counts_may_match(known_count(g, shape, ~sourced), 1)
               ? NULL
               : "has an axis that none of its operands has";
}

static jf_status verify_nodes(const Function *function) {
    static const Check checks[] = {check_operands, check_simplified, check_types, check_attributes,
                                   check_axes};
    const Graph *g = function->graph;
    Ref previous = NO_REF;
    FOR_EACH (ref, function->nodes) {
        if (*ref <= previous || *ref >= g->nodes.count)
            return FAIL(JF_ERROR_GRAPH, "%%%d is out of order", *ref);
        previous = *ref;
    }
    FOR_EACH (ref, function->nodes) {
        for (int i = 0; i < COUNT_OF(checks); i++) {
            const char *problem = checks[i](function, *ref);
            if (problem)
                return FAIL(JF_ERROR_GRAPH, "%%%d = %s%s %s", *ref, op_info[op_of(g, *ref)].name,
                            shape_text(g, shape_of(g, *ref), NULL).chars, problem);
        }
    }
    return JF_OK;
}

/* `marked` is by node, and starts false. It marks what is used, and the variables assigned. */
static jf_status verify_roots(const Function *function, bool *marked) {
    const Graph *g = function->graph;
    FOR_EACH (assignment, function->assignments) {
        const Variable *variable = &g->variables.items[assignment->variable];
        Ref value = assignment->value;
        if (marked[variable->node])
            return FAIL(JF_ERROR_GRAPH, "%s is assigned twice", variable->name);
        marked[variable->node] = true;
        if (ref_position(function->nodes, value) < 0 ||
            !shapes_equal(shape_of(g, value), shape_of(g, variable->node)) ||
            (type_of(g, value) == TYPE_INTEGER) != (type_of(g, variable->node) == TYPE_INTEGER))
            return FAIL(JF_ERROR_GRAPH,
                        "%s is assigned %%%d, which is no value of its shape and type",
                        variable->name, value);
    }
    FOR_EACH (assignment, function->assignments)
        marked[assignment->value] = true;
    for (int at = function->nodes.count - 1; at >= 0; at--) {
        Ref ref = function->nodes.items[at];
        if (!marked[ref])
            return FAIL(JF_ERROR_GRAPH, "%%%d is dead", ref);
        for (int i = 0; i < 3; i++)
            marked[operand_of(g, ref, i)] = true;
    }
    return JF_OK;
}

static jf_status verify_form(const Function *form, const Function *function) {
    TRY(verify_nodes(form));
    FOR_EACH (ref, form->nodes) {
        bool listed = !variable_of(form->graph, *ref);
        for (int i = 0; !listed && i < function->reads.count; i++)
            listed = function->reads.items[i] == node_at(form->graph, *ref).index;
        if (!listed)
            return FAIL(JF_ERROR_GRAPH, "%s is read, but not among the reads",
                        variable_of(form->graph, *ref)->name);
    }
    bool *marked = calloc((size_t)form->graph->nodes.count, sizeof *marked);
    jf_status status = marked ? verify_roots(form, marked) : FAIL_MEMORY();
    free(marked);
    return status;
}

jf_status function_verify(const Function *function) {
    TRY(verify_form(function, function));
    return function->plain ? verify_form(function->plain, function) : JF_OK;
}
