#include "ir/autodiff/reach.h"

#include "ir/autodiff/slopes.h"
#include "ir/axes.h"
#include "support/integer.h"

enum { MOST_COLUMNS = 16 * MOST_DIRECTIONS };

int row_axis_in(Graph *g, Ref y, int i, int axis, Dim rows) {
    AxisFate fate = axis_map(g, y, i).axes[axis];
    if (rows == DIM_ONE && op_of(g, y) == OP_RESHAPE)
        return shape_of(g, y).rank == 0 ? NO_AXIS : axis && fate.to > 0 ? fate.to : 0;
    bool leads = fate.use == AXIS_REGROUPED && first_axis(fate.run) == axis && fate.into &&
                 dim_has_factor(g, shape_of(g, y).dims[fate.to], rows);
    return fate.use == AXIS_KEPT || fate.use == AXIS_BROADCAST || leads ? fate.to : NO_AXIS;
}

/* NULL if it has not been worked out yet. */
static const Reach *recall(const Graph *g, Word directions, Ref y) {
    int32_t key[2] = {directions, y};
    int index = table_get(&g->reach_memo, key, sizeof key);
    return index == TABLE_MISSING ? NULL : g->reaches.items[index];
}

/* ---- Columns ---- */

/* Of rows [N, C], or 0 if they are not told apart. */
static int columns_of(const Graph *g, Ref y) {
    Shape shape = shape_of(g, y);
    int64_t length = shape.rank == 2 ? dim_length(g, shape.dims[1]) : 0;
    return length > 0 && length <= MOST_COLUMNS ? (int)length : 0;
}

static int either(int a, int b) {
    return a == NO_DIRECTION || a == b ? b : b == NO_DIRECTION ? a : SEVERAL_DIRECTIONS;
}

static int only_direction(const Reach *reach) {
    int count = 0, found = NO_DIRECTION;
    for (int i = 0; i < COUNT_OF(reach->directions); i++) {
        count += __builtin_popcountll(reach->directions[i]);
        found = reach->directions[i] ? 64 * i + __builtin_ctzll(reach->directions[i]) : found;
    }
    return count > 1 ? SEVERAL_DIRECTIONS : found;
}

static int column_direction(const Graph *g, const Reach *reach, Ref y, int64_t column) {
    return reach->by_column ? reach->by_column[column % columns_of(g, y)] : only_direction(reach);
}

/* The direction that operand `i` brings to a column of `y`. */
static int brought_to_column(const Graph *g, Word directions, Ref y, int i, int64_t column) {
    Node node = node_at(g, y);
    Ref x = node.operands[i];
    const Reach *reach = recall(g, directions, x);
    if (!reach->by_column || !axis_map(g, y, i).axes[1].into)
        return only_direction(reach);
    if (node.op == OP_SLICE) {
        Range range = slice_range(g->slices.items[node.index], columns_of(g, x));
        column = range.first + column * range.step;
    } else if (node.op == OP_CONCAT) {
        column -= i ? columns_of(g, y) - columns_of(g, x) : 0;
        if (column < 0 || column >= columns_of(g, x))
            return NO_DIRECTION;
    } else if (!op_is_pointwise(node.op) && node.op != OP_BROADCAST && node.op != OP_DERIVATIVE) {
        return only_direction(reach);
    }
    return column_direction(g, reach, x, column);
}

static void set_columns(Graph *g, Reach *reach, const int16_t *by_column, int columns) {
    *reach = (Reach){.row_axis = NO_AXIS};
    for (int column = 0; column < columns; column++) {
        if (by_column[column] == NO_DIRECTION)
            continue;
        reach->directions[by_column[column] / 64] |= UINT64_C(1) << by_column[column] % 64;
        reach->row_axis = 0;
    }
    int16_t *kept = reach->row_axis == 0 ? ARENA_NEW(&g->arena, int16_t, columns) : NULL;
    for (int column = 0; kept && column < columns; column++)
        kept[column] = by_column[column];
    reach->by_column = kept;
}

static void find_columns(Graph *g, Word directions, Ref y, Reach *reach) {
    int16_t by_column[MOST_COLUMNS];
    int columns = columns_of(g, y);
    for (int column = 0; column < columns; column++) {
        int found = NO_DIRECTION;
        for (int i = 0; i < 3; i++)
            if (passes_derivative(g, y, i))
                found = either(found, brought_to_column(g, directions, y, i, column));
        if (found == SEVERAL_DIRECTIONS)
            return;
        by_column[column] = (int16_t)found;
    }
    set_columns(g, reach, by_column, columns);
}

