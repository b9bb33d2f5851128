#include "model/geometry/mesh.h"

#include "support/integer.h"

enum { MOST_BINS_PER_FACET = 8 };

/* Inclusive. In two dimensions the second range is only 0. */
typedef struct {
    int first[2], last[2];
} BinRange;

static int bin_count(const Mesh *mesh) {
    return mesh->dimension == 2 ? mesh->bins_across : mesh->bins_across * mesh->bins_across;
}

static int bin_along(const Mesh *mesh, int axis, double x) {
    double place = (x - mesh->box[axis].low) / span_length(mesh->box[axis]) * mesh->bins_across;
    return place > 0 ? (int)fmin(mesh->bins_across - 1, place) : 0;
}

static BinRange bins_of_box(const Mesh *mesh, const Span *box, double margin) {
    BinRange range = {0};
    for (int axis = 0; axis < mesh->dimension - 1; axis++) {
        range.first[axis] = bin_along(mesh, axis, box[axis].low - margin);
        range.last[axis] = bin_along(mesh, axis, box[axis].high + margin);
    }
    return range;
}

static BinRange bins_of_facet(const Mesh *mesh, int facet) {
    Span box[3];
    box_around(mesh->dimension, mesh->dimension, mesh_facet(mesh, facet), box);
    return bins_of_box(mesh, box, 0);
}

static int range_size(BinRange range) {
    return (range.last[0] - range.first[0] + 1) * (range.last[1] - range.first[1] + 1);
}

static int bin_in_range(const Mesh *mesh, BinRange range, int index) {
    int width = range.last[0] - range.first[0] + 1;
    return (range.first[1] + index / width) * mesh->bins_across + range.first[0] + index % width;
}

static int64_t count_members(const Mesh *mesh) {
    int64_t count = 0;
    for (int facet = 0; facet < mesh->count; facet++)
        count += range_size(bins_of_facet(mesh, facet));
    return count;
}

/* As many bins as keep the lists in proportion to the facets. */
static void choose_bins(Mesh *mesh) {
    mesh->bins_across = 1;
    for (Mesh finer = *mesh;; mesh->bins_across = finer.bins_across) {
        finer.bins_across *= 2;
        if (bin_count(&finer) > 2 * mesh->count ||
            count_members(&finer) > MOST_BINS_PER_FACET * (int64_t)mesh->count)
            return;
    }
}

static void fill_bins(Arena *arena, Mesh *mesh) {
    int bins = bin_count(mesh), *starts = mesh->starts = ARENA_NEW(arena, int, bins + 1);
    for (int facet = 0; facet < mesh->count; facet++) {
        BinRange range = bins_of_facet(mesh, facet);
        for (int i = 0; i < range_size(range); i++)
            starts[bin_in_range(mesh, range, i)]++;
    }
    for (int bin = 0, end = 0; bin <= bins; bin++)
        starts[bin] = end += starts[bin];
    mesh->members = ARENA_NEW(arena, int, starts[bins]);
    for (int facet = mesh->count - 1; facet >= 0; facet--) {
        BinRange range = bins_of_facet(mesh, facet);
        for (int i = 0; i < range_size(range); i++)
            mesh->members[--starts[bin_in_range(mesh, range, i)]] = facet;
    }
}

