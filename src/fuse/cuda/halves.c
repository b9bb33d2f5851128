#include "fuse/cuda/halves.h"

enum {
    WIDEST_PLAIN = 32, /* it would leave half of a panel empty */
    FEW_REGISTERS = 128
};

typedef struct {
    Arena *arena;
    TileLayout *tile;
    const TileProgram *program;
    const bool *suits; /* by tile buffer, as are the rest */
    bool *halved, *plain, *kept, *delicate;
} Choice;

/* ---- Which buffers could be halves ---- */

/* What a value is made of. The columns of a user's array may differ in scale by any amount, and
 * weights may make up for that. A matmul mixes them, and a bounded function forgets their scale. */
enum { USERS_COLUMNS = 1, EVEN_COLUMNS = 2 };

static bool is_bounded(Op op) {
    return op == OP_TANH || op == OP_SIGMOID || op == OP_SIN || op == OP_COS || op == OP_SINPI ||
           op == OP_COSPI;
}

static int ingredients(const Step *step, const int *by_step, const int *by_buffer) {
    const Access *access = &step->access;
    if (step->kind == STEP_MATMUL || (step->kind == STEP_OP && is_bounded(step->op)))
        return EVEN_COLUMNS;
    int all = 0;
    for (int i = 0; i < step_arity(step); i++)
        all |= by_step[step->operands[i]];
    if (!step_has_access(step) || step_writes(step))
        return all;
    if (access->space == SPACE_TILE)
        return by_buffer[access->buffer];
    bool has_rows = step->kind == STEP_GATHER || !extent_is(access->strides[POINT_AXIS], 0);
    return has_rows && !extent_is(access->strides[COLUMN_AXIS], 0) ? USERS_COLUMNS : 0;
}

/* A warpgroup finds a panel's scales, so one task must store all of the panel. */
static bool fills_panels(const Task *task, const Access *access, const TileBuffer *buffer) {
    return task->width > 1 && is_multiple(access->offset, PANEL) &&
           (task->width % PANEL == 0 || access->offset.bound + task->width == buffer->width);
}

const bool *find_suitable(Arena *arena, const TileProgram *program) {
    const TileBuffer *buffers = program->buffers.items;
    bool *suits = ARENA_NEW(arena, bool, program->buffers.count);
    int *by_buffer = ARENA_NEW(arena, int, program->buffers.count);
    for (int i = 0; i < program->buffers.count; i++)
        suits[i] = buffers[i].width > WIDEST_PLAIN;
    FOR_EACH (task, program->tasks) {
        int *by_step = ARENA_NEW(arena, int, task->map.body.count);
        FOR_EACH (step, task->map.body) {
            int own = by_step[step - task->map.body.items] = ingredients(step, by_step, by_buffer);
            if (step->kind != STEP_STORE || step->access.space != SPACE_TILE)
                continue;
            int buffer = step->access.buffer;
            by_buffer[buffer] |= own;
            suits[buffer] &=
                own != USERS_COLUMNS && fills_panels(task, &step->access, &buffers[buffer]);
        }
    }
    return suits;
}

/* ---- Which tasks take them ---- */

static bool all_of_side(const bool *holds, const Task *task, int side) {
    bool all = task->sum.pairs.count > 0;
    FOR_EACH (pair, task->sum.pairs)
        all &= holds[side_of(pair, side)];
    return all;
}

static void mark_side(bool *marks, const Task *task, int side) {
    FOR_EACH (pair, task->sum.pairs)
        marks[side_of(pair, side)] = true;
}

static void choose_products(Choice *c, const Task *task, TaskHalves *own, Strategy strategy) {
    HalvesLayout *halves = c->tile->halves;
    own->weights = ARENA_NEW(c->arena, int64_t, task->map.stacks.count);
    FOR_EACH (stack, task->map.stacks) {
        bool all = all_suit(c->suits, stack);
        FOR_EACH (operand, stack->operands)
            (all ? c->halved : c->plain)[*operand] = true;
        own->weights[stack - task->map.stacks.items] = all ? halves->weights : UNSET;
        halves->weights +=
            all * weight_blocks(halves, task, stack) * weight_block_length(halves->count);
        own->by_warpgroup |= all;
    }
    if (!all_of_side(c->suits, task, 0) || !all_of_side(c->suits, task, 1))
        return;
    own->by_warpgroup = true;
    own->is_deferred = strategy == BY_LAYER;
    for (int side = 0; side < 2; side++) {
        mark_side(c->halved, task, side);
        if (own->is_deferred)
            mark_side(c->kept, task, side);
    }
}

