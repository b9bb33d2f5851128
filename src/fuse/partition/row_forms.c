#include "fuse/partition/row_forms.h"

#include <string.h>

enum {
    WIDEST_ROW = 1024,
    FEW_COLUMNS = 4,
    FEW_DIRECTIONS = 16,
    MOST_DIRECTIONS = 1024,
    MOST_GROUPS = 1 << 15,
    MOST_ROWS_TAKEN = 8
};

Extent column_count(const Source *source, Ref ref, RowAxes axes) {
    Extent count = fixed(1);
    for (int axis = 0; axis < shape_of(source->g, ref).rank; axis++)
        if (!has_axis(all_row_axes(axes), axis))
            count = extent_product(count, axis_extent(source, ref, axis));
    return count;
}

int column_axes(const Graph *g, Ref ref, RowAxes axes) {
    return __builtin_popcount(long_axes(shape_of(g, ref)) & ~all_row_axes(axes));
}

static bool is_within(Extent extent, int64_t most) {
    return !varies(extent) && extent.bound >= 1 && extent.bound <= most;
}

/* A row is dense in memory, so its columns come last. */
static bool can_be_rows(const Source *source, Ref ref, RowAxes axes) {
    AxisSet all = all_row_axes(axes), others = long_axes(shape_of(source->g, ref)) ^ all;
    return axes.point && !(all & others) && (!others || axis_bit(first_axis(others)) > all) &&
           is_within(column_count(source, ref, axes), WIDEST_ROW);
}

static RowForm form_by_roles(const Source *source, Ref ref, Roles roles) {
    RowAxes labelled = {roles.points, roles.groups}, plain = {1};
    bool is_labelled = __builtin_popcount(roles.points) == 1 &&
                       __builtin_popcount(roles.groups) <= 1 &&
                       (!roles.groups ||
                        is_within(axis_extent(source, ref, first_axis(roles.groups)), MOST_GROUPS));
    labelled.group &= long_axes(shape_of(source->g, ref));
    RowAxes axes = is_labelled && can_be_rows(source, ref, labelled) ? labelled : plain;
    return can_be_rows(source, ref, axes)
               ? (RowForm){axes, 1, axis_extent(source, ref, first_axis(axes.point))}
               : (RowForm){.directions = 1};
}

RowForm *find_row_forms(Arena *arena, const Source *source, Labels labels) {
    RowForm *forms = ARENA_NEW(arena, RowForm, source->g->nodes.count);
    FOR_EACH (ref, source->function->nodes)
        forms[*ref] = form_by_roles(source, *ref, roles_of(labels, *ref));
    return forms;
}

/* ---- Directions: they spread from the reshapes around a matmul, [N, D, K] to [N * D, K] ---- */

typedef struct {
    Arena *arena;
    const Source *source;
    const Graph *g;
    RefList *users; /* by node, as are the next two */
    AxisSet *axes;  /* the first two, or only the first; 0 until it is reached */
    const bool *barred;
    RefList reached;
    Dim directions;
} Spreader;

static RowAxes with_directions(AxisSet axes) { return (RowAxes){1, 0, axes == 1 ? 1 : 2}; }

static void reach(Spreader *s, Ref ref, AxisSet axes, int least_rank) {
    Shape shape = shape_of(s->g, ref);
    bool fits = axes == 1 ||
                (axes == 3 && shape.rank >= least_rank &&
                 extents_equal(s->source->sizes[shape.dims[1]], s->source->sizes[s->directions]));
    if (!fits || s->axes[ref] || s->barred[ref] ||
        !can_be_rows(s->source, ref, with_directions(axes)))
        return;
    s->axes[ref] = axes;
    PUSH(s->arena, s->reached, ref);
}

/* Returns whether it reaches both a matmul and a sum over the directions alone. */
static bool spread_directions(Spreader *s, bool multiplied) {
    bool summed = false;
    for (int next = 0; next < s->reached.count; next++) {
        Ref ref = s->reached.items[next];
        multiplied |= op_of(s->g, ref) == OP_MATMUL && s->axes[ref] == 1;
        /* Going back, a matrix [N, D] is more likely the points' columns, as the input is. */
        for (int i = 0; i < op_info[op_of(s->g, ref)].arity; i++) {
            AxisMap map = axis_map(s->g, ref, i);
            reach(s, operand_of(s->g, ref, i), axes_in_operand(&map, s->axes[ref]), 3);
        }
        FOR_EACH (user, s->users[ref]) {
            Node node = node_at(s->g, *user);
            summed |= op_is_reduction(node.op) && s->axes[ref] == 3 && (node.index & 3) == 2;
            for (int i = 0; i < op_info[node.op].arity; i++) {
                AxisMap map = axis_map(s->g, *user, i);
                if (node.operands[i] == ref)
                    reach(s, *user, axes_in_result(&map, s->axes[ref]), 2);
            }
        }
    }
    return summed && multiplied;
}

