#include "fuse/tile/maps.h"

#include "fuse/partition/inliner.h"
#include "fuse/tile/canonical.h"

#include <string.h>

typedef struct {
    Cutter *c;
    Task *task;
    Inliner inliner;
    Table steps; /* by value */
} MapBuilder;

static int outside_step(MapBuilder *b, const TileValue *value) {
    const Source *source = b->inliner.partition->source;
    int step = value->width > 1 ? value->step : 0;
    int buffer = buffer_at_level(b->inliner.partition, value->node, b->inliner.level);
    if (buffer != NO_BUFFER &&
        (column_axes(source->g, value->node, value->axes) > 1 || is_merged(value->axes))) {
        Access access = row_access(b->inliner.partition, buffer, value->node, value->axes);
        access.offset = fixed(value->first);
        access.strides[COLUMN_AXIS] = fixed(step);
        return append_step(&b->inliner, (Step){STEP_LOAD, .node = value->node, .access = access});
    }

    /* The columns run along its last axis that is longer than 1. */
    Shape shape = shape_of(source->g, value->node);
    Indexing indexing = indexing_of_rows(value->axes);
    for (int axis = shape.rank - 1, rest = value->first; axis >= 0; axis--) {
        if (has_axis(all_row_axes(value->axes), axis))
            continue;
        int length = (int)source->sizes[shape.dims[axis]].bound;
        indexing.of[axis].first = fixed(rest % length);
        indexing.of[axis].axis = step && length > 1 ? COLUMN_AXIS : NO_AXIS;
        indexing.of[axis].step = length > 1 ? step : 0;
        step = length > 1 ? 0 : step;
        rest /= length;
    }
    return inline_value(&b->inliner, value->node, indexing);
}

/* Joins the stack with the same weights. The matmuls of later stacks move up by one. */
static int matmul_step(MapBuilder *b, const TileValue *value) {
    Cutter *c = b->c;
    TileMap *map = &b->task->map;
    const Partition *partition = b->inliner.partition;
    Shape shape = shape_of(partition->source->g, value->node);
    Indexing indexing = indexing_of_rows(value->axes),
             matrix = indexing_straight(
                 shape_matrix(shape.dims[shape.rank - 2], shape.dims[shape.rank - 1]));
    indexing.of[shape.rank - 2] = matrix.of[0];
    indexing.of[shape.rank - 1] = matrix.of[1];
    indexing.of[shape.rank - 1].first = fixed(value->first);
    Stack wanted = {c->values[value->operands[0]].width,
                    view_access(partition, value->node, indexing, b->inliner.level),
                    .first_result = map->matmuls++};
    int at = 0;
    while (at < map->stacks.count &&
           (map->stacks.items[at].k != wanted.k ||
            memcmp(&map->stacks.items[at].weights, &wanted.weights, sizeof(Access)) != 0))
        at++;
    if (at == map->stacks.count)
        PUSH(c->arena, map->stacks, wanted);
    Stack *stack = &map->stacks.items[at];
    stack->needs_range |= value->needs_range;
    int number = stack->first_result +
                 PUSH(c->arena, stack->operands, c->states[value->operands[0]].own_buffer);
    while (++at < map->stacks.count)
        map->stacks.items[at].first_result++;
    FOR_EACH (step, map->body)
        step->count.bound += step->kind == STEP_MATMUL && step->count.bound >= number;
    return append_step(&b->inliner, (Step){STEP_MATMUL, .count = fixed(number)});
}

static int columns_step(MapBuilder *b, const TileValue *value) {
    Location location = {stage_value(b->c, value->operands[0], b->task->phase), value->first};
    Step step = {STEP_LOAD, .access = tile_access(location, value->width > 1 ? value->step : 0)};
    step.access.columns = value->columns;
    if (value->kind == VALUE_REDUCE)
        step = (Step){STEP_REDUCE_COLUMNS, value->op, .count = fixed(value->step),
                      .access = step.access};
    if (value->kind == VALUE_REDUCE_DIRECTIONS)
        step = (Step){STEP_REDUCE_DIRECTIONS, value->op,
                      .count = fixed(b->c->values[value->operands[0]].directions),
                      .access = step.access};
    return append_step(&b->inliner, step);
}

static int gather_step(MapBuilder *b, const TileValue *value, int rows) {
    const Partition *partition = b->inliner.partition;
    Access access = {SPACE_MEMORY, buffer_at_level(partition, value->node, b->inliner.level),
                     fixed(value->first)};
    access.strides[COLUMN_AXIS] = fixed(value->step);
    return append_step(&b->inliner,
                       (Step){STEP_GATHER, .operands = {rows}, .access = access,
                              .count = count_from_axis(partition->source, value->node, 1)});
}

