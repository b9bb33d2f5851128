/* Matmuls of a table of pairs.
 *
 * A table such as exp(-r2) has an entry for each pair of rows of far smaller arrays. Reductions can
 * compute its entries as they go, while a matmul needs them stored. So where nothing else needs a
 * table whole, its matmuls by a few columns, and the dot products that it is made of, become
 * products and sums. */
#include "fuse/patterns/rows.h"

#include "ir/axes.h"
#include "support/integer.h"

enum {
    MOST_COLUMNS = 8,   /* of the matrix that a table is multiplied by */
    MOST_TERMS = 64,    /* of a dot product or a distance in each entry */
    SHORTEST_SIDE = 65, /* of a table */
    WIDEST_LAYER = 1024
};

/* By node. */
typedef struct {
    AxisSet with[JF_MAX_RANK]; /* by long axis: those along which one source varies as well */
    bool has_weights;          /* a source is a parameter as wide as a layer may be */
    bool has_distances;        /* its entries have passed a sum */
    bool is_needed_whole;
} Pairing;

typedef struct {
    Graph *g;
    Pairing *of;
    bool *is_table_shape; /* by shape: a table that the user wrote has it */
} Tables;

static bool is_at_most(const Graph *g, Dim dim, int64_t limit) {
    return dim_length(g, dim) >= 0 && dim_length(g, dim) <= limit;
}

static AxisSet axes_beyond(const Graph *g, Ref ref, int64_t limit) {
    AxisSet set = 0;
    for (int axis = 0; axis < shape_of(g, ref).rank; axis++)
        set |= is_at_most(g, shape_of(g, ref).dims[axis], limit) ? 0 : axis_bit(axis);
    return set;
}

static AxisSet sides_of(const Graph *g, Ref ref) { return axes_beyond(g, ref, SHORTEST_SIDE - 1); }

/* Whether a value varies along two axes that no source of it has both of. */
static bool pairs_rows(const Pairing *own) {
    AxisSet varying = 0;
    bool apart = false;
    for (int axis = 0; axis < JF_MAX_RANK; axis++)
        varying |= own->with[axis];
    for (int axis = 0; axis < JF_MAX_RANK; axis++)
        apart |= own->with[axis] && own->with[axis] != varying;
    return apart;
}

/* x * w + b, with x a column, is a layer however much it looks like a table. */
static bool is_table(const Tables *t, Ref ref) {
    return pairs_rows(&t->of[ref]) && (t->of[ref].has_distances || !t->of[ref].has_weights);
}

static bool sums_few_terms(const Graph *g, Ref ref) {
    AxisSet many = axes_beyond(g, operand_of(g, ref, 0), MOST_TERMS);
    return op_is_reduction(op_of(g, ref)) && !(many & (AxisSet)node_at(g, ref).index);
}

/* Whether each entry of a node is computed from a few entries of its operands. */
static bool works_by_entry(const Graph *g, Ref ref) {
    Op op = op_of(g, ref);
    if (op != OP_RESHAPE)
        return op_is_pointwise(op) || op_is_view(op) || sums_few_terms(g, ref);
    AxisSet sides = sides_of(g, operand_of(g, ref, 0));
    for (int axis = 0; axis < JF_MAX_RANK; axis++)
        if (has_axis(sides, axis) && kept_axis(g, ref, 0, axis) == NO_AXIS)
            return false;
    return true;
}

/* The a @ b.T of distances, or a derivative that is as large as a table. */
static bool is_dot_table(const Tables *t, Ref ref) {
    const Graph *g = t->g;
    Node node = node_at(g, ref);
    if (node.op != OP_MATMUL || shape_of(g, ref).rank != 2 || sides_of(g, ref) != 3 ||
        !is_at_most(g, shape_of(g, node.operands[1]).dims[0], MOST_TERMS))
        return false;
    if (is_derivative(g, ref))
        return t->is_table_shape[node.shape];
    bool is_layer =
        is_parameter_view(g, node.operands[1]) && op_of(g, node.operands[1]) != OP_TRANSPOSE;
    return !is_layer && !is_at_most(g, shape_of(g, ref).dims[1], WIDEST_LAYER);
}

static void inherit(const Tables *t, Ref ref, int i, Pairing *own) {
    const Pairing *from = &t->of[operand_of(t->g, ref, i)];
    AxisMap map = axis_map(t->g, ref, i);
    AxisSet sides = sides_of(t->g, ref);
    for (int axis = 0; axis < map.rank; axis++)
        for (int other = 0; map.axes[axis].into & sides && other < map.rank; other++)
            if (has_axis(from->with[axis], other))
                own->with[map.axes[axis].to] |= map.axes[other].into & sides;
    own->has_weights |= from->has_weights;
    own->has_distances |=
        from->has_distances || (op_is_reduction(op_of(t->g, ref)) && pairs_rows(from));
}

