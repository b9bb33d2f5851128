/* A network on joined rows.
 *
 * Joining two sets of points takes a launch before their tile can start. If all that leaves the
 * rows is sums over them and ranges of one set, each set goes through the network by itself. */
#include "fuse/patterns/rows.h"

#include "ir/axes.h"
#include "support/sets.h"

enum { MOST_SETS = 8 }; /* each gets its own code */

/* Of the values that pass rows to one another; kept at the first of them. */
typedef struct {
    Ref join;
    bool has_matmul, is_needed_whole;
} Component;

/* What a node becomes for each of two sets: its rows, or its share of a sum over them. */
typedef struct {
    Ref rows[2], shares[2];
    Ref join; /* that the shares come from */
} Halves;

typedef struct {
    Graph *g;
    Sets sets;
    Component *components; /* these three are by node */
    Halves *halves;
    int *set_counts;
} Splitter;

static bool moves_rows(const Graph *g, Ref ref, Op op) {
    return op_of(g, ref) == op && node_at(g, ref).axis == 0;
}

static Dim rows_of(const Graph *g, Ref ref) { return shape_of(g, ref).dims[0]; }

static bool works_by_row(const Graph *g, Ref ref) {
    return rows_of(g, ref) != DIM_ONE && keeps_rows_apart(g, ref);
}

static bool takes_rows(const Graph *g, Ref ref, int i) {
    return kept_axis(g, ref, i, 0) == 0 && works_by_row(g, ref);
}

static bool transposes_rows(const Graph *g, Ref ref) {
    return op_of(g, ref) == OP_TRANSPOSE && shape_of(g, ref).rank == 2;
}

static bool is_outer_product(const Graph *g, Ref ref) {
    return op_of(g, ref) == OP_MATMUL && transposes_rows(g, operand_of(g, ref, 0));
}

static bool sums_rows(const Graph *g, Ref ref) {
    return op_of(g, ref) == OP_SUM && has_axis((AxisSet)node_at(g, ref).index, 0);
}

static Component *component_of(const Splitter *s, Ref ref) {
    return &s->components[sets_find(s->sets, ref)];
}

/* The set in which the range of a slice or a padding lies, or -1. Makes the range relative to it.
 */
static int set_of_range(const Graph *g, Ref ref, Ref join, Slice *range) {
    int64_t split = dim_length(g, rows_of(g, operand_of(g, join, 0)));
    int64_t all = dim_length(g, rows_of(g, join));
    Slice own = g->slices.items[node_at(g, ref).index];
    Range rows = slice_range(own, all);
    if (all < 0 || own.end != SLICE_BOUNDED || rows.step != 1 || rows.count < 1)
        return -1;
    int set = rows.first >= split;
    *range = (Slice){rows.first - set * split, rows.first - set * split + rows.count, .step = 1};
    return set || range->stop <= split ? set : -1;
}

/* ---- Which components part ---- */

static void connect(const Splitter *s, Ref ref) {
    const Graph *g = s->g;
    Node node = node_at(g, ref);
    for (int i = 0; i < op_info[node.op].arity; i++)
        if (takes_rows(g, ref, i))
            sets_join(s->sets, ref, node.operands[i]);
    if (is_outer_product(g, ref))
        sets_join(s->sets, operand_of(g, node.operands[0], 0), node.operands[1]);
}

static void survey(const Splitter *s, Ref ref) {
    const Graph *g = s->g;
    Node node = node_at(g, ref);
    Component *own = component_of(s, ref);
    own->has_matmul |= node.op == OP_MATMUL && takes_rows(g, ref, 0);
    s->set_counts[ref] = rows_of(g, ref) == DIM_ONE ? MOST_SETS : 1;
    if (!moves_rows(g, ref, OP_CONCAT))
        return;
    int count = s->set_counts[node.operands[0]] + s->set_counts[node.operands[1]];
    s->set_counts[ref] = count > MOST_SETS ? MOST_SETS : count;
    own->join = own->join == NO_REF && count <= MOST_SETS ? ref : own->join;
}

static void need_whole(const Splitter *s, Ref ref) {
    if (transposes_rows(s->g, ref))
        ref = operand_of(s->g, ref, 0);
    component_of(s, ref)->is_needed_whole |=
        works_by_row(s->g, ref) || moves_rows(s->g, ref, OP_CONCAT);
}

static void check_uses(const Splitter *s, Ref ref) {
    const Graph *g = s->g;
    for (int i = 0; i < op_info[op_of(g, ref)].arity && !is_outer_product(g, ref); i++) {
        Ref operand = operand_of(g, ref, i), join = component_of(s, operand)->join;
        bool slices = moves_rows(g, ref, OP_SLICE) && join != NO_REF &&
                      set_of_range(g, ref, join, &(Slice){0}) >= 0;
        bool parts =
            takes_rows(g, ref, i) || sums_rows(g, ref) || transposes_rows(g, ref) || slices;
        if (!parts || transposes_rows(g, operand))
            need_whole(s, operand);
    }
}

/* The join along which a node's rows part, or NO_REF. */
static Ref join_of(const Splitter *s, Ref ref) {
    const Component *own = component_of(s, ref);
    return own->has_matmul && !own->is_needed_whole ? own->join : NO_REF;
}

