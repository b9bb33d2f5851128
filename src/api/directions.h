/* What a derivative is taken by: each element of a row of its variable is a direction. */
#ifndef JF_API_DIRECTIONS_H
#define JF_API_DIRECTIONS_H

#include "ir/autodiff/words.h"

typedef struct {
    Word word;
    bool negated; /* the variable is minus what the word differentiates by */
} Direction;

typedef LIST(Direction) Directions;

/* Appends those of `x`, for a derivative of `u`.
 *
 * Views are followed to what they are views of. So x[:, 0:1] is a column of the input x, and folds
 * such as that of two transpositions cannot hide that `u` was computed from the variable. */
void add_directions(Graph *g, const char *what, Ref u, Ref x, Directions *directions);

/* Whether `u`, as it was written, is computed from `source`. */
bool is_computed_from(Graph *g, Ref u, Ref source);

#endif
