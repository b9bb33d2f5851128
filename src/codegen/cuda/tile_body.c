#include "codegen/cuda/tile_body.h"

#include "codegen/cuda/halves.h"
#include "fuse/cuda/tile_layout.h"

#include <inttypes.h>

void emit_phase_comment(const TileWriter *w, int phase) {
    Emitter *e = w->e;
    text_printf(&e->code, "\n");
    emit_comment(e, arena_printf(e->arena, "Phase %d: %s", phase,
                                 describe_phase(e->arena, e->plan->partition, w->program, phase)));
}

/* ---- Where things lie ---- */

const char *tile_pointer(const TileWriter *w, int buffer) {
    Placed placed = w->tile->buffers[buffer];
    const char *base = w->registers                ? "warp_shared"
                       : placed.memory == IN_SPILL ? "spill"
                                                   : "shared";
    return emit_pointer(
        w->e, base, placed.offset,
        arena_printf(w->e->arena, "%s_tile", w->program->buffers.items[buffer].name));
}

/* The base of an access, which is changed to suit the layout. `rows` is how far it goes along its
 * first axis if it is the same for all rows of the tile, else 0. */
static const char *locate(const TileWriter *w, Access *access, int rows) {
    Emitter *e = w->e;
    if (access->space == SPACE_TILE) {
        int directions = w->program->buffers.items[access->buffer].directions;
        int64_t stride = w->tile->buffers[access->buffer].stride;
        access->strides[POINT_AXIS] = fixed(stride * directions);
        access->strides[DIRECTION_AXIS] = fixed(directions > 1 ? stride : 0);
        return tile_pointer(w, access->buffer);
    }
    Access in_memory = *access;
    if (!rows ||
        !resident_access(w->tile, &(SharedRead){&in_memory, w->task->phase, {rows, w->task->width}},
                         access))
        return emit_buffer(e, access->buffer);
    access->space = SPACE_NONE;
    return emit_pointer(e, "shared", find_resident(w->tile, access->buffer)->offset,
                        arena_printf(e->arena, "%s_copy", buffer_at(e, access->buffer)->name));
}

const char *weights_pointer(const TileWriter *w, const Stack *stack, Access *access) {
    *access = stack->weights;
    const char *base = locate(w, access, stack->k);
    return emit_address(w->e, base, access, NULL, 0);
}

/* Rows past the end of the data exist in tile buffers, but not in memory. */
static bool has_memory_rows(const Access *access) {
    return access->space == SPACE_MEMORY && !extent_is(access->strides[0], 0);
}

static const char *locate_step(const TileWriter *w, const Step *step, Access *access) {
    *access = step->access;
    if (step->kind == STEP_INDEX)
        return NULL;
    if (step->kind != STEP_LOAD || access->space == SPACE_TILE ||
        !extent_is(access->strides[POINT_AXIS], 0))
        return locate(w, access, 0);

    /* What all points share is a matrix with a row for each direction. */
    access->strides[POINT_AXIS] = access->strides[DIRECTION_AXIS];
    const char *base = locate(w, access, w->task->directions);
    access->strides[DIRECTION_AXIS] = access->strides[POINT_AXIS];
    access->strides[POINT_AXIS] = fixed(0);
    return base;
}

static bool zeroes_dead_rows(const TileWriter *w, const Access *access) {
    return access->space == SPACE_TILE && w->task->map.zeroes_dead_rows;
}

/* The rows of the current task that are not past the end of the data. */
static const char *live_rows(const TileWriter *w) {
    return w->task->directions > 1
               ? arena_printf(w->e->arena, "live_rows * %d", w->task->directions)
               : "live_rows";
}

/* ---- Row by row ---- */

static const char *row_position(const TileWriter *w, const Access *access) {
    bool has_directions = w->task->directions > 1;
    const char *point = has_directions ? "point" : "row";
    const char *indices[] = {[POINT_AXIS] =
                                 access->space == SPACE_TILE
                                     ? point
                                     : arena_printf(w->e->arena, "(first_row + %s)", point),
                             [DIRECTION_AXIS] = has_directions ? "direction" : NULL};
    return emit_position(w->e, access, indices, COUNT_OF(indices));
}

