/* A value that is used once and has no name of the user's is written where it is used, so that the
 * code reads like the formula. */
#include "codegen/expression.h"

#include <math.h>
#include <string.h>

enum { LONGEST_INLINED = 56 /* characters */, MOST_HOISTED = 32, NO_PARTNER = -1 };

typedef enum { SUM, PRODUCT, PREFIX, ATOM } Precedence;

typedef struct {
    const char *text;
    Precedence precedence;
    int users;
    int partner; /* of a sine or cosine: the step that is the other of that angle */
} Expression;

typedef struct {
    Emitter *e;
    const Step *steps;
    const Dialect *dialect;
    Expression *expressions;
    const char **types; /* by step */
    bool *wanted;       /* by step: for itself, to be written or to get a name */
} Writer;

const char *emit_number(const Emitter *e, double number) {
    jf_dtype dtype = e->plan->source->mode.dtype;
    double rounded = dtype == JF_F32 ? (float)number : number;
    if (!isfinite(rounded))
        return isnan(rounded) ? "REAL_NAN" : rounded > 0 ? "REAL_INFINITY" : "-REAL_INFINITY";
    NumberText digits = number_text(number, dtype);
    return arena_printf(e->arena, "%s%s%s", digits.chars, strpbrk(digits.chars, ".e") ? "" : ".0",
                        dtype == JF_F32 ? "f" : "");
}

const char *reducer_name(Op op) {
    return op == OP_ADD ? "Add" : op == OP_MINIMUM ? "Minimum" : "Maximum";
}

/* ---- Operations ---- */

/* Of the expression in an op's row, if that is one arithmetic operator; else ATOM. */
static Precedence precedence_of(Op op) {
    const char *row = op_info[op].expression;
    if (strlen(row) == strlen("a + b") && row[1] == ' ' && strchr("+-*/", row[2]))
        return row[2] == '+' || row[2] == '-' ? SUM : PRODUCT;
    return strcmp(row, "-a") == 0 ? PREFIX : ATOM;
}

/* An op on a, b and c: the library's function for it if there is one, else the operator or the call
 * that its row is, else a function made of its row. */
static const char *op_form(const Writer *w, Op op, const char *type) {
    Library *library = w->e->library;
    const Language *language = w->e->language;
    const OpInfo *info = &op_info[op];
    const char *row = info->expression, *arguments = row + name_length(row);
    const char *operands = (const char *[]){"", "a", "a, b", "a, b, c"}[info->arity];
    Precedence precedence = precedence_of(op);
    if (precedence != ATOM) {
        const char *name =
            arena_printf(w->e->arena, "operator%c", row[precedence == PREFIX ? 0 : 2]);
        language->lift(library, name, info->arity, type);
        return row;
    }
    const char *own = arena_printf(w->e->arena, "%s%s", language->op_prefix, info->name);
    if (library_find(library, own)) {
        arguments = arena_printf(w->e->arena, "(%s)", operands);
    } else if (*arguments == '(' && strspn(arguments + 1, "abc-, ") + 2 == strlen(arguments)) {
        own = arena_printf(w->e->arena, "%.*s", (int)(arguments - row), row);
    } else {
        const char *parameters[] = {"", "real a", "real a, real b", "real a, real b, real c"};
        own = arena_printf(w->e->arena, "jf_%s", info->name);
        library_add(library, arena_printf(w->e->arena, "INLINE real %s(%s) { return %s; }\n", own,
                                          parameters[info->arity], row));
        arguments = arena_printf(w->e->arena, "(%s)", operands);
    }
    return arena_printf(w->e->arena, "%s%s", language->lift(library, own, info->arity, type),
                        arguments);
}

static const char *operand_text(const Writer *w, const Step *step, int i, bool negated) {
    const Step *operand = &w->steps[step->operands[i]];
    Precedence own = negated ? PREFIX : precedence_of(step->op);
    if (negated)
        w->e->language->lift(w->e->library, "operator-", 1, w->types[step->operands[i]]);

    /* An operator takes a plain number beside a vector. */
    if (operand->kind == STEP_CONST && own < PREFIX &&
        w->steps[step->operands[1 - i]].kind != STEP_CONST)
        return emit_number(w->e, operand->number);
    Expression expression = w->expressions[step->operands[i]];
    bool binds = own == ATOM || expression.precedence > own ||
                 (expression.precedence == own && own != PREFIX && i == 0);
    return binds ? expression.text : arena_printf(w->e->arena, "(%s)", expression.text);
}

