/* The multiresolution hash encoding of Mueller, Evans, Schied and Keller (2022).
 *
 * Each level and feature is a column, and all the work is pointwise over those columns. So it
 * becomes the first phase of the tile of the network that follows, with any derivatives. */
#include "model/networks.h"
#include "model/tables.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_AXES = 4, MOST_COLUMNS = 256, FINEST = 1 << 20 };

static const double START_RANGE = 1e-4;

/* The arrays are by column. */
typedef struct {
    int axes, columns, features;
    int64_t size, nodes; /* the most of a level, and those of all */
    double cells[MOST_COLUMNS];
    double side[MOST_COLUMNS];  /* nodes along an axis if each has an entry; 0 if they are hashed */
    double first[MOST_COLUMNS]; /* the column's place in the level's first entry */
} Levels;

/* Levels are shifted by half a cell, so that their nodes, where slopes vanish, do not coincide. */
static void lay_out(Levels *levels, int count, double coarsest, double finest) {
    for (int level = 0; level < count; level++) {
        double cells = level ? coarsest * pow(finest / coarsest, level / (count - 1.0)) : coarsest;
        cells = (float)cells; /* so that both types have the same grid */
        double side = floor(cells + 0.5 + cells * 0x1p-20) + 2, nodes = pow(side, levels->axes);
        for (int feature = 0; feature < levels->features; feature++, levels->columns++) {
            levels->cells[levels->columns] = cells;
            levels->side[levels->columns] = nodes <= (double)levels->size ? side : 0;
            levels->first[levels->columns] = (double)(levels->nodes * levels->features + feature);
        }
        levels->nodes += (int64_t)fmin(nodes, (double)levels->size);
    }
}

static Ref by_column(Graph *g, const Levels *levels, const double *numbers) {
    return constant_array(g, (Shape){1, {dim_literal(g, levels->columns)}}, numbers);
}

static Ref hashed_node(Graph *g, const Levels *levels, const Ref *node) {
    Ref zero = constant(g, 0);
    Ref hash = pointwise(g, OP_SPATIAL_HASH, node[0], levels->axes > 1 ? node[1] : zero,
                         levels->axes > 2 ? node[2] : zero);
    if (levels->axes > 3)
        hash = pointwise(g, OP_SPATIAL_HASH, zero, hash, node[3]);
    double size = (double)levels->size;
    return sub(g, hash, scale(g, size, unary(g, OP_FLOOR, scale(g, 1 / size, hash))));
}

/* Where the table holds a node's features. The levels that are hashed come last. */
static Ref place_of(Graph *g, const Levels *levels, const Ref *node) {
    Ref side = by_column(g, levels, levels->side), place = node[levels->axes - 1];
    for (int axis = levels->axes - 2; axis >= 0; axis--)
        place = add(g, mul(g, place, side), node[axis]);
    if (!levels->side[levels->columns - 1])
        place = choose(g, side, place, hashed_node(g, levels, node));
    place = scale(g, levels->features, place);
    return add(g, place, by_column(g, levels, levels->first));
}

/* From 0 to 1, with no slope and no curvature at either end. */
static Ref smootherstep(Graph *g, Ref t) {
    Ref inner = scale(g, 6, t);
    inner = mul(g, t, sub(g, inner, constant(g, 15)));
    inner = add(g, inner, constant(g, 10));
    return mul(g, mul(g, mul(g, t, t), t), inner);
}

static jf_value encode(Graph *g, const Levels *levels, jf_value table, jf_value points) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref entries = builder_operand(g, "hash_grid", table),
        p = builder_operand(g, "hash_grid", points);
    entries = reshape(g, entries, (Shape){1, {dim_literal(g, levels->nodes * levels->features)}});
    Ref one = constant(g, 1), sides[2][MOST_AXES], weights[MOST_AXES], corners[1 << MOST_AXES];
    for (int axis = 0; axis < levels->axes; axis++) {
        Ref at =
            clamped(g, as_type(g, slice_one(g, p, shape_of(g, p).rank - 1, axis), TYPE_REAL), one);
        at = mul(g, at, by_column(g, levels, levels->cells));
        at = add(g, at, constant(g, 0.5));
        sides[0][axis] = cell_of(g, at);
        sides[1][axis] = add(g, sides[0][axis], one);
        weights[axis] = smootherstep(g, sub(g, at, sides[0][axis]));
    }
    int count = 1 << levels->axes;
    for (int corner = 0; corner < count; corner++) {
        Ref node[MOST_AXES] = {NO_REF};
        for (int axis = 0; axis < levels->axes; axis++)
            node[axis] = sides[corner >> axis & 1][axis];
        corners[corner] = take(g, entries, place_of(g, levels, node), EXACT_IN_F32);
    }
    for (int axis = levels->axes - 1; count /= 2; axis--)
        for (int corner = 0; corner < count; corner++)
            corners[corner] = lerp(g, corners[corner], corners[corner + count], weights[axis]);
    return builder_leave(g, corners[0]);
}

jf_value jf_hash_grid(jf_graph *g, const char *name, jf_value points, int levels, int features,
                      int64_t size, double coarsest, double finest) {
    int64_t axes = jf_length(g, points, -1);
    if (!name || axes < 1 || axes > MOST_AXES)
        return builder_refuse(g, JF_ERROR_SHAPE,
                              "hash_grid: it needs a name, and points of 1 to %d columns",
                              MOST_AXES);
    if (levels < 1 || features < 1 || (int64_t)levels * features > MOST_COLUMNS)
        return builder_refuse(g, JF_ERROR_ARGUMENT,
                              "hash_grid: levels * features must be from 1 to %d", MOST_COLUMNS);
    if (size < 1 || size > EXACT_IN_F32 || size & (size - 1))
        return builder_refuse(g, JF_ERROR_ARGUMENT,
                              "hash_grid: the size must be a power of two, at most 2^24");
    if (!(coarsest >= 1 && coarsest <= finest && finest <= FINEST))
        return builder_refuse(g, JF_ERROR_ARGUMENT,
                              "hash_grid: it needs 1 <= coarsest <= finest <= %d", FINEST);
    Levels layout = {(int)axes, .features = features, .size = size};
    lay_out(&layout, levels, coarsest, finest);
    if (layout.nodes * features > EXACT_IN_F32 || layout.nodes > JF_MAX_DRAW_ROWS)
        return builder_refuse(g, JF_ERROR_LIMIT,
                              "hash_grid: the table would be [%" PRId64
                              ", %d], beyond 2^23 rows or 2^24 numbers",
                              layout.nodes, features);
    jf_value low = jf_const(g, -START_RANGE), start = jf_uniform(g, low, jf_const(g, START_RANGE));
    return encode(g, &layout, shared_param(g, name, "table", -1, layout.nodes, features, start),
                  points);
}
