#include "fuse/partition/placer.h"

enum {
    CHEAP_SCALAR = 400 /* CHEAP for one number, which would cost a launch */
    ,
    CHEAP_FEW = 64,    /* and for a few */
    TABLE_GROWTH = 16, /* how much larger a table is than what it is made of */
    TABLE_REUSE = 16   /* how often its entries may be computed rather than stored */
};

int add_buffer(Arena *arena, Partition *partition, int variable, Ref like, const char *reason) {
    const Source *source = partition->source;
    int last = max_int(shape_of(source->g, like).rank - 1, 0);
    Buffer buffer = {partition->names[like],
                     variable,
                     .is_integer = type_of(source->g, like) == TYPE_INTEGER,
                     .count = count_from_axis(source, like, 0),
                     .row_length = axis_extent(source, like, last),
                     .reason = reason};
    if (variable != IN_WORKSPACE) {
        bool output = source->g->variables.items[variable].kind == VARIABLE_OUTPUT;
        buffer.name = source->g->variables.items[variable].name + output;
        buffer.reason = output ? "it is an output" : "it is updated";
    }
    return PUSH(arena, partition->buffers, buffer);
}

Ref assigned_value(const Graph *g, const Assignment *assignment) {
    Ref value = assignment->value;
    return op_of(g, value) == OP_RESHAPE ? operand_of(g, value, 0) : value;
}

int result_buffer(Placer *p, Ref ref, const char *reason) {
    int variable = p->users[ref].variable - 1;
    bool taken = table_get(&p->claimed, &variable, sizeof variable) != TABLE_MISSING;
    table_set(p->arena, &p->claimed, &variable, sizeof variable, 0);
    return add_buffer(p->arena, p->partition, taken ? IN_WORKSPACE : variable, ref, reason);
}

int store_value(Placer *p, Ref ref, const char *why, Ref user) {
    Placement *own = &p->placements[ref];
    if (own->stored == NO_BUFFER) {
        if (user != NO_REF)
            why = arena_printf(p->arena, "%s (%s %s)", why, op_info[op_of(p->g, user)].name,
                               node_label(p->arena, p->g, user));
        own->stored = result_buffer(p, ref, why);
    }
    return own->level + 1;
}

int dense_level(Placer *p, Ref ref, const char *why, Ref user) {
    return p->placements[ref].origin == FROM_MEMORY ? p->placements[ref].level
                                                    : store_value(p, ref, why, user);
}

bool is_addressable(const Placer *p, Ref ref) {
    while (op_is_view(op_of(p->g, ref)) && p->placements[ref].origin == FROM_OPERANDS) {
        if (p->inlinings[ref].cost > CHEAP)
            return false;
        ref = operand_of(p->g, ref, 0);
    }
    return p->placements[ref].origin == FROM_MEMORY;
}

bool is_cheap(const Placer *p, Ref ref) {
    if (p->source->mode.unfused)
        return op_info[op_of(p->g, ref)].arity == 0 || is_addressable(p, ref);
    Origin origin = p->placements[ref].origin;
    int limit = shape_of(p->g, ref).rank == 0             ? CHEAP_SCALAR
                : most_elements(p->source, ref) <= NARROW ? CHEAP_FEW
                                                          : CHEAP;
    return origin < FROM_MATMUL && p->inlinings[ref].cost <= limit;
}

bool is_table_of(const Placer *p, Ref ref, int64_t largest_load) {
    int wide_axes = 0;
    for (int axis = 0; axis < shape_of(p->g, ref).rank; axis++)
        wide_axes += axis_extent(p->source, ref, axis).bound > NARROW;
    return wide_axes > 1 && most_elements(p->source, ref) / TABLE_GROWTH >= largest_load &&
           !p->source->mode.unfused;
}

/* Has a reduce region store what a value needs for each row. Any later one can compute the rest. */
static void store_row_values(Placer *p, Ref root, Ref user) {
    RefList pending = {0};
    PUSH(p->arena, pending, root);
    while (pending.count) {
        Ref ref = pending.items[--pending.count];
        const Placement *own = &p->placements[ref];
        if (own->origin != FROM_REDUCE || own->level < p->placements[root].level ||
            own->stored != NO_BUFFER || p->inlinings[ref].has_stored_rows)
            continue;
        p->inlinings[ref].has_stored_rows = true;
        if (own->kept == long_axes(shape_of(p->g, ref)))
            store_value(p, ref, LEAVES_ROWS, user);
        for (int i = 0; own->stored == NO_BUFFER && i < op_info[op_of(p->g, ref)].arity; i++)
            PUSH(p->arena, pending, operand_of(p->g, ref, i));
    }
}

