/* Whether rounding doubles to f32 loses what they say.
 *
 * All data rounds, a million random numbers always have some that meet, and the tail of a bell
 * curve underflows. None of that is a loss. The check takes one pass and no memory. */
#ifndef JF_RUNTIME_NARROWING_H
#define JF_RUNTIME_NARROWING_H

#include <jetfuse/base.h>

/* Such as "1e+39 becomes infinite"; empty if nothing is lost. */
typedef struct {
    char chars[160];
} Narrowing;

/* `width` is the length of the array's last axis, or 1 for a vector. */
Narrowing narrowing_of(const double *numbers, size_t count, size_t width);

#endif
