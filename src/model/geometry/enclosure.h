/* Interval arithmetic on a test of points, to find where it cannot pass or cannot fail. */
#ifndef JF_MODEL_GEOMETRY_ENCLOSURE_H
#define JF_MODEL_GEOMETRY_ENCLOSURE_H

#include "ir/build.h"

/* `test` is one column, from the placeholder of that many `columns`. The result is a formula on the
 * placeholder of twice as many: the lower corner of a box, then the upper. Its two columns bound
 * the test over that box. A bound that is not known is infinite or NaN. */
Ref enclosure_of(Graph *g, Ref test, int columns);

#endif