static Expression operation(const Writer *w, const Step *step) {
    if (strcmp(op_info[step->op].expression, "a") == 0)
        return w->expressions[step->operands[0]];
    Text text = {.arena = w->e->arena};
    for (const char *at = op_form(w, step->op, w->types[step - w->steps]); *at;) {
        size_t length = name_length(at);
        if (length == 1)
            text_printf(&text, "%s",
                        operand_text(w, step, *at - 'a', text.length && at[-1] == '-'));
        else
            text_append(&text, at, length ? length : 1);
        at += length ? length : 1;
    }
    return (Expression){text_chars(&text), precedence_of(step->op)};
}

/* ---- Statements ---- */

const char *name_step(Emitter *e, const Step *step, const char *suffix) {
    const char *name = step->node              ? e->plan->partition->names[step->node]
                       : step->kind == STEP_OP ? op_info[step->op].name
                                               : "value";
    return emit_name(e, arena_printf(e->arena, "%s%s", name, suffix));
}

static const char *declare(const Writer *w, const Step *step) { return name_step(w->e, step, ""); }

static void emit_sine_cosine(const Writer *w, int index) {
    const Step *step = &w->steps[index];
    int partner = w->expressions[index].partner;
    int sine = step->op == OP_SIN ? index : partner, cosine = index + partner - sine;
    const char *sine_name = declare(w, &w->steps[sine]),
               *cosine_name = declare(w, &w->steps[cosine]);
    text_line(&w->e->code, "%s %s, %s;", w->types[index], sine_name, cosine_name);
    text_line(&w->e->code, "sine_cosine(%s, &%s, &%s);", w->expressions[step->operands[0]].text,
              sine_name, cosine_name);
    w->expressions[sine] = (Expression){sine_name, ATOM};
    w->expressions[cosine] = (Expression){cosine_name, ATOM};
}

static void emit_step(const Writer *w, int index) {
    Emitter *e = w->e;
    const Step *step = &w->steps[index];
    Expression *own = &w->expressions[index];
    const char *operand = step_arity(step) ? w->expressions[step->operands[0]].text : NULL;
    const Step *term = &w->steps[step->operands[0]];
    if (w->dialect->add_product && step->kind == STEP_ACCUMULATE && step->op == OP_ADD &&
        term->op == OP_MUL && w->expressions[step->operands[0]].precedence == PRODUCT) {
        w->dialect->add_product(w->dialect->context, step, w->expressions[term->operands[0]].text,
                                w->expressions[term->operands[1]].text);
        return;
    }
    if (step->kind >= STEP_STORE) {
        w->dialect->write(w->dialect->context, step, operand);
        return;
    }
    if (own->partner != NO_PARTNER) {
        emit_sine_cosine(w, index);
        return;
    }
    int users = own->users;
    if (step->kind == STEP_CONST) {
        const char *number =
            arena_printf(e->arena, e->language->splat, emit_number(e, step->number));
        *own = (Expression){number, *number == '-' ? PREFIX : ATOM};
        return;
    }
    *own = step->kind == STEP_OP
               ? operation(w, step)
               : (Expression){w->dialect->read(w->dialect->context, step, operand), ATOM};

    /* Loads keep their place, before any store. */
    bool named = !e->probe && step->node && e->plan->source->g->notes.items[step->node].name;
    if (step_has_access(step) || users > 1 || named || w->wanted[index] ||
        strlen(own->text) > LONGEST_INLINED) {
        const char *name = declare(w, step);
        text_line(&e->code, "const %s %s = %s;", w->types[index], name, own->text);
        *own = (Expression){name, ATOM};
    }
}

