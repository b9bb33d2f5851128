#include "model/geometry/membership.h"

#include "model/geometry/rowwise.h"
#include "support/integer.h"

Ref coordinate_at(const Solid *solid, const Part *part, int axis, Ref x) {
    Graph *g = solid->g;
    Ref sum = NO_REF;
    for (int i = 0; i < solid->dimension; i++) {
        Ref offset = sub(g, column_of(g, x, i), constant(g, part->centre[i]));
        if (part->frame[axis][i] != 0)
            sum = add_present(g, sum, scale(g, part->frame[axis][i], offset));
    }
    return sum;
}

Ref squared_radius_at(const Solid *solid, const Part *part, Ref x) {
    Graph *g = solid->g;
    if (!has_facets(solid))
        return across(g, OP_SUM,
                      square(g, sub(g, x, row_of(g, solid->dimension, part->centre, 1))));
    Ref sum = NO_REF;
    for (int axis = 0; axis < round_dimension(solid, part); axis++)
        sum = add_present(g, sum, square(g, coordinate_at(solid, part, axis, x)));
    return sum;
}

void box_corners(const Solid *solid, const Part *box, Ref *low, Ref *high) {
    const double *bounds = (const double *)box->box;
    *low = row_of(solid->g, solid->dimension, bounds, 2);
    *high = row_of(solid->g, solid->dimension, bounds + 1, 2);
}

/* ---- Meshes ---- */

/* So few facets are all tested, as in mesh.c, which needs no gather. */
enum { MOST_TESTED = 32 };

static Ref inside_partition(Solid *solid, Part *part, Ref x) {
    enum { BACK, FRONT, OFFSET, NORMAL, COLUMNS = sizeof(PartitionNode) / sizeof(double) };
    Graph *g = solid->g;
    Partition *partition = &part->partition;
    if (partition->nodes.count == 0)
        *partition = partition_of(g, &part->mesh);
    const double *numbers = (const double *)partition->nodes.items;
    Ref table = table_of(g, partition->nodes.count, COLUMNS, numbers), node = NO_REF;
    for (int step = 0; step < max_int(1, partition->depth); step++) {
        Ref row = step ? take_rows(g, table, node)
                       : row_of(g, COLUMNS, numbers + (ptrdiff_t)partition->root * COLUMNS, 1);
        Ref height = NO_REF;
        for (int i = 0; i < solid->dimension; i++) {
            Ref normal = column_of(g, row, NORMAL + i);
            height = add_present(g, height, mul(g, normal, column_of(g, x, i)));
        }
        Ref is_ahead = less(g, column_of(g, row, OFFSET), height), back = column_of(g, row, BACK);
        node = choose(g, is_ahead, column_of(g, row, FRONT), back);
    }
    return node;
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

static Ref inside_few_facets(Graph *g, const Mesh *mesh, Ref x) {
    Ref vertices[9];
    for (int i = 0, width = mesh->dimension * mesh->dimension; i < width; i++) {
        Ref coordinates = row_of(g, mesh->count, mesh->facets + i, width);
        vertices[i] = sub(g, coordinates, column_of(g, x, i % mesh->dimension));
    }
    Ref crossings = ray_crosses(g, mesh->dimension, vertices);
    Ref pairs = scale(g, 0.5, across(g, OP_SUM, crossings));
    return less(g, unary(g, OP_FLOOR, pairs), pairs);
}

/* ---- Any part ---- */

static Ref inside_box(const Solid *solid, const Part *box, Ref x) {
    Graph *g = solid->g;
    Ref low, high, all = constant(g, 1);
    for (int i = 0; has_facets(solid) && i < solid->dimension; i++) {
        Ref column = column_of(g, x, i);
        all = mul(g, all, binary(g, OP_LESS_EQUAL, constant(g, box->box[i].low), column));
        all = mul(g, all, less(g, column, constant(g, box->box[i].high)));
    }
    if (has_facets(solid))
        return all;
    box_corners(solid, box, &low, &high);
    Ref above = binary(g, OP_LESS_EQUAL, low, x);
    return across(g, OP_MIN, mul(g, above, less(g, x, high)));
}

static Ref inside_part(Solid *solid, Part *part, Ref x) {
    Graph *g = solid->g;
    if (part->kind == PART_MESH)
        return part->mesh.count > MOST_TESTED ? inside_partition(solid, part, x)
                                              : inside_few_facets(g, &part->mesh, x);
    if (part->kind == PART_HALF_SPACE) {
        Ref height = coordinate_at(solid, part, 2, x);
        return less(g, height, constant(g, 0));
    }
    if (is_round(part)) {
        Ref squared = squared_radius_at(solid, part, x);
        return less(g, squared, constant(g, part->radius * part->radius));
    }
    return inside_box(solid, part, x);
}

typedef struct {
    Solid *solid;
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
