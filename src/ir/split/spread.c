#include "ir/split/spread.h"

bool spreads_match(Spread a, Spread b) {
    return a.kind == b.kind &&
           (a.kind != SPLIT || (a.axis == b.axis && deals_match(a.deal, b.deal)));
}

Spread variable_spread(Graph *g, const Variable *variable) {
    return variable->share == NO_REF
               ? (Spread){WHOLE}
               : (Spread){SPLIT, 0, deal_plainly(g, shape_of(g, variable->node).dims[0])};
}

/* The deal of an axis of a reshape's operand as that of its result's, or the other way. */
static Deal regrouped(Graph *g, AxisFate fate, Deal deal, Dim from, Dim to) {
    bool is_alone = fate.run == axis_bit(first_axis(fate.run)) && fate.into == axis_bit(fate.to);
    return is_alone ? deal : deal_regrouped(g, deal, from, to);
}

static bool leads_its_run(AxisFate fate, int axis) {
    return fate.use == AXIS_REGROUPED && fate.into && first_axis(fate.run) == axis;
}

bool pass_back(Graph *g, Ref ref, Spread split, Passage *passage) {
    *passage = (Passage){split};
    Op op = op_of(g, ref);
    for (int i = 0; i < operands_read(op); i++) {
        AxisMap map = axis_map(g, ref, i);
        for (int axis = 0; axis < map.rank; axis++) {
            AxisFate fate = map.axes[axis];
            if (fate.to != split.axis || fate.use == AXIS_BROADCAST)
                continue;
            if (fate.use == AXIS_INDEXED)
                return false;
            if (fate.use == AXIS_KEPT)
                passage->operands[i] = (Spread){SPLIT, axis, split.deal};
            else if (leads_its_run(fate, axis))
                passage->operands[i] =
                    (Spread){SPLIT, axis,
                             regrouped(g, fate, split.deal, shape_of(g, ref).dims[split.axis],
                                       shape_of(g, operand_of(g, ref, i)).dims[axis])};
        }
    }
    return op == OP_RESHAPE ? passage->operands[0].deal.count > 0 : op_info[op].arity > 0;
}

/* ---- From a split operand on. Each returns false if the node mixes its rows. ---- */

static bool through_join(Spreads *s, Ref ref, const Spread *offers, Passage *passage) {
    Graph *g = s->g;
    int axis = node_at(g, ref).axis;
    for (int i = 0; i < 2; i++) {
        Dim length = shape_of(g, operand_of(g, ref, i)).dims[axis];
        passage->operands[i] = (Spread){
            SPLIT, axis, offers[i].kind == SPLIT ? offers[i].deal : deal_plainly(g, length)};
    }
    passage->result =
        (Spread){SPLIT, axis, deal_joined(g, passage->operands[0].deal, passage->operands[1].deal)};
    PUSH(&g->scratch, s->joins, passage->result.deal);
    return true;
}

static bool through_slice(Graph *g, Ref ref, Spread from, Passage *passage) {
    int first, end;
    if (!deal_find_range(g, from.deal, ref, &first, &end))
        return false;
    *passage = (Passage){{SPLIT, from.axis, deal_part(from.deal, first, end)}, {from}};
    return true;
}

/* The adjoint of such a slice goes back to the rows that were joined. */
static bool through_pad(const Spreads *s, Ref ref, Spread from, Passage *passage) {
    for (int at = s->joins.count - 1, first, end; at >= 0; at--) {
        Deal join = s->joins.items[at];
        if (deal_length(s->g, join) == shape_of(s->g, ref).dims[from.axis] &&
            deal_find_range(s->g, join, ref, &first, &end) &&
            deals_match(deal_part(join, first, end), from.deal)) {
            *passage = (Passage){{SPLIT, from.axis, join}, {from}};
            return true;
        }
    }
    return false;
}

static bool through_indexing(Spreads *s, Ref ref, const Spread *offers, int i, Passage *passage) {
    switch (op_of(s->g, ref)) {
    case OP_CONCAT:
        return through_join(s, ref, offers, passage);
    case OP_SLICE:
        return through_slice(s->g, ref, offers[0], passage);
    case OP_PAD:
        return through_pad(s, ref, offers[0], passage);
    case OP_TAKE: /* each rank gives the rows that it has, and zeros for the others */
        *passage = (Passage){{PARTIAL}, {offers[0]}};
        return offers[0].deal.count == 1;
    case OP_SCATTER:
        *passage = (Passage){{PARTIAL}, {offers[i], offers[i]}};
        return true;
    default:
        return false;
    }
}

