#include "fuse/tile/phases.h"

#include "fuse/tile/maps.h"

enum {
    MOST_MATMULS = 16, /* of one task, since each holds registers */
    MANY_SCALARS = 128 /* operations; beside a matmul each would fill a fragment for one column */
};

static void mark_live(Cutter *c) {
    FOR_EACH (result, c->source->results) {
        c->states[result->value].live |= result->kind != TASK_OUTER;
        FOR_EACH (pair, result->pairs)
            if (result->kind == TASK_OUTER)
                c->states[pair->left].live = c->states[pair->right].live = true;
    }
    for (int v = c->source->values.count - 1; v >= 0; v--) {
        for (int i = 0; c->states[v].live && i < value_arity(&c->values[v]); i++)
            c->states[c->values[v].operands[i]].live = true;
        for (const int *part = c->values[v].parts; c->states[v].live && part && *part >= 0; part++)
            c->states[*part].live = true;
    }
}

static void mark_costly(Cutter *c) {
    for (int v = 0; v < c->source->values.count; v++) {
        const TileValue *value = &c->values[v];
        bool is_op = value->kind == VALUE_OP;
        c->states[v].costly =
            is_op ? op_is_costly(value->op) || value->op == OP_TAKE : value->kind > VALUE_OP;
        for (int i = 0; is_op && value->op == OP_EQUAL && i < 2; i++)
            c->states[value->operands[i]].costly |= c->values[value->operands[i]].kind == VALUE_OP;
    }
}

static void time_operation(Cutter *c, int v, bool parts_scalars) {
    const TileValue *value = &c->values[v];
    ValueState *own = &c->states[v];
    own->from_outside = !own->costly;
    own->cost = 1;
    for (int i = 0; i < value_arity(value); i++) {
        const ValueState *operand = &c->states[value->operands[i]];
        const TileValue *from = &c->values[value->operands[i]];
        bool crosses_threads = (from->width != value->width && !operand->from_outside) ||
                               (parts_scalars && from->kind == VALUE_MATMUL && from->width == 1);
        own->ready = max_int(own->ready, operand->ready + (crosses_threads ? NEXT : 0));
        own->from_outside &= operand->from_outside;
        own->cost = min_int(own->cost + operand->cost, MOST_RECOMPUTED + 1);
    }
    own->from_outside &= own->cost <= MOST_RECOMPUTED;
    for (int i = 0; i < value_arity(value); i++) {
        ValueState *operand = &c->states[value->operands[i]];
        operand->last_use = max_int(operand->last_use, own->ready);
    }
}

/* The first time from `time` on whose task of that width has room for another matmul. */
static int time_with_room(Cutter *c, Table *counts, int time, int width) {
    for (;; time += NEXT) {
        int key[2] = {time, width}, count = max_int(0, table_get(counts, key, sizeof key));
        if (count < MOST_MATMULS) {
            table_set(c->arena, counts, key, sizeof key, count + 1);
            return time;
        }
    }
}

static void assign_times(Cutter *c) {
    Table matmul_counts = {0};
    int scalars = 0;
    for (int v = 0; v < c->source->values.count; v++)
        scalars += c->states[v].live && c->values[v].kind == VALUE_OP && c->values[v].width == 1;
    for (int v = 0; v < c->source->values.count; v++) {
        const TileValue *value = &c->values[v];
        ValueState *own = &c->states[v];
        own->staged.buffer = own->saved.buffer = own->own_buffer = NO_BUFFER;
        if (!own->live)
            continue;
        own->from_outside = value->kind == VALUE_NUMBER || value->kind == VALUE_OUTSIDE;
        if (value->kind == VALUE_OP)
            time_operation(c, v, scalars > MANY_SCALARS);
        else if (reads_buffer(value))
            own->ready = stored_time(c, value->operands[0]) + NEXT;
        for (const int *part = value->parts; part && *part >= 0; part++)
            own->ready = max_int(own->ready, c->states[*part].ready + NEXT);
        if (value->kind == VALUE_MATMUL)
            own->ready = time_with_room(c, &matmul_counts, own->ready, value->width);
        c->times = max_int(c->times, own->ready + 2 * NEXT);
    }
}

static void stage_operands(Cutter *c) {
    for (int v = 0; v < c->source->values.count; v++) {
        if (c->states[v].live && reads_buffer(&c->values[v])) {
            int buffer = stage_value(c, c->values[v].operands[0], c->states[v].ready);
            c->program->buffers.items[buffer].multiplied |= c->values[v].kind == VALUE_MATMUL;
        }
    }
}

/* The tile buffer from which an outer product at `time` reads a value. */
static int outer_buffer(Cutter *c, Table *copies, int value, int time) {
    const ValueState *state = &c->states[value];
    int phase_time = time - time % NEXT, key[2] = {value, time};
    bool again = c->program->rematerialised && stored_time(c, value) + NEXT < phase_time;
    bool deferred =
        state->from_outside && state->own_buffer == NO_BUFFER && state->ready < phase_time - NEXT;
    int buffer = table_get(copies, key, sizeof key);
    if (buffer == TABLE_MISSING)
        buffer = again      ? fill_buffer(c, value, phase_time)
                 : deferred ? fill_buffer(c, value, phase_time - NEXT)
                            : stage_value(c, value, time);
    table_set(c->arena, copies, key, sizeof key, buffer);
    c->program->buffers.items[buffer].summed = true;
    return read_at(c, buffer, time);
}

