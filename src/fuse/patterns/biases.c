/* Bias + activation: a bias that is added to a matmul becomes the start of its sum, so it costs no
 * addition of its own, and the activation takes the sum as it comes. */
#include "fuse/patterns/rows.h"

static bool is_row_vector(const Graph *g, Ref x) {
    Shape shape = shape_of(g, x);
    return shape.rank == 1 || (shape.rank == 2 && shape.dims[0] == DIM_ONE);
}

static Ref start_from_bias(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const Ref *user = context;
    Node node = node_at(g, ref);
    for (int i = 0; node.op == OP_ADD && i < 2; i++)
        if (op_of(g, operands[i]) == OP_MATMUL && user[node.operands[i]] == ref &&
            node_at(g, operands[i]).shape == node.shape && is_row_vector(g, operands[1 - i]) &&
            op_of(g, operands[1 - i]) != OP_MATMUL)
            return binary(g, OP_ADD_BIAS, operands[i], operands[1 - i]);
    return NO_REF;
}

int rewrite_biases(const Rewriting *work) {
    return rewrite_matches(work, start_from_bias, find_only_users(work));
}
