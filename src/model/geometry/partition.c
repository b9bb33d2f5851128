#include "model/geometry/partition.h"

#include "support/integer.h"

enum { OUTSIDE, INSIDE, MOST_DEPTH = 256 };

/* For each split, so many fragments offer planes, and so many are counted to judge those. */
enum { OFFERING = 4, JUDGED = 48 };

/* Relative to the coordinates. Within the first a vertex lies in a plane, so that the triangles of
 * a flat face go in one step. The second is how far off a facet its sides are probed. */
static const double FLAT = 0x1p-22, PROBE = 0x1p-34;

/* The convex part of a facet that lies in a node's region. */
typedef struct {
    const double *facet, *vertices;
    int count;
} Fragment;

typedef struct {
    double normal[3], offset;
    const Fragment *own; /* the fragment that lies in it, or NULL */
} Plane;

typedef struct {
    Graph *g;
    const Mesh *mesh;
    double size;
    LIST(Fragment) stack; /* those of each node in progress */
    Partition result;
} Builder;

/* The heights of a fragment over a plane. Those too small to count are 0. */
static Span heights_of(const Builder *b, const Fragment *fragment, const Plane *plane) {
    Span span =
        points_along(b->mesh->dimension, fragment->count, fragment->vertices, plane->normal);
    double low = span.low - plane->offset, high = span.high - plane->offset, flat = FLAT * b->size;
    return (Span){low < -flat ? low : 0, high > flat ? high : 0};
}

/* Lower is better: the fragments on the fuller side, and a little for those that are cut in two. A
 * plane of no fragment is useless unless it leaves some on each side. */
static double cost_of(const Builder *b, const Fragment *fragments, int count, const Plane *plane) {
    int back = 0, front = 0, judged = 0;
    for (int i = 0; i < count; i += 1 + count / JUDGED, judged++) {
        Span heights = heights_of(b, &fragments[i], plane);
        if (!plane->own && heights.low == heights.high)
            heights.low = -1;
        back += heights.low < 0;
        front += heights.high > 0;
    }
    bool is_useless = !plane->own && max_int(back, front) == judged;
    return is_useless ? INFINITY : max_int(back, front) + 0.25 * (back + front);
}

static void middle_of(int dimension, const Fragment *fragment, double *middle) {
    memset(middle, 0, 3 * sizeof *middle);
    for (int i = 0; i < fragment->count * dimension; i++)
        middle[i % dimension] += fragment->vertices[i] / fragment->count;
}

/* A fragment offers its facet's plane, those that stand on the facet's edges, and those along the
 * axes through its middle. */
static Plane choose_plane(const Builder *b, const Fragment *fragments, int count) {
    int dimension = b->mesh->dimension;
    Plane best = {0};
    double least = INFINITY, middle[3];
    for (int i = 0, offering = min_int(count, OFFERING); i < offering; i++) {
        const Fragment *fragment = &fragments[(2 * i + 1) * (int64_t)count / (2 * offering)];
        middle_of(dimension, fragment, middle);
        for (int offer = 0; offer <= (count > 2 ? 2 * dimension : 0); offer++) {
            Plane plane = {.own = offer ? NULL : fragment};
            const double *through =
                offer > dimension ? middle : fragment->facet + offer % dimension * dimension;
            if (offer == 0)
                facet_normal(dimension, fragment->facet, plane.normal);
            else if (offer <= dimension)
                facet_exit(dimension, fragment->facet, offer - 1, plane.normal);
            else
                plane.normal[offer - dimension - 1] = 1;
            plane.offset = vector_dot(dimension, plane.normal, through);
            double cost = cost_of(b, fragments, count, &plane);
            best = cost < least ? plane : best;
            least = fmin(least, cost);
        }
    }
    return best;
}

/* The part of a fragment on one side, 1 or -1, of a plane that passes through it. */
static Fragment clipped(const Builder *b, Fragment fragment, const Plane *plane, int side) {
    int dimension = b->mesh->dimension, count = 0;
    double *kept = ARENA_NEW(&b->g->scratch, double, 2 * fragment.count * dimension);
    for (int i = 0; i < fragment.count; i++) {
        const double *from = fragment.vertices + i * dimension;
        const double *to = fragment.vertices + (i + 1) % fragment.count * dimension;
        double first = side * (vector_dot(dimension, plane->normal, from) - plane->offset);
        double last = side * (vector_dot(dimension, plane->normal, to) - plane->offset);
        if (first >= 0)
            memcpy(kept + count++ * dimension, from, (size_t)dimension * sizeof *kept);
        if (first * last >= 0 || (dimension == 2 && i == 1)) /* a segment has one edge */
            continue;
        for (int k = 0; k < dimension; k++)
            kept[count * dimension + k] = from[k] + first / (first - last) * (to[k] - from[k]);
        count++;
    }
    return (Fragment){fragment.facet, kept, count};
}

/* The fragments are those of the stack from `first` on. */
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_DEPTH deep
static int split(Builder *b, int first, int depth) {
    Arena *arena = &b->g->scratch;
    int dimension = b->mesh->dimension, end = b->stack.count, children[2];
    if (depth > MOST_DEPTH || b->result.nodes.count >= JF_MAX_DRAW_ROWS - 2 * MOST_DEPTH)
        graph_fail(b->g, JF_ERROR_LIMIT, "the shape's facets are too many, or too tangled");
    b->result.depth = max_int(b->result.depth, depth);
    Plane plane = choose_plane(b, b->stack.items + first, end - first);
    double middle[3] = {0}, probe[3];
    if (plane.own)
        middle_of(dimension, plane.own, middle);
    for (int side = -1; side <= 1; side += 2) {
        for (int i = first; i < end; i++) {
            Fragment fragment = b->stack.items[i];
            Span heights = heights_of(b, &fragment, &plane);
            if (!plane.own && heights.low == heights.high) /* it is kept, behind */
                heights.low = -1;
            if (heights.low < 0 && heights.high > 0)
                fragment = clipped(b, fragment, &plane, side);
            if (side < 0 ? heights.low < 0 : heights.high > 0)
                PUSH(arena, b->stack, fragment);
        }
        vector_step(dimension, middle, side * PROBE * b->size, plane.normal, probe);
        children[side > 0] = b->stack.count > end            ? split(b, end, depth + 1)
                             : mesh_contains(b->mesh, probe) ? INSIDE
                                                             : OUTSIDE;
        b->stack.count = end;
    }
    if (children[0] == children[1])
        return children[0];
    PartitionNode node = {children[0], children[1], plane.offset};
    memcpy(node.normal, plane.normal, sizeof node.normal);
    return PUSH(arena, b->result.nodes, node);
}

Partition partition_of(Graph *g, const Mesh *mesh) {
    Builder b = {g, mesh};
    for (int axis = 0; axis < mesh->dimension; axis++)
        b.size = fmax(b.size, span_scale(mesh->box[axis]));
    for (int leaf = OUTSIDE; leaf <= INSIDE; leaf++)
        PUSH(&g->scratch, b.result.nodes, (PartitionNode){leaf, leaf});
    for (int i = 0; i < mesh->count; i++) {
        const double *facet = mesh_facet(mesh, i);
        double normal[3];
        if (facet_normal(mesh->dimension, facet, normal) > 1e-14 * pow(b.size, mesh->dimension - 1))
            PUSH(&g->scratch, b.stack, (Fragment){facet, facet, mesh->dimension});
    }
    b.result.root = b.stack.count ? split(&b, 0, 1) : OUTSIDE;
    return b.result;
}
