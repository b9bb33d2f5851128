#include "model/geometry/membership.h"

#include "model/geometry/rowwise.h"

Ref coordinate_at(const Solid *solid, const Part *part, int axis, Ref x) {
    Graph *g = solid->g;
    Ref sum = NO_REF;
    for (int i = 0; i < 3; i++) {
        Ref offset = sub(g, column_of(g, x, i), constant(g, part->centre[i]));
        if (part->frame[axis][i] != 0)
            sum = add_present(g, sum, scale(g, part->frame[axis][i], offset));
    }
    return sum;
}

Ref squared_radius_at(const Solid *solid, const Part *part, Ref x) {
    Graph *g = solid->g;
    if (part->kind == PART_TUBE) {
        Ref first = square(g, coordinate_at(solid, part, 0, x));
        return add(g, first, square(g, coordinate_at(solid, part, 1, x)));
    }
    return across(g, OP_SUM, square(g, sub(g, x, row_of(g, solid->dimension, part->centre, 1))));
}

void box_corners(const Solid *solid, const Part *box, Ref *low, Ref *high) {
    const double *bounds = (const double *)box->box;
    *low = row_of(solid->g, solid->dimension, bounds, 2);
    *high = row_of(solid->g, solid->dimension, bounds + 1, 2);
}

/* ---- Meshes, as in mesh.c ---- */

/* The facets that each point's ray may meet: every coordinate of every vertex as [rows, facets]. */
typedef struct {
    Ref numbers[9];
    Ref listed; /* 0 for those that only pad a row */
} Nearby;

static Ref bin_at(Graph *g, const Mesh *mesh, Ref x) {
    Ref bin = NO_REF, zero = constant(g, 0);
    for (int axis = 0; axis < mesh->dimension - 1; axis++) {
        Ref place = sub(g, column_of(g, x, axis), constant(g, mesh->box[axis].low));
        place = unary(g, OP_FLOOR, scale(g, mesh_bin_density(mesh, axis), place));
        place = choose(g, less(g, zero, place), place, zero); /* also for NaN */
        place = binary(g, OP_MINIMUM, place, constant(g, mesh->bins_across - 1));
        bin = add_present(g, bin, scale(g, axis ? mesh->bins_across : 1, place));
    }
    return bin;
}

static Nearby gather_nearby(Graph *g, const Mesh *mesh, Ref x) {
    int width = mesh->dimension * mesh->dimension, bins = mesh_bin_count(mesh);
    int members = mesh->starts[bins];
    double *runs = ARENA_NEW(&g->scratch, double, 2 * bins);
    double *listed = ARENA_NEW(&g->scratch, double, members + 1);
    for (int i = 0; i < 2 * bins; i++)
        runs[i] = mesh->starts[i / 2 + i % 2];
    for (int i = 0; i < members; i++)
        listed[i] = mesh->members[i];

    Ref run = take_rows(g, table_of(g, bins, 2, runs), bin_at(g, mesh, x));
    Ref places = add(g, column_of(g, run, 0), counting_row(g, mesh->longest_run));
    Nearby nearby = {.listed = less(g, places, column_of(g, run, 1))};
    Shape shape = shape_of(g, places), flat = shape_matrix(shape_span(g, shape, 0, 2), DIM_ONE);
    places = reshape(g, binary(g, OP_MINIMUM, places, column_of(g, run, 1)), flat);
    Ref facets = take_rows(g, table_of(g, mesh->count, width, mesh->facets),
                           take_rows(g, table_of(g, members + 1, 1, listed), places));
    for (int i = 0; i < width; i++)
        nearby.numbers[i] = reshape(g, column_of(g, facets, i), shape);
    return nearby;
}

static Nearby find_nearby(Graph *g, const Mesh *mesh, Ref x) {
    if (mesh->bins_across > 1)
        return gather_nearby(g, mesh, x);
    Nearby nearby = {.listed = constant(g, 1)};
    for (int i = 0, width = mesh->dimension * mesh->dimension; i < width; i++)
        nearby.numbers[i] = row_of(g, mesh->count, mesh->facets + i, width);
    return nearby;
}

