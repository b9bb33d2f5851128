#include "codegen/cuda/tile_body.h"

#include "fuse/cuda/tile_layout.h"

#include <inttypes.h>

TileWriter start_tile(Emitter *e, int region) {
    const TileLayout *tile = e->plan->layout->regions[region].tile;
    return (TileWriter){e, region, e->kernel->threads / WARP, tile, tile->program};
}

void start_task(TileWriter *w, int task) {
    w->task = &w->program->tasks.items[task];
    w->layout = &w->tile->tasks[task];
    w->sums.count = w->summed.count = 0;
}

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
        access->strides[0] = fixed(w->tile->buffers[access->buffer].stride);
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
    return step->kind == STEP_INDEX
               ? NULL
               : locate(w, access, step->kind == STEP_LOAD && extent_is(access->strides[0], 0));
}

static bool zeroes_dead_rows(const TileWriter *w, const Access *access) {
    return access->space == SPACE_TILE && w->task->map.zeroes_dead_rows;
}

/* ---- Row by row ---- */

static const char *read_row(void *context, const Step *step, const char *operand) {
    const TileWriter *w = context;
    Emitter *e = w->e;
    Access access;
    const char *base = locate_step(w, step, &access);
    const char *row = access.space == SPACE_TILE ? "row" : "(first_row + row)";
    if (access.columns)
        access.offset = fixed(access.columns[0]);
    const char *position = emit_position(e, &access, &row, 1);
    if (step->kind == STEP_INDEX)
        return arena_printf(e->arena, "(real)(%s)", position);
    if (step->kind == STEP_REDUCE_COLUMNS)
        return arena_printf(e->arena, "reduce_columns<%s, %" PRId64 ">(%s + (%s))",
                            reducer_name(step->op), step->count.bound, base, position);
    if (step->kind == STEP_GATHER)
        position = arena_printf(e->arena, "%s + (long long)(%s) * %s", position, operand,
                                emit_extent(e, step->count, "length"));
    bool guarded = has_memory_rows(&access) || step->kind == STEP_GATHER;
    return arena_printf(e->arena, guarded ? "row < live_rows ? %s[%s] : 0" : "%s[%s]", base,
                        position);
}

static void write_row(void *context, const Step *step, const char *value) {
    const TileWriter *w = context;
    Access access;
    const char *base = locate_step(w, step, &access);
    const char *row = access.space == SPACE_TILE ? "row" : "(first_row + row)";
    text_line(&w->e->code,
              access.space == SPACE_MEMORY   ? "if (row < live_rows) %s[%s] = %s;"
              : zeroes_dead_rows(w, &access) ? "%s[%s] = row < live_rows ? %s : 0;"
                                             : "%s[%s] = %s;",
              base, emit_position(w->e, &access, &row, 1), value);
}

void emit_row_body(TileWriter *w) {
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

/* The tile's first row and column of an access, and its two strides. */
static const char *corner_and_strides(const TileWriter *w, const char *base, const Access *access) {
    Emitter *e = w->e;
    const char *row = access->space == SPACE_TILE ? NULL : "first_row";
    const char *corner =
        base ? emit_address(e, base, access, &row, 1) : emit_position(e, access, &row, 1);
    const char *down = emit_extent(e, access->strides[0], "stride");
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
    return arena_printf(w->e->arena, "pick_fragment(at, %s, %" PRId64 ", %s)", base,
                        access->strides[0].bound, name);
}

static const char *read_fragment(void *context, const Step *step, const char *operand) {
    const TileWriter *w = context;
    Emitter *e = w->e;
    if (step->kind == STEP_MATMUL)
        return matmul_result(w, step->count.bound);
    if (held_fragment(w, &step->access))
        return held_fragment(w, &step->access);
    if (step->access.space != SPACE_TILE && step->kind != STEP_GATHER && is_uniform(&step->access))
        return read_row(context, step, operand);
    Access access;
    const char *base = locate_step(w, step, &access);
    if (access.columns)
        return pick(w, base, &access);
    if (step->kind == STEP_REDUCE_COLUMNS)
        return arena_printf(e->arena, "reduce_fragment<%s, %" PRId64 ">(at, %s, %" PRId64 ")",
                            reducer_name(step->op), step->count.bound, base,
                            access.strides[0].bound);
    const char *from = corner_and_strides(w, base, &access);
    if (step->kind == STEP_INDEX)
        return arena_printf(e->arena, "count_fragment(at, %s)", from);
    if (step->kind == STEP_GATHER)
        return arena_printf(e->arena, "gather_fragment(at, live_rows, %s, %s, %s)", from, operand,
                            emit_extent(e, step->count, "length"));
    return arena_printf(e->arena,
                        has_memory_rows(&access) ? "load_live<%s>(at, live_rows, %s)"
                                                 : "load<%s>(at, %s)",
                        packing(w, &access), from);
}

static void write_fragment(void *context, const Step *step, const char *value) {
    TileWriter *w = context;
    Emitter *e = w->e;
    if (held_fragment(w, &step->access)) {
        text_line(&e->code, "%s = within_width(at, %s);", held_fragment(w, &step->access), value);
        return;
    }
    Access access;
    const char *base = locate_step(w, step, &access), *row = "first_row";
    const char *corner = emit_address(e, base, &access, &row, access.space == SPACE_MEMORY);
    if (zeroes_dead_rows(w, &access))
        PUSH(e->arena, w->summed,
             arena_printf(e->arena, "%s, %" PRId64, corner, access.strides[0].bound));
    text_line(&e->code,
              access.space == SPACE_MEMORY ? "store_live<%s>(at, live_rows, %s, %" PRId64 ", %s);"
                                           : "store<%s>(at, %s, %" PRId64 ", %s);",
              packing(w, &access), corner, access.strides[0].bound, value);
}

static void open_fragments(const TileWriter *w, int fragments, const char *place) {
    text_line(&w->e->code, "UNROLLED(fragment, %d) {", fragments);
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
    for (int i = 0; i < w->sums.count; i++)
        multiply(w, &w->task->map.stacks.items[i], w->sums.items[i]);
    open_fragments(w, fragments, place);
    emit_body(e, &body, &(Dialect){"real4", "real", read_fragment, write_fragment, w});
    text_line(&e->code, "}");
    if (w->summed.count) {
        text_line(&e->code, "if (live_rows < %d) {", knob_of(e->plan, w->region, KNOB_ROWS));
        open_fragments(w, fragments, place);
        FOR_EACH (store, w->summed)
            text_line(&e->code, "clear_dead_rows(at, live_rows, %s);", *store);
        text_line(&e->code, "}");
        text_line(&e->code, "}");
    }
    e->scope = outer;
}
