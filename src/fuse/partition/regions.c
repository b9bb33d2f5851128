/* Groups the values that must be written into regions. */
#include "fuse/partition/nests.h"
#include "fuse/partition/tile_levels.h"
#include "support/sets.h"

typedef struct {
    Arena *arena;
    Partition *partition;
    const Source *source;
    const Graph *g;
    const Placement *placements;
    Sets chains; /* of values that pointwise operations link */
    LIST(Group) groups;
    Table group_index;
    int *node_seen, *buffer_seen; /* the last region to list each, plus 1 */
} Grouper;

static Sets link_pointwise(Arena *arena, const Source *source) {
    const Graph *g = source->g;
    Sets chains = sets_create(arena, g->nodes.count);
    bool *updated = ARENA_NEW(arena, bool, g->variables.count);
    FOR_EACH (assignment, source->function->assignments)
        updated[assignment->variable] = true;
    FOR_EACH (ref, source->function->nodes) {
        Node node = node_at(g, *ref);
        for (int i = 0; op_is_pointwise(node.op) && i < op_info[node.op].arity; i++) {
            Node operand = node_at(g, node.operands[i]);
            bool constant = operand.op == OP_VARIABLE && !updated[operand.index];
            if (operand.shape == node.shape && !constant)
                sets_join(chains, *ref, node.operands[i]);
        }
    }
    return chains;
}

/* Writes of one kind and level share a region if they agree in `key` and `detail`. */
static void add_write(Grouper *r, RegionKind kind, int level, Ref key, int64_t detail,
                      Write write) {
    bool alone = r->source->mode.unfused && kind != REGION_MATMUL;
    int64_t identity[] = {kind, level, key, detail, alone ? r->groups.count : 0};
    int index = table_get(&r->group_index, identity, sizeof identity);
    if (index == TABLE_MISSING) {
        index = PUSH(r->arena, r->groups, (Group){kind, level, key});
        table_set(r->arena, &r->group_index, identity, sizeof identity, index);
    }
    PUSH(r->arena, r->groups.items[index].writes, write);
}

static int groups_of(const Grouper *r, Ref ref) {
    return group_count(r->source, ref, r->partition->rows.forms[ref].axes);
}

static void add_tile_write(Grouper *r, int level, Ref rows, Write write) {
    add_write(r, REGION_TILE, level, r->partition->rows.of[rows].component, groups_of(r, rows),
              write);
}

/* Writes a value from the region in which a body at `level` has it. */
static void write_value(Grouper *r, int level, Write write) {
    const Placement *own = &r->placements[write.value];
    bool own_level = write.value != NO_REF && own->level == level;
    if (most_elements(r->source, write.like) == 0)
        return;
    if (own_level && own->origin == FROM_TILE) {
        add_tile_write(r, level, write.value, write);
    } else if (own_level && own->origin >= FROM_MATMUL) {
        add_write(r, own->origin == FROM_MATMUL ? REGION_MATMUL : REGION_REDUCE, level, own->anchor,
                  0, write);
    } else {
        Ref chain = shape_of(r->g, write.like).rank ? sets_find(r->chains, write.like) : NO_REF;
        write.is_scalar |= r->partition->buffers.items[write.access.buffer].is_integer;
        add_write(r, REGION_MAP, level, chain,
                  2 * node_at(r->g, write.like).shape + write.is_scalar, write);
    }
}

static Write whole(const Grouper *r, Ref ref, int buffer) {
    Indexing straight = indexing_straight(shape_of(r->g, ref));
    return (Write){ref, ref, dense_access(r->source, buffer, ref, &straight)};
}

/* Writes `part` into a range of a concatenation or padding, from the first level that has it. */
static void write_range(Grouper *r, Ref part, Ref assembly, Stepping range, int earliest) {
    const Placement *own = &r->placements[part];
    Indexing indexing = indexing_straight(shape_of(r->g, part));
    int axis = node_at(r->g, assembly).axis;
    indexing.of[axis].first = range.first;
    indexing.of[axis].step *= range.step;
    bool loaded =
        own->stored != NO_BUFFER && own->origin != FROM_MEMORY &&
        (r->source->mode.unfused || own->origin == FROM_MATMUL || own->origin == FROM_TILE);
    write_value(
        r, max_int(earliest, own->level + loaded),
        (Write){part, part,
                dense_access(r->source, r->placements[assembly].home, assembly, &indexing)});
}

static void write_concatenation(Grouper *r, Ref ref) {
    Extent first = fixed(0);
    RefList pending = {0};
    PUSH(r->arena, pending, ref);
    while (pending.count) {
        Ref part = pending.items[--pending.count];
        if (part == ref || r->placements[part].absorbed) {
            PUSH(r->arena, pending, operand_of(r->g, part, 1));
            PUSH(r->arena, pending, operand_of(r->g, part, 0));
            continue;
        }
        write_range(r, part, ref, (Stepping){first, 1}, 0);
        first = extent_sum(first, axis_extent(r->source, part, node_at(r->g, ref).axis));
    }
}

