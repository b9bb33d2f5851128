/* CUDA for tiles that run by block: the loop over tiles, its phases, and what is fetched ahead. */
#include "codegen/cuda/block_tasks.h"
#include "codegen/cuda/halves.h"
#include "codegen/cuda/tile_body.h"
#include "codegen/repeats.h"
#include "codegen/tiles.h"

#include <inttypes.h>

enum { MOST_PREFETCHED = 256 }; /* elements, which one warp can ask for at once */

typedef struct {
    TileWriter w;
    int rows, team;
    bool loops;                    /* over tiles */
    LIST(const Resident *) copies; /* that are being written */
} BlockWriter;

/* ---- Copies to shared memory ---- */

static void emit_copy(void *context, int piece) {
    const BlockWriter *b = context;
    Emitter *e = b->w.e;
    const Resident *resident = b->copies.items[piece];
    const Buffer *buffer = buffer_at(e, resident->buffer);
    int vector = VECTOR_ALIGNMENT / element_bytes(e->plan->source);
    if (resident->length % vector ||
        (e->plan->source->mode.unaligned && buffer->variable != IN_WORKSPACE))
        vector = 1;
    const char *offset = emit_count(e, fixed(resident->offset), "offset");
    text_line(&e->code, "copy_to_shared<%d, %d, %d, %d, %d>(shared + %s, %s);", resident->rows,
              resident->length, resident->stride, vector, b->w.warps, offset,
              emit_address(e, emit_buffer(e, resident->buffer),
                           &(Access){.strides[GROUP_AXIS] = fixed(resident->group_stride)}, NULL,
                           0));
}

/* Emits the copies of the arrays that are due in a phase. */
static void emit_copies(BlockWriter *b, int phase, const char *condition) {
    Emitter *e = b->w.e;
    b->copies.count = 0;
    FOR_EACH (resident, b->w.tile->residents)
        if (resident->first_phase == phase)
            PUSH(e->arena, b->copies, resident);
    if (!b->copies.count)
        return;
    text_line(&e->code, "if (first_tile%s) {", condition);
    emit_repeats(e, (Repeats){emit_copy, b, "copy"}, b->copies.count, IN_ANY_ORDER);
    text_line(&e->code, "}");
}

/* During its first tile a block starts each copy two phases before it is due. All at once, they
 * would hold up phase 0. They differ from layer to layer, so they stand outside any repeat. */
static void start_copies(BlockWriter *b, int phase) {
    Emitter *e = b->w.e;
    Loop *loop = e->loop;
    e->loop = NULL;
    for (int due = phase ? phase + 2 : 1; due <= phase + 2; due++) {
        for (int turn = 0; turn < (loop ? loop->turns : 1); turn++)
            emit_copies(b, due + (loop ? turn * loop->period : 0),
                        loop ? arena_printf(e->arena, " && layer == %d", turn) : "");
        text_line(&e->code, "end_copy_group();");
    }
    e->loop = loop;
}

static bool loads_narrow_rows(const BlockWriter *b, const Step *step) {
    Extent length = step->access.strides[POINT_AXIS];
    return step->kind == STEP_LOAD && step->access.space == SPACE_MEMORY && !varies(length) &&
           length.bound * b->rows <= MOST_PREFETCHED &&
           extents_equal(buffer_at(b->w.e, step->access.buffer)->count,
                         extent_product(b->w.program->rows, length));
}

/* A phase that reads narrow rows from memory would wait for them with nothing else to do. Those of
 * phase 0 are fetched a tile ahead. */
static void emit_prefetches(const BlockWriter *b, const char *rows) {
    Emitter *e = b->w.e;
    Table seen = {0};
    FOR_EACH (task, b->w.program->tasks) {
        FOR_EACH (step, task->map.body) {
            Extent length = step->access.strides[POINT_AXIS];
            int key[] = {step->access.buffer, task->phase > 0};
            if (!loads_narrow_rows(b, step) || (!task->phase && !b->loops) ||
                table_get(&seen, key, sizeof key) != TABLE_MISSING)
                continue;
            table_set(e->arena, &seen, key, sizeof key, 0);
            const char *first = task->phase ? "first_row" : "(first_row + tile_step)";
            const char *array = emit_buffer(e, *key);
            text_line(
                &e->code, "prefetch_rows<%1$" PRId64 ", %2$d>(%3$s + %4$s * %1$" PRId64 ", %5$s);",
                length.bound, b->w.warps, array, first,
                task->phase ? "live_rows"
                            : arena_printf(e->arena, "min(%s - %s, %dLL)", rows, first, b->rows));
        }
    }
}

