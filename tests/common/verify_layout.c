/* Every memory is checked alike: what lies in it stakes a claim to a range for some time. */
#include "common/verifier.h"
#include "fuse/cpu/tile_layout.h"
#include "fuse/cuda/bundles.h"
#include "fuse/cuda/by_warp.h"
#include "fuse/cuda/tile_layout.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    int64_t offset, size;
    int first, last; /* levels or phases */
} Claim;

typedef LIST(Claim) Claims;

static void stake(const Compiled *c, Claims *claims, Claim claim) {
    if (claim.size)
        PUSH(c->arena, *claims, claim);
}

static int by_offset_and_time(const void *left, const void *right) {
    const Claim *a = left, *b = right;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : a->first - b->first;
}

static jf_status check_claims(const Compiled *c, Claims claims, int64_t room, int64_t alignment) {
    Claim *all = claims.items;
    if (claims.count)
        qsort(all, (size_t)claims.count, sizeof *all, by_offset_and_time);
    int *next_offset = ARENA_NEW(c->arena, int, claims.count);
    for (int i = claims.count - 1; i >= 0; i--)
        next_offset[i] =
            i + 1 < claims.count && all[i + 1].offset == all[i].offset ? next_offset[i + 1] : i + 1;
    for (int i = 0; i < claims.count; i++) {
        int64_t end = all[i].offset + all[i].size;
        ENSURE(all[i].offset >= 0 && end <= room, "%s is out of bounds", all[i].name);
        ENSURE(all[i].offset % alignment == 0, "%s is not aligned", all[i].name);
        for (int j = i + 1; j < claims.count && all[j].offset < end;) {
            bool later = all[j].first > all[i].last;
            ENSURE(later || all[j].last < all[i].first, "%s overlaps %s while both are live",
                   all[i].name, all[j].name);
            j = later ? next_offset[j] : j + 1;
        }
    }
    return JF_OK;
}

/* ---- The workspace ---- */

static void extend_lives(Claim *by_buffer, Indices buffers, int level) {
    FOR_EACH (buffer, buffers) {
        by_buffer[*buffer].first = min_int(by_buffer[*buffer].first, level);
        by_buffer[*buffer].last = max_int(by_buffer[*buffer].last, level);
    }
}

static jf_status check_workspace(const Compiled *c) {
    const Partition *partition = c->plan->partition;
    const Layout *layout = c->plan->layout;
    int bytes = element_bytes(c->plan->source);
    Claims claims = {0};
    Claim *by_buffer = ARENA_NEW(c->arena, Claim, partition->buffers.count);
    for (int i = 0; i < partition->buffers.count; i++) {
        const Buffer *buffer = buffer_of(c, i);
        const BufferLayout *own = &layout->buffers[i];
        int64_t elements = buffer->reduce
                               ? value_of(c, own->partials) * value_of(c, own->partial_stride)
                               : value_of(c, buffer->count);
        by_buffer[i] = (Claim){buffer->name, value_of(c, own->offset_bytes),
                               elements * (buffer->is_integer ? 8 : bytes),
                               buffer->constants ? 0 : INT_MAX, buffer->constants ? INT_MAX : -1};
    }
    for (int i = 0; i < partition->regions.count; i++) {
        const Region *region = region_at(c->plan, i);
        const RegionLayout *own = &layout->regions[i];
        extend_lives(by_buffer, region->reads, region->level);
        extend_lives(by_buffer, region->writes, region->level);
        if (region->kind == REGION_TILE)
            stake(c, &claims,
                  (Claim){"a spill", value_of(c, own->spill_bytes),
                          value_of(c, own->blocks) * own->tile->spill * bytes, region->level,
                          region->level});
        const HalvesLayout *halves = region->kind == REGION_TILE ? own->tile->halves : NULL;
        if (!halves)
            continue;
        int64_t rows = round_up(value_of(c, region->tile->rows), knob_of(c->plan, i, KNOB_ROWS));
        stake(c, &claims,
              (Claim){"split weights", value_of(c, own->weights_bytes), halves->weights * bytes,
                      region->level, region->level});
        stake(c, &claims,
              (Claim){"kept halves", value_of(c, own->kept_bytes),
                      rows / FRAGMENT_SHORT * halves->kept * bytes, region->level, region->level});
    }
    for (int i = 0; i < partition->buffers.count; i++)
        if (buffer_of(c, i)->variable == IN_WORKSPACE && by_buffer[i].last >= 0)
            stake(c, &claims, by_buffer[i]);
    return check_claims(c, claims, value_of(c, layout->workspace_bytes), WORKSPACE_ALIGNMENT);
}