static void find_tables(const Tables *t, RefList nodes) {
    const Graph *g = t->g;
    FOR_EACH (ref, nodes) {
        Pairing own = {.is_needed_whole = t->of[*ref].is_needed_whole};
        AxisSet sides = sides_of(g, *ref);
        if (works_by_entry(g, *ref)) {
            for (int i = 0; i < op_info[op_of(g, *ref)].arity; i++)
                inherit(t, *ref, i, &own);
        } else {
            own.has_distances = is_dot_table(t, *ref) && !own.is_needed_whole;
            own.has_weights =
                is_parameter_view(g, *ref) && sides & ~axes_beyond(g, *ref, WIDEST_LAYER);
            for (int axis = 0; axis < JF_MAX_RANK; axis++)
                own.with[axis] = sides & (!has_axis(sides, axis) ? 0
                                          : own.has_distances    ? axis_bit(axis)
                                                                 : sides);
        }
        t->of[*ref] = own;
        t->is_table_shape[node_at(g, *ref).shape] |= is_table(t, *ref) && !is_derivative(g, *ref);
    }
}

/* The operand of a matmul that is a table, if the other has few columns or rows; else -1. */
static int table_operand(const Tables *t, Ref ref) {
    Shape shape = shape_of(t->g, ref);
    for (int i = 0; op_of(t->g, ref) == OP_MATMUL && shape.rank == 2 && i < 2; i++)
        if (is_table(t, operand_of(t->g, ref, i)) &&
            is_at_most(t->g, shape.dims[1 - i], MOST_COLUMNS))
            return i;
    return -1;
}

static void find_needs(const Tables *t, const Rewriting *work) {
    const Graph *g = t->g;
    FOR_EACH (value, work->values)
        t->of[*value].is_needed_whole = true;
    for (int at = work->nodes.count - 1; at >= 0; at--) {
        Ref ref = work->nodes.items[at];
        for (int i = 0; i < op_info[op_of(g, ref)].arity; i++) {
            bool streams = works_by_entry(g, ref)
                               ? is_table(t, ref) && !t->of[ref].is_needed_whole
                               : op_is_reduction(op_of(g, ref)) || table_operand(t, ref) == i;
            t->of[operand_of(g, ref, i)].is_needed_whole |= !streams;
        }
    }
}

static Ref with_new_axis(Graph *g, Ref x, int axis) {
    return reshape(g, x, shape_with(g, shape_of(g, x), axis, DIM_ONE));
}

/* table @ matrix. A table keeps the order of axes that its other users see. */
static Ref sum_of_products(Graph *g, Ref table, Ref matrix) {
    bool transposed = op_of(g, table) == OP_TRANSPOSE;
    table = transposed ? operand_of(g, table, 0) : table;
    Shape shape = shape_of(g, matrix);
    if (shape.dims[1] != DIM_ONE) {
        table = with_new_axis(g, table, 2);
        matrix = transposed ? with_new_axis(g, matrix, 1) : matrix;
    } else if (!transposed) {
        matrix = reshape(g, matrix, shape_without(shape, 1));
    }
    Ref sum = reduce(g, OP_SUM, mul(g, table, matrix), axis_bit(!transposed));
    return shape.dims[1] == DIM_ONE ? with_new_axis(g, sum, 1) : sum;
}

static Ref without_matmul(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const Tables *t = context;
    int side = table_operand(t, ref);
    if (side >= 0 && !t->of[operand_of(g, ref, side)].is_needed_whole) {
        if (side == 0)
            return sum_of_products(g, operands[0], operands[1]);
        Ref table = swap_last_axes(g, operands[1]);
        return swap_last_axes(g, sum_of_products(g, table, swap_last_axes(g, operands[0])));
    }
    if (op_of(g, ref) != OP_MATMUL || !is_table(t, ref))
        return NO_REF;
    if (shape_of(g, operands[0]).dims[1] == DIM_ONE)
        return mul(g, operands[0], operands[1]);
    Ref left = with_new_axis(g, operands[0], 1);
    return reduce(g, OP_SUM, mul(g, left, swap_last_axes(g, operands[1])), axis_bit(2));
}

int rewrite_pair_tables(const Rewriting *work) {
    Graph *g = work->g;
    Tables t = {g, ARENA_NEW(&g->scratch, Pairing, g->nodes.count),
                ARENA_NEW(&g->scratch, bool, g->shapes.count)};
    find_tables(&t, work->nodes); /* as if all dot products were taken apart */
    find_needs(&t, work);
    find_tables(&t, work->nodes);
    return rewrite_matches(work, without_matmul, &t);
}
