/* The true boundary of a solid, without seams and without what was cut away.
 *
 * Flat faces are cut wherever another flat part meets them. Each piece then has one side of every
 * flat part before it, and one behind, so only round parts remain to trim it. A round face stays
 * whole, and is trimmed by all the others. */
#ifndef JF_MODEL_GEOMETRY_FACES_H
#define JF_MODEL_GEOMETRY_FACES_H

#include "model/geometry/cell.h"

typedef struct {
    Cell cell;      /* whose `wanted` says where it is boundary */
    double *normal; /* outwards; NULL for a round face */
    bool inverted;  /* the solid is on the outside of the face's part */
    bool is_piece;  /* of a face that was cut */
} Face;

typedef LIST(Face) FaceList;

/* The boundary of where the condition holds. The faces of a part follow one another. */
FaceList faces_of(Solid *solid, Condition inside);

#endif