/* ---- A block's memory ---- */

/* A set of registers may be taken over in the very phase that last reads it. */
static jf_status stake_tile_buffers(const Compiled *c, const TileLayout *tile, int rows,
                                    Claims *by_memory) {
    const TileBuffer *buffers = tile->program->buffers.items;
    for (int i = 0; i < tile->program->buffers.count; i++) {
        Placed placed = tile->buffers[i];
        Claim claim = {buffers[i].name, placed.offset,
                       (int64_t)padded_rows(rows, buffers[i].directions) * placed.stride,
                       buffers[i].first_phase, buffers[i].last_phase};
        ENSURE(placed.stride >= buffers[i].width, "the stride of %s is too short", claim.name);
        if (placed.memory == IN_REGISTERS) {
            ENSURE(is_index(placed.offset, tile->program->buffers.count) &&
                       buffers[placed.offset].width == buffers[i].width,
                   "%s has the registers of another width", claim.name);
            claim.size = 1;
            claim.last = max_int(claim.first, claim.last - 1);
        }
        stake(c, &by_memory[placed.memory], claim);
    }
    return JF_OK;
}

static int64_t halves_size(const TileLayout *tile, int buffer, int rows) {
    return (int64_t)rows / FRAGMENT_SHORT *
           strip_length(tile->program->buffers.items[buffer].width, tile->halves->count);
}

/* Whether a buffer's halves are at that place in shared memory during a phase. */
static bool lies_at(const HalvesLayout *halves, int buffer, int phase, int64_t offset) {
    bool found =
        halves->buffers[buffer].memory == IN_SHARED && halves->buffers[buffer].offset == offset;
    FOR_EACH (fetch, halves->fetches)
        found |= fetch->buffer == buffer && fetch->phase == phase && fetch->offset == offset;
    return found;
}

static jf_status check_bundles(const TileLayout *tile, const Task *task, int rows) {
    const TaskHalves *own = &tile->halves->tasks[task - tile->program->tasks.items];
    FOR_EACH (stack, task->map.stacks) {
        int bundled = 0;
        FOR_EACH (bundle, own->bundles) {
            for (int i = 0;
                 &task->map.stacks.items[bundle->stack] == stack && i < bundle->members.count;
                 i++, bundled++) {
                int buffer = stack->operands.items[bundle->members.items[i]];
                ENSURE(lies_at(tile->halves, buffer, task->phase,
                               bundle->offset + i * halves_size(tile, buffer, rows)),
                       "the members of a bundle do not lie side by side");
            }
        }
        bool is_split = split_weights_of(tile, task, stack) != UNSET;
        ENSURE(bundled == is_split * stack->operands.count, "an operand is in no bundle");
        FOR_EACH (operand, stack->operands)
            ENSURE(is_split || tile->buffers[*operand].memory != NOWHERE,
                   "a plain operand is nowhere");
    }
    return JF_OK;
}

