/* Builds the values that a tree stands for, expanding functions where they are called. */
#include "lang/lexer.h"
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

static const char *signature(Reader *r, const Callable *callable) {
    const char *text = "";
    for (int i = 0; callable->parameters[i]; i++)
        text = reader_printf(r, "%s%s%s%s", text, i ? ", " : "", callable->parameters[i],
                             i < callable->required ? "" : "=...");
    return reader_printf(r, "it is called as %s(%s%s)", callable->name, text,
                         callable->variadic ? ", ..." : "");
}

/* The parameter that an argument is for, given its place in the call. */
static int match_argument(Reader *r, const Callable *callable, int parameter_count,
                          const Syntax *argument, int place) {
    if (argument->kind != SYNTAX_KEYWORD) {
        if (place >= parameter_count && !callable->variadic)
            reader_fail(r, JF_ERROR_GRAPH, argument->at, "too many arguments for %s\n%s",
                        callable->name, signature(r, callable));
        return place;
    }
    if (argument->next && argument->next->kind != SYNTAX_KEYWORD)
        reader_fail(r, JF_ERROR_SYNTAX, argument->next->at,
                    "an argument without a name follows one with a name");
    for (int i = 0; i < parameter_count; i++)
        if (token_is(argument->keyword, callable->parameters[i]))
            return i;
    reader_fail(r, JF_ERROR_GRAPH, argument->at, "%s has no argument %.*s\n%s", callable->name,
                SPELLING(argument->keyword), signature(r, callable));
}

static Item evaluate_call(Reader *r, const Syntax *call) {
    Item callee = syntax_evaluate(r, call->first);
    if (callee.kind != ITEM_CALLABLE)
        item_refuse(r, callee, "what is called", "a function");
    const Callable *callable = callee.callable;
    int parameter_count = 0;
    while (callable->parameters[parameter_count])
        parameter_count++;
    int count = call->count - 1 > parameter_count ? call->count - 1 : parameter_count;
    Item *arguments = reader_alloc(r, (size_t)count, sizeof *arguments);

    int place = 0; /* An argument that is given has a line. */
    for (const Syntax *argument = call->first->next; argument; argument = argument->next) {
        int index = match_argument(r, callable, parameter_count, argument, place++);
        if (arguments[index].at.line)
            reader_fail(r, JF_ERROR_GRAPH, argument->at, "%s is given twice",
                        callable->parameters[index]);
        arguments[index] =
            syntax_evaluate(r, argument->kind == SYNTAX_KEYWORD ? argument->first : argument);
    }
    for (int i = 0; i < callable->required; i++)
        if (!arguments[i].at.line)
            reader_fail(r, JF_ERROR_GRAPH, call->at, "%s lacks its argument %s\n%s", callable->name,
                        callable->parameters[i], signature(r, callable));
    return callable_apply(r, callable, arguments, count, call->at);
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

static Item negate(Reader *r, Item operand, Position at) {
    if (operand.kind == ITEM_NUMBER)
        return (Item){ITEM_NUMBER, at, .number = -operand.number};
    reader_locate(r, at);
    return item_built(r, at, jf_neg(r->g, item_value(r, operand)));
}

static bool is_listlike(Item item) {
    return item.kind == ITEM_LIST || (item.kind == ITEM_VALUE && item.from_lists);
}

static Item operate(Reader *r, const Syntax *link, Item left, Item right) {
    reader_locate(r, link->at);
    jf_value first = item_value(r, left);
    jf_value value = link->op->build(r->g, first, item_value(r, right));
    bool joins = link->op->build == jf_add && is_listlike(left) && is_listlike(right);
    bool repeats = link->op->build == jf_mul && ((is_listlike(left) && right.kind == ITEM_NUMBER) ||
                                                 (is_listlike(right) && left.kind == ITEM_NUMBER));
    if (joins && !r->call && jf_graph_status(r->g) == JF_ERROR_SHAPE)
        reader_fail(r, JF_ERROR_SHAPE, link->at, "%s\n" LIST_ARITHMETIC_HINT, jf_last_error());
    Item result = item_built(r, link->at, value);
    if (result.kind == ITEM_VALUE)
        result.from_lists = joins || repeats;
    return result;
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
        return operate(r, link, left, *right);
    jf_value also = item_value(r, operate(r, link, middle, *right));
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
    case SYNTAX_NEGATION:
        result = negate(r, syntax_evaluate(r, syntax->first), syntax->at);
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
