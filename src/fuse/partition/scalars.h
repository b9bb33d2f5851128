/* Bodies compute on vectors of reals. What does not fit that gets a map region of its own, which
 * takes one element at a time: work on 64-bit integers, scatters and recurrences. A real that such
 * a region makes goes through memory, so no other kind of region ever meets an integer. */
#ifndef JF_FUSE_PARTITION_SCALARS_H
#define JF_FUSE_PARTITION_SCALARS_H

#include "fuse/partition/placer.h"

/* The level from which a node that needs a scalar map can have a real operand. */
int scalar_operand_level(Placer *p, Ref operand, Ref user);

/* A scatter or a recurrence. */
void place_scatter_or_recurrence(Placer *p, Ref ref);

/* Gives a node that has been placed a home, which its region fills. */
void leave_scalar_map(Placer *p, Ref ref);

#endif
