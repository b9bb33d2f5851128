/* The operators of formulas, as rows of the table of built-ins. */
#include "lang/builtins.h"

#include <math.h>

static bool is_count(Item item) {
    return item.kind == ITEM_NUMBER && item.number >= 0 && item.number <= (double)JF_MAX_ELEMENTS &&
           item.number == floor(item.number);
}

/* Of sizes and whole numbers, the result is a size as well as a number. */
static Item apply_arithmetic(Reader *r, const Call *call) {
    Item a = call->arguments[0], b = call->arguments[1], result = apply_builder(r, call);
    if (result.kind != ITEM_VALUE || !(a.kind == ITEM_SIZE || is_count(a)) ||
        !(b.kind == ITEM_SIZE || (a.kind == ITEM_SIZE && is_count(b))))
        return result;
    const char *left = item_size(r, a);
    const char *size = reader_printf(r, "%s %s %s", left, call->callable->symbol, item_size(r, b));
    jf_value line = jf_broadcast(r->g, jf_const(r->g, 0), size);
    reader_check(r, call->at);
    return (Item){ITEM_SIZE, call->at, jf_size(r->g, line, 0), result.value};
}

/* Constants have no integer type, but whole ones have Python's bits. */
static Item apply_bitwise(Reader *r, const Call *call) {
    Item a = call->arguments[0], b = call->arguments[1];
    if (a.kind != ITEM_NUMBER || b.kind != ITEM_NUMBER)
        return apply_builder(r, call);
    const char *role = "a constant beside & or |";
    int64_t left = item_integer(r, a, role), right = item_integer(r, b, role);
    int64_t bits = call->callable->precedence == AND ? left & right : left | right;
    return (Item){ITEM_NUMBER, call->at, .number = (double)bits};
}

static bool is_listlike(Item item) {
    return item.kind == ITEM_LIST || (item.kind == ITEM_VALUE && item.from_lists);
}

/* Python would join the lists, so a mistake that follows gets a hint. */
static Item apply_add(Reader *r, const Call *call) {
    bool joins = is_listlike(call->arguments[0]) && is_listlike(call->arguments[1]);
    if (joins && !r->call) {
        jf_value first = argument_value(r, call, 0);
        jf_add(r->g, first, argument_value(r, call, 1));
        if (jf_graph_status(r->g) == JF_ERROR_SHAPE)
            reader_fail(r, JF_ERROR_SHAPE, call->at, "%s\n" LIST_ARITHMETIC_HINT, jf_last_error());
    }
    Item result = apply_arithmetic(r, call);
    if (result.kind == ITEM_VALUE)
        result.from_lists = joins;
    return result;
}

/* Python would repeat the list. */
static Item apply_mul(Reader *r, const Call *call) {
    Item a = call->arguments[0], b = call->arguments[1], result = apply_arithmetic(r, call);
    if (result.kind == ITEM_VALUE)
        result.from_lists =
            (is_listlike(a) && b.kind == ITEM_NUMBER) || (is_listlike(b) && a.kind == ITEM_NUMBER);
    return result;
}

static Item apply_neg(Reader *r, const Call *call) {
    Item x = call->arguments[0];
    return x.kind == ITEM_NUMBER
               ? (Item){ITEM_NUMBER, call->at, .number = -x.number, .exact = -x.exact}
               : apply_builder(r, call);
}

// clang-format off
#define INFIX(mark, level, name, apply, doc) \
    {#name, PARAMETERS("a", "b"), apply, doc, mark, level, .binary = jf_##name}

const Callable OPERATORS[] = {
    {"neg", PARAMETERS("x"), apply_neg, "The negative.", "-", PREFIX, .unary = jf_neg},
    {"invert", PARAMETERS("x"), apply_builder, "Not.", "~", PREFIX, .unary = jf_invert},
    INFIX("**", POWER, pow, apply_builder, "a to the power of b."),
    INFIX("*", PRODUCT, mul, apply_mul, "The product of each pair of elements."),
    INFIX("/", PRODUCT, div, apply_builder, "The quotient."),
    INFIX("//", PRODUCT, floor_divide, apply_arithmetic, "The quotient, rounded down."),
    INFIX("%", PRODUCT, mod, apply_builder, "The remainder, with the sign of b."),
    INFIX("@", PRODUCT, matmul, apply_builder, "The matrix product, of batches too."),
    INFIX("+", SUM, add, apply_add, "The sum."),
    INFIX("-", SUM, sub, apply_arithmetic, "The difference."),
    INFIX("&", AND, bitwise_and, apply_bitwise, "And."),
    INFIX("|", OR, bitwise_or, apply_bitwise, "Or."),
    INFIX("<", COMPARISON, less, apply_builder, "1 where a is below b, else 0."),
    INFIX(">", COMPARISON, greater, apply_builder, "1 where a is above b, else 0."),
    INFIX("<=", COMPARISON, less_equal, apply_builder, "1 where a is at most b, else 0."),
    INFIX(">=", COMPARISON, greater_equal, apply_builder, "1 where a is at least b, else 0."),
    INFIX("==", COMPARISON, equal, apply_builder, "1 where a equals b, else 0."),
    INFIX("!=", COMPARISON, not_equal, apply_builder, "1 where a differs from b, else 0."),
    {0},
};
// clang-format on
