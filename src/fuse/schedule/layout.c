#include "fuse/schedule/layout.h"

#include <stdlib.h>
#include <string.h>

/* ---- Which memory is taken when ---- */

typedef struct {
    int64_t start, end;
} Interval;

typedef LIST(Interval) Intervals; /* in order, and none touches another */

/* A node of a segment tree over the phases: what is taken in all of its phases, and in any. */
typedef struct {
    Intervals always, ever;
} Period;

static void take(Arena *arena, Intervals *taken, Interval own) {
    int first = 0;
    while (first < taken->count && taken->items[first].end < own.start)
        first++;
    int end = first, count = taken->count;
    for (; end < count && taken->items[end].start <= own.end; end++)
        own = (Interval){min64(own.start, taken->items[end].start),
                         max64(own.end, taken->items[end].end)};
    if (end == first)
        PUSH(arena, *taken, own);
    memmove(taken->items + first + 1, taken->items + end, (size_t)(count - end) * sizeof own);
    taken->items[first] = own;
    taken->count = count + 1 - (end - first);
}

/* The nodes that make up a reservation's life, and those above them. */
typedef struct {
    Period *nodes[4 * 32];
    int within, count; /* the former come first */
} Life;

static Life life_of(Period *tree, int leaves, const Reservation *reservation) {
    Life life = {0};
    int first = leaves + reservation->first_phase, last = leaves + reservation->last_phase;
    for (int low = first, end = last + 1; low < end; low /= 2, end /= 2) {
        if (low % 2)
            life.nodes[life.count++] = &tree[low++];
        if (end % 2)
            life.nodes[life.count++] = &tree[--end];
    }
    life.within = life.count;
    while ((last /= 2) > 0) {
        life.nodes[life.count++] = &tree[last];
        if ((first /= 2) != last)
            life.nodes[life.count++] = &tree[first];
    }
    return life;
}

static int64_t first_fit(const Life *life, int64_t size) {
    int64_t offset = 0;
    for (int64_t before = -1; offset != before;) {
        before = offset;
        for (int i = 0; i < life->count; i++)
            FOR_EACH (taken, i < life->within ? life->nodes[i]->ever : life->nodes[i]->always)
                offset = taken->start < offset + size ? max64(offset, taken->end) : offset;
    }
    return offset;
}

/* ---- Packing ---- */

/* Operands of matmuls first, then the widest, so that narrow buffers fill the gaps. */
static int by_priority(const void *left, const void *right) {
    const TileBuffer *a = *(const TileBuffer *const *)left, *b = *(const TileBuffer *const *)right;
    int a_hot = a->multiplied || a->summed, b_hot = b->multiplied || b->summed;
    if (a_hot != b_hot)
        return b_hot - a_hot;
    if (a->width != b->width)
        return b->width - a->width;
    return a->first_phase != b->first_phase ? a->first_phase - b->first_phase : (int)(a - b);
}

static void reserve_tile_buffers(Arena *arena, TileLayout *tile, Memory memory, int rows,
                                 Reservations *reservations) {
    const TileBuffer *all = tile->program->buffers.items;
    LIST(const TileBuffer *) buffers = {0};
    for (int i = 0; i < tile->program->buffers.count; i++)
        if (tile->buffers[i].memory == memory)
            PUSH(arena, buffers, &all[i]);
    if (buffers.count)
        qsort((void *)buffers.items, (size_t)buffers.count, sizeof *buffers.items, by_priority);
    for (int i = 0; i < buffers.count; i++) {
        const TileBuffer *own = buffers.items[i];
        Placed *placed = &tile->buffers[own - all];
        PUSH(arena, *reservations,
             (Reservation){own->first_phase, own->last_phase,
                           (int64_t)padded_rows(rows, own->directions) * placed->stride, placed});
    }
}

int64_t pack_tile_buffers(Arena *arena, TileLayout *tile, Memory memory, int rows, int64_t limit,
                          Reservations first) {
    Reservations reservations = {0};
    FOR_EACH (reservation, first)
        PUSH(arena, reservations, *reservation);
    reserve_tile_buffers(arena, tile, memory, rows, &reservations);
    int leaves = 1;
    while (leaves < tile->program->phases)
        leaves *= 2;
    Period *tree = ARENA_NEW(arena, Period, reservations.count ? 2 * leaves : 0);
    int64_t used = 0;
    FOR_EACH (own, reservations) {
        Life life = life_of(tree, leaves, own);
        int64_t offset = first_fit(&life, own->size), end = offset + own->size;
        if (end > limit) {
            own->placed->memory = IN_SPILL;
            continue;
        }
        own->placed->offset = offset;
        used = max64(used, end);
        for (int i = 0; i < life.count; i++) {
            take(arena, &life.nodes[i]->ever, (Interval){offset, end});
            if (i < life.within)
                take(arena, &life.nodes[i]->always, (Interval){offset, end});
        }
    }
    return used;
}

int64_t block_partials(const TileLayout *tile) {
    int64_t elements = 0;
    for (int i = 0; i < tile->program->tasks.count; i++) {
        const Task *task = &tile->program->tasks.items[i];
        if (task->kind == TASK_OUTER && !is_deferred(tile, i))
            elements += (int64_t)task->sum.height * task->width;
    }
    return elements;
}
