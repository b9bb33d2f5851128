/* C for tile regions. fuse/cpu/tile_layout.h describes the layout. */
#include "codegen/cpu/regions.h"

#include "codegen/repeats.h"
#include "codegen/tiles.h"

#include <inttypes.h>

typedef struct {
    Emitter *e;
    const TileLayout *tile;
    const TileProgram *program;
    int region, lanes, strips;
    Indices sums; /* the tasks that have totals */

    const Task *task;
    const TaskLayout *layout;
    int *staged; /* for each step of its body, the number of its copy in the staging area */
} TileWriter;

static const char *const BY_COLUMN[] = {NULL, "column"};

static void start_task(TileWriter *w, int task) {
    w->task = &w->program->tasks.items[task];
    w->layout = &w->tile->tasks[task];
}

static bool has_directions(const TileWriter *w) { return w->task->directions > 1; }

/* The strips that the current task runs over. */
static const char *task_tile(const TileWriter *w) {
    return has_directions(w) ? arena_printf(w->e->arena, "BY_DIRECTION(%d)", w->task->directions)
                             : "tile";
}

static int strip_step(const TileWriter *w, int buffer) {
    bool repeats = w->program->buffers.items[buffer].directions < w->task->directions;
    return repeats ? 0 : w->tile->buffers[buffer].stride;
}

static const char *tile_pointer(const TileWriter *w, int buffer) {
    return emit_pointer(
        w->e, "scratch", w->tile->buffers[buffer].offset / w->lanes,
        arena_printf(w->e->arena, "%s_tile", w->program->buffers.items[buffer].name));
}

/* As the library's type Stack. */
static const char *stack_text(const TileWriter *w, const int *buffers, int count, int apart) {
    Text members = {.arena = w->e->arena};
    for (int i = 0; i < count; i++)
        text_printf(&members, "%s%s", i ? ", " : "",
                    tile_pointer(w, buffers[(ptrdiff_t)i * apart]));
    return arena_printf(w->e->arena, "(Stack){(vec *[]){%s}, %d, %d, %d}", text_chars(&members),
                        count, w->program->buffers.items[*buffers].width,
                        w->tile->buffers[*buffers].stride);
}

/* ---- Maps ---- */

static const char *tile_element(const TileWriter *w, const Access *access) {
    const char *pointer = tile_pointer(w, access->buffer);
    return arena_printf(w->e->arena, "%s[strip * %d + %s]", pointer, strip_step(w, access->buffer),
                        emit_position(w->e, access, BY_COLUMN, 2));
}

static int staging_offset(const TileWriter *w, int64_t number) {
    return (int)number * w->strips * w->task->directions * w->layout->stride;
}

static const char *staged_element(const TileWriter *w, int64_t number, bool by_column) {
    return arena_printf(w->e->arena, "staging[%d + strip * %d%s]", staging_offset(w, number),
                        w->layout->stride, by_column ? " + column" : "");
}

static const char *pick(const TileWriter *w, const Access *access) {
    Text table = {.arena = w->e->arena};
    for (int column = 0; column < w->task->width; column++)
        text_printf(&table, "%s%d", column ? ", " : "", access->columns[column]);
    const char *name = emit_name(w->e, "columns");
    text_line(&w->e->code, "static const int %s[] = {%s};", name, text_chars(&table));
    return arena_printf(w->e->arena, "tile_pick(%s + strip * %d, %s[column])",
                        tile_pointer(w, access->buffer), strip_step(w, access->buffer), name);
}

/* The position of an access in the strip's first row, and its stride from there. */
static const char *down_rows(const TileWriter *w, const Access *access) {
    Emitter *e = w->e;
    const char *indices[] = {has_directions(w) ? "tile.first_row"
                                               : "(tile.first_row + strip * LANES)",
                             "column", NULL, "strip"};
    const char *first = emit_position(e, access, indices, COUNT_OF(indices));
    return arena_printf(e->arena, "%s, %s", first, emit_extent(e, access->strides[0], "stride"));
}

