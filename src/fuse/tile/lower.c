/* From the graph's nodes to a tile's values. A row of any rank is flat here. */
#include "fuse/tile/lower.h"

#include "fuse/partition/inliner.h"
#include "fuse/tile/phases.h"
#include "fuse/tile/row_sums.h"
#include "ir/axes.h"
#include "ir/build.h"

enum { MOST_SCALARS = 32 }; /* with no matmul, a thread takes a whole row */

typedef struct {
    TileValues *values;
    Arena *arena;
    const Partition *partition;
    const Source *source;
    const Graph *g;
    LIST(Pieces) pieces;
    Table piece_index; /* by node */
} Lowering;

static Pieces pieces_of_value(Lowering *l, int value, int width) {
    Pieces pieces = {0};
    append_columns(l->values, &pieces, (Piece){value, width}, 0, width, 1);
    return pieces;
}

static bool is_computed_here(const Lowering *l, Ref ref) {
    return is_computed_in_tile(l->partition, ref, l->values->region->level);
}

static bool takes_rows(const Lowering *l, Ref ref, int i) {
    return is_row_operand(l->source, &l->partition->rows, ref, i);
}

static RowAxes axes_of(const Lowering *l, Ref ref) { return l->partition->rows.forms[ref].axes; }

static int width_of(const Lowering *l, Ref ref) {
    return row_width(l->source, &l->partition->rows, ref);
}

static int directions_of(const Lowering *l, Ref ref) {
    return axes_of(l, ref).direction ? l->partition->rows.forms[ref].directions : 0;
}

/* `like` has the same directions, if the value has any. */
static Pieces outside_pieces(Lowering *l, Ref ref, RowAxes axes, Ref like) {
    int width = (int)column_count(l->source, ref, axes).bound;
    TileValue value = {VALUE_NUMBER, .width = 1};
    if (!is_filled(l->g, ref, &value.number))
        value = (TileValue){VALUE_OUTSIDE,
                            .width = width,
                            .node = ref,
                            .axes = axes,
                            .directions = axes.direction ? directions_of(l, like) : 0,
                            .step = 1};

    /* Only in memory do the lines of a table follow one another. */
    AxisSet columns = long_axes(shape_of(l->g, ref)) & ~all_row_axes(axes);
    bool by_lines = columns && value.kind == VALUE_OUTSIDE &&
                    buffer_at_level(l->partition, ref, l->values->region->level) == NO_BUFFER;
    int line = by_lines ? (int)axis_extent(l->source, ref, last_axis(columns)).bound : width;
    Piece whole = {tile_value(l->values, value), width};
    Pieces pieces = {0};
    for (int first = 0; first < width; first += line)
        append_columns(l->values, &pieces, whole, first, line, 1);
    return pieces;
}

static Pieces row_pieces(Lowering *l, Ref ref) {
    return is_computed_here(l, ref) ? l->pieces.items[table_get(&l->piece_index, &ref, sizeof ref)]
                                    : outside_pieces(l, ref, axes_of(l, ref), ref);
}

static RowAxes operand_axes(const Lowering *l, Ref ref, int i) {
    return takes_rows(l, ref, i) ? axes_of(l, operand_of(l->g, ref, i))
                                 : operand_row_axes(l->g, l->partition->rows.forms, ref, i);
}

/* ---- Moving columns ---- */

/* The axes of a row, each with how far a step along it moves in some other row. */
typedef struct {
    int rank;
    int lengths[JF_MAX_RANK], strides[JF_MAX_RANK];
} Columns;

static Columns columns_of(const Lowering *l, Ref ref, RowAxes rows) {
    Columns axes = {shape_of(l->g, ref).rank};
    for (int axis = axes.rank - 1, stride = 1; axis >= 0; axis--) {
        axes.lengths[axis] =
            has_axis(all_row_axes(rows), axis) ? 1 : (int)axis_extent(l->source, ref, axis).bound;
        axes.strides[axis] = axes.lengths[axis] > 1 ? stride : 0;
        stride *= axes.lengths[axis];
    }
    return axes;
}

/* For each column of a row with these axes, the column that its strides lead to. */
static int *column_map(const Lowering *l, const Columns *axes, int first, int width) {
    int *columns = ARENA_NEW(l->arena, int, width);
    for (int column = 0; column < width; column++) {
        columns[column] = first;
        for (int axis = axes->rank - 1, rest = column; axis >= 0; rest /= axes->lengths[axis--])
            columns[column] += rest % axes->lengths[axis] * axes->strides[axis];
    }
    return columns;
}

