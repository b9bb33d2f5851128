/* Multiply-add: a sum or a difference takes in a product that nothing else uses, if differentiation
 * made it or it is an inner step of Horner's scheme. Whatever else the user wrote is rounded as
 * written, so a * a - b * b is 0 if a equals b. */
#include "fuse/patterns/rows.h"

static bool is_sum(Node node) {
    return (node.op == OP_ADD || node.op == OP_SUB) && node.type == TYPE_REAL;
}

static bool adds_constant(const Graph *g, Node node) {
    return is_sum(node) &&
           (op_of(g, node.operands[0]) == OP_CONST || op_of(g, node.operands[1]) == OP_CONST);
}

/* Whether `sum` is the a z + b of (a z + b) z + c, with constants b and c. */
static bool is_horner_step(const Graph *g, const Ref *user, Ref sum, Node product) {
    Ref next = user[sum];
    if (next == SEVERAL_USERS || op_of(g, next) != OP_MUL || user[next] == SEVERAL_USERS)
        return false;
    Ref z = operand_of(g, next, operand_of(g, next, 0) == sum);
    return (product.operands[0] == z || product.operands[1] == z) &&
           adds_constant(g, node_at(g, sum)) && adds_constant(g, node_at(g, user[next]));
}

static Ref contract(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const Ref *user = context;
    Node node = node_at(g, ref);
    for (int i = 1; i >= 0 && is_sum(node); i--) {
        Node product = node_at(g, operands[i]);
        if (product.op == OP_MUL && product.shape == node.shape && user[node.operands[i]] == ref &&
            (is_derivative(g, ref) || is_horner_step(g, user, ref, node_at(g, node.operands[i]))))
            return pointwise(g,
                             node.op == OP_ADD ? OP_FMA
                             : i               ? OP_FNMA
                                               : OP_FMS,
                             product.operands[0], product.operands[1], operands[1 - i]);
    }
    return NO_REF;
}

int rewrite_multiply_adds(const Rewriting *work) {
    return rewrite_matches(work, contract, find_only_users(work));
}