static const char *read(void *context, const Step *step, const char *operand) {
    const TileWriter *w = context;
    Emitter *e = w->e;
    const Access *access = &step->access;
    if (step->kind == STEP_MATMUL)
        return staged_element(w, step->count.bound, true);
    if (step->kind == STEP_INDEX)
        return arena_printf(e->arena, "vec_count_from(%s)", down_rows(w, access));
    if (step->kind == STEP_REDUCE_COLUMNS)
        return arena_printf(e->arena, "reduce_columns(%s, &%s, %" PRId64 ")",
                            reducer_name(step->op), tile_element(w, access), step->count.bound);
    if (step->kind == STEP_REDUCE_DIRECTIONS)
        return arena_printf(e->arena, "reduce_directions(%s, &%s, %" PRId64 ", %d)",
                            reducer_name(step->op), tile_element(w, access), step->count.bound,
                            w->tile->buffers[access->buffer].stride);
    if (access->space == SPACE_TILE)
        return access->columns ? pick(w, access) : tile_element(w, access);
    if (is_staged(w->task, step))
        return staged_element(w, w->staged[step - w->task->map.body.items],
                              !extent_is(access->strides[1], 0));
    const char *buffer = emit_buffer(e, access->buffer);
    if (is_shared_load(step))
        return arena_printf(e->arena, "splat(%s[%s])", buffer,
                            emit_position(e, access, BY_COLUMN, 2));
    const char *from = down_rows(w, access);
    if (step->kind == STEP_LOAD)
        return arena_printf(e->arena, "load_lanes(%s + %s, tile.rows)", buffer, from);
    return arena_printf(e->arena, "gather_rows(%s + %s, span_lanes(tile.rows, %s), %s, %s)", buffer,
                        from, has_directions(w) ? "0" : "strip", operand,
                        emit_extent(e, step->count, "length"));
}

static void write(void *context, const Step *step, const char *value) {
    const TileWriter *w = context;
    const Access *access = &step->access;
    if (access->space == SPACE_TILE && w->task->map.zeroes_dead_rows)
        value = arena_printf(w->e->arena, "tile_live(&tile, %s, %s)",
                             has_directions(w) ? "0" : "strip", value);
    if (access->space == SPACE_MEMORY && !is_staged(w->task, step)) {
        const char *buffer = emit_buffer(w->e, access->buffer);
        text_line(&w->e->code, "store_lanes(%s + %s, tile.rows, %s);", buffer, down_rows(w, access),
                  value);
        return;
    }
    text_line(&w->e->code, "%s = %s;",
              access->space == SPACE_TILE
                  ? tile_element(w, access)
                  : staged_element(w, w->staged[step - w->task->map.body.items], true),
              value);
}

/* The first element of an access, and its two strides. */
static const char *corner_and_strides(Emitter *e, const Access *access) {
    const char *corner = emit_address(e, emit_buffer(e, access->buffer), access, NULL, 0);
    const char *down = emit_extent(e, access->strides[0], "stride");
    return arena_printf(e->arena, "%s, %s, %s", corner, down,
                        emit_extent(e, access->strides[1], "stride"));
}

/* Copies rows into the staging area, or out of it. */
static void emit_copies(const TileWriter *w, StepKind kind) {
    FOR_EACH (step, w->task->map.body) {
        if (step->kind == kind && is_staged(w->task, step))
            text_line(&w->e->code, "tile_%s(&tile, staging + %d, %d, %d, %s);",
                      kind == STEP_LOAD ? "load" : "store",
                      staging_offset(w, w->staged[step - w->task->map.body.items]),
                      w->layout->stride, extent_is(step->access.strides[1], 0) ? 1 : w->task->width,
                      corner_and_strides(w->e, &step->access));
    }
}

static void emit_map_task(TileWriter *w) {
    Emitter *e = w->e;
    const TileMap *map = &w->task->map;
    w->staged = ARENA_NEW(e->arena, int, map->body.count);
    for (int i = 0, staged = map->matmuls; i < map->body.count; i++)
        w->staged[i] = is_staged(w->task, &map->body.items[i]) ? staged++ : -1;
    FOR_EACH (stack, map->stacks) {
        text_line(&e->code, "tile_multiply(&%s, staging + %d, %d, %d, %s,", task_tile(w),
                  staging_offset(w, stack->first_result), w->layout->stride, w->task->width,
                  stack_text(w, stack->operands.items, stack->operands.count, 1));
        text_line(&e->code, "              %s);", corner_and_strides(e, &stack->weights));
    }
    emit_copies(w, STEP_LOAD);
    text_line(&e->code, "TILE_LOOP(strip, column, %s, %d) {", task_tile(w), w->task->width);
    emit_body(e, &map->body, &(Dialect){"vec", "vec", read, write, w});
    text_line(&e->code, "}");
    emit_copies(w, STEP_STORE);
}

