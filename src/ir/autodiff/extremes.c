#include "ir/autodiff/extremes.h"

#include "ir/axes.h"
#include "ir/build.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TRACKED_COLUMNS = 1024 };

static Extremes known(const Graph *g, Ref x) { return g->extremes.items[x]; }

/* The length of the last axis, or 0 if its columns are not told apart. */
static int columns_of(const Graph *g, Ref x) {
    Shape shape = shape_of(g, x);
    int64_t length = shape.rank ? dim_length(g, shape.dims[shape.rank - 1]) : 0;
    return length > 0 && length <= MOST_TRACKED_COLUMNS ? (int)length : 0;
}

static bool is_zero(const Graph *g, Ref x) {
    double number;
    return is_filled(g, x, &number) && number == 0;
}

static bool is_absent(const Graph *g, Ref x, int64_t column) {
    return known(g, x).absent && known(g, x).absent[column % columns_of(g, x)];
}

static bool is_absent_in_result(const Graph *g, Ref y, int column) {
    Node node = node_at(g, y);
    Ref a = node.operands[0], b = node.operands[1];
    bool moves = node.axis == shape_of(g, y).rank - 1;
    switch (node.op) {
    case OP_ADD:
    case OP_SUB:
        return is_absent(g, a, column) && is_absent(g, b, column);
    case OP_MUL:
    case OP_GATE:
        return is_absent(g, a, column) || is_absent(g, b, column);
    case OP_WHERE:
        return (is_absent(g, b, column) || is_zero(g, b)) &&
               (is_absent(g, node.operands[2], column) || is_zero(g, node.operands[2]));
    case OP_CONCAT: {
        bool left = is_zero(g, a) || is_absent(g, a, column);
        bool right =
            is_zero(g, b) || is_absent(g, b, moves ? labs(column - columns_of(g, a)) : column);
        return !moves ? left && right : column < columns_of(g, a) ? left : right;
    }
    case OP_SLICE:
    case OP_PAD: {
        if (!moves)
            return is_absent(g, a, column);
        Range range =
            slice_range(g->slices.items[node.index], columns_of(g, node.op == OP_PAD ? y : a));
        if (node.op == OP_SLICE)
            return is_absent(g, a, range.first + column * range.step);
        int64_t source = (column - range.first) / range.step;
        return source < 0 || source >= range.count || range.first + source * range.step != column ||
               is_absent(g, a, source);
    }
    default:
        return is_absent(g, node.op == OP_MATMUL ? b : a, column);
    }
}

/* Whether an operation gives zero where operand `i`, and perhaps another, is zero. */
static bool passes_zeros(Op op, int i) {
    static const bool from_any[OP_COUNT] = {
        [OP_ADD] = true, [OP_SUB] = true,    [OP_MUL] = true,        [OP_GATE] = true,
        [OP_NEG] = true, [OP_CONCAT] = true, [OP_PAD] = true,        [OP_MATMUL] = true,
        [OP_SUM] = true, [OP_MEAN] = true,   [OP_FINITE_PART] = true};
    bool from_first = op_is_view(op) || op == OP_DIV || op == OP_DERIVATIVE;
    return from_any[op] || (i ? op == OP_WHERE : from_first);
}

/* Whether it gives zero over a whole range of its operands' values. */
static bool clamps(const Graph *g, Node node) {
    switch (node.op) {
    case OP_CONST:
        return node.number == 0;
    case OP_ARRAY:
        for (int64_t i = 0; i < g->arrays.items[node.index].count; i++)
            if (g->arrays.items[node.index].numbers[i] == 0)
                return true;
        return false;
    case OP_GATE:
        return !known(g, node.operands[0]).absent;
    case OP_MINIMUM:
    case OP_MAXIMUM:
        return is_zero(g, node.operands[0]) || is_zero(g, node.operands[1]);
    case OP_POW:
        return known(g, node.operands[0]).clamped;
    default:
        return node.op == OP_RELU || node.type == TYPE_BOOLEAN;
    }
}

