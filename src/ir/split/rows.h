/* How the rows along one axis are dealt out to the ranks.
 *
 * Of n rows, rank i of R has those from n i / R up to n (i + 1) / R, both rounded down. Where point
 * sets have been joined, each is dealt out by itself, and a rank has its rows of one after its rows
 * of the other. */
#ifndef JF_IR_SPLIT_ROWS_H
#define JF_IR_SPLIT_ROWS_H

#include "ir/build.h"

static inline int64_t rows_before_rank(int64_t rows, int index, int count) {
    return rows * index / count;
}

typedef struct {
    Dim length;
    Dim lines; /* that stay together, where a reshape has merged the rows with another axis */
} Segment;

/* In scratch memory. Nothing changes one once it is made. */
typedef LIST(Segment) Deal;

Deal deal_plainly(Graph *g, Dim length);
Deal deal_joined(Graph *g, Deal a, Deal b);
static inline Deal deal_part(Deal deal, int first, int end) {
    return (Deal){deal.items + first, end - first};
}

/* For an axis that a reshape makes `to` long, from `from`. Empty if that would part a rank's rows.
 */
Deal deal_regrouped(Graph *g, Deal deal, Dim from, Dim to);

/* Whether each rank has the same rows of both, given that their lengths are equal. */
bool deals_match(Deal a, Deal b);

/* The length of all ranks' rows, and of this rank's. */
Dim deal_length(Graph *g, Deal deal);
Dim deal_share(Graph *g, Deal deal);

/* Finds the segments that an OP_SLICE reads or an OP_PAD fills, unless it cuts through one. */
bool deal_find_range(Graph *g, Deal deal, Ref ref, int *first, int *end);

/* This rank's rows of a whole value. */
Ref own_rows(Graph *g, Ref whole, int axis, Deal deal);

/* The reverse: zeros of the whole `length`, with this rank's rows in their places. */
Ref in_their_places(Graph *g, Ref share, int axis, Deal deal, Dim length);

/* The number of this rank's first row, for a deal of one segment. */
Dim first_own_row(Graph *g, Deal deal);

/* `count` rows from `start` on; and zeros of that `length`, with `x` from `start` on. */
Ref rows_from(Graph *g, Ref x, int axis, Dim start, Dim count);
Ref placed_at(Graph *g, Ref x, int axis, Dim start, Dim length);

#endif
