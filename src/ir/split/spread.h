/* How each value of a graph lies across the ranks. It follows from which variables are split. */
#ifndef JF_IR_SPLIT_SPREAD_H
#define JF_IR_SPLIT_SPREAD_H

#include "ir/axes.h"
#include "ir/split/rows.h"

typedef enum {
    WHOLE,  /* every rank has all of it */
    SPLIT,  /* each rank has its rows along one axis */
    PARTIAL /* each rank has a term of it: the value is their sum, or their extreme */
} SpreadKind;

typedef struct {
    SpreadKind kind;
    int axis; /* these two if it is split */
    Deal deal;
} Spread;

/* How a node is computed. */
typedef struct {
    Spread result;
    Spread operands[3]; /* as it takes them */
    bool mixes;         /* it has to take whole what is split */
} Passage;

typedef struct {
    Graph *g;
    RefList nodes;
    Passage *passages; /* by position in `nodes` */
    Spread *offers;    /* likewise: how users would best take it */
    LIST(Deal) joins;  /* that concatenations have made */
} Spreads;

/* In scratch memory. Linear in the nodes. */
Spreads find_spreads(Graph *g, const Ref *roots, int count);

static inline Spread offer_of(const Spreads *spreads, Ref ref) {
    return spreads->offers[ref_position(spreads->nodes, ref)];
}

bool spreads_match(Spread a, Spread b);

/* Whether a node can be computed as the `split` value directly; if so, from what. */
bool pass_back(Graph *g, Ref ref, Spread split, Passage *passage);

/* That of a variable's node, or of what is assigned to it. */
Spread variable_spread(Graph *g, const Variable *variable);

#endif
