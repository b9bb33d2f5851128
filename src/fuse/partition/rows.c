#include "fuse/partition/rows.h"

#include "ir/roles.h"
#include "support/sets.h"

enum {
    WIDEST_ROW = 1024,
    MOST_TILE_NODES = 20000 /* a larger kernel would take minutes to compile */
};

typedef struct {
    Arena *arena;
    const Source *source;
    const Graph *g;
    Rows rows;
    RowFacts *facts;
    Sets components;
} Finder;

static bool has_rows(const Source *source, Ref ref) {
    Extent width = count_from_axis(source, ref, 1);
    return shape_of(source->g, ref).dims[0] != DIM_ONE && !varies(width) && width.bound >= 1 &&
           width.bound <= WIDEST_ROW;
}

bool is_row_operand(const Source *source, const Rows *rows, Ref ref, int i) {
    Node node = node_at(source->g, ref);
    if (!has_rows(source, ref) || !has_rows(source, node.operands[i]) ||
        kept_axis(source->g, ref, i, 0) != 0)
        return false;
    switch (node.op) {
    case OP_RESHAPE: /* with no rows, their widths may differ */
        return row_width(source, node.operands[i]) == row_width(source, ref);
    case OP_CONCAT:
        return has_rows(source, node.operands[1 - i]);
    case OP_MATMUL:
        return shape_of(source->g, ref).rank == 2 && !rows->of[ref].is_outer;
    default:
        return node.op != OP_TAKE;
    }
}

static bool is_row_matmul(const Finder *f, Ref ref) {
    return op_of(f->g, ref) == OP_MATMUL && is_row_operand(f->source, &f->rows, ref, 0);
}

static bool sums_rows(const Finder *f, Ref ref) {
    return f->facts[ref].is_outer && op_of(f->g, operand_of(f->g, ref, 0)) == OP_TRANSPOSE &&
           has_rows(f->source, outer_operand(f->g, ref, 0)) &&
           has_rows(f->source, outer_operand(f->g, ref, 1));
}

static void connect(Finder *f, Labels labels, Ref ref) {
    RowFacts *own = &f->facts[ref];
    Node node = node_at(f->g, ref);
    if (node.op == OP_MATMUL && shape_of(f->g, ref).rank == 2) {
        Extent k = axis_extent(f->source, node.operands[1], 0);
        own->is_outer = contracts_points(f->g, labels, ref);
        own->is_shallow = !own->is_outer && !varies(k) && k.bound > 0 && k.bound <= NARROW;
    }
    own->after_matmul = is_row_matmul(f, ref);
    own->needs_range = is_derivative(f->g, ref);
    for (int i = 0; i < op_info[node.op].arity; i++) {
        own->needs_range |= f->facts[node.operands[i]].needs_range;
        if (is_row_operand(f->source, &f->rows, ref, i)) {
            sets_join(f->components, ref, node.operands[i]);
            own->after_matmul |= f->facts[node.operands[i]].after_matmul;
        }
    }
    if (sums_rows(f, ref))
        sets_join(f->components, outer_operand(f->g, ref, 0), outer_operand(f->g, ref, 1));
}

/* ---- Which components get a tile ---- */

typedef struct {
    TileNeeds needs;
    int nodes;
    bool wants_tile;
    Ref largest_weights;
    LIST(int64_t) widths; /* of the matmuls' operands, by layer */
} Census;

/* By node. */
typedef struct {
    Census *census;    /* at a component's first node */
    int layer;         /* the matmuls before it */
    bool counted;      /* as a matmul's operand, or as its weights */
    int64_t most_rows; /* that are multiplied by it */
    Census *gradient_of;
} Tally;

static Census *census_of(const Finder *f, Tally *tallies, Ref ref) {
    Census **census = &tallies[sets_find(f->components, ref)].census;
    return *census ? *census : (*census = ARENA_NEW(f->arena, Census, 1));
}

static void count_matmul(const Finder *f, Tally *tallies, Ref ref) {
    Census *census = census_of(f, tallies, ref);
    Tally *left = &tallies[operand_of(f->g, ref, 0)], *right = &tallies[operand_of(f->g, ref, 1)];
    int64_t k = row_width(f->source, operand_of(f->g, ref, 0));
    int64_t weights = k * row_width(f->source, ref);
    while (census->widths.count <= left->layer + 1)
        PUSH(f->arena, census->widths, 0);
    census->widths.items[left->layer] += left->counted ? 0 : k;
    census->needs.weights += right->counted ? 0 : weights;
    census->needs.multiply_adds += weights;
    if (weights > census->needs.largest_weights) {
        census->needs.largest_weights = weights;
        census->largest_weights = operand_of(f->g, ref, 1);
    }
    right->most_rows = max64(right->most_rows, axis_extent(f->source, ref, 0).bound);
    census->wants_tile = left->counted = right->counted = true;
    tallies[ref].layer++;
}

