/* How an operation passes the axes of an operand on to its result. Derivatives, Jacobians, the
 * verifier and fusion all ask here, so that they cannot disagree. */
#ifndef JF_IR_AXES_H
#define JF_IR_AXES_H

#include "ir/graph.h"

typedef unsigned AxisSet; /* a bit for each axis */

typedef enum {
    AXIS_KEPT,       /* position n along `to` reads position n along this axis, and no other */
    AXIS_BROADCAST,  /* it has length 1, and is repeated along `to` */
    AXIS_REDUCED,    /* by a sum, a mean, a minimum or a maximum */
    AXIS_CONTRACTED, /* the K of a matmul */
    AXIS_INDEXED,    /* by a slice, a concat, a take and their like: `to`, if any, reads other
                        positions */
    AXIS_REGROUPED,  /* a reshape splits it, merges it with neighbours, or drops a length of 1 */
    AXIS_UNREAD      /* the operand is only a record, as of what a derivative was asked of */
} AxisUse;

enum { NO_AXIS = -1 };

typedef struct {
    AxisUse use;
    int to; /* an axis of the result, or NO_AXIS; if regrouped, the first of `into` */

    /* The fewest axes of the operand, this one among them, that hold the same elements as some of
     * the result's, and those. Only regrouped axes come in sets of more than one, and such sets
     * leave out axes of length 1. */
    AxisSet run, into;
} AxisFate;

/* By axis of the operand. The operand is repeated along the axes of the result that none names. */
typedef struct {
    int rank;
    AxisFate axes[JF_MAX_RANK];
} AxisMap;

AxisMap axis_map(const Graph *g, Ref node, int operand);

/* Whether each row of a node is made from that row of some operands and the whole of the others. */
bool keeps_rows_apart(const Graph *g, Ref node);

/* The axis of the result that an axis of the operand is kept as, or NO_AXIS. */
int kept_axis(const Graph *g, Ref node, int operand, int axis);

/* Follows axes that together number some items, such as points, from the operand to the result or
 * back. Returns the axes that number the same items in the same order there, or 0 if none do. */
AxisSet axes_in_result(const AxisMap *map, AxisSet of_operand);
AxisSet axes_in_operand(const AxisMap *map, AxisSet of_result);

/* Whether a reshape does more than add or drop axes of length 1, which is a view of anything. */
bool regroups(const Graph *g, Ref ref);

/* Those whose length is not 1. */
AxisSet long_axes(Shape shape);

static inline AxisSet axis_bit(int axis) { return axis == NO_AXIS ? 0 : 1U << axis; }
static inline bool has_axis(AxisSet set, int axis) { return set >> axis & 1; }
static inline int first_axis(AxisSet set) { return set ? __builtin_ctz(set) : NO_AXIS; }
static inline int last_axis(AxisSet set) { return set ? 31 - __builtin_clz(set) : NO_AXIS; }

#endif
