/* Bodies as statements, for every target. A value that is used once and has no name of the user's
 * is written where it is used, so that the code reads like the formula. */
#include "codegen/emitter.h"

#include <math.h>
#include <string.h>

enum { LONGEST_INLINED = 56 /* characters */, MOST_HOISTED = 32 };

typedef enum { SUM, PRODUCT, PREFIX, ATOM } Precedence;

typedef struct {
    const char *text;
    Precedence precedence;
    int users;
} Expression;

const char *emit_number(const Emitter *e, double number) {
    jf_dtype dtype = e->plan->request->mode.dtype;
    double rounded = dtype == JF_F32 ? (float)number : number;
    if (!isfinite(rounded))
        return isnan(rounded) ? "REAL_NAN" : rounded > 0 ? "REAL_INFINITY" : "-REAL_INFINITY";
    NumberText digits = number_text(number, dtype);
    return arena_printf(e->arena, "%s%s%s", digits.chars, strpbrk(digits.chars, ".e") ? "" : ".0",
                        dtype == JF_F32 ? "f" : "");
}

const char *op_call(Op op) {
    static const char *const calls[OP_COUNT] = {[OP_SIN] = "sine(a)",
                                                [OP_COS] = "cosine(a)",
                                                [OP_TANH] = "hyperbolic_tangent(a)",
                                                [OP_TO_INTEGER] = "floor(a)",
                                                [OP_SIGN] = "sign(a)",
                                                [OP_SIGMOID] = "sigmoid(a)",
                                                [OP_SOFTPLUS] = "softplus(a)",
                                                [OP_RELU] = "relu(a)",
                                                [OP_FINITE_PART] = "finite_part(a)",
                                                [OP_TO_REAL] = "to_real(a)",
                                                [OP_MINIMUM] = "minimum(a, b)",
                                                [OP_MAXIMUM] = "maximum(a, b)",
                                                [OP_LESS] = "less(a, b)",
                                                [OP_LESS_EQUAL] = "less_equal(a, b)",
                                                [OP_EQUAL] = "equal(a, b)",
                                                [OP_NOT_EQUAL] = "not_equal(a, b)",
                                                [OP_SINPI] = "sine_pi(a)",
                                                [OP_COSPI] = "cosine_pi(a)",
                                                [OP_FMA] = "multiply_add(a, b, c)",
                                                [OP_FMS] = "multiply_subtract(a, b, c)",
                                                [OP_FNMA] = "subtract_product(a, b, c)",
                                                [OP_GATE] = "gate(a, b)",
                                                [OP_WHERE] = "where(a, b, c)"};
    return calls[op] ? calls[op] : op_info[op].expression;
}

const char *fold_name(Op fold) {
    return fold == OP_ADD ? "FOLD_ADD" : fold == OP_MINIMUM ? "FOLD_MINIMUM" : "FOLD_MAXIMUM";
}

static const char *name_of(const Emitter *e, const Step *step) {
    return e->outline ? NULL : step->name;
}

static Precedence precedence_of(Op op) {
    return op == OP_ADD || op == OP_SUB   ? SUM
           : op == OP_MUL || op == OP_DIV ? PRODUCT
           : op == OP_NEG                 ? PREFIX
                                          : ATOM;
}

static const char *operand_text(Emitter *e, const Body *body, const Expression *expressions,
                                const Step *step, int i) {
    const Step *operand = &body->items[step->operands[i]];
    Precedence own = step->kind == STEP_OP ? precedence_of(step->op) : ATOM;
    /* An operator takes a plain number beside a vector. */
    if (operand->kind == STEP_CONST && own < PREFIX &&
        body->items[step->operands[1 - i]].kind != STEP_CONST)
        return emit_number(e, operand->number);
    Expression expression = expressions[step->operands[i]];
    bool binds = own == ATOM || expression.precedence > own ||
                 (expression.precedence == own && own != PREFIX && i == 0);
    return binds ? expression.text : arena_printf(e->arena, "(%s)", expression.text);
}

