/* A point that is even over a cover, and whether it is wanted, as formulas on uniform numbers. */
#ifndef JF_MODEL_GEOMETRY_PROPOSAL_H
#define JF_MODEL_GEOMETRY_PROPOSAL_H

#include "model/geometry/cover.h"

typedef struct {
    Ref uniforms; /* the placeholder, for numbers in (0, 1) */
    Ref point;    /* in the user's units, with the columns of any intervals */
    Ref accepted; /* a column, or the constant 1 */
} Proposal;

Proposal proposal_of(const Cover *cover);

#endif
