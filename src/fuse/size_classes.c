#include "fuse/size_classes.h"

#include "ir/roles.h"
#include "support/sets.h"

int64_t class_bound(int64_t rows) {
    /* Finest where a GPU's multiprocessors take one tile each, so that its height sets the time. */
    static const int64_t bounds[] = {0,    1,    16,   64,    256,   512,   1024,  2048,
                                     4096, 6144, 8192, 10240, 12288, 16384, 32768, 131072};
    for (int i = 0; i < COUNT_OF(bounds); i++)
        if (rows <= bounds[i])
            return bounds[i];
    int64_t bound = bounds[COUNT_OF(bounds) - 1];
    while (bound < rows)
        bound *= 8;
    return bound;
}

static void tie_sizes(const Graph *g, Ref ref, Sets ties) {
    Shape shape = shape_of(g, ref);
    for (int i = 0; i < op_info[op_of(g, ref)].arity; i++) {
        Shape from = shape_of(g, operand_of(g, ref, i));
        AxisMap map = axis_map(g, ref, i);
        for (int axis = 0; axis < map.rank; axis++) {
            if (map.axes[axis].use == AXIS_KEPT)
                sets_join(ties, from.dims[axis], shape.dims[map.axes[axis].to]);
            else if (map.axes[axis].use == AXIS_CONTRACTED)
                sets_join(ties, from.dims[axis],
                          shape_of(g, operand_of(g, ref, 0)).dims[shape.rank - 1]);
        }
    }
}

/* A name is a width if an array has it on an axis that is neither its first nor one of points. */
static void mark_widths(Arena *arena, const Function *function, bool *is_fixed) {
    const Graph *g = function->graph;
    Labels labels = label_axes(arena, g, function->nodes);
    bool *counts_points = ARENA_NEW(arena, bool, g->dims.count);
    FOR_EACH (ref, function->nodes)
        for (int axis = 0; axis < shape_of(g, *ref).rank; axis++)
            counts_points[shape_of(g, *ref).dims[axis]] |=
                has_axis(roles_of(labels, *ref).points, axis);
    FOR_EACH (ref, function->nodes) {
        const Variable *variable = variable_of(g, *ref);
        Shape shape = shape_of(g, *ref);
        for (int axis = 1; variable && axis < shape.rank; axis++)
            is_fixed[shape.dims[axis]] |=
                variable->kind == VARIABLE_PARAM || !counts_points[shape.dims[axis]];
    }
}

/* A size is fixed if all that it is made of is, or if it must equal one that is. */
static void spread_fixed(const Graph *g, const SizeRoles *roles, bool *is_fixed) {
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH (dim, roles->used) {
            DimRule rule = g->dims.items[*dim];
            bool *own = &is_fixed[*dim], *tied = &is_fixed[roles->same_as[*dim]];
            bool made_of_fixed =
                rule.kind == DIM_LITERAL ||
                (rule.kind != DIM_NAMED && is_fixed[rule.left] && is_fixed[rule.right]);
            if ((made_of_fixed || *own || *tied) && !(*own && *tied))
                changed = *own = *tied = true;
        }
    }
}

const SizeRoles *find_size_roles(Arena *arena, const Function *function) {
    const Graph *g = function->graph;
    SizeRoles *roles = ARENA_NEW(arena, SizeRoles, 1);
    Sets ties = sets_create(arena, g->dims.count);
    bool *used = ARENA_NEW(arena, bool, g->dims.count);
    FOR_EACH (ref, function->nodes) {
        tie_sizes(g, *ref, ties);
        for (int axis = 0; axis < JF_MAX_RANK; axis++)
            used[shape_of(g, *ref).dims[axis]] = true;
        used[op_of(g, *ref) == OP_SIZE ? node_at(g, *ref).index : DIM_ONE] = true;
    }
    for (Dim dim = g->dims.count - 1; dim >= 0; dim--)
        if (used[dim])
            used[g->dims.items[dim].left] = used[g->dims.items[dim].right] = true;

    roles->same_as = ARENA_NEW(arena, Dim, g->dims.count);
    for (Dim dim = 0; dim < g->dims.count; dim++) {
        roles->same_as[dim] = sets_find(ties, dim);
        if (used[dim])
            PUSH(arena, roles->used, dim);
    }
    bool *is_fixed = ARENA_NEW(arena, bool, g->dims.count);
    mark_widths(arena, function, is_fixed);
    spread_fixed(g, roles, is_fixed);
    roles->varies = ARENA_NEW(arena, bool, g->dims.count);
    FOR_EACH (dim, roles->used)
        roles->varies[*dim] = !is_fixed[*dim];
    return roles;
}

/* The extent of a sum or a product follows from those of its parts. */
static bool is_composed(const Graph *g, Dim dim) {
    return g->dims.items[dim].kind == DIM_SUM || g->dims.items[dim].kind == DIM_PRODUCT;
}

Hash128 class_key(const SizeRoles *roles, const Graph *g, Lengths lengths) {
    Hash128 key = {0};
    FOR_EACH (dim, roles->used) {
        int64_t bound = !roles->varies[*dim]   ? lengths[*dim]
                        : is_composed(g, *dim) ? 0
                                               : class_bound(lengths[*dim]);
        key = hash128_chain(key, &bound, sizeof bound);
    }
    return key;
}

const Extent *size_extents(Formulas *table, const SizeRoles *roles, const Graph *g,
                           Lengths lengths) {
    Extent *extents = ARENA_NEW(table->arena, Extent, g->dims.count);
    FOR_EACH (dim, roles->used) {
        DimRule rule = g->dims.items[*dim];
        if (!roles->varies[*dim])
            extents[*dim] = fixed(lengths[*dim]);
        else if (roles->same_as[*dim] != *dim)
            extents[*dim] = extents[roles->same_as[*dim]];
        else if (is_composed(g, *dim))
            extents[*dim] = (rule.kind == DIM_SUM ? extent_sum : extent_product)(
                extents[rule.left], extents[rule.right]);
        else
            extents[*dim] = extent_leaf(table, FORMULA_LENGTH, *dim, class_bound(lengths[*dim]));
    }
    return extents;
}
