/* The picture of an inversion. Of a volume, it shows the slice along z with most voxels. */
#ifndef MRE_PICTURE_H
#define MRE_PICTURE_H

#include "field.h"

/* `truth` may be NULL, and `modulus` may be `direct`. */
jf_status draw_picture(const char *path, const Field *field, const double complex *modulus,
                       const double complex *direct, const double complex *truth);

#endif
