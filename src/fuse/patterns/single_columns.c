/* A matmul of a derivative that is absent in all columns but one is that column times a row of the
 * matrix. So the derivative of x @ W along a column of x is a row of W. */
#include "fuse/patterns/rows.h"

#include "ir/autodiff/extremes.h"

static int64_t width_of(const Graph *g, Ref x) { return dim_length(g, shape_of(g, x).dims[1]); }

static Ref column_of(Graph *g, Ref x, int64_t column) {
    while (op_of(g, x) == OP_CONCAT && node_at(g, x).axis == 1) {
        int64_t split = width_of(g, operand_of(g, x, 0));
        x = operand_of(g, x, column >= split);
        column -= column >= split ? split : 0;
    }
    bool padded =
        op_of(g, x) == OP_PAD && node_at(g, x).axis == 1 && width_of(g, operand_of(g, x, 0)) == 1;
    return padded ? operand_of(g, x, 0) : slice_one(g, x, 1, column);
}

static Ref column_times_row(Graph *g, Ref ref, const Ref *operands, const void *context) {
    (void)context;
    if (op_of(g, ref) != OP_MATMUL || !is_derivative(g, ref) || shape_of(g, ref).rank != 2 ||
        present_columns(g, operands[0]) != 1)
        return NO_REF;
    int64_t k = 0;
    while (extremes_of(g, operands[0]).absent[k])
        k++;
    Ref column = column_of(g, operands[0], k), row = slice_one(g, operands[1], 0, k);
    double number;
    if (!is_filled(g, column, &number))
        return mul(g, column, row);
    return broadcast_for(g, scale(g, number, row), shape_of(g, ref), broadcast_owner(g, column));
}

int rewrite_single_columns(const Rewriting *work) {
    return rewrite_matches(work, column_times_row, NULL);
}
