/* What a name means where it is used, and the hint if it means nothing. */
#include "lang/names.h"

#include "lang/builtins.h"
#include "lang/foreign.h"
#include "lang/lexer.h"

#include <jetfuse/builtins.h>
#include <jetfuse/model.h>

#include <math.h>

static const struct {
    const char *name;
    double number;
} CONSTANTS[] = {{"pi", M_PI}, {"inf", INFINITY}, {"nan", NAN}, {"True", 1}, {"False", 0}};

static const char *best_guess(Reader *r, Token name, bool called, bool of_builtins) {
    Guess guess = {name};
    for (int i = 0; r->inside && r->inside->parameters[i]; i++)
        guess_consider(&guess, r->inside->parameters[i]);
    for (const Symbol *symbol = r->symbols; symbol; symbol = symbol->previous)
        if (!called || symbol->item.kind == ITEM_CALLABLE)
            guess_consider(&guess, symbol->name);
    for (int i = 0; !called && i < LENGTH_OF(CONSTANTS); i++)
        guess_consider(&guess, CONSTANTS[i].name);
    for (int i = 0; of_builtins && jf_builtin_name(i); i++)
        if (!jf_builtin_operator(i) && (called || name.length > 1))
            guess_consider(&guess, jf_builtin_name(i));
    return guess.best;
}

static const char *unknown_name_hint(Reader *r, Token name, bool called) {
    if (r->inside && token_is(name, r->inside->name))
        return "a function cannot call itself";
    /* A word such as gamma or std that is not called is more likely data than a function. */
    const char *foreign = foreign_value_hint(name), *function = foreign_function_hint(r, name);
    if (foreign || (function && called))
        return foreign ? foreign : function;
    const char *guess = best_guess(r, name, called, !function);
    if (function && !guess)
        return reader_printf(r, "if it is data, declare it: input %.*s[N, 1]; if a function, %s",
                             SPELLING(name), function);
    if (guess)
        return reader_printf(r, "did you mean %s?", guess);
    if (called)
        return reader_printf(r, "define it before this line: %.*s(x) = ...", SPELLING(name));
    return reader_printf(r,
                         "define it before this line or, if it is data, declare it: input %.*s%s",
                         SPELLING(name), "[N, 1]");
}

static Item resolve_builtin(Reader *r, Token name, bool called) {
    const Callable *builtin = builtin_find(r, name, false);
    if (builtin)
        return (Item){ITEM_CALLABLE, name.at, .callable = builtin};
    for (int i = 0; i < LENGTH_OF(CONSTANTS); i++)
        if (token_is(name, CONSTANTS[i].name))
            return (Item){ITEM_NUMBER, name.at, .number = CONSTANTS[i].number};
    if (token_is(name, "None"))
        return (Item){ITEM_NONE, name.at};
    if (token_is(name, "step"))
        return item_built(r, name.at, jf_step(r->g));
    if (token_is(name, "window") && jf_find(r->g, "window").node)
        return item_built(r, name.at, jf_window(r->g));
    if (token_is(name, "loss") && jf_loss(r->g).node) {
        r->loss_used_on = name.at.line;
        return item_built(r, name.at, jf_loss(r->g));
    }
    if (r->in_shape && !called)
        return (Item){ITEM_SIZE, name.at, symbol_define_size(r, name)->name};
    if (called && (symbol_find(r, name) || binding_find(r, name)))
        return (Item){ITEM_NONE, name.at}; /* which the caller refuses as no function */
    reader_fail(r, JF_ERROR_GRAPH, name.at, "%.*s is not defined\n%s", SPELLING(name),
                unknown_name_hint(r, name, called));
}

Item symbol_resolve(Reader *r, Token name, bool called) {
    const Binding *binding = binding_find(r, name);
    if (binding && (!called || binding->item.kind == ITEM_CALLABLE)) {
        Item item = binding->item;
        item.at = name.at;
        return item;
    }
    const Symbol *symbol = symbol_find(r, name);
    if (!symbol || (called && symbol->item.kind != ITEM_CALLABLE))
        return resolve_builtin(r, name, called);
    Item item = symbol->line ? symbol->item : (Item){ITEM_SIZE};
    item.at = name.at;
    if (symbol->is_size)
        item.size = symbol->name;
    return item;
}