static int step_so_far(const MapBuilder *b, int value) {
    return table_get(&b->steps, &value, sizeof value);
}

/* The step of a value whose operands have theirs, if it needs them. */
static int make_step(MapBuilder *b, int v, bool loaded) {
    const TileValue *value = &b->c->values[v];
    if (loaded) {
        Access access = tile_access(keep_until(b->c, v, b->task->phase), value->width > 1);
        return append_step(&b->inliner, (Step){STEP_LOAD, .access = access});
    }
    Step step = {STEP_OP, value->op};
    switch (value->kind) {
    case VALUE_NUMBER:
        return append_step(&b->inliner, (Step){STEP_CONST, .number = value->number});
    case VALUE_OUTSIDE:
        return outside_step(b, value);
    case VALUE_MATMUL:
        return matmul_step(b, value);
    case VALUE_OP:
        for (int i = 0; i < value_arity(value); i++)
            step.operands[i] = step_so_far(b, value->operands[i]);
        if (value->op == OP_TAKE)
            return gather_step(b, value, step.operands[0]);
        return value->op == OP_STOP_GRADIENT ? step.operands[0] : append_step(&b->inliner, step);
    default:
        return columns_step(b, value);
    }
}

static int step_of(MapBuilder *b, int root) {
    Cutter *c = b->c;
    Indices pending = {0};
    PUSH(c->arena, pending, root);
    while (pending.count) {
        int v = pending.items[pending.count - 1], waiting = pending.count;
        const TileValue *value = &c->values[v];
        bool wanted = step_so_far(b, v) == TABLE_MISSING;
        bool loaded = wanted && is_loaded(c, v, b->task->phase);
        for (int i = value_arity(value) - 1; wanted && !loaded && value->kind == VALUE_OP && i >= 0;
             i--)
            if (step_so_far(b, value->operands[i]) == TABLE_MISSING)
                PUSH(c->arena, pending, value->operands[i]);
        if (pending.count > waiting)
            continue;
        pending.count--;
        if (wanted) {
            int step = make_step(b, v, loaded);
            table_set(c->arena, &b->steps, &v, sizeof v, step);
            Ref *node = &b->task->map.body.items[step].node;
            bool repeats =
                value->kind == VALUE_PICK && value->directions && !c->source->nodes.items[v];
            *node = *node ? *node : c->source->nodes.items[repeats ? value->operands[0] : v];
        }
    }
    return step_so_far(b, root);
}

static bool has_domain_of(const TileValue *value, const TileValue *like) {
    return value->width == like->width && value->directions == like->directions;
}

/* Sinks of one domain share a task. All its loads come first, to be in flight together. */
static void build_map(Cutter *c, int time, const TileValue *like) {
    Moment *now = &c->moments[time];
    Task task = {TASK_MAP, time, like->width, max_int(like->directions, 1)};
    MapBuilder b = {
        c, &task, {c->arena, c->source->partition, c->source->region->level, &task.map.body}};
    for (int stores = 0; stores < 2; stores++) {
        for (int i = 0; i < now->sinks.count; i++) {
            Sink sink = now->sinks.items[i];
            int step = has_domain_of(&c->values[sink.value], like) ? step_of(&b, sink.value) : -1;
            if (stores && step >= 0)
                append_step(&b.inliner, (Step){sink.sums_rows ? STEP_ACCUMULATE_ROWS : STEP_STORE,
                                               sink.sums_rows ? OP_ADD : OP_NONE,
                                               {step},
                                               .access = sink.access});
        }
    }
    task.map = canonical_map(c->arena, &task.map);
    FOR_EACH (step, task.map.body) {
        task.map.row_sums += step->kind == STEP_ACCUMULATE_ROWS;
        task.map.zeroes_dead_rows |= step->kind == STEP_STORE && step->access.space == SPACE_TILE &&
                                     c->program->buffers.items[step->access.buffer].summed;
    }
    PUSH(c->arena, now->tasks, task);
}

void build_maps(Cutter *c, int time) {
    Table done = {0};
    for (int i = 0; i < c->moments[time].sinks.count; i++) {
        const TileValue *value = &c->values[c->moments[time].sinks.items[i].value];
        int domain[] = {value->width, value->directions};
        if (table_get(&done, domain, sizeof domain) == TABLE_MISSING)
            build_map(c, time, value);
        table_set(c->arena, &done, domain, sizeof domain, 0);
    }
}
