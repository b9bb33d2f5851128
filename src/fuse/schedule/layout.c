#include "fuse/schedule/layout.h"

#include <stdlib.h>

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
    int count = 0, placed = 0;
    Claim *claims = ARENA_NEW(arena, Claim, tile->program->buffers.count);
    for (int i = 0; i < tile->program->buffers.count; i++)
        if (tile->buffers[i].memory == memory)
            claims[count++] = (Claim){&tile->program->buffers.items[i], &tile->buffers[i],
                                      (int64_t)rows * tile->buffers[i].stride};
    qsort(claims, (size_t)count, sizeof(Claim), by_priority);

    /* First fit. The claims that are placed move to the front, in the order of their offsets. */
    int64_t used = 0;
    for (int i = 0; i < count; i++) {
        Claim own = claims[i];
        int64_t offset = 0;
        for (const Claim *other = claims; other < claims + placed; other++)
            if (other->buffer->first_phase <= own.buffer->last_phase &&
                own.buffer->first_phase <= other->buffer->last_phase &&
                other->placed->offset < offset + own.size)
                offset = max64(offset, other->placed->offset + other->size);
        if (offset + own.size > limit) {
            own.placed->memory = IN_SPILL;
            continue;
        }
        own.placed->offset = offset;
        used = max64(used, offset + own.size);
        int at = placed++;
        for (; at > 0 && claims[at - 1].placed->offset > offset; at--)
            claims[at] = claims[at - 1];
        claims[at] = own;
    }
    return used;
}
