/* Boolean functions of which parts of a shape a point is in, as binary decision diagrams. Each
 * function has one form, so what cancels, as where a plug fills a hole, is gone. */
#ifndef JF_MODEL_GEOMETRY_CONDITION_H
#define JF_MODEL_GEOMETRY_CONDITION_H

#include "ir/graph.h"

typedef int32_t Condition; /* an index into `decisions` */

enum { NEVER, ALWAYS };

/* Its branches ask only about earlier parts. */
typedef struct {
    int32_t part;
    Condition outside, inside;
} Decision;

typedef struct {
    Decision decision;
    int walk; /* the latest that came by, and what it found */
    Condition result;
} DecisionEntry;

/* All but `g` starts as zeros. It lives in the graph's scratch memory. */
typedef struct {
    Graph *g;
    LIST(DecisionEntry) decisions;
    Table decision_index, choice_memo;
    int walk;
} Conditions;

typedef enum { SIDE_OUTSIDE, SIDE_INSIDE, SIDE_UNKNOWN } Side;
typedef LIST(int) IndexList;

static inline Decision decision_of(const Conditions *all, Condition c) {
    return all->decisions.items[c].decision;
}

Condition condition_inside(Conditions *all, int part);

/* `a` where the test holds, else `b`. */
Condition condition_choose(Conditions *all, Condition test, Condition a, Condition b);

static inline Condition condition_and(Conditions *all, Condition a, Condition b) {
    return condition_choose(all, a, b, NEVER);
}
static inline Condition condition_or(Conditions *all, Condition a, Condition b) {
    return condition_choose(all, a, ALWAYS, b);
}
static inline Condition condition_unless(Conditions *all, Condition a, Condition b) {
    return condition_choose(all, b, NEVER, a);
}

typedef Side (*SideOf)(int part, const void *context);

/* What remains to be asked, once the sides of some parts are known. */
Condition condition_given(Conditions *all, Condition c, SideOf side_of, const void *context);

/* The parts that it asks about, some of them perhaps twice. */
IndexList condition_parts(Conditions *all, Condition c);

#endif