static jf_status stake_halves(const Compiled *c, const TileLayout *tile, int rows, int threads,
                              Claims *by_memory) {
    const HalvesLayout *halves = tile->halves;
    for (int i = 0; i < tile->program->buffers.count; i++) {
        const TileBuffer *buffer = &tile->program->buffers.items[i];
        Placed placed = halves->buffers[i];
        ENSURE(placed.memory != NOWHERE || tile->buffers[i].memory != NOWHERE, "%s is nowhere",
               buffer->name);
        stake(c, &by_memory[placed.memory],
              placed.memory == IN_KEPT
                  ? (Claim){buffer->name, placed.offset, halves_size(tile, i, FRAGMENT_SHORT)}
                  : (Claim){buffer->name, placed.offset, halves_size(tile, i, rows),
                            first_own_phase(tile, i), buffer->last_phase});
    }
    FOR_EACH (fetch, halves->fetches)
        stake(c, &by_memory[IN_SHARED],
              (Claim){"a fetched operand", fetch->offset, halves_size(tile, fetch->buffer, rows),
                      fetch->phase - fetch->is_forwarded, fetch->phase});
    stake(c, &by_memory[IN_SHARED],
          (Claim){"the exchange of scales", halves->exchange.offset,
                  (int64_t)threads / WARP / WARPGROUP * 2 * halves->exchange.stride, 0, INT_MAX});
    FOR_EACH (task, tile->program->tasks)
        TRY(check_bundles(tile, task, rows));
    return check_claims(c, by_memory[IN_KEPT], halves->kept, 1);
}

static void stake_totals(const Compiled *c, const TileLayout *tile, Claims *by_memory) {
    const Source *source = c->plan->source;
    for (int i = 0; i < tile->program->tasks.count; i++) {
        const Task *task = &tile->program->tasks.items[i];
        Placed totals = tile->tasks[i].totals;
        int64_t size = is_gpu(&source->target)
                           ? running_totals(task) * round_up(task->width, 4)
                           : total_vectors(task, vector_lanes(source)) * vector_lanes(source);
        stake(c, &by_memory[totals.memory], (Claim){"a total", totals.offset, size, 0, INT_MAX});
    }
}

static jf_status stake_residents(const Compiled *c, const TileLayout *tile, Claims *shared) {
    FOR_EACH (resident, tile->residents) {
        const char *name = buffer_of(c, resident->buffer)->name;
        ENSURE(resident->stride >= resident->length, "the stride of the copy of %s is too short",
               name);
        int64_t size = (int64_t)resident->rows * resident->stride;
        stake(c, shared, (Claim){name, resident->offset, size, 0, INT_MAX});
    }
    return JF_OK;
}

static jf_status check_tile(const Compiled *c, int region, int threads) {
    const Source *source = c->plan->source;
    const RegionLayout *own = &c->plan->layout->regions[region];
    const TileLayout *tile = own->tile;
    bool by_warp = knob_of(c->plan, region, KNOB_STRATEGY) == BY_WARP;
    int bytes = element_bytes(source);
    int vector = (is_gpu(&source->target) ? VECTOR_ALIGNMENT : source->target.vector_bytes) / bytes;
    ENSURE(tile->program == program_at(c->plan, region), "it is the layout of another program");
    ENSURE(tile->shared * bytes <= own->shared_bytes, "it uses more shared memory than it has");

    Claims claims[NOWHERE + 1] = {0}, *shared = &claims[IN_SHARED];
    TRY(stake_tile_buffers(c, tile, by_warp ? WARP_ROWS : knob_of(c->plan, region, KNOB_ROWS),
                           claims));
    if (by_warp) {
        TRY(check_claims(c, *shared, tile->warp_shared, vector));
        int64_t size = tile->warp_shared * threads / WARP;
        *shared = (Claims){0};
        stake(c, shared, (Claim){"the warps' memory", tile->shared - size, size, 0, INT_MAX});
    } else if (!is_gpu(&source->target)) {
        stake(c, shared,
              (Claim){"the staging area", tile->staging_offset, tile->shared - tile->staging_offset,
                      0, INT_MAX});
    }
    if (tile->halves)
        TRY(stake_halves(c, tile, knob_of(c->plan, region, KNOB_ROWS), threads, claims));
    stake_totals(c, tile, claims);
    TRY(stake_residents(c, tile, shared));
    TRY(check_claims(c, *shared, tile->shared, vector));
    TRY(check_claims(c, claims[IN_SPILL], tile->spill, vector));
    return check_claims(c, claims[IN_REGISTERS], tile->program->buffers.count, 1);
}