static Ref turn(Graph *g, const Ref *a, const Ref *b) {
    Ref first = mul(g, a[0], b[1]);
    return sub(g, first, mul(g, a[1], b[0]));
}

/* The vertices are given from the point. */
static Ref ray_crosses(Graph *g, int dimension, const Ref *vertices) {
    const Ref *a = vertices, *b = a + dimension, *c = b + dimension;
    Ref zero = constant(g, 0), ab = turn(g, a, b);
    if (dimension == 2) {
        Ref begun = binary(g, OP_LESS_EQUAL, a[0], zero);
        Ref spans = mul(g, begun, less(g, zero, b[0]));
        return mul(g, spans, less(g, ab, zero));
    }
    Ref bc = turn(g, b, c), ac = turn(g, a, c), height = mul(g, bc, a[2]);
    height = sub(g, height, mul(g, ac, b[2]));
    height = add(g, height, mul(g, ab, c[2]));
    Ref left = less(g, zero, ab), crosses = binary(g, OP_EQUAL, left, less(g, zero, bc));
    crosses = mul(g, crosses, binary(g, OP_NOT_EQUAL, left, less(g, zero, ac)));
    return mul(g, crosses, binary(g, OP_EQUAL, left, less(g, zero, height)));
}

static Ref inside_mesh(Graph *g, const Mesh *mesh, Ref x) {
    Nearby nearby = find_nearby(g, mesh, x);
    for (int i = 0; i < mesh->dimension * mesh->dimension; i++)
        nearby.numbers[i] = sub(g, nearby.numbers[i], column_of(g, x, i % mesh->dimension));
    Ref crossings = mul(g, nearby.listed, ray_crosses(g, mesh->dimension, nearby.numbers));
    Ref pairs = scale(g, 0.5, across(g, OP_SUM, crossings));
    return less(g, unary(g, OP_FLOOR, pairs), pairs);
}

/* ---- Any part ---- */

static Ref inside_part(const Solid *solid, const Part *part, Ref x) {
    Graph *g = solid->g;
    if (part->kind == PART_MESH)
        return inside_mesh(g, &part->mesh, x);
    if (part->kind == PART_HALF_SPACE) {
        Ref height = coordinate_at(solid, part, 2, x);
        return less(g, height, constant(g, 0));
    }
    if (is_round(part)) {
        Ref squared = squared_radius_at(solid, part, x);
        return less(g, squared, constant(g, part->radius * part->radius));
    }
    Ref low, high;
    box_corners(solid, part, &low, &high);
    Ref above = binary(g, OP_LESS_EQUAL, low, x);
    return across(g, OP_MIN, mul(g, above, less(g, x, high)));
}

typedef struct {
    const Solid *solid;
    Ref x;
    Ref *of_parts;
    Table of_conditions;
} Membership;

// NOLINTNEXTLINE(misc-no-recursion): each level asks about an earlier part
static Ref holds(Membership *m, Condition condition) {
    Graph *g = m->solid->g;
    if (condition <= ALWAYS)
        return constant(g, condition);
    Ref result = table_get(&m->of_conditions, &condition, sizeof condition);
    if (result != TABLE_MISSING)
        return result;
    Decision decision = decision_of(&m->solid->conditions, condition);
    Ref *test = &m->of_parts[decision.part];
    if (*test == NO_REF)
        *test = inside_part(m->solid, &m->solid->parts.items[decision.part], m->x);
    Ref inside = holds(m, decision.inside), outside = holds(m, decision.outside);
    result = decision.outside == NEVER ? mul(g, *test, inside) : choose(g, *test, inside, outside);
    table_set(&g->scratch, &m->of_conditions, &condition, sizeof condition, result);
    return result;
}

Ref condition_at(Solid *solid, Condition condition, Ref x) {
    Membership m = {solid, x, ARENA_NEW(&solid->g->scratch, Ref, solid->parts.count)};
    return holds(&m, condition);
}
