#include "ir/passes.h"

#include "ir/build.h"
#include "ir/roles.h"

/* ---- The two forms of a value: its own, and the flat one, [points, the other axes] ---- */

/* Where an axis goes when those of the points are moved to the front. */
static int moved_axis(int axis, AxisSet points) {
    int before = __builtin_popcount(points & (axis_bit(axis) - 1));
    return has_axis(points, axis) ? before : axis - before + __builtin_popcount(points);
}

static int flat_axis(int axis, AxisSet points) {
    return has_axis(points, axis) ? 0 : moved_axis(axis, points) - __builtin_popcount(points) + 1;
}

static Dim point_count(Graph *g, Shape shape, AxisSet points) {
    Dim count = DIM_ONE;
    for (int axis = 0; axis < shape.rank; axis++)
        count = has_axis(points, axis) ? dim_product(g, count, shape.dims[axis]) : count;
    return count;
}

static Shape without_points(Shape shape, AxisSet points) {
    for (int axis = shape.rank - 1; axis >= 0; axis--)
        shape = has_axis(points, axis) ? shape_without(shape, axis) : shape;
    return shape;
}

static Shape flat_shape(Graph *g, Shape shape, AxisSet points) {
    Dim count = point_count(g, shape, points);
    return shape_with(g, without_points(shape, points), 0, count == DIM_ONE ? dim_lone(g) : count);
}

static bool is_flat(const Graph *g, Ref x, AxisSet points) {
    return !points || (points == 1 && shape_of(g, x).dims[0] != DIM_ONE);
}

