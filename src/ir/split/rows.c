#include "ir/split/rows.h"

Deal deal_plainly(Graph *g, Dim length) {
    Deal deal = {0};
    PUSH(&g->scratch, deal, (Segment){length, DIM_ONE});
    return deal;
}

Deal deal_joined(Graph *g, Deal a, Deal b) {
    Deal deal = {0};
    for (int i = 0; i < a.count + b.count; i++)
        PUSH(&g->scratch, deal, i < a.count ? a.items[i] : b.items[i - a.count]);
    return deal;
}

Deal deal_regrouped(Graph *g, Deal deal, Dim from, Dim to) {
    bool merges = dim_has_factor(g, to, from);
    if (!merges && !dim_has_factor(g, from, to))
        return (Deal){0};
    Dim factor = merges ? dim_quotient(g, to, from) : dim_quotient(g, from, to);
    Dim (*const change)(Graph *, Dim, Dim) = merges ? dim_product : dim_quotient;
    Deal result = {0};
    FOR_EACH (segment, deal) {
        if (!merges && !dim_has_factor(g, segment->lines, factor))
            return (Deal){0};
        Segment changed = {change(g, segment->length, factor), change(g, segment->lines, factor)};
        PUSH(&g->scratch, result, changed);
    }
    return result;
}

bool deals_match(Deal a, Deal b) {
    bool match = a.count == b.count;
    for (int i = 0; match && i < a.count; i++)
        match = a.items[i].lines == b.items[i].lines &&
                (a.count == 1 || a.items[i].length == b.items[i].length);
    return match;
}

/* ---- Lengths ---- */

static Dim plus(Graph *g, Dim a, Dim b) {
    return dim_length(g, a) == 0 ? b : dim_length(g, b) == 0 ? a : dim_sum(g, a, b);
}

static Dim rows_before(Graph *g, Segment segment, int rank) {
    Dim rows = dim_quotient(g, segment.length, segment.lines);
    Dim scaled = dim_product(g, rows, dim_literal(g, rank));
    return rank ? dim_quotient(g, scaled, dim_literal(g, g->ranks.count)) : dim_literal(g, 0);
}

static Dim segment_start(Graph *g, Segment segment) {
    return dim_product(g, rows_before(g, segment, g->ranks.index), segment.lines);
}

static Dim segment_share(Graph *g, Segment segment) {
    Dim rows = rows_before(g, segment, g->ranks.index + 1);
    if (g->ranks.index > 0)
        rows = dim_difference(g, rows, rows_before(g, segment, g->ranks.index));
    return dim_product(g, rows, segment.lines);
}

Dim deal_length(Graph *g, Deal deal) {
    Dim length = dim_literal(g, 0);
    FOR_EACH (segment, deal)
        length = plus(g, length, segment->length);
    return length;
}

Dim deal_share(Graph *g, Deal deal) {
    Dim share = dim_literal(g, 0);
    FOR_EACH (segment, deal)
        share = plus(g, share, segment_share(g, *segment));
    return share;
}

Dim first_own_row(Graph *g, Deal deal) { return segment_start(g, deal.items[0]); }

/* How many segments at the front, or at the back, have that length together; -1 if none do. */
static int segments_of_length(Graph *g, Deal deal, Dim length, bool at_back) {
    for (int count = 0; count <= deal.count; count++) {
        int first = at_back ? deal.count - count : 0;
        if (deal_length(g, deal_part(deal, first, first + count)) == length)
            return count;
    }
    return -1;
}

/* The segment that starts at a bound of a slice, or -1. */
static int segment_at(Graph *g, Deal deal, int64_t bound, int if_open) {
    if (bound == JF_OPEN)
        return if_open;
    int count = segments_of_length(g, deal, dim_literal(g, bound < 0 ? -bound : bound), bound < 0);
    return bound < 0 && count >= 0 ? deal.count - count : count;
}

bool deal_find_range(Graph *g, Deal deal, Ref ref, int *first, int *end) {
    Node node = node_at(g, ref);
    Slice slice = g->slices.items[node.index];
    if (slice.end == SLICE_BOUNDED) {
        *first = segment_at(g, deal, slice.start, 0);
        *end = segment_at(g, deal, slice.stop, deal.count);
    } else {
        Dim part = shape_of(g, node.op == OP_SLICE ? ref : node.operands[0]).dims[node.axis];
        int count = segments_of_length(g, deal, part, slice.end == SLICE_TAIL);
        *first = slice.end == SLICE_TAIL ? deal.count - count : 0;
        *end = *first + count;
    }
    return slice.step == 1 && !slice.single && *first >= 0 && *first < *end;
}

/* ---- Moving rows ---- */

/* Slices `x` to a length at one of its ends, or pads it. */
static Ref resized(Graph *g, Op op, Ref x, int axis, SliceEnd end, Dim length) {
    Shape shape = shape_of(g, x);
    if (shape.dims[axis] == length)
        return x;
    shape.dims[axis] = length;
    Slice range = {JF_OPEN, JF_OPEN, .step = 1, .end = end};
    int index = INTERN(g, slices, slice_index, range);
    return graph_node(g, (Node){op, .operands = {x}, .axis = axis, .index = index}, shape);
}

Ref rows_from(Graph *g, Ref x, int axis, Dim start, Dim count) {
    x = resized(g, OP_SLICE, x, axis, SLICE_HEAD, plus(g, start, count));
    return resized(g, OP_SLICE, x, axis, SLICE_TAIL, count);
}

Ref placed_at(Graph *g, Ref x, int axis, Dim start, Dim length) {
    x = resized(g, OP_PAD, x, axis, SLICE_TAIL, plus(g, start, shape_of(g, x).dims[axis]));
    return resized(g, OP_PAD, x, axis, SLICE_HEAD, length);
}

static Dim start_in_whole(Graph *g, Deal deal, int segment) {
    return plus(g, deal_length(g, deal_part(deal, 0, segment)),
                segment_start(g, deal.items[segment]));
}

Ref own_rows(Graph *g, Ref whole, int axis, Deal deal) {
    Ref share = NO_REF;
    for (int i = 0; i < deal.count; i++) {
        Ref rows =
            rows_from(g, whole, axis, start_in_whole(g, deal, i), segment_share(g, deal.items[i]));
        share = i ? concat(g, share, rows, axis) : rows;
    }
    return share;
}

Ref in_their_places(Graph *g, Ref share, int axis, Deal deal, Dim length) {
    Ref whole = NO_REF;
    for (int i = 0; i < deal.count; i++) {
        Ref rows = deal.count == 1 ? share
                                   : rows_from(g, share, axis, deal_share(g, deal_part(deal, 0, i)),
                                               segment_share(g, deal.items[i]));
        whole = add_present(g, whole, placed_at(g, rows, axis, start_in_whole(g, deal, i), length));
    }
    return whole;
}
