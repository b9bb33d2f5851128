/* The public builders that make shapes. */
#include "model/geometry/shapes.h"

#include "model/geometry/node.h"
#include "model/geometry/rowwise.h"
#include "model/geometry/soundness.h"
#include "model/geometry/stl.h"
#include "model/geometry/vectors.h"
#include "support/integer.h"

Ref shape_operand(Graph *g, const char *what, jf_value value) {
    Ref ref = builder_start(g, what, value);
    if (op_of(g, ref) != OP_GEOMETRY)
        graph_fail(g, JF_ERROR_GRAPH, "%s: it needs a shape, such as box([0, 0], [1, 1]), not %s",
                   what, op_of(g, ref) == OP_DISTRIBUTION ? "a distribution" : "an array");
    return ref;
}

typedef struct {
    const double *numbers;
    int64_t count;
    Shape shape;
} Constant;

static Constant constant_operand(Graph *g, const char *what, const char *role, jf_value value,
                                 bool may_be_infinite) {
    Ref ref = builder_operand(g, what, value);
    RefList sources = graph_ancestors(g, &ref, 1, false);
    FOR_EACH (source, sources)
        if (variable_of(g, *source))
            graph_fail(g, JF_ERROR_GRAPH,
                       "%s: %s must be constant, but uses %s; to vary a shape, move or scale the "
                       "points that are drawn from it",
                       what, role, variable_of(g, *source)->name);
    Constant c = {.shape = shape_of(g, ref)};
    if (op_of(g, ref) == OP_ARRAY) {
        c.numbers = g->arrays.items[node_at(g, ref).index].numbers;
    } else {
        HostFormula formula = host_formula(g, ref);
        host_formula_run(g, &formula);
        c.numbers = formula.result;
    }
    c.count = dim_length(g, shape_span(g, c.shape, 0, c.shape.rank));
    for (int64_t i = 0; i < c.count; i++)
        if (isnan(c.numbers[i]) || (isinf(c.numbers[i]) && !may_be_infinite))
            graph_fail(g, JF_ERROR_GRAPH, "%s: %s must be finite", what, role);
    return c;
}

static _Noreturn void fail_form(Graph *g, const char *what, const char *role, const char *wanted,
                                Shape shape) {
    graph_fail(g, JF_ERROR_SHAPE, "%s: %s must be %s, not of shape %s", what, role, wanted,
               shape_text(g, shape, NULL).chars);
}

static void check_columns(Graph *g, const char *what, int64_t columns) {
    if (columns > JF_MAX_SHAPE_DIMENSION)
        graph_fail(g, JF_ERROR_LIMIT, "%s: a shape has at most %d dimensions", what,
                   JF_MAX_SHAPE_DIMENSION);
}

static Constant point_operand(Graph *g, const char *what, const char *role, jf_value value,
                              bool may_be_infinite) {
    Constant point = constant_operand(g, what, role, value, may_be_infinite);
    if (point.shape.rank > 1 || point.count == 0)
        fail_form(g, what, role, "a list of coordinates", point.shape);
    check_columns(g, what, point.count);
    return point;
}

static double number_operand(Graph *g, const char *what, const char *role, jf_value value) {
    Constant number = constant_operand(g, what, role, value, false);
    if (number.count != 1)
        fail_form(g, what, role, "one number", number.shape);
    return *number.numbers;
}

static Ref radius_operand(Graph *g, const char *what, jf_value value) {
    double radius = number_operand(g, what, "the radius", value);
    if (radius <= 0)
        graph_fail(g, JF_ERROR_GRAPH, "%s: it is empty, since the radius is not above 0", what);
    return constant(g, radius);
}

static Ref point_node(Graph *g, Constant point, int64_t dimension) {
    double numbers[JF_MAX_SHAPE_DIMENSION];
    for (int64_t i = 0; i < dimension; i++)
        numbers[i] = point.numbers[i % point.count];
    return constant_array(g, (Shape){1, {dim_literal(g, dimension)}}, numbers);
}

