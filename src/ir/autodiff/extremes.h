/* Where a value may be exactly zero or infinite, as far as its formula shows. A zero derivative
 * times an infinite slope is zero, but a product that knows this costs more than a plain one, so
 * it is used only where the two can meet. */
#ifndef JF_IR_EXTREMES_H
#define JF_IR_EXTREMES_H

#include "ir/graph.h"

/* Why a value may not be finite. */
enum {
    HAZARD_OVERFLOW = 1,  /* it grows fast, as exp does */
    HAZARD_POLE = 2,      /* it has a pole, as 1 / x does */
    HAZARD_LOGARITHM = 4, /* and the pole is so weak that exp undoes it */
    HAZARD_OTHER = 8
};

Extremes extremes_of(Graph *g, Ref x);

/* How many columns are not zero by construction, or -1 if that is all of them. */
int present_columns(Graph *g, Ref x);

/* `x`, or NO_REF if it is zero by construction. */
static inline Ref unless_absent(Graph *g, Ref x) { return present_columns(g, x) ? x : NO_REF; }

#endif
