/* Builds the values that a tree stands for, expanding functions where they are called. */
#include "lang/builtins.h"
#include "lang/syntax.h"

// NOLINTBEGIN(misc-no-recursion): at most JF_MAX_EXPANDED_NESTING deep

static void descend(Reader *r, Position at) {
    if (++r->depth > JF_MAX_EXPANDED_NESTING)
        reader_fail(r, JF_ERROR_LIMIT, at, "functions and operations nest more than %d deep",
                    JF_MAX_EXPANDED_NESTING);
    if (r->call)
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

static Item evaluate_call(Reader *r, const Syntax *call) {
    Item callee = syntax_evaluate(r, call->first);
    if (callee.kind != ITEM_CALLABLE)
        item_refuse(r, callee, "what is called", "a function");
    Argument *arguments = reader_alloc(r, (size_t)call->count - 1, sizeof *arguments);
    int count = 0;
    for (const Syntax *argument = call->first->next; argument; argument = argument->next)
        arguments[count++] =
            argument->kind == SYNTAX_KEYWORD
                ? (Argument){argument->keyword, syntax_evaluate(r, argument->first)}
                : (Argument){.item = syntax_evaluate(r, argument)};
    Call bound = bind_arguments(r, callee.callable, arguments, count, call->at);
    return callable_apply(r, callee.callable, bound.arguments, bound.count, call->at);
}

static Item evaluate_list(Reader *r, const Syntax *list) {
    Item *elements = reader_alloc(r, (size_t)list->count, sizeof *elements), *next = elements;
    for (const Syntax *element = list->first; element; element = element->next)
        *next++ = syntax_evaluate(r, element);
    return (Item){ITEM_LIST, list->at, .elements = elements, .count = list->count};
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
        if (r->call)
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
