#include "fuse/cuda/tile_layout.h"

#include "fuse/cuda/bundles.h"
#include "fuse/cuda/by_warp.h"
#include "fuse/cuda/launches.h"
#include "fuse/cuda/traffic.h"
#include "fuse/cuda/warp_tiles.h"

enum { SMALL_RESIDENT = 1024, VECTOR = 4, LINE = 32 }; /* elements */

/* Rows 8 banks apart let a warp load and store a fragment without conflicts. */
static int buffer_stride(int width) { return width == 1 ? 1 : (int)round_up(width - 8, 16) + 8; }

/* Likewise rows 4 banks apart, of which a warp reads every second. */
static int weights_stride(int length) { return (int)round_up(length - 4, 16) + 4; }

bool fits_f16(const TileProgram *program) {
    FOR_EACH (task, program->tasks)
        FOR_EACH (stack, task->map.stacks)
            if (stack->needs_range)
                return false;
    return true;
}

/* ---- Tile buffers and totals ---- */

static bool is_hot(const TileBuffer *buffer) { return buffer->multiplied || buffer->summed; }

static int64_t place_buffers(Trial *trial, int64_t limit, bool forwards) {
    TileLayout *tile = trial->layout;
    const TileBuffer *buffers = trial->program->buffers.items;
    int rows = trial->choices.of[KNOB_ROWS], count = trial->program->buffers.count;
    Shelving halves =
        tile->halves ? reserve_halves(trial->arena, tile, rows, forwards) : (Shelving){0};
    int64_t used = pack_tile_buffers(trial->arena, tile, IN_SHARED, rows, limit,
                                     halves.reservations[IN_SHARED]);
    bool spills = false;
    for (int i = 0; i < count; i++)
        spills |= tile->buffers[i].memory == IN_SPILL;
    if (spills && trial->choices.of[KNOB_UNIFORM]) {
        for (int i = 0; i < count; i++)
            if (tile->buffers[i].memory == IN_SHARED && !is_hot(&buffers[i]) &&
                buffers[i].width > NARROW)
                tile->buffers[i].memory = IN_SPILL;
        used = pack_tile_buffers(trial->arena, tile, IN_SHARED, rows, limit,
                                 halves.reservations[IN_SHARED]);
    }
    trial->runs = trial->sound = !tile->halves || settle_halves(&halves);
    bool by_layer = trial->choices.of[KNOB_STRATEGY] == BY_LAYER;
    for (int i = 0; i < count; i++)
        trial->sound &= tile->buffers[i].memory != IN_SPILL || by_layer ||
                        (!is_hot(&buffers[i]) && trial->choices.of[KNOB_TEAM] == 1);
    tile->spill = round_up(pack_tile_buffers(trial->arena, tile, IN_SPILL, rows, INT64_MAX,
                                             halves.reservations[IN_SPILL]),
                           VECTOR);
    return round_up(used, VECTOR);
}

/* Returns where they end. */
static int64_t place_totals(TileLayout *tile, Memory memory, int64_t offset) {
    for (int i = 0; i < tile->program->tasks.count; i++) {
        const Task *task = &tile->program->tasks.items[i];
        if (!running_totals(task))
            continue;
        tile->tasks[i].totals = (Placed){memory, (int)round_up(task->width, VECTOR), offset};
        offset += (int64_t)running_totals(task) * tile->tasks[i].totals.stride;
    }
    return offset;
}

/* ---- Residents ---- */

static bool is_split(const TileLayout *tile, const SharedRead *read) {
    const TileProgram *program = tile->program;
    for (int i = program->first_task[read->phase];
         tile->halves && i < program->first_task[read->phase + 1]; i++)
        FOR_EACH (stack, program->tasks.items[i].map.stacks)
            if (&stack->weights == read->access)
                return split_weights_of(tile, &program->tasks.items[i], stack) != UNSET;
    return false;
}

