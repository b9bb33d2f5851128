/* Which directions of a Laplacian reach a value, and where in it. */
#ifndef JF_IR_REACH_H
#define JF_IR_REACH_H

#include "ir/autodiff/words.h"

enum { MOST_DIRECTIONS = 256, NO_DIRECTION = -1, SEVERAL_DIRECTIONS = -2 };

/* Directions are numbered by their place in the word that lists them. */
typedef struct Reach {
    uint64_t directions[MOST_DIRECTIONS / 64]; /* a bit for each */
    int row_axis;                              /* NO_AXIS if no direction reaches it */
    bool tangled; /* the way here may mix rows, or leaves no place for an axis of directions */

    /* Of rows [N, C] in which no column depends on more than one direction: that one. */
    const int16_t *by_column;
} Reach;

/* The graph remembers it. */
const Reach *reach_of(Graph *g, Word directions, Ref y);

static inline bool reaches(const Reach *reach, int direction) {
    return reach->directions[direction / 64] >> direction % 64 & 1;
}

/* The one that reaches a column of the last axis of `y`, NO_DIRECTION or SEVERAL_DIRECTIONS. */
int direction_of_column(Graph *g, Word directions, Ref y, int64_t column);

/* Whether each element depends on one direction at most, as in sin(x) or a function of x[:, 3]. */
bool is_diagonal(Graph *g, Word directions, Ref y);

/* Whether some direction reaches both. */
bool share_a_direction(Graph *g, Word directions, Ref a, Ref b);

/* Where rows that lie on `axis` of operand `i` lie in `y`, or NO_AXIS if they are mixed. A reshape
 * may merge them with the axes behind them, and part them again. */
int row_axis_in(Graph *g, Ref y, int i, int axis, Dim rows);

#endif
