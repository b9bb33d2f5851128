/* CUDA for tiles that run by block. device/block_tile.cuh describes the mapping to threads. */
#include "codegen/cuda/tile_body.h"

#include "codegen/cuda/halves.h"
#include "codegen/repeats.h"
#include "codegen/tiles.h"

#include <inttypes.h>

enum { MOST_PREFETCHED = 256 }; /* elements, which one warp can ask for at once */

typedef struct {
    TileWriter w;
    int rows, team;
    LIST(const Resident *) copies; /* that are being written */
} BlockWriter;

/* Opens the code that a warp runs for each of its turns among `count`. */
static void open_turns(const TileWriter *w, int64_t count) {
    const char *first =
        arena_printf(w->e->arena, "first_turn<%d>(%d%s)", w->warps, w->layout->first_warp,
                     runs_by_warpgroup(w->tile, w->task) ? ", warp" : "");
    if (count > w->warps)
        text_line(&w->e->code,
                  "NOT_UNROLLED for (Turn turn = %s; turn.number < %" PRId64
                  "; turn.number += %d) {",
                  first, count, w->warps);
    else
        text_line(&w->e->code, "if (const Turn turn = %s; turn.number < %" PRId64 ") {", first,
                  count);
}

/* Opens the turns of a task by warpgroup, four for each panel, and declares the warp tile. */
static void open_panels(const TileWriter *w) {
    int64_t across = ceil_div(w->task->width, PANEL),
            down = WARPGROUP * ceil_div(w->task->sum.height, PANEL);
    open_turns(w, across * (down ? down : WARPGROUP));
    if (w->task->kind == TASK_OUTER)
        text_line(&w->e->code,
                  "const WarpTile<16, 64> tile = {turn.thread, turn.number %% %1$" PRId64
                  " * 16, turn.number / %1$" PRId64 " * 64};",
                  down);
    else
        text_line(&w->e->code, "const WarpTile<%d, 16> tile = {turn.thread, 0, turn.number * 16};",
                  task_rows(w));
}

static void declare_warp_tile(const TileWriter *w, const char *number) {
    int rows = w->layout->rows, columns = w->layout->columns;
    int64_t per_row = ceil_div(w->task->width, columns);
    text_line(&w->e->code,
              "const WarpTile<%d, %d> tile = {turn.thread, %s / %" PRId64 " * %d, %s %% %" PRId64
              " * %d};",
              rows, columns, number, per_row, rows, number, per_row, columns);
}

static const char *stack_text(const TileWriter *w, const int *buffers, int count, int apart) {
    Text text = {.arena = w->e->arena};
    text_printf(&text, "Stack<%d, %d, %d>{{", w->program->buffers.items[*buffers].width,
                w->tile->buffers[*buffers].stride, count);
    for (int i = 0; i < count; i++, buffers += apart)
        text_printf(&text, "%s%s", i ? ", " : "", tile_pointer(w, *buffers));
    text_printf(&text, "}}");
    return text_chars(&text);
}

static void emit_multiply(const TileWriter *w, const Stack *stack, const char *sums) {
    Emitter *e = w->e;
    Access weights;
    const char *operands = stack_text(w, stack->operands.items, stack->operands.count, 1);
    const char *first = weights_pointer(w, stack, &weights);
    const char *down = emit_extent(e, weights.strides[0], "stride");
    const char *across = emit_extent(e, weights.strides[1], "stride");
    text_line(&e->code, "multiply<%s, %d>(%s, tile, %s,", plain_instruction_name(e, w->region),
              w->layout->unroll, sums, operands);
    text_line(&e->code, "        Weights<%d, %d, %s, %s>{%s, %s, %s});", stack->k, w->task->width,
              is_packed(e->plan->partition, &weights, 1, 2)   ? "ALONG_COLUMNS"
              : is_packed(e->plan->partition, &weights, 0, 2) ? "ALONG_K"
                                                              : "LOOSE",
              varies(weights.strides[0]) || varies(weights.strides[1]) ? "long long" : "int", first,
              down, across);
}

static const char *own_partial(const BlockWriter *b, int buffer) {
    return emit_own_partial(b->w.e, b->w.region, buffer,
                            b->team > 1 ? "(long long)team" : "(long long)block");
}

