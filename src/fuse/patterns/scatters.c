/* Threads add the terms of a scatter in no fixed order, so reals are added as integers, whose sum
 * does not depend on it. A first pass finds each result's peak, the power of two at or below its
 * largest term. A second adds the terms in units of the peak, as digits in FIXED_POINT_BASE. */
#include "fuse/patterns/lowering.h"

#include <math.h>

static Ref sum_below(Graph *g, Ref peak, int digits, Shape shape) {
    Node node = {OP_SCATTER_FIXED,
                 .operands = {operand_of(g, peak, 0), operand_of(g, peak, 1), peak}};
    Ref sum = NO_REF;
    for (node.index = digits - 1; node.index >= 0; node.index--) {
        Ref digit = as_type(g, graph_node(g, node, shape_of(g, peak)), TYPE_REAL);
        sum = scale(g, 1.0 / FIXED_POINT_BASE, add_present(g, sum, reshape(g, digit, shape)));
    }
    peak = reshape(g, peak, shape);
    Ref is_finite = binary(g, OP_LESS, unary(g, OP_ABS, peak), constant(g, INFINITY));
    return choose(g, is_finite, mul(g, sum, peak), peak);
}

static bool adds_reals(const Graph *g, Ref ref) {
    return op_of(g, ref) == OP_SCATTER && type_of(g, ref) != TYPE_INTEGER;
}

/* A reshape of the sum moves onto what lies in memory, where it costs no launch. */
static Ref in_fixed_point(Graph *g, Ref ref, const Ref *operands, const void *digits) {
    Ref peak = NO_REF;
    if (adds_reals(g, ref))
        peak = graph_node(g, (Node){OP_SCATTER_PEAK, .operands = {operands[0], operands[1]}},
                          shape_of(g, ref));
    else if (op_of(g, ref) == OP_RESHAPE && adds_reals(g, operand_of(g, ref, 0)))
        peak = operand_of(g, operands[0], 2);
    return peak ? sum_below(g, peak, *(const int *)digits, shape_of(g, ref)) : NO_REF;
}

void lower_scatters(const Rewriting *work, jf_dtype dtype) {
    rewrite_matches(work, in_fixed_point, &(int){dtype == JF_F32 ? 1 : 2});
}
