#include "fuse/partition/narrow_rows.h"

#include "support/sets.h"

enum { WIDEST_NARROW_ROW = 64, WIDEST_NARROW_PART = 16 };

typedef struct {
    const Source *source;
    const Graph *g;
    const Rows *rows;
    const RowFacts *facts;
} Finder;

static bool is_narrow(const Finder *f, Ref ref, int widest) {
    return f->rows->forms[ref].axes.point && f->rows->forms[ref].directions == 1 &&
           row_width(f->source, f->rows, ref) <= widest;
}

static bool stays_narrow(const Finder *f, Ref ref) {
    bool narrow = is_narrow(f, ref, WIDEST_NARROW_ROW) && f->facts[ref].component == NO_REF &&
                  (op_of(f->g, ref) != OP_MATMUL || f->facts[ref].is_shallow);
    for (int i = 0; narrow && i < op_info[op_of(f->g, ref)].arity; i++)
        narrow = !is_row_operand(f->source, f->rows, ref, i) ||
                 is_narrow(f, operand_of(f->g, ref, i), WIDEST_NARROW_ROW);
    return narrow;
}

/* Whether maps would have to take operand `i` through memory. */
static bool needs_tile(const Finder *f, Ref ref, int i, const int *costs) {
    Ref operand = operand_of(f->g, ref, i);
    Op op = op_of(f->g, ref), from = op_of(f->g, operand);
    if (f->facts[operand].component != NO_REF) /* it would leave its tile */
        return true;
    if (from == OP_CONCAT || from == OP_PAD)
        return op != OP_CONCAT && is_narrow(f, operand, WIDEST_NARROW_PART) &&
               is_row_operand(f->source, f->rows, operand, 0);
    if (op_is_reduction(op)) /* as in a product of small matrices */
        return column_axes(f->g, ref, f->rows->forms[ref].axes) > 0;
    return op_is_view(op) && op != OP_BROADCAST && (costs[operand] > CHEAP || op == OP_RESHAPE) &&
           is_narrow(f, operand, WIDEST_NARROW_PART) &&
           column_axes(f->g, operand, f->rows->forms[operand].axes) > 0 &&
           (op != OP_RESHAPE || regroups(f->g, ref));
}

static bool is_array_or_view(const Graph *g, Ref ref) {
    while (op_is_view(op_of(g, ref)))
        ref = operand_of(g, ref, 0);
    return op_info[op_of(g, ref)].arity == 0;
}

/* Links the narrow nodes that pass rows to one another, and returns those that need a tile. */
static RefList link_narrow_rows(Arena *arena, const Finder *f, Sets linked) {
    int *costs = ARENA_NEW(arena, int, f->g->nodes.count);
    RefList seeds = {0};
    FOR_EACH (ref, f->source->function->nodes) {
        Node node = node_at(f->g, *ref);
        bool narrow = stays_narrow(f, *ref);
        costs[*ref] = narrow ? op_info[node.op].cost : 0;
        for (int i = 0; narrow && i < op_info[node.op].arity; i++) {
            if (!is_row_operand(f->source, f->rows, *ref, i) ||
                is_array_or_view(f->g, node.operands[i]))
                continue;
            costs[*ref] = min_int(costs[*ref] + costs[node.operands[i]], CHEAP + 1);
            sets_join(linked, *ref, node.operands[i]);
            if (needs_tile(f, *ref, i, costs))
                PUSH(arena, seeds, *ref);
        }
    }
    return seeds;
}

Rows with_narrow_rows(Arena *arena, const Source *source, Rows rows) {
    if (source->mode.unfused)
        return rows;
    const Graph *g = source->g;
    const RefList nodes = source->function->nodes;
    const Finder f = {source, g, &rows, rows.of};
    Sets linked = sets_create(arena, g->nodes.count);
    RefList seeds = link_narrow_rows(arena, &f, linked);

    /* Work that is linked to a network's tile joins that. */
    Ref *components = ARENA_NEW(arena, Ref, g->nodes.count);
    int *sizes = ARENA_NEW(arena, int, g->nodes.count);
    FOR_EACH (ref, nodes)
        sizes[sets_find(linked, *ref)]++;
    FOR_EACH (seed, seeds)
        if (sizes[sets_find(linked, *seed)] <= MOST_TILE_NODES)
            components[sets_find(linked, *seed)] = *seed;
    FOR_EACH (ref, nodes)
        if (rows.of[*ref].component != NO_REF && components[sets_find(linked, *ref)] != NO_REF)
            components[sets_find(linked, *ref)] = rows.of[*ref].component;

    RowFacts *facts = ARENA_NEW(arena, RowFacts, g->nodes.count);
    for (const Ref *ref = nodes.items + nodes.count; ref-- > nodes.items;) {
        Ref component = components[sets_find(linked, *ref)];
        facts[*ref] = rows.of[*ref];
        if (component == NO_REF || !stays_narrow(&f, *ref))
            continue;
        facts[*ref].component = component;
        for (int i = 0; i < op_info[op_of(g, *ref)].arity; i++) /* views of arrays */
            if (is_row_operand(source, &rows, *ref, i) &&
                is_array_or_view(g, operand_of(g, *ref, i)))
                components[operand_of(g, *ref, i)] = component;
    }
    rows.of = facts;
    return rows;
}
