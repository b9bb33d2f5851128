#include "fuse/cuda/bundles.h"

static int strip_of(const TileLayout *tile, int buffer) {
    return strip_length(tile->program->buffers.items[buffer].width, tile->halves->count);
}

static int64_t length_of(const Shelving *s, int buffer) {
    return (int64_t)s->rows / FRAGMENT_SHORT * strip_of(s->tile, buffer);
}

/* ---- Reservations ---- */

/* The warps agree on the scales before they store, and that is a barrier. */
int first_own_phase(const TileLayout *tile, int buffer) {
    const TileProgram *program = tile->program;
    const TileBuffer *own = &program->buffers.items[buffer];
    if (!maps_come_last(tile) || own->width > PANEL || own->last_phase == own->first_phase ||
        tile->halves->buffers[buffer].memory != IN_SHARED)
        return own->first_phase;
    const Task *last = &program->tasks.items[program->first_task[own->first_phase + 1] - 1];
    while (last->kind != TASK_MAP)
        last--;
    FOR_EACH (step, last->map.body)
        if (stores_halves(tile, step) && step->access.buffer == buffer)
            return own->first_phase + 1;
    return own->first_phase;
}

/* Those of a stack's operands that no shelf has yet get one together. */
static void shelve(Shelving *s, Indices buffers, int phase, int *last_shelved) {
    const TileBuffer *all = s->tile->program->buffers.items;
    Shelf shelf = {.first_phase = phase, .last_phase = phase};
    bool is_fresh = true;
    FOR_EACH (buffer, buffers) {
        bool stays = s->tile->halves->buffers[*buffer].memory == IN_SHARED;
        if (stays ? last_shelved[*buffer] : last_shelved[*buffer] == phase + 1)
            continue;
        last_shelved[*buffer] = phase + 1;
        PUSH(s->arena, shelf.buffers, *buffer);
        is_fresh &= !stays && all[*buffer].first_phase == phase - 1;
        if (stays) {
            shelf.first_phase = min_int(shelf.first_phase, first_own_phase(s->tile, *buffer));
            shelf.last_phase = max_int(shelf.last_phase, all[*buffer].last_phase);
        }
    }
    shelf.first_phase -= s->forwards && is_fresh;
    if (shelf.buffers.count)
        PUSH(s->arena, s->shelves, shelf);
}

/* Each word of it serves two rows of a fragment, and there is one for each warp. */
static int exchange_length(const TileLayout *tile, int rows) {
    int most = 0;
    FOR_EACH (task, tile->program->tasks) {
        int stores = 0;
        FOR_EACH (step, task->map.body)
            stores += stores_halves(tile, step);
        most = max_int(most, stores);
    }
    return (int)round_up((int64_t)most * rows / 2, WARP) * WARPGROUP;
}

Shelving reserve_halves(Arena *arena, TileLayout *tile, int rows, bool forwards) {
    const TileProgram *program = tile->program;
    HalvesLayout *halves = tile->halves;
    Shelving s = {arena, tile, rows, forwards};
    int *last_shelved = ARENA_NEW(arena, int, program->buffers.count); /* a phase, plus 1 */
    FOR_EACH (task, program->tasks) {
        FOR_EACH (stack, task->map.stacks)
            if (split_weights_of(tile, task, stack) != UNSET)
                shelve(&s, stack->operands, task->phase, last_shelved);
    }
    if (halves->weights && halves->runs_ahead) /* so that all that warps load ahead exists */
        halves->weights += (int64_t)halves->warps * weight_block_length(halves->count);
    halves->exchange.stride = exchange_length(tile, rows);
    PUSH(arena, s.reservations[IN_SHARED],
         (Reservation){0, program->phases - 1,
                       (int64_t)halves->warps / WARPGROUP * 2 * halves->exchange.stride,
                       &halves->exchange});
    FOR_EACH (shelf, s.shelves)
        PUSH(arena, s.reservations[IN_SHARED],
             (Reservation){shelf->first_phase, shelf->last_phase,
                           shelf->buffers.count * length_of(&s, *shelf->buffers.items),
                           &shelf->placed});
    for (int i = 0; i < program->buffers.count; i++) {
        const TileBuffer *buffer = &program->buffers.items[i];
        Placed *placed = &halves->buffers[i];
        placed->stride = strip_of(tile, i);
        if (placed->memory == IN_KEPT) {
            placed->offset = halves->kept;
            halves->kept += placed->stride;
        } else if (placed->memory == IN_SPILL ||
                   (placed->memory == IN_SHARED && !last_shelved[i])) {
            PUSH(arena, s.reservations[placed->memory],
                 (Reservation){first_own_phase(tile, i), buffer->last_phase, length_of(&s, i),
                               placed});
        }
    }
    for (int i = 0; i < program->buffers.count; i++)
        if (halves->buffers[i].memory == IN_KEPT)
            halves->buffers[i].stride = (int)halves->kept;
    return s;
}

