#include "fuse/tile/locations.h"

static int add_tile_buffer(Cutter *c, int v) {
    const TileValue *value = &c->values[v];
    const Ref *nodes = c->source->nodes.items;
    int named = v; /* a column that was split off is called after its whole */
    while (!nodes[named] && value_arity(&c->values[named]))
        named = c->values[named].operands[0];
    Ref node = nodes[named] ? nodes[named] : c->values[named].node;
    TileBuffer buffer = {node ? c->source->partition->names[node] : "constant", value->width,
                         max_int(value->directions, 1), INT32_MAX};
    return PUSH(c->arena, c->program->buffers, buffer);
}

Access tile_access(Location location, int step) {
    return (Access){SPACE_TILE, location.buffer, fixed(location.column), {fixed(0), fixed(step)}};
}

static void store_at(Cutter *c, int value, Location location, int time) {
    TileBuffer *buffer = &c->program->buffers.items[location.buffer];
    buffer->first_phase = min_int(buffer->first_phase, time);
    PUSH(c->arena, c->moments[time].sinks, (Sink){value, tile_access(location, 1)});
}

int read_at(Cutter *c, int buffer, int time) {
    int *last = &c->program->buffers.items[buffer].last_phase;
    *last = max_int(*last, time);
    return buffer;
}

int fill_buffer(Cutter *c, int value, int time) {
    const int alone[2] = {value, -1};
    const int *parts = c->values[value].parts ? c->values[value].parts : alone;
    Location location = {add_tile_buffer(c, value), 0};
    for (; *parts >= 0; location.column += c->values[*parts++].width) {
        ValueState *part = &c->states[*parts];
        /* What needs only inputs waits for the other parts, so that the buffer starts later. */
        int when = max_int(time, part->from_outside ? stored_time(c, value) : part->ready);
        store_at(c, *parts, location, when);
        if (when == part->ready && !part->from_outside)
            part->staged = location;
    }
    return location.buffer;
}

int stage_value(Cutter *c, int value, int time) {
    ValueState *state = &c->states[value];
    if (state->own_buffer == NO_BUFFER)
        state->own_buffer = fill_buffer(c, value, 0);
    return read_at(c, state->own_buffer, time);
}

static bool is_kept_at(const Cutter *c, int buffer, int time) {
    return buffer != NO_BUFFER && c->program->buffers.items[buffer].last_phase >= time;
}

/* Where a body at `time` can load a value without keeping any buffer longer. */
static Location live_location(const Cutter *c, int value, int time) {
    const ValueState *state = &c->states[value];
    return is_kept_at(c, state->staged.buffer, time)  ? state->staged
           : is_kept_at(c, state->saved.buffer, time) ? state->saved
                                                      : (Location){NO_BUFFER};
}

Location keep_until(Cutter *c, int value, int time) {
    ValueState *state = &c->states[value];
    Location location = live_location(c, value, time);
    bool alone = state->staged.buffer != NO_BUFFER && state->staged.buffer == state->own_buffer;
    if (location.buffer == NO_BUFFER && alone && !c->program->rematerialised)
        location = state->staged;
    if (location.buffer == NO_BUFFER && state->saved.buffer == NO_BUFFER) {
        state->saved = (Location){add_tile_buffer(c, value), 0};
        store_at(c, value, state->saved, state->ready);
    }
    location = location.buffer == NO_BUFFER ? state->saved : location;
    read_at(c, location.buffer, time);
    return location;
}

void keep_costly_values(Cutter *c) {
    for (int v = 0; v < c->source->values.count; v++) {
        const TileValue *value = &c->values[v];
        if (!c->states[v].live || value->kind != VALUE_OP)
            continue;
        for (const int *operand = value->operands; operand < value->operands + value_arity(value);
             operand++)
            if (c->states[*operand].ready < c->states[v].ready && c->states[*operand].costly &&
                c->values[*operand].kind != VALUE_PICK)
                keep_until(c, *operand, c->states[v].ready);
    }
    for (int time = 0; time < c->times; time++) {
        for (int i = 0; i < c->moments[time].sinks.count; i++) {
            int value = c->moments[time].sinks.items[i].value;
            if (c->states[value].ready < time && c->states[value].costly)
                keep_until(c, value, time);
        }
    }
}

/* Whether a body at `time` can have an earlier value within a budget of operations. */
// NOLINTNEXTLINE(misc-no-recursion): the budget bounds the depth
static bool is_recoverable(const Cutter *c, int v, int time, int *budget) {
    const TileValue *value = &c->values[v];
    if (c->states[v].from_outside || live_location(c, v, time).buffer != NO_BUFFER)
        return true;
    if (value->kind == VALUE_PICK)
        return value->width == 1 || value->directions > c->values[value->operands[0]].directions ||
               is_kept_at(c, c->states[value->operands[0]].own_buffer, time);
    if (c->states[v].costly || --*budget < 0)
        return false;
    for (int i = 0; i < value_arity(value); i++)
        if (!is_recoverable(c, value->operands[i], time, budget))
            return false;
    return true;
}

static bool is_lost(const Cutter *c, int value, int time) {
    int budget = MOST_RECOMPUTED;
    return !is_recoverable(c, value, time, &budget);
}

/* Whether all that a cheap value lacks is one operand, which is wanted then in any case or is made
 * straight from a costly value. Saving that instead takes no more room, and serves its other users
 * too. */
static bool lacks_one_operand(const Cutter *c, int v, int time) {
    const TileValue *value = &c->values[v];
    int lacking = ABSENT;
    for (int i = 0; !c->states[v].costly && i < value_arity(value); i++) {
        if (value->operands[i] == lacking || !is_lost(c, value->operands[i], time))
            continue;
        if (lacking != ABSENT)
            return false;
        lacking = value->operands[i];
    }
    const TileValue *operand = lacking == ABSENT ? NULL : &c->values[lacking];
    if (operand && c->states[lacking].last_use >= time)
        return operand->width == value->width;
    for (int i = 0; operand && !c->states[lacking].costly && i < value_arity(operand); i++)
        if (c->states[operand->operands[i]].costly)
            return operand->width == value->width;
    return false;
}

bool is_loaded(const Cutter *c, int value, int time) {
    return c->states[value].ready < time && !c->states[value].from_outside &&
           (live_location(c, value, time).buffer != NO_BUFFER ||
            (is_lost(c, value, time) && !lacks_one_operand(c, value, time)));
}
