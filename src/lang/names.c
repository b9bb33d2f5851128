#include "lang/names.h"

#include <search.h>
#include <string.h>

static int compare_symbols(const void *left, const void *right) {
    const Symbol *a = left, *b = right;
    return a->length != b->length ? a->length - b->length
                                  : memcmp(a->name, b->name, (size_t)a->length);
}

Symbol *symbol_find(Reader *r, Token name) {
    Symbol key = {name.text, name.length};
    Symbol **found = (Symbol **)tfind(&key, &r->symbol_tree, compare_symbols);
    return found ? *found : NULL;
}

Binding *binding_find(Reader *r, Token name) {
    Binding *binding = r->bindings;
    for (; binding; binding = binding->outer)
        if (binding->name.length == name.length &&
            memcmp(binding->name.text, name.text, (size_t)name.length) == 0)
            break;
    return binding;
}

static Symbol *find_or_add(Reader *r, Token name) {
    Symbol *symbol = symbol_find(r, name);
    if (symbol)
        return symbol;
    symbol = reader_alloc_kept(r, sizeof *symbol + (size_t)name.length + 1);
    symbol->name = memcpy(symbol + 1, name.text, (size_t)name.length);
    symbol->length = name.length;
    if (!tsearch(symbol, &r->symbol_tree, compare_symbols))
        reader_fail_memory(r);
    symbol->previous = r->symbols;
    return r->symbols = symbol;
}

const char *symbol_check_free(Reader *r, Token name) {
    if (binding_find(r, name))
        reader_fail(r, JF_ERROR_GRAPH, name.at,
                    "%.*s is the variable of a loop\nchoose another name", SPELLING(name));
    const Symbol *symbol = symbol_find(r, name);
    if (symbol && symbol->line && !r->loop_depth)
        reader_fail(r, JF_ERROR_GRAPH, name.at,
                    "%s is already defined, on line %d\na name is defined once; choose another",
                    symbol->name, symbol->line);
    return reader_printf(r, "%.*s", SPELLING(name));
}

const char *name_in_pass(Reader *r, Token name) {
    const char *text = reader_printf(r, "%.*s", SPELLING(name));
    for (int i = 0; i < r->loop_depth; i++)
        text = reader_printf(r, "%s_%d", text, r->passes[i]);
    return text;
}

void symbol_define(Reader *r, Token name, Item item) {
    symbol_check_free(r, name);
    Symbol *symbol = find_or_add(r, name);
    symbol->item = item;
    symbol->line = name.at.line;
    if (item.size || item.kind == ITEM_LIST || item.kind == ITEM_CALLABLE || item.kind == ITEM_TEXT)
        reader_keep(r);
}

Symbol *symbol_define_size(Reader *r, Token name) {
    Symbol *symbol = find_or_add(r, name);
    symbol->is_size = true;
    return symbol;
}

static void leave_symbol(void *symbol) { (void)symbol; }

void symbols_free(Reader *r) { tdestroy(r->symbol_tree, leave_symbol); }
