/* Bulk motion: whatever is far smoother than the shear wave. */
#ifndef MRE_BULK_H
#define MRE_BULK_H

#include "field.h"

/* Subtracts bulk motion that is curved, or that dwarfs the wave. `width` smooths the noise, in
 * metres. Returns its root mean square over that of the wave that is left, or 0. */
double remove_bulk_motion(Field *field, double width);

#endif