/* The op's row of the table, with the operands in the place of a, b and c. */
static const char *operation_text(Emitter *e, const Body *body, const Expression *expressions,
                                  const Step *step) {
    Text text = {.arena = e->arena};
    for (const char *at = op_call(step->op); *at;) {
        size_t length = name_length(at);
        if (length == 1)
            text_printf(&text, "%s", operand_text(e, body, expressions, step, *at - 'a'));
        else
            text_append(&text, at, length ? length : 1);
        at += length ? length : 1;
    }
    return text_chars(&text);
}

static void emit_sine_cosine(Emitter *e, const Body *body, Expression *expressions, int index,
                             Scope *scope) {
    const Step *step = &body->items[index];
    int sine = step->op == OP_SIN ? index : step->partner, cosine = index + step->partner - sine;
    expressions[sine].text = claim_name(e->arena, scope, name_of(e, &body->items[sine]), "s");
    expressions[cosine].text = claim_name(e->arena, scope, name_of(e, &body->items[cosine]), "c");
    expressions[sine].precedence = expressions[cosine].precedence = ATOM;
    text_line(&e->code, "vec %s, %s;", expressions[sine].text, expressions[cosine].text);
    text_line(&e->code, "sine_cosine(%s, &%s, &%s);", expressions[step->operands[0]].text,
              expressions[sine].text, expressions[cosine].text);
}

static void emit_step(Emitter *e, const Body *body, const Dialect *dialect, Scope *scope,
                      Expression *expressions, int index) {
    const Step *step = &body->items[index];
    Expression *own = &expressions[index];
    const char *operand = step_arity(step) ? expressions[step->operands[0]].text : NULL;
    if (step->kind >= STEP_STORE) {
        dialect->write(dialect->context, step, operand);
        return;
    }
    if (step->partner >= 0) {
        emit_sine_cosine(e, body, expressions, index, scope);
        return;
    }
    own->precedence = step->kind == STEP_OP ? precedence_of(step->op) : ATOM;
    own->text = step->kind == STEP_CONST
                    ? arena_printf(e->arena, "splat(%s)", emit_number(e, step->number))
                : step->kind == STEP_OP ? operation_text(e, body, expressions, step)
                                        : dialect->read(dialect->context, step, operand);
    /* Loads keep their place, before any store. */
    bool in_place =
        step->kind == STEP_CONST || (!step_has_access(step) && own->users <= 1 &&
                                     !name_of(e, step) && strlen(own->text) <= LONGEST_INLINED);
    if (!in_place) {
        const char *name = claim_name(e->arena, scope, name_of(e, step), "t");
        text_line(&e->code, "const vec %s = %s;", name, own->text);
        *own = (Expression){name, ATOM, own->users};
    }
}

const char *emit_body(Emitter *e, const Body *body, const Dialect *dialect) {
    Scope scope = {e->outline ? NULL : dialect->scope};
    Expression *expressions = ARENA_NEW(e->arena, Expression, body->count + 1);
    FOR_EACH (step, *body)
        for (int i = 0; i < step_arity(step); i++)
            expressions[step->operands[i]].users +=
                step->partner < 0 || step->partner > step - body->items;

    /* Loads go first, since a compiler will not move them up past the branches within
     * a division. */
    int hoisted = 0;
    for (StepKind kind = STEP_LOAD; kind <= STEP_FINISH; kind += STEP_FINISH - STEP_LOAD)
        for (int index = 0; index < body->count; index++)
            if (body->items[index].kind == kind && hoisted++ < MOST_HOISTED)
                emit_step(e, body, dialect, &scope, expressions, index);
    for (int index = 0; index < body->count; index++)
        if (!expressions[index].text)
            emit_step(e, body, dialect, &scope, expressions, index);
    return body->count ? expressions[body->count - 1].text : NULL;
}