/* Operand `i` of a node that keeps or broadcasts its axes, as the node's row. */
static Pieces aligned_operand(Lowering *l, Ref ref, int i) {
    Ref operand = operand_of(l->g, ref, i);
    RowAxes rows = operand_axes(l, ref, i);
    Pieces source =
        takes_rows(l, ref, i) ? row_pieces(l, operand) : outside_pieces(l, operand, rows, ref);
    int width = width_of(l, ref);
    if (op_of(l->g, ref) != OP_TRANSPOSE && column_count(l->source, operand, rows).bound == width)
        return source;
    Columns from = columns_of(l, operand, rows), axes = columns_of(l, ref, axes_of(l, ref));
    AxisMap map = axis_map(l->g, ref, i);
    for (int axis = 0; axis < axes.rank; axis++)
        axes.strides[axis] = 0;
    for (int axis = 0; axis < map.rank; axis++)
        axes.strides[map.axes[axis].to] = from.strides[axis];
    return select_columns(l->values, source, column_map(l, &axes, 0, width), width);
}

/* For each column of `part`, where it lies in `whole`, of which it is a range along one axis. */
static int *range_map(const Lowering *l, Ref part, Ref whole, int axis, Stepping range) {
    Columns axes = columns_of(l, part, axes_of(l, part)),
            outer = columns_of(l, whole, axes_of(l, whole));
    for (int i = 0; i < axes.rank; i++)
        axes.strides[i] = outer.strides[i] * (i == axis ? (int)range.step : 1);
    return column_map(l, &axes, (int)range.first.bound * outer.strides[axis], width_of(l, part));
}

/* A concatenation or a padding. */
static Pieces assemble(Lowering *l, Ref ref) {
    Node node = node_at(l->g, ref);
    int width = width_of(l, ref), *columns = ARENA_NEW(l->arena, int, width), taken = 0;
    for (int column = 0; column < width; column++)
        columns[column] = -1;
    Pieces all = {0};
    Stepping range = node.op == OP_PAD ? stepping_of(l->source, ref) : (Stepping){.step = 1};
    for (int i = 0; i < op_info[node.op].arity; i++) {
        Ref part = node.operands[i];
        const int *places = range_map(l, part, ref, node.axis, range);
        for (int column = 0; column < width_of(l, part); column++)
            columns[places[column]] = taken++;
        Pieces pieces = row_pieces(l, part);
        FOR_EACH (piece, pieces)
            PUSH(l->arena, all, *piece);
        range.first = axis_extent(l->source, part, node.axis);
    }
    return select_columns(l->values, all, columns, width);
}

/* ---- Computing ---- */

/* One value with all the columns of a node's pieces. */
static int joined(Lowering *l, Pieces pieces, Ref ref) {
    int value = join_pieces(l->values, pieces);
    Ref *name = &l->values->nodes.items[value];
    *name = *name ? *name : ref;
    return value;
}

/* A reduction over the axes within a row. The row axes are left alone. */
static Pieces reduce_columns(Lowering *l, Ref ref) {
    Ref source = operand_of(l->g, ref, 0);
    Op op = combiner_of(op_of(l->g, ref));
    AxisMap map = axis_map(l->g, ref, 0);
    Columns from = columns_of(l, source, axes_of(l, source)),
            axes = from; /* with the reduced ones last */
    int placed = 0, group = 1, width = width_of(l, source);
    for (int reduced = 0; reduced < 2; reduced++) {
        for (int axis = 0; axis < map.rank; axis++) {
            if ((map.axes[axis].use == AXIS_REDUCED) != reduced)
                continue;
            axes.lengths[placed] = from.lengths[axis];
            axes.strides[placed++] = from.strides[axis];
            group *= reduced ? from.lengths[axis] : 1;
        }
    }
    Pieces terms =
        select_columns(l->values, row_pieces(l, source), column_map(l, &axes, 0, width), width);
    if (group == 1)
        return terms;
    if (terms.count < width) {
        TileValue value = {
            VALUE_REDUCE, op, width / group, {joined(l, terms, source)}, .step = group};
        value.directions = l->values->values.items[value.operands[0]].directions;
        return pieces_of_value(l, tile_value(l->values, value), value.width);
    }
    Pieces result = {0};
    for (int first = 0; first < width; first += group) {
        Piece total = terms.items[first];
        for (int i = 1; i < group; i++)
            total.value = tile_op(l->values, op, total.value, terms.items[first + i].value, 0);
        PUSH(l->arena, result, total);
    }
    return result;
}

/* The same with a row for each direction that `ref` has. */
static int joined_in_full(Lowering *l, Pieces pieces, Ref ref) {
    Pieces full = {0};
    FOR_EACH (piece, pieces)
        PUSH(l->arena, full, *piece);
    if (directions_of(l, ref))
        full.items->value = for_each_direction(l->values, piece_value(l->values, *full.items),
                                               directions_of(l, ref));
    return joined(l, full, ref);
}