static bool parts_rows(const Source *source, Ref ref) {
    const Graph *g = source->g;
    if (op_of(g, ref) != OP_RESHAPE)
        return false;
    AxisMap map = axis_map(g, ref, 0);
    return axes_in_result(&map, 1) == 3 && is_within(axis_extent(source, ref, 1), MOST_DIRECTIONS);
}

/* Such as the slopes of a network's only hidden layer, which meet no matmul themselves. */
static bool stacks_wide_rows(const Source *source, Labels labels, Ref ref) {
    Roles roles = roles_of(labels, ref);
    return roles.multiplied && roles.points == 1 && shape_of(source->g, ref).rank == 3 &&
           op_is_pointwise(op_of(source->g, ref)) &&
           is_within(axis_extent(source, ref, 1), MOST_DIRECTIONS) &&
           axis_extent(source, ref, 1).bound > FEW_DIRECTIONS &&
           axis_extent(source, ref, 2).bound > FEW_COLUMNS;
}

void find_directions(Arena *arena, const Source *source, Labels labels, RowForm *forms,
                     const bool *barred) {
    const Graph *g = source->g;
    Spreader s = {arena,
                  source,
                  g,
                  ARENA_NEW(arena, RefList, g->nodes.count),
                  ARENA_NEW(arena, AxisSet, g->nodes.count),
                  barred};
    FOR_EACH (ref, source->function->nodes)
        for (int i = 0; i < op_info[op_of(g, *ref)].arity; i++)
            PUSH(arena, s.users[operand_of(g, *ref, i)], *ref);
    FOR_EACH (ref, source->function->nodes) {
        bool is_stack = stacks_wide_rows(source, labels, *ref);
        if (!is_stack && !parts_rows(source, *ref))
            continue;
        s.reached.count = 0;
        s.directions = shape_of(g, *ref).dims[1];
        reach(&s, *ref, 3, 2);
        if (!spread_directions(&s, is_stack))
            continue;
        FOR_EACH (own, s.reached)
            forms[*own] =
                (RowForm){with_directions(s.axes[*own]), (int)source->sizes[s.directions].bound,
                          axis_extent(source, *ref, 0)};
    }
}

/* ---- From operands to results ---- */

static AxisSet followed_axis(const AxisMap *map, AxisSet axis, AxisSet long_in_operand) {
    AxisSet found = axis ? axes_in_operand(map, axis) & long_in_operand : 0;
    return found && map->axes[first_axis(found)].use == AXIS_KEPT ? found : 0;
}

RowAxes operand_row_axes(const Graph *g, const RowForm *forms, Ref ref, int i) {
    RowAxes own = forms[ref].axes;
    AxisMap map = axis_map(g, ref, i);
    AxisSet all = long_axes(shape_of(g, operand_of(g, ref, i)));
    return (RowAxes){followed_axis(&map, own.point, all), followed_axis(&map, own.group, all),
                     followed_axis(&map, own.direction, all)};
}

static bool passes_directions(const Graph *g, const RowForm *forms, Ref ref, int i) {
    RowForm own = forms[ref], from = forms[operand_of(g, ref, i)];
    AxisMap map = axis_map(g, ref, i);
    if (own.directions > 1)
        return own.directions == from.directions &&
               axes_in_result(&map, all_row_axes(from.axes)) == all_row_axes(own.axes);
    return map.axes[first_axis(from.axes.direction)].use == AXIS_REDUCED && !own.axes.group &&
           axes_in_result(&map, from.axes.point) == own.axes.point;
}

bool passes_rows(const Source *source, const RowForm *forms, Ref ref, int i) {
    const Graph *g = source->g;
    Node node = node_at(g, ref);
    RowAxes own = forms[ref].axes, from = forms[node.operands[i]].axes;
    if (!own.point || !from.point || needs_scalar_map(g, ref))
        return false;
    if (from.direction
            ? !passes_directions(g, forms, ref, i)
            : memcmp(&from, (RowAxes[]){operand_row_axes(g, forms, ref, i)}, sizeof from) != 0)
        return false;
    bool repeats = (own.group && !from.group) || (own.direction && !from.direction);
    if (op_is_pointwise(node.op) || node.op == OP_BROADCAST || repeats)
        return op_is_pointwise(node.op) || node.op == OP_BROADCAST;
    if (node.op == OP_TAKE) /* whole rows of a table become a piece each */
        return extent_is(count_from_axis(source, node.operands[0], 1), 1) ||
               column_count(source, node.operands[1], from).bound <= MOST_ROWS_TAKEN;
    if (node.op == OP_CONCAT)
        return memcmp(&own, &forms[node.operands[1 - i]].axes, sizeof own) == 0;
    return node.op != OP_RESHAPE || /* with no rows, their widths may differ */
           extents_equal(column_count(source, node.operands[i], from),
                         column_count(source, ref, own));
}
