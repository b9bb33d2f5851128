#include "codegen/cuda/block_tasks.h"

#include "codegen/cuda/halves.h"
#include "codegen/cuda/tile_body.h"
#include "codegen/tiles.h"

#include <inttypes.h>

static int team_of(const TileWriter *w) { return knob_of(w->e->plan, w->region, KNOB_TEAM); }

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

static const char *own_partial(const TileWriter *w, int buffer) {
    return emit_own_partial(w->e, w->region, buffer,
                            team_of(w) > 1 ? "(long long)team" : "(long long)block");
}

/* Those of the current task's sum of that number, which goes to `buffer`. */
static const char *own_totals(const TileWriter *w, int number, int buffer) {
    Placed totals = w->layout->totals;
    return emit_pointer(w->e, totals.memory == IN_SPILL ? "spill" : "shared",
                        totals.offset + (int64_t)number * totals.stride,
                        arena_printf(w->e->arena, "%s_totals", buffer_at(w->e, buffer)->name));
}

static void finish_row_sums(const TileWriter *w) {
    int number = 0;
    FOR_EACH (step, w->task->map.body) {
        if (step->kind != STEP_ACCUMULATE_ROWS)
            continue;
        const Access *to = &step->access;
        const char *partial = own_partial(w, to->buffer);
        text_line(&w->e->code,
                  "%sadd_row_sums<%d, %" PRId64 ">(%s + %" PRId64
                  ", %s, first_tile, last_tile, tile, row_sums[%d]);",
                  team_of(w) > 1 ? "if (member == 0) " : "", w->task->width,
                  to->strides[COLUMN_AXIS].bound, partial, to->offset.bound,
                  own_totals(w, number, to->buffer), number);
        number++;
    }
}

void finish_whole_sums(TileWriter *w) {
    const char *barrier = "__syncthreads(); ";
    for (int i = 0; i < w->program->tasks.count; i++) {
        start_task(w, i);
        int number = 0;
        FOR_EACH (step, w->task->map.body) {
            if (step->kind == STEP_ACCUMULATE_ROWS && is_uniform(&step->access)) {
                const char *partial = own_partial(w, step->access.buffer);
                text_line(&w->e->code, "%s%sadd_totals<%d>(%s, %s);", barrier,
                          team_of(w) > 1 ? "if (member == 0) " : "", w->task->width, partial,
                          own_totals(w, number, step->access.buffer));
                barrier = "";
            }
            number += step->kind == STEP_ACCUMULATE_ROWS;
        }
    }
}

static void emit_map_task(TileWriter *w) {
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
        finish_row_sums(w);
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
static void emit_outer_task(const TileWriter *w) {
    Emitter *e = w->e;
    const TileSum *sum = &w->task->sum;
    static const char *const readers[] = {"PlainColumns", "HalfColumns"};
    const char *adder = w->tile->adds_in_cache ? "IN_CACHE" : "IN_REGISTERS";
    if (runs_by_warpgroup(w->tile, w->task)) {
        open_panels(w);
        emit_outer_halves(w, own_partial(w, sum->partials), adder);
        text_line(&e->code, "}");
        return;
    }
    int64_t count =
        ceil_div(sum->height, w->layout->rows) * ceil_div(w->task->width, w->layout->columns);
    const char *number = team_of(w) > 1
                             ? arena_printf(e->arena, "(turn.number * %d + member)", team_of(w))
                             : "turn.number";
    open_turns(w, ceil_div(count, team_of(w)));
    declare_warp_tile(w, number);
    if (count % team_of(w))
        text_line(&e->code, "if (%s < %" PRId64 ")", number, count);
    const char *partial = own_partial(w, sum->partials);
    const char *left = outer_side(w, 0);
    text_line(&e->code, "add_outer_products<%s, %d, %d, %s, %s, %s>(%s, first_tile, tile,",
              plain_instruction_name(e, w->region), w->layout->unroll, task_rows(w), adder,
              readers[reads_halves(w, 0)], readers[reads_halves(w, 1)], partial);
    text_line(&e->code, "        %s,", left);
    text_line(&e->code, "        %s);", outer_side(w, 1));
    text_line(&e->code, "}");
}

static void emit_reduce_task(const TileWriter *w) {
    Emitter *e = w->e;
    const Buffer *partials = buffer_at(e, w->task->sum.partials);
    const char *partial = own_partial(w, w->task->sum.partials);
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
              team_of(w) > 1 ? "if (member == 0) " : "", reducer_name(partials->reduce), partial,
              totals, terms);
    text_line(&e->code, "}");
}

void emit_block_task(TileWriter *w) {
    if (w->task->kind == TASK_MAP)
        emit_map_task(w);
    else if (!is_deferred(w->tile, (int)(w->task - w->program->tasks.items)))
        (w->task->kind == TASK_OUTER ? emit_outer_task : emit_reduce_task)(w);
}
