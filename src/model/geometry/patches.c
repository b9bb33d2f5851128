#include "model/geometry/patches.h"

#include "model/geometry/rowwise.h"

/* Whether the faces are all that their part has, and are boundary under one condition. */
static bool is_whole(const Solid *solid, const Face *faces, int count) {
    const Part *part = &solid->parts.items[faces->cell.part];
    for (const Face *face = faces; face < faces + count; face++)
        if (face->is_piece || face->inverted != faces->inverted ||
            face->cell.wanted != faces->cell.wanted)
            return false;
    return part->kind != PART_MESH &&
           count == (has_facets(solid) ? part->mesh.count : 2 * solid->dimension);
}

PatchList patches_of(Solid *solid, Condition inside) {
    Arena *arena = &solid->g->scratch;
    FaceList faces = faces_of(solid, inside);
    PatchList patches = {0};
    Table by_trim = {0};
    for (int first = 0, end = 0; first < faces.count; first = end) {
        const Part *part = &solid->parts.items[faces.items[first].cell.part];
        while (end < faces.count && faces.items[end].cell.part == faces.items[first].cell.part)
            end++;
        bool whole = !is_round(part) && is_whole(solid, faces.items + first, end - first);
        for (const Face *face = faces.items + first; face < faces.items + (whole ? first + 1 : end);
             face++) {
            Condition trim = face->cell.wanted;
            if (whole || is_round(part)) {
                PUSH(arena, patches, (Patch){part, .inverted = face->inverted, .trim = trim});
                continue;
            }
            if (table_get(&by_trim, &trim, sizeof trim) == TABLE_MISSING)
                table_set(arena, &by_trim, &trim, sizeof trim,
                          PUSH(arena, patches, (Patch){.trim = trim}));
            Patch *patch = &patches.items[table_get(&by_trim, &trim, sizeof trim)];
            PUSH(arena, patch->faces, *face);
        }
    }
    return patches;
}

PatchList boundary_patches(Solid *solid) {
    PatchList patches = patches_of(solid, solid->inside);
    if (patches.count == 0)
        solid_fail_empty(solid);
    return patches;
}

Ref face_normals(const Solid *solid, FaceList faces, int axis) {
    double *row = ARENA_NEW(&solid->g->scratch, double, faces.count);
    for (int i = 0; i < faces.count; i++)
        row[i] = faces.items[i].normal[axis];
    return row_of(solid->g, faces.count, row, 1);
}

/* ---- Facets ---- */

/* What is known of a facet. Vectors have room for three numbers. */
typedef struct {
    double vertices[3][3], normal[3];
    double exits[3][3]; /* see facet_exit() */
    double size;        /* its length, or twice its area */
    double longest_edge;
} FacetFacts;

typedef struct {
    Graph *g;
    int dimension, count;
    FacetFacts *facts;
    Ref rays[3][3]; /* from each vertex to the point */
} Facets;

static FacetFacts facts_of(int dimension, const Face *face) {
    const double *facet = face->cell.facet;
    FacetFacts facts = {0};
    facts.size = facet_normal(dimension, facet, facts.normal);
    memcpy(facts.normal, face->normal, (size_t)dimension * sizeof(double));
    for (int i = 0; i < dimension; i++) {
        const double *vertex = facet + i * dimension,
                     *next = facet + (i + 1) % dimension * dimension;
        memcpy(facts.vertices[i], vertex, (size_t)dimension * sizeof(double));
        facet_exit(dimension, facet, i, facts.exits[i]);
        facts.longest_edge = fmax(facts.longest_edge, vector_distance(dimension, vertex, next));
    }
    return facts;
}

/* The row of all facets' values of what `first` points at in the first facet's facts. */
static Ref fact_row(const Facets *f, const double *first) {
    return row_of(f->g, f->count, first, sizeof(FacetFacts) / sizeof(double));
}

static Ref dot(const Facets *f, const Ref *a, const Ref *b) {
    Ref sum = NO_REF;
    for (int i = 0; i < f->dimension; i++)
        sum = add_present(f->g, sum, mul(f->g, a[i], b[i]));
    return sum;
}

static Ref along_fact(const Facets *f, int vertex, const double *direction) {
    Ref rows[3] = {NO_REF};
    for (int i = 0; i < f->dimension; i++)
        rows[i] = fact_row(f, direction + i);
    return dot(f, f->rays[vertex], rows);
}

