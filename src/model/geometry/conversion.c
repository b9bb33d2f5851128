#include "model/geometry/conversion.h"

#include "model/geometry/node.h"

#include <jetfuse/geometry.h>

/* ---- Bounds ---- */

/* What is known of a node of the shape. */
typedef struct {
    Span *bounds; /* in the user's units */
    bool converted;
    Condition inside;
    PrimitiveList covering;
    double log_volume; /* of those together, roughly */
} Subshape;

typedef struct {
    Solid *solid;
    RefList nodes;
    Subshape *subshapes;
} Conversion;

static Subshape *subshape_of(const Conversion *c, Ref node) {
    return &c->subshapes[ref_position(c->nodes, node)];
}

static bool is_combination(GeometryKind kind) { return kind >= GEOMETRY_UNION; }

static Span combined_bounds(GeometryKind kind, Span a, Span b) {
    return kind == GEOMETRY_UNION          ? (Span){fmin(a.low, b.low), fmax(a.high, b.high)}
           : kind == GEOMETRY_INTERSECTION ? (Span){fmax(a.low, b.low), fmin(a.high, b.high)}
                                           : a;
}

static void primitive_bounds(Graph *g, Ref node, int dimension, Span *bounds) {
    GeometryKind kind = geometry_kind(g, node);
    ConstantArray first = geometry_numbers(g, node, 0);
    const double *a = first.numbers, *b = geometry_numbers(g, node, 1).numbers;
    box_around(dimension, (int)first.count / dimension, a, bounds);
    for (int i = 0; i < dimension && kind <= GEOMETRY_CYLINDER; i++) {
        double reach = kind == GEOMETRY_BALL ? *b : 0;
        if (kind == GEOMETRY_CYLINDER) {
            double slope = (b[i] - a[i]) / vector_distance(3, a, b);
            reach = *geometry_numbers(g, node, 2).numbers * sqrt(fmax(0, 1 - slope * slope));
        }
        Span core = kind == GEOMETRY_BALL ? bounds[i] : span_with(bounds[i], b[i]);
        bounds[i] = (Span){core.low - reach, core.high + reach};
    }
}

static void find_bounds(const Conversion *c) {
    Graph *g = c->solid->g;
    int dimension = c->solid->dimension, primitives = 0;
    FOR_EACH (node, c->nodes) {
        if (op_of(g, *node) != OP_GEOMETRY)
            continue;
        Span *bounds = subshape_of(c, *node)->bounds = ARENA_NEW(&g->scratch, Span, dimension);
        GeometryKind kind = geometry_kind(g, *node);
        if (kind == GEOMETRY_INTERVAL && !is_fixed_interval(g, *node))
            graph_fail(g, JF_ERROR_GRAPH,
                       "%s: an interval that is not constant must follow a shape, as in plate * "
                       "interval(0, end)",
                       c->solid->what);
        if (!is_combination(kind))
            primitive_bounds(g, *node, dimension, bounds);
        for (int i = 0; is_combination(kind) && i < dimension; i++)
            bounds[i] = combined_bounds(kind, subshape_of(c, operand_of(g, *node, 0))->bounds[i],
                                        subshape_of(c, operand_of(g, *node, 1))->bounds[i]);
        primitives += !is_combination(kind);
    }
    if (primitives > JF_MAX_SHAPE_PARTS || c->nodes.count > 8 * JF_MAX_SHAPE_PARTS)
        graph_fail(g, JF_ERROR_LIMIT, "%s: the shape has more than %d parts", c->solid->what,
                   JF_MAX_SHAPE_PARTS);
}

static void choose_unit(Solid *solid, const Span *bounds) {
    double size = 0;
    for (int i = 0; i < solid->dimension; i++) {
        if (!(bounds[i].low < bounds[i].high))
            solid_fail_empty(solid);
        size = fmax(size, span_length(bounds[i]));
    }
    if (isinf(size))
        graph_fail(solid->g, JF_ERROR_GRAPH,
                   "%s: the shape has no end; intersect it with one that has", solid->what);
    solid->unit = size >= 0.5 && size <= 8 ? 1 : exp2(floor(log2(size)));
    solid->bounds = ARENA_NEW(&solid->g->scratch, Span, solid->dimension);
    for (int i = 0; i < solid->dimension; i++)
        solid->bounds[i] = (Span){bounds[i].low / solid->unit, bounds[i].high / solid->unit};
}

/* ---- Parts ---- */

static double *in_units(const Solid *solid, ConstantArray array) {
    double *numbers = ARENA_NEW(&solid->g->scratch, double, array.count);
    for (int64_t i = 0; i < array.count; i++)
        numbers[i] = array.numbers[i] / solid->unit;
    return numbers;
}