static void find_zeros(Graph *g, Ref y, Extremes *own) {
    Node node = node_at(g, y);
    int columns = columns_of(g, y);
    bool tracked = columns > 0, sparse = node.op == OP_PAD, all_have_zeros = true;
    own->clamped = node.op == OP_PAD && node.axis != shape_of(g, y).rank - 1;
    for (int i = 0; i < op_info[node.op].arity; i++) {
        Ref x = node.operands[i];
        if (!passes_zeros(node.op, i))
            continue;
        bool fills = node.op == OP_CONCAT && node.axis == shape_of(g, y).rank - 1 && is_zero(g, x);
        own->clamped |= known(g, x).clamped && !fills;
        all_have_zeros &= known(g, x).absent || known(g, x).clamped;
        if (!known(g, x).absent && !fills && node.op != OP_PAD)
            continue;
        /* Columns that are summed leave no zeros; those that move to another axis are lost sight
         * of. */
        int last = shape_of(g, x).rank - 1;
        AxisFate fate = axis_map(g, y, i).axes[last];
        sparse |= fate.use != AXIS_REDUCED && fate.use != AXIS_CONTRACTED;
        tracked &= fate.use == AXIS_CONTRACTED || (fate.use != AXIS_REGROUPED && columns_of(g, x) &&
                                                   fate.to == shape_of(g, y).rank - 1);
    }
    own->clamped |= (sparse && !tracked) || clamps(g, node);
    own->clamped &= all_have_zeros || (node.op != OP_ADD && node.op != OP_SUB);
    bool *absent = NULL;
    for (int column = 0; sparse && tracked && column < columns; column++) {
        if (is_absent_in_result(g, y, column)) {
            absent = absent ? absent : ARENA_NEW(&g->arena, bool, columns);
            absent[column] = true;
        }
    }
    own->absent = absent;
}

static bool is_bounded(Op op) {
    return op == OP_SIN || op == OP_COS || op == OP_ARCTAN || op == OP_TANH || op == OP_ERF ||
           op == OP_ERFC || op == OP_SIGMOID;
}

static unsigned hazards_of(const Graph *g, Node node) {
    unsigned inherited = 0;
    for (int i = node.op == OP_WHERE || node.op == OP_SURROGATE; i < operands_read(node.op); i++)
        inherited |= known(g, node.operands[i]).hazards;
    Ref b = node.operands[1];
    double number;
    switch (node.op) {
    case OP_EXP:
    case OP_EXPM1:
    case OP_SINH:
    case OP_COSH:
        return HAZARD_OVERFLOW;
    case OP_LOG:
    case OP_LOG2:
    case OP_LOG10:
    case OP_LOG1P:
    case OP_ARCTANH:
        return inherited | HAZARD_POLE | HAZARD_LOGARITHM;
    case OP_TAN:
        return HAZARD_POLE;
    case OP_SQRT:
    case OP_ARCSIN:
    case OP_ARCCOS:
    case OP_ARCCOSH:
        return inherited | HAZARD_OTHER;
    case OP_DIV:
        if (op_of(g, b) == OP_TO_REAL || (is_filled(g, b, &number) && number != 0))
            return inherited;
        return inherited | (shape_of(g, b).rank ? HAZARD_POLE : HAZARD_OTHER);
    case OP_POW:
        if (!is_filled(g, b, &number) || number > 2)
            return inherited | HAZARD_OVERFLOW;
        return inherited | (number < 0 ? HAZARD_POLE : number != floor(number) ? HAZARD_OTHER : 0);
    default: /* a matmul ends the search, or one odd input feature would slow a whole network */
        if (node.op == OP_MATMUL || node.type == TYPE_BOOLEAN)
            return 0;
        return inherited && is_bounded(node.op) ? HAZARD_OTHER : inherited;
    }
}

Extremes extremes_of(Graph *g, Ref x) {
    for (Ref y = g->extremes.count; y <= x; y++) {
        Extremes own = {.hazards = hazards_of(g, node_at(g, y))};
        find_zeros(g, y, &own);
        PUSH(&g->arena, g->extremes, own);
    }
    return known(g, x);
}

int present_columns(Graph *g, Ref x) {
    const bool *absent = extremes_of(g, x).absent;
    int count = 0;
    for (int column = 0; absent && column < columns_of(g, x); column++)
        count += !absent[column];
    return absent ? count : -1;
}
