#include "ir/passes.h"

#include "ir/build.h"
#include "support/integer.h"

#include <math.h>

enum { HIGHEST_EXPANDED_POWER = 16, MOST_ELEMENTS_PER_SMALL_MATMUL = 512, LONGEST_SMALL_SIDE = 8 };

/* Each rule returns NO_REF if it does not apply. Its result is broadcast to the node's shape. */
typedef Ref (*Rule)(Graph *g, Node node, const Ref *operands);

static Ref drop_marker(Graph *g, Node node, const Ref *operands) {
    (void)g;
    return node.op == OP_DERIVATIVE || node.op == OP_STOP_GRADIENT ? operands[0] : NO_REF;
}

static Ref mean_as_sum(Graph *g, Node node, const Ref *operands) {
    if (node.op != OP_MEAN)
        return NO_REF;
    Ref sum = reduce(g, OP_SUM, operands[0], (unsigned)node.index);
    return divide(g, sum, reduced_count(g, shape_of(g, operands[0]), (unsigned)node.index));
}

static Ref power_as_products(Graph *g, Node node, const Ref *operands) {
    double exponent;
    if (node.op != OP_POW || !is_filled(g, operands[1], &exponent))
        return NO_REF;
    if (exponent == 0.5)
        return unary(g, OP_SQRT, operands[0]);
    if (exponent != floor(exponent) || fabs(exponent) > HIGHEST_EXPANDED_POWER)
        return NO_REF;
    Ref result = constant(g, 1), square = operands[0];
    for (int bits = (int)fabs(exponent); bits; bits /= 2, square = mul(g, square, square))
        if (bits % 2)
            result = mul(g, result, square);
    return exponent < 0 ? divide(g, constant(g, 1), result) : result;
}

/* Computes on what was broadcast, so that work on scalars and weights is not done for each row. */
static Ref broadcast_last(Graph *g, Node node, const Ref *operands) {
    if (!op_is_pointwise(node.op))
        return NO_REF;
    Ref bare[3] = {NO_REF};
    Shape shape = g->shapes.items[node.shape];
    for (int i = 0; i < op_info[node.op].arity; i++) {
        bare[i] =
            op_of(g, operands[i]) == OP_BROADCAST ? operand_of(g, operands[i], 0) : operands[i];
        /* Two views of one named size, as in a table of differences, may only meet in full. */
        Shape own = shape_of(g, bare[i]);
        for (int axis = 0; bare[i] != operands[i] && axis < own.rank; axis++)
            if (dim_length(g, own.dims[axis]) < 0 && axis + shape.rank - own.rank > 0)
                bare[i] = operands[i];
    }
    return pointwise(g, node.op, bare[0], bare[1], bare[2]);
}

/* A stack of small matrices, one pair a row, is a sum of products like any other row-local work. */
static Ref small_matmuls_as_sums(Graph *g, Node node, const Ref *operands) {
    Shape shape = g->shapes.items[node.shape];
    if (node.op != OP_MATMUL || shape.rank < 3 || shape.rank == JF_MAX_RANK)
        return NO_REF;
    Shape left = shape_of(g, operands[0]), right = shape_of(g, operands[1]);
    int last = shape.rank - 1;
    Shape terms = shape_with(g, left, shape.rank, shape.dims[last]);
    int64_t count = dim_length(g, shape_span(g, terms, 1, terms.rank));
    bool has_small_sides = !is_parameter_view(g, operands[0]) && !is_parameter_view(g, operands[1]);
    for (int axis = last - 1; axis < terms.rank; axis++)
        has_small_sides &= dim_length(g, terms.dims[axis]) >= 0 &&
                           dim_length(g, terms.dims[axis]) <= LONGEST_SMALL_SIDE;
    if (!has_small_sides && (count < 0 || count > MOST_ELEMENTS_PER_SMALL_MATMUL))
        return NO_REF;
    Ref columns = reshape(g, operands[0], shape_with(g, left, shape.rank, DIM_ONE));
    Ref rows = reshape(g, operands[1], shape_with(g, right, last - 1, DIM_ONE));
    return reduce(g, OP_SUM, mul(g, columns, rows), 1U << last);
}

static Ref simplify_node(Graph *g, Ref ref, const Ref *operands, const void *context) {
    (void)context;
    static const Rule rules[] = {drop_marker, mean_as_sum, power_as_products, broadcast_last,
                                 small_matmuls_as_sums};
    for (int i = 0; i < COUNT_OF(rules); i++) {
        Ref simpler = rules[i](g, node_at(g, ref), operands);
        if (simpler != NO_REF)
            return broadcast_result(g, simpler, shape_of(g, ref), operands);
    }
    return rebuild(g, ref, operands);
}

void simplify(Graph *g, Ref *values, int count) {
    rewrite_all(g, values, count, simplify_node, NULL);
}
