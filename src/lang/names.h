/* The names that a file defines. No word is reserved: a file's name hides a built-in one. */
#ifndef JF_LANG_NAMES_H
#define JF_LANG_NAMES_H

#include "lang/item.h"

struct Symbol {
    const char *name;
    int length;
    Item item; /* ITEM_NONE with no `line` while the name is only that of a size */
    int line;
    bool is_size;
    Symbol *previous;
};

/* NULL if the name is neither defined nor a size. */
Symbol *symbol_find(Reader *r, Token name);

/* The innermost variable of a loop that has the name, or NULL. */
Binding *binding_find(Reader *r, Token name);

/* Fails if the name is defined already, except in a loop. Returns it with a final zero. */
const char *symbol_check_free(Reader *r, Token name);

/* The name under which the graph knows what is declared now: in a loop, W is W_0, W_1 and so on. */
const char *name_in_pass(Reader *r, Token name);

/* Keeps the statement's memory if the item points into it. */
void symbol_define(Reader *r, Token name, Item item);
Symbol *symbol_define_size(Reader *r, Token name);

void symbols_free(Reader *r);

/* ---- bindings.c ---- */

struct Binding {
    Token name;
    Item item;
    bool of_comprehension; /* whose item is set only after it has been parsed */
    Binding *outer;
};

/* The names before "=" or "in". */
typedef struct {
    const Token *names;
    int count;
} Targets;

Targets parse_targets(Reader *r);

/* Makes them visible, until `r->bindings` is set back to the first one's `outer`. */
Binding *bind_targets(Reader *r, Targets targets);

/* One name takes the element, and several unpack it. */
void assign_targets(Reader *r, Binding *bindings, int count, Item element);

/* ---- resolve.c ---- */

/* What a name means here. When it is `called`, a value does not hide a built-in function. */
Item symbol_resolve(Reader *r, Token name, bool called);

#endif
