/* Gives a tile's values and sums their times. tile_schedule.h has the whole scheme. */
#include "fuse/tile_schedule.h"

static void mark_live(Scheduler *s) {
    FOR_EACH (result, s->source->results) {
        s->plans[result->value].live |= result->kind != TASK_OUTER;
        FOR_EACH (pair, result->pairs)
            s->plans[pair->left].live = s->plans[pair->right].live = true;
    }
    for (int v = s->source->values.count - 1; v >= 0; v--) {
        for (int i = 0; s->plans[v].live && i < value_arity(&s->values[v]); i++) {
            s->plans[s->values[v].operands[i]].live = true;
            s->plans[s->values[v].operands[i]].compared |= s->values[v].op == OP_EQUAL;
        }
        for (const int *part = s->values[v].parts; s->plans[v].live && part && *part >= 0; part++)
            s->plans[*part].live = true;
    }
}

static void time_operation(Scheduler *s, int v) {
    const TileValue *value = &s->values[v];
    ValuePlan *plan = &s->plans[v];
    plan->from_outside = !op_is_costly(value->op) && !plan->compared;
    plan->cost = 1;
    for (int i = 0; i < value_arity(value); i++) {
        const ValuePlan *operand = &s->plans[value->operands[i]];
        bool crosses_threads =
            s->values[value->operands[i]].width != value->width && !operand->from_outside;
        plan->ready = max_int(plan->ready, operand->ready + (crosses_threads ? NEXT : 0));
        plan->from_outside &= operand->from_outside;
        plan->cost = min_int(plan->cost + operand->cost, MOST_RECOMPUTED + 1);
    }
    plan->from_outside &= plan->cost <= MOST_RECOMPUTED;
}

/* Each product of a loop holds registers, so there is a limit to them. */
static int time_with_room(Scheduler *s, Table *stacked, int time, int width) {
    for (;; time += NEXT) {
        int key[2] = {time, width}, count = max_int(0, table_get(stacked, key, sizeof key));
        if (count < MOST_STACKED) {
            table_set(s->p->arena, stacked, key, sizeof key, count + 1);
            return time;
        }
    }
}

static void assign_times(Scheduler *s) {
    Table stacked = {0};
    for (int v = 0; v < s->source->values.count; v++) {
        const TileValue *value = &s->values[v];
        ValuePlan *plan = &s->plans[v];
        plan->staged.slot = plan->saved.slot = plan->own_slot = NO_SLOT;
        if (!plan->live)
            continue;
        plan->from_outside = value->kind <= VALUE_OUTSIDE;
        if (value->kind == VALUE_OP)
            time_operation(s, v);
        else if (value_arity(value))
            plan->ready = stored_time(s, value->operands[0]) + NEXT;
        for (const int *part = value->parts; part && *part >= 0; part++)
            plan->ready = max_int(plan->ready, s->plans[*part].ready + NEXT);
        if (value->kind == VALUE_PRODUCT)
            plan->ready = time_with_room(s, &stacked, plan->ready, value->width);
        s->times = max_int(s->times, plan->ready + 2 * NEXT);
    }
}

static int outer_operand(Scheduler *s, Table *copies, int value, int time) {
    int stage_time = time - time % NEXT, key[2] = {value, time};
    bool old = stored_time(s, value) + NEXT < stage_time;
    bool early = s->plans[value].ready < stage_time - NEXT && s->plans[value].own_slot == NO_SLOT &&
                 s->plans[value].from_outside;
    int slot = table_get(copies, key, sizeof key);
    if (slot == TABLE_MISSING)
        slot = s->tile.restaged && old ? fill_slot(s, value, stage_time)
               : early                 ? fill_slot(s, value, stage_time - NEXT)
                                       : stage_value(s, value, time);
    table_set(s->p->arena, copies, key, sizeof key, slot);
    s->tile.slots.items[slot].summed = true;
    return read_at(s, slot, time);
}

static void plan_outer(Scheduler *s, Table *copies, const TileResult *result) {
    const SlotPair *first = result->pairs.items;
    Task task = {TASK_OUTER, 0, s->values[first->right].width, s->values[first->left].width,
                 .buffer = result->buffer};
    FOR_EACH (pair, result->pairs)
        task.stage =
            max_int(task.stage, max_int(stored_time(s, pair->left), stored_time(s, pair->right)));
    task.stage += NEXT + s->tile.restaged;
    FOR_EACH (pair, result->pairs) {
        SlotPair slots;
        slots.left = outer_operand(s, copies, pair->left, task.stage);
        slots.right = outer_operand(s, copies, pair->right, task.stage);
        PUSH(s->p->arena, task.pairs, slots);
    }
    PUSH(s->p->arena, s->tasks, task);
}

static void plan_results(Scheduler *s) {
    Table copies = {0};
    FOR_EACH (result, s->source->results) {
        if (result->kind == TASK_OUTER) {
            plan_outer(s, &copies, result);
        } else if (result->kind == TASK_SUM) {
            Task task = {TASK_SUM, stored_time(s, result->value) + NEXT,
                         s->values[result->value].width, .buffer = result->buffer};
            task.slot = stage_value(s, result->value, task.stage);
            PUSH(s->p->arena, s->tasks, task);
        } else {
            Access access = {PLACE_BUFFER,
                             result->buffer,
                             fixed(result->first_column),
                             {fixed(result->row_length), fixed(1)}};
            PUSH(s->p->arena, s->sinks[s->plans[result->value].ready],
                 (Sink){result->value, access});
        }
    }
}

static void plan_operands(Scheduler *s) {
    for (int v = 0; v < s->source->values.count; v++) {
        const TileValue *value = &s->values[v];
        if (s->plans[v].live && value->kind > VALUE_OP && value->kind != VALUE_JOIN) {
            int slot = stage_value(s, value->operands[0], s->plans[v].ready);
            s->tile.slots.items[slot].multiplied |= value->kind == VALUE_PRODUCT;
        }
    }
}

/* Orders the tasks, and numbers the times that have any as stages. */
static void number_stages(Scheduler *s) {
    int *stage_of = ARENA_NEW(s->p->arena, int, s->times);
    for (int time = 0; time < s->times; time++) {
        int before = s->tile.tasks.count;
        stage_of[time] = s->tile.stages;
        for (TaskKind kind = TASK_LOOP; kind <= TASK_SUM; kind++) {
            FOR_EACH (task, s->tasks) {
                if (task->stage == time && task->kind == kind) {
                    int index = PUSH(s->p->arena, s->tile.tasks, *task);
                    s->tile.tasks.items[index].stage = s->tile.stages;
                }
            }
        }
        s->tile.stages += s->tile.tasks.count > before;
    }
    FOR_EACH (slot, s->tile.slots) {
        slot->last_stage = stage_of[max_int(slot->first_stage, slot->last_stage)];
        slot->first_stage = stage_of[slot->first_stage];
    }
}

Tile tile_schedule(const TileValues *values, bool restaged) {
    Scheduler s = {values, values->p, values->values.items};
    s.plans = ARENA_NEW(s.p->arena, ValuePlan, values->values.count);
    s.tile = (Tile){.rows = values->region->tile.rows, .restaged = restaged, .team = 1};
    mark_live(&s);
    assign_times(&s);
    s.sinks = ARENA_NEW(s.p->arena, Sinks, s.times);
    plan_operands(&s);
    plan_results(&s);
    keep_anchors(&s);
    for (int time = s.times - 1; time >= 0; time--)
        build_loops(&s, time);
    number_stages(&s);
    return s.tile;
}