/* A GPU has two copies of both operands: one is multiplied while the other is filled. */
static jf_status check_gpu_matmul(const Compiled *c, int region) {
    const RegionLayout *own = &c->plan->layout->regions[region];
    const MatmulLayout *matmul = own->matmul;
    const int *of = c->plan->schedule->regions[region].of;
    int bytes = element_bytes(c->plan->source);
    ENSURE(matmul->left.stride >= of[KNOB_K] && matmul->right.stride >= of[KNOB_COLUMNS],
           "the stride of an operand is too short");
    Claims claims = {0};
    for (int copy = 0; copy < 2; copy++) {
        stake(c, &claims,
              (Claim){"the left operand", matmul->left.offset + copy * matmul->copy_stride,
                      (int64_t)of[KNOB_ROWS] * matmul->left.stride});
        stake(c, &claims,
              (Claim){"the right operand", matmul->right.offset + copy * matmul->copy_stride,
                      (int64_t)of[KNOB_K] * matmul->right.stride});
    }
    return check_claims(c, claims, own->shared_bytes / bytes, VECTOR_ALIGNMENT / bytes);
}

/* ---- Blocks ---- */

static bool is_summed_later(const Compiled *c, int region, int buffer) {
    const TileLayout *tile = region_at(c->plan, region)->kind == REGION_TILE
                                 ? c->plan->layout->regions[region].tile
                                 : NULL;
    for (int i = 0; tile && i < tile->program->tasks.count; i++)
        if (is_deferred(tile, i) && tile->program->tasks.items[i].sum.partials == buffer)
            return true;
    return false;
}

static jf_status check_partials(const Compiled *c, int index) {
    const Region *region = region_at(c->plan, index);
    const Layout *layout = c->plan->layout;
    int64_t team = max_int(knob_of(c->plan, index, KNOB_TEAM), 1);
    int64_t writers = region->kind == REGION_TILE || region->nest->sums_rows
                          ? value_of(c, layout->regions[index].blocks)
                          : region->nest->splits;
    FOR_EACH (written, region->writes) {
        const Buffer *buffer = buffer_of(c, *written);
        const BufferLayout *own = &layout->buffers[*written];
        ENSURE(!buffer->reduce || (value_of(c, own->partials) *
                                           (buffer->is_by_group ? region->tile->groups : team) ==
                                       (is_summed_later(c, index, *written)
                                            ? layout->regions[index].tile->halves->splits
                                            : writers) &&
                                   value_of(c, own->partial_stride) >= value_of(c, buffer->count)),
               "%s has no partial sum for each that writes one", buffer->name);
    }
    return JF_OK;
}

static jf_status check_region(const Compiled *c, int region, const LaunchLayout *kernel) {
    const RegionLayout *own = &c->plan->layout->regions[region];
    RegionKind kind = region_at(c->plan, region)->kind;
    int64_t first = value_of(c, own->first_block), blocks = value_of(c, own->blocks);
    ENSURE(first >= 0 && blocks > 0 && first + blocks <= value_of(c, kernel->blocks),
           "its blocks are not launched");
    ENSURE(own->shared_bytes <= kernel->shared_bytes, "its kernel has too little shared memory");
    TRY(check_partials(c, region));
    if (kind == REGION_MATMUL && is_gpu(&c->plan->source->target))
        return check_gpu_matmul(c, region);
    return kind == REGION_TILE ? check_tile(c, region, kernel->threads) : JF_OK;
}

jf_status layout_verify(const Compiled *c) {
    const Target *target = &c->plan->source->target;
    int kernels = 0;
    FOR_EACH (launch, c->plan->layout->launches) {
        KernelSpan span = c->plan->partition->kernels.items[launch->kernel];
        ENSURE(!is_gpu(target) || launch->shared_bytes <= target->shared_per_block,
               "kernel %d has more shared memory than the GPU", launch->kernel);
        ENSURE(launch->kernel == kernels - (launch->kind == LAUNCH_GRADIENTS),
               "a launch is out of order");
        kernels += launch->kind == LAUNCH_REGIONS;
        for (int i = span.first; launch->kind == LAUNCH_REGIONS && i < span.end; i++)
            TRY_IN("region", i, check_region(c, i, launch));
    }
    ENSURE(kernels == c->plan->partition->kernels.count, "a kernel is not launched");
    return check_workspace(c);
}
