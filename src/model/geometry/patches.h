/* The boundary as a few patches, each of which is one formula on the device. */
#ifndef JF_MODEL_GEOMETRY_PATCHES_H
#define JF_MODEL_GEOMETRY_PATCHES_H

#include "model/geometry/faces.h"

typedef struct {
    const Part *whole; /* the surface of a part that is no mesh, or else NULL and */
    FaceList faces;    /* flat faces of any parts */
    bool inverted;     /* of a whole part: the solid is on its outside */
    Condition trim;    /* where it is boundary */
} Patch;

typedef LIST(Patch) PatchList;

PatchList patches_of(Solid *solid, Condition inside);

/* Those of the solid itself. Fails if it has none. */
PatchList boundary_patches(Solid *solid);

/* Each is [rows, faces], for points `x` in the solid's units. */
typedef struct {
    Ref height; /* above the face's plane, outwards */
    Ref gap;    /* to the face itself, roughly */
    /* Near 1 / |height| over the face, and smooth everywhere off it. For facets it is the integral
     * of 1 / r^D over the face, so their sum does not depend on how a surface is cut up. */
    Ref potential;
} FaceView;

FaceView view_faces(const Solid *solid, FaceList faces, Ref x);

/* One coordinate of the faces' normals, as a row. */
Ref face_normals(const Solid *solid, FaceList faces, int axis);

#endif