/* A reduction over all its axes but those of points and groups. */
static Pieces reduce_within_point(Lowering *l, Ref ref) {
    Node node = node_at(l->g, ref);
    Pieces pieces = reduce_columns(l, ref);
    if (!(node.index & axes_of(l, node.operands[0]).direction))
        return pieces;
    TileValue total = {VALUE_REDUCE_DIRECTIONS, combiner_of(node.op),
                       .operands = {joined_in_full(l, pieces, node.operands[0])}, .step = 1};
    total.width = l->values->values.items[total.operands[0]].width;
    return pieces_of_value(l, tile_value(l->values, total), total.width);
}

/* Adds each single column of a shallow matmul's operand, times a row of the weights, to `sum`. */
static Pieces add_shallow_matmul(Lowering *l, Ref ref, Pieces sum) {
    Pieces left = row_pieces(l, operand_of(l->g, ref, 0));
    int width = width_of(l, ref);
    for (int k = 0; k < left.count; k++) {
        if (left.items[k].value == ABSENT)
            continue;
        TileValue row = {VALUE_OUTSIDE,
                         .width = width,
                         .node = operand_of(l->g, ref, 1),
                         .axes = operand_axes(l, ref, 1),
                         .first = k * width,
                         .step = 1};
        TileValue factor = l->values->values.items[left.items[k].value];
        Pieces operands[] = {pieces_of_value(l, left.items[k].value, width),
                             pieces_of_value(l, tile_value(l->values, row), width), sum};
        sum = factor.kind == VALUE_NUMBER && factor.number == 1
                  ? combine_pieces(l->values, OP_ADD, operands + 1)
                  : combine_pieces(l->values, OP_FMA, operands);
    }
    return sum;
}

static Pieces multiply(Lowering *l, Ref ref) {
    Node node = node_at(l->g, ref);
    const RowFacts *facts = &l->partition->rows.of[ref];
    int width = width_of(l, ref);
    if (facts->is_shallow)
        return add_shallow_matmul(l, ref, pieces_of_value(l, ABSENT, width));
    int left = joined(l, row_pieces(l, node.operands[0]), node.operands[0]);
    TileValue matmul = {VALUE_MATMUL,
                        .width = width,
                        .operands = {left},
                        .node = node.operands[1],
                        .axes = operand_axes(l, ref, 1),
                        .needs_range = facts->needs_range,
                        .directions = l->values->values.items[left].directions};
    return pieces_of_value(l, tile_value(l->values, matmul), width);
}

/* Of a vector, each column picks an element. Of any other table, each picks a row of columns. */
static Pieces gather(Lowering *l, Ref ref) {
    Ref table = operand_of(l->g, ref, 0);
    int length = (int)count_from_axis(l->source, table, 1).bound,
        each = length > NARROW ? length : 1;
    Pieces numbers = row_pieces(l, operand_of(l->g, ref, 1)), result = {0};
    FOR_EACH (piece, numbers) {
        int rows = piece_value(l->values, *piece);
        TileValue value = {VALUE_OP,
                           OP_TAKE,
                           piece->width * each,
                           {rows, rows},
                           table,
                           .step = each > 1,
                           .directions = l->values->values.items[rows].directions};
        for (; value.first < length; value.first += each)
            PUSH(l->arena, result, (Piece){tile_value(l->values, value), value.width});
    }
    return result;
}

static Pieces lower_node(Lowering *l, Ref ref) {
    Node node = node_at(l->g, ref);
    Ref source = node.operands[0];
    if (node.op == OP_ADD_BIAS && l->partition->rows.of[source].is_shallow &&
        is_computed_here(l, source))
        return add_shallow_matmul(l, source, aligned_operand(l, ref, 1));
    if (op_is_pointwise(node.op)) {
        Pieces operands[3];
        for (int i = 0; i < op_info[node.op].arity; i++)
            operands[i] = aligned_operand(l, ref, i);
        return combine_pieces(l->values, node.op, operands);
    }
    switch (node.op) {
    case OP_BROADCAST:
    case OP_TRANSPOSE:
        return aligned_operand(l, ref, 0);
    case OP_RESHAPE:
        return row_pieces(l, source);
    case OP_SLICE:
        return select_columns(l->values, row_pieces(l, source),
                              range_map(l, ref, source, node.axis, stepping_of(l->source, ref)),
                              width_of(l, ref));
    case OP_PAD:
    case OP_CONCAT:
        return assemble(l, ref);
    case OP_TAKE:
        return gather(l, ref);
    case OP_MATMUL:
        return multiply(l, ref);
    default:
        return reduce_within_point(l, ref);
    }
}