/* arctan2(y, x) / y, which is smooth where y passes 0 and x is positive. */
static Ref angle_over_sine(Graph *g, Ref y, Ref x) {
    enum { TERMS = 7 };
    Ref is_small = less(g, scale(g, 16, unary(g, OP_ABS, y)), x), one = constant(g, 1);
    Ref safe_x = choose(g, is_small, x, one), safe_y = choose(g, is_small, one, y);
    Ref ratio = square(g, divide(g, y, safe_x)), series = constant(g, 1.0 / (2 * TERMS - 1));
    for (int k = TERMS - 2; k >= 0; k--) {
        Ref product = mul(g, ratio, series);
        series = sub(g, constant(g, 1.0 / (2 * k + 1)), product);
    }
    Ref exact = divide(g, binary(g, OP_ARCTAN2, safe_y, x), safe_y);
    return choose(g, is_small, divide(g, series, safe_x), exact);
}

/* The integral is the angle that a facet subtends, over its height. For a triangle that is Van
 * Oosterom and Strackee's solid angle. */
static FaceView view_facets(const Solid *solid, FaceList faces, Ref x) {
    Graph *g = solid->g;
    int dimension = solid->dimension;
    Facets f = {g, dimension, faces.count, ARENA_NEW(&g->scratch, FacetFacts, faces.count)};
    for (int i = 0; i < faces.count; i++)
        f.facts[i] = facts_of(dimension, &faces.items[i]);
    for (int vertex = 0; vertex < dimension; vertex++) {
        for (int i = 0; i < dimension; i++) {
            Ref coordinate = column_of(g, x, i);
            f.rays[vertex][i] = sub(g, coordinate, fact_row(&f, &f.facts->vertices[vertex][i]));
        }
    }
    FaceView view = {along_fact(&f, 0, f.facts->normal)};
    view.gap = unary(g, OP_ABS, view.height);
    Ref cosine = dimension == 2 ? dot(&f, f.rays[0], f.rays[1]) : NO_REF, product = constant(g, 1);
    for (int a = 0; a < dimension; a++) {
        int b = (a + 1) % dimension, c = (a + 2) % dimension;
        view.gap = binary(g, OP_MAXIMUM, view.gap, along_fact(&f, b, f.facts->exits[a]));
        if (dimension == 2)
            continue;
        Ref length = unary(g, OP_SQRT, dot(&f, f.rays[a], f.rays[a]));
        /* The sides alone would let a needle reach far past its point. */
        view.gap =
            binary(g, OP_MAXIMUM, view.gap, sub(g, length, fact_row(&f, &f.facts->longest_edge)));
        cosine = add_present(g, cosine, mul(g, length, dot(&f, f.rays[b], f.rays[c])));
        product = mul(g, product, length);
    }
    cosine = dimension == 3 ? add(g, cosine, product) : cosine;
    Ref size = fact_row(&f, &f.facts->size),
        angle = angle_over_sine(g, mul(g, size, view.height), cosine);
    view.potential = mul(g, scale(g, M_1_PI, size), angle);
    return view;
}

/* ---- The faces of boxes ---- */

static FaceView view_box_faces(const Solid *solid, FaceList faces, Ref x) {
    Graph *g = solid->g;
    int dimension = solid->dimension, count = faces.count * dimension;
    double *middles = ARENA_NEW(&g->scratch, double, 3 * count), *reaches = middles + count;
    double *normals = reaches + count;
    for (int i = 0; i < count; i++) {
        const Face *face = &faces.items[i / dimension];
        middles[i] = span_middle(face->cell.spans[i % dimension]);
        reaches[i] = span_length(face->cell.spans[i % dimension]) / 2;
        normals[i] = face->normal[i % dimension];
    }
    enum { LAST_AXIS = 1 << 2 };
    Ref offsets = reshape(g, x, shape_with(g, shape_of(g, x), 1, DIM_ONE));
    offsets = sub(g, offsets, table_of(g, faces.count, dimension, middles));
    Ref excess = unary(g, OP_ABS, offsets);
    excess = unary(g, OP_RELU, sub(g, excess, table_of(g, faces.count, dimension, reaches)));
    Ref heights = mul(g, offsets, table_of(g, faces.count, dimension, normals));
    FaceView view = {reduce(g, OP_SUM, heights, LAST_AXIS)};
    view.gap = reduce(g, OP_MAX, excess, LAST_AXIS);
    Ref size = fourth_root(g, reduce(g, OP_SUM, fourth_power(g, excess), LAST_AXIS));
    view.potential = divide(g, constant(g, 1), size);
    return view;
}

FaceView view_faces(const Solid *solid, FaceList faces, Ref x) {
    return (has_facets(solid) ? view_facets : view_box_faces)(solid, faces, x);
}
