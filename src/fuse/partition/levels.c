/* Gives every value its level, the first kernel in which it can be had, and decides which values
 * go through memory. Work is done as early as it can be; a level ends only where a result needs
 * other threads' results. */
#include "fuse/partition/reductions.h"
#include "fuse/partition/scalars.h"
#include "fuse/partition/tile_levels.h"

enum {
    LONGEST_CHAIN = 1000,    /* compilers slow down on longer bodies */
    MOST_REREDUCED = 1 << 20 /* elements that may each reduce the same partial sums */
};

static bool may_reduce_again(const Placer *p, Ref ref, Ref user) {
    return most_elements(p->source, user) <= max64(MOST_REREDUCED, most_elements(p->source, ref));
}

/* The level from which a pointwise `user` can have an operand. */
static int elementwise_level(Placer *p, Ref user, int i) {
    Ref ref = operand_of(p->g, user, i);
    if (needs_scalar_map(p->g, user) && type_of(p->g, ref) != TYPE_INTEGER)
        return scalar_operand_level(p, ref, user);
    if (p->placements[ref].origin == FROM_TILE)
        return store_value(p, ref, LEAVES_TILE, user);
    if (p->source->mode.unfused)
        return shared_level(p, ref, false, "fusion is off", NO_REF);
    if (p->inlinings[ref].depth >= LONGEST_CHAIN)
        return store_value(p, ref, "the chain is too long for one kernel", NO_REF);
    if (node_at(p->g, ref).shape == node_at(p->g, user).shape || follows_reduction(p, user, i))
        return p->placements[ref].level;
    if (is_scalar_of_state(p, ref) && !p->users[user].lead_to_tile) /* which would have to wait */
        return store_value(p, ref, STATE_CHANGES, user);
    return shared_level(p, ref, may_reduce_again(p, ref, user),
                        "it is too costly to compute for each use", user);
}

static void place_pointwise(Placer *p, Ref ref) {
    Placement *own = &p->placements[ref];
    Node node = node_at(p->g, ref);
    int arity = op_info[node.op].arity;
    for (int i = 0; i < arity; i++)
        own->level = max_int(own->level, elementwise_level(p, ref, i));

    own->origin = FROM_OPERANDS;
    for (int i = 0; i < arity; i++) {
        const Placement *operand = &p->placements[node.operands[i]];
        if (operand->origin < FROM_MATMUL || operand->level < own->level)
            continue;
        AxisSet kept = follows_reduction(p, ref, i);
        if (own->anchor != NO_REF && (own->anchor != operand->anchor || own->kept != kept)) {
            /* They are computed in different regions, so both go through memory. */
            *own = (Placement){FROM_OPERANDS, own->level + 1, NO_BUFFER, NO_BUFFER, .splits = 1};
            break;
        }
        own->origin = operand->origin;
        own->anchor = operand->anchor;
        own->kept = kept;
    }
    for (int i = 0; i < arity; i++)
        if (p->placements[node.operands[i]].level < own->level)
            shared_level(p, node.operands[i], true, "its user waits for another result", ref);
    inherit_costs(p, ref);
}

static void place_view(Placer *p, Ref ref) {
    Placement *own = &p->placements[ref];
    Ref operand = operand_of(p->g, ref, 0);
    const Placement *whole = &p->placements[operand];
    if (regroups(p->g, ref)) {
        bool partial = whole->origin == FROM_PARTIALS && !p->source->mode.unfused;
        own->level =
            partial ? whole->level : dense_level(p, operand, "it is read in another shape", ref);
        own->origin = partial ? FROM_PARTIALS : FROM_MEMORY;
        own->home = partial || whole->origin == FROM_MEMORY ? whole->home : whole->stored;
        p->inlinings[ref] = (Inlining){.cost = 1, .has_partials = partial};
        return;
    }
    if ((own->kept = follows_reduction(p, ref, 0))) {
        own->origin = FROM_REDUCE;
        own->anchor = whole->anchor;
    }
    own->level =
        own->kept
            ? whole->level
            : shared_level(p, operand, may_reduce_again(p, operand, ref),
                           whole->origin == FROM_TILE ? LEAVES_TILE : "it is read at other indices",
                           ref);
    inherit_costs(p, ref);
}

