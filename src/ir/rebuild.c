#include "ir/build.h"

Ref rebuild(Graph *g, Ref ref, const Ref *operands) {
    Node node = node_at(g, ref);
    Shape shape = shape_of(g, ref);
    if (op_is_pointwise(node.op))
        return broadcast(g, pointwise(g, node.op, operands[0], operands[1], operands[2]), shape);
    if (node.op == OP_BROADCAST)
        return broadcast_for(g, operands[0], shape, broadcast_owner(g, ref));
    if (node.op == OP_RESHAPE)
        return reshape(g, operands[0], shape);
    if (node.op == OP_TRANSPOSE) {
        int order[JF_MAX_RANK] = {0};
        for (int axis = 0; axis < shape.rank; axis++)
            order[axis] = transposed_axis(node, axis);
        return transpose(g, operands[0], order);
    }
    for (int i = 0; i < op_info[node.op].arity; i++)
        node.operands[i] = operands[i];
    return graph_node(g, node, shape);
}

bool rewrite_all(Graph *g, Ref *values, int count, Rewrite rewrite, const void *context) {
    RefList order = graph_ancestors(g, values, count, false);
    Ref *rewritten = ARENA_NEW(&g->scratch, Ref, order.count);
    for (int at = 0; at < order.count; at++) {
        Ref ref = order.items[at], operands[3] = {NO_REF};
        for (int i = 0; i < op_info[op_of(g, ref)].arity; i++) {
            int position = ref_position(order, operand_of(g, ref, i));
            operands[i] = position < 0 ? operand_of(g, ref, i) : rewritten[position];
        }
        bool deriving = set_deriving(g, is_derivative(g, ref));
        rewritten[at] = rewrite(g, ref, operands, context);
        set_deriving(g, deriving);
        graph_inherit_label(g, rewritten[at], ref);
    }
    bool changed = false;
    for (int i = 0; i < count; i++) {
        Ref replacement = rewritten[ref_position(order, values[i])];
        changed |= replacement != values[i];
        values[i] = replacement;
    }
    return changed;
}
