/* One pass from the results down finds the forms in which each node is wanted, and one pass up
 * builds them. Rows are picked as early as can be, so that a rank draws only its own points. */
#include "ir/split/local.h"

#include "ir/split/spread.h"
#include "support/integer.h"

#include <math.h>

typedef struct {
    Ref ref;
    int round; /* how many exchanges must come before it */
} Local;

/* A split form of a node other than that in which it comes by itself. */
typedef struct {
    Passage passage;
    bool is_direct; /* computed from its operands' rows, rather than cut from the whole */
    Local value;
} Variant;

typedef struct {
    bool wants_own, wants_whole;
    Local own, whole;
    LIST(Variant) variants;
} Forms;

typedef struct {
    Assignment assignment;
    int round;
} Sum;

typedef struct {
    Graph *g;
    Spreads spreads;
    Forms *forms; /* by position */
    bool some_lack_rows;
    const char *series; /* of the names of the states that hold sums */
    LIST(Sum) sums;
} Localiser;

/* ---- Down ---- */

/* Where the node will be in that form. */
static Local *ask(const Localiser *l, Ref ref, Spread spread) {
    int at = ref_position(l->spreads.nodes, ref);
    Forms *forms = &l->forms[at];
    if (spreads_match(spread, l->spreads.passages[at].result)) {
        forms->wants_own = true;
        return &forms->own;
    }
    if (spread.kind == WHOLE) {
        forms->wants_own = forms->wants_whole = true;
        return &forms->whole;
    }
    FOR_EACH (variant, forms->variants)
        if (spreads_match(spread, variant->passage.result))
            return &variant->value;
    Variant variant = {{spread}};
    variant.is_direct = (op_of(l->g, ref) == OP_IOTA && spread.deal.count == 1) ||
                        (l->spreads.passages[at].result.kind == WHOLE &&
                         pass_back(l->g, ref, spread, &variant.passage));
    forms->wants_own |= !variant.is_direct;
    forms->wants_whole |= !variant.is_direct;
    int index = PUSH(&l->g->scratch, forms->variants, variant);
    return &forms->variants.items[index].value;
}

static void ask_operands(const Localiser *l, Ref ref, const Passage *passage) {
    for (int i = 0; i < operands_read(op_of(l->g, ref)); i++)
        ask(l, operand_of(l->g, ref, i), passage->operands[i]);
}

/* ---- Up ---- */

static Shape local_shape(Graph *g, Shape shape, Spread spread) {
    if (spread.kind != SPLIT)
        return shape;
    /* Of two names for one length, each node keeps its own. */
    bool is_plain = spread.deal.count == 1 && spread.deal.items[0].lines == DIM_ONE;
    Dim *length = &shape.dims[spread.axis];
    *length = deal_share(g, is_plain ? deal_plainly(g, *length) : spread.deal);
    return shape;
}

static Ref take_own_rows(const Localiser *l, Ref ref, const Ref *operands, Deal deal) {
    Graph *g = l->g;
    Ref table = operands[0], zero = integer_constant(g, 0);
    Shape shape = shape_of(g, table), column = shape_of(g, operands[1]);
    Ref rows = sub(g, operands[1], size_integer(g, first_own_row(g, deal)));
    Ref is_own = mul(g, binary(g, OP_LESS_EQUAL, zero, rows),
                     binary(g, OP_LESS, rows, size_integer(g, shape.dims[0])));
    if (l->some_lack_rows) {
        shape.dims[0] = DIM_ONE;
        table = concat(g, table, broadcast(g, zero, shape), 0);
    }
    Ref taken = take(g, table, choose(g, is_own, rows, zero), node_at(g, ref).index);
    column.rank = shape_of(g, ref).rank;
    return choose(g, reshape(g, is_own, column), taken, zero);
}

/* A slice or a padding of whole segments. */
static Ref move_segments(Graph *g, Ref ref, Ref operand, const Passage *passage) {
    bool slices = op_of(g, ref) == OP_SLICE;
    Deal all = slices ? passage->operands[0].deal : passage->result.deal;
    int first, end;
    deal_find_range(g, all, ref, &first, &end);
    return (slices ? rows_from : placed_at)(g, operand, passage->result.axis,
                                            deal_share(g, deal_part(all, 0, first)),
                                            deal_share(g, passage->result.deal));
}