jf_value jf_box(jf_graph *g, jf_value low, jf_value high) {
    ENTER_BUILDER(g, NO_VALUE);
    Constant from = point_operand(g, "box", "low", low, true);
    Constant to = point_operand(g, "box", "high", high, true);
    if (from.shape.rank && to.shape.rank && from.count != to.count)
        graph_fail(g, JF_ERROR_SHAPE, "box: low has %d coordinates, but high has %d",
                   (int)from.count, (int)to.count);
    int dimension = (int)max64(from.count, to.count);
    for (int i = 0; i < dimension; i++)
        if (from.numbers[i % from.count] >= to.numbers[i % to.count])
            graph_fail(g, JF_ERROR_GRAPH,
                       "box: it is empty, since low is not below high in column %d", i);
    Ref first = point_node(g, from, dimension), second = point_node(g, to, dimension);
    return builder_leave(g, geometry_node(g, GEOMETRY_BOX, dimension, first, second, NO_REF));
}

/* A constant if it can be, else a scalar that no draw moves. */
static Ref bound_operand(Graph *g, const char *role, jf_value value) {
    Ref ref = builder_operand(g, "interval", value);
    RefList sources = graph_ancestors(g, &ref, 1, false);
    bool varies = false;
    FOR_EACH (source, sources) {
        const Variable *variable = variable_of(g, *source);
        if (variable && variable->kind == VARIABLE_DRAW)
            graph_fail(g, JF_ERROR_GRAPH,
                       "interval: %s uses the draw %s; draw that column by itself, with uniform",
                       role, variable->name);
        varies |= variable != NULL;
    }
    if (!varies)
        return constant(g, number_operand(g, "interval", role, value));
    if (shape_of(g, ref).rank > 0)
        fail_form(g, "interval", role, "a scalar", shape_of(g, ref));
    return as_type(g, ref, TYPE_REAL);
}

jf_value jf_interval(jf_graph *g, jf_value low, jf_value high) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref first = bound_operand(g, "low", low), second = bound_operand(g, "high", high);
    Ref interval = geometry_node(g, GEOMETRY_INTERVAL, 1, first, second, NO_REF);
    if (is_fixed_interval(g, interval) && node_at(g, first).number > node_at(g, second).number)
        graph_fail(g, JF_ERROR_GRAPH, "interval: it is empty, since low is above high");
    return builder_leave(g, interval);
}

jf_value jf_ball(jf_graph *g, jf_value centre, jf_value radius) {
    ENTER_BUILDER(g, NO_VALUE);
    Constant point = point_operand(g, "ball", "the centre", centre, false);
    Ref middle = point_node(g, point, point.count), size = radius_operand(g, "ball", radius);
    return builder_leave(g,
                         geometry_node(g, GEOMETRY_BALL, (int)point.count, middle, size, NO_REF));
}

jf_value jf_cylinder(jf_graph *g, jf_value start, jf_value end, jf_value radius) {
    ENTER_BUILDER(g, NO_VALUE);
    Constant from = point_operand(g, "cylinder", "start", start, false);
    Constant to = point_operand(g, "cylinder", "end", end, false);
    if (from.count != 3 || to.count != 3)
        fail_form(g, "cylinder", "each end", "three coordinates",
                  from.count != 3 ? from.shape : to.shape);
    if (vector_distance(3, from.numbers, to.numbers) == 0)
        graph_fail(g, JF_ERROR_GRAPH, "cylinder: it is empty, since its ends are the same point");
    Ref first = point_node(g, from, 3), second = point_node(g, to, 3);
    Ref size = radius_operand(g, "cylinder", radius);
    return builder_leave(g, geometry_node(g, GEOMETRY_CYLINDER, 3, first, second, size));
}

static void check_facet_count(Graph *g, const char *what, int64_t count, int least) {
    if (count < least)
        graph_fail(g, JF_ERROR_GRAPH, "%s: it is empty, since it has fewer than %d facets", what,
                   least);
    if (count > JF_MAX_FACETS)
        graph_fail(g, JF_ERROR_LIMIT, "%s: it has more than %d facets", what, JF_MAX_FACETS);
}

jf_value jf_polygon(jf_graph *g, jf_value vertices) {
    ENTER_BUILDER(g, NO_VALUE);
    Constant c = constant_operand(g, "polygon", "the vertices", vertices, false);
    if (c.shape.rank != 2 || dim_length(g, c.shape.dims[1]) != 2)
        fail_form(g, "polygon", "the vertices", "[[x, y], ...]", c.shape);
    check_facet_count(g, "polygon", c.count / 2, 3);
    check_polygon(g, (ConstantArray){c.numbers, c.count});
    Ref array = constant_array(g, c.shape, c.numbers);
    return builder_leave(g, geometry_node(g, GEOMETRY_POLYGON, 2, array, NO_REF, NO_REF));
}