static bool is_parallel(const Part *a, const Part *b) {
    double across[3];
    vector_cross(a->frame[2], b->frame[2], across);
    return vector_normalise(3, across) < RELATIVE_TOLERANCE;
}

static bool coincide(const Solid *solid, const Part *a, const Part *b) {
    if (a->kind != b->kind || a->kind < PART_HALF_SPACE || !is_parallel(a, b))
        return false;
    if (a->kind == PART_HALF_SPACE)
        return fabs(coordinate_in(a, 2, b->centre)) < tolerance_along(solid, a->frame[2]);
    return distance_from_centre(solid, a, b->centre) + fabs(a->radius - b->radius) <
           fmin(tolerance_of(solid), RELATIVE_TOLERANCE * a->radius);
}

static int add_part(Solid *solid, Part part) {
    for (int i = 0; i < solid->parts.count; i++)
        if (coincide(solid, &solid->parts.items[i], &part))
            return i;
    return PUSH(&solid->g->scratch, solid->parts, part);
}

/* What lies far beyond the shape is cut off, so that every face has an end. */
static Part box_part(const Solid *solid, const Span *bounds) {
    Arena *arena = &solid->g->scratch;
    Part part = {PART_BOX, ARENA_NEW(arena, Span, solid->dimension)};
    for (int i = 0; i < solid->dimension; i++) {
        Span own = {bounds[i].low / solid->unit, bounds[i].high / solid->unit};
        Span all = solid->bounds[i];
        part.box[i] = (Span){fmax(own.low, fmin(all.low, own.high) - span_length(all)),
                             fmin(own.high, fmax(all.high, own.low) + span_length(all))};
    }
    if (has_facets(solid))
        part.mesh = mesh_of_box(arena, solid->dimension, part.box);
    return part;
}

/* The side of a cylinder's end that the unit vector `inwards` points to. */
static Condition add_end(Solid *solid, Part end, const double *inwards) {
    end.kind = PART_HALF_SPACE;
    int index = add_part(solid, end);
    Part *part = &solid->parts.items[index];
    part->radius = fmax(part->radius, vector_distance(3, part->centre, end.centre) + end.radius);
    Condition behind = condition_inside(&solid->conditions, index);
    return vector_dot(3, part->frame[2], inwards) < 0
               ? behind
               : condition_unless(&solid->conditions, ALWAYS, behind);
}

static Primitive add_cylinder(Solid *solid, double *start, double *end, double radius) {
    Part tube = {PART_TUBE, .centre = start, .radius = radius, .length = NO_SPAN};
    double *axis = tube.frame[2], backwards[3];
    vector_step(3, end, -1, start, axis);
    vector_normalise(3, axis);
    vector_step(3, axis, -2, axis, backwards);
    vector_cross(axis, fabs(axis[0]) < 0.5 ? (double[]){1, 0, 0} : (double[]){0, 1, 0},
                 tube.frame[1]);
    vector_normalise(3, tube.frame[1]);
    vector_cross(tube.frame[1], axis, tube.frame[0]);

    Condition past_start = add_end(solid, tube, axis);
    tube.centre = end;
    Condition between =
        condition_and(&solid->conditions, past_start, add_end(solid, tube, backwards));
    Primitive cylinder = {.part = add_part(solid, tube)};
    Part *part = &solid->parts.items[cylinder.part];
    cylinder.length =
        span_with(span_with(NO_SPAN, coordinate_in(part, 2, start)), coordinate_in(part, 2, end));
    part->length = span_with(span_with(part->length, cylinder.length.low), cylinder.length.high);
    cylinder.condition = condition_and(&solid->conditions, between,
                                       condition_inside(&solid->conditions, cylinder.part));
    return cylinder;
}