static Task outer_task(Cutter *c, Table *copies, const TileResult *result) {
    const OuterPair *first = result->pairs.items;
    Task task = {TASK_OUTER, 0, c->values[first->right].width,
                 max_int(c->values[first->right].directions, 1),
                 .sum = {result->buffer, c->values[first->left].width}};
    FOR_EACH (pair, result->pairs)
        task.phase =
            max_int(task.phase, max_int(stored_time(c, pair->left), stored_time(c, pair->right)));
    task.phase += NEXT + c->program->rematerialised;
    FOR_EACH (pair, result->pairs) {
        OuterPair buffers;
        buffers.left = outer_buffer(c, copies, pair->left, task.phase);
        buffers.right = outer_buffer(c, copies, pair->right, task.phase);
        PUSH(c->arena, task.sum.pairs, buffers);
    }
    return task;
}

static Task reduce_task(Cutter *c, const TileResult *result) {
    int time = stored_time(c, result->value) + NEXT;
    int directions = max_int(c->values[result->value].directions, 1);
    return (Task){
        TASK_REDUCE, time, c->values[result->value].width, directions,
        .sum = {result->buffer, directions, .terms = stage_value(c, result->value, time)}};
}

/* What was a matmul's operand stays for a fused sum as it would for an outer product. Bodies then
 * find it there, and save nothing of their own. */
static void keep_factors(Cutter *c, const TileResult *result) {
    FOR_EACH (pair, result->pairs)
        for (int side = 0; side < 2; side++)
            if (c->states[side_of(pair, side)].own_buffer != NO_BUFFER)
                stage_value(c, side_of(pair, side), c->states[result->value].ready);
}

static void place_results(Cutter *c) {
    Table copies = {0};
    FOR_EACH (result, c->source->results) {
        if (result->kind == TASK_MAP) {
            PUSH(c->arena, c->moments[c->states[result->value].ready].sinks,
                 (Sink){result->value, result->access, result->sums_rows});
            keep_factors(c, result);
            continue;
        }
        Task task =
            result->kind == TASK_OUTER ? outer_task(c, &copies, result) : reduce_task(c, result);
        PUSH(c->arena, c->moments[task.phase].tasks, task);
    }
}

/* Orders the tasks, and numbers the times that have any as phases. */
static void number_phases(Cutter *c) {
    TileProgram *program = c->program;
    int *phase_of = ARENA_NEW(c->arena, int, c->times);
    program->first_task = ARENA_NEW(c->arena, int, c->times + 1);
    for (int time = 0; time < c->times; time++) {
        phase_of[time] = program->phases;
        for (TaskKind kind = TASK_MAP; kind <= TASK_REDUCE; kind++) {
            FOR_EACH (task, c->moments[time].tasks) {
                task->phase = program->phases;
                program->directions = max_int(program->directions, task->directions);
                if (task->kind == kind)
                    PUSH(c->arena, program->tasks, *task);
            }
        }
        program->phases += c->moments[time].tasks.count > 0;
        program->first_task[program->phases] = program->tasks.count;
    }
    FOR_EACH (buffer, program->buffers) {
        buffer->last_phase = phase_of[max_int(buffer->first_phase, buffer->last_phase)];
        buffer->first_phase = phase_of[buffer->first_phase];
    }
}

static void list_shared_reads(Arena *arena, TileProgram *program) {
    FOR_EACH (task, program->tasks) {
        FOR_EACH (stack, task->map.stacks)
            PUSH(arena, program->shared_reads,
                 (SharedRead){&stack->weights, task->phase, {stack->k, task->width}});
        FOR_EACH (step, task->map.body)
            if (is_shared_load(step))
                PUSH(arena, program->shared_reads,
                     (SharedRead){&step->access, task->phase, {1, task->width}});
    }
}

const TileProgram *cut_into_phases(const TileValues *values, bool rematerialised) {
    Cutter c = {values->arena, values, values->values.items};
    c.states = ARENA_NEW(c.arena, ValueState, values->values.count);
    c.program = ARENA_NEW(c.arena, TileProgram, 1);
    *c.program = (TileProgram){values->region->tile->rows, values->region->tile->groups, 1,
                               .rematerialised = rematerialised};
    mark_live(&c);
    mark_costly(&c);
    assign_times(&c);
    c.moments = ARENA_NEW(c.arena, Moment, c.times);
    stage_operands(&c);
    place_results(&c);
    keep_costly_values(&c);
    for (int time = c.times - 1; time >= 0; time--)
        build_maps(&c, time);
    number_phases(&c);
    list_shared_reads(c.arena, c.program);
    return c.program;
}
