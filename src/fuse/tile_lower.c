/* From the graph's nodes to a tile's values. A row of any rank is flat here. */
#include "fuse/inliner.h"
#include "fuse/tile_values.h"

#include "ir/build.h"

TileValues *tile_values_start(Planner *p, Region *region, Ref rows) {
    TileValues *values = ARENA_NEW(p->arena, TileValues, 1);
    *values = (TileValues){p, region, rows};
    return values;
}

static Pieces pieces_of_value(TileValues *values, int value, int width) {
    Pieces pieces = {0};
    append_columns(values, &pieces, (Piece){value, width}, 0, width, 1);
    return pieces;
}

static bool is_computed_here(const TileValues *values, Ref ref) {
    const NodePlan *node = &values->p->nodes[ref];
    Op op = op_of(values->p->g, ref);
    if (node->source != SOURCE_TILE)
        return false;
    /* An extreme must come from the very numbers that it is compared with. */
    bool pinned = (op == OP_MIN || op == OP_MAX) &&
                  values->p->nodes[operand_of(values->p->g, ref, 0)].compared;
    return pinned || buffer_at_level(values->p, ref, values->region->level) == NO_BUFFER;
}

static Pieces outside_pieces(TileValues *values, Ref ref, bool has_rows) {
    const Planner *p = values->p;
    int width = has_rows ? row_width(p, ref) : (int)node_count(p, ref);
    TileValue value = {VALUE_NUMBER, .width = 1};
    if (!is_filled(p->g, ref, &value.number))
        value = (TileValue){VALUE_OUTSIDE, .width = width, .node = ref, .has_rows = has_rows,
                            .step = 1};
    return pieces_of_value(values, tile_value(values, value), width);
}

static Pieces row_pieces(TileValues *values, Ref ref) {
    if (!is_computed_here(values, ref))
        return outside_pieces(values, ref, true);
    return values->pieces.items[table_get(&values->piece_index, &ref, sizeof ref)];
}

/* The axes of a row, each with how far a step along it moves in some other row. */
typedef struct {
    int rank;
    int lengths[JF_MAX_RANK], strides[JF_MAX_RANK];
} RowAxes;

static RowAxes row_axes(const Planner *p, Shape shape, int first_axis) {
    RowAxes axes = {shape.rank};
    for (int axis = shape.rank - 1, stride = 1; axis >= 0; axis--) {
        axes.lengths[axis] = axis < first_axis ? 1 : (int)p->request->lengths[shape.dims[axis]];
        axes.strides[axis] = axes.lengths[axis] > 1 ? stride : 0;
        stride *= axes.lengths[axis];
    }
    return axes;
}

/* For each column of a row with these axes, the column that its strides lead to. */
static int *column_map(const TileValues *values, const RowAxes *axes, int first, int width) {
    int *columns = ARENA_NEW(values->p->arena, int, width);
    for (int column = 0; column < width; column++) {
        columns[column] = first;
        for (int axis = axes->rank - 1, rest = column; axis >= 0; rest /= axes->lengths[axis--])
            columns[column] += rest % axes->lengths[axis] * axes->strides[axis];
    }
    return columns;
}

/* Operand `i` of a node, broadcast to the node's row. */
static Pieces broadcast_operand(TileValues *values, Ref ref, int i) {
    const Planner *p = values->p;
    Ref operand = operand_of(p->g, ref, i);
    bool has_rows = is_row_operand(p, ref, i);
    Pieces source = has_rows ? row_pieces(values, operand) : outside_pieces(values, operand, false);
    int width = row_width(p, ref);
    if ((has_rows ? row_width(p, operand) : node_count(p, operand)) == width)
        return source;
    RowAxes axes = row_axes(p, shape_of(p->g, ref), 1),
            from = row_axes(p, shape_of(p->g, operand), has_rows);
    for (int axis = 0; axis < axes.rank; axis++) {
        int own = axis - (axes.rank - from.rank);
        axes.strides[axis] = own >= 0 ? from.strides[own] : 0;
    }
    return select_columns(values, source, column_map(values, &axes, 0, width), width);
}

/* For each column of `part`, where it lies in `whole`, of which it is a range along one axis. */
static int *range_map(const TileValues *values, Ref part, Ref whole, int axis, Range range) {
    const Planner *p = values->p;
    RowAxes axes = row_axes(p, shape_of(p->g, part), 1),
            outer = row_axes(p, shape_of(p->g, whole), 1);
    for (int i = 0; i < axes.rank; i++)
        axes.strides[i] = outer.strides[i] * (i == axis && range.count > 1 ? (int)range.step : 1);
    return column_map(values, &axes, (int)range.first * outer.strides[axis], row_width(p, part));
}