/* Fills the buffer that is a node's home, if the node is computed into one. */
static void write_home(Grouper *r, Ref ref) {
    const Placement *own = &r->placements[ref];
    Node node = node_at(r->g, ref);
    if (own->home == NO_BUFFER || own->absorbed || most_elements(r->source, ref) == 0)
        return;
    Write write = whole(r, ref, own->home);
    write.is_home = true;
    if (is_tile_sum(own)) {
        add_tile_write(r, own->level - 1, summed_value(r->g, ref), write);
    } else if (op_is_reduction(node.op)) {
        add_write(r, REGION_REDUCE, own->level - 1, own->anchor, 0, write);
    } else if (node.op == OP_MATMUL) {
        add_write(r, REGION_MATMUL, own->level - 1, ref, 0, write);
    } else if (node.op == OP_PAD) {
        write_value(r, 0, (Write){NO_REF, ref, write.access});
        write_range(r, node.operands[0], ref, stepping_of(r->source, ref), 1);
    } else if (node.op == OP_CONCAT) {
        write_concatenation(r, ref);
    } else if (op_is_scatter(node.op) || node.op == OP_RECURRENCE) {
        if (op_is_scatter(node.op))
            write_value(r, 0, (Write){NO_REF, ref, write.access});
        write.is_scalar = true;
        if (most_elements(r->source, node.operands[0]) > 0)
            add_write(r, REGION_MAP, own->level - 1, ref, -1, write);
    } else if (!op_is_view(node.op) && needs_scalar_map(r->g, ref)) {
        write_value(r, own->level - 1, (Write){ref, ref, write.access, .is_scalar = true});
    }
}

static bool is_new_value_of(const Grouper *r, int buffer, int variable) {
    return buffer != NO_BUFFER && r->partition->buffers.items[buffer].variable == variable &&
           !r->partition->buffers.items[buffer].is_old;
}

/* Most assignments are done by storing the value in the variable in the first place. */
static void write_assignment(Grouper *r, const Assignment *assignment) {
    Ref value = assigned_value(r->g, assignment);
    const Placement *own = &r->placements[value];
    int variable = assignment->variable;
    if (!is_new_value_of(r, own->home, variable) && !is_new_value_of(r, own->stored, variable))
        write_value(r, own->level,
                    whole(r, value, add_buffer(r->arena, r->partition, variable, value, NULL)));
}

/* ---- What a region computes, reads and writes ---- */

static bool first_sight(int *seen, int index, int region) {
    bool first = seen[index] != region + 1;
    seen[index] = region + 1;
    return first;
}

static void compute(Grouper *r, Region *region, Ref ref, RefList *pending) {
    bool is_outer = r->partition->rows.of[ref].in_tile;
    int arity = op_info[op_of(r->g, ref)].arity;
    if (arity)
        PUSH(r->arena, region->nodes, ref);
    for (int i = 0; i < arity; i++)
        PUSH(r->arena, *pending, is_outer ? outer_operand(r->g, ref, i) : operand_of(r->g, ref, i));
}

static void survey(Grouper *r, Region *region, const Group *group) {
    int number = r->partition->regions.count;
    RefList pending = {0};
    FOR_EACH (write, group->writes) {
        if (first_sight(r->buffer_seen, write->access.buffer, number))
            PUSH(r->arena, region->writes, write->access.buffer);
        if (write->is_home)
            compute(r, region, write->value, &pending);
        else if (write->value != NO_REF)
            PUSH(r->arena, pending, write->value);
    }
    while (pending.count) {
        Ref ref = pending.items[--pending.count];
        const Placement *own = &r->placements[ref];
        if (!first_sight(r->node_seen, ref, number))
            continue;
        int buffer = buffer_at_level(r->partition, ref, region->level);
        if (buffer == NO_BUFFER && own->origin == FROM_PARTIALS && !own->absorbed)
            buffer = own->home;
        if (buffer != NO_BUFFER && first_sight(r->buffer_seen, buffer, number))
            PUSH(r->arena, region->reads, buffer);
        if (buffer == NO_BUFFER ||
            (region->kind == REGION_TILE && is_computed_in_tile(r->partition, ref, region->level)))
            compute(r, region, ref, &pending);
    }
}

static const TileRegion *build_tile(const Grouper *r, const Group *group) {
    TileRegion *tile = ARENA_NEW(r->arena, TileRegion, 1);
    const Write *first = group->writes.items;
    Ref rows = first->is_home ? summed_value(r->g, first->value) : first->value;
    tile->rows = r->partition->rows.forms[rows].points;
    tile->groups = groups_of(r, rows);
    FOR_EACH (write, group->writes)
        PUSH(r->arena, tile->outputs, (TileOutput){write->value, write->access.buffer});
    return tile;
}

void form_regions(Arena *arena, Partition *partition) {
    const Source *source = partition->source;
    Grouper r = {
        arena, partition, source, source->g, partition->placements, link_pointwise(arena, source)};
    FOR_EACH (ref, source->function->nodes) {
        write_home(&r, *ref);
        if (r.placements[*ref].stored != NO_BUFFER)
            write_value(&r, r.placements[*ref].level, whole(&r, *ref, r.placements[*ref].stored));
    }
    FOR_EACH (assignment, source->function->assignments)
        write_assignment(&r, assignment);

    r.node_seen = ARENA_NEW(arena, int, source->g->nodes.count);
    r.buffer_seen = ARENA_NEW(arena, int, partition->buffers.count);
    FOR_EACH (group, r.groups) {
        Region region = {group->kind, group->level};
        if (group->kind == REGION_TILE)
            region.tile = build_tile(&r, group);
        else
            region.nest = build_nest(arena, partition, group);
        survey(&r, &region, group);
        PUSH(arena, partition->regions, region);
    }
}
