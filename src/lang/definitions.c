/* The statements that give names to values and functions. */
#include "lang/builtins.h"
#include "lang/lexer.h"
#include "lang/names.h"
#include "lang/statements.h"
#include "lang/syntax.h"

static void define_name(Reader *r, Token name, Item item) {
    const char *spelling = symbol_check_free(r, name);
    if (item.kind == ITEM_LIST && !item.value.node)
        item.value = item_constant_array(r, item);
    bool is_array = item.kind != ITEM_BATCH && item.kind != ITEM_SIZE && item.value.node;
    if (item.kind == ITEM_NUMBER || (is_array && !is_shape(r, item)))
        (r->loop_depth ? jf_rename : jf_name)(r->g, spelling, item_value(r, item));
    reader_check(r, name.at);
    symbol_define(r, name, item);
}

void read_definition(Reader *r) {
    Token name = token_take(r);
    symbol_check_free(r, name);
    token_take(r);
    const Syntax *syntax = syntax_parse(r);
    r->defining = name_in_pass(r, name);
    r->defining_depth = 1;
    Item item = syntax_evaluate(r, syntax);
    r->defining = NULL;
    define_name(r, name, item);
}

void read_unpacking(Reader *r) {
    Targets targets = parse_targets(r);
    token_expect(r, "=", "',' or '='");
    const Item *items = item_unpack(r, syntax_evaluate(r, syntax_parse_tuple(r)), targets.count);
    for (int i = 0; i < targets.count; i++)
        if (!token_is(targets.names[i], "_"))
            define_name(r, targets.names[i], items[i]);
}

/* Returns how many there are. */
static int read_parameters(Reader *r, const char **names) {
    int count = 0;
    for (token_take(r); token_more(r, count, ")"); count++) {
        Token name = token_expect_name(r, "a parameter's name");
        if (count == JF_MAX_PARAMETERS)
            reader_fail(r, JF_ERROR_LIMIT, name.at, "a function has more than %d parameters",
                        JF_MAX_PARAMETERS);
        for (int i = 0; i < count; i++)
            if (token_is(name, names[i]))
                reader_fail(r, JF_ERROR_GRAPH, name.at, "two parameters are named %s", names[i]);
        names[count] = reader_printf(r, "%.*s", SPELLING(name));
    }
    return count;
}

void read_function(Reader *r) {
    Token name = token_take(r);
    const char *spelling = symbol_check_free(r, name), *names[JF_MAX_PARAMETERS];
    int count = read_parameters(r, names);
    const char **parameters = (const char **)reader_alloc(r, (size_t)count + 1, sizeof *parameters);
    for (int i = 0; i < count; i++)
        parameters[i] = names[i];
    token_take(r);

    Callable *function = reader_alloc(r, 1, sizeof *function);
    *function = (Callable){spelling, parameters, expand_body};
    function->least_calls = reader_alloc(r, (size_t)count + 1, sizeof(int));
    r->inside = function;
    function->body = syntax_parse(r);
    r->inside = NULL;
    symbol_define(r, name, (Item){ITEM_CALLABLE, name.at, .callable = function});
}
