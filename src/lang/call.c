/* Built-ins called from C: a reading that has arguments in place of a text. */
#include "lang/builtins.h"
#include "lang/names.h"
#include "lang/syntax.h"

#include <jetfuse/builtins.h>

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name, *network_name;
    int count;
    const jf_item *arguments;
    jf_value x, *applied;
    jf_item **result;
} Request;

static const Position NOWHERE = {.line = 1};

static Token token_of(const char *text) {
    return (Token){TOKEN_NAME, NOWHERE, text, text ? (int)strnlen(text, JF_MAX_TEXT_BYTES) : 0};
}

/* Whatever else it means, it may be a size. */
static Item import_text(Reader *r, const char *text) {
    const Callable *function = builtin_find(r, token_of(text), false);
    return function ? (Item){ITEM_CALLABLE, NOWHERE, text, .callable = function}
                    : (Item){ITEM_TEXT, NOWHERE, text, .text = text};
}

// NOLINTBEGIN(misc-no-recursion): at most JF_MAX_NESTING deep

static Item import_item(Reader *r, const jf_item *item, int depth) {
    charge_expansion(r, NOWHERE);
    if (item->kind == JF_ITEM_NONE)
        return (Item){ITEM_NONE, NOWHERE};
    if (item->kind == JF_ITEM_NUMBER)
        return (Item){ITEM_NUMBER, NOWHERE, .number = item->number};
    if (item->kind == JF_ITEM_VALUE && jf_rank(r->g, item->value) >= 0)
        return item_built(r, NOWHERE, item->value);
    if (item->kind == JF_ITEM_TEXT && item->text)
        return import_text(r, item->text);
    if (item->kind == JF_ITEM_SIZE && item->text)
        return (Item){ITEM_SIZE, NOWHERE, item->text};
    if (item->kind != JF_ITEM_LIST || item->count < 0 || (item->count && !item->elements))
        reader_fail(r, JF_ERROR_ARGUMENT, NOWHERE, "an argument %s",
                    item->kind == JF_ITEM_VALUE ? "is no value of this graph" : "is malformed");
    if (depth == JF_MAX_NESTING)
        reader_fail(r, JF_ERROR_LIMIT, NOWHERE, "lists nest more than %d deep", JF_MAX_NESTING);
    Item *elements = reader_alloc(r, (size_t)item->count, sizeof *elements);
    for (int i = 0; i < item->count; i++)
        elements[i] = import_item(r, &item->elements[i], depth + 1);
    return (Item){ITEM_LIST, NOWHERE, .elements = elements, .count = item->count};
}

static size_t count_items(Reader *r, Item item) {
    if (item.kind == ITEM_BATCH)
        reader_fail(r, JF_ERROR_ARGUMENT, NOWHERE, "a batch is no value; call jf_batch()");
    charge_expansion(r, NOWHERE);
    size_t count = 1;
    for (int i = 0; item.kind == ITEM_LIST && i < item.count; i++)
        count += count_items(r, item.elements[i]);
    return count;
}

/* The elements of lists go to `*spare`, which moves on. */
static jf_item export_item(Item item, jf_item **spare) {
    if (item.kind == ITEM_NUMBER)
        return (jf_item){JF_ITEM_NUMBER, .number = item.number};
    if (item.kind == ITEM_VALUE)
        return (jf_item){JF_ITEM_VALUE, .value = item.value};
    if (item.kind != ITEM_LIST)
        return (jf_item){item.size ? JF_ITEM_TEXT : JF_ITEM_NONE, .text = item.size};
    jf_item *elements = *spare;
    *spare += item.count;
    for (int i = 0; i < item.count; i++)
        elements[i] = export_item(item.elements[i], spare);
    return (jf_item){JF_ITEM_LIST, item.count, .elements = elements};
}

// NOLINTEND(misc-no-recursion)

static Item call_builtin(Reader *r, const Request *request) {
    const Callable *callable = builtin_find(r, token_of(request->name), true);
    if (!callable)
        reader_fail(r, JF_ERROR_ARGUMENT, NOWHERE, "no built-in is named %s", request->name);
    if (callable->defines_network != (request->network_name != NULL))
        reader_fail(r, JF_ERROR_ARGUMENT, NOWHERE, "%s is called through %s()", request->name,
                    callable->defines_network ? "jf_call_network" : "jf_call");
    Argument *arguments = reader_alloc(r, (size_t)request->count, sizeof *arguments);
    for (int i = 0; i < request->count; i++)
        arguments[i] = (Argument){token_of(request->arguments[i].keyword),
                                  import_item(r, &request->arguments[i], 0)};
    Call call = bind_arguments(r, callable, arguments, request->count, NOWHERE);
    r->defining = request->network_name;
    return callable_apply(r, callable, call.arguments, call.count, NOWHERE);
}

static void call_function(Reader *r, const void *context) {
    const Request *request = context;
    Item item = call_builtin(r, request);
    jf_item *result = calloc(count_items(r, item), sizeof *result);
    if (!result)
        reader_fail_memory(r);
    jf_item *spare = result + 1;
    *result = export_item(item, &spare);
    *request->result = result;
}

static void call_network(Reader *r, const void *context) {
    const Request *request = context;
    const Callable *network = call_builtin(r, request).callable;
    if (!request->x.node)
        return;
    Item x = import_item(r, &(jf_item){JF_ITEM_VALUE, .value = request->x}, 0);
    *request->applied = item_value(r, callable_apply(r, network, &x, 1, NOWHERE));
}

static jf_status serve(jf_graph *g, const Request *request, ReaderJob job) {
    if (!request->name || request->count < 0 || (request->count && !request->arguments))
        return jf_set_error(JF_ERROR_ARGUMENT, "the built-in's name or arguments are missing");
    jf_status status = jf_graph_status(g);
    Reader r = {g, .file_name = request->name};
    return status == JF_OK ? reader_run(&r, job, request) : status;
}

jf_status jf_call(jf_graph *g, const char *name, int count, const jf_item *arguments,
                  jf_item **result) {
    if (!result)
        return jf_set_error(JF_ERROR_ARGUMENT, "jf_call: result is NULL");
    *result = NULL;
    return serve(g, &(Request){name, NULL, count, arguments, .result = result}, call_function);
}

jf_status jf_call_network(jf_graph *g, const char *name, int count, const jf_item *arguments,
                          const char *network_name, jf_value x, jf_value *result) {
    if (!result || !network_name)
        return jf_set_error(JF_ERROR_ARGUMENT, "jf_call_network: network_name or result is NULL");
    *result = (jf_value){0};
    return serve(g, &(Request){name, network_name, count, arguments, x, result}, call_network);
}
