/* Vectors and small matrices, one for each row. A matrix is taken apart into its entries, each a
 * column, so that all the work is pointwise and fuses with its neighbours. */
#include "api/builder.h"

#include "support/integer.h"

enum { MOST_EXPANDED = 4 /* rows of a determinant that is summed over minors */ };

/* Up to JF_MAX_SMALL_MATRIX rows. Each entry has the batch's axes, and a last one of length 1. */
typedef struct {
    int rows;
    Ref at[JF_MAX_SMALL_MATRIX][JF_MAX_SMALL_MATRIX];
    Ref right[JF_MAX_SMALL_MATRIX]; /* the rows of a system's right side, of any width */
} Matrix;

static Ref real_operand(Graph *g, const char *what, jf_value x) {
    return as_type(g, builder_operand(g, what, x), TYPE_REAL);
}

static Ref last_slice(Graph *g, Ref x, int64_t start, int64_t count) {
    return slice(g, x, shape_of(g, x).rank - 1, (Slice){start, start + count, 1});
}

static Ref drop_last_axis(Graph *g, Ref x) {
    return reshape(g, x, shape_without(shape_of(g, x), shape_of(g, x).rank - 1));
}

static Ref merge_last_axes(Graph *g, Ref x) {
    Shape shape = shape_of(g, x), merged = shape_without(shape, shape.rank - 1);
    merged.dims[merged.rank - 1] = shape_span(g, shape, shape.rank - 2, shape.rank);
    return reshape(g, x, merged);
}

/* a * b - c * d */
static Ref difference_of_products(Graph *g, Ref a, Ref b, Ref c, Ref d) {
    Ref first = mul(g, a, b);
    return sub(g, first, mul(g, c, d));
}

/* ---- Vectors ---- */

jf_value jf_vecdot(jf_graph *g, jf_value a, jf_value b, int axis) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref sides[2];
    Dim lengths[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = real_operand(g, "vecdot", i ? b : a);
        Shape shape = shape_of(g, sides[i]);
        int along = shape_axis(g, "vecdot", shape, axis), order[JF_MAX_RANK] = {0};
        for (int k = 0; k < shape.rank; k++)
            order[k] = k + 1 == shape.rank ? along : k + (k >= along);
        lengths[i] = shape.dims[along];
        sides[i] = transpose(g, sides[i], order);
    }
    Shape left = shape_of(g, sides[0]), right = shape_of(g, sides[1]);
    if (!dims_may_match(g, lengths[0], lengths[1]))
        graph_fail(g, JF_ERROR_SHAPE, "vecdot: the vectors of %s and %s differ in length",
                   shape_text(g, left, NULL).chars, shape_text(g, right, NULL).chars);
    int last = shape_broadcast_strictly(g, "vecdot", left, right).rank - 1;
    return builder_leave(g, reduce(g, OP_SUM, mul(g, sides[0], sides[1]), 1U << last));
}

jf_value jf_cross(jf_graph *g, jf_value a, jf_value b) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref left = real_operand(g, "cross", a), right = real_operand(g, "cross", b), u[3], v[3];
    int64_t length = jf_length(g, a, -1);
    if ((length != 2 && length != 3) || jf_length(g, b, -1) != length)
        graph_fail(g, JF_ERROR_SHAPE, "cross: the last axes of %s and %s must both be 3, or 2",
                   shape_text(g, shape_of(g, left), NULL).chars,
                   shape_text(g, shape_of(g, right), NULL).chars);
    int last = shape_broadcast_strictly(g, "cross", shape_of(g, left), shape_of(g, right)).rank - 1;
    for (int i = 0; i < length; i++) {
        u[i] = last_slice(g, left, i, 1);
        v[i] = last_slice(g, right, i, 1);
    }
    Ref z = difference_of_products(g, u[0], v[1], u[1], v[0]);
    if (length == 2)
        return builder_leave(g, drop_last_axis(g, z));
    Ref x = difference_of_products(g, u[1], v[2], u[2], v[1]);
    Ref y = difference_of_products(g, u[2], v[0], u[0], v[2]);
    return builder_leave(g, concat(g, concat(g, x, y, last), z, last));
}

/* ---- Matrices ---- */

static Shape matrix_shape(Graph *g, const char *what, Ref x) {
    Shape shape = shape_of(g, x);
    if (shape.rank < 2)
        graph_fail(g, JF_ERROR_SHAPE, "%s: %s holds no matrix", what,
                   shape_text(g, shape, NULL).chars);
    return shape_matrix(shape.dims[shape.rank - 2], shape.dims[shape.rank - 1]);
}

jf_value jf_trace(jf_graph *g, jf_value x, int64_t offset) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = real_operand(g, "trace", x);
    Shape matrix = matrix_shape(g, "trace", source);
    int rank = shape_of(g, source).rank;
    if (rank == 2 && matrix.dims[0] != matrix.dims[1] && dim_length(g, matrix.dims[0]) < 0 &&
        dim_length(g, matrix.dims[1]) >= 0)
        graph_fail(g, JF_ERROR_SHAPE, "trace: %s is rows of vectors; reshape each to a matrix",
                   shape_text(g, matrix, NULL).chars);
    Ref mask = diagonal_mask(g, matrix, offset);
    return builder_leave(
        g, reduce(g, OP_SUM, choose(g, mask, source, constant(g, 0)), 3U << (rank - 2)));
}

