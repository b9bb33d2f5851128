/* Undoes the flaws of real scans, each only where the data show it, and says so. */
#ifndef MRE_REPAIR_H
#define MRE_REPAIR_H

#include "field.h"

/* Leaves the field normalised. A slab may come back as separate slices. */
void repair_field(Field *field);

#endif