static const char *read_row(void *context, const Step *step, const char *operand) {
    const TileWriter *w = context;
    Emitter *e = w->e;
    Access access;
    const char *base = locate_step(w, step, &access);
    if (access.columns)
        access.offset = fixed(access.columns[0]);
    const char *position = row_position(w, &access);
    if (step->kind == STEP_INDEX)
        return arena_printf(e->arena, "(real)(%s)", position);
    if (step->kind == STEP_REDUCE_COLUMNS)
        return arena_printf(e->arena, "reduce_elements<%s, %" PRId64 ">(%s + (%s), 1)",
                            reducer_name(step->op), step->count.bound, base, position);
    if (step->kind == STEP_REDUCE_DIRECTIONS)
        return arena_printf(e->arena,
                            "row < live_rows ? reduce_elements<%s, %" PRId64 ">(%s + (%s), %" PRId64
                            ") : 0",
                            reducer_name(step->op), step->count.bound, base, position,
                            access.strides[DIRECTION_AXIS].bound);
    if (step->kind == STEP_GATHER)
        position = arena_printf(e->arena, "%s + (long long)(%s) * %s", position, operand,
                                emit_extent(e, step->count, "length"));
    bool guarded = has_memory_rows(&access) || step->kind == STEP_GATHER ||
                   (access.space == SPACE_TILE && w->task->directions > 1);
    return guarded ? arena_printf(e->arena, "row < %s ? %s[%s] : 0", live_rows(w), base, position)
                   : arena_printf(e->arena, "%s[%s]", base, position);
}

static void write_row(void *context, const Step *step, const char *value) {
    const TileWriter *w = context;
    Access access;
    const char *base = locate_step(w, step, &access);
    text_line(&w->e->code,
              access.space == SPACE_MEMORY   ? "if (row < %4$s) %1$s[%2$s] = %3$s;"
              : zeroes_dead_rows(w, &access) ? "%1$s[%2$s] = row < %4$s ? %3$s : 0;"
                                             : "%1$s[%2$s] = %3$s;",
              base, row_position(w, &access), value, live_rows(w));
}

void emit_row_body(TileWriter *w) {
    if (w->task->directions > 1)
        text_line(&w->e->code,
                  "[[maybe_unused]] const int point = row / %1$d, direction = row %% %1$d;",
                  w->task->directions);
    emit_body(w->e, &w->task->map.body, &(Dialect){"real", "real", read_row, write_row, w});
}

/* ---- Fragment by fragment ---- */

/* The current fragment of a tile buffer that lies in registers; NULL for any other access. */
static const char *held_fragment(const TileWriter *w, const Access *access) {
    if (access->space != SPACE_TILE || w->tile->buffers[access->buffer].memory != IN_REGISTERS)
        return NULL;
    int64_t skipped = access->offset.bound / FRAGMENT_SHORT;
    return arena_printf(w->e->arena, skipped ? "%s[fragment + %" PRId64 "]" : "%s[fragment]",
                        w->registers[access->buffer], skipped);
}

static Extent row_stride(const TileWriter *w, const Access *access) {
    return access->strides[w->task->directions > 1 ? DIRECTION_AXIS : POINT_AXIS];
}

/* Whether the rows of the current task are unevenly spaced in an access. */
static bool is_scattered(const TileWriter *w, const Access *access) {
    return !extents_equal(access->strides[POINT_AXIS],
                          extent_product(row_stride(w, access), fixed(w->task->directions)));
}

static const char *place_in(const TileWriter *w, const Access *access) {
    if (!is_scattered(w, access))
        return "at";
    const char *point_stride = emit_extent(w->e, access->strides[POINT_AXIS], "stride");
    return arena_printf(w->e->arena, "by_point<%d, %d>(at, live_rows, %s, %s)",
                        knob_of(w->e->plan, w->region, KNOB_ROWS), w->task->directions,
                        point_stride, emit_extent(w->e, access->strides[DIRECTION_AXIS], "stride"));
}

/* The tile's first row and column of an access, and its two strides. */
static const char *corner_and_strides(const TileWriter *w, const char *base, const Access *access) {
    Emitter *e = w->e;
    const char *row = access->space == SPACE_TILE ? NULL : "first_row";
    const char *corner =
        base ? emit_address(e, base, access, &row, 1) : emit_position(e, access, &row, 1);
    const char *down =
        is_scattered(w, access) ? "1" : emit_extent(e, row_stride(w, access), "stride");
    return arena_printf(e->arena, "%s, %s, %s", corner, down,
                        emit_extent(e, access->strides[1], "stride"));
}

static const char *packing(const TileWriter *w, const Access *access) {
    return w->task->width > 1 && is_packed(w->e->plan->partition, access, 1, 2) ? "PAIRS"
                                                                                : "SINGLES";
}

static const char *matmul_result(const TileWriter *w, int64_t number) {
    const Stack *stack = w->task->map.stacks.items;
    while (stack->first_result + stack->operands.count <= number)
        stack++;
    return arena_printf(w->e->arena, "%s[%" PRId64 "][fragment]",
                        w->sums.items[stack - w->task->map.stacks.items],
                        number - stack->first_result);
}