static Ref flatten(Graph *g, Ref x, AxisSet points) {
    Shape shape = shape_of(g, x), flat = flat_shape(g, shape, points);
    int order[JF_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        order[moved_axis(axis, points)] = axis;
    x = transpose(g, x, order);
    /* reshape() would keep both, since it cannot tell that a lone row is one. */
    bool undoes = op_of(g, x) == OP_RESHAPE && shapes_equal(shape_of(g, operand_of(g, x, 0)), flat);
    return undoes ? operand_of(g, x, 0) : reshape(g, x, flat);
}

static Ref unflatten(Graph *g, Ref flat, Shape shape, AxisSet points) {
    Shape moved = shape;
    int order[JF_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        order[axis] = moved_axis(axis, points);
        moved.dims[order[axis]] = shape.dims[axis];
    }
    return transpose(g, reshape(g, flat, moved), order);
}

/* What broadcasts to the flat form of `shape` as `x` does to `shape`. */
static Ref flatten_broadcast(Graph *g, Ref x, Shape shape, AxisSet points) {
    Shape own = shape_of(g, x);
    if (point_count(g, shape, points) == DIM_ONE && own.rank == shape.rank)
        return flatten(g, x, points);
    while (own.rank < shape.rank)
        own = shape_with(g, own, 0, DIM_ONE);
    if (point_count(g, own, points) == DIM_ONE) { /* the same at all points */
        own = without_points(own, points);
        while (own.rank > 0 && own.dims[0] == DIM_ONE)
            own = shape_without(own, 0);
        return reshape(g, x, own);
    }
    for (int axis = 0; axis < shape.rank; axis++)
        own.dims[axis] = has_axis(points, axis) ? shape.dims[axis] : own.dims[axis];
    return flatten(g, broadcast(g, x, own), points);
}

/* ---- Operations in the flat form ---- */

static Ref flat_pointwise(Graph *g, Ref y, const Ref *operands, AxisSet points) {
    Node node = node_at(g, y);
    Ref flat[3] = {NO_REF};
    for (int i = 0; i < op_info[node.op].arity; i++)
        flat[i] = flatten_broadcast(g, operands[i], shape_of(g, y), points);
    Ref result =
        node.op == OP_BROADCAST ? flat[0] : pointwise(g, node.op, flat[0], flat[1], flat[2]);
    return broadcast_for(g, result, flat_shape(g, shape_of(g, y), points), broadcast_owner(g, y));
}

static Ref flat_reduction(Graph *g, Node node, Ref operand, AxisSet from) {
    AxisSet axes = 0;
    for (int axis = 0; axis < JF_MAX_RANK; axis++)
        axes |= has_axis((AxisSet)node.index, axis) ? axis_bit(flat_axis(axis, from)) : 0;
    return reduce(g, node.op, flatten(g, operand, from), axes);
}

/* `to` are the points of `y`, and `from` those of the operand that passes them on. */
static Ref flat_operation(Graph *g, Ref y, const Ref *operands, AxisSet to, AxisSet from) {
    Node node = node_at(g, y);
    Shape shape = flat_shape(g, shape_of(g, y), to);
    if (op_is_pointwise(node.op) || node.op == OP_BROADCAST)
        return flat_pointwise(g, y, operands, to);
    if (op_is_reduction(node.op))
        return flat_reduction(g, node, operands[0], from);
    switch (node.op) {
    case OP_DERIVATIVE:
    case OP_RESHAPE:
        return reshape(g, flatten(g, operands[0], from), shape);
    case OP_TRANSPOSE: {
        int order[JF_MAX_RANK] = {0};
        for (int axis = 0; axis < shape_of(g, y).rank; axis++)
            order[flat_axis(axis, to)] = flat_axis(transposed_axis(node, axis), from);
        return transpose(g, flatten(g, operands[0], from), order);
    }
    case OP_MATMUL:
        return to == 1 ? matmul(g, flatten(g, operands[0], from), operands[1])
                       : matmul(g, flatten(g, operands[1], from), swap_last_axes(g, operands[0]));
    default:
        for (int i = 0; i < op_info[node.op].arity; i++)
            node.operands[i] = flatten(g, operands[i], from);
        node.axis = flat_axis(node.axis, to);
        return graph_node(g, node, shape);
    }
}

/* Only the points of networks are moved, and not from behind their groups. */
static AxisSet movable_points(Labels labels, Ref ref) {
    Roles roles = roles_of(labels, ref);
    return roles.multiplied && !roles.groups ? roles.points : 0;
}

static Ref move_points(Graph *g, Ref ref, const Ref *operands, const void *context) {
    Labels labels = *(const Labels *)context;
    Node node = node_at(g, ref);
    Shape shape = shape_of(g, ref);
    if (op_is_indexed(node.op) || node.op == OP_RECURRENCE ||
        (node.op == OP_MATMUL && shape.rank > 2))
        return rebuild(g, ref, operands);
    if (contracts_points(g, labels, ref))
        return matmul(g, swap_last_axes(g, flatten(g, operands[0], axis_bit(1))),
                      flatten(g, operands[1], axis_bit(0)));
    AxisSet to = movable_points(labels, ref), from = movable_points(labels, node.operands[0]);
    if (op_is_reduction(node.op) && !is_flat(g, operands[0], from) && !(from & ~node.index))
        return reshape(g, flat_reduction(g, node, operands[0], from), shape);

    for (int i = 0; to && i < operands_read(node.op); i++) {
        AxisMap map = axis_map(g, ref, i);
        from = axes_in_operand(&map, to);
        if (!from && node.op != OP_BROADCAST)
            continue;
        if (is_flat(g, ref, to) && is_flat(g, operands[i], from))
            break;
        Ref flat = flat_operation(g, ref, operands, to, from);
        graph_inherit_label(g, flat, ref);
        return unflatten(g, flat, shape, to);
    }
    return rebuild(g, ref, operands);
}

void put_rows_first(Graph *g, Ref *values, int count) {
    Labels labels = label_axes(&g->scratch, g, graph_ancestors(g, values, count, false));
    bool any = false;
    FOR_EACH (ref, labels.nodes)
        any |= op_of(g, *ref) != OP_TRANSPOSE && !is_flat(g, *ref, movable_points(labels, *ref));
    if (any)
        rewrite_all(g, values, count, move_points, &labels);
}
