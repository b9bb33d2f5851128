/* Gradients, divergences, curls, Jacobians and Hessians: tables of jf_d(), which shares what it
 * can between their entries. */
#include "api/builder.h"

enum { MOST_COORDINATES = 256 };

/* The coordinates of a row of points, each [N, 1], and what a field's derivatives are asked of. */
typedef struct {
    Graph *g;
    const char *what;
    int count;
    jf_value points, columns[MOST_COORDINATES];
} Coordinates;

static ShapeText shape_text_of(const Graph *g, jf_value x) {
    return shape_text(g, shape_of(g, value_ref(g, x)), NULL);
}

/* With the axes of `x` up to `kept`, and then those of `like` behind its first. */
static jf_value reshape_like(Graph *g, jf_value x, jf_value front, int kept, jf_value like) {
    ENTER_BUILDER(g, NO_VALUE);
    Shape shape = shape_of(g, value_ref(g, front)), tail = shape_of(g, value_ref(g, like));
    while (shape.rank > kept)
        shape = shape_without(shape, kept);
    for (int axis = 1; axis < tail.rank; axis++)
        shape = shape_with(g, shape, shape.rank, tail.dims[axis]);
    return builder_leave(g, reshape(g, value_ref(g, x), shape));
}

/* As [N, the rest]. */
static jf_value flatten_rows(Graph *g, const char *what, jf_value x) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_operand(g, what, x);
    Shape shape = shape_of(g, source);
    Dim width = shape_span(g, shape, 1, shape.rank);
    if (shape.rank == 0 || dim_length(g, width) < 1)
        graph_fail(g, JF_ERROR_SHAPE, "%s: %s is not rows of a fixed width", what,
                   shape_text(g, shape, NULL).chars);
    return builder_leave(g, reshape(g, source, shape_matrix(shape.dims[0], width)));
}

static bool find_coordinates(Coordinates *p) {
    jf_value flat = flatten_rows(p->g, p->what, p->points);
    if (jf_length(p->g, flat, 1) > MOST_COORDINATES)
        builder_refuse(p->g, JF_ERROR_LIMIT, "%s: more than %d columns", p->what, MOST_COORDINATES);
    for (; p->count < jf_length(p->g, flat, 1) && jf_graph_status(p->g) == JF_OK; p->count++)
        p->columns[p->count] = jf_column(p->g, flat, p->count);
    return jf_graph_status(p->g) == JF_OK;
}

static jf_value partial(const Coordinates *p, jf_value field, int coordinate) {
    return derivative_by_column(p->g, p->what, field, p->columns[coordinate]);
}

static jf_value join(Graph *g, jf_value joined, jf_value part, int axis) {
    return joined.node ? jf_concat(g, 2, (jf_value[]){joined, part}, axis) : part;
}

/* Of a field [N, C], as [N, C * D]. */
static jf_value partials(const Coordinates *p, jf_value field) {
    jf_value by[MOST_COORDINATES], table = NO_VALUE;
    for (int i = 0; i < p->count; i++)
        by[i] = partial(p, field, i);
    for (int64_t c = 0; c < jf_length(p->g, field, 1) && jf_graph_status(p->g) == JF_OK; c++)
        for (int i = 0; i < p->count; i++)
            table = join(p->g, table, jf_column(p->g, by[i], c), 1);
    return table;
}

/* As [N, 1]. */
static jf_value scalar_field(const Coordinates *p, jf_value u) {
    jf_value flat = flatten_rows(p->g, p->what, u);
    if (jf_length(p->g, flat, 1) > 1)
        return builder_refuse(p->g, JF_ERROR_SHAPE,
                              "%s: %s is not one number a row; for a vector field, use jacobian",
                              p->what, shape_text_of(p->g, u).chars);
    return flat;
}

jf_value jf_gradient(jf_graph *g, jf_value u, jf_value points) {
    Coordinates p = {g, "gradient", .points = points};
    if (!find_coordinates(&p))
        return NO_VALUE;
    jf_value field = scalar_field(&p, u), stack = stacked_gradient(g, field, points);
    return stack.node ? stack : reshape_like(g, partials(&p, field), points, 1, points);
}

jf_value jf_jacobian(jf_graph *g, jf_value w, jf_value points) {
    Coordinates p = {g, "jacobian", .points = points};
    if (!find_coordinates(&p))
        return NO_VALUE;
    return reshape_like(g, partials(&p, flatten_rows(g, p.what, w)), w, JF_MAX_RANK, points);
}

jf_value jf_hessian(jf_graph *g, jf_value u, jf_value points) {
    Coordinates p = {g, "hessian", .points = points};
    if (!find_coordinates(&p))
        return NO_VALUE;
    jf_value field = scalar_field(&p, u), table = NO_VALUE;
    for (int i = 0; i < p.count; i++)
        table = join(g, table, partials(&p, partial(&p, field, i)), 1);
    return reshape_like(g, table, points, JF_MAX_RANK, points);
}

/* Whether the field's last axis has a component for each coordinate. */
static bool check_components(const Coordinates *p, jf_value w) {
    flatten_rows(p->g, p->what, w);
    if (jf_graph_status(p->g) == JF_OK &&
        (jf_rank(p->g, w) < 2 || jf_length(p->g, w, -1) != p->count))
        builder_refuse(p->g, JF_ERROR_SHAPE, "%s: the field %s needs a column for each one of %s",
                       p->what, shape_text_of(p->g, w).chars, shape_text_of(p->g, p->points).chars);
    return jf_graph_status(p->g) == JF_OK;
}

/* The derivative of one component by one coordinate. */
static jf_value entry(const Coordinates *p, jf_value w, int component, int coordinate) {
    jf_value all = partial(p, w, coordinate);
    return jf_rank(p->g, w) == 2 ? jf_column(p->g, all, component)
                                 : jf_index(p->g, all, -1, component);
}

jf_value jf_divergence(jf_graph *g, jf_value w, jf_value points) {
    Coordinates p = {g, "divergence", .points = points};
    if (!find_coordinates(&p) || !check_components(&p, w))
        return NO_VALUE;
    jf_value sum = entry(&p, w, 0, 0);
    for (int i = 1; i < p.count; i++)
        sum = jf_add(g, sum, entry(&p, w, i, i));
    return sum;
}

jf_value jf_curl(jf_graph *g, jf_value w, jf_value points) {
    Coordinates p = {g, "curl", .points = points};
    if (!find_coordinates(&p) || !check_components(&p, w))
        return NO_VALUE;
    if (jf_rank(g, w) != 2 || p.count < 2 || p.count > 3)
        return builder_refuse(g, JF_ERROR_SHAPE, "curl: the field must be [N, 3] or [N, 2], not %s",
                              shape_text_of(g, w).chars);
    jf_value curl = NO_VALUE;
    for (int axis = p.count == 2 ? 2 : 0; axis < 3; axis++) {
        int next = (axis + 1) % 3, last = (axis + 2) % 3;
        jf_value first = entry(&p, w, last, next);
        curl = join(g, curl, jf_sub(g, first, entry(&p, w, next, last)), 1);
    }
    return curl;
}
