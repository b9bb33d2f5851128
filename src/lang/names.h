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

/* Fails if the name is defined already. Returns it with a final zero. */
const char *symbol_check_free(Reader *r, Token name);

/* Keeps the statement's memory if the item points into it. */
void symbol_define(Reader *r, Token name, Item item);
Symbol *symbol_define_size(Reader *r, Token name);

void symbols_free(Reader *r);

/* ---- resolve.c ---- */

/* What a name means here. When it is `called`, a value does not hide a built-in function. */
Item symbol_resolve(Reader *r, Token name, bool called);

#endif
