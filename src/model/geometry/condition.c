#include "model/geometry/condition.h"

#include "support/integer.h"

enum { MOST_DECISIONS = 1 << 22 };

static Condition decide(Conditions *all, Decision decision) {
    if (decision.outside == decision.inside)
        return decision.inside;
    Condition known = table_get(&all->decision_index, &decision, sizeof decision);
    if (known != TABLE_MISSING)
        return known;
    Arena *arena = &all->g->scratch;
    while (all->decisions.count <= ALWAYS)
        PUSH(arena, all->decisions, (DecisionEntry){{.part = -1}});
    if (all->decisions.count == MOST_DECISIONS)
        graph_fail(all->g, JF_ERROR_LIMIT, "the shape combines its parts in too many ways");
    Condition made = PUSH(arena, all->decisions, (DecisionEntry){decision});
    table_set(arena, &all->decision_index, &decision, sizeof decision, made);
    return made;
}

Condition condition_inside(Conditions *all, int part) {
    return decide(all, (Decision){part, NEVER, ALWAYS});
}

/* As a decision about a part that is its first, or comes before that. */
static Decision branches(const Conditions *all, Condition c, int part) {
    return decision_of(all, c).part == part ? decision_of(all, c) : (Decision){part, c, c};
}

// NOLINTBEGIN(misc-no-recursion): each level asks about an earlier part

Condition condition_choose(Conditions *all, Condition test, Condition a, Condition b) {
    if (test <= ALWAYS || a == b)
        return test == NEVER ? b : a;
    if (a == ALWAYS && b == NEVER)
        return test;
    const Condition key[] = {test, a, b};
    Condition result = table_get(&all->choice_memo, key, sizeof key);
    if (result != TABLE_MISSING)
        return result;
    int part = max_int(decision_of(all, test).part,
                       max_int(decision_of(all, a).part, decision_of(all, b).part));
    Decision t = branches(all, test, part), x = branches(all, a, part), y = branches(all, b, part);
    Condition outside = condition_choose(all, t.outside, x.outside, y.outside);
    Condition inside = condition_choose(all, t.inside, x.inside, y.inside);
    result = decide(all, (Decision){part, outside, inside});
    table_set(&all->g->scratch, &all->choice_memo, key, sizeof key, result);
    return result;
}

static Condition walk_given(Conditions *all, Condition c, SideOf side_of, const void *context) {
    if (c <= ALWAYS)
        return c;
    if (all->decisions.items[c].walk == all->walk)
        return all->decisions.items[c].result;
    Decision decision = decision_of(all, c);
    Side side = side_of(decision.part, context);
    if (side != SIDE_INSIDE)
        decision.outside = walk_given(all, decision.outside, side_of, context);
    if (side != SIDE_OUTSIDE)
        decision.inside = walk_given(all, decision.inside, side_of, context);
    Condition result = side == SIDE_INSIDE    ? decision.inside
                       : side == SIDE_OUTSIDE ? decision.outside
                                              : decide(all, decision);
    all->decisions.items[c].walk = all->walk;
    return all->decisions.items[c].result = result;
}

static void walk_parts(Conditions *all, Condition c, IndexList *parts) {
    if (c <= ALWAYS || all->decisions.items[c].walk == all->walk)
        return;
    all->decisions.items[c].walk = all->walk;
    Decision decision = decision_of(all, c);
    PUSH(&all->g->scratch, *parts, decision.part);
    walk_parts(all, decision.outside, parts);
    walk_parts(all, decision.inside, parts);
}

// NOLINTEND(misc-no-recursion)

Condition condition_given(Conditions *all, Condition c, SideOf side_of, const void *context) {
    all->walk++;
    return walk_given(all, c, side_of, context);
}

IndexList condition_parts(Conditions *all, Condition c) {
    IndexList parts = {0};
    all->walk++;
    walk_parts(all, c, &parts);
    return parts;
}