static Ref apply(const Localiser *l, Ref ref, const Ref *operands, const Passage *passage) {
    Graph *g = l->g;
    Node node = node_at(g, ref);
    Spread result = passage->result;
    Shape shape = local_shape(g, shape_of(g, ref), result);
    if (node.op == OP_DERIVATIVE)
        return operands[0];
    if (node.op == OP_TAKE && result.kind == PARTIAL)
        return take_own_rows(l, ref, operands, passage->operands[0].deal);
    if (op_is_reduction(node.op) && result.kind == PARTIAL) {
        Dim rows = shape_of(g, operands[0]).dims[passage->operands[0].axis];
        return dim_length(g, rows) == 0 && node.op != OP_SUM
                   ? filled(g, node.op == OP_MIN ? INFINITY : -INFINITY, shape)
                   : reduce(g, node.op, operands[0], (AxisSet)node.index);
    }
    if (result.kind != SPLIT)
        return rebuild(g, ref, operands);
    if (op_is_pointwise(node.op))
        return broadcast(g, pointwise(g, node.op, operands[0], operands[1], operands[2]), shape);
    switch (node.op) {
    case OP_VARIABLE:
        return variable_of(g, ref)->share;
    case OP_IOTA: {
        Ref rows = graph_node(g, node, shape);
        Dim first = first_own_row(g, result.deal);
        return dim_length(g, first) == 0 ? rows : add(g, rows, size_integer(g, first));
    }
    case OP_BROADCAST:
        return broadcast_for(g, operands[0], shape, broadcast_owner(g, ref));
    case OP_RESHAPE:
        return reshape(g, operands[0], shape);
    case OP_CONCAT:
        return concat(g, operands[0], operands[1], node.axis);
    case OP_SLICE:
    case OP_PAD:
        if (node.axis == result.axis)
            return move_segments(g, ref, operands[0], passage);
        break;
    default:
        break;
    }
    for (int i = 0; i < op_info[node.op].arity; i++)
        node.operands[i] = operands[i];
    return graph_node(g, node, shape);
}

static Local compute(const Localiser *l, Ref ref, const Passage *passage) {
    Graph *g = l->g;
    Ref operands[3] = {NO_REF};
    Local value = {0};
    for (int i = 0; i < operands_read(op_of(g, ref)); i++) {
        Local operand = *ask(l, operand_of(g, ref, i), passage->operands[i]);
        operands[i] = operand.ref;
        value.round = max_int(value.round, operand.round);
    }
    bool deriving = set_deriving(g, is_derivative(g, ref));
    value.ref = apply(l, ref, operands, passage);
    set_deriving(g, deriving);
    graph_inherit_label(g, value.ref, ref);
    return value;
}

static Local summed(Localiser *l, Ref term, int round) {
    Graph *g = l->g;
    Ref state = numbered_state(g, l->series, l->sums.count, shape_of(g, term), type_of(g, term));
    PUSH(&g->scratch, l->sums, (Sum){{(int)node_at(g, state).index, term}, round});
    return (Local){state, round + 1};
}

static Local made_whole(Localiser *l, Ref ref, Local own, Spread spread) {
    Graph *g = l->g;
    Shape shape = shape_of(g, ref);
    Op op = op_of(g, ref);
    if (spread.kind == WHOLE)
        return own;
    if (spread.kind == SPLIT)
        return summed(
            l, in_their_places(g, own.ref, spread.axis, spread.deal, shape.dims[spread.axis]),
            own.round);
    if (op != OP_MIN && op != OP_MAX)
        return summed(l, own.ref, own.round);
    Ref line = reshape(g, own.ref, shape_matrix(DIM_ONE, shape_span(g, shape, 0, shape.rank)));
    Local all = summed(
        l, placed_at(g, line, 0, dim_literal(g, g->ranks.index), dim_literal(g, g->ranks.count)),
        own.round);
    return (Local){reshape(g, reduce(g, op, all.ref, axis_bit(0)), shape), all.round};
}

static void build(Localiser *l, int at) {
    Ref ref = l->spreads.nodes.items[at];
    Forms *forms = &l->forms[at];
    const Passage *passage = &l->spreads.passages[at];
    if (forms->wants_own)
        forms->own = compute(l, ref, passage);
    if (forms->wants_whole)
        forms->whole = made_whole(l, ref, forms->own, passage->result);
    FOR_EACH (variant, forms->variants) {
        Spread split = variant->passage.result;
        variant->value = variant->is_direct
                             ? compute(l, ref, &variant->passage)
                             : (Local){own_rows(l->g, forms->whole.ref, split.axis, split.deal),
                                       forms->whole.round};
    }
}

