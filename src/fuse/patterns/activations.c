/* An activation with its derivatives.
 *
 * The slope of tanh or of the sigmoid is accurate in the tails only as a function of the operand.
 * A matmul adds small terms to large ones, so in a network 1 - h * h or h - h * h is as good. That
 * saves an exponential, and the backward pass then needs only h and its derivatives. */
#include "fuse/patterns/rows.h"

/* By node: whether it leads to a matmul that the user wrote, even one that no output needs. */
static const bool *find_layer_inputs(Graph *g) {
    bool *feeds = ARENA_NEW(&g->scratch, bool, g->nodes.count);
    for (Ref ref = g->nodes.count - 1; ref > NO_REF; ref--) {
        Node node = node_at(g, ref);
        Shape left = shape_of(g, node.operands[0]);
        bool sums = node.op == OP_MATMUL && left.dims[left.rank - 1] != DIM_ONE;
        bool passes = sums || (feeds[ref] && !op_is_reduction(node.op));
        for (int i = 0; passes && !is_derivative(g, ref) && i < op_info[node.op].arity; i++)
            feeds[node.operands[i]] = true;
    }
    return feeds;
}

static Ref from_result(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const bool *feeds = context;
    if (op_of(g, ref) != OP_SURROGATE)
        return NO_REF;
    Ref square = operand_of(g, operand_of(g, ref, 1), 1), h = operand_of(g, square, 0);
    return feeds[h] || feeds[g->notes.items[h].replaces] ? operands[1] : NO_REF;
}

static Ref from_operand(Graph *g, Ref ref, const Ref *operands, const void *context) {
    (void)context;
    return op_of(g, ref) == OP_SURROGATE ? operands[0] : NO_REF;
}

int rewrite_activations(const Rewriting *work) {
    int matches = rewrite_matches(work, from_result, find_layer_inputs(work->g));
    rewrite_matches(work, from_operand, NULL);
    return matches;
}
