#include "model/geometry/soundness.h"

#include "model/geometry/mesh.h"
#include "support/integer.h"
#include "support/text.h"

#include <stdlib.h>

/* Relative to the coordinates: a few units in the last place of f32. */
static const double ROUNDING = 0x1p-22;

static const char *point_text(Graph *g, int dimension, const double *point) {
    Text text = {.arena = &g->scratch};
    for (int i = 0; i < dimension; i++)
        text_printf(&text, "%s%s", i ? ", " : "(",
                    number_text((float)point[i] + 0.0, JF_F32).chars);
    text_printf(&text, ")");
    return text_chars(&text);
}

/* ---- Polygons ---- */

typedef struct {
    Graph *g;
    const double *side;
    double margin;
} Crossing;

/* The share of `side` at which the line of `other` passes between its ends, or NaN. */
static double passes_at(const double *side, const double *other, double margin) {
    double normal[2];
    facet_normal(2, other, normal);
    double line = vector_dot(2, normal, other);
    double first = vector_dot(2, normal, side) - line,
           last = vector_dot(2, normal, side + 2) - line;
    return fmin(first, last) < -margin && fmax(first, last) > margin ? first / (first - last) : NAN;
}

static bool refuse_crossing(const double *other, void *context) {
    const Crossing *c = context;
    double share = passes_at(c->side, other, c->margin), point[2];
    if (isnan(share + passes_at(other, c->side, c->margin)))
        return false;
    for (int i = 0; i < 2; i++)
        point[i] = c->side[i] + share * (c->side[2 + i] - c->side[i]);
    graph_fail(c->g, JF_ERROR_GRAPH,
               "polygon: two sides cross at %s; list the vertices in their order around it",
               point_text(c->g, 2, point));
}

void check_polygon(Graph *g, ConstantArray vertices) {
    Mesh mesh = mesh_of_polygon(&g->scratch, vertices, 1);
    double margin = 1e-12 * fmax(span_size(mesh.box[0]).high, span_size(mesh.box[1]).high);
    for (int i = 0; i < mesh.count; i++) {
        Span box[2];
        box_around(2, 2, mesh_facet(&mesh, i), box);
        mesh_search(&mesh, box, 0, refuse_crossing, &(Crossing){g, mesh_facet(&mesh, i), margin});
    }
}

/* ---- Surfaces ---- */

typedef struct {
    const double *ends[2]; /* in order */
} Edge;

static int compare_points(const double *a, const double *b) {
    int axis = a[0] != b[0] ? 0 : a[1] != b[1] ? 1 : 2;
    return (a[axis] > b[axis]) - (a[axis] < b[axis]);
}

static int compare_edges(const void *left, const void *right) {
    const Edge *a = left, *b = right;
    int order = compare_points(a->ends[0], b->ends[0]);
    return order ? order : compare_points(a->ends[1], b->ends[1]);
}

typedef struct {
    int count;
    Edge first;
    int triangles; /* that the first has */
} Leaks;

static Leaks find_leaks(Graph *g, ConstantArray triangles) {
    Edge *edges = ARENA_NEW(&g->scratch, Edge, triangles.count / 3);
    int count = 0;
    for (int64_t i = 0; i < triangles.count; i += 3) {
        const double *a = triangles.numbers + i, *b = i % 9 == 6 ? a - 6 : a + 3;
        int order = compare_points(a, b);
        if (order)
            edges[count++] = order < 0 ? (Edge){{a, b}} : (Edge){{b, a}};
    }
    qsort(edges, (size_t)count, sizeof *edges, compare_edges);
    Leaks leaks = {0};
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_edges(&edges[first], &edges[end]) == 0)
            end++;
        if ((end - first) % 2 && leaks.count++ == 0)
            leaks = (Leaks){1, edges[first], end - first};
    }
    return leaks;
}

static int compare_places(const void *left, const void *right) {
    double a = **(double *const *)left, b = **(double *const *)right;
    return (a > b) - (a < b);
}

