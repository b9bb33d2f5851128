#include "model/geometry/cell.h"

#include <jetfuse/geometry.h>

/* What rounding in double may add to a length. */
static const double SLACK = 1e-12;

static const Part *part_of(const Solid *solid, const Cell *cell) {
    return &solid->parts.items[cell->part];
}

static int span_count(const Solid *solid, const Cell *cell) {
    return cell->kind == CELL_ROUND ? ROUND_SPANS : solid->dimension;
}

Cell cell_of_box(const Solid *solid, const Span *box) {
    return (Cell){CELL_BOX, .spans = ARENA_COPY(&solid->g->scratch, Span, box, solid->dimension)};
}

Cell cell_of_round(const Solid *solid, int part, Span radius, Span length) {
    Span height = solid->parts.items[part].kind == PART_TUBE ? length
                  : solid->dimension == 3                    ? (Span){-1, 1}
                                                             : (Span){0, 0};
    const Span spans[] = {radius, {0, 1}, height};
    return (Cell){CELL_ROUND, part, ARENA_COPY(&solid->g->scratch, Span, spans, ROUND_SPANS)};
}

/* ---- Size ---- */

static double log_round_measure(const Solid *solid, const Cell *cell) {
    const Part *part = part_of(solid, cell);
    int power = round_dimension(solid, part);
    Span radius = cell->spans[RADIUS];
    double shell = radius.low == radius.high ? power / radius.high
                                             : -expm1(power * log(radius.low / radius.high));
    double share = span_length(cell->spans[TURN]);
    if (solid->dimension == 3)
        share *= span_length(cell->spans[HEIGHT]) / (part->kind == PART_BALL ? 2 : 1);
    return log_ball_volume(power) + power * log(radius.high) + log(shell * share);
}

double cell_log_measure(const Solid *solid, const Cell *cell) {
    double normal[3], sum = 0;
    if (cell->kind == CELL_ROUND)
        return log_round_measure(solid, cell);
    if (cell->kind == CELL_FACET)
        return log(facet_normal(solid->dimension, cell->facet, normal) / (solid->dimension - 1));
    for (int i = 0; i < solid->dimension; i++)
        sum += span_length(cell->spans[i]) > 0 ? log(span_length(cell->spans[i])) : 0;
    return sum;
}

/* ---- Bounds ---- */

static Span cosine_of_turns(Span turns) {
    Span range =
        span_with(span_with(NO_SPAN, cos(2 * M_PI * turns.low)), cos(2 * M_PI * turns.high));
    for (int half = (int)ceil(2 * turns.low); half <= 2 * turns.high; half++)
        range = span_with(range, half % 2 ? -1 : 1);
    return range;
}

/* Bounds in the frame of the part, from its centre. */
static void round_local_bounds(const Solid *solid, const Cell *cell, Span local[3]) {
    Span ring = cell->spans[RADIUS], turn = cell->spans[TURN];
    local[2] = cell->spans[HEIGHT];
    if (part_of(solid, cell)->kind == PART_BALL) {
        Span cosine = span_size(local[2]);
        local[2] = span_product(ring, local[2]);
        ring = span_product(
            ring, (Span){sqrt(1 - cosine.high * cosine.high), sqrt(1 - cosine.low * cosine.low)});
    }
    local[0] = span_product(ring, cosine_of_turns(turn));
    local[1] = span_product(ring, cosine_of_turns((Span){turn.low - 0.25, turn.high - 0.25}));
}

/* The range of direction . x, in up to three dimensions. */
static Span cell_along(const Solid *solid, const Cell *cell, const double *direction) {
    int dimension = solid->dimension;
    if (cell->kind == CELL_BOX)
        return box_along(dimension, cell->spans, direction);
    if (cell->kind == CELL_FACET)
        return points_along(dimension, dimension, cell->facet, direction);
    const Part *part = part_of(solid, cell);
    Span local[3];
    double turned[3], centre = vector_dot(dimension, part->centre, direction);
    round_local_bounds(solid, cell, local);
    for (int i = 0; i < dimension; i++)
        turned[i] = vector_dot(dimension, part->frame[i], direction);
    Span range = box_along(dimension, local, turned);
    return (Span){centre + range.low, centre + range.high};
}