/* ---- Bundles ---- */

/* The operands of a stack in the order of their places in shared memory. */
static Indices in_rising_order(Arena *arena, const Stack *stack, const int64_t *offsets) {
    Indices order = {0};
    for (int i = 0; i < stack->operands.count; i++) {
        int at = PUSH(arena, order, i);
        for (; at > 0 && offsets[stack->operands.items[order.items[at - 1]]] >
                             offsets[stack->operands.items[i]];
             at--)
            order.items[at] = order.items[at - 1];
        order.items[at] = i;
    }
    return order;
}

/* Operands that adjoin make a bundle, or several of equal size if they are too many. */
static void bundle_stack(const Shelving *s, const Task *task, const Stack *stack,
                         const int64_t *offsets) {
    TaskHalves *own = &s->tile->halves->tasks[task - s->tile->program->tasks.items];
    int64_t count = stack->operands.count, length = length_of(s, *stack->operands.items);
    int64_t most = ceil_div(count, ceil_div(count, WIDEST_BUNDLE / s->rows));
    Indices order = in_rising_order(s->arena, stack, offsets);
    Bundle *open = NULL;
    FOR_EACH (member, order) {
        int64_t offset = offsets[stack->operands.items[*member]];
        if (!open || open->members.count == most ||
            offset != open->offset + open->members.count * length) {
            int index = PUSH(s->arena, own->bundles,
                             (Bundle){(int)(stack - task->map.stacks.items), .offset = offset});
            open = &own->bundles.items[index];
        }
        PUSH(s->arena, open->members, *member);
    }
}

/* Notes where a shelf's buffers lie, from now on or during its one phase. */
static void settle_shelf(const Shelving *s, const Shelf *shelf, int64_t *offsets) {
    HalvesLayout *halves = s->tile->halves;
    int64_t offset = shelf->placed.offset;
    FOR_EACH (buffer, shelf->buffers) {
        offsets[*buffer] = offset;
        if (halves->buffers[*buffer].memory == IN_SHARED)
            halves->buffers[*buffer].offset = offset;
        else
            PUSH(s->arena, halves->fetches,
                 (Fetch){shelf->last_phase, *buffer, offset,
                         shelf->first_phase < shelf->last_phase});
        offset += length_of(s, *buffer);
    }
}

bool settle_halves(const Shelving *s) {
    const TileProgram *program = s->tile->program;
    FOR_EACH (reservation, s->reservations[IN_SHARED])
        if (reservation->placed->memory != IN_SHARED)
            return false;
    int64_t *offsets = ARENA_NEW(s->arena, int64_t, program->buffers.count);
    int settled = 0;
    FOR_EACH (task, program->tasks) {
        for (; settled < s->shelves.count; settled++) {
            const Shelf *shelf = &s->shelves.items[settled];
            bool stays = s->tile->halves->buffers[*shelf->buffers.items].memory == IN_SHARED;
            if (!stays && shelf->last_phase > task->phase)
                break;
            settle_shelf(s, shelf, offsets);
        }
        FOR_EACH (stack, task->map.stacks)
            if (split_weights_of(s->tile, task, stack) != UNSET)
                bundle_stack(s, task, stack, offsets);
    }
    return true;
}
