/* Does with reals what needs no more than f32's digits, since only reals fuse with everything. */
#include "fuse/patterns/lowering.h"

#include <math.h>

/* Work on a named size is taken to be small if it would be for this length. Beyond EXACT_IN_F32 it
 * is rounded, so it serves only where it becomes a real anyway. */
static const double TYPICAL_LENGTH = 1 << 13;

/* An integer as reals compute it. */
typedef struct {
    Ref value;    /* NO_REF if they cannot */
    double bound; /* of its size; EXACT_IN_F32 if it is any real that is whole */
    bool is_exact;
} Twin;

static Twin twin_of_leaf(Graph *g, Ref ref) {
    Node node = node_at(g, ref);
    if (node.op == OP_VARIABLE)
        return (Twin){0};
    int64_t length = dim_length(g, node.op == OP_SIZE ? (Dim)node.index : shape_of(g, ref).dims[0]);
    return (Twin){as_type(g, ref, TYPE_REAL),
                  node.op == OP_CONST ? fabs(node.number)
                  : length < 0        ? TYPICAL_LENGTH
                                      : (double)length,
                  node.op == OP_CONST || length >= 0 || node.axis};
}

static Twin twin_of(Graph *g, Ref ref, const Ref *operands, const Twin *twins) {
    Node node = node_at(g, ref);
    if (op_info[node.op].arity == 0)
        return twin_of_leaf(g, ref);
    if (node.op == OP_TO_INTEGER)
        return (Twin){unary(g, OP_WHOLE_PART, operands[0]), EXACT_IN_F32, true};
    Signature signature = op_info[node.op].signature;
    if (op_is_indexed(node.op) || node.op == OP_RECURRENCE || signature == ON_INTEGERS)
        return (Twin){0};
    Twin own = {.bound = node.op == OP_MUL, .is_exact = true};
    Ref reals[3] = {operands[0]};
    for (int i = node.op == OP_WHERE; i < op_info[node.op].arity; i++) {
        Twin from = twins[node.operands[i]];
        if ((reals[i] = from.value) == NO_REF)
            return (Twin){0};
        own.is_exact &= from.is_exact;
        own.bound = node.op == OP_MUL                        ? own.bound * from.bound
                    : node.op == OP_ADD || node.op == OP_SUB ? own.bound + from.bound
                                                             : fmax(own.bound, from.bound);
    }
    own.value = rebuild(g, ref, reals);
    return own;
}

static Ref unbroadcast(const Graph *g, Ref x) {
    return op_of(g, x) == OP_BROADCAST ? operand_of(g, x, 0) : x;
}

static Ref compare_limbs(Graph *g, Op op, Ref a, Ref b) {
    Ref result = NO_REF;
    for (int limb = INTEGER_LIMBS - 1; limb >= 0; limb--) {
        Ref left = integer_limb(g, a, limb), right = integer_limb(g, b, limb),
            own = binary(g, op, left, right);
        result = result ? choose(g, binary(g, OP_EQUAL, left, right), result, own) : own;
    }
    return result;
}

/* A table of comparisons, as of labels with classes, is made of reals so that it is never stored.
 * Rounding keeps the order between any integer and a small one, and two counters along different
 * axes cannot both be long. */
static Ref compare(Graph *g, Ref ref, const Ref *operands, const Twin *twins) {
    Node node = node_at(g, ref);
    Twin a = twins[node.operands[0]], b = twins[node.operands[1]];
    Ref left = unbroadcast(g, operands[0]), right = unbroadcast(g, operands[1]);
    bool is_table = node_at(g, left).shape != node.shape && node_at(g, right).shape != node.shape;
    if (a.value && b.value && (is_table || (a.is_exact && b.is_exact)))
        return binary(g, node.op, a.value, b.value);
    if (!is_table)
        return NO_REF;
    bool has_small =
        (a.is_exact && a.bound < EXACT_IN_F32) || (b.is_exact && b.bound < EXACT_IN_F32);
    return has_small ? binary(g, node.op, a.value ? a.value : as_type(g, left, TYPE_REAL),
                              b.value ? b.value : as_type(g, right, TYPE_REAL))
                     : compare_limbs(g, node.op, left, right);
}

static Ref number_by_reals(Graph *g, Ref ref, const Ref *operands, Twin rows) {
    Node node = node_at(g, ref);
    int64_t count = dim_length(g, shape_of(g, node.op == OP_TAKE ? operands[0] : ref).dims[0]);
    bool is_short = node.index || (count >= 0 && count <= EXACT_IN_F32);
    if (rows.value && (rows.is_exact || is_short))
        return rebuild(g, ref, (Ref[]){operands[0], rows.value, NO_REF});

    /* Storing one real for each row lets the gather itself be inlined. */
    bool pays = is_short && node.op == OP_TAKE && type_of(g, ref) != TYPE_INTEGER;
    return pays ? rebuild(g, ref, (Ref[]){operands[0], as_type(g, operands[1], TYPE_REAL), NO_REF})
                : NO_REF;
}

static Ref use_twins(Graph *g, Ref ref, const Ref *operands, const void *context) {
    Twin *twins = *(Twin *const *)context;
    Node node = node_at(g, ref);
    if (node.type == TYPE_INTEGER) {
        Twin own = twin_of(g, ref, operands, twins);
        twins[ref] = own.bound <= EXACT_IN_F32 ? own : (Twin){0};
    }
    if (op_is_indexed(node.op))
        return number_by_reals(g, ref, operands, twins[node.operands[1]]);
    if (op_info[node.op].signature == COMPARES && type_of(g, operands[0]) == TYPE_INTEGER)
        return compare(g, ref, operands, twins);
    return node.op == OP_TO_REAL ? twins[node.operands[0]].value : NO_REF;
}

void lower_integers(const Rewriting *work) {
    Twin *twins = ARENA_NEW(&work->g->scratch, Twin, work->g->nodes.count);
    rewrite_matches(work, use_twins, (const void *)&twins);
}