static void count_uses(const Writer *w, int count) {
    Table angles = {0};
    for (int index = count - 1; index >= 0; index--) {
        const Step *step = &w->steps[index];
        Expression *own = &w->expressions[index];
        own->users += w->wanted[index];
        own->partner = NO_PARTNER;
        if (own->text)
            continue;
        if (own->users && step->kind == STEP_OP && (step->op == OP_SIN || step->op == OP_COS)) {
            int other = table_get(&angles, step->operands, sizeof(int));
            table_set(w->e->arena, &angles, step->operands, sizeof(int), index);
            if (other != TABLE_MISSING && w->steps[other].op != step->op &&
                w->expressions[other].partner == NO_PARTNER) {
                own->partner = other;
                w->expressions[other].partner = index;
                continue;
            }
        }
        for (int i = 0; own->users && i < step_arity(step); i++)
            w->expressions[step->operands[i]].users++;
    }
}

static void choose_types(const Writer *w, int count) {
    for (int index = 0; index < count; index++) {
        const Step *step = &w->steps[index];
        bool uniform = step_has_access(step)
                           ? step->access.space != SPACE_TILE && is_uniform(&step->access) &&
                                 step->kind != STEP_GATHER
                           : step->kind != STEP_MATMUL;
        if (w->dialect->is_uniform && (step_has_access(step) || step->kind == STEP_ACCUMULATE))
            uniform = w->dialect->is_uniform(w->dialect->context, step);
        for (int i = 0; step->kind != STEP_ACCUMULATE && i < step_arity(step); i++)
            uniform &= w->types[step->operands[i]] == w->dialect->uniform_type;
        w->types[index] = uniform ? w->dialect->uniform_type : w->dialect->type;
    }
}

static Writer start_writer(Emitter *e, const Body *body, const Dialect *dialect,
                           const char *const *names) {
    Writer w = {e,
                body->items,
                dialect,
                ARENA_NEW(e->arena, Expression, body->count),
                ARENA_NEW(e->arena, const char *, body->count),
                ARENA_NEW(e->arena, bool, body->count)};
    for (int index = 0; names && index < body->count; index++)
        w.expressions[index] = (Expression){names[index], ATOM};
    choose_types(&w, body->count);
    return w;
}

static void emit_wanted(const Writer *w, int count) {
    count_uses(w, count);

    /* Loads go first, since a compiler will not move them up past the branches of a division. */
    static const StepKind early[] = {STEP_LOAD, STEP_REDUCE_PARTIALS};
    for (int i = 0, hoisted = 0; i < COUNT_OF(early); i++)
        for (int index = 0; index < count; index++)
            if (w->steps[index].kind == early[i] && w->expressions[index].users &&
                !w->expressions[index].text && hoisted++ < MOST_HOISTED)
                emit_step(w, index);
    for (int index = 0; index < count; index++)
        if (!w->expressions[index].text && w->expressions[index].users)
            emit_step(w, index);
}

static void emit_in_scope(const Writer *w, int count) {
    Scope *outer = w->e->scope, scope = {outer};
    w->e->scope = &scope;
    emit_wanted(w, count);
    w->e->scope = outer;
}

const char *emit_body(Emitter *e, const Body *body, const Dialect *dialect) {
    Writer w = start_writer(e, body, dialect, NULL);
    for (int index = 0; index < body->count; index++)
        w.wanted[index] = step_writes(&w.steps[index]);
    w.expressions[body->count - 1].users = 1;
    emit_in_scope(&w, body->count);
    return w.expressions[body->count - 1].text;
}

void emit_row_values(Emitter *e, const Body *body, const Dialect *dialect, int pass,
                     const char **names) {
    Writer w = start_writer(e, body, dialect, names);
    FOR_EACH (step, *body) {
        bool is_due = step->per_row && step->pass == pass && step->kind != STEP_ACCUMULATE;
        w.wanted[step - body->items] = is_due && step_writes(step);
        for (int i = 0; !is_due && i < step_arity(step); i++) {
            const Step *operand = &body->items[step->operands[i]];
            w.wanted[step->operands[i]] |=
                operand->per_row && operand->pass == pass && operand->kind != STEP_CONST;
        }
    }
    emit_wanted(&w, body->count);
    for (int index = 0; index < body->count; index++)
        names[index] = w.wanted[index] ? w.expressions[index].text : names[index];
}

void emit_pass_over_terms(Emitter *e, const Body *body, const Dialect *dialect, int pass,
                          const char *const *names) {
    Writer w = start_writer(e, body, dialect, names);
    FOR_EACH (step, *body)
        w.wanted[step - body->items] = is_due_in(step, pass);
    emit_in_scope(&w, body->count);
}
