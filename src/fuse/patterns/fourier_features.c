/* Fourier features: the sine and the cosine of (2^k pi) * t become sinpi and cospi of 2^k t, whose
 * range reduction is exact, short, and has no slow path for large angles. */
#include "fuse/patterns/rows.h"

#include <math.h>

enum { HAS_SINE = 1, HAS_COSINE = 2 };

static Ref in_half_turns(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const unsigned char *taken = context;
    Op op = op_of(g, ref);
    if ((op != OP_SIN && op != OP_COS) || op_of(g, operands[0]) != OP_MUL ||
        taken[operand_of(g, ref, 0)] != (HAS_SINE | HAS_COSINE))
        return NO_REF;
    for (int i = 0, exponent; i < 2; i++) {
        double factor;
        if (is_filled(g, operand_of(g, operands[0], i), &factor) &&
            frexp(fabs(factor), &exponent) == M_PI / 4)
            return unary(g, op == OP_SIN ? OP_SINPI : OP_COSPI,
                         scale(g, factor / M_PI, operand_of(g, operands[0], 1 - i)));
    }
    return NO_REF;
}

int rewrite_fourier_features(const Rewriting *work) {
    Graph *g = work->g;
    unsigned char *taken = ARENA_NEW(&g->scratch, unsigned char, g->nodes.count);
    FOR_EACH (ref, work->nodes) {
        Op op = op_of(g, *ref);
        taken[operand_of(g, *ref, 0)] |= op == OP_SIN ? HAS_SINE : op == OP_COS ? HAS_COSINE : 0;
    }
    return rewrite_matches(work, in_half_turns, taken);
}