/* Those of the current task's sum of that number, which goes to `buffer`. */
static const char *own_totals(const TileWriter *w, int number, int buffer) {
    Placed totals = w->layout->totals;
    return emit_pointer(w->e, totals.memory == IN_SPILL ? "spill" : "shared",
                        totals.offset + (int64_t)number * totals.stride,
                        arena_printf(w->e->arena, "%s_totals", buffer_at(w->e, buffer)->name));
}

static void finish_row_sums(const BlockWriter *b) {
    const TileWriter *w = &b->w;
    int number = 0;
    FOR_EACH (step, w->task->map.body) {
        if (step->kind != STEP_ACCUMULATE_ROWS)
            continue;
        const Access *to = &step->access;
        const char *partial = own_partial(b, to->buffer);
        text_line(&w->e->code,
                  "%sadd_row_sums<%d, %" PRId64 ">(%s + %" PRId64
                  ", %s, first_tile, last_tile, tile, row_sums[%d]);",
                  b->team > 1 ? "if (member == 0) " : "", w->task->width,
                  to->strides[COLUMN_AXIS].bound, partial, to->offset.bound,
                  own_totals(w, number, to->buffer), number);
        number++;
    }
}

/* After the last tile, for the sums that run over all columns too. */
static void finish_whole_sums(BlockWriter *b) {
    TileWriter *w = &b->w;
    const char *barrier = "__syncthreads(); ";
    for (int i = 0; i < w->program->tasks.count; i++) {
        start_task(w, i);
        int number = 0;
        FOR_EACH (step, w->task->map.body) {
            if (step->kind == STEP_ACCUMULATE_ROWS && is_uniform(&step->access)) {
                const char *partial = own_partial(b, step->access.buffer);
                text_line(&w->e->code, "%s%sadd_totals<%d>(%s, %s);", barrier,
                          b->team > 1 ? "if (member == 0) " : "", w->task->width, partial,
                          own_totals(w, number, step->access.buffer));
                barrier = "";
            }
            number += step->kind == STEP_ACCUMULATE_ROWS;
        }
    }
}

static void emit_map_task(BlockWriter *b) {
    TileWriter *w = &b->w;
    Emitter *e = w->e;
    if (runs_row_by_row(w->task)) {
        open_turns(w, ceil_div(task_rows(w), WARP));
        text_line(&e->code, "if (const int row = turn.number * 32 + turn.thread %% 32; row < %d) {",
                  task_rows(w));
        emit_row_body(w);
        text_line(&e->code, "}");
    } else {
        if (runs_by_warpgroup(w->tile, w->task)) {
            open_panels(w);
        } else {
            open_turns(w, task_rows(w) / w->layout->rows *
                              ceil_div(w->task->width, w->layout->columns));
            declare_warp_tile(w, "turn.number");
        }
        if (w->task->map.row_sums)
            text_line(&e->code, "real2 row_sums[%d][%d] = {};", w->task->map.row_sums,
                      w->layout->columns / FRAGMENT_LONG);
        emit_fragment_task(
            w, w->layout->rows * w->layout->columns / (FRAGMENT_LONG * FRAGMENT_SHORT),
            arena_printf(e->arena, "place<%d>(tile, fragment)", w->task->width), emit_multiply);
        finish_row_sums(b);
    }
    text_line(&e->code, "}");
}

static bool reads_halves(const TileWriter *w, int side) {
    return w->tile->halves && w->tile->halves->tasks[w->task - w->program->tasks.items].sides[side];
}

static const char *outer_side(const TileWriter *w, int side) {
    const OuterPair *first = w->task->sum.pairs.items;
    return (reads_halves(w, side) ? halves_stack : stack_text)(
        w, side ? &first->right : &first->left, w->task->sum.pairs.count, 2);
}

/* The blocks of a team take its warp tiles in turn. */
static void emit_outer_task(const BlockWriter *b) {
    const TileWriter *w = &b->w;
    Emitter *e = w->e;
    const TileSum *sum = &w->task->sum;
    static const char *const readers[] = {"PlainColumns", "HalfColumns"};
    const char *adder = w->tile->adds_in_cache ? "IN_CACHE" : "IN_REGISTERS";
    if (runs_by_warpgroup(w->tile, w->task)) {
        open_panels(w);
        emit_outer_halves(w, own_partial(b, sum->partials), adder);
        text_line(&e->code, "}");
        return;
    }
    int64_t count =
        ceil_div(sum->height, w->layout->rows) * ceil_div(w->task->width, w->layout->columns);
    const char *number = b->team > 1
                             ? arena_printf(e->arena, "(turn.number * %d + member)", b->team)
                             : "turn.number";
    open_turns(w, ceil_div(count, b->team));
    declare_warp_tile(w, number);
    if (count % b->team)
        text_line(&e->code, "if (%s < %" PRId64 ")", number, count);
    const char *partial = own_partial(b, sum->partials);
    const char *left = outer_side(w, 0);
    text_line(&e->code, "add_outer_products<%s, %d, %d, %s, %s, %s>(%s, first_tile, tile,",
              plain_instruction_name(e, w->region), w->layout->unroll, task_rows(w), adder,
              readers[reads_halves(w, 0)], readers[reads_halves(w, 1)], partial);
    text_line(&e->code, "        %s,", left);
    text_line(&e->code, "        %s);", outer_side(w, 1));
    text_line(&e->code, "}");
}