void cell_bounds(const Solid *solid, const Cell *cell, Span *box) {
    static const double axes[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (int i = 0; i < solid->dimension; i++) {
        if (cell->kind == CELL_BOX) {
            box[i] = cell->spans[i];
        } else if (has_facets(solid)) {
            box[i] = cell_along(solid, cell, axes[i]);
        } else {
            double centre = part_of(solid, cell)->centre[i], reach = cell->spans[RADIUS].high;
            box[i] = (Span){centre - reach, centre + reach};
        }
    }
}

/* ---- Sides ---- */

static Side side_of_range(Span range, double limit) {
    return range.high <= limit + SLACK  ? SIDE_INSIDE
           : range.low >= limit - SLACK ? SIDE_OUTSIDE
                                        : SIDE_UNKNOWN;
}

static Side side_of_box(int dimension, const Span *box, const Span *part) {
    Side side = SIDE_INSIDE;
    for (int i = 0; i < dimension; i++) {
        if (box[i].high <= part[i].low + SLACK || box[i].low >= part[i].high - SLACK)
            return SIDE_OUTSIDE;
        if (box[i].low < part[i].low - SLACK || box[i].high > part[i].high + SLACK)
            side = SIDE_UNKNOWN;
    }
    return side;
}

static bool ends_search(const double *facet, void *context) {
    (void)facet, (void)context;
    return true;
}

static Side side_of_mesh(const Mesh *mesh, const Span *box) {
    Span core[3];
    double middle[3];
    for (int i = 0; i < mesh->dimension; i++) {
        double slack = fmin(SLACK, span_length(box[i]) / 2);
        core[i] = (Span){box[i].low + slack, box[i].high - slack};
        middle[i] = span_middle(box[i]);
    }
    return mesh_search(mesh, core, 0, ends_search, NULL) ? SIDE_UNKNOWN
           : mesh_contains(mesh, middle)                 ? SIDE_INSIDE
                                                         : SIDE_OUTSIDE;
}

/* How far apart the centres or the axes of a round cell and a part are, if they are alike. */
static double eccentricity(const Solid *solid, const Cell *cell, const Part *part) {
    const Part *own = part_of(solid, cell);
    bool alike = cell->kind == CELL_ROUND && own->kind == part->kind &&
                 fabs(vector_dot(3, own->frame[2], part->frame[2])) > 1 - 1e-15;
    return alike ? distance_from_centre(solid, part, own->centre) : NAN;
}

static Span radii_in(const Solid *solid, const Cell *cell, const Span *box, const Part *part) {
    Span squares = {0, 0};
    for (int i = 0; i < round_dimension(solid, part); i++) {
        bool turned = part->kind == PART_TUBE;
        Span along = turned ? cell_along(solid, cell, part->frame[i]) : box[i];
        double centre = turned ? vector_dot(3, part->frame[i], part->centre) : part->centre[i];
        Span size = span_size((Span){along.low - centre, along.high - centre});
        squares = (Span){squares.low + size.low * size.low, squares.high + size.high * size.high};
    }
    Span radii = {sqrt(squares.low), sqrt(squares.high)};
    double apart = eccentricity(solid, cell, part);
    if (isnan(apart))
        return radii;
    Span own = cell->spans[RADIUS];
    return (Span){fmax(radii.low, fmax(own.low - apart, apart - own.high)),
                  fmin(radii.high, own.high + apart)};
}

Side cell_side(const Solid *solid, const Cell *cell, const Span *box, const Part *part) {
    if (part->kind == PART_BOX)
        return side_of_box(solid->dimension, box, part->box);
    if (part->kind == PART_MESH)
        return side_of_mesh(&part->mesh, box);
    if (part->kind == PART_HALF_SPACE)
        return side_of_range(cell_along(solid, cell, part->frame[2]),
                             vector_dot(3, part->frame[2], part->centre));
    return side_of_range(radii_in(solid, cell, box, part), part->radius);
}

typedef struct {
    const Solid *solid;
    const Cell *cell;
    Span box[JF_MAX_SHAPE_DIMENSION];
} BoundedCell;

static Side side_of_bounded(int part, const void *context) {
    const BoundedCell *bounded = context;
    const Solid *solid = bounded->solid;
    return cell_side(solid, bounded->cell, bounded->box, &solid->parts.items[part]);
}

bool cell_decide(Solid *solid, Cell *cell) {
    BoundedCell bounded;
    bounded.solid = solid;
    bounded.cell = cell;
    cell_bounds(solid, cell, bounded.box);
    cell->undecided =
        condition_given(&solid->conditions, cell->undecided, side_of_bounded, &bounded);
    return cell->undecided != NEVER;
}

/* ---- Cutting ---- */

static bool cut_span(const Solid *solid, const Cell *cell, int span, double at, double margin,
                     Cell halves[2]) {
    if (!(at > cell->spans[span].low + margin && at < cell->spans[span].high - margin))
        return false;
    for (int i = 0; i < 2; i++) {
        halves[i] = *cell;
        halves[i].spans =
            ARENA_COPY(&solid->g->scratch, Span, cell->spans, span_count(solid, cell));
    }
    halves[0].spans[span].high = halves[1].spans[span].low = at;
    return true;
}

static bool cut_along(const Solid *solid, const Cell *cell, const Part *part, Cell halves[2]) {
    if (cell->kind == CELL_ROUND) {
        double apart = eccentricity(solid, cell, part);
        return cut_span(solid, cell, RADIUS, part->radius - apart, SLACK, halves) ||
               cut_span(solid, cell, RADIUS, part->radius + apart, SLACK, halves);
    }
    if (part->kind != PART_BOX ||
        !boxes_meet(solid->dimension, cell->spans, part->box, tolerance_of(solid)))
        return false;
    for (int i = 0; i < solid->dimension; i++)
        if (cut_span(solid, cell, i, part->box[i].low, SLACK, halves) ||
            cut_span(solid, cell, i, part->box[i].high, SLACK, halves))
            return true;
    return false;
}

bool cell_cut_exactly(Solid *solid, const Cell *cell, Cell halves[2]) {
    if (cell->kind == CELL_FACET)
        return false;
    IndexList parts = condition_parts(&solid->conditions, cell->undecided);
    FOR_EACH (part, parts)
        if (cut_along(solid, cell, &solid->parts.items[*part], halves))
            return true;
    return false;
}

void cell_cut_facet(const Solid *solid, const Cell *cell, int a, int b, double share,
                    Cell halves[2]) {
    int dimension = solid->dimension;
    const double *from = cell->facet + a * dimension, *to = cell->facet + b * dimension;
    for (int half = 0; half < 2; half++) {
        double *facet =
            ARENA_COPY(&solid->g->scratch, double, cell->facet, (int64_t)dimension *dimension);
        for (int i = 0; i < dimension; i++)
            facet[(half ? a : b) * dimension + i] = from[i] + share * (to[i] - from[i]);
        halves[half] = *cell;
        halves[half].facet = facet;
    }
}

/* The length of an edge of a facet, which starts at vertex `edge`, or that which a span has. */
static double edge_length(const Solid *solid, const Cell *cell, int edge) {
    int dimension = solid->dimension;
    if (cell->kind == CELL_FACET)
        return vector_distance(dimension, cell->facet + edge * dimension,
                               cell->facet + (edge + 1) % dimension * dimension);
    Span span = cell->spans[edge];
    bool is_tube = cell->kind == CELL_ROUND && part_of(solid, cell)->kind == PART_TUBE;
    if (cell->kind == CELL_BOX || edge == RADIUS || (edge == HEIGHT && is_tube))
        return span_length(span);
    double radius = has_facets(solid) ? cell->spans[RADIUS].high : 0;
    if (edge == HEIGHT)
        return radius * (acos(span.low) - acos(span.high));
    double cosine = is_tube ? 0 : span_size(cell->spans[HEIGHT]).low;
    return 2 * M_PI * radius * sqrt(1 - cosine * cosine) * span_length(span);
}

bool cell_halve(const Solid *solid, const Cell *cell, Cell halves[2]) {
    int longest = 0;
    for (int edge = 1; edge < span_count(solid, cell); edge++)
        longest =
            edge_length(solid, cell, edge) > edge_length(solid, cell, longest) ? edge : longest;
    if (edge_length(solid, cell, longest) < tolerance_of(solid))
        return false;
    if (cell->kind != CELL_FACET)
        return cut_span(solid, cell, longest, span_middle(cell->spans[longest]), 0, halves);
    cell_cut_facet(solid, cell, longest, (longest + 1) % solid->dimension, 0.5, halves);
    return true;
}