/* ---- Sums over rows ---- */

static const char *totals_pointer(const TileWriter *w) {
    const char *name = buffer_at(w->e, w->task->sum.partials)->name;
    return emit_pointer(w->e, "scratch", w->layout->totals.offset / w->lanes,
                        arena_printf(w->e->arena, "%s_totals", name));
}

static const char *task_reducer(const TileWriter *w) {
    return reducer_name(buffer_at(w->e, w->task->sum.partials)->reduce);
}

static void emit_sum_task(const TileWriter *w) {
    Emitter *e = w->e;
    const TileSum *sum = &w->task->sum;
    const char *totals = totals_pointer(w);
    if (w->task->kind == TASK_REDUCE) {
        text_line(&e->code, "tile_reduce_rows(&tile, %s, %s, %d, %s);", task_reducer(w), totals,
                  w->task->directions, stack_text(w, &sum->terms, 1, 1));
        return;
    }
    if (has_totals_by_lane(w->task))
        text_line(&e->code, "tile_add_thin_outer(&%s, %s,", task_tile(w), totals);
    else
        text_line(&e->code, "tile_add_outer(&%s, %s, %d, staging, %d,", task_tile(w), totals,
                  w->layout->totals.stride, w->layout->stride);
    text_line(&e->code, "        %s,", stack_text(w, &sum->pairs.items->left, sum->pairs.count, 2));
    text_line(&e->code, "        %s);",
              stack_text(w, &sum->pairs.items->right, sum->pairs.count, 2));
}

static void start_totals(void *context, int piece) {
    TileWriter *w = context;
    start_task(w, w->sums.items[piece]);
    text_line(&w->e->code, "tile_start_totals(%s, %s, %" PRId64 ");", task_reducer(w),
              totals_pointer(w), total_vectors(w->task, w->lanes));
}

/* Writes a task's totals to the block's partial sum. */
static void finish_totals(void *context, int piece) {
    TileWriter *w = context;
    Emitter *e = w->e;
    start_task(w, w->sums.items[piece]);
    const char *totals = totals_pointer(w),
               *partial = emit_own_partial(e, w->region, w->task->sum.partials, "block");
    if (has_totals_by_lane(w->task))
        text_line(&e->code, "tile_finish_totals(%s, %s, %s, %" PRId64 ");", task_reducer(w),
                  partial, totals, total_vectors(w->task, w->lanes));
    else
        text_line(&e->code, "tile_finish_outer(%s, %s, %d, %d, %d);", partial, totals,
                  w->layout->totals.stride, w->task->sum.height, w->task->width);
}

static void emit_phase(void *context, int phase) {
    TileWriter *w = context;
    Emitter *e = w->e;
    text_printf(&e->code, "\n");
    emit_comment(e, arena_printf(e->arena, "Phase %d: %s", phase,
                                 describe_phase(e->arena, e->plan->partition, w->program, phase)));
    for (int i = w->program->first_task[phase]; i < w->program->first_task[phase + 1]; i++) {
        start_task(w, i);
        if (w->task->kind == TASK_MAP)
            emit_map_task(w);
        else
            emit_sum_task(w);
    }
}

void c_tile(Emitter *e, int region) {
    const TileLayout *tile = e->plan->layout->regions[region].tile;
    int lanes = vector_lanes(e->plan->source);
    TileWriter w = {e,      tile,  tile->program,
                    region, lanes, knob_of(e->plan, region, KNOB_ROWS) / lanes};
    for (int i = 0; i < w.program->tasks.count; i++)
        if (w.program->tasks.items[i].kind != TASK_MAP)
            PUSH(e->arena, w.sums, i);
    text_line(&e->frame->declarations, "vec *const staging = scratch + %" PRId64 ";",
              tile->staging_offset / lanes);
    emit_repeats(e, (Repeats){start_totals, &w, "layer"}, w.sums.count, IN_ANY_ORDER);
    const char *rows = emit_extent(e, w.program->rows, "rows");
    Share share = emit_share(e, region);
    text_line(&e->code, "for (Tile tile = tile_walk(%s, %d, %s, %s); tile_next(&tile);) {", rows,
              w.strips, share.number, share.count);
    emit_repeats(e, (Repeats){emit_phase, &w, "layer"}, w.program->phases, IN_ORDER);
    text_line(&e->code, "}");
    emit_repeats(e, (Repeats){finish_totals, &w, "layer"}, w.sums.count, IN_ANY_ORDER);
}
