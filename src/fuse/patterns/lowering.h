/* Rewrites that follow the table's, and give kernels the forms that they compute. */
#ifndef JF_FUSE_PATTERNS_LOWERING_H
#define JF_FUSE_PATTERNS_LOWERING_H

#include "fuse/patterns/rows.h"

void lower_integers(const Rewriting *work);
void lower_scatters(const Rewriting *work, jf_dtype dtype);

#endif