/* A concatenation or padding is a buffer, into whose ranges its operands are written. */
static void place_assembly(Placer *p, Ref ref) {
    Placement *own = &p->placements[ref];
    Node node = node_at(p->g, ref);
    int written = node.op == OP_PAD; /* after the zeros */
    for (int i = 0; i < op_info[node.op].arity; i++) {
        const Placement *part = &p->placements[node.operands[i]];
        bool direct =
            part->origin == FROM_REDUCE && node.op == OP_CONCAT && !p->source->mode.unfused;
        written = max_int(written, part->absorbed ? part->level - 1
                                   : direct       ? part->level
                                                  : inline_level(p, node.operands[i], ref));
    }
    Ref user = p->users[ref].count == 1 ? p->users[ref].last : NO_REF;
    own->absorbed = node.op == OP_CONCAT && op_of(p->g, user) == OP_CONCAT &&
                    node_at(p->g, user).axis == node.axis && !p->rows[user].feeds_matmul;
    own->origin = FROM_MEMORY;
    own->level = written + 1;
    p->inlinings[ref].cost = 1;
    if (!own->absorbed)
        own->home = result_buffer(p, ref, "it is put together from ranges");
}

static void place_matmul(Placer *p, Ref ref) {
    Placement *own = &p->placements[ref];
    Node node = node_at(p->g, ref);
    for (int i = 0; i < 2; i++)
        own->level = max_int(own->level, shared_level(p, node.operands[i], false,
                                                      "a matmul reads it many times", ref));
    int64_t k = axis_extent(p->source, node.operands[0], shape_of(p->g, ref).rank - 1).bound;
    if (p->rows[ref].is_shallow) {
        inherit_costs(p, ref);
        p->inlinings[ref].cost = (int)min64(p->inlinings[ref].cost * k, MOST_COST);
        return;
    }
    own->origin = FROM_MATMUL;
    own->anchor = ref;
    own->splits =
        (int)p->advice->matmul_splits(&p->source->target, most_elements(p->source, ref), k);
    if (own->splits > 1)
        place_sum(p, ref, own->level, OP_ADD, true);
}

static void place_leaf(Placer *p, Ref ref, const bool *updated) {
    Placement *own = &p->placements[ref];
    Node node = node_at(p->g, ref);
    bool is_variable = node.op == OP_VARIABLE;
    p->inlinings[ref].cost = node.op != OP_CONST;
    if (!is_variable && node.op != OP_ARRAY)
        return;
    own->origin = FROM_MEMORY;
    own->home =
        add_buffer(p->arena, p->partition, is_variable ? (int)node.index : IN_WORKSPACE, ref, NULL);
    Buffer *buffer = &p->partition->buffers.items[own->home];
    buffer->is_old = is_variable;
    buffer->constants = is_variable ? NULL : &p->g->arrays.items[node.index];
    p->inlinings[ref].reads_state =
        is_variable && updated[node.index] && shape_of(p->g, ref).rank == 0;
}

static void place_take(Placer *p, Ref ref) {
    Ref rows = operand_of(p->g, ref, 1);
    int level = dense_level(p, operand_of(p->g, ref, 0), PICKED_AT_RANDOM, ref);
    bool is_elementwise = node_at(p->g, rows).shape == node_at(p->g, ref).shape &&
                          p->placements[rows].origin < FROM_MATMUL;
    p->placements[ref].level =
        max_int(level, is_elementwise || needs_scalar_map(p->g, ref)
                           ? elementwise_level(p, ref, 1)
                           : shared_level(p, rows, true, "it numbers rows", ref));
    inherit_costs(p, ref);
}