/* The elements that a block would copy: all, or its group's share. 0 if it cannot. */
static int64_t resident_count(const Trial *trial, const SharedRead *read) {
    const Buffer *buffer = &trial->plan->partition->buffers.items[read->access->buffer];
    Extent share = read->access->strides[GROUP_AXIS];
    if (read->phase == 0 || varies(buffer->count) || varies(share) ||
        varies(read->access->offset) || is_split(trial->layout, read))
        return 0;
    if (share.bound == 0)
        return buffer->count.bound;
    bool is_even = share.bound * trial->program->groups == buffer->count.bound &&
                   share.bound % buffer->row_length.bound == 0;
    return is_even ? share.bound : 0;
}

static Resident shape_resident(const Buffer *buffer, const SharedRead *read, int count) {
    int length = (int)buffer->row_length.bound;
    bool padded = length >= FRAGMENT_LONG && count > length;
    return padded ? (Resident){read->access->buffer, count / length, length, weights_stride(length),
                               read->phase}
                  : (Resident){read->access->buffer, 1, count, count, read->phase};
}

/* Copies all arrays of `count` elements or none, so that equal layers can share their code. The
 * first phase reads straight from memory rather than wait for the copies. */
static void copy_arrays(Trial *trial, int64_t count, int64_t limit) {
    TileLayout *tile = trial->layout, before = *tile;
    Table seen = {0};
    FOR_EACH (read, trial->program->shared_reads) {
        int index = read->access->buffer;
        const Buffer *buffer = &trial->plan->partition->buffers.items[index];
        if (resident_count(trial, read) != count ||
            table_get(&seen, &index, sizeof index) != TABLE_MISSING)
            continue;
        table_set(trial->arena, &seen, &index, sizeof index, 0);
        Resident resident = shape_resident(buffer, read, (int)count);
        resident.group_stride = read->access->strides[GROUP_AXIS].bound;
        resident.first_phase = count > SMALL_RESIDENT ? resident.first_phase : 1;
        resident.offset = tile->shared;
        PUSH(trial->arena, tile->residents, resident);
        tile->shared = round_up(resident.offset + (int64_t)resident.rows * resident.stride, VECTOR);
        if (tile->shared > limit) {
            *tile = before;
            return;
        }
    }
}

static void choose_residents(Trial *trial, bool large, int64_t limit) {
    Table seen = {0};
    FOR_EACH (read, trial->program->shared_reads) {
        int64_t count = resident_count(trial, read);
        if (!count || (count > SMALL_RESIDENT) != large || count > limit - trial->layout->shared ||
            table_get(&seen, &count, sizeof count) != TABLE_MISSING)
            continue;
        table_set(trial->arena, &seen, &count, sizeof count, 0);
        copy_arrays(trial, count, limit);
    }
}

bool resident_access(const TileLayout *tile, const SharedRead *read, Access *access) {
    const Resident *resident = read->phase ? find_resident(tile, read->access->buffer) : NULL;
    *access = *read->access;
    if (!resident || !extent_is(access->strides[GROUP_AXIS], resident->group_stride))
        return false;
    access->strides[GROUP_AXIS] = fixed(0);
    if (resident->rows == 1)
        return true;
    int64_t length = resident->length, column = access->offset.bound % length;
    bool regular = !varies(access->offset);
    for (int axis = 0; axis < 2; axis++) {
        Extent *stride = &access->strides[axis];
        regular &= !varies(*stride);
        if (stride->bound % length == 0) {
            stride->bound = stride->bound / length * resident->stride;
        } else {
            int64_t last = column + stride->bound * (read->extents[axis] - 1);
            regular &=
                last >= 0 && last < length && read->access->strides[1 - axis].bound % length == 0;
        }
    }
    access->offset.bound = access->offset.bound / length * resident->stride + column;
    if (!regular)
        *access = *read->access;
    return regular;
}

