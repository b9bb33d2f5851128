#include "codegen/emitter.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_SELECTED = 4 }; /* turns, among whose numbers a loop picks without a table */

const char *emit_name(Emitter *e, const char *wanted) {
    return claim_name(e->library, e->scope, e->probe ? "v" : wanted);
}

void emit_comment(Emitter *e, const char *lines) {
    for (int length; !e->probe && *lines; lines += length + (lines[length] == '\n')) {
        length = (int)strcspn(lines, "\n");
        text_line(&e->code, "// %.*s", length, lines);
    }
}

void emit_frame_start(Emitter *e, OpenFrame *open) {
    *open = (OpenFrame){{{.arena = e->arena, .depth = e->code.depth}}, e->frame, e->scope, e->code};
    e->code = open->frame.declarations;
    e->frame = &open->frame;
    e->scope = &open->frame.scope;
}

void emit_frame_end(Emitter *e, OpenFrame *open) {
    text_printf(&open->outer_code, "%s%s", text_chars(&open->frame.declarations),
                text_chars(&e->code));
    e->code = open->outer_code;
    e->frame = open->outer_frame;
    e->scope = open->outer_scope;
}

/* ---- Operands ---- */

/* An operand's value in each turn of the loop that is being written, or its one value. */
static Operands operand_values(Emitter *e, Argument first) {
    Operands values = {0};
    bool same = true;
    PUSH(e->arena, values, first);
    for (int turn = 1; e->loop && turn < e->loop->turns; turn++) {
        PUSH(e->arena, values, e->loop->operands[turn].items[e->loop->next]);
        same &= memcmp(&values.items[turn], &first, sizeof first) == 0;
    }
    if (e->loop)
        e->loop->next++;
    values.count = same ? 1 : values.count;
    return values;
}

/* The name that a frame has for some values under `label`; NULL, and the key, if it has none. */
static const char *look_up(Emitter *e, const Frame *frame, Operands values, const char *label,
                           Text *key) {
    *key = (Text){.arena = e->arena};
    text_append(key, (const char *)values.items, (size_t)values.count * sizeof(Argument));
    text_printf(key, "%s", label);
    int index = table_get(&frame->index, key->chars, key->length);
    return index == TABLE_MISSING ? NULL : frame->names.items[index];
}

static void remember(Emitter *e, Frame *frame, const Text *key, const char *name) {
    table_set(e->arena, &frame->index, key->chars, key->length, PUSH(e->arena, frame->names, name));
}

/* A field of the arguments. Counts share one only if they mean the same, so that the source does
 * not depend on which happen to be equal. */
static const char *field(Emitter *e, Operands values, const char *wanted) {
    bool is_integer = values.items[0].kind == ARGUMENT_INTEGER;
    Loop *loop = values.count > 1 ? e->loop : NULL;
    Frame *fields = loop ? &loop->fields : &e->fields;
    Text key;
    const char *name = look_up(e, fields, values, wanted, &key);
    if (!name) {
        name = claim_name(e->library, &fields->scope, wanted);
        text_line(&fields->declarations, "%s%s;", is_integer ? "long long " : "real *", name);
        remember(e, fields, &key, name);
        if (loop)
            PUSH(e->arena, loop->values, values);
        else
            PUSH(e->arena, e->kernel->arguments, values.items[0]);
    }
    if (loop && !loop->array)
        loop->array = claim_name(e->library, &e->fields.scope,
                                 arena_printf(e->arena, "each_%s", loop->counter));
    if (loop)
        name = arena_printf(e->arena, "%s[%s].%s", loop->array, loop->counter, name);
    return arena_printf(e->arena, "%sa%s%s", is_integer ? e->cast : "", e->language->arrow, name);
}

void emit_loop_arguments(Emitter *e) {
    const Loop *loop = e->loop;
    if (loop->array)
        text_printf(&e->fields.declarations, "    struct {\n%s    } %s[%d];\n",
                    text_chars(&loop->fields.declarations), loop->array, loop->turns);
    for (int turn = 0; turn < loop->turns; turn++)
        FOR_EACH (values, loop->values)
            PUSH(e->arena, e->kernel->arguments, values->items[turn]);
}

/* A number, a step for each turn, a choice among a few, or an argument. */
static const char *integer_text(Emitter *e, Operands values, const char *name) {
    int64_t first = values.items[0].value.bound;
    int64_t step = values.items[values.count > 1].value.bound - first;
    bool known = true, even = true;
    for (int turn = 0; turn < values.count; turn++) {
        known &= !varies(values.items[turn].value);
        even &= values.items[turn].value.bound == first + turn * step;
    }
    if (!known || (!even && values.count > MOST_SELECTED))
        return field(e, values, name);
    if (values.count == 1)
        return arena_printf(e->arena, "%" PRId64, first);
    if (even)
        return arena_printf(e->arena, "(%" PRId64 " %c %s * %" PRId64 ")", first,
                            step < 0 ? '-' : '+', e->loop->counter, step < 0 ? -step : step);
    Text text = {.arena = e->arena};
    for (int turn = 0; turn + 1 < values.count; turn++)
        text_printf(&text, "%s == %d ? %" PRId64 " : ", e->loop->counter, turn,
                    values.items[turn].value.bound);
    return arena_printf(e->arena, "(%s%" PRId64 ")", text_chars(&text),
                        values.items[values.count - 1].value.bound);
}