/* A concatenation or a padding. */
static Pieces assemble(TileValues *values, Ref ref) {
    Planner *p = values->p;
    Node node = node_at(p->g, ref);
    int width = row_width(p, ref), *columns = ARENA_NEW(p->arena, int, width), taken = 0;
    for (int column = 0; column < width; column++)
        columns[column] = -1;
    Pieces all = {0};
    Range range = {.step = 1};
    for (int i = 0; i < op_info[node.op].arity; i++) {
        Ref part = node.operands[i];
        range.first += range.count;
        range.count = p->request->lengths[shape_of(p->g, part).dims[node.axis]];
        if (node.op == OP_PAD)
            range = node_range(p->g, ref, p->request->lengths);
        const int *places = range_map(values, part, ref, node.axis, range);
        for (int column = 0; column < row_width(p, part); column++)
            columns[places[column]] = taken++;
        Pieces pieces = row_pieces(values, part);
        FOR_EACH (piece, pieces)
            PUSH(p->arena, all, *piece);
    }
    return select_columns(values, all, columns, width);
}

/* The row of `ref` with its axes in another order. */
static Pieces reorder(TileValues *values, Ref ref, const int *order) {
    RowAxes from = row_axes(values->p, shape_of(values->p->g, ref), 1), axes = from;
    for (int axis = 0; axis < axes.rank; axis++) {
        axes.lengths[axis] = from.lengths[order[axis]];
        axes.strides[axis] = from.strides[order[axis]];
    }
    int width = row_width(values->p, ref);
    return select_columns(values, row_pieces(values, ref), column_map(values, &axes, 0, width),
                          width);
}

/* A reduction over the axes within a row. Axis 0 is left alone. */
static Pieces fold_columns(TileValues *values, Ref ref) {
    Planner *p = values->p;
    Node node = node_at(p->g, ref);
    Shape source = shape_of(p->g, node.operands[0]);
    int order[JF_MAX_RANK] = {0}, placed = 1, group = 1;
    for (int folded = 0; folded < 2; folded++)
        for (int axis = 1; axis < source.rank; axis++)
            if ((node.index >> axis & 1) == folded) {
                order[placed++] = axis;
                group *= folded ? (int)p->request->lengths[source.dims[axis]] : 1;
            }
    Pieces terms = reorder(values, node.operands[0], order), result = {0};
    int width = row_width(p, node.operands[0]);
    if (group == 1)
        return terms;
    if (terms.count < width) {
        TileValue fold = {VALUE_FOLD, fold_of(node.op), width / group, .step = group};
        fold.operands[0] = join_pieces(values, terms);
        return pieces_of_value(values, tile_value(values, fold), fold.width);
    }
    for (int first = 0; first < width; first += group) {
        Piece total = terms.items[first];
        for (int i = 1; i < group; i++)
            total.value =
                tile_op(values, fold_of(node.op), total.value, terms.items[first + i].value, 0);
        PUSH(p->arena, result, total);
    }
    return result;
}

/* The sum of each single column times a row of the weights. */
static Pieces shallow_product(TileValues *values, Pieces left, Ref weights, int width) {
    Pieces sum = pieces_of_value(values, ABSENT, width);
    for (int k = 0; k < left.count; k++) {
        if (left.items[k].value == ABSENT)
            continue;
        TileValue row = {VALUE_OUTSIDE, .width = width, .node = weights, .first = k * width,
                         .step = 1};
        TileValue factor = values->values.items[left.items[k].value];
        Pieces operands[3] = {pieces_of_value(values, left.items[k].value, width),
                              pieces_of_value(values, tile_value(values, row), width), sum};
        bool is_one = factor.kind == VALUE_NUMBER && factor.number == 1;
        sum = is_one ? combine_pieces(values, OP_ADD, operands + 1)
                     : combine_pieces(values, OP_FMA, operands);
    }
    return sum;
}

static Pieces multiply(TileValues *values, Ref ref) {
    Node node = node_at(values->p->g, ref);
    Pieces left = row_pieces(values, node.operands[0]);
    int width = row_width(values->p, ref);
    if (has_pattern(values->p, ref, PATTERN_SHALLOW_PRODUCT))
        return shallow_product(values, left, node.operands[1], width);
    TileValue product = {VALUE_PRODUCT, .width = width, .node = node.operands[1]};
    product.operands[0] = join_pieces(values, left);
    return pieces_of_value(values, tile_value(values, product), width);
}

