/* A closed surface of facets: a polygon's sides, or a polyhedron's triangles.
 *
 * A point is inside if a ray from it along the last axis crosses an odd number of facets, so their
 * winding does not matter. The other axes are cut into bins, each of which lists the facets that
 * such a ray may meet. */
#ifndef JF_MODEL_GEOMETRY_MESH_H
#define JF_MODEL_GEOMETRY_MESH_H

#include "model/geometry/condition.h"
#include "model/geometry/vectors.h"

typedef struct {
    int dimension, count;
    /* The vertices of each are in lexicographic order. Two facets then see the edge that they share
     * in the same way, and a ray through it crosses exactly one. */
    double *facets;
    Span box[3];
    int bins_across;
    int *starts; /* of each bin's run of `members`, and of one past the last bin's */
    int *members;
} Mesh;

Mesh mesh_create(Arena *arena, int dimension, int count, const double *facets, double factor);
Mesh mesh_of_polygon(Arena *arena, ConstantArray vertices, double factor);
Mesh mesh_of_box(Arena *arena, int dimension, const Span *box);

static inline const double *mesh_facet(const Mesh *mesh, int index) {
    return mesh->facets + (ptrdiff_t)index * mesh->dimension * mesh->dimension;
}

bool mesh_contains(const Mesh *mesh, const double *point);

/* Returns true to end the search. */
typedef bool (*FacetVisit)(const double *facet, void *context);

/* Visits once each facet that may come within `margin` of the box. Returns whether it was ended. */
bool mesh_search(const Mesh *mesh, const Span *box, double margin, FacetVisit visit, void *context);

#endif
