/* Follows a tile program column by column. */
#include "common/verifier.h"

typedef struct {
    Scope scope;
    const TileProgram *program;
    int **ready;     /* by tile buffer and column: the phase after its store, or 0 before that */
    Table delivered; /* the partition's buffers that have been written */
} Walk;

static jf_status touch(Walk *w, int buffer, int64_t column, int phase, bool writes) {
    ENSURE(is_index(buffer, w->program->buffers.count), "there is no tile buffer %d", buffer);
    const TileBuffer *own = &w->program->buffers.items[buffer];
    ENSURE(is_index(column, own->width), "%s has no column %d", own->name, (int)column);
    ENSURE(own->first_phase <= phase && phase <= own->last_phase, "%s is not live then", own->name);
    int *ready = &w->ready[buffer][column];
    if (writes) {
        ENSURE(!*ready, "%s is written twice", own->name);
        *ready = phase + 1;
    } else {
        ENSURE(*ready && *ready <= phase, "%s is read with no barrier after its store", own->name);
    }
    return JF_OK;
}

static jf_status read_whole(Walk *w, int buffer, int width, int phase) {
    for (int column = 0; column < width; column++)
        TRY(touch(w, buffer, column, phase, false));
    ENSURE(!width || w->program->buffers.items[buffer].width == width, "%s is too wide",
           w->program->buffers.items[buffer].name);
    return JF_OK;
}

static jf_status check_tile_step(Walk *w, const Task *task, const Step *step) {
    const Access *access = &step->access;
    int directions = w->program->buffers.items[access->buffer].directions;
    ENSURE(step->kind == STEP_REDUCE_DIRECTIONS
               ? directions == step->count.bound && task->directions == 1
               : directions == task->directions || (directions == 1 && step->kind == STEP_LOAD),
           "a tile buffer has other directions than its task");
    int64_t count = step->kind == STEP_REDUCE_COLUMNS ? step->count.bound : 1;
    for (int j = 0; j < task->width; j++) {
        if (access->columns && access->columns[j] < 0)
            continue;
        int64_t first = access->columns ? access->columns[j]
                                        : access->offset.bound + j * access->strides[1].bound;
        for (int64_t column = first; column < first + count; column++)
            TRY(touch(w, access->buffer, column, task->phase, step_writes(step)));
    }
    ENSURE(!step_writes(step) || task->map.zeroes_dead_rows ||
               !w->program->buffers.items[access->buffer].summed,
           "rows past the end would enter a sum");
    return JF_OK;
}

static void deliver(Walk *w, int buffer) {
    table_set(w->scope.c->arena, &w->delivered, &buffer, sizeof buffer, 0);
}

static jf_status check_map(Walk *w, const Task *task) {
    int matmuls = 0;
    FOR_EACH (stack, task->map.stacks) {
        ENSURE(stack->first_result == matmuls, "its matmuls are not numbered in turn");
        matmuls += stack->operands.count;
        Domain weights = {3, {fixed(stack->k), fixed(task->width), fixed(w->program->groups)}};
        TRY(access_verify(&w->scope, &stack->weights, &weights, false));
        FOR_EACH (operand, stack->operands) {
            TRY(read_whole(w, *operand, stack->k, task->phase));
            ENSURE(w->program->buffers.items[*operand].multiplied, "an operand is not marked");
        }
    }
    ENSURE(matmuls == task->map.matmuls, "it miscounts its matmuls");
    w->scope.matmuls = matmuls;
    TRY(body_verify(&w->scope, &task->map.body,
                    &(Domain){4,
                              {w->program->rows, fixed(task->width), fixed(w->program->groups),
                               fixed(task->directions)}}));
    FOR_EACH (step, task->map.body) {
        if (step->access.space == SPACE_TILE)
            TRY(check_tile_step(w, task, step));
        else if (step_writes(step))
            deliver(w, step->access.buffer);
    }
    return JF_OK;
}

static jf_status check_sum(Walk *w, const Task *task) {
    const TileSum *sum = &task->sum;
    Access all = {SPACE_MEMORY, sum->partials, .strides = {fixed(task->width), fixed(1)}};
    TRY(access_verify(&w->scope, &all, &(Domain){2, {fixed(sum->height), fixed(task->width)}},
                      true));
    ENSURE(buffer_of(w->scope.c, sum->partials)->reduce, "its result is no partial sum");
    deliver(w, sum->partials);
    if (task->kind == TASK_REDUCE)
        return read_whole(w, sum->terms, task->width, task->phase);
    FOR_EACH (pair, sum->pairs) {
        TRY(read_whole(w, pair->left, sum->height, task->phase));
        TRY(read_whole(w, pair->right, task->width, task->phase));
        const TileBuffer *buffers = w->program->buffers.items;
        ENSURE(buffers[pair->left].summed && buffers[pair->right].summed,
               "an operand is not marked");
    }
    return JF_OK;
}

static jf_status check_program(const Compiled *c, const Region *region,
                               const TileProgram *program) {
    Walk w = {scope_of(c, region), program, ARENA_NEW(c->arena, int *, program->buffers.count)};
    for (int i = 0; i < program->buffers.count; i++)
        w.ready[i] = ARENA_NEW(c->arena, int, program->buffers.items[i].width);
    int next = 0;
    for (int phase = 0; phase < program->phases; phase++) {
        ENSURE(program->first_task[phase] == next && program->first_task[phase + 1] > next,
               "phase %d has no tasks of its own", phase);
        for (; next < program->first_task[phase + 1]; next++) {
            const Task *task = &program->tasks.items[next];
            ENSURE(task->phase == phase, "task %d is listed in another phase", next);
            TRY_IN("task", next, (task->kind == TASK_MAP ? check_map : check_sum)(&w, task));
        }
    }
    ENSURE(next == program->tasks.count, "task %d is in no phase", next);
    FOR_EACH (output, region->tile->outputs)
        ENSURE(table_get(&w.delivered, &output->buffer, sizeof output->buffer) != TABLE_MISSING,
               "no task writes %s", buffer_of(c, output->buffer)->name);
    return JF_OK;
}

jf_status tiles_verify(const Compiled *c) {
    for (int i = 0; i < c->plan->partition->regions.count; i++) {
        const Region *region = region_at(c->plan, i);
        const TileProgram *const *programs = c->plan->tiles[i];
        ENSURE((region->kind == REGION_TILE) == (programs[0] != NULL),
               "region %d: tile regions have a program, and no others", i);
        for (int variant = 0; variant < TILE_VARIANTS; variant++)
            if (programs[variant])
                TRY_IN("tile", i, check_program(c, region, programs[variant]));
    }
    return JF_OK;
}
