/* Disjoint sets of small integers. A set is known by its least member. */
#ifndef JF_SUPPORT_SETS_H
#define JF_SUPPORT_SETS_H

#include "support/arena.h"

typedef struct {
    int *parents;
} Sets;

static inline Sets sets_create(Arena *arena, int count) {
    Sets sets = {ARENA_NEW(arena, int, count)};
    for (int member = 0; member < count; member++)
        sets.parents[member] = member;
    return sets;
}

static inline int sets_find(Sets sets, int member) {
    while (sets.parents[member] != member)
        member = sets.parents[member] = sets.parents[sets.parents[member]];
    return member;
}

static inline void sets_join(Sets sets, int a, int b) {
    a = sets_find(sets, a);
    b = sets_find(sets, b);
    sets.parents[a < b ? b : a] = a < b ? a : b;
}

#endif
