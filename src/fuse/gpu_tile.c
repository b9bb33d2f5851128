/* Lays a tile out in a GPU's shared memory: its slots, and the arrays that stay resident. */
#include "fuse/geometry.h"

enum { SMALL_RESIDENT = 1024 }; /* elements */

static int64_t slot_size(const Tile *tile, const Slot *slot) {
    return (int64_t)tile->tile_rows * slot->pitch;
}

/* Rows 8 banks apart let a warp load and store a patch without conflicts. */
static int slot_pitch(int width) { return width == 1 ? 1 : (int)round_up(width - 8, 16) + 8; }

/* Likewise rows 4 banks apart, of which a warp reads every second. */
static int weights_pitch(int length) {
    return length < PATCH_COLUMNS ? length : (int)round_up(length - 4, 16) + 4;
}

const Resident *find_resident(const Tile *tile, int buffer) {
    FOR_EACH (resident, tile->residents)
        if (resident->buffer == buffer)
            return resident;
    return NULL;
}

/* The access in a resident's padded rows; false if it does not keep within rows and columns. */
static bool repitch(const Touch *touch, const Resident *resident, Access *access) {
    *access = *touch->access;
    int64_t length = resident->length, column = access->offset.value % length;
    bool regular = !access->offset.varies;
    for (int axis = 0; axis < 2; axis++) {
        Extent *stride = &access->strides[axis];
        regular &= !stride->varies;
        if (stride->value % length == 0) {
            stride->value = stride->value / length * resident->pitch;
        } else {
            int64_t last = column + stride->value * (touch->extents[axis] - 1);
            regular &= last >= 0 && last < length && access->strides[1 - axis].value != 1;
        }
    }
    access->offset.value = access->offset.value / length * resident->pitch + column;
    return regular || resident->rows == 1;
}

/* Weights, and whatever else is the same for all rows. The first stage reads straight from memory
 * rather than wait for the copies. */
static bool could_be_resident(const Touch *touch) {
    return touch->access && !touch->writes && !touch->gathers && touch->stage > 0 &&
           (touch->extents[0] > 0 || extent_is(touch->access->strides[0], 0));
}

static void choose_residents(Planner *p, Region *region, int64_t limit) {
    Tile *tile = &region->tile;
    Touches touches = region_touches(p->arena, region);
    for (int large = 0; large < 2; large++) {
        FOR_EACH (touch, touches) {
            const Buffer *buffer = &p->plan->buffers.items[touch->buffer];
            if (!could_be_resident(touch) || buffer->count.varies ||
                find_resident(tile, touch->buffer) ||
                (buffer->count.value > SMALL_RESIDENT) != large || buffer->count.value > limit)
                continue;
            int count = (int)buffer->count.value, length = (int)buffer->row_length;
            Resident resident = {
                touch->buffer, 1, count, count, touch->stage, .offset = tile->chip_elements};
            if (length >= PATCH_COLUMNS && count > length) {
                resident.rows = count / length;
                resident.length = length;
                resident.pitch = weights_pitch(length);
            }
            int64_t end = round_up(resident.offset + (int64_t)resident.rows * resident.pitch, 4);
            if (end <= limit) {
                PUSH(p->arena, tile->residents, resident);
                tile->chip_elements = end;
            }
        }
    }
}

Tile gpu_tile_copy(Arena *arena, const Tile *scheduled, int rows) {
    Tile tile = {scheduled->rows, rows, scheduled->stages, scheduled->restaged,
                 .team = scheduled->team};
    FOR_EACH (slot, scheduled->slots) {
        int index = PUSH(arena, tile.slots, *slot);
        tile.slots.items[index].pitch = slot_pitch(slot->width);
    }
    FOR_EACH (task, scheduled->tasks)
        PUSH(arena, tile.tasks, *task);
    return tile;
}

int64_t gpu_chip_elements(const Planner *p, Occupancy occupancy) {
    const Target *target = &p->request->target;
    return min_int(target->shared_per_block,
                   target->shared_per_processor / occupancy.blocks - 1024) /
           element_bytes(p->plan);
}

bool gpu_tile_layout(Planner *p, Region *region, const Tile *scheduled, int rows, int team,
                     Occupancy occupancy, TileLayout *layout) {
    int64_t limit = gpu_chip_elements(p, occupancy);
    Region trial = *region;
    Tile *tile = &trial.tile;
    *tile = gpu_tile_copy(p->arena, scheduled, rows);
    tile->team = team;
    int64_t totals = 0;
    FOR_EACH (task, tile->tasks) {
        task->total_offset = totals;
        totals += task->kind == TASK_SUM ? round_up(task->width, 4) : 0;
    }
    int64_t slots = place_slots(p->arena, tile, false, limit - totals, slot_size);
    FOR_EACH (slot, tile->slots)
        if (slot->spilled && (slot->multiplied || slot->summed))
            return false;
    FOR_EACH (task, tile->tasks)
        task->total_offset += slots;
    tile->chip_elements = slots + totals;
    tile->spill_elements = place_slots(p->arena, tile, true, INT64_MAX, slot_size);
    choose_residents(p, &trial, limit);

    double copied = (double)(tile->chip_elements - slots - totals) * element_bytes(p->plan);
    layout->math = product_math(&p->request->target, p->request->mode, false);
    layout->cycles = gpu_tile_deal(p, tile, layout->math, occupancy);
    layout->start_cycles = 0.5 * copied * occupancy.blocks / BYTES_PER_CYCLE;
    layout->tile = *tile;
    return tile->chip_elements <= limit && (team == 1 || !tile->spill_elements);
}

void gpu_tile_adopt(Planner *p, Region *region, const TileLayout *layout) {
    Tile *tile = &region->tile;
    *tile = layout->tile;
    region->math = layout->math;
    region->shared_bytes = (int)tile->chip_elements * element_bytes(p->plan);
    Touches touches = region_touches(p->arena, region);
    FOR_EACH (touch, touches) {
        const Resident *resident =
            could_be_resident(touch) ? find_resident(tile, touch->buffer) : NULL;
        Access access;
        if (resident && repitch(touch, resident, &access)) {
            *touch->access = resident->rows == 1 ? *touch->access : access;
            touch->access->place = PLACE_RESIDENT;
            touch->access->index = (int)(resident - tile->residents.items);
        }
    }
}
