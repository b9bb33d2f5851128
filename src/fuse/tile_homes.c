/* Which slots hold a tile's values, and until when. */
#include "fuse/tile_schedule.h"

static int add_slot(Scheduler *s, int value) {
    Slot slot = {s->source->names.items[value], s->values[value].width, INT32_MAX, 0};
    return PUSH(s->p->arena, s->tile.slots, slot);
}

Access slot_access(Home home, int step) {
    return (Access){PLACE_SLOT, home.slot, fixed(home.column), {fixed(0), fixed(step)}};
}

static void store_in_slot(Scheduler *s, int value, Home home, int time) {
    Slot *slot = &s->tile.slots.items[home.slot];
    slot->first_stage = min_int(slot->first_stage, time);
    PUSH(s->p->arena, s->sinks[time], (Sink){value, slot_access(home, 1)});
}

int read_at(Scheduler *s, int slot, int time) {
    s->tile.slots.items[slot].last_stage = max_int(s->tile.slots.items[slot].last_stage, time);
    return slot;
}

int fill_slot(Scheduler *s, int value, int time) {
    const int alone[2] = {value, -1},
              *parts = s->values[value].parts ? s->values[value].parts : alone;
    Home home = {add_slot(s, value), 0};
    for (; *parts >= 0; home.column += s->values[*parts++].width) {
        ValuePlan *part = &s->plans[*parts];
        /* What needs only inputs waits until the rest is there, to leave the slot
         * free meanwhile. */
        int when = max_int(time, part->from_outside ? stored_time(s, value) : part->ready);
        store_in_slot(s, *parts, home, when);
        if (when == part->ready && !part->from_outside)
            part->staged = home;
    }
    return home.slot;
}

int stage_value(Scheduler *s, int value, int time) {
    ValuePlan *plan = &s->plans[value];
    if (plan->own_slot == NO_SLOT)
        plan->own_slot = fill_slot(s, value, 0);
    return read_at(s, plan->own_slot, time);
}

static bool holds_at(const Scheduler *s, Home home, int time) {
    return home.slot != NO_SLOT && s->tile.slots.items[home.slot].last_stage >= time;
}

Home live_home(const Scheduler *s, int value, int time) {
    const ValuePlan *plan = &s->plans[value];
    return holds_at(s, plan->staged, time)  ? plan->staged
           : holds_at(s, plan->saved, time) ? plan->saved
                                            : (Home){NO_SLOT, 0};
}

Home keep_until(Scheduler *s, int value, int time) {
    ValuePlan *plan = &s->plans[value];
    Home home = live_home(s, value, time);
    bool alone = plan->staged.slot != NO_SLOT && plan->staged.slot == plan->own_slot;
    if (home.slot == NO_SLOT && alone && !s->tile.restaged)
        home = plan->staged;
    if (home.slot == NO_SLOT && plan->saved.slot == NO_SLOT) {
        plan->saved = (Home){add_slot(s, value), 0};
        store_in_slot(s, value, plan->saved, plan->ready);
    }
    home = home.slot == NO_SLOT ? plan->saved : home;
    read_at(s, home.slot, time);
    return home;
}

/* Whether a value is kept rather than computed again. */
static bool is_anchor(const Scheduler *s, int v) {
    const TileValue *value = &s->values[v];
    return value->kind == VALUE_OP ? op_is_costly(value->op) || s->plans[v].compared
                                   : value->kind > VALUE_OP;
}

void keep_anchors(Scheduler *s) {
    for (int v = 0; v < s->source->values.count; v++) {
        const TileValue *value = &s->values[v];
        for (int i = 0; s->plans[v].live && value->kind == VALUE_OP && i < value_arity(value);
             i++) {
            int operand = value->operands[i];
            if (s->plans[operand].ready < s->plans[v].ready && is_anchor(s, operand) &&
                s->values[operand].kind != VALUE_PICK)
                keep_until(s, operand, s->plans[v].ready);
        }
    }
    for (int time = 0; time < s->times; time++) {
        for (int i = 0; i < s->sinks[time].count; i++) {
            int value = s->sinks[time].items[i].value;
            if (s->plans[value].ready < time && is_anchor(s, value))
                keep_until(s, value, time);
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the budget bounds the depth
bool is_recoverable(const Scheduler *s, int v, int time, int *budget) {
    const TileValue *value = &s->values[v];
    if (s->plans[v].from_outside || live_home(s, v, time).slot != NO_SLOT)
        return true;
    if (value->kind == VALUE_PICK)
        return value->width == 1 ||
               holds_at(s, (Home){s->plans[value->operands[0]].own_slot, 0}, time);
    if (is_anchor(s, v) || --*budget < 0)
        return false;
    for (int i = 0; i < value_arity(value); i++)
        if (!is_recoverable(s, value->operands[i], time, budget))
            return false;
    return true;
}