/* Outer products that are added up, one for each derivative of a layer, make one gradient. */
static void count_gradients(const Finder *f, Tally *tallies, Ref ref) {
    Node node = node_at(f->g, ref);
    Census *term = node.op == OP_ADD ? tallies[node.operands[0]].gradient_of : NULL;
    if (sums_rows(f, ref)) {
        tallies[ref].gradient_of = census_of(f, tallies, node.operands[1]);
        tallies[ref].gradient_of->needs.gradients += most_elements(f->source, ref);
        tallies[ref].gradient_of->needs.multiply_adds += most_elements(f->source, ref);
    } else if (term && term == tallies[node.operands[1]].gradient_of) {
        tallies[ref].gradient_of = term;
        term->needs.gradients -= most_elements(f->source, ref);
    }
}

static void count_node(const Finder *f, Tally *tallies, Ref ref) {
    Node node = node_at(f->g, ref);
    for (int i = 0; i < op_info[node.op].arity; i++) {
        Ref operand = node.operands[i];
        if (is_row_operand(f->source, &f->rows, ref, i))
            tallies[ref].layer = max_int(tallies[ref].layer, tallies[operand].layer);
        /* A shallow matmul that only pointwise work follows, as in Fourier features, is bound by
         * memory. A map streams that better than a tile does. */
        bool streams =
            node.op == OP_CONCAT || (op_is_pointwise(node.op) && op_of(f->g, operand) != OP_CONCAT);
        if (f->facts[operand].after_matmul && !streams)
            census_of(f, tallies, operand)->wants_tile = true;
    }
    if (is_row_matmul(f, ref) && !f->facts[ref].is_shallow)
        count_matmul(f, tallies, ref);
    if (f->facts[ref].after_matmul) {
        Census *census = census_of(f, tallies, ref);
        census->nodes++;
        if (node.op == OP_MATMUL || op_is_costly(node.op))
            census->needs.total_width += row_width(f->source, ref);
    }
    count_gradients(f, tallies, ref);
}

static const char *objection(const Finder *f, const Tally *tallies, Census *census,
                             TileJudge judge) {
    TileNeeds *needs = &census->needs;
    needs->rows = tallies[census->largest_weights].most_rows;
    for (int layer = 0; layer + 1 < census->widths.count; layer++) {
        /* A backward phase holds a layer's input too, for the gradient of its weights. */
        int64_t in = census->widths.items[layer], out = census->widths.items[layer + 1];
        needs->live_width = max64(needs->live_width, in + out + (needs->gradients ? in : 0));
        needs->layers++;
    }
    return census->nodes > MOST_TILE_NODES
               ? arena_printf(f->arena, "more than %d operations", MOST_TILE_NODES)
               : judge(f->source, needs);
}

static void judge_components(Finder *f, TileJudge judge) {
    const RefList nodes = f->source->function->nodes;
    Tally *tallies = ARENA_NEW(f->arena, Tally, f->g->nodes.count);
    FOR_EACH (ref, nodes)
        count_node(f, tallies, *ref);
    FOR_EACH (ref, nodes) {
        Census *census = tallies[*ref].census;
        const char *why =
            census && census->wants_tile ? objection(f, tallies, census, judge) : NULL;
        if (why) {
            census->wants_tile = false;
            const char *note =
                arena_printf(f->arena, "the rows of %s: %s", node_label(f->arena, f->g, *ref), why);
            PUSH(f->arena, f->rows.notes, note);
        }
        if (f->facts[*ref].after_matmul)
            f->facts[*ref].after_matmul = census_of(f, tallies, *ref)->wants_tile;
    }
}

/* ---- Members: what follows a component's matmuls, and all row-local work that leads to it ---- */

static void enlist(Finder *f, Ref ref, bool feeds_matmul) {
    f->facts[ref].component = sets_find(f->components, ref);
    f->facts[ref].feeds_matmul |= feeds_matmul;
}

static void enlist_operands(Finder *f, Ref ref) {
    RowFacts *own = &f->facts[ref];
    own->in_tile = sums_rows(f, ref) && (f->facts[outer_operand(f->g, ref, 0)].after_matmul ||
                                         f->facts[outer_operand(f->g, ref, 1)].after_matmul);
    for (int side = 0; own->in_tile && side < 2; side++)
        enlist(f, outer_operand(f->g, ref, side), true);
    if (own->after_matmul)
        enlist(f, ref, is_row_matmul(f, ref));
    for (int i = 0; own->component != NO_REF && i < op_info[op_of(f->g, ref)].arity; i++)
        if (is_row_operand(f->source, &f->rows, ref, i))
            enlist(f, operand_of(f->g, ref, i), own->feeds_matmul);
}

Rows find_rows(Arena *arena, const Source *source, TileJudge judge) {
    const Graph *g = source->g;
    const RefList nodes = source->function->nodes;
    RowFacts *facts = ARENA_NEW(arena, RowFacts, g->nodes.count);
    Finder f = {arena, source, g, {facts}, facts, sets_create(arena, g->nodes.count)};
    if (source->mode.unfused)
        return f.rows;
    Labels labels = label_axes(arena, g, nodes);
    FOR_EACH (ref, nodes)
        connect(&f, labels, *ref);
    judge_components(&f, judge);
    for (int at = nodes.count - 1; at >= 0; at--)
        enlist_operands(&f, nodes.items[at]);
    return f.rows;
}
