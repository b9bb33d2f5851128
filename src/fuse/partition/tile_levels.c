#include "fuse/partition/tile_levels.h"

enum {
    WIDEST_TABLE = 64, /* a tile writes out each line of a row's table, as of an outer product */
    COSTLIEST_COEFFICIENT = 200,
    LAST_RECOMPUTING_LEVEL = 3
};

static bool takes_rows(const Placer *p, Ref ref, int i) {
    return is_row_operand(p->source, &p->partition->rows, ref, i);
}

static RowAxes row_axes_of(const Placer *p, Ref ref) { return p->partition->rows.forms[ref].axes; }

/* Whether each of a value's rows is a table. */
static bool has_tables(const Placer *p, Ref ref) {
    return column_axes(p->g, ref, row_axes_of(p, ref)) > 1;
}

/* The level from which a tile can have a value that is not computed in it. */
static int outside_level(Placer *p, Ref ref, RowAxes axes, Ref user) {
    bool by_lines = column_count(p->source, ref, axes).bound <= WIDEST_TABLE && is_cheap(p, ref);
    if ((column_axes(p->g, ref, axes) > 1 && !by_lines) || is_merged(axes))
        return dense_level(p, ref, "a tile reads it as one row", user);

    /* To wait for a coefficient, such as a weight that follows the step, takes another tile. */
    const Inlining *own = &p->inlinings[ref];
    if (own->reads_state && !own->has_partials && p->placements[ref].origin < FROM_MATMUL &&
        column_count(p->source, ref, axes).bound <= NARROW && own->cost <= COSTLIEST_COEFFICIENT)
        return p->placements[ref].level;
    return shared_level(p, ref, false, "every row needs it", user);
}

static int row_operand_level(Placer *p, Ref ref, Ref user) {
    return p->placements[ref].origin == FROM_TILE
               ? p->placements[ref].level
               : outside_level(p, ref, row_axes_of(p, ref), user);
}

static int operand_level(Placer *p, Ref ref, int i) {
    Ref operand = operand_of(p->g, ref, i);
    if (takes_rows(p, ref, i))
        return row_operand_level(p, operand, ref);
    if (op_of(p->g, ref) == OP_TAKE)
        return dense_level(p, operand, PICKED_AT_RANDOM, ref);
    if (op_of(p->g, ref) == OP_MATMUL)
        return is_addressable(p, operand)
                   ? p->placements[operand].level
                   : store_value(p, operand, "it is a matrix of weights", ref);
    if (p->placements[operand].origin == FROM_TILE) /* its rows are columns here */
        return store_value(p, operand, LEAVES_TILE, ref);
    return outside_level(p, operand, operand_row_axes(p->g, p->partition->rows.forms, ref, i), ref);
}

/* Views of arrays are simply read in a tile; and what only follows the tile, at a later level, is
 * not worth running the tile again. */
static bool belongs_in_tile(const Placer *p, Ref ref) {
    const RowFacts *own = &p->rows[ref];
    Node node = node_at(p->g, ref);
    if (own->component == NO_REF)
        return false;
    int from_tile = -1, from_elsewhere = 0;
    bool has_rows = false;
    for (int i = 0; i < op_info[node.op].arity; i++) {
        const Placement *operand = &p->placements[node.operands[i]];
        if (operand->absorbed && node.op == OP_CONCAT)
            return false;
        has_rows |= takes_rows(p, ref, i);
        if (operand->origin == FROM_TILE && p->rows[node.operands[i]].after_matmul &&
            takes_rows(p, ref, i))
            from_tile = max_int(from_tile, operand->level);
        else
            from_elsewhere = max_int(from_elsewhere, operand->level);
    }
    if (!has_rows && node.op != OP_BROADCAST)
        return false;
    if (op_is_view(node.op) && !has_tables(p, ref) && !has_tables(p, node.operands[0]) &&
        !row_axes_of(p, ref).direction && is_cheap(p, node.operands[0]))
        return false;
    if (has_tables(p, ref) && row_width(p->source, &p->partition->rows, ref) > WIDEST_TABLE &&
        !own->feeds_matmul)
        return false;
    return own->feeds_matmul || !own->after_matmul || from_elsewhere <= from_tile;
}

static void place_row_value(Placer *p, Ref ref) {
    Placement *own = &p->placements[ref];
    Node node = node_at(p->g, ref);
    own->origin = FROM_TILE;
    for (int i = 0; i < op_info[node.op].arity; i++)
        own->level = max_int(own->level, operand_level(p, ref, i));

    /* A later level computes its rows again from the start, which keeps the workspace small. With
     * many levels that would take quadratic time. */
    for (int i = 0; i < op_info[node.op].arity; i++) {
        const Placement *operand = &p->placements[node.operands[i]];
        snapshot_state(p, node.operands[i], own->level, ref);
        if (operand->origin == FROM_TILE && operand->level < own->level &&
            own->level > LAST_RECOMPUTING_LEVEL)
            store_value(p, node.operands[i], "its user waits for a sum over rows", ref);
    }
}

Ref summed_value(const Graph *g, Ref sum) {
    while (op_of(g, sum) == OP_ADD)
        sum = operand_of(g, sum, 1);
    return operand_of(g, sum, op_of(g, sum) == OP_MATMUL);
}

/* Two weight gradients over the same rows, which nothing else needs, add up within the tile. */
static bool adds_outer_products(const Placer *p, Ref ref) {
    Node node = node_at(p->g, ref);
    bool adds = node.op == OP_ADD;
    for (int i = 0; adds && i < 2; i++) {
        Ref term = node.operands[i];
        adds = is_tile_sum(&p->placements[term]) && !op_is_reduction(op_of(p->g, term)) &&
               p->users[term].count == 1 && node_at(p->g, term).shape == node.shape;
    }
    const RowForm *forms = p->partition->rows.forms;
    return adds &&
           forms[summed_value(p->g, node.operands[0])].directions ==
               forms[summed_value(p->g, node.operands[1])].directions &&
           p->placements[node.operands[0]].level == p->placements[node.operands[1]].level &&
           p->rows[summed_value(p->g, node.operands[0])].component ==
               p->rows[summed_value(p->g, node.operands[1])].component;
}

static bool place_tile_sum(Placer *p, Ref ref, int written, Op reduce) {
    p->placements[ref].sums_rows = true;
    place_sum(p, ref, written, reduce, true);
    AxisSet group = row_axes_of(p, summed_value(p->g, ref)).group;
    p->partition->buffers.items[p->placements[ref].home].is_by_group =
        group && !(op_is_reduction(op_of(p->g, ref)) && node_at(p->g, ref).index & group);
    return true;
}

bool place_in_tile(Placer *p, Ref ref) {
    Node node = node_at(p->g, ref);
    Placement *first = &p->placements[node.operands[0]];
    if (p->rows[ref].in_tile) {
        int left = row_operand_level(p, outer_operand(p->g, ref, 0), ref);
        int right = row_operand_level(p, outer_operand(p->g, ref, 1), ref);
        return place_tile_sum(p, ref, max_int(left, right), OP_ADD);
    }
    if (adds_outer_products(p, ref)) {
        first->absorbed = p->placements[node.operands[1]].absorbed = true;
        return place_tile_sum(p, ref, first->level - 1, OP_ADD);
    }
    if (op_is_reduction(node.op) && first->origin == FROM_TILE &&
        node.index & row_axes_of(p, node.operands[0]).point && !p->placements[ref].pinned)
        return place_tile_sum(p, ref, first->level, combiner_of(node.op));
    if (!belongs_in_tile(p, ref))
        return false;
    place_row_value(p, ref);
    return true;
}
