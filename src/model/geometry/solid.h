/* A shape on the host: its parts, and the condition under which a point is inside. */
#ifndef JF_MODEL_GEOMETRY_SOLID_H
#define JF_MODEL_GEOMETRY_SOLID_H

#include "model/geometry/partition.h"

/* A cylinder is three parts: an endless tube and two half-spaces. Balls, tubes and half-spaces that
 * coincide are one part. */
typedef enum { PART_BOX, PART_MESH, PART_HALF_SPACE, PART_BALL, PART_TUBE } PartKind;

typedef struct {
    PartKind kind;
    Span *box; /* of a box */
    Mesh mesh; /* of a mesh; and in two or three dimensions, the faces of any other flat part */
    Partition partition; /* of a large mesh, once it is needed */
    double *centre;
    double radius; /* for a half-space, that of the disc which its cylinders' ends lie in */
    /* Unit vectors: a tube runs along the last, and a half-space lies behind it. */
    double frame[3][3];
    Span length; /* of a tube, the stretch that its cylinders take */
} Part;

/* A box, ball, polygon, polyhedron or cylinder, as it was written. */
typedef struct {
    Condition condition;
    int part;
    Span length; /* of a cylinder, along its tube */
} Primitive;

typedef LIST(Primitive) PrimitiveList;

/* Lengths are in multiples of `unit`, a power of two near the shape's size, so that their fourth
 * powers fit f32. It lives in the graph's scratch memory. */
typedef struct {
    Graph *g;
    const char *what; /* the operation, for errors */
    int dimension;
    double unit;
    Span *bounds;
    LIST(Part) parts;
    Conditions conditions;
    Condition inside;
    PrimitiveList covering; /* their union holds the shape */
    LIST(Span) intervals;   /* of the further columns that are fixed, in the user's units */
} Solid;

_Noreturn void solid_fail_empty(const Solid *solid);

static inline bool is_round(const Part *part) { return part->kind >= PART_BALL; }
static inline bool has_facets(const Solid *s) { return s->dimension == 2 || s->dimension == 3; }
static inline int solid_columns(const Solid *s) { return s->dimension + s->intervals.count; }

/* The axes in which a round part is round. */
static inline int round_dimension(const Solid *solid, const Part *part) {
    return part->kind == PART_TUBE ? 2 : solid->dimension;
}

/* It allows for an STL file's f32, or its seven digits. */
#define RELATIVE_TOLERANCE 0x1p-20

/* Surfaces that are closer than this coincide: along an axis, along a unit vector, or along any. */
double tolerance_on_axis(const Solid *solid, int axis);
double tolerance_along(const Solid *solid, const double *direction);
double tolerance_of(const Solid *solid);

/* Along a vector of the frame, from the centre, in three dimensions. */
double coordinate_in(const Part *part, int axis, const double *point);

/* From the centre of a ball, or the axis of a tube. */
double distance_from_centre(const Solid *solid, const Part *part, const double *point);

bool part_contains(const Solid *solid, const Part *part, const double *point);
bool solid_contains(Solid *solid, Condition condition, const double *point);

/* The logarithm of the volume of the unit ball. Volumes in many dimensions do not fit a double. */
double log_ball_volume(int dimension);

static inline double log_sum(double a, double b) {
    return a == -INFINITY ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

#endif