static bool through(Spreads *s, Ref ref, const Spread *offers, int i, Passage *passage) {
    Graph *g = s->g;
    Spread from = offers[i];
    AxisFate fate = axis_map(g, ref, i).axes[from.axis];
    switch (fate.use) {
    case AXIS_KEPT:
        return pass_back(g, ref, (Spread){SPLIT, fate.to, from.deal}, passage);
    case AXIS_REGROUPED:
        if (!leads_its_run(fate, from.axis))
            return false;
        *passage = (Passage){{SPLIT, fate.to}, {from}};
        passage->result.deal =
            regrouped(g, fate, from.deal, shape_of(g, operand_of(g, ref, 0)).dims[from.axis],
                      shape_of(g, ref).dims[fate.to]);
        return passage->result.deal.count > 0;
    case AXIS_REDUCED:
        *passage = (Passage){{PARTIAL}, {from}};
        return true;
    case AXIS_CONTRACTED: {
        int last = shape_of(g, ref).rank - 1;
        *passage = (Passage){{PARTIAL}, {{SPLIT, last, from.deal}, {SPLIT, last - 1, from.deal}}};
        return true;
    }
    default:
        return fate.use == AXIS_INDEXED && through_indexing(s, ref, offers, i, passage);
    }
}

/* The shares of one gradient from several point sets are added before they are sent. */
static bool stays_partial(const Graph *g, Ref ref, const Spread *offers) {
    Op op = op_of(g, ref);
    bool stays =
        op == OP_ADD || op == OP_SUB || op == OP_NEG || op == OP_RESHAPE || op == OP_TRANSPOSE;
    for (int i = 0; stays && i < op_info[op].arity; i++) {
        Op source = op_of(g, operand_of(g, ref, i));
        stays = offers[i].kind == PARTIAL && source != OP_MIN && source != OP_MAX;
    }
    return stays;
}

static Passage passage_of(Spreads *s, Ref ref) {
    Graph *g = s->g;
    const Variable *variable = variable_of(g, ref);
    if (variable)
        return (Passage){variable->node == ref ? variable_spread(g, variable) : (Spread){WHOLE}};
    Spread offers[3] = {0};
    int count = operands_read(op_of(g, ref)), leader = -1;
    for (int i = count - 1; i >= 0; i--) {
        offers[i] = offer_of(s, operand_of(g, ref, i));
        leader = offers[i].kind == SPLIT ? i : leader;
    }
    if (leader < 0)
        return stays_partial(g, ref, offers) ? (Passage){{PARTIAL}, {offers[0], offers[1]}}
                                             : (Passage){0};
    Passage passage = {0};
    bool fits = through(s, ref, offers, leader, &passage);
    for (int i = 0; i < count; i++)
        fits = fits && (offers[i].kind != SPLIT || spreads_match(offers[i], passage.operands[i]));
    return fits ? passage : (Passage){.mixes = true};
}

/* Outputs and metrics compute a draw's first points in place. Each rank need make only its own. */
static Spread offer_of_node(Graph *g, Ref ref, Spread result) {
    Ref replaced = g->notes.items[ref].replaces;
    const Variable *draw = variable_of(g, replaced);
    bool is_drawn = draw && draw->kind == VARIABLE_DRAW && draw->share != NO_REF &&
                    !variable_of(g, ref) && shapes_equal(shape_of(g, ref), shape_of(g, replaced));
    return is_drawn ? variable_spread(g, draw) : result;
}

Spreads find_spreads(Graph *g, const Ref *roots, int count) {
    Spreads s = {g, graph_ancestors(g, roots, count, false)};
    s.passages = ARENA_NEW(&g->scratch, Passage, s.nodes.count);
    s.offers = ARENA_NEW(&g->scratch, Spread, s.nodes.count);
    for (int at = 0; at < s.nodes.count; at++) {
        s.passages[at] = passage_of(&s, s.nodes.items[at]);
        s.offers[at] = offer_of_node(g, s.nodes.items[at], s.passages[at].result);
    }
    return s;
}
