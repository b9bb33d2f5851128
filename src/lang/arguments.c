/* Matching a call's arguments to its function's parameters, as Python does. */
#include "lang/builtins.h"

#include <jetfuse/arrays.h>

#include <stdlib.h>
#include <string.h>

static int name_length(const char *parameter) { return (int)strcspn(parameter, "="); }

static bool is_named(const char *parameter, Token name) {
    return name_length(parameter) == name.length &&
           memcmp(parameter, name.text, (size_t)name.length) == 0;
}

static const char *signature(Reader *r, const Callable *callable) {
    const char *text = "";
    for (int i = 0; callable->parameters[i]; i++)
        text = reader_printf(r, "%s%s%s", text, i ? ", " : "", callable->parameters[i]);
    return reader_printf(r, "it is called as %s(%s)", callable->name, text);
}

static Item default_item(Reader *r, const char *text, Position at) {
    if (strcmp(text, "None") == 0)
        return (Item){ITEM_NONE, at};
    double number = strcmp(text, "True") == 0 ? 1 : strtod_l(text, NULL, r->c_locale);
    return (Item){ITEM_NUMBER, at, .number = number};
}

/* The parameter that the argument at `place` is for. */
static int match_argument(Reader *r, const Callable *callable, int named_count,
                          const Argument *arguments, int place) {
    Argument argument = arguments[place];
    if (argument.keyword.length) {
        for (int i = 0; i < named_count; i++)
            if (is_named(callable->parameters[i], argument.keyword))
                return i;
        reader_fail(r, JF_ERROR_GRAPH, argument.keyword.at, "%s has no argument %.*s\n%s",
                    callable->name, SPELLING(argument.keyword), signature(r, callable));
    }
    if (place && arguments[place - 1].keyword.length)
        reader_fail(r, JF_ERROR_SYNTAX, argument.item.at,
                    "an argument without a name follows one with a name");
    if (place >= named_count && !callable->parameters[named_count])
        reader_fail(r, JF_ERROR_GRAPH, argument.item.at, "too many arguments for %s\n%s",
                    callable->name, signature(r, callable));
    return place;
}

Call bind_arguments(Reader *r, const Callable *callable, const Argument *arguments, int count,
                    Position at) {
    int named_count = 0;
    while (callable->parameters[named_count] && *callable->parameters[named_count] != '*')
        named_count++;
    int bound_count = count > named_count ? count : named_count;
    Item *bound = reader_alloc(r, (size_t)bound_count, sizeof *bound);
    for (int place = 0; place < count; place++) {
        int index = match_argument(r, callable, named_count, arguments, place);
        if (bound[index].at.line) /* as every argument has */
            reader_fail(r, JF_ERROR_GRAPH, arguments[place].keyword.at, "%.*s is given twice",
                        SPELLING(arguments[place].keyword));
        bound[index] = arguments[place].item;
    }
    for (int i = 0; i < named_count; i++) {
        const char *parameter = callable->parameters[i], *equals = strchr(parameter, '=');
        bool given = bound[i].at.line;
        if (equals && (!given || (bound[i].kind == ITEM_NONE && !callable->keeps_none)))
            bound[i] = default_item(r, equals + 1, at);
        else if (!given)
            reader_fail(r, JF_ERROR_GRAPH, at, "%s lacks its argument %s\n%s", callable->name,
                        parameter, signature(r, callable));
    }
    return (Call){callable, bound, bound_count, at};
}

jf_value argument_value(Reader *r, const Call *call, int index) {
    return item_value(r, call->arguments[index]);
}

jf_value *item_values(Reader *r, const Item *items, int count) {
    enum { MOST_OPERANDS = 3 }; /* which the call itself was charged for */
    jf_value *values = reader_alloc(r, (size_t)count, sizeof *values);
    for (int i = 0; i < count; i++) {
        if (i >= MOST_OPERANDS)
            charge_expansion(r, items[i].at);
        values[i] = item_value(r, items[i]);
    }
    return values;
}

const int *item_axes(Reader *r, const Item *item, int *count) {
    Item list = item_as_list(item);
    *count = list.count;
    if (item->kind == ITEM_NONE)
        return NULL;
    int *axes = reader_alloc(r, (size_t)list.count, sizeof *axes);
    for (int i = 0; i < list.count; i++)
        axes[i] = item_int(r, list.elements[i], "an axis");
    return axes;
}

Item apply_builder(Reader *r, const Call *call) {
    const Callable *row = call->callable;
    if (row->symbol &&
        (is_shape(r, call->arguments[0]) || is_shape(r, call->arguments[call->count - 1])))
        return apply_shape_operator(r, call);
    jf_value x[3] = {{0}};
    for (int i = 0; i < call->count; i++)
        x[i] = argument_value(r, call, i);
    for (int i = 0; call->count == 2 && i < 2; i++)
        if (jf_is_int(r->g, x[!i]))
            x[i] = item_as_integer(r, call->arguments[i]);
    return item_built(r, call->at,
                      call->count == 1   ? row->unary(r->g, x[0])
                      : call->count == 2 ? row->binary(r->g, x[0], x[1])
                                         : row->ternary(r->g, x[0], x[1], x[2]));
}