/* Builds the `values` in the `wanted` forms, where ask() then finds them. */
static void localise(Localiser *l, const Ref *values, const Spread *wanted, int count) {
    RefList nodes = l->spreads.nodes;
    l->forms = ARENA_NEW(&l->g->scratch, Forms, nodes.count);
    for (int i = 0; i < count; i++)
        ask(l, values[i], wanted[i]);
    for (int at = nodes.count - 1; at >= 0; at--) {
        if (l->forms[at].wants_own)
            ask_operands(l, nodes.items[at], &l->spreads.passages[at]);
        FOR_EACH (variant, l->forms[at].variants)
            if (variant->is_direct)
                ask_operands(l, nodes.items[at], &variant->passage);
    }
    for (int at = 0; at < nodes.count; at++)
        build(l, at);
}

/* ---- Pieces ---- */

static bool is_read(const Function *function, int variable) {
    FOR_EACH (read, function->reads)
        if (*read == variable)
            return true;
    return false;
}

/* It takes its sizes from the same arrays as the whole function, and checks them as that does. */
static const Function *piece_function(Graph *g, const Function *whole,
                                      const Assignment *assignments, int count) {
    Function *piece = function_create_as_shaped(g, assignments, count);
    piece->written = whole->written;
    FOR_EACH (read, whole->reads)
        if (!is_read(piece, *read))
            PUSH(&g->arena, piece->reads, *read);
    return piece;
}

static LocalPiece piece_of_round(const Localiser *l, const Function *function, const Local *values,
                                 int round, int last) {
    Graph *g = l->g;
    LocalPiece piece = {0};
    LIST(Assignment) assignments = {0};
    FOR_EACH (sum, l->sums) {
        if (sum->round != round)
            continue;
        PUSH(&g->scratch, assignments, sum->assignment);
        PUSH(&g->arena, piece.sums, g->variables.items[sum->assignment.variable].node);
    }
    for (int i = 0; i < function->assignments.count; i++) {
        int variable = function->assignments.items[i].variable;
        /* Residuals are kept by the piece that sums their squares, and not computed twice. */
        bool is_early =
            g->variables.items[variable].kind == VARIABLE_STATE && !is_read(function, variable);
        if (round == (is_early ? values[i].round : last))
            PUSH(&g->scratch, assignments, (Assignment){variable, values[i].ref});
    }
    piece.function = piece_function(g, function, assignments.items, assignments.count);
    return piece;
}

LocalPieces local_pieces(Graph *g, const Function *function, bool some_lack_rows) {
    LocalPieces pieces = {0};
    int count = g->ranks.count ? function->assignments.count : 0, last = 0;
    Ref *values = ARENA_NEW(&g->scratch, Ref, count);
    Spread *wanted = ARENA_NEW(&g->scratch, Spread, count);
    bool any_split = false;
    for (int i = 0; i < count; i++) {
        Assignment assignment = function->plain->assignments.items[i];
        values[i] = assignment.value;
        wanted[i] = variable_spread(g, &g->variables.items[assignment.variable]);
        any_split |= wanted[i].kind == SPLIT;
    }
    Localiser l = {g, find_spreads(g, values, count), .some_lack_rows = some_lack_rows};
    for (int at = 0; at < l.spreads.nodes.count; at++)
        any_split |= l.spreads.offers[at].kind == SPLIT;
    if (!any_split) {
        PUSH(&g->arena, pieces, (LocalPiece){function});
        return pieces;
    }
    /* Names are part of a kernel's source, so these must be the same whenever it is made. */
    l.series = arena_printf(&g->scratch, "@sum.%s.",
                            g->variables.items[function->assignments.items[0].variable].name);
    localise(&l, values, wanted, count);
    Local *results = ARENA_NEW(&g->scratch, Local, count);
    for (int i = 0; i < count; i++) {
        results[i] = *ask(&l, values[i], wanted[i]);
        last = max_int(last, results[i].round);
    }
    for (int round = 0; round <= last; round++) {
        LocalPiece piece = piece_of_round(&l, function, results, round, last);
        PUSH(&g->arena, pieces, piece);
    }
    return pieces;
}

RefList nodes_across_ranks(Graph *g, Ref value) {
    Spreads spreads = find_spreads(g, &value, 1);
    RefList found = {0};
    for (int at = 0; at < spreads.nodes.count; at++)
        if (spreads.passages[at].mixes || spreads.passages[at].result.kind == PARTIAL)
            PUSH(&g->scratch, found, spreads.nodes.items[at]);
    return found;
}

Ref local_rows(Graph *g, Ref value) {
    Localiser l = {g, find_spreads(g, &value, 1)};
    Spread spread = offer_of(&l.spreads, value);
    if (spread.kind != SPLIT || spread.axis != 0)
        return NO_REF;
    localise(&l, &value, &spread, 1);
    return ask(&l, value, spread)->ref;
}