static Primitive add_primitive(Solid *solid, Ref node, const Span *bounds) {
    Graph *g = solid->g;
    GeometryKind kind = geometry_kind(g, node);
    ConstantArray first = geometry_numbers(g, node, 0), second = geometry_numbers(g, node, 1);
    if (kind == GEOMETRY_CYLINDER)
        return add_cylinder(solid, in_units(solid, first), in_units(solid, second),
                            *in_units(solid, geometry_numbers(g, node, 2)));
    Part part = {PART_MESH};
    if (kind == GEOMETRY_POLYGON)
        part.mesh = mesh_of_polygon(&g->scratch, first, 1 / solid->unit);
    else if (kind == GEOMETRY_POLYHEDRON)
        part.mesh =
            mesh_create(&g->scratch, 3, (int)first.count / 9, first.numbers, 1 / solid->unit);
    else if (kind == GEOMETRY_BALL && solid->dimension > 1)
        part =
            (Part){PART_BALL, .centre = in_units(solid, first), .radius = *in_units(solid, second),
                   .frame = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    else
        part = box_part(solid, bounds);
    int index = add_part(solid, part);
    return (Primitive){condition_inside(&solid->conditions, index), index};
}

/* A square a little larger than the disc, so that the tube is what trims it. */
static void add_face(Solid *solid, Part *half_space) {
    static const double corners[6][2] = {{-1, -1}, {1, -1}, {1, 1}, {-1, -1}, {-1, 1}, {1, 1}};
    double facets[6][3], reach = 1.0625 * half_space->radius;
    for (int i = 0; i < 6; i++) {
        vector_step(3, half_space->centre, reach * corners[i][0], half_space->frame[0], facets[i]);
        vector_step(3, facets[i], reach * corners[i][1], half_space->frame[1], facets[i]);
    }
    half_space->mesh = mesh_create(&solid->g->scratch, 3, 2, (const double *)facets, 1);
}

/* ---- The tree ---- */

static void convert_primitive(Solid *solid, Ref node, Subshape *sub) {
    for (int i = 0; i < solid->dimension; i++)
        sub->log_volume += log(span_length(sub->bounds[i]));
    if (geometry_kind(solid->g, node) == GEOMETRY_BALL)
        sub->log_volume += log_ball_volume(solid->dimension) - solid->dimension * M_LN2;
    if (!(sub->log_volume > -INFINITY)) /* an interval of no length, or a flat polygon */
        return;
    Primitive primitive = add_primitive(solid, node, sub->bounds);
    sub->inside = primitive.condition;
    PUSH(&solid->g->scratch, sub->covering, primitive);
}

static void add_covering(Solid *solid, Subshape *sub, const Subshape *from) {
    int earlier = sub->covering.count;
    sub->log_volume = earlier ? log_sum(sub->log_volume, from->log_volume) : from->log_volume;
    FOR_EACH (primitive, from->covering) {
        bool is_new = true;
        for (int i = 0; i < earlier; i++)
            is_new &= sub->covering.items[i].condition != primitive->condition;
        if (is_new)
            PUSH(&solid->g->scratch, sub->covering, *primitive);
    }
}

/* Parts are numbered as the tree is walked, which keeps its conditions small. */
// NOLINTNEXTLINE(misc-no-recursion): find_bounds() limits the nodes
static const Subshape *convert(const Conversion *c, Ref node) {
    Solid *solid = c->solid;
    Subshape *sub = subshape_of(c, node);
    GeometryKind kind = geometry_kind(solid->g, node);
    if (sub->converted)
        return sub;
    sub->converted = true;
    if (!is_combination(kind)) {
        convert_primitive(solid, node, sub);
        return sub;
    }
    const Subshape *a = convert(c, operand_of(solid->g, node, 0));
    const Subshape *b = convert(c, operand_of(solid->g, node, 1));
    sub->inside = (kind == GEOMETRY_UNION ? condition_or
                   : kind == GEOMETRY_INTERSECTION
                       ? condition_and
                       : condition_unless)(&solid->conditions, a->inside, b->inside);
    add_covering(solid, sub,
                 kind == GEOMETRY_INTERSECTION && b->log_volume < a->log_volume ? b : a);
    if (kind == GEOMETRY_UNION)
        add_covering(solid, sub, b);
    return sub;
}

/* Returns the shape without them. */
static Ref take_intervals(Solid *solid, Ref shape) {
    Graph *g = solid->g;
    int columns = geometry_columns(g, shape);
    Span *spans = ARENA_NEW(&g->scratch, Span, columns);
    for (; geometry_kind(g, shape) == GEOMETRY_CROSSED; shape = operand_of(g, shape, 0))
        primitive_bounds(g, operand_of(g, shape, 1), 1, &spans[geometry_columns(g, shape) - 1]);
    solid->dimension = geometry_columns(g, shape);
    for (int column = solid->dimension; column < columns; column++)
        PUSH(&g->scratch, solid->intervals, spans[column]);
    return shape;
}

Solid *solid_create(Graph *g, const char *what, Ref shape) {
    Solid *solid = ARENA_NEW(&g->scratch, Solid, 1);
    *solid = (Solid){g, what, .conditions = {g}};
    shape = take_intervals(solid, fixed_part(g, shape));
    Conversion c = {solid, graph_ancestors(g, &shape, 1, false)};
    c.subshapes = ARENA_NEW(&g->scratch, Subshape, c.nodes.count);
    find_bounds(&c);
    choose_unit(solid, subshape_of(&c, shape)->bounds);
    const Subshape *root = convert(&c, shape);
    if (root->inside == NEVER)
        solid_fail_empty(solid);
    solid->inside = root->inside;
    solid->covering = root->covering;
    FOR_EACH (part, solid->parts)
        if (part->kind == PART_HALF_SPACE)
            add_face(solid, part);
    return solid;
}
