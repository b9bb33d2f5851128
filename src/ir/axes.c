#include "ir/axes.h"

#include "ir/shape.h"

static AxisFate fate(AxisUse use, int axis, int to) {
    return (AxisFate){use, to, axis_bit(axis), axis_bit(to)};
}

AxisSet long_axes(Shape shape) {
    AxisSet set = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        set |= shape.dims[axis] == DIM_ONE ? 0 : axis_bit(axis);
    return set;
}

static AxisSet long_run(Shape shape, int first, int end) {
    return long_axes(shape) & (axis_bit(end) - axis_bit(first));
}

/* The shortest runs from `axis` of one shape and `to` of another that have as many elements. If
 * only the data can tell, they are all that is left of both. */
static AxisFate matching_runs(const Graph *g, Shape from, int axis, Shape shape, int to) {
    for (int end = axis + 1; end <= from.rank; end++) {
        for (int to_end = to + 1; to_end <= shape.rank; to_end++) {
            AxisSet run = long_run(from, axis, end), into = long_run(shape, to, to_end);
            if (same_count(g, from, run, shape, into))
                return (AxisFate){end == axis + 1 && to_end == to + 1 ? AXIS_KEPT : AXIS_REGROUPED,
                                  to, run, into};
        }
    }
    AxisSet into = long_run(shape, to, shape.rank);
    return (AxisFate){AXIS_REGROUPED, first_axis(into), long_run(from, axis, from.rank), into};
}

static AxisMap reshape_map(const Graph *g, Shape from, Shape shape) {
    AxisMap map = {from.rank};
    AxisFate group = {0};
    for (int axis = 0, to = 0; axis < from.rank; axis++) {
        if (from.dims[axis] == DIM_ONE) {
            bool stays = !(group.run >> axis) && to < shape.rank && shape.dims[to] == DIM_ONE;
            map.axes[axis] =
                stays ? fate(AXIS_KEPT, axis, to++) : fate(AXIS_REGROUPED, axis, NO_AXIS);
            continue;
        }
        if (!has_axis(group.run, axis)) {
            while (to < shape.rank && shape.dims[to] == DIM_ONE)
                to++;
            group = matching_runs(g, from, axis, shape, to);
            while (group.into >> to)
                to++;
        }
        map.axes[axis] = group;
    }
    return map;
}

static AxisFate fate_of(Node node, int operand, Shape from, int axis, Shape shape) {
    if (op_is_pointwise(node.op) || node.op == OP_BROADCAST) {
        int to = axis + shape.rank - from.rank;
        bool repeats = from.dims[axis] == DIM_ONE && shape.dims[to] != DIM_ONE;
        return fate(repeats ? AXIS_BROADCAST : AXIS_KEPT, axis, to);
    }
    if (op_is_reduction(node.op)) {
        AxisSet reduced = (AxisSet)node.index, before = reduced & (axis_bit(axis) - 1);
        return has_axis(reduced, axis) ? fate(AXIS_REDUCED, axis, NO_AXIS)
                                       : fate(AXIS_KEPT, axis, axis - __builtin_popcount(before));
    }
    if (node.op == OP_TAKE && operand == 1)
        return fate(AXIS_KEPT, axis, axis);
    if (op_is_indexed(node.op)) { /* the axes behind those that are numbered stay */
        int to = axis + shape.rank - from.rank;
        bool numbered = node.op == OP_TAKE ? axis == 0 : operand == 1 || to < 1;
        return numbered ? fate(AXIS_INDEXED, axis, node.op == OP_TAKE ? NO_AXIS : 0)
                        : fate(AXIS_KEPT, axis, to);
    }
    switch (node.op) {
    case OP_TRANSPOSE: {
        int to = 0;
        while (to < shape.rank - 1 && transposed_axis(node, to) != axis)
            to++;
        return fate(AXIS_KEPT, axis, to);
    }
    case OP_SLICE:
    case OP_PAD:
    case OP_CONCAT:
    case OP_RECURRENCE:
        return fate(axis == node.axis ? AXIS_INDEXED : AXIS_KEPT, axis, axis);
    case OP_MATMUL:
        return axis == from.rank - 1 - operand ? fate(AXIS_CONTRACTED, axis, NO_AXIS)
                                               : fate(AXIS_KEPT, axis, axis);
    default:
        return node.op == OP_DERIVATIVE && operand == 0 ? fate(AXIS_KEPT, axis, axis)
                                                        : fate(AXIS_UNREAD, axis, NO_AXIS);
    }
}

AxisMap axis_map(const Graph *g, Ref node, int operand) {
    Shape from = shape_of(g, operand_of(g, node, operand)), shape = shape_of(g, node);
    if (op_of(g, node) == OP_RESHAPE)
        return reshape_map(g, from, shape);
    AxisMap map = {from.rank};
    for (int axis = 0; axis < from.rank; axis++)
        map.axes[axis] = fate_of(node_at(g, node), operand, from, axis, shape);
    return map;
}

bool keeps_rows_apart(const Graph *g, Ref node) {
    for (int i = 0; i < operands_read(op_of(g, node)); i++) {
        AxisMap map = axis_map(g, node, i);
        for (int axis = 0; axis < map.rank; axis++) {
            AxisFate own = map.axes[axis];
            if (own.to == 0 && own.use != AXIS_BROADCAST && (axis || own.use != AXIS_KEPT))
                return false;
        }
    }
    return op_of(g, node) == OP_RESHAPE ? kept_axis(g, node, 0, 0) == 0
                                        : op_info[op_of(g, node)].arity > 0;
}

int kept_axis(const Graph *g, Ref node, int operand, int axis) {
    AxisMap map = axis_map(g, node, operand);
    return axis < map.rank && map.axes[axis].use == AXIS_KEPT ? map.axes[axis].to : NO_AXIS;
}

AxisSet axes_in_result(const AxisMap *map, AxisSet of_operand) {
    AxisSet found = 0;
    for (int axis = 0; axis < map->rank; axis++) {
        AxisFate own = map->axes[axis];
        if (!has_axis(of_operand, axis))
            continue;
        bool moves_whole = own.use == AXIS_KEPT || (own.use == AXIS_REGROUPED && own.into);
        if (!moves_whole || own.run & ~of_operand || (found & ~own.into) >> own.to)
            return 0;
        found |= own.into;
    }
    return found;
}

AxisSet axes_in_operand(const AxisMap *map, AxisSet of_result) {
    AxisSet found = 0;
    for (int axis = 0; axis < map->rank; axis++)
        found |= map->axes[axis].into & of_result ? axis_bit(axis) : 0;
    return axes_in_result(map, found) == of_result ? found : 0;
}

bool regroups(const Graph *g, Ref ref) {
    AxisMap map = axis_map(g, ref, 0);
    for (int axis = 0; axis < map.rank; axis++)
        if (map.axes[axis].use == AXIS_REGROUPED &&
            shape_of(g, operand_of(g, ref, 0)).dims[axis] != DIM_ONE)
            return true;
    for (int axis = 0; op_of(g, ref) == OP_RESHAPE && axis < shape_of(g, ref).rank; axis++)
        if (shape_of(g, ref).dims[axis] != DIM_ONE && !axes_in_operand(&map, axis_bit(axis)))
            return true;
    return false;
}