static void lay_out_by_block(Trial *trial, bool forwards) {
    const Source *source = trial->plan->source;
    TileLayout *tile = trial->layout;
    int64_t limit = shared_elements(source, trial->occupancy) / VECTOR * VECTOR;
    int64_t totals = place_totals(tile, IN_SHARED, 0);
    bool totals_fit = totals <= limit / 4;
    tile->shared = place_buffers(trial, limit - (totals_fit ? totals : 0), forwards);
    if (!trial->runs)
        return;
    int64_t *end = totals_fit ? &tile->shared : &tile->spill;
    *end = place_totals(tile, totals_fit ? IN_SHARED : IN_SPILL, *end);

    tile->spill = round_up(tile->spill, tile->halves ? LINE : 1);

    int64_t before_residents = tile->shared;
    choose_residents(trial, false, limit);
    choose_residents(trial, true, limit);
    for (int i = 0; i < tile->residents.count; i++)
        table_set(trial->arena, &tile->resident_index, &tile->residents.items[i].buffer,
                  sizeof(int), i);
    double copied = (double)(tile->shared - before_residents) * element_bytes(source);
    trial->cycles = deal_warp_tiles(source, tile, &trial->choices, trial->occupancy);
    trial->cycles += traffic_cycles(source, tile, &trial->choices, trial->occupancy);
    tile->adds_in_cache = partials_stay_in_cache(source, tile, trial->choices.of[KNOB_TEAM]) &&
                          source->target.sm >= 90 && source->mode.dtype == JF_F32;
    trial->start_cycles =
        cuda_costs()->residents * copied * trial->occupancy.blocks / BYTES_PER_CYCLE;
}

/* Halves need whole warpgroups, and strips that pair up or stand alone. */
static bool may_have_halves(const Trial *trial) {
    int rows = trial->choices.of[KNOB_ROWS];
    return trial->program->groups == 1 && trial->program->directions == 1 &&
           trial->choices.of[KNOB_TEAM] == 1 && rows <= WIDEST_BUNDLE &&
           (rows == FRAGMENT_SHORT || rows % (2 * FRAGMENT_SHORT) == 0);
}

static void lay_out_with_halves(Trial *trial, bool forwards) {
    TileLayout *tile = trial->layout;
    const int *of = trial->choices.of;
    if (!may_have_halves(trial))
        return;
    choose_halves(trial->arena, tile, instruction_traits[of[KNOB_INSTRUCTION]].halves,
                  of[KNOB_STRATEGY], trial->occupancy);
    lay_out_by_block(trial, forwards);
    HalvesLayout *halves = tile->halves;
    if (!halves || !trial->runs)
        return;
    /* mma.sync holds both operands in registers, which spill where a thread has few. */
    trial->sound &=
        instruction_traits[trial->choices.of[KNOB_INSTRUCTION]].is_wgmma || halves->runs_ahead;
    trial->sound &= ceil_div(trial->program->rows.bound, FRAGMENT_SHORT) * halves->kept <=
                    most_kept_elements(trial->plan->source);
    trial->start_cycles += cuda_costs()->launch * ((halves->weights > 0) + (halves->kept > 0));
    trial->cycles += plan_gradients(trial->plan->source, tile, of[KNOB_INSTRUCTION]) *
                     of[KNOB_ROWS] * trial->occupancy.blocks;
}

static void start_layout(Trial *trial) {
    const TileProgram *program = trial->program;
    TileLayout *tile = trial->layout = ARENA_NEW(trial->arena, TileLayout, 1);
    tile->program = program;
    tile->buffers = ARENA_NEW(trial->arena, Placed, program->buffers.count);
    tile->tasks = ARENA_NEW(trial->arena, TaskLayout, program->tasks.count);
    for (int i = 0; i < program->buffers.count; i++)
        tile->buffers[i].stride = buffer_stride(program->buffers.items[i].width);
}

void lay_out_tile(Trial *trial) {
    Strategy strategy = trial->choices.of[KNOB_STRATEGY];
    start_layout(trial);
    if (strategy != BY_WARP) {
        if (!instruction_traits[trial->choices.of[KNOB_INSTRUCTION]].has_scales) {
            if (strategy == BY_BLOCK)
                lay_out_by_block(trial, false);
            return;
        }
        lay_out_with_halves(trial, true);
        if (!trial->runs && strategy == BY_LAYER) {
            start_layout(trial);
            lay_out_with_halves(trial, false);
        }
        return;
    }
    TileLayout *tile = trial->layout;
    WarpEstimate estimate = lay_out_by_warp(trial->arena, trial->plan->source, tile,
                                            trial->choices.of[KNOB_INSTRUCTION], trial->occupancy);
    trial->runs = estimate.runs;
    trial->sound = estimate.runs && estimate.fits_registers;
    trial->cycles = estimate.cycles;
    trial->start_cycles = estimate.start_cycles;
}
