/* The normal at a point is that of the nearest patch. */
#include "model/geometry/outward.h"

#include "model/geometry/distance.h"
#include "model/geometry/membership.h"
#include "model/geometry/patches.h"
#include "model/geometry/rowwise.h"

typedef struct {
    Ref gap, direction; /* which need not be of unit length */
} Facing;

static Facing box_facing(const Field *f, const Part *box) {
    Graph *g = f->g;
    Ref low, high;
    box_corners(f->solid, box, &low, &high);
    Ref under = sub(g, low, f->x), over = sub(g, f->x, high);
    Ref beyond = binary(g, OP_MAXIMUM, under, over), farthest = across(g, OP_MAX, beyond);
    Ref side = side_of(g, sub(g, over, under));
    Ref direction = mul(g, side, binary(g, OP_EQUAL, beyond, farthest));
    return (Facing){unary(g, OP_ABS, farthest), direction};
}

static Facing part_facing(const Field *f, const Part *part) {
    Graph *g = f->g;
    if (part->kind == PART_BOX)
        return box_facing(f, part);
    Facing facing = {unary(g, OP_ABS, part_distance(f, part))};
    if (part->kind == PART_BALL)
        facing.direction = sub(g, f->x, row_of(g, f->solid->dimension, part->centre, 1));
    if (part->kind == PART_HALF_SPACE)
        facing.direction =
            broadcast_for(g, row_of(g, 3, part->frame[2], 1), shape_of(g, f->x), f->x);
    for (int i = 0; part->kind == PART_TUBE && i < 2; i++) {
        Ref along = coordinate_at(f->solid, part, i, f->x);
        facing.direction =
            add_present(g, facing.direction, mul(g, along, row_of(g, 3, part->frame[i], 1)));
    }
    return facing;
}

/* Faces that are equally near, as on an edge, share the direction. */
static Facing faces_facing(const Field *f, FaceList faces) {
    Graph *g = f->g;
    Ref gaps = view_faces(f->solid, faces, f->x).gap;
    Facing facing = {across(g, OP_MIN, gaps)};
    Ref nearest = binary(g, OP_LESS_EQUAL, gaps, facing.gap);
    for (int axis = 0; axis < f->solid->dimension; axis++)
        facing.direction = beside(g, facing.direction,
                                  chosen_sum(g, nearest, face_normals(f->solid, faces, axis)));
    return facing;
}

Ref outward_at(Solid *solid, Ref x) {
    Graph *g = solid->g;
    Field f = {solid, g, x};
    Facing best = {NO_REF};
    PatchList patches = boundary_patches(solid);
    FOR_EACH (patch, patches) {
        Facing own = patch->whole ? part_facing(&f, patch->whole) : faces_facing(&f, patch->faces);
        own.direction = scale(g, patch->inverted ? -1 : 1, own.direction);
        if (patch->trim != ALWAYS)
            own.gap = binary(g, OP_MAXIMUM, own.gap, fourth_root(g, violation_of(&f, patch->trim)));
        if (best.gap != NO_REF) {
            own.direction = choose(g, less(g, own.gap, best.gap), own.direction, best.direction);
            own.gap = binary(g, OP_MINIMUM, own.gap, best.gap);
        }
        best = own;
    }
    Ref length = unary(g, OP_SQRT, across(g, OP_SUM, square(g, best.direction)));
    return divide(g, best.direction, length);
}
