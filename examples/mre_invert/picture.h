/* The picture of an inversion. Of a volume, it shows the slice along z with most voxels. */
#ifndef MRE_PICTURE_H
#define MRE_PICTURE_H

#include "result.h"

/* Doubtful voxels are hatched. `truth` may be NULL. */
jf_status draw_picture(const char *path, const Field *field, const Result *result,
                       const double complex *truth);

#endif