/* ---- Phases ---- */

static void emit_phase(void *context, int phase) {
    BlockWriter *b = context;
    TileWriter *w = &b->w;
    Emitter *e = w->e;
    const Source *source = e->plan->source;
    emit_phase_comment(w, phase);
    if (phase > 0 && w->tile->residents.count)
        text_line(&e->code, "await_copies();");
    if (phase > 0)
        text_line(&e->code, "__syncthreads();");
    if (w->tile->halves)
        emit_fetches(w, phase);
    if (w->tile->residents.count && !e->probe)
        start_copies(b, phase);
    if (phase == w->program->phases - 1 && e->plan->layout->launches.count > 1 &&
        source->target.sm >= FIRST_SM_TO_START_EARLY)
        text_line(&e->code, "if (last_tile) admit_next_kernel();");
    for (int pass = 0; pass < 2; pass++) {
        for (int i = w->program->first_task[phase]; i < w->program->first_task[phase + 1]; i++) {
            start_task(w, i);
            if ((w->task->kind == TASK_MAP) == (pass == maps_come_last(w->tile)))
                emit_block_task(w);
        }
    }
}

/* A block loops over its share of the tiles, unless it is known to take just one. */
static bool takes_several_tiles(const Emitter *e, int region) {
    const TileRegion *tile = region_at(e->plan, region)->tile;
    Extent blocks = e->plan->layout->regions[region].blocks;
    int64_t covered = blocks.bound / tile->groups * knob_of(e->plan, region, KNOB_ROWS);
    return knob_of(e->plan, region, KNOB_TEAM) == 1 &&
           (varies(tile->rows) || varies(blocks) || covered < tile->rows.bound);
}

/* What is known here is a constant, which spares the compiler the code for other cases. */
static void open_tile(const BlockWriter *b, const char *rows) {
    Emitter *e = b->w.e;
    Text *code = &e->code;
    if (b->team > 1)
        text_line(code, "const unsigned team = block / %1$d, member = block %% %1$d;", b->team);
    Share share = b->team > 1 ? (Share){"team"} : emit_share(e, b->w.region);
    if (b->loops) {
        text_line(code, "const long long tile_step = %s * %d;", share.count, b->rows);
        text_line(code, "long long first_row = (long long)%s * %d;", share.number, b->rows);
        text_line(code,
                  "for ([[maybe_unused]] bool first_tile = true, last_tile = false; !last_tile; "
                  "first_tile = false, first_row += tile_step) {");
        text_line(code, "last_tile = first_row + tile_step >= %s;", rows);
    } else {
        text_line(code, "[[maybe_unused]] constexpr bool first_tile = true, last_tile = true;");
        text_line(code, "const long long first_row = (long long)%s * %d;", share.number, b->rows);
    }
    if (may_have_dead_rows(&b->w))
        text_line(code, "const int live_rows = min(%s - first_row, %dLL);", rows, b->rows);
    else
        text_line(code, "[[maybe_unused]] constexpr int live_rows = %d;", b->rows);
}

void cuda_block_tile(Emitter *e, int region) {
    Text *code = &e->code;
    BlockWriter b = {start_tile(e, region), knob_of(e->plan, region, KNOB_ROWS),
                     knob_of(e->plan, region, KNOB_TEAM), takes_several_tiles(e, region)};
    const char *rows = emit_extent(e, b.w.program->rows, "rows");
    if (b.w.tile->spill)
        text_line(&e->frame->declarations,
                  "real *const spill = %s + (long long)block * %" PRId64 ";",
                  emit_workspace(e, e->plan->layout->regions[region].spill_bytes, "spills"),
                  b.w.tile->spill);
    if (b.w.tile->halves)
        declare_halves(&b.w);
    open_tile(&b, rows);
    if (b.w.tile->halves)
        start_halves(&b.w);
    if (b.w.program->phases > 1)
        emit_prefetches(&b, rows);
    emit_repeats(e, (Repeats){emit_phase, &b, "layer"}, b.w.program->phases, IN_ORDER);
    if (b.loops) {
        if (b.w.program->buffers.count)
            text_line(code, "__syncthreads();");
        text_line(code, "}");
    }
    finish_whole_sums(&b.w);
}