/* ---- Nodes ---- */

static Reach of_variable(Graph *g, Word directions, Ref y) {
    int16_t by_column[MOST_COLUMNS];
    int columns = columns_of(g, y);
    for (int column = 0; column < columns; column++)
        by_column[column] = NO_DIRECTION;
    for (int16_t i = 0; directions; directions = word_at(g, directions).rest, i++) {
        WordRule rule = word_at(g, directions);
        if (rule.variable != y)
            continue;
        if (rule.column >= columns || by_column[rule.column] != NO_DIRECTION)
            return (Reach){.row_axis = NO_AXIS, .tangled = true};
        by_column[rule.column] = i;
    }
    Reach reach;
    set_columns(g, &reach, by_column, columns);
    return reach;
}

/* Whether stacked.c has a rule for `y`, whose operand `i` has its rows on `axis`. */
static bool has_rule(const Graph *g, Ref y, int i, int axis) {
    Op op = op_of(g, y);
    AxisFate fate = axis_map(g, y, i).axes[axis];
    bool is_known = op_is_pointwise(op) || op_is_view(op) || op_is_reduction(op) || op == OP_PAD ||
                    op == OP_CONCAT || op == OP_MATMUL || op == OP_DERIVATIVE;
    return is_known && shape_of(g, y).rank < JF_MAX_RANK && fate.use != AXIS_BROADCAST && fate.into;
}

static Reach of_operation(Graph *g, Word directions, Ref y) {
    Dim rows = shape_of(g, word_at(g, directions).variable).dims[0];
    Reach reach = {.row_axis = NO_AXIS};
    for (int i = 0; i < 3; i++) {
        const Reach *from = passes_derivative(g, y, i) ? recall(g, directions, operand_of(g, y, i))
                                                       : &(Reach){.row_axis = NO_AXIS};
        int axis = from->row_axis;
        if (axis != NO_AXIS)
            axis = has_rule(g, y, i, axis) ? row_axis_in(g, y, i, axis, rows) : NO_AXIS;
        if (from->tangled || (axis == NO_AXIS) != (from->row_axis == NO_AXIS) ||
            (axis != NO_AXIS && reach.row_axis != NO_AXIS && axis != reach.row_axis))
            return (Reach){.row_axis = NO_AXIS, .tangled = true};
        reach.row_axis = max_int(reach.row_axis, axis);
        for (int k = 0; k < COUNT_OF(reach.directions); k++)
            reach.directions[k] |= from->directions[k];
    }
    if (reach.row_axis == 0 && columns_of(g, y))
        find_columns(g, directions, y, &reach);
    return reach;
}

const Reach *reach_of(Graph *g, Word directions, Ref y) {
    RefList pending = {0};
    if (!recall(g, directions, y))
        PUSH(&g->scratch, pending, y);
    while (pending.count) {
        Ref next = pending.items[pending.count - 1];
        int waiting = pending.count;
        for (int i = 0; i < 3; i++)
            if (passes_derivative(g, next, i) && !recall(g, directions, operand_of(g, next, i)))
                PUSH(&g->scratch, pending, operand_of(g, next, i));
        if (pending.count > waiting)
            continue;
        pending.count--;
        if (recall(g, directions, next))
            continue;
        Reach *reach = ARENA_NEW(&g->arena, Reach, 1);
        *reach = (variable_of(g, next) ? of_variable : of_operation)(g, directions, next);
        int index = PUSH(&g->arena, g->reaches, reach);
        table_set(&g->arena, &g->reach_memo, (int32_t[]){directions, next}, 2 * sizeof(int32_t),
                  index);
    }
    return recall(g, directions, y);
}

int direction_of_column(Graph *g, Word directions, Ref y, int64_t column) {
    return column_direction(g, reach_of(g, directions, y), y, column);
}

bool is_diagonal(Graph *g, Word directions, Ref y) {
    return direction_of_column(g, directions, y, 0) != SEVERAL_DIRECTIONS;
}

bool share_a_direction(Graph *g, Word directions, Ref a, Ref b) {
    const Reach *left = reach_of(g, directions, a), *right = reach_of(g, directions, b);
    uint64_t shared = 0;
    for (int i = 0; i < COUNT_OF(left->directions); i++)
        shared |= left->directions[i] & right->directions[i];
    return shared != 0;
}
