#include "fuse/tile/canonical.h"

#include "support/hash.h"

#include <stdlib.h>

enum { REFINEMENTS = 3, NOT_YET = -1 };

static bool commutes(const Step *step) {
    Op op = step->kind == STEP_OP ? step->op : OP_NONE;
    return op == OP_ADD || op == OP_MUL || op == OP_FMA || op == OP_FMS || op == OP_FNMA;
}

static uint64_t mix(uint64_t a, uint64_t b) {
    return hash128((uint64_t[]){a, b}, 2 * sizeof a).low;
}

/* Which operand of its user a step is, as far as that matters. */
static uint64_t role(const Step *user, int i) { return commutes(user) && i == 1 ? 0 : (uint64_t)i; }

/* The bound of a formula differs between classes of row counts, which should share their source. */
static double in_any_class(Extent extent) { return varies(extent) ? -1 : (double)extent.bound; }

/* A key for each step that tells how it is made and how it is used, but not which buffers it meets.
 */
static uint64_t *structural_keys(Arena *arena, const Body *body) {
    uint64_t *keys = ARENA_NEW(arena, uint64_t, body->count);
    uint64_t *uses = ARENA_NEW(arena, uint64_t, body->count);
    for (int round = 0; round < REFINEMENTS; round++) {
        for (int at = 0; at < body->count; at++) {
            const Step *step = &body->items[at];
            const Access *access = &step->access;
            double own[] = {step->kind,
                            step->op,
                            step->number,
                            access->space,
                            in_any_class(access->offset),
                            in_any_class(access->strides[1])};
            keys[at] = mix(hash128(own, sizeof own).low, uses[at]);
            for (int i = 0; i < step_arity(step); i++)
                keys[at] += mix(keys[step->operands[i]], role(step, i));
            uses[at] = 0;
        }
        for (int at = body->count - 1; at >= 0; at--)
            for (int i = 0; i < step_arity(&body->items[at]); i++)
                uses[body->items[at].operands[i]] +=
                    mix(keys[at] + uses[at], role(&body->items[at], i));
    }
    return keys;
}

typedef struct {
    Arena *arena;
    const Step *steps;
    const uint64_t *keys;
    int *places; /* by step: where it is in the new body, or NOT_YET */
    Body body;
} Sorter;

/* Steps that are placed come first, in their new order. Others go by their keys. */
static bool comes_first(const Sorter *s, int a, int b) {
    if (s->places[a] != NOT_YET || s->places[b] != NOT_YET)
        return (unsigned)s->places[a] <= (unsigned)s->places[b];
    return s->keys[a] <= s->keys[b];
}

static Step with_ordered_operands(const Sorter *s, int at) {
    Step step = s->steps[at];
    if (commutes(&step) && !comes_first(s, step.operands[0], step.operands[1])) {
        step.operands[0] = s->steps[at].operands[1];
        step.operands[1] = s->steps[at].operands[0];
    }
    return step;
}

/* Appends a step after all that it needs. */
static void place(Sorter *s, int root) {
    Indices pending = {0};
    PUSH(s->arena, pending, root);
    while (pending.count) {
        int at = pending.items[pending.count - 1], waiting = pending.count;
        Step step = with_ordered_operands(s, at);
        for (int i = step_arity(&step) - 1; i >= 0; i--) {
            if (s->places[step.operands[i]] == NOT_YET)
                PUSH(s->arena, pending, step.operands[i]);
            step.operands[i] = s->places[step.operands[i]];
        }
        pending.count -= pending.count == waiting;
        if (pending.count < waiting && s->places[at] == NOT_YET)
            s->places[at] = PUSH(s->arena, s->body, step);
    }
}

typedef struct {
    uint64_t key;
    int step;
} Store;

static int by_key(const void *left, const void *right) {
    const Store *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->step - b->step;
}

/* Stacks and their members take the order in which the body first reads them. */
static void order_matmuls(Arena *arena, const TileMap *old, TileMap *map) {
    int *stack_of = ARENA_NEW(arena, int, old->stacks.count); /* the new one, plus 1 */
    FOR_EACH (step, map->body) {
        if (step->kind != STEP_MATMUL)
            continue;
        const Stack *from = old->stacks.items;
        while (from->first_result + from->operands.count <= step->count.bound)
            from++;
        int *index = &stack_of[from - old->stacks.items];
        if (!*index) {
            *index = 1 + PUSH(arena, map->stacks,
                              (Stack){from->k, from->weights, .first_result = map->matmuls,
                                      .needs_range = from->needs_range});
            map->matmuls += from->operands.count;
        }
        Stack *to = &map->stacks.items[*index - 1];
        int operand = from->operands.items[step->count.bound - from->first_result];
        step->count = fixed(to->first_result + PUSH(arena, to->operands, operand));
    }
}

TileMap canonical_map(Arena *arena, const TileMap *map) {
    Sorter s = {arena, map->body.items, structural_keys(arena, &map->body),
                ARENA_NEW(arena, int, map->body.count)};
    LIST(Store) stores = {ARENA_NEW(arena, Store, map->body.count), .capacity = map->body.count};
    for (int at = 0; at < map->body.count; at++) {
        s.places[at] = NOT_YET;
        if (step_writes(&s.steps[at]))
            PUSH(arena, stores, (Store){s.keys[at], at});
    }
    qsort(stores.items, (size_t)stores.count, sizeof(Store), by_key);
    FOR_EACH (store, stores)
        place(&s, s.steps[store->step].operands[0]);
    FOR_EACH (store, stores)
        place(&s, store->step);
    TileMap result = {.body = s.body};
    order_matmuls(arena, map, &result);
    return result;
}
