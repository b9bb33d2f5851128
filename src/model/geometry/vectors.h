/* Vectors, ranges and boxes on the host. */
#ifndef JF_MODEL_GEOMETRY_VECTORS_H
#define JF_MODEL_GEOMETRY_VECTORS_H

#include "support/arena.h"

#include <math.h>
#include <string.h>

typedef struct {
    double low, high;
} Span;

#define NO_SPAN ((Span){INFINITY, -INFINITY})

static inline Span span_with(Span span, double x) {
    return (Span){fmin(span.low, x), fmax(span.high, x)};
}

static inline double span_length(Span span) { return span.high - span.low; }
static inline double span_middle(Span span) { return 0.5 * (span.low + span.high); }

static inline Span span_product(Span a, Span b) {
    Span first = span_with(span_with(NO_SPAN, a.low * b.low), a.low * b.high);
    return span_with(span_with(first, a.high * b.low), a.high * b.high);
}

/* The range of |x|. */
static inline Span span_size(Span span) {
    return (Span){fmax(0, fmax(span.low, -span.high)), fmax(-span.low, span.high)};
}

/* What tolerances along an axis are shares of: the coordinates, since their rounding is; but far
 * from the origin, where only f64 can serve, a multiple of the span. */
static inline double span_scale(Span span) {
    return fmin(span_size(span).high, 16 * span_length(span));
}

/* A box is a Span for each axis. Whether two come within `margin` of each other. */
static inline bool boxes_meet(int dimension, const Span *a, const Span *b, double margin) {
    for (int i = 0; i < dimension; i++)
        if (a[i].low > b[i].high + margin || b[i].low > a[i].high + margin)
            return false;
    return true;
}

static inline void box_around(int dimension, int count, const double *points, Span *box) {
    for (int i = 0; i < dimension; i++) {
        box[i] = NO_SPAN;
        for (int k = 0; k < count; k++)
            box[i] = span_with(box[i], points[k * dimension + i]);
    }
}

static inline double vector_dot(int dimension, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < dimension; i++)
        sum += a[i] * b[i];
    return sum;
}

static inline double vector_distance(int dimension, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < dimension; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sqrt(sum);
}

/* out = a + factor * b */
static inline void vector_step(int dimension, const double *a, double factor, const double *b,
                               double *out) {
    for (int i = 0; i < dimension; i++)
        out[i] = a[i] + factor * b[i];
}

static inline void vector_cross(const double *a, const double *b, double *out) {
    for (int i = 0; i < 3; i++)
        out[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* Returns the length that it had. */
static inline double vector_normalise(int dimension, double *a) {
    double length = sqrt(vector_dot(dimension, a, a));
    for (int i = 0; i < dimension && length > 0; i++)
        a[i] /= length;
    return length;
}

/* The range of direction . x over a box, and over some points. */
static inline Span box_along(int dimension, const Span *box, const double *direction) {
    Span sum = {0, 0};
    for (int i = 0; i < dimension; i++) {
        Span term = span_product(box[i], (Span){direction[i], direction[i]});
        sum = (Span){sum.low + term.low, sum.high + term.high};
    }
    return sum;
}

static inline Span points_along(int dimension, int count, const double *points,
                                const double *direction) {
    Span span = NO_SPAN;
    for (int k = 0; k < count; k++)
        span = span_with(span, vector_dot(dimension, points + k * dimension, direction));
    return span;
}

/* A facet is a segment in two dimensions or a triangle in three: D vertices of D numbers. Gives its
 * unit normal, by the right-hand rule, and returns its length or twice its area. */
static inline double facet_normal(int dimension, const double *facet, double *normal) {
    if (dimension == 2) {
        normal[0] = facet[3] - facet[1];
        normal[1] = facet[0] - facet[2];
    } else {
        double first[3], second[3];
        vector_step(3, facet + 3, -1, facet, first);
        vector_step(3, facet + 6, -1, facet, second);
        vector_cross(first, second, normal);
    }
    return vector_normalise(dimension, normal);
}

/* The unit vector within a facet that leaves it through the side opposite a vertex. */
static inline void facet_exit(int dimension, const double *facet, int vertex, double *exit) {
    const double *next = facet + (vertex + 1) % dimension * dimension;
    if (dimension == 2) {
        vector_step(2, next, -1, facet + 2 * vertex, exit);
    } else {
        double normal[3], side[3];
        facet_normal(3, facet, normal);
        vector_step(3, facet + (vertex + 2) % 3 * 3, -1, next, side);
        vector_cross(side, normal, exit);
    }
    vector_normalise(dimension, exit);
}

#define ARENA_COPY(arena, type, items, count) \
    ((type *)memcpy(ARENA_NEW(arena, type, count), items, (size_t)(count) * sizeof(type)))

#endif
