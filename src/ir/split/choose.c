/* Every array of points starts as split. While some operation mixes the rows of a set of them that
 * may as well be whole, that set becomes whole. */
#include "ir/split/choose.h"

#include "ir/roles.h"
#include "ir/split/spread.h"
#include "support/sets.h"

/* So few rows are coefficients or the ends of an interval, which it costs nothing to repeat. */
enum { FEW_ROWS = 16 };

static void split_variable(Graph *g, Ref ref) {
    Node node = node_at(g, ref);
    Shape shape = shape_of(g, ref);
    shape.dims[0] = deal_share(g, deal_plainly(g, shape.dims[0]));
    node.axis = 1; /* another node, even if this rank has all the rows */
    Ref share = graph_node(g, node, shape);
    g->notes.items[share].name = g->notes.items[ref].name;
    variable_of(g, ref)->share = share;
}

static bool has_rows_to_share(const Graph *g, Ref ref) {
    const Variable *variable = variable_of(g, ref);
    int64_t rows = dim_length(g, shape_of(g, ref).dims[0]);
    return variable && (variable->kind == VARIABLE_INPUT || variable->kind == VARIABLE_DRAW) &&
           (rows < 0 || rows > 1);
}

static bool has_many_rows(const Graph *g, Ref ref) {
    int64_t rows = dim_length(g, shape_of(g, ref).dims[0]);
    return rows < 0 || rows > FEW_ROWS;
}

static void split_points(Graph *g, Ref root) {
    Labels labels = label_axes(&g->scratch, g, graph_ancestors(g, &root, 1, false));
    FOR_EACH (ref, labels.nodes)
        if (has_rows_to_share(g, *ref) && has_axis(roles_of(labels, *ref).points, 0))
            split_variable(g, *ref);
}

/* One look at the loss, with the variables that are split so far. */
typedef struct {
    Graph *g;
    Spreads spreads;
    Sets sets;    /* of the positions of split values that pass rows to one another */
    bool *learns; /* by position: it depends on a parameter that is trained */
    int mixer;    /* the position of the first node that mixes rows, or -1 */
} Survey;

static int operand_position(const Survey *s, int at, int i) {
    return ref_position(s->spreads.nodes, operand_of(s->g, s->spreads.nodes.items[at], i));
}

static Survey survey(Graph *g) {
    Survey s = {g, find_spreads(g, &g->loss, 1), .mixer = -1};
    s.sets = sets_create(&g->scratch, s.spreads.nodes.count);
    s.learns = ARENA_NEW(&g->scratch, bool, s.spreads.nodes.count);
    for (int at = 0; at < s.spreads.nodes.count && s.mixer < 0; at++) {
        Ref ref = s.spreads.nodes.items[at];
        const Variable *variable = variable_of(g, ref);
        Passage passage = s.spreads.passages[at];
        s.learns[at] = variable && variable->kind == VARIABLE_PARAM && !variable->frozen;
        for (int i = 0; i < operands_read(op_of(g, ref)); i++) {
            int operand = operand_position(&s, at, i);
            s.learns[at] |= s.learns[operand];
            if (passage.result.kind == SPLIT && s.spreads.offers[operand].kind == SPLIT)
                sets_join(s.sets, at, operand);
        }
        if (passage.mixes || (op_of(g, ref) == OP_TAKE && passage.result.kind == PARTIAL))
            s.mixer = at;
    }
    return s;
}

/* Of the mixer's split operands, the position of the one that is to give way. Where two point sets
 * meet, as in branch @ trunk.T, it is the one that would lie on the later axis; `*is_other` says
 * so.
 */
static int yielding_operand(const Survey *s, bool *is_other) {
    Ref ref = s->spreads.nodes.items[s->mixer];
    int chosen = -1, latest = 0;
    *is_other = false;
    for (int i = 0; i < operands_read(op_of(s->g, ref)); i++) {
        int at = operand_position(s, s->mixer, i);
        Spread offer = s->spreads.offers[at];
        if (offer.kind != SPLIT)
            continue;
        int to = axis_map(s->g, ref, i).axes[offer.axis].to;
        int place = 2 * (to == NO_AXIS ? JF_MAX_RANK : to) + (offer.deal.count == 1);
        *is_other |= chosen >= 0 && sets_find(s->sets, chosen) != sets_find(s->sets, at);
        if (place >= latest) {
            chosen = at;
            latest = place;
        }
    }
    return chosen;
}

