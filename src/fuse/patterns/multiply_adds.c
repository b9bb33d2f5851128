/* Multiply-add: a sum or a difference that differentiation made takes in a product that nothing
 * else uses. What the user wrote is never contracted, so a * a - b * b is 0 if a equals b. */
#include "fuse/patterns/rows.h"

static Ref contract(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const int *users = context;
    Node node = node_at(g, ref);
    if ((node.op != OP_ADD && node.op != OP_SUB) || node.type != TYPE_REAL ||
        !is_derivative(g, ref))
        return NO_REF;
    for (int i = 1; i >= 0; i--) {
        Node product = node_at(g, operands[i]);
        if (product.op == OP_MUL && product.shape == node.shape && users[node.operands[i]] == 1)
            return pointwise(g,
                             node.op == OP_ADD ? OP_FMA
                             : i               ? OP_FNMA
                                               : OP_FMS,
                             product.operands[0], product.operands[1], operands[1 - i]);
    }
    return NO_REF;
}

int rewrite_multiply_adds(const Rewriting *work) {
    Graph *g = work->g;
    int *users = ARENA_NEW(&g->scratch, int, g->nodes.count);
    FOR_EACH (value, work->values)
        users[*value]++;
    FOR_EACH (ref, work->nodes)
        for (int i = 0; i < op_info[op_of(g, *ref)].arity; i++)
            users[operand_of(g, *ref, i)]++;
    return rewrite_matches(work, contract, users);
}