static const char *pick(const TileWriter *w, const char *base, const Access *access) {
    Text table = {.arena = w->e->arena};
    for (int column = 0; column < w->task->width; column++)
        text_printf(&table, "%s%d", column ? ", " : "", access->columns[column]);
    const char *name = emit_name(w->e, "columns");
    text_line(&w->e->code, "static const short %s[] = {%s};", name, text_chars(&table));
    return arena_printf(w->e->arena, "pick_fragment(%s, %s, %" PRId64 ", %s)", place_in(w, access),
                        base, is_scattered(w, access) ? 1 : row_stride(w, access).bound, name);
}

static const char *read_fragment(void *context, const Step *step, const char *operand) {
    const TileWriter *w = context;
    Emitter *e = w->e;
    if (step->kind == STEP_MATMUL)
        return matmul_result(w, step->count.bound);
    for (int i = 0; i < w->early.count; i++)
        if (w->early.items[i] == step)
            return arena_printf(e->arena, "incoming[%d][fragment]", i);
    if (held_fragment(w, &step->access))
        return held_fragment(w, &step->access);
    if (loads_halves(w->tile, step))
        return load_halves(w, &step->access);
    if (step->access.space != SPACE_TILE && step->kind != STEP_GATHER && is_uniform(&step->access))
        return read_row(context, step, operand);
    Access access;
    const char *base = locate_step(w, step, &access);
    if (access.columns)
        return pick(w, base, &access);
    if (step->kind == STEP_REDUCE_COLUMNS)
        return arena_printf(e->arena, "reduce_fragment<%s, %" PRId64 ">(at, %s, %" PRId64 ")",
                            reducer_name(step->op), step->count.bound, base,
                            row_stride(w, &access).bound);
    if (step->kind == STEP_REDUCE_DIRECTIONS)
        return arena_printf(
            e->arena, "reduce_fragment_directions<%s, %" PRId64 ">(at, live_rows, %s, %" PRId64 ")",
            reducer_name(step->op), step->count.bound, base, access.strides[DIRECTION_AXIS].bound);
    const char *at = place_in(w, &access), *from = corner_and_strides(w, base, &access);
    if (step->kind == STEP_INDEX)
        return arena_printf(e->arena, "count_fragment(%s, %s)", at, from);
    if (step->kind == STEP_GATHER)
        return arena_printf(e->arena, "gather_fragment(%s, %s, %s, %s, %s)", at,
                            is_scattered(w, &access) ? "0x7fffffff" : live_rows(w), from, operand,
                            emit_extent(e, step->count, "length"));
    return has_memory_rows(&access) && !is_scattered(w, &access)
               ? arena_printf(e->arena, "load_live<%s>(at, %s, %s)", packing(w, &access),
                              live_rows(w), from)
               : arena_printf(e->arena, "load<%s>(%s, %s)", packing(w, &access), at, from);
}

static void write_fragment(void *context, const Step *step, const char *value) {
    TileWriter *w = context;
    Emitter *e = w->e;
    if (step->kind == STEP_ACCUMULATE_ROWS) {
        text_line(&e->code, "add_live_rows(row_sums[%d], at, live_rows, %s);", w->row_sums++,
                  value);
        return;
    }
    if (held_fragment(w, &step->access)) {
        text_line(&e->code, "%s = within_width(at, %s);", held_fragment(w, &step->access), value);
        return;
    }
    if (stores_halves(w->tile, step)) {
        text_line(&e->code, "%s = %s;", outgoing_fragment(w, &step->access), value);
        value = outgoing_fragment(w, &step->access);
        if (w->tile->buffers[step->access.buffer].memory == NOWHERE)
            return;
    }
    Access access;
    const char *base = locate_step(w, step, &access), *row = "first_row";
    const char *corner = emit_address(e, base, &access, &row, access.space == SPACE_MEMORY);
    const char *to = arena_printf(e->arena, "%s, %" PRId64, corner, row_stride(w, &access).bound);
    if (zeroes_dead_rows(w, &access))
        PUSH(e->arena, w->summed, to);
    if (access.space == SPACE_MEMORY)
        text_line(&e->code, "store_live<%s>(at, %s, %s, %s);", packing(w, &access), live_rows(w),
                  to, value);
    else
        text_line(&e->code, "store<%s>(at, %s, %s);", packing(w, &access), to, value);
}

/* Warps of a warpgroup that have no columns only keep the others company. */
static const char *if_warp_has_columns(const TileWriter *w) {
    bool all_have = !runs_by_warpgroup(w->tile, w->task) ||
                    round_up(w->task->width, FRAGMENT_LONG) % PANEL == 0;
    return all_have ? "" : arena_printf(w->e->arena, "if (tile.start < %d) ", w->task->width);
}