/* Makes a set's variables whole. Returns one of them that has many rows, or NO_REF. */
static Ref make_whole(const Survey *s, int member) {
    Ref large = NO_REF;
    for (int at = 0; at < s->mixer; at++) {
        Ref ref = s->spreads.nodes.items[at];
        if (!variable_of(s->g, ref) || sets_find(s->sets, at) != sets_find(s->sets, member))
            continue;
        variable_of(s->g, ref)->share = NO_REF;
        large = large == NO_REF && has_many_rows(s->g, ref) ? ref : large;
    }
    return large;
}

typedef struct {
    Ref mixer, points;
} Obstacle;

static _Noreturn void refuse(Graph *g, Obstacle obstacle) {
    const char *origin = g->notes.items[obstacle.mixer].origin,
               *builder = g->notes.items[obstacle.mixer].builder;
    Op op = op_of(g, obstacle.mixer);
    graph_fail(g, JF_ERROR_GRAPH,
               "%s%sthe loss cannot be split among ranks, because `%s` %s of %s; only sums, means, "
               "minima and maxima may combine points",
               origin ? origin : "", origin ? ": " : "", builder ? builder : op_info[op].name,
               op_is_pointwise(op) || op == OP_MATMUL ? "pairs different rows" : "mixes the rows",
               variable_of(g, obstacle.points)->name);
}

static bool splits_many_rows(const Graph *g, RefList nodes) {
    FOR_EACH (ref, nodes)
        if (variable_of(g, *ref) && variable_of(g, *ref)->share && has_many_rows(g, *ref))
            return true;
    return false;
}

/* Data whose rows are mixed before any training touches them, as a table's are, becomes whole.
 * Returns the first such. */
static Obstacle settle_mixers(Graph *g) {
    Obstacle first = {NO_REF};
    for (Survey s = survey(g); s.mixer >= 0; s = survey(g)) {
        bool is_other;
        int operand = yielding_operand(&s, &is_other);
        Obstacle found = {s.spreads.nodes.items[s.mixer], make_whole(&s, operand)};
        if (found.points == NO_REF || is_other)
            continue;
        if (s.learns[operand])
            refuse(g, found);
        first = first.mixer == NO_REF ? found : first;
    }
    return first;
}

/* If no points are left to share, as in net(x[::2]), any long array is tried before giving up. */
static void split_loss(Graph *g, RefList nodes) {
    split_points(g, g->loss);
    settle_mixers(g);
    if (splits_many_rows(g, nodes))
        return;
    FOR_EACH (ref, nodes)
        if (has_rows_to_share(g, *ref) && has_many_rows(g, *ref))
            split_variable(g, *ref);
    Obstacle obstacle = settle_mixers(g);
    if (obstacle.mixer != NO_REF && !splits_many_rows(g, nodes))
        refuse(g, obstacle);
}

/* What mini-batches pick from is split too, unless the loss has other uses for it. */
static void split_sources(Graph *g, RefList in_loss) {
    for (int i = g->variables.count - 1; i >= 0; i--) {
        Variable batch = g->variables.items[i];
        if (batch.kind != VARIABLE_DRAW || batch.share == NO_REF)
            continue;
        if (has_rows_to_share(g, batch.initial) && ref_position(in_loss, batch.initial) < 0)
            split_variable(g, batch.initial);
    }
}

void choose_split_variables(Graph *g, Ranks ranks) {
    g->ranks = ranks;
    if (g->loss == NO_REF)
        return;
    FOR_EACH (metric, g->metrics)
        split_points(g, metric->value);
    RefList in_loss = graph_ancestors(g, &g->loss, 1, false);
    split_loss(g, in_loss);
    split_sources(g, in_loss);
}