/* A narrow outer product takes halves that are there anyway, if their strips are equally spaced. */
static void choose_sides(Choice *c, const Task *task, TaskHalves *own) {
    for (int side = 0; side < 2; side++) {
        own->sides[side] = all_of_side(c->halved, task, side);
        FOR_EACH (pair, task->sum.pairs)
            own->sides[side] &=
                c->kept[side_of(pair, side)] == c->kept[side_of(task->sum.pairs.items, side)];
        if (!own->sides[side])
            mark_side(c->plain, task, side);
    }
}

/* Whether a small error of an operand, even of one that is smaller still, stays a small one. */
static bool is_forgiving(const Choice *c, const Step *step) {
    static const bool smooth[OP_COUNT] = {
        [OP_NEG] = true,      [OP_ADD] = true,  [OP_SUB] = true,  [OP_MUL] = true,
        [OP_FMA] = true,      [OP_FMS] = true,  [OP_EXP] = true,  [OP_FNMA] = true,
        [OP_ADD_BIAS] = true, [OP_GATE] = true, [OP_RELU] = true, [OP_ERF] = true,
        [OP_SOFTPLUS] = true};
    if (step->kind == STEP_STORE)
        return step->access.space == SPACE_TILE && !c->delicate[step->access.buffer];
    return step->kind == STEP_OP ? smooth[step->op] || is_bounded(step->op)
                                 : step->kind == STEP_ACCUMULATE_ROWS;
}

static bool loads_fragments(const Task *task, const Step *step) {
    return step->kind == STEP_LOAD && task->width > 1 && !step->access.columns &&
           extent_is(step->access.strides[COLUMN_AXIS], 1) &&
           is_multiple(step->access.offset, FRAGMENT_LONG);
}

/* A body reads halves unless their error could matter, as it would to a logarithm or an output.
 * Users come after their operands, so one pass backwards finds where. */
static void choose_loads(Choice *c, const Task *task, TaskHalves *own) {
    const Body *body = &task->map.body;
    bool *delicate = ARENA_NEW(c->arena, bool, body->count);
    for (int at = body->count - 1; at >= 0; at--) {
        const Step *step = &body->items[at];
        bool is_tile = step_has_access(step) && step->access.space == SPACE_TILE;
        if (is_tile && step->kind == STEP_STORE) {
            own->by_warpgroup |= c->halved[step->access.buffer];
        } else if (is_tile) {
            c->delicate[step->access.buffer] |= delicate[at];
            c->plain[step->access.buffer] |=
                delicate[at] || c->tile->halves->count == 1 || !loads_fragments(task, step);
        }
        for (int i = 0; i < step_arity(step); i++)
            delicate[step->operands[i]] |= delicate[at] || !is_forgiving(c, step);
    }
    if (task->kind == TASK_REDUCE)
        c->plain[task->sum.terms] = true;
}

void choose_halves(Arena *arena, TileLayout *tile, int count, Strategy strategy,
                   Occupancy occupancy) {
    const TileProgram *program = tile->program;
    int buffers = program->buffers.count;
    Choice c = {arena,
                tile,
                program,
                find_suitable(arena, program),
                ARENA_NEW(arena, bool, buffers),
                ARENA_NEW(arena, bool, buffers),
                ARENA_NEW(arena, bool, buffers),
                ARENA_NEW(arena, bool, buffers)};
    HalvesLayout *halves = tile->halves = ARENA_NEW(arena, HalvesLayout, 1);
    *halves = (HalvesLayout){count, occupancy.warps, thread_registers(occupancy) > FEW_REGISTERS,
                             ARENA_NEW(arena, Placed, buffers),
                             ARENA_NEW(arena, TaskHalves, program->tasks.count)};
    for (int i = 0; i < program->tasks.count; i++)
        choose_products(&c, &program->tasks.items[i], &halves->tasks[i], strategy);
    for (int i = program->tasks.count - 1; i >= 0; i--) {
        choose_sides(&c, &program->tasks.items[i], &halves->tasks[i]);
        choose_loads(&c, &program->tasks.items[i], &halves->tasks[i]);
    }
    bool any = false;
    for (int i = 0; i < buffers; i++) {
        halves->buffers[i].memory = !c.halved[i]           ? NOWHERE
                                    : strategy == BY_BLOCK ? IN_SHARED
                                    : c.kept[i]            ? IN_KEPT
                                                           : IN_SPILL;
        if (c.halved[i] && !c.plain[i])
            tile->buffers[i].memory = NOWHERE;
        any |= c.halved[i];
    }
    tile->halves = any ? halves : NULL;
}