int inline_level(Placer *p, Ref ref, Ref user) {
    const Placement *own = &p->placements[ref];
    if (p->source->mode.unfused)
        return is_cheap(p, ref) && !p->inlinings[ref].has_partials
                   ? own->level
                   : store_value(p, ref, "fusion is off", NO_REF);
    if (own->origin == FROM_TILE || own->origin == FROM_MATMUL)
        return store_value(
            p, ref, own->origin == FROM_TILE ? LEAVES_TILE : "a matmul ends in maps only", user);
    if (own->origin == FROM_REDUCE)
        store_row_values(p, ref, user);
    return own->level + (own->origin == FROM_REDUCE);
}

/* Whether a user reads each entry of a table a few times at most. Shifted ranges, as in a chain of
 * stencils, would compute ever more copies of it. */
static bool reads_sparingly(const Placer *p, Ref table, Ref user) {
    Node node = node_at(p->g, user);
    if (node.op == OP_SLICE)
        return axis_extent(p->source, table, node.axis).bound <= NARROW;
    int64_t entries = most_elements(p->source, table), results = most_elements(p->source, user);
    return p->rows[user].component == NO_REF &&
           (node.op == OP_MATMUL ? results <= entries / TABLE_GROWTH
                                 : results / TABLE_REUSE <= entries);
}

int shared_level(Placer *p, Ref ref, bool may_reduce, const char *why, Ref user) {
    const Placement *own = &p->placements[ref];
    if (p->inlinings[ref].has_partials && !may_reduce)
        return store_value(p, ref, why, user);
    if (is_cheap(p, ref))
        return own->level;
    return own->is_table && reads_sparingly(p, ref, user)
               ? inline_level(p, ref, user)
               : store_value(p, ref, own->origin == FROM_REDUCE ? LEAVES_ROWS : why, user);
}

bool is_scalar_of_state(const Placer *p, Ref ref) {
    return p->inlinings[ref].reads_state && shape_of(p->g, ref).rank == 0;
}

void snapshot_state(Placer *p, Ref ref, int level, Ref user) {
    if (is_scalar_of_state(p, ref) && p->placements[ref].level < level)
        store_value(p, ref, STATE_CHANGES, user);
}

void inherit_costs(Placer *p, Ref ref) {
    Inlining *own = &p->inlinings[ref];
    Node node = node_at(p->g, ref);
    int level = p->placements[ref].level;
    own->cost = max_int(1, op_info[node.op].cost);
    for (int i = 0; i < op_info[node.op].arity; i++) {
        const Placement *placement = &p->placements[node.operands[i]];
        const Inlining *operand = &p->inlinings[node.operands[i]];
        snapshot_state(p, node.operands[i], level, ref);
        bool loaded = placement->stored != NO_BUFFER && placement->level < level;
        own->largest_load =
            max64(own->largest_load, loaded || placement->home != NO_BUFFER
                                         ? most_elements(p->source, node.operands[i])
                                         : operand->largest_load);
        if (loaded) {
            own->cost++;
            continue;
        }
        own->passes = max_int(own->passes, placement->level == level ? operand->passes : 0);
        own->copies = max_int(own->copies, operand->copies);
        own->is_fickle |= operand->is_fickle || operand->has_partials;
        own->cost = min_int(own->cost + operand->cost, MOST_COST);
        own->depth = max_int(own->depth, operand->depth + 1);
        own->has_partials |= operand->has_partials;
        own->reads_state |= operand->reads_state;
    }
    Origin origin = p->placements[ref].origin;
    own->is_fickle |= node.op == OP_ADD_BIAS || origin == FROM_MATMUL;
    p->placements[ref].is_table =
        origin != FROM_MATMUL && own->largest_load > 1 && is_table_of(p, ref, own->largest_load);
}

void place_sum(Placer *p, Ref ref, int written, Op reduce, bool partial) {
    Placement *own = &p->placements[ref];
    p->inlinings[ref] = (Inlining){.cost = 1, .has_partials = partial};
    own->level = written + 1;
    own->origin = partial ? FROM_PARTIALS : FROM_MEMORY;
    if (!partial) {
        own->home = result_buffer(p, ref, "it is the result of a reduction");
        return;
    }
    own->home = add_buffer(p->arena, p->partition, IN_WORKSPACE, ref,
                           "it sums over the rows of all blocks");
    Buffer *buffer = &p->partition->buffers.items[own->home];
    buffer->name = arena_printf(p->arena, "%s_partials", buffer->name);
    buffer->reduce = reduce;
}
