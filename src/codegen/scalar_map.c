#include "codegen/scalar_map.h"

#include "codegen/expression.h"
#include "ir/build.h"

#define FORMAT(...) arena_printf(w->e->arena, __VA_ARGS__)

typedef struct {
    Emitter *e;
    const Step *steps;
    const char *indices[MAX_AXES], *carry;
    const char **names; /* by step, as are the types */
    Type *types;
} Writer;

static const char *type_name(Type type) { return type == TYPE_INTEGER ? "integer" : "real"; }

static const char *operand(const Writer *w, const Step *step, int i) {
    return w->names[step->operands[i]];
}

/* As an lvalue. `row`, unless it is NULL, moves it on by that many times the step's count. */
static const char *element(const Writer *w, const Step *step, const char *row) {
    const char *array = emit_buffer(w->e, step->access.buffer);
    const char *position = emit_position(w->e, &step->access, w->indices, MAX_AXES);
    if (row)
        position = FORMAT("%s + (integer)%s * %s", position, row,
                          emit_extent(w->e, step->count, "length"));
    return FORMAT(buffer_at(w->e, step->access.buffer)->is_integer ? "((integer *)%s)[%s]"
                                                                   : "%s[%s]",
                  array, position);
}

/* Reals go through the target's own function if it has one, to round as they do in other regions.
 */
static const char *formula_of(const Writer *w, const Step *step) {
    const OpInfo *info = &op_info[step->op];
    bool on_integers = w->types[step->operands[info->arity - 1]] == TYPE_INTEGER;
    if (on_integers && info->signature == ON_NUMBERS && step->op != OP_MINIMUM &&
        step->op != OP_MAXIMUM)
        return info->arity == 1 ? "0 - (Wrapping)a" : FORMAT("(Wrapping)%s", info->expression);
    const char *own = FORMAT("%s%s", w->e->language->op_prefix, info->name);
    if (on_integers || !library_find(w->e->library, own))
        return info->expression;
    const char *arguments = FORMAT(w->e->language->splat, "a");
    for (int i = 1; i < info->arity; i++)
        arguments = FORMAT("%s, %s", arguments, FORMAT(w->e->language->splat, i == 1 ? "b" : "c"));
    return FORMAT("FIRST_LANE(%s(%s))", own, arguments);
}

static const char *operation(const Writer *w, const Step *step) {
    if (step->op == OP_RECURRENCE) {
        const char *term = operand(w, step, 1);
        return FORMAT("%s = term ? %s * %s + %s : %s", w->carry, operand(w, step, 0), w->carry,
                      term, term);
    }
    if (step->op == OP_INDEX)
        text_line(&w->e->code, "if (is_stray(%s, %s) && !%s) %s = %s;", operand(w, step, 0),
                  operand(w, step, 1), operand(w, step, 2),
                  element(w, &w->steps[step->operands[2]], NULL), operand(w, step, 0));
    Text text = {.arena = w->e->arena};
    for (const char *at = formula_of(w, step); *at;) {
        size_t length = name_length(at);
        if (length == 1)
            text_printf(&text, "%s", operand(w, step, *at - 'a'));
        else
            text_append(&text, at, length ? length : 1);
        at += length ? length : 1;
    }
    return text_chars(&text);
}

static void emit_scatter(const Writer *w, const Step *step) {
    const char *to = element(w, step, operand(w, step, 1)), *term = operand(w, step, 0);
    if (step->op == OP_SCATTER_FIXED)
        text_line(&w->e->code, "add_digit(&%s, %s, %s, %d, %s);", to, term, operand(w, step, 2),
                  FIXED_POINT_BASE, step->number ? "true" : "false");
    else
        text_line(&w->e->code, "%s(&%s, %s);",
                  step->op == OP_SCATTER ? "atomic_add_integer" : "raise_peak", to, term);
}

static Type step_type(const Writer *w, const Step *step) {
    if (step->access.space == SPACE_MEMORY)
        return buffer_at(w->e, step->access.buffer)->is_integer ? TYPE_INTEGER : TYPE_REAL;
    if (step->kind != STEP_OP)
        return step->node ? type_of(w->e->plan->source->g, step->node) : TYPE_REAL;
    Type types[3] = {TYPE_REAL};
    for (int i = 0; i < step_arity(step); i++)
        types[i] = w->types[step->operands[i]];
    return op_result_type(step->op, types);
}

static const char *value_of(const Writer *w, const Step *step, Type type) {
    switch (step->kind) {
    case STEP_CONST:
        return type == TYPE_INTEGER ? FORMAT("%lld", (long long)step->number)
                                    : emit_number(w->e, step->number);
    case STEP_INDEX:
        return emit_position(w->e, &step->access, w->indices, MAX_AXES);
    case STEP_OP:
        return operation(w, step);
    default:
        return element(w, step, step->kind == STEP_GATHER ? operand(w, step, 0) : NULL);
    }
}

static void emit_step(const Writer *w, int index) {
    Emitter *e = w->e;
    const Step *step = &w->steps[index];
    if (step->kind == STEP_SCATTER) {
        emit_scatter(w, step);
    } else if (step->kind == STEP_STORE) {
        text_line(&e->code, "%s = %s;", element(w, step, NULL), operand(w, step, 0));
    } else {
        w->types[index] = step_type(w, step);
        const char *value = value_of(w, step, w->types[index]);
        w->names[index] =
            emit_name(e, step->node ? e->plan->partition->names[step->node] : "value");
        text_line(&e->code, "const %s %s = %s;", type_name(w->types[index]), w->names[index],
                  value);
    }
}

/* A line's running value is wider than a real, so that a long sum stays accurate. */
static void open_line(Writer *w, const LoopNest *nest) {
    Emitter *e = w->e;
    int axis = nest->kept_axes;
    bool is_integer =
        buffer_at(e, nest->body.items[nest->body.count - 1].access.buffer)->is_integer;
    w->carry = emit_name(e, "running");
    w->indices[axis] = "term";
    text_line(&e->code, "%s %s = 0;", is_integer ? "Wrapping" : "double", w->carry);
    text_line(&e->code, "for (integer term = 0; term < %s; term++) {",
              emit_extent(e, domain_span(&nest->domain, axis, nest->domain.rank), "terms"));
}

void emit_scalar_map(Emitter *e, int region) {
    const LoopNest *nest = region_at(e->plan, region)->nest;
    int count = nest->body.count, spread = nest->is_serial ? nest->kept_axes : nest->domain.rank;
    Writer w = {e, nest->body.items, .names = ARENA_NEW(e->arena, const char *, count),
                .types = ARENA_NEW(e->arena, Type, count)};
    const char *elements = emit_count(e, domain_span(&nest->domain, 0, spread), "count");
    text_line(&e->code, "EACH_ELEMENT(flat, %s, block, %s) {", elements, emit_blocks(e, region));
    emit_indices(e, "integer", &nest->domain, 0, spread, "flat", 1, w.indices);
    if (nest->is_serial)
        open_line(&w, nest);
    for (int index = 0; index < count; index++)
        emit_step(&w, index);
    for (int loops = 1 + nest->is_serial; loops > 0; loops--)
        text_line(&e->code, "}");
}
