/* Builds the values that a tree stands for, expanding functions where they are called. */
#include "lang/builtins.h"
#include "lang/names.h"
#include "lang/syntax.h"

#include <string.h>

// NOLINTBEGIN(misc-no-recursion): at most JF_MAX_EXPANDED_NESTING deep

static void descend(Reader *r, Position at) {
    if (++r->depth > JF_MAX_EXPANDED_NESTING)
        reader_fail(r, JF_ERROR_LIMIT, at, "functions and operations nest more than %d deep",
                    JF_MAX_EXPANDED_NESTING);
    if (r->call || r->repeating)
        charge_expansion(r, at);
}

Item callable_apply(Reader *r, const Callable *callable, const Item *arguments, int count,
                    Position at) {
    Call call = {callable, arguments, count, at, r->call};
    reader_locate(r, at);
    descend(r, at);
    r->call = &call;
    Item result = callable->apply(r, &call);
    r->call = call.outer;
    r->depth--;
    result.at = at;
    return result;
}

Item expand_body(Reader *r, const Call *call) {
    /* Ahead of time, since a single operation, such as grad, may take long. */
    check_expansion(r, call->at, call->callable->least_expansion);
    return syntax_evaluate(r, call->callable->body);
}

/* What a child of a list or a call stands for: the elements that it spreads, or itself alone. */
static Item evaluate_child(Reader *r, const Syntax *child, Item *single) {
    if (child->kind == SYNTAX_SPREAD) {
        Item list = item_elements(r, syntax_evaluate(r, child->first), "what * spreads");
        charge_expansions(r, child->at, list.count);
        return list;
    }
    *single = syntax_evaluate(r, child->kind == SYNTAX_KEYWORD ? child->first : child);
    return (Item){ITEM_LIST, child->at, .elements = single, .count = 1};
}

typedef struct {
    Item *items;
    int count, capacity;
} Items;

static Items new_items(Reader *r, int capacity) {
    return (Items){reader_alloc(r, (size_t)capacity, sizeof(Item)), 0, capacity};
}

static void append_all(Reader *r, Items *to, Item list) {
    if (to->count + list.count > to->capacity) {
        Items larger = new_items(r, 2 * (to->count + list.count));
        memcpy(larger.items, to->items, (size_t)to->count * sizeof(Item));
        *to = (Items){larger.items, to->count, larger.capacity};
    }
    for (int i = 0; i < list.count; i++)
        to->items[to->count++] = list.elements[i];
}

/* Evaluates `first` and its siblings. */
static Items evaluate_children(Reader *r, const Syntax *first, int count) {
    Items all = new_items(r, count);
    Item single;
    for (const Syntax *child = first; child; child = child->next)
        append_all(r, &all, evaluate_child(r, child, &single));
    return all;
}

static Item evaluate_call(Reader *r, const Syntax *call) {
    Item callee = syntax_evaluate(r, call->first);
    if (callee.kind != ITEM_CALLABLE)
        item_refuse(r, callee, "what is called", "a function");
    Items given = evaluate_children(r, call->first->next, call->count - 1);
    Argument *arguments = reader_alloc(r, (size_t)given.count, sizeof *arguments);
    for (int i = 0; i < given.count; i++)
        arguments[i].item = given.items[i];
    int place = given.count - call->count; /* names come last, after all that is spread */
    for (const Syntax *argument = call->first; argument; argument = argument->next, place++)
        if (argument->kind == SYNTAX_KEYWORD)
            arguments[place].keyword = argument->keyword;
    Call bound = bind_arguments(r, callee.callable, arguments, given.count, call->at);
    return callable_apply(r, callee.callable, bound.arguments, bound.count, call->at);
}

static Item evaluate_list(Reader *r, const Syntax *list) {
    Items all = evaluate_children(r, list->first, list->count);
    return (Item){ITEM_LIST, list->at, .elements = all.items, .count = all.count};
}