static Ref polyhedron(Graph *g, const char *what, ConstantArray triangles, double factor) {
    check_facet_count(g, what, triangles.count / 9, 1);
    triangles = closed_surface(g, what, triangles);
    double *scaled = ARENA_NEW(&g->scratch, double, triangles.count);
    for (int64_t i = 0; i < triangles.count; i++)
        if (isinf(scaled[i] = factor * triangles.numbers[i]))
            graph_fail(g, JF_ERROR_GRAPH, "%s: the scale makes a coordinate infinite", what);
    Dim three = dim_literal(g, 3);
    Ref array =
        constant_array(g, (Shape){3, {dim_literal(g, triangles.count / 9), three, three}}, scaled);
    return geometry_node(g, GEOMETRY_POLYHEDRON, 3, array, NO_REF, NO_REF);
}

jf_value jf_polyhedron(jf_graph *g, jf_value triangles) {
    ENTER_BUILDER(g, NO_VALUE);
    Constant c = constant_operand(g, "polyhedron", "the triangles", triangles, false);
    if (c.shape.rank != 3 || dim_length(g, c.shape.dims[1]) != 3 ||
        dim_length(g, c.shape.dims[2]) != 3)
        fail_form(g, "polyhedron", "the triangles", "[n, 3, 3]", c.shape);
    return builder_leave(g, polyhedron(g, "polyhedron", (ConstantArray){c.numbers, c.count}, 1));
}

jf_value jf_stl(jf_graph *g, const char *path, double scale) {
    ENTER_BUILDER(g, NO_VALUE);
    if (!path || !(scale > 0) || isinf(scale))
        graph_fail(g, JF_ERROR_ARGUMENT, "stl: it needs a path, and a finite scale above 0");
    return builder_leave(g, polyhedron(g, path, stl_read(g, path), scale));
}

static jf_value combine(Graph *g, const char *what, GeometryKind kind, jf_value a, jf_value b) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref first = shape_operand(g, what, a), second = shape_operand(g, what, b);
    int dimension = geometry_columns(g, first);
    if (geometry_kind(g, first) == GEOMETRY_CROSSED || geometry_kind(g, second) == GEOMETRY_CROSSED)
        graph_fail(g, JF_ERROR_GRAPH,
                   "%s: combine shapes before crossing them, as in (a - b) * interval(0, 1)", what);
    if (dimension != geometry_columns(g, second))
        graph_fail(g, JF_ERROR_SHAPE, "%s: the shapes have %d and %d dimensions", what, dimension,
                   geometry_columns(g, second));
    return builder_leave(g, geometry_node(g, kind, dimension, first, second, NO_REF));
}

jf_value jf_union(jf_graph *g, jf_value a, jf_value b) {
    return combine(g, "union", GEOMETRY_UNION, a, b);
}

jf_value jf_intersection(jf_graph *g, jf_value a, jf_value b) {
    return combine(g, "intersection", GEOMETRY_INTERSECTION, a, b);
}

jf_value jf_difference(jf_graph *g, jf_value a, jf_value b) {
    return combine(g, "difference", GEOMETRY_DIFFERENCE, a, b);
}

jf_value jf_crossed(jf_graph *g, jf_value shape, jf_value interval) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref first = builder_start(g, "crossed", shape), second = builder_start(g, "crossed", interval);
    if (op_of(g, first) != OP_GEOMETRY || op_of(g, second) != OP_GEOMETRY ||
        geometry_kind(g, second) != GEOMETRY_INTERVAL)
        graph_fail(
            g, JF_ERROR_GRAPH,
            "a shape is crossed with an interval that follows it, as in plate * interval(0, 1)");
    int columns = geometry_columns(g, first) + 1;
    check_columns(g, "crossed", columns);
    return builder_leave(g, geometry_node(g, GEOMETRY_CROSSED, columns, first, second, NO_REF));
}

int jf_dimension(const jf_graph *g, jf_value value) {
    Ref ref = value_ref(g, value);
    if (ref != NO_REF && variable_of(g, ref) &&
        op_of(g, variable_of(g, ref)->initial) == OP_DISTRIBUTION)
        ref = operand_of(g, variable_of(g, ref)->initial, 0);
    return ref != NO_REF && op_of(g, ref) == OP_GEOMETRY ? geometry_columns(g, ref) : 0;
}
