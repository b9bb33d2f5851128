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

/* The nodes that make up a buffer's life, and those above them. */
typedef struct {
    Period *nodes[4 * 32];
    int within, count; /* the former come first */
} Life;

static Life life_of(Period *tree, int leaves, const TileBuffer *buffer) {
    Life life = {0};
    int first = leaves + buffer->first_phase, last = leaves + buffer->last_phase;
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

typedef struct {
    const TileBuffer *buffer;
    Placed *placed;
    int64_t size;
} Claim;

/* Operands of matmuls first, then the widest, so that narrow buffers fill the gaps. */
static int by_priority(const void *left, const void *right) {
    const TileBuffer *a = ((const Claim *)left)->buffer, *b = ((const Claim *)right)->buffer;
    int a_hot = a->multiplied || a->summed, b_hot = b->multiplied || b->summed;
    if (a_hot != b_hot)
        return b_hot - a_hot;
    if (a->width != b->width)
        return b->width - a->width;
    return a->first_phase != b->first_phase ? a->first_phase - b->first_phase : (int)(a - b);
}

int64_t pack_tile_buffers(Arena *arena, TileLayout *tile, Memory memory, int rows, int64_t limit) {
    int count = 0, leaves = 1;
    Claim *claims = ARENA_NEW(arena, Claim, tile->program->buffers.count);
    for (int i = 0; i < tile->program->buffers.count; i++)
        if (tile->buffers[i].memory == memory)
            claims[count++] =
                (Claim){&tile->program->buffers.items[i], &tile->buffers[i],
                        (int64_t)padded_rows(rows, tile->program->buffers.items[i].directions) *
                            tile->buffers[i].stride};
    qsort(claims, (size_t)count, sizeof(Claim), by_priority);

    while (leaves < tile->program->phases)
        leaves *= 2;
    Period *tree = ARENA_NEW(arena, Period, count ? 2 * leaves : 0);
    int64_t used = 0;
    for (const Claim *own = claims; own < claims + count; own++) {
        Life life = life_of(tree, leaves, own->buffer);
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