/* Along each axis, coordinates that differ only by rounding become the lowest of them. */
static ConstantArray joined(Graph *g, ConstantArray triangles) {
    double *numbers = ARENA_COPY(&g->scratch, double, triangles.numbers, triangles.count);
    int count = (int)triangles.count / 3;
    double **places = ARENA_NEW(&g->scratch, double *, count);
    double reach = ROUNDING * span_size(points_along(1, 3 * count, numbers, (double[]){1})).high;
    for (int axis = 0; axis < 3; axis++) {
        for (int i = 0; i < count; i++)
            places[i] = numbers + 3 * i + axis;
        qsort((void *)places, (size_t)count, sizeof *places, compare_places);
        double before = *places[0];
        for (int i = 1; i < count; i++) {
            bool is_near =
                *places[i] - before <= reach && *places[i] - *places[i - 1] <= 16 * reach;
            before = *places[i];
            *places[i] = is_near ? *places[i - 1] : before;
        }
    }
    return (ConstantArray){numbers, triangles.count};
}

/* 1 or -1 for the side of a facet that is inside, at a point of it; 0 for both or neither. */
static int inner_side(const Mesh *mesh, const double *point, const double *normal, double reach) {
    double front[3], back[3];
    vector_step(3, point, reach, normal, front);
    vector_step(3, point, -reach, normal, back);
    return mesh_contains(mesh, front) - mesh_contains(mesh, back);
}

/* Where a surface passes through itself, the inside changes sides within a facet. Scans and exports
 * do that in a few tiny places, which do no harm. */
static void check_no_overlap(Graph *g, const char *what, ConstantArray triangles) {
    enum { MOST_PROBED = 4096 };
    static const double TOLERATED_SHARE = 0.002;
    Mesh mesh = mesh_create(&g->scratch, 3, (int)triangles.count / 9, triangles.numbers, 1);
    double reach =
        1e-10 * span_size(points_along(1, 9 * mesh.count, mesh.facets, (double[]){1})).high;
    double area = 0, overlap = 0, largest = 0, normal[3], point[3], where[3];
    for (int i = 0; i < mesh.count; i += 1 + mesh.count / MOST_PROBED) {
        const double *facet = mesh_facet(&mesh, i);
        double size = facet_normal(3, facet, normal);
        int lowest = 1, highest = -1;
        for (int vertex = 0; vertex < 3; vertex++) {
            for (int k = 0; k < 3; k++)
                point[k] =
                    0.85 * facet[3 * vertex + k] + 0.05 * (facet[k] + facet[3 + k] + facet[6 + k]);
            int side = inner_side(&mesh, point, normal, reach);
            lowest = min_int(lowest, side);
            highest = max_int(highest, side);
        }
        area += size;
        overlap += lowest != highest ? size : 0;
        if (lowest != highest && size > largest) {
            largest = size;
            memcpy(where, point, sizeof where);
        }
    }
    if (overlap > TOLERATED_SHARE * area)
        graph_fail(
            g, JF_ERROR_GRAPH,
            "%s: the surface passes through itself, or rests on itself, in the triangle at %s; "
            "unite its bodies, or save them one to a file and join those with |",
            what, point_text(g, 3, where));
}

ConstantArray closed_surface(Graph *g, const char *what, ConstantArray triangles) {
    Leaks leaks = find_leaks(g, triangles);
    if (leaks.count) {
        triangles = joined(g, triangles);
        leaks = find_leaks(g, triangles);
    }
    if (leaks.count)
        graph_fail(
            g, JF_ERROR_GRAPH,
            "%s: the surface is not closed: it leaks at the edge from %s to %s, which has %d "
            "triangle%s instead of 2; %d edges are open in all",
            what, point_text(g, 3, leaks.first.ends[0]), point_text(g, 3, leaks.first.ends[1]),
            leaks.triangles, leaks.triangles == 1 ? "" : "s", leaks.count);
    check_no_overlap(g, what, triangles);
    return triangles;
}