static void order_pair(int dimension, double *a, double *b) {
    int axis = 0;
    while (axis < dimension - 1 && a[axis] == b[axis])
        axis++;
    bool swaps = a[axis] > b[axis];
    for (int i = 0; swaps && i < dimension; i++) {
        double kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

Mesh mesh_create(Arena *arena, int dimension, int count, const double *facets, double factor) {
    int width = dimension * dimension;
    int64_t size = (int64_t)count * width;
    Mesh mesh = {dimension, count, ARENA_NEW(arena, double, size)};
    for (int i = 0; i < count * width; i++)
        mesh.facets[i] = factor * facets[i];
    for (double *facet = mesh.facets; facet < mesh.facets + count * width; facet += width)
        for (int a = 0; a < dimension; a++)
            for (int b = a + 1; b < dimension; b++)
                order_pair(dimension, facet + a * dimension, facet + b * dimension);
    box_around(dimension, count * dimension, mesh.facets, mesh.box);
    choose_bins(&mesh);
    fill_bins(arena, &mesh);
    return mesh;
}

Mesh mesh_of_polygon(Arena *arena, ConstantArray vertices, double factor) {
    double *sides = ARENA_NEW(arena, double, 2 * vertices.count);
    for (int64_t i = 0; i < 2 * vertices.count; i++)
        sides[i] = vertices.numbers[(i / 4 * 2 + i % 4) % vertices.count];
    return mesh_create(arena, 2, (int)vertices.count / 2, sides, factor);
}

Mesh mesh_of_box(Arena *arena, int dimension, const Span *box) {
    /* The corners of each facet, with a bit for each axis. */
    static const char *const corners[] = {
        [2] = "01230213", [3] = "013023457467015045237267026046137157"};
    double facets[12 * 9], *next = facets;
    for (const char *corner = corners[dimension]; *corner; corner++)
        for (int axis = 0; axis < dimension; axis++)
            *next++ = (*corner - '0') >> axis & 1 ? box[axis].high : box[axis].low;
    return mesh_create(arena, dimension, dimension == 2 ? 4 : 12, facets, 1);
}

/* Twice the area of the triangle that an edge makes with the point, seen along the last axis. */
static double turn(const double *a, const double *b, const double *point) {
    return (a[0] - point[0]) * (b[1] - point[1]) - (a[1] - point[1]) * (b[0] - point[0]);
}

/* membership.c does the same on the device. */
static bool ray_crosses(int dimension, const double *facet, const double *point) {
    const double *a = facet, *b = a + dimension, *c = b + dimension;
    if (dimension == 2)
        return a[0] <= point[0] && point[0] < b[0] && turn(a, b, point) < 0;
    double ab = turn(a, b, point), bc = turn(b, c, point), ac = turn(a, c, point);
    double height = bc * (a[2] - point[2]) - ac * (b[2] - point[2]) + ab * (c[2] - point[2]);
    return (ab > 0) == (bc > 0) && (ab > 0) != (ac > 0) && (ab > 0) == (height > 0);
}

bool mesh_contains(const Mesh *mesh, const double *point) {
    int bin = bin_along(mesh, 0, point[0]);
    if (mesh->dimension == 3)
        bin += bin_along(mesh, 1, point[1]) * mesh->bins_across;
    bool inside = false;
    for (int at = mesh->starts[bin]; at < mesh->starts[bin + 1]; at++)
        inside ^= ray_crosses(mesh->dimension, mesh_facet(mesh, mesh->members[at]), point);
    return inside;
}

static bool facet_meets(int dimension, const double *facet, const Span *box, double margin) {
    Span own[3];
    double normal[3];
    box_around(dimension, dimension, facet, own);
    if (!boxes_meet(dimension, own, box, margin))
        return false;
    facet_normal(dimension, facet, normal);
    Span across = box_along(dimension, box, normal);
    double plane = vector_dot(dimension, normal, facet);
    return across.low - margin <= plane && plane <= across.high + margin;
}

bool mesh_search(const Mesh *mesh, const Span *box, double margin, FacetVisit visit,
                 void *context) {
    if (!boxes_meet(mesh->dimension, mesh->box, box, margin))
        return false;
    BinRange range = bins_of_box(mesh, box, margin);
    for (int i = 0; i < range_size(range); i++) {
        int bin = bin_in_range(mesh, range, i);
        for (int at = mesh->starts[bin]; at < mesh->starts[bin + 1]; at++) {
            const double *facet = mesh_facet(mesh, mesh->members[at]);
            if (!facet_meets(mesh->dimension, facet, box, margin))
                continue;
            BinRange own = bins_of_facet(mesh, mesh->members[at]);
            int first_shared = max_int(own.first[1], range.first[1]) * mesh->bins_across +
                               max_int(own.first[0], range.first[0]);
            if (bin == first_shared && visit(facet, context))
                return true;
        }
    }
    return false;
}