static void open_fragments(const TileWriter *w, int fragments, const char *place) {
    text_line(&w->e->code, "%sUNROLLED(fragment, %d) {", if_warp_has_columns(w), fragments);
    text_line(&w->e->code, "const auto at = %s;", place);
}

/* Starts each matmul from its bias, if nothing else reads it, and returns the body that is left. */
static Body start_from_biases(TileWriter *w, int fragments, const char *place) {
    Emitter *e = w->e;
    Body body = {0};
    int *users = ARENA_NEW(e->arena, int, w->task->map.body.count);
    FOR_EACH (step, w->task->map.body) {
        PUSH(e->arena, body, *step);
        for (int i = 0; i < step_arity(step); i++)
            users[step->operands[i]]++;
    }
    FOR_EACH (step, body) {
        const Step *matmul = &body.items[step->operands[0]], *bias = &body.items[step->operands[1]];
        if (step->kind != STEP_OP || step->op != OP_ADD_BIAS || matmul->kind != STEP_MATMUL ||
            users[step->operands[0]] > 1 || bias->kind != STEP_LOAD ||
            bias->access.space != SPACE_MEMORY)
            continue;
        open_fragments(w, fragments, place);
        text_line(&e->code, "%s = %s;", matmul_result(w, matmul->count.bound),
                  read_fragment(w, bias, NULL));
        text_line(&e->code, "}");
        *step = (Step){STEP_MATMUL, .node = step->node, .count = matmul->count};
    }
    return body;
}

/* Declares work that loads what is slow to load, and returns its name; or NULL if there is none. */
static const char *load_early(TileWriter *w, const Body *body, int fragments, const char *place) {
    Text *code = &w->e->code;
    int most = w->tile->halves->tasks[w->task - w->program->tasks.items].early_loads;
    LIST(const Step *) steps = {0};
    FOR_EACH (step, *body)
        if (steps.count < most && is_slow_load(w->tile, step))
            PUSH(w->e->arena, steps, step);
    if (!steps.count)
        return NULL;
    text_line(code, "real4 incoming[%d][%d];", steps.count, fragments);
    text_line(code, "const auto load_early = [&] {");
    open_fragments(w, fragments, place);
    for (int i = 0; i < steps.count; i++) {
        text_line(code, "incoming[%d][fragment] = %s;", i, read_fragment(w, steps.items[i], NULL));
        PUSH(w->e->arena, w->early, steps.items[i]);
    }
    text_line(code, "}");
    text_line(code, "};");
    return "load_early";
}

void emit_fragment_task(TileWriter *w, int fragments, const char *place,
                        void (*multiply)(const TileWriter *w, const Stack *stack,
                                         const char *sums)) {
    Emitter *e = w->e;
    Scope *outer = e->scope, scope = {outer};
    e->scope = &scope;
    FOR_EACH (stack, w->task->map.stacks) {
        const char *name = emit_name(
            e, arena_printf(e->arena, "times_%s", buffer_at(e, stack->weights.buffer)->name));
        PUSH(e->arena, w->sums, name);
        text_line(&e->code, "real4 %s[%d][%d] = {};", name, stack->operands.count, fragments);
    }
    Body body = start_from_biases(w, fragments, place);
    if (w->tile->halves)
        open_halves(w);
    const char *meanwhile = w->tile->halves ? load_early(w, &body, fragments, place) : NULL;
    for (int i = 0; i < w->sums.count; i++) {
        const Stack *stack = &w->task->map.stacks.items[i];
        if (split_weights_of(w->tile, w->task, stack) != UNSET) {
            multiply_halves(w, stack, w->sums.items[i], meanwhile);
        } else if (*if_warp_has_columns(w)) {
            text_line(&e->code, "%s{", if_warp_has_columns(w));
            multiply(w, stack, w->sums.items[i]);
            text_line(&e->code, "}");
        } else {
            multiply(w, stack, w->sums.items[i]);
        }
    }
    open_fragments(w, fragments, place);
    emit_body(e, &body, &(Dialect){"real4", "real", read_fragment, write_fragment, w});
    text_line(&e->code, "}");
    if (w->tile->halves)
        close_halves(w);
    if (w->summed.count && may_have_dead_rows(w)) {
        text_line(&e->code, "if (%s < %d) {", live_rows(w), task_rows(w));
        open_fragments(w, fragments, place);
        FOR_EACH (store, w->summed)
            text_line(&e->code, "clear_dead_rows(at, %s, %s);", live_rows(w), *store);
        text_line(&e->code, "}");
        text_line(&e->code, "}");
    }
    e->scope = outer;
}