static bool awaits_lowering(const Lowering *l, Ref ref) {
    return is_computed_here(l, ref) &&
           table_get(&l->piece_index, &ref, sizeof ref) == TABLE_MISSING;
}

static void record(Lowering *l, Ref ref, Pieces pieces) {
    table_set(l->arena, &l->piece_index, &ref, sizeof ref, PUSH(l->arena, l->pieces, pieces));
    FOR_EACH (piece, pieces) {
        Ref *name = piece->value == ABSENT ? NULL : &l->values->nodes.items[piece->value];
        if (name && (!*name || (!l->g->notes.items[*name].name && l->g->notes.items[ref].name)))
            *name = ref;
    }
}

static Pieces lower(Lowering *l, Ref root) {
    RefList pending = {0};
    PUSH(l->arena, pending, root);
    while (pending.count) {
        Ref ref = pending.items[pending.count - 1];
        int waiting = pending.count;
        bool wanted = awaits_lowering(l, ref);
        for (int i = op_info[op_of(l->g, ref)].arity - 1; wanted && i >= 0; i--)
            if (takes_rows(l, ref, i) && awaits_lowering(l, operand_of(l->g, ref, i)))
                PUSH(l->arena, pending, operand_of(l->g, ref, i));
        if (pending.count > waiting)
            continue;
        pending.count--;
        if (wanted)
            record(l, ref, lower_node(l, ref));
    }
    return row_pieces(l, root);
}

/* ---- Results ---- */

static void lower_outer_products(Lowering *l, TileOutput output) {
    TileResult result = {TASK_OUTER, output.buffer};
    RefList pending = {0};
    PUSH(l->arena, pending, output.value);
    while (pending.count) {
        Ref ref = pending.items[--pending.count];
        if (op_of(l->g, ref) == OP_ADD) {
            PUSH(l->arena, pending, operand_of(l->g, ref, 0));
            PUSH(l->arena, pending, operand_of(l->g, ref, 1));
            continue;
        }
        int sides[2];
        for (int side = 0; side < 2; side++) {
            Ref operand = outer_operand(l->g, ref, side);
            sides[side] = joined_in_full(l, lower(l, operand), operand);
        }
        PUSH(l->arena, result.pairs, (OuterPair){sides[0], sides[1]});
    }
    PUSH(l->arena, l->values->results, result);
}

static void lower_output(Lowering *l, TileOutput output) {
    Ref ref = output.value, terms = operand_of(l->g, ref, 0);
    if (!is_tile_sum(&l->partition->placements[ref])) {
        Pieces pieces = lower(l, ref);
        TileResult result = {TASK_MAP, output.buffer,
                             .access =
                                 row_access(l->partition, output.buffer, ref, axes_of(l, ref))};
        FOR_EACH (piece, pieces) {
            result.value = for_each_direction(l->values, piece_value(l->values, *piece),
                                              directions_of(l, ref));
            PUSH(l->arena, l->values->results, result);
            result.access.offset.bound += piece->width;
        }
    } else if (op_is_reduction(op_of(l->g, ref))) {
        lower(l, terms);
        bool keeps_directions = !(node_at(l->g, ref).index & axes_of(l, terms).direction);
        TileResult result = {
            TASK_REDUCE, output.buffer,
            (keeps_directions ? joined_in_full : joined)(l, reduce_within_point(l, ref), terms)};
        PUSH(l->arena, l->values->results, result);
    } else {
        lower_outer_products(l, output);
    }
}

static bool multiplies(const Partition *partition, const Region *region) {
    FOR_EACH (ref, region->nodes)
        if (op_of(partition->source->g, *ref) == OP_MATMUL &&
            (!partition->rows.of[*ref].is_shallow || partition->rows.of[*ref].after_matmul))
            return true;
    return false;
}

const TileVariants *lower_tiles(Arena *arena, const Partition *partition) {
    TileVariants *variants = arena_alloc(arena, partition->regions.count, sizeof(TileVariants));
    FOR_EACH (region, partition->regions) {
        if (region->kind != REGION_TILE)
            continue;
        TileValues values = {arena, partition, region,
                             multiplies(partition, region) ? NARROW : MOST_SCALARS};
        Lowering l = {&values, arena, partition, partition->source, partition->source->g};
        FOR_EACH (output, region->tile->outputs)
            lower_output(&l, *output);
        const TileProgram **own = variants[region - partition->regions.items];
        own[KEEPING] = cut_into_phases(&values, false);
        if (partial_elements(own[KEEPING], TASK_OUTER))
            own[REMATERIALISING] = cut_into_phases(&values, true);
        if (is_gpu(&partition->source->target) && fuse_row_sums(&values))
            own[WITH_FUSED_SUMS] = cut_into_phases(&values, false);
    }
    return (const TileVariants *)variants;
}
