/* Covers: cells that between them hold each point that a draw may give, and want it exactly once.
 * Refining a cover drops more of what is not wanted, so that fewer tries are wasted. */
#ifndef JF_MODEL_GEOMETRY_COVER_H
#define JF_MODEL_GEOMETRY_COVER_H

#include "model/geometry/cell.h"
#include "model/geometry/rowwise.h"

typedef struct {
    Solid *solid;
    Ref test;              /* a column, on the placeholder of the solid's columns; or NO_REF */
    HostFormula enclosure; /* of the test */
    CellList cells;
} Cover;

/* The inside has two: the shapes that it was made from, and its bounding box. */
Cover cover_by_primitives(Solid *solid, Ref test);
Cover cover_by_bounds(Solid *solid, Ref test);
Cover cover_of_boundary(Solid *solid, Ref test);

/* Cuts the largest cells that are not wanted throughout, until there are `most` or none is left.
 * Unless `may_halve`, only along the surfaces of parts. */
void cover_refine(Cover *cover, int most, bool may_halve);

double cover_log_measure(const Cover *cover);

#endif