static void emit_reduce_task(const BlockWriter *b) {
    const TileWriter *w = &b->w;
    Emitter *e = w->e;
    const Buffer *partials = buffer_at(e, w->task->sum.partials);
    const char *partial = own_partial(b, w->task->sum.partials);
    const char *terms = stack_text(w, &w->task->sum.terms, 1, 1);
    if (w->task->directions > 1) {
        text_line(&e->code, "reduce_points<%s, %s, %d, %d>(%s, first_tile, live_rows, %s);",
                  reducer_name(partials->reduce),
                  w->tile->adds_in_cache && partials->reduce == OP_ADD ? "IN_CACHE"
                                                                       : "IN_REGISTERS",
                  w->task->directions, w->warps, partial, terms);
        return;
    }
    open_turns(w, ceil_div(w->task->width, WARP));
    const char *totals = own_totals(w, 0, w->task->sum.partials);
    text_line(&e->code, "%sreduce_rows<%s>(%s, %s, first_tile, last_tile, turn, live_rows, %s);",
              b->team > 1 ? "if (member == 0) " : "", reducer_name(partials->reduce), partial,
              totals, terms);
    text_line(&e->code, "}");
}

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
            if (!loads_narrow_rows(b, step) || (!task->phase && b->team > 1) ||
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
            if ((w->task->kind == TASK_MAP) != (pass == maps_come_last(w->tile)))
                continue;
            if (w->task->kind == TASK_MAP)
                emit_map_task(b);
            else if (!is_deferred(w->tile, i))
                (w->task->kind == TASK_OUTER ? emit_outer_task : emit_reduce_task)(b);
        }
    }
}

/* A team takes one tile, and any other block loops over its share of them. */
void cuda_block_tile(Emitter *e, int region) {
    Text *code = &e->code;
    BlockWriter b = {start_tile(e, region), knob_of(e->plan, region, KNOB_ROWS),
                     knob_of(e->plan, region, KNOB_TEAM)};
    const char *rows = emit_extent(e, b.w.program->rows, "rows");
    if (b.w.tile->spill)
        text_line(&e->frame->declarations,
                  "real *const spill = %s + (long long)block * %" PRId64 ";",
                  emit_workspace(e, e->plan->layout->regions[region].spill_bytes, "spills"),
                  b.w.tile->spill);
    if (b.w.tile->halves)
        declare_halves(&b.w);
    if (b.team > 1) {
        text_line(code, "const unsigned team = block / %d, member = block %% %d;", b.team, b.team);
        text_line(code, "[[maybe_unused]] constexpr bool first_tile = true, last_tile = true;");
        text_line(code, "const long long first_row = (long long)team * %d;", b.rows);
    } else {
        Share share = emit_share(e, region);
        text_line(code, "const long long tile_step = %s * %d;", share.count, b.rows);
        text_line(code, "long long first_row = (long long)%s * %d;", share.number, b.rows);
        text_line(code,
                  "for ([[maybe_unused]] bool first_tile = true, last_tile = false; !last_tile; "
                  "first_tile = false, first_row += tile_step) {");
        text_line(code, "last_tile = first_row + tile_step >= %s;", rows);
    }
    text_line(code, "const int live_rows = min(%s - first_row, %dLL);", rows, b.rows);
    if (b.w.tile->halves)
        start_halves(&b.w);
    if (b.w.program->phases > 1)
        emit_prefetches(&b, rows);
    emit_repeats(e, (Repeats){emit_phase, &b, "layer"}, b.w.program->phases, IN_ORDER);
    if (b.team == 1) {
        if (b.w.program->buffers.count)
            text_line(code, "__syncthreads();");
        text_line(code, "}");
    }
    finish_whole_sums(&b);
}
