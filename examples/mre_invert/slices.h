/* Slices are scanned at different times, so each may have a phase of its own. */
#ifndef MRE_SLICES_H
#define MRE_SLICES_H

#include "field.h"

/* Turns each slice of a volume so that one wave runs through them all, if that explains the data
 * far better. `width` smooths the noise, in metres. Returns the largest jump that it undid, in
 * radians. */
double align_slices(Field *field, double width);

#endif