static void place(Placer *p, Ref ref) {
    Op op = op_of(p->g, ref);
    Ref terms = operand_of(p->g, ref, 0);
    /* If the terms rounded differently the second time, none might equal their extreme. */
    p->placements[ref].pinned =
        (op == OP_MIN || op == OP_MAX) && p->users[terms].compared && !is_addressable(p, terms) &&
        (p->inlinings[terms].is_fickle || p->inlinings[terms].has_partials ||
         p->placements[terms].origin == FROM_TILE || p->placements[terms].origin == FROM_MATMUL);
    if (place_in_tile(p, ref))
        return;
    if (op_is_pointwise(op))
        place_pointwise(p, ref);
    else if (op_is_view(op))
        place_view(p, ref);
    else if (op_is_reduction(op))
        place_reduction(p, ref);
    else if (op == OP_MATMUL)
        place_matmul(p, ref);
    else if (op == OP_TAKE)
        place_take(p, ref);
    else if (op_is_scatter(op) || op == OP_RECURRENCE)
        place_scatter_or_recurrence(p, ref);
    else
        place_assembly(p, ref);
    if (p->placements[ref].home == NO_BUFFER && type_of(p->g, ref) != TYPE_INTEGER &&
        needs_scalar_map(p->g, ref))
        leave_scalar_map(p, ref);
}

static const Users *find_users(Arena *arena, const Partition *partition) {
    const Graph *g = partition->source->g;
    Users *users = ARENA_NEW(arena, Users, g->nodes.count);
    FOR_EACH (ref, partition->source->function->nodes) {
        /* A tile reads the rows that an outer product transposes, not the transposition. */
        for (int i = partition->rows.of[*ref].in_tile; i < op_info[op_of(g, *ref)].arity; i++) {
            Users *own = &users[operand_of(g, *ref, i)];
            own->count++;
            own->last = *ref;
            own->compared |= op_of(g, *ref) == OP_EQUAL;
        }
    }
    const RefList nodes = partition->source->function->nodes;
    for (int at = nodes.count - 1; at >= 0; at--) {
        Ref ref = nodes.items[at];
        bool leads = users[ref].lead_to_tile || partition->rows.of[ref].component != NO_REF;
        for (int i = 0; i < op_info[op_of(g, ref)].arity; i++)
            users[operand_of(g, ref, i)].lead_to_tile |= leads;
    }
    FOR_EACH (assignment, partition->source->function->assignments) {
        Users *own = &users[assigned_value(g, assignment)];
        own->count++;
        own->last = NO_REF;
        own->variable = own->variable ? own->variable : assignment->variable + 1;
    }
    return users;
}

void assign_levels(Arena *arena, Partition *partition, const Advice *advice) {
    const Source *source = partition->source;
    const Graph *g = source->g;
    Placer p = {arena, source, g, advice, partition, partition->rows.of};
    p.users = find_users(arena, partition);
    p.inlinings = ARENA_NEW(arena, Inlining, g->nodes.count);
    partition->placements = p.placements = ARENA_NEW(arena, Placement, g->nodes.count);
    bool *updated = ARENA_NEW(arena, bool, g->variables.count);
    FOR_EACH (assignment, source->function->assignments)
        updated[assignment->variable] = true;

    FOR_EACH (ref, source->function->nodes) {
        p.placements[*ref] = (Placement){.home = NO_BUFFER, .stored = NO_BUFFER, .splits = 1};
        if (op_info[op_of(g, *ref)].arity == 0)
            place_leaf(&p, *ref, updated);
        else if (p.users[*ref].count > 0)
            place(&p, *ref);
    }
    FOR_EACH (assignment, source->function->assignments) {
        Ref value = assigned_value(g, assignment);
        int home = p.placements[value].home;
        if (home == NO_BUFFER || partition->buffers.items[home].is_old ||
            partition->buffers.items[home].variable != assignment->variable)
            store_value(&p, value, "it is a result", NO_REF);
    }
}