/* ---- Parting them ---- */

/* The operation of `ref` on other operands, whose sizes may differ. */
static Ref apply(Graph *g, Ref ref, const Ref *operands, Shape shape, Ref owner) {
    Node node = node_at(g, ref);
    if (op_is_pointwise(node.op))
        return broadcast(g, pointwise(g, node.op, operands[0], operands[1], operands[2]), shape);
    if (node.op == OP_BROADCAST)
        return broadcast_for(g, operands[0], shape, owner);
    for (int i = 0; i < op_info[node.op].arity; i++)
        node.operands[i] = operands[i];
    return graph_node(g, node, shape);
}

static Ref rows_in_set(const Splitter *s, Ref ref, const Ref *operands, Ref join, int set) {
    Graph *g = s->g;
    Ref points = operand_of(g, join, set), parts[3] = {NO_REF};
    Shape shape = shape_of(g, ref);
    shape.dims[0] = rows_of(g, points);
    Slice range;
    if (moves_rows(g, ref, OP_CONCAT) &&
        rows_of(g, operands[0]) == rows_of(g, operand_of(g, join, 0)) &&
        rows_of(g, operands[1]) == rows_of(g, operand_of(g, join, 1)))
        return operands[set];
    int padded = moves_rows(g, ref, OP_PAD) ? set_of_range(g, ref, join, &range) : -1;
    if (padded >= 0)
        return padded != set ? broadcast_for(g, constant(g, 0), shape, points)
               : rows_of(g, operands[0]) == shape.dims[0] ? operands[0]
                                                          : pad(g, operands[0], 0, range, shape);
    if (!works_by_row(g, ref))
        return concat_part(g, join, set, rebuild(g, ref, operands), 0);
    for (int i = 0; i < op_info[op_of(g, ref)].arity; i++)
        parts[i] = takes_rows(g, ref, i) ? s->halves[operand_of(g, ref, i)].rows[set] : operands[i];
    return apply(g, ref, parts, shape, points);
}

/* Of a node that leaves the rows, or NO_REF. Shares of one gradient add up set by set. */
static Ref share_of_set(const Splitter *s, Ref ref, int set) {
    Graph *g = s->g;
    Node node = node_at(g, ref);
    const Halves *first = &s->halves[node.operands[0]], *second = &s->halves[node.operands[1]];
    if (sums_rows(g, ref) && first->rows[set] != NO_REF)
        return reduce(g, OP_SUM, first->rows[set], (AxisSet)node.index);
    if (is_outer_product(g, ref) && second->rows[set] != NO_REF) {
        Ref left = s->halves[operand_of(g, node.operands[0], 0)].rows[set];
        return matmul(g, swap_last_axes(g, left), second->rows[set]);
    }
    bool adds = node.op == OP_ADD && first->join != NO_REF && first->join == second->join;
    return adds ? add(g, first->shares[set], second->shares[set]) : NO_REF;
}

static Ref part_rows(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const Splitter *s = context;
    Halves *own = &s->halves[ref];
    Ref join = join_of(s, ref), source = operand_of(g, ref, op_of(g, ref) == OP_MATMUL);
    for (int set = 0; set < 2; set++) {
        own->rows[set] = join != NO_REF ? rows_in_set(s, ref, operands, join, set) : NO_REF;
        own->shares[set] = share_of_set(s, ref, set);
        if (join != NO_REF)
            graph_inherit_label(g, own->rows[set], ref);
    }
    if (own->shares[0] != NO_REF) {
        own->join = op_of(g, ref) == OP_ADD ? s->halves[source].join : join_of(s, source);
        return add(g, own->shares[0], own->shares[1]);
    }
    Slice range;
    int set = moves_rows(g, ref, OP_SLICE) && join_of(s, source) != NO_REF
                  ? set_of_range(g, ref, join_of(s, source), &range)
                  : -1;
    return set >= 0 ? slice(g, s->halves[source].rows[set], 0, range) : NO_REF;
}

/* Parts each component at its outermost join. */
static int part_once(const Rewriting *work) {
    Graph *g = work->g;
    bool any = false;
    FOR_EACH (ref, work->nodes)
        any |= moves_rows(g, *ref, OP_CONCAT);
    if (!any)
        return 0;
    int count = g->nodes.count;
    Splitter s = {g, sets_create(&g->scratch, count), ARENA_NEW(&g->scratch, Component, count),
                  ARENA_NEW(&g->scratch, Halves, count), ARENA_NEW(&g->scratch, int, count)};
    FOR_EACH (ref, work->nodes)
        connect(&s, *ref);
    FOR_EACH (ref, work->nodes)
        survey(&s, *ref);
    FOR_EACH (ref, work->nodes)
        check_uses(&s, *ref);
    FOR_EACH (value, work->values)
        need_whole(&s, *value);
    return rewrite_matches(work, part_rows, &s);
}

int rewrite_joined_rows(const Rewriting *work) {
    Rewriting rest = *work;
    int matches = 0;
    for (int sets = 1, more; sets < MOST_SETS && (more = part_once(&rest)); sets++) {
        matches += more;
        rest.nodes = graph_ancestors(rest.g, rest.values.items, rest.values.count, false);
    }
    return matches;
}