static Matrix take_apart(Graph *g, const char *what, Ref x) {
    Shape matrix = matrix_shape(g, what, x);
    int64_t rows = dim_length(g, matrix.dims[0]);
    if (rows < 1 || matrix.dims[0] != matrix.dims[1])
        graph_fail(g, JF_ERROR_SHAPE, "%s: the last two axes of %s must be equal, and fixed", what,
                   shape_text(g, shape_of(g, x), NULL).chars);
    if (rows > JF_MAX_SMALL_MATRIX)
        graph_fail(g, JF_ERROR_LIMIT, "%s: the matrices of %s have more than %d rows", what,
                   shape_text(g, shape_of(g, x), NULL).chars, JF_MAX_SMALL_MATRIX);
    Matrix m = {(int)rows};
    x = merge_last_axes(g, x);
    for (int i = 0; i < rows * rows; i++)
        m.at[i / rows][i % rows] = last_slice(g, x, i, 1);
    return m;
}

static void swap_where(Graph *g, Ref condition, Ref *a, Ref *b) {
    Ref first = choose(g, condition, *b, *a);
    *b = choose(g, condition, *a, *b);
    *a = first;
}

/* Brings the largest entry of column `k` onto the diagonal. Each exchange flips `*sign`. */
static void pivot(Graph *g, Matrix *m, int k, Ref *sign) {
    for (int row = k + 1; row < m->rows; row++) {
        Ref size = unary(g, OP_ABS, m->at[k][k]);
        Ref larger = binary(g, OP_LESS, size, unary(g, OP_ABS, m->at[row][k]));
        for (int column = k; column < m->rows; column++)
            swap_where(g, larger, &m->at[k][column], &m->at[row][column]);
        if (m->right[k] != NO_REF)
            swap_where(g, larger, &m->right[k], &m->right[row]);
        *sign = choose(g, larger, unary(g, OP_NEG, *sign), *sign);
    }
}

/* Makes the matrix upper triangular, and returns the sign of the rows' permutation. */
static Ref eliminate(Graph *g, Matrix *m) {
    Ref one = constant(g, 1), sign = one;
    for (int k = 0; k + 1 < m->rows; k++) {
        pivot(g, m, k, &sign);
        Ref divisor = choose(g, m->at[k][k], m->at[k][k], one); /* under a 0 there are only zeros */
        for (int row = k + 1; row < m->rows; row++) {
            Ref factor = divide(g, m->at[row][k], divisor);
            for (int column = k + 1; column < m->rows; column++)
                m->at[row][column] = sub(g, m->at[row][column], mul(g, factor, m->at[k][column]));
            if (m->right[k] != NO_REF)
                m->right[row] = sub(g, m->right[row], mul(g, factor, m->right[k]));
        }
    }
    return sign;
}

/* A polynomial, so its derivatives hold at singular matrices too. The minor of a set of columns
 * takes as many of the first rows. */
static Ref expand_minors(Graph *g, const Matrix *m) {
    Ref minors[1 << MOST_EXPANDED] = {constant(g, 1)};
    for (unsigned set = 1; set < 1U << m->rows; set++) {
        int row = __builtin_popcount(set) - 1;
        for (int column = m->rows - 1, seen = 0; column >= 0; column--) {
            if (!(set >> column & 1))
                continue;
            Ref term = mul(g, m->at[row][column], minors[set & ~(1U << column)]);
            minors[set] =
                seen++ % 2 ? sub(g, minors[set], term) : add_present(g, minors[set], term);
        }
    }
    return minors[(1 << m->rows) - 1];
}

jf_value jf_det(jf_graph *g, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    Matrix m = take_apart(g, "det", real_operand(g, "det", x));
    Ref result = m.rows <= MOST_EXPANDED ? expand_minors(g, &m) : eliminate(g, &m);
    for (int k = 0; m.rows > MOST_EXPANDED && k < m.rows; k++)
        result = mul(g, result, m.at[k][k]);
    return builder_leave(g, drop_last_axis(g, result));
}

/* For a right side of matrices. */
static Ref solve(Graph *g, const char *what, Ref a, Ref b) {
    Matrix m = take_apart(g, what, a);
    Shape left = shape_of(g, a), right = shape_of(g, b), sides = matrix_shape(g, what, b);
    int64_t width = dim_length(g, sides.dims[1]);
    if (dim_length(g, sides.dims[0]) != m.rows || width < 1)
        graph_fail(g, JF_ERROR_SHAPE, "%s: %s is no right side for %s", what,
                   shape_text(g, right, NULL).chars, shape_text(g, left, NULL).chars);
    left.dims[left.rank - 1] = DIM_ONE;
    Shape shape = shape_broadcast_strictly(g, what, left, right);
    b = merge_last_axes(g, b);
    for (int row = 0; row < m.rows; row++)
        m.right[row] = last_slice(g, b, row * width, width);
    eliminate(g, &m);
    for (int row = m.rows - 1; row >= 0; row--) {
        for (int column = row + 1; column < m.rows; column++)
            m.right[row] = sub(g, m.right[row], mul(g, m.at[row][column], m.right[column]));
        m.right[row] = divide(g, m.right[row], m.at[row][row]);
    }
    Ref result = m.right[0];
    for (int row = 1; row < m.rows; row++)
        result = concat(g, result, m.right[row], shape.rank - 2);
    return reshape(g, result, shape);
}

jf_value jf_inv(jf_graph *g, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = real_operand(g, "inv", x);
    return builder_leave(
        g, solve(g, "inv", source, diagonal_mask(g, matrix_shape(g, "inv", source), 0)));
}

jf_value jf_solve(jf_graph *g, jf_value a, jf_value b) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref left = real_operand(g, "solve", a), right = real_operand(g, "solve", b);
    Shape shape = shape_of(g, right);
    if (shape.rank != 1 && shape.rank != shape_of(g, left).rank - 1)
        return builder_leave(g, solve(g, "solve", left, right));
    right = reshape(g, right, shape_with(g, shape, shape.rank, DIM_ONE));
    return builder_leave(g, drop_last_axis(g, solve(g, "solve", left, right)));
}
