/* Which of a function's sizes count rows, and the classes that row counts fall into. */
#ifndef JF_FUSE_SIZE_CLASSES_H
#define JF_FUSE_SIZE_CLASSES_H

#include "fuse/extent.h"
#include "support/hash.h"

typedef struct {
    LIST(Dim) used; /* by the function, in order */
    bool *varies;   /* by Dim. The others, such as a network's width, are written into kernels. */
    Dim *same_as;   /* by Dim: the first size that the function's operations make it equal to */
} SizeRoles;

const SizeRoles *find_size_roles(Arena *arena, const Function *function);

/* The largest row count of the class that this one is in. 0 and 1 are classes of their own. */
int64_t class_bound(int64_t rows);

/* Lengths with the same key get the same plan. */
Hash128 class_key(const SizeRoles *roles, const Graph *g, Lengths lengths);

/* The extent of each size that is used, by Dim. */
const Extent *size_extents(Formulas *table, const SizeRoles *roles, const Graph *g,
                           Lengths lengths);

#endif
