/* A reduce region takes one row at a time, which is all the terms of one result. Once it has that
 * result it can pass over the row again, so what follows from it, as in a softmax, stays there. */
#include "fuse/partition/reductions.h"

enum {
    MOST_UNROLLED_TERMS = 64,
    MOST_COPIES = 512,        /* of a term, in sums that are written out within one another */
    MOST_PASSES = 8,          /* each may compute again what the earlier ones did */
    LONGEST_SUMMED_ROW = 8192 /* a block keeps a running total for each column */
};

static AxisSet reduced_axes(const Graph *g, Ref ref) {
    return (AxisSet)node_at(g, ref).index & long_axes(shape_of(g, operand_of(g, ref, 0)));
}

/* The shape that is left when only some axes are. */
static Shape part_of(Shape shape, AxisSet axes) {
    for (int axis = shape.rank - 1; axis >= 0; axis--)
        shape = has_axis(axes, axis) ? shape : shape_without(shape, axis);
    return shape;
}

static int64_t elements_along(const Placer *p, Ref ref, AxisSet axes) {
    int64_t count = 1;
    for (int axis = 0; axis < JF_MAX_RANK; axis++)
        if (has_axis(axes, axis))
            count = saturating_mul(count, axis_extent(p->source, ref, axis).bound);
    return count;
}

AxisSet follows_reduction(const Placer *p, Ref ref, int i) {
    const Placement *operand = &p->placements[operand_of(p->g, ref, i)];
    if (operand->origin != FROM_REDUCE || p->source->mode.unfused)
        return 0;
    AxisMap map = axis_map(p->g, ref, i);
    AxisSet kept = axes_in_result(&map, operand->kept);
    Shape shape = shape_of(p->g, ref), columns = part_of(shape, long_axes(shape) & ~kept);
    Shape terms = shape_of(p->g, operand_of(p->g, operand->anchor, 0));
    return columns.rank == 0 ||
                   shapes_equal(columns, part_of(terms, reduced_axes(p->g, operand->anchor)))
               ? kept
               : 0;
}

/* A few terms are written out: for each entry of a table, as the coordinates of a distance are, or
 * for each point, from the groups of a tile; or wherever that is cheap. */
static bool unroll(Placer *p, Ref ref) {
    Ref terms = operand_of(p->g, ref, 0);
    AxisSet reduced = reduced_axes(p->g, ref);
    int64_t count = elements_along(p, terms, reduced);
    int copies = max_int(p->inlinings[terms].copies, 1) * (int)min64(count, MOST_COPIES);
    bool fixed_count = count > 0 && count <= MOST_UNROLLED_TERMS && copies <= MOST_COPIES;
    for (int axis = 0; axis < JF_MAX_RANK; axis++)
        fixed_count &= !has_axis(reduced, axis) || !varies(axis_extent(p->source, terms, axis));
    bool of_table =
        p->placements[terms].is_table && is_table_of(p, ref, p->inlinings[terms].largest_load);
    bool of_groups = p->placements[terms].origin == FROM_TILE &&
                     reduced == p->partition->rows.forms[terms].axes.group;
    bool cheap = is_cheap(p, terms) && count * p->inlinings[terms].cost <= CHEAP &&
                 !p->source->mode.unfused && !p->inlinings[terms].has_partials &&
                 shape_of(p->g, ref).rank > 0;
    if (!fixed_count || p->placements[ref].pinned || !(of_table || of_groups || cheap))
        return false;
    p->placements[ref].level = inline_level(p, terms, ref);
    inherit_costs(p, ref);
    p->inlinings[ref].copies = copies;
    p->inlinings[ref].cost =
        (int)min64((p->inlinings[ref].cost - op_info[op_of(p->g, ref)].cost) * count, MOST_COST);
    return true;
}

/* A sum over the rows of a reduce region, of each column or of all: a bias's gradient, or a loss.
 */
static bool place_sum_of_rows(Placer *p, Ref ref) {
    Ref terms = operand_of(p->g, ref, 0);
    const Placement *from = &p->placements[terms];
    AxisSet reduced = reduced_axes(p->g, ref);
    bool by_column = reduced != long_axes(shape_of(p->g, terms));
    if (from->origin != FROM_REDUCE || p->source->mode.unfused || p->placements[ref].pinned ||
        most_elements(p->source, terms) == 0 ||
        (by_column && (reduced != from->kept || from->is_table ||
                       most_elements(p->source, ref) > LONGEST_SUMMED_ROW)))
        return false;
    p->placements[ref].anchor = from->anchor;
    p->placements[ref].sums_rows = true;
    place_sum(p, ref, from->level, combiner_of(op_of(p->g, ref)), true);
    return true;
}

/* The first reduction whose region this one can share. */
static Ref find_anchor(Placer *p, Ref ref) {
    Ref terms = operand_of(p->g, ref, 0);
    int64_t key[] = {node_at(p->g, terms).shape, reduced_axes(p->g, ref), p->placements[ref].splits,
                     p->placements[terms].is_table};
    if (table_get(&p->anchors, key, sizeof key) == TABLE_MISSING)
        table_set(p->arena, &p->anchors, key, sizeof key, ref);
    return table_get(&p->anchors, key, sizeof key);
}

void place_reduction(Placer *p, Ref ref) {
    if (unroll(p, ref) || place_sum_of_rows(p, ref))
        return;
    Placement *own = &p->placements[ref];
    Ref terms = operand_of(p->g, ref, 0);
    const Placement *from = &p->placements[terms];
    AxisSet reduced = reduced_axes(p->g, ref), kept = long_axes(shape_of(p->g, terms)) & ~reduced;
    int64_t results = most_elements(p->source, ref);
    if (from->origin == FROM_REDUCE && from->kept == kept && !own->pinned &&
        !p->source->mode.unfused && p->inlinings[terms].passes < MOST_PASSES) {
        own->anchor = from->anchor;
        own->level = from->level;
        p->inlinings[ref].passes = p->inlinings[terms].passes;
    } else {
        own->splits = (int)p->advice->reduce_splits(&p->source->target, results,
                                                    elements_along(p, terms, reduced),
                                                    kept && (reduced > kept || from->is_table));
        own->anchor = find_anchor(p, ref);
        own->level = own->pinned ? store_value(p, terms, "it is compared with its extreme", ref)
                     : from->origin == FROM_REDUCE && from->kept == kept
                         ? store_value(p, terms, "its rows have had enough passes", ref)
                         : inline_level(p, terms, ref);
    }
    if (own->splits > 1 || !kept) {
        place_sum(p, ref, own->level, combiner_of(op_of(p->g, ref)), own->splits > 1);
        return;
    }
    own->origin = FROM_REDUCE;
    own->kept = long_axes(shape_of(p->g, ref));
    p->inlinings[ref] =
        (Inlining){.cost = 1, .passes = p->inlinings[ref].passes + 1, .largest_load = results};
}