static const char *emit_operand(Emitter *e, Argument operand, const char *name) {
    if (e->probe) {
        PUSH(e->arena, *e->probe, operand);
        return "$";
    }
    Operands values = operand_values(e, operand);
    return (operand.kind == ARGUMENT_INTEGER ? integer_text : field)(e, values, name);
}

const char *emit_workspace(Emitter *e, Extent offset_bytes, const char *name) {
    return emit_operand(e, (Argument){ARGUMENT_WORKSPACE, offset_bytes}, name);
}

const char *emit_buffer(Emitter *e, int buffer) {
    const Buffer *own = buffer_at(e, buffer);
    return own->variable == IN_WORKSPACE
               ? emit_workspace(e, e->plan->layout->buffers[buffer].offset_bytes, own->name)
               : emit_operand(e, (Argument){ARGUMENT_VARIABLE, fixed(own->variable)}, own->name);
}

const char *emit_count(Emitter *e, Extent count, const char *name) {
    return emit_operand(e, (Argument){ARGUMENT_INTEGER, count}, name);
}

const char *emit_extent(Emitter *e, Extent extent, const char *name) {
    return varies(extent) ? emit_count(e, extent, name)
                          : arena_printf(e->arena, "%" PRId64, extent.bound);
}

const char *emit_pointer(Emitter *e, const char *base, int64_t offset, const char *name) {
    Argument operand = {ARGUMENT_INTEGER, fixed(offset)};
    if (e->probe)
        return arena_printf(e->arena, "%s + %s", base, emit_operand(e, operand, name));
    Operands values = operand_values(e, operand);
    Text key;
    const char *pointer =
        look_up(e, e->frame, values, arena_printf(e->arena, "%s %s", base, name), &key);
    if (pointer)
        return pointer;

    /* No scope between here and the frame may hide it. */
    pointer = claim_name(e->library, e->scope, name);
    table_set(e->arena, &e->frame->scope.names, pointer, strlen(pointer), 0);
    remember(e, e->frame, &key, pointer);
    const char *cast = e->cast;
    e->cast = "(int)";
    text_line(&e->frame->declarations, "%s *const %s = %s + %s;", e->language->pointer_type,
              pointer, base, integer_text(e, values, name));
    e->cast = cast;
    return pointer;
}

/* ---- Indices ---- */

const char *emit_position(Emitter *e, const Access *access, const char *const *indices, int rank) {
    Text text = {.arena = e->arena};
    for (int axis = 0; axis < MAX_AXES; axis++) {
        Extent stride = access->strides[axis];
        const char *index = axis < rank && indices[axis] ? indices[axis] : e->outer_indices[axis];
        if (!index || extent_is(stride, 0))
            continue;
        text_printf(&text, "%s%s", text.length ? " + " : "", index);
        if (!extent_is(stride, 1))
            text_printf(&text, " * %s", emit_extent(e, stride, "stride"));
    }
    if (!text.length || !extent_is(access->offset, 0))
        text_printf(&text, "%s%s", text.length ? " + " : "",
                    emit_extent(e, access->offset, access->space ? "offset" : "size"));
    return text_chars(&text);
}

const char *emit_address(Emitter *e, const char *base, const Access *access,
                         const char *const *indices, int rank) {
    const char *position = emit_position(e, access, indices, rank);
    if (strcmp(position, "0") == 0)
        return base;
    return arena_printf(e->arena, strchr(position, '+') ? "%s + (%s)" : "%s + %s", base, position);
}

void emit_indices(Emitter *e, const char *type, const Domain *domain, int first, int end,
                  const char *flat, int vector, const char **names) {
    Extent below = fixed(1);
    for (int axis = end - 1; axis >= first; axis--) {
        int unit = axis == end - 1 ? vector : 1;
        Extent extent = extent_ceil_div(domain->extents[axis], fixed(unit));
        extent = extent.bound ? extent : fixed(1);
        Text text = {.arena = e->arena};
        text_printf(&text, "%s", flat);
        if (!extent_is(below, 1))
            text_printf(&text, " / %s", emit_extent(e, below, "span"));
        if (axis > first)
            text_printf(&text, " %% %s", emit_extent(e, extent, "length"));
        if (unit > 1)
            text_printf(&text, " * %d", unit);
        names[axis] = arena_printf(e->arena, "i%d", axis);
        text_line(&e->code, "const %s %s = %s;", type, names[axis], text_chars(&text));
        below = extent_product(below, extent);
    }
}