/* If it is all of a definition, the networks that it makes are named after their places. */
static Item evaluate_comprehension(Reader *r, const Syntax *loop) {
    Item list = item_elements(r, syntax_evaluate(r, loop->first), "what a loop runs over");
    size_t bytes = (size_t)loop->variable_count * sizeof(Binding);
    void *saved = memcpy(reader_alloc(r, 1, bytes), loop->variables, bytes); /* it may be running */
    const char *defining = r->defining;
    bool names = defining && r->depth == r->defining_depth;
    r->defining_depth += names ? 1 + (loop->last->kind == SYNTAX_LIST) : 0;
    r->repeating++;
    Items all = new_items(r, list.count);
    for (int i = 0; i < list.count; i++) {
        r->defining = names ? reader_printf(r, "%s_%d", defining, i) : defining;
        assign_targets(r, loop->variables, loop->variable_count, list.elements[i]);
        append_all(r, &all, syntax_evaluate(r, loop->last));
    }
    r->repeating--;
    r->defining = defining;
    r->defining_depth = names ? r->depth : r->defining_depth;
    memcpy(loop->variables, saved, bytes);
    return (Item){ITEM_LIST, loop->at, .elements = all.items, .count = all.count,
                  .generated = loop->generates};
}

static Index *evaluate_indices(Reader *r, const Syntax *link) {
    Index *indices = reader_alloc(r, (size_t)link->count, sizeof *indices), *index = indices;
    for (const Syntax *syntax = link->first; syntax; syntax = syntax->next, index++) {
        index->syntax = syntax;
        Item *item = index->items;
        if (syntax->kind == SYNTAX_RANGE)
            for (const Syntax *bound = syntax->first; bound; bound = bound->next)
                *item++ = syntax_evaluate(r, bound);
        else if (syntax->kind != SYNTAX_ELLIPSIS)
            *item = syntax_evaluate(r, syntax);
    }
    return indices;
}

/* Unlike a call, an operator adds no depth. */
static Item operate(Reader *r, const Syntax *node, int count, const Item *operands) {
    reader_locate(r, node->at);
    return node->op->apply(r, &(Call){node->op, operands, count, node->at});
}

/* `right` carries an operator's right operand to the next link, which may compare it again. */
static Item follow_link(Reader *r, const Syntax *link, Item left, Item *right) {
    if (link->kind == LINK_SUBSCRIPT)
        return apply_subscript(r, left, link, evaluate_indices(r, link));
    if (link->kind == LINK_SHAPE)
        return item_sizes(r, link->at, item_value(r, left));
    if (link->kind == LINK_TRANSPOSE) {
        reader_locate(r, link->at);
        return item_built(r, link->at, jf_transpose(r->g, item_value(r, left), 0, NULL));
    }
    Item middle = *right;
    *right = syntax_evaluate(r, link->first);
    if (link->kind == LINK_OPERATOR)
        return operate(r, link, 2, (Item[]){left, *right});
    jf_value also = item_value(r, operate(r, link, 2, (Item[]){middle, *right}));
    return item_built(r, link->at, jf_mul(r->g, item_value(r, left), also));
}

static Item evaluate_chain(Reader *r, const Syntax *chain) {
    Item result = syntax_evaluate(r, chain->first), right = {ITEM_NONE};
    for (const Syntax *link = chain->first->next; link; link = link->next) {
        if (r->call || r->repeating)
            charge_expansion(r, link->at);
        result = follow_link(r, link, result, &right);
        result.at = chain->at;
    }
    return result;
}

Item syntax_evaluate(Reader *r, const Syntax *syntax) {
    descend(r, syntax->at);
    Item result;
    switch (syntax->kind) {
    case SYNTAX_PARAMETER:
        result = r->call->arguments[syntax->parameter];
        break;
    case SYNTAX_VARIABLE:
        result = syntax->variable->item;
        break;
    case SYNTAX_COMPREHENSION:
        result = evaluate_comprehension(r, syntax);
        break;
    case SYNTAX_LIST:
        result = evaluate_list(r, syntax);
        break;
    case SYNTAX_PREFIX:
        result = syntax_evaluate(r, syntax->first);
        result = operate(r, syntax, 1, &result);
        break;
    case SYNTAX_CALL:
        result = evaluate_call(r, syntax);
        break;
    case SYNTAX_CHAIN:
        result = evaluate_chain(r, syntax);
        break;
    default:
        result = syntax->item;
    }
    r->depth--;
    result.at = syntax->at;
    return result;
}

// NOLINTEND(misc-no-recursion)
