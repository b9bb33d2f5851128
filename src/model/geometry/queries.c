/* The public builders that ask something of a shape. */
#include "model/draw.h"
#include "model/geometry/conversion.h"
#include "model/geometry/distance.h"
#include "model/geometry/node.h"
#include "model/geometry/outward.h"
#include "model/geometry/rowwise.h"
#include "model/geometry/sampler.h"
#include "model/geometry/shapes.h"

/* ---- Distributions ---- */

jf_value jf_point(jf_graph *g, jf_value shape) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref known = fixed_part(g, shape_operand(g, "point", shape));
    return builder_leave(g, placeholder(g, geometry_columns(g, known)));
}

/* As a column. */
static Ref test_operand(Graph *g, const char *what, jf_value value, int columns) {
    Ref test = builder_operand(g, what, value), point = placeholder(g, columns);
    RefList sources = graph_ancestors(g, &test, 1, false);
    FOR_EACH (source, sources)
        if (variable_of(g, *source) && *source != point)
            graph_fail(g, JF_ERROR_GRAPH,
                       "%s: the test may use only constants and the shape's point, but uses %s",
                       what, variable_of(g, *source)->name);
    rowwise_apply(g, test, point); /* to fail if it mixes points */
    Shape shape = shape_of(g, test), column = shape_matrix(shape_of(g, point).dims[0], DIM_ONE);
    if (shape.dims[0] != column.dims[0] || shape_span(g, shape, 1, shape.rank) != DIM_ONE)
        graph_fail(g, JF_ERROR_SHAPE,
                   "%s: the test must give one number for each point, as p[:, 0:1] < 0 does", what);
    return as_type(g, reshape(g, test, column), TYPE_REAL);
}

static jf_value distribution_on(Graph *g, Distribution kind, jf_value shape, const jf_value *test) {
    ENTER_BUILDER(g, NO_VALUE);
    const char *what = kind == DISTRIBUTION_INSIDE ? "inside" : "boundary";
    Ref region = shape_operand(g, what, shape);
    int columns = geometry_columns(g, region);
    Ref passes =
        test ? test_operand(g, what, *test, geometry_columns(g, fixed_part(g, region))) : NO_REF;
    Node node = {OP_DISTRIBUTION, .index = kind};
    node.operands[0] =
        test ? geometry_node(g, GEOMETRY_TESTED, columns, region, passes, NO_REF) : region;
    node.operands[1] = sampler_create(g, what, region, passes, kind == DISTRIBUTION_BOUNDARY);
    return builder_leave(g, graph_node(g, node, (Shape){0}));
}

jf_value jf_inside(jf_graph *g, jf_value shape) {
    return distribution_on(g, DISTRIBUTION_INSIDE, shape, NULL);
}

jf_value jf_boundary(jf_graph *g, jf_value shape) {
    return distribution_on(g, DISTRIBUTION_BOUNDARY, shape, NULL);
}

jf_value jf_inside_where(jf_graph *g, jf_value shape, jf_value test) {
    return distribution_on(g, DISTRIBUTION_INSIDE, shape, &test);
}

jf_value jf_boundary_where(jf_graph *g, jf_value shape, jf_value test) {
    return distribution_on(g, DISTRIBUTION_BOUNDARY, shape, &test);
}

/* ---- Functions of points ---- */

typedef struct {
    Solid *solid;
    Ref points; /* as they were given */
    Ref x;      /* without the intervals, in the solid's units */
} Query;

static Query query_of(Graph *g, const char *what, jf_value shape, jf_value points) {
    Ref region = shape_operand(g, what, shape);
    Query query = {.points = as_type(g, builder_operand(g, what, points), TYPE_REAL)};
    Shape given = shape_of(g, query.points);
    int columns = geometry_columns(g, region);
    if (given.rank != 2 || dim_length(g, given.dims[1]) != columns)
        graph_fail(g, JF_ERROR_SHAPE, "%s: the shape's points are [N, %d], not %s", what, columns,
                   shape_text(g, given, NULL).chars);
    query.solid = solid_create(g, what, region);
    query.x =
        scale(g, 1 / query.solid->unit, columns_of(g, query.points, 0, query.solid->dimension));
    return query;
}

jf_value jf_distance(jf_graph *g, jf_value shape, jf_value points) {
    ENTER_BUILDER(g, NO_VALUE);
    Query query = query_of(g, "distance", shape, points);
    return builder_leave(g, scale(g, query.solid->unit, distance_at(query.solid, query.x)));
}

jf_value jf_outward(jf_graph *g, jf_value shape, jf_value points) {
    ENTER_BUILDER(g, NO_VALUE);
    Query query = query_of(g, "outward", shape, points);
    Ref normal = outward_at(query.solid, query.x);
    Shape rest = shape_of(g, query.points);
    int64_t intervals = dim_length(g, rest.dims[1]) - query.solid->dimension;
    rest.dims[1] = dim_literal(g, intervals);
    if (intervals)
        normal = concat(g, normal, filled(g, 0, rest), 1);
    return builder_leave(g, normal);
}