static Pieces lower_node(TileValues *values, Ref ref) {
    const Planner *p = values->p;
    Node node = node_at(p->g, ref);
    Ref source = node.operands[0];
    if (op_is_pointwise(node.op)) {
        Pieces operands[3];
        for (int i = 0; i < op_info[node.op].arity; i++)
            operands[i] = broadcast_operand(values, ref, i);
        return combine_pieces(values, node.op, operands);
    }
    int order[JF_MAX_RANK];
    switch (node.op) {
    case OP_BROADCAST:
        return broadcast_operand(values, ref, 0);
    case OP_RESHAPE:
        return row_pieces(values, source);
    case OP_TRANSPOSE:
        for (int axis = 0; axis < JF_MAX_RANK; axis++)
            order[axis] = transposed_axis(node, axis);
        return reorder(values, source, order);
    case OP_SLICE:
        return select_columns(
            values, row_pieces(values, source),
            range_map(values, ref, source, node.axis, node_range(p->g, ref, p->request->lengths)),
            row_width(p, ref));
    case OP_PAD:
    case OP_CONCAT:
        return assemble(values, ref);
    case OP_MATMUL:
        return multiply(values, ref);
    default:
        return fold_columns(values, ref);
    }
}

static bool awaits_lowering(const TileValues *values, Ref ref) {
    return is_computed_here(values, ref) &&
           table_get(&values->piece_index, &ref, sizeof ref) == TABLE_MISSING;
}

static void record(TileValues *values, Ref ref, Pieces pieces) {
    Planner *p = values->p;
    table_set(p->arena, &values->piece_index, &ref, sizeof ref,
              PUSH(p->arena, values->pieces, pieces));
    cover_node(p, values->region, ref);
    FOR_EACH (piece, pieces)
        if (piece->value != ABSENT && !values->names.items[piece->value])
            values->names.items[piece->value] = p->g->notes.items[ref].name;
}

static Pieces lower(TileValues *values, Ref root) {
    Planner *p = values->p;
    RefList pending = {0};
    PUSH(p->arena, pending, root);
    while (pending.count) {
        Ref ref = pending.items[pending.count - 1];
        int waiting = pending.count;
        bool wanted = awaits_lowering(values, ref);
        for (int i = op_info[op_of(p->g, ref)].arity - 1; wanted && i >= 0; i--)
            if (is_row_operand(p, ref, i) && awaits_lowering(values, operand_of(p->g, ref, i)))
                PUSH(p->arena, pending, operand_of(p->g, ref, i));
        if (pending.count > waiting)
            continue;
        pending.count--;
        if (wanted)
            record(values, ref, lower_node(values, ref));
    }
    values->region->tile.rows = dim_extent(p, shape_of(p->g, root).dims[0]);
    return row_pieces(values, root);
}

static void write_outer_products(TileValues *values, Ref sum, int buffer) {
    Planner *p = values->p;
    TileResult result = {TASK_OUTER, buffer};
    RefList pending = {0};
    PUSH(p->arena, pending, sum);
    while (pending.count) {
        Ref ref = pending.items[--pending.count];
        Node node = node_at(p->g, ref);
        cover_node(p, values->region, ref);
        if (node.op == OP_ADD) {
            PUSH(p->arena, pending, node.operands[0]);
            PUSH(p->arena, pending, node.operands[1]);
            continue;
        }
        SlotPair pair;
        pair.left = join_pieces(values, lower(values, operand_of(p->g, node.operands[0], 0)));
        pair.right = join_pieces(values, lower(values, node.operands[1]));
        PUSH(p->arena, result.pairs, pair);
    }
    PUSH(p->arena, values->results, result);
}

void tile_values_write(TileValues *values, Ref ref, int buffer) {
    Planner *p = values->p;
    if (p->nodes[ref].tile_sum && op_is_reduction(op_of(p->g, ref))) {
        lower(values, operand_of(p->g, ref, 0));
        cover_node(p, values->region, ref);
        TileResult result = {TASK_SUM, buffer, join_pieces(values, fold_columns(values, ref))};
        PUSH(p->arena, values->results, result);
    } else if (p->nodes[ref].tile_sum) {
        write_outer_products(values, ref, buffer);
    } else {
        Pieces pieces = lower(values, ref);
        TileResult result = {TASK_LOOP, buffer, .row_length = row_width(p, ref)};
        FOR_EACH (piece, pieces) {
            result.value = piece_value(values, *piece);
            PUSH(p->arena, values->results, result);
            result.first_column += piece->width;
        }
    }
}
