/* Parses expressions by Python's grammar. */
#include "lang/syntax.h"

#include "lang/builtins.h"
#include "lang/lexer.h"
#include "lang/names.h"

// NOLINTBEGIN(misc-no-recursion): at most JF_MAX_NESTING deep

/* The operator that the token is, with a precedence in that range, or NULL. */
static const Callable *find_operator(Token token, int weakest, int strongest) {
    for (const Callable *op = OPERATORS; token.kind == TOKEN_MARK && op->name; op++)
        if (op->precedence >= weakest && op->precedence <= strongest && token_is(token, op->symbol))
            return op;
    return NULL;
}

static Syntax *new_node(Reader *r, SyntaxKind kind, Position at) {
    Syntax *node = reader_alloc(r, 1, sizeof *node);
    node->kind = kind;
    node->at = at;
    return node;
}

static Syntax *new_item(Reader *r, Item item) {
    Syntax *node = new_node(r, SYNTAX_ITEM, item.at);
    node->item = item;
    return node;
}

/* Returns the parent. */
static Syntax *adopt(Syntax *parent, Syntax *child) {
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    return parent;
}

static Syntax *add_link(Reader *r, Syntax *operand, Syntax *link) {
    if (operand->kind != SYNTAX_CHAIN)
        operand = adopt(new_node(r, SYNTAX_CHAIN, operand->at), operand);
    return adopt(operand, link);
}

/* Takes the operator's token. */
static Syntax *new_operation(Reader *r, SyntaxKind kind, const Callable *op) {
    Syntax *node = new_node(r, kind, token_take(r).at);
    node->op = op;
    return node;
}

static Syntax *parse_element(Reader *r) {
    Position at = r->cursor.token.at;
    return token_accept(r, "*") ? adopt(new_node(r, SYNTAX_SPREAD, at), syntax_parse(r))
                                : syntax_parse(r);
}

static Syntax *parse_elements(Reader *r, Syntax *list, const char *closing) {
    while (token_more(r, list->count, closing))
        adopt(list, parse_element(r));
    return list;
}

/* From an opening bracket, moves to the `for` of its comprehension, if it holds one. */
static bool find_comprehension(Reader *r) {
    Cursor opening = r->cursor;
    if (opening.token.at.offset >= r->plain_from && opening.token.at.offset < r->plain_until)
        return false;
    bool holds_inner = false;
    int tokens = 0;
    for (; r->cursor.open >= opening.open && r->cursor.token.kind != TOKEN_END; tokens++) {
        token_take(r);
        if (!token_is(r->cursor.token, "for") || token_peek(r).kind != TOKEN_NAME)
            continue;
        if (r->cursor.open == opening.open)
            break;
        holds_inner = true;
    }
    bool found = token_is(r->cursor.token, "for");
    if (found || holds_inner) { /* then the brackets within are searched again */
        charge_expansions(r, opening.token.at, tokens);
    } else {
        r->plain_from = opening.token.at.offset;
        r->plain_until = r->cursor.token.at.offset;
    }
    r->cursor = found ? r->cursor : opening;
    return found;
}

/* At an opening bracket: the comprehension in it, or NULL. Its variables are read first, so that
 * the element can name them. */
static Syntax *parse_comprehension(Reader *r, const char *closing) {
    Cursor opening = r->cursor;
    if (!find_comprehension(r))
        return NULL;
    Binding *outer = r->bindings;
    int element_end = r->cursor.token.at.offset, depth = r->depth;
    Syntax whole = {0}, *innermost = &whole;
    while (token_accept(r, "for")) {
        Syntax *loop = new_node(r, SYNTAX_COMPREHENSION, opening.token.at);
        Targets targets = parse_targets(r);
        token_expect(r, "in", "'in' and what to loop over, such as range(4)");
        adopt(loop, syntax_parse(r));
        loop->variables = bind_targets(r, targets);
        loop->variable_count = targets.count;
        loop->generates = *closing == ')';
        for (int i = 0; i < targets.count; i++)
            loop->variables[i].of_comprehension = true;
        innermost = adopt(innermost, loop)->last;
        r->depth++;
    }
    if (!token_is(r->cursor.token, closing))
        token_unexpected(r, "'for' or the closing bracket");
    Cursor end = r->cursor;
    r->cursor = opening;
    token_take(r);
    adopt(innermost, adopt(new_node(r, SYNTAX_LIST, opening.token.at), syntax_parse(r)));
    if (r->cursor.token.at.offset != element_end)
        token_unexpected(r, "'for'");
    r->bindings = outer;
    r->depth = depth;
    r->cursor = end;
    token_take(r);
    return whole.first;
}

/* After the opening bracket: a group, or a tuple, which is a list. */
static Syntax *parse_group(Reader *r, Position at) {
    Syntax *list = new_node(r, SYNTAX_LIST, at);
    if (!token_is(r->cursor.token, ")")) {
        adopt(list, parse_element(r));
        if (list->first->kind != SYNTAX_SPREAD && token_accept(r, ")"))
            return list->first;
    }
    return parse_elements(r, list, ")");
}

static Syntax *parse_argument(Reader *r) {
    if (r->cursor.token.kind != TOKEN_NAME || !token_is(token_peek(r), "="))
        return parse_element(r);
    Syntax *keyword = new_node(r, SYNTAX_KEYWORD, r->cursor.token.at);
    keyword->keyword = token_take(r);
    token_take(r);
    return adopt(keyword, syntax_parse(r));
}

static Syntax *resolve_name(Reader *r, Token name, bool called) {
    const Binding *binding = binding_find(r, name);
    if (binding && binding->of_comprehension) {
        Syntax *node = new_node(r, SYNTAX_VARIABLE, name.at);
        node->variable = binding;
        return node;
    }
    for (int i = 0; r->inside && r->inside->parameters[i]; i++) {
        if (token_is(name, r->inside->parameters[i])) {
            Syntax *node = new_node(r, SYNTAX_PARAMETER, name.at);
            node->parameter = i;
            return node;
        }
    }
    return new_item(r, symbol_resolve(r, name, called));
}

static void add_up_to_limit(int *count, int64_t more) {
    *count = *count + more > JF_MAX_EXPANSION ? JF_MAX_EXPANSION + 1 : (int)(*count + more);
}

static const Callable *known_function(const Syntax *node) {
    return node->kind == SYNTAX_ITEM && node->item.kind == ITEM_CALLABLE ? node->item.callable
                                                                         : NULL;
}

static void count_calls(Callable *function, const Syntax *callee, int64_t times) {
    if (callee->kind == SYNTAX_PARAMETER)
        add_up_to_limit(&function->least_calls[callee->parameter], times);
    else if (known_function(callee))
        add_up_to_limit(&function->least_expansion,
                        times * known_function(callee)->least_expansion);
}

/* A call in a body expands its function, and the functions that that is given to call. */
static void count_expansion(Callable *function, const Syntax *call) {
    const Callable *callee = known_function(call->first);
    count_calls(function, call->first, 1);
    const Syntax *argument = call->first->next;
    for (int i = 0; callee && callee->body && argument && callee->parameters[i]; i++) {
        count_calls(function, argument, callee->least_calls[i]);
        argument = argument->next;
    }
}

/* At the opening bracket. */
static Syntax *parse_call(Reader *r, Syntax *callee) {
    Syntax *call = adopt(new_node(r, SYNTAX_CALL, callee->at), callee);
    Syntax *generator = parse_comprehension(r, ")");
    if (generator)
        return adopt(call, generator);
    for (token_take(r); token_more(r, call->count - 1, ")");) {
        bool follows_name = call->last->kind == SYNTAX_KEYWORD;
        if (adopt(call, parse_argument(r))->last->kind != SYNTAX_KEYWORD && follows_name)
            reader_fail(r, JF_ERROR_SYNTAX, call->last->at,
                        "an argument without a name follows one with a name");
    }
    if (r->inside)
        count_expansion(r->inside, call);
    return call;
}

static Syntax *parse_name(Reader *r) {
    Token name = token_take(r);
    bool called = token_is(r->cursor.token, "(");
    Syntax *node = resolve_name(r, name, called);
    if (r->inside)
        add_up_to_limit(&r->inside->least_expansion, 1);
    if (!called)
        return node;
    if (node->kind == SYNTAX_ITEM && node->item.kind != ITEM_CALLABLE)
        reader_fail(r, JF_ERROR_GRAPH, name.at,
                    "%.*s is not a function\na product needs its *, and an index takes [ ]",
                    SPELLING(name));
    return parse_call(r, node);
}

static Syntax *parse_atom(Reader *r) {
    Position at = r->cursor.token.at;
    if (r->cursor.token.kind == TOKEN_NUMBER) {
        Item item = {ITEM_NUMBER, at};
        item.number = token_number(r, token_take(r), &item.exact);
        return new_item(r, item);
    }
    if (r->cursor.token.kind == TOKEN_TEXT) {
        Token quoted = token_take(r);
        const char *text = reader_printf(r, "%.*s", quoted.length - 2, quoted.text + 1);
        return new_item(r, (Item){ITEM_TEXT, at, .text = text});
    }
    if (r->cursor.token.kind == TOKEN_NAME)
        return parse_name(r);
    bool square = token_is(r->cursor.token, "[");
    Syntax *comprehension = square || token_is(r->cursor.token, "(")
                                ? parse_comprehension(r, square ? "]" : ")")
                                : NULL;
    if (comprehension)
        return comprehension;
    if (token_accept(r, "["))
        return parse_elements(r, new_node(r, SYNTAX_LIST, at), "]");
    token_expect(r, "(", "a value");
    return parse_group(r, at);
}

static Syntax *parse_bound(Reader *r) {
    Token token = r->cursor.token;
    bool absent = token_is(token, ":") || token_is(token, ",") || token_is(token, "]");
    return absent ? new_item(r, (Item){ITEM_NONE, token.at}) : syntax_parse(r);
}

static Syntax *parse_index(Reader *r) {
    Position at = r->cursor.token.at;
    if (token_accept(r, "..."))
        return new_node(r, SYNTAX_ELLIPSIS, at);
    Syntax *start = token_is(r->cursor.token, ":") ? parse_bound(r) : syntax_parse(r);
    if (!token_accept(r, ":"))
        return start;
    Syntax *range = adopt(new_node(r, SYNTAX_RANGE, at), start);
    adopt(range, parse_bound(r));
    return adopt(range, token_accept(r, ":") ? parse_bound(r) : new_item(r, (Item){ITEM_NONE, at}));
}

/* A subscript, .T or .shape, or NULL if none follows. */
static Syntax *parse_suffix(Reader *r) {
    Position at = r->cursor.token.at;
    if (token_accept(r, "[")) {
        Syntax *link = new_node(r, LINK_SUBSCRIPT, at);
        do
            adopt(link, parse_index(r));
        while (token_more(r, link->count, "]"));
        return link;
    }
    if (!token_accept(r, "."))
        return NULL;
    if (token_accept(r, "shape"))
        return new_node(r, LINK_SHAPE, at);
    if (!token_accept(r, "T"))
        reader_fail(
            r, JF_ERROR_SYNTAX, at,
            "only T or shape may follow a '.'\nthere are no methods: write mean(x), not x.mean()");
    return new_node(r, LINK_TRANSPOSE, at);
}

static Syntax *parse_signed(Reader *r);

static Syntax *parse_suffixes(Reader *r, Syntax *node) {
    for (Syntax *link = parse_suffix(r); link; link = parse_suffix(r))
        node = add_link(r, node, link);
    return node;
}

static Syntax *parse_power(Reader *r) {
    Syntax *node = parse_suffixes(r, parse_atom(r));
    if (node->kind == SYNTAX_CHAIN && node->last->kind == LINK_SUBSCRIPT &&
        token_is(r->cursor.token, "("))
        node = parse_suffixes(r, parse_call(r, node)); /* as in nets[0](x) */
    const Callable *op = find_operator(r->cursor.token, POWER, POWER);
    if (!op)
        return node;
    Syntax *link = new_operation(r, LINK_OPERATOR, op);
    return add_link(r, node, adopt(link, parse_signed(r)));
}

static Syntax *parse_signed(Reader *r) {
    Position at = r->cursor.token.at;
    if (r->depth++ > JF_MAX_NESTING)
        reader_fail(r, JF_ERROR_LIMIT, at,
                    "brackets, signs and powers nest more than %d deep\ngive the inner parts names",
                    JF_MAX_NESTING);
    const Callable *op = find_operator(r->cursor.token, PREFIX, PREFIX);
    Syntax *node = op ? new_operation(r, SYNTAX_PREFIX, op) : NULL;
    node = node                   ? adopt(node, parse_signed(r))
           : token_accept(r, "+") ? parse_signed(r)
                                  : parse_power(r);
    r->depth--;
    return node;
}

static Syntax *parse_operations(Reader *r, int weakest) {
    Syntax *node = parse_signed(r);
    bool compared = false;
    for (const Callable *op; (op = find_operator(r->cursor.token, weakest, PRODUCT));) {
        Syntax *link = new_operation(r, compared ? LINK_COMPARISON : LINK_OPERATOR, op);
        compared = op->precedence == COMPARISON;
        adopt(link, parse_operations(r, compared ? SUM : op->precedence + 1));
        if (compared && find_operator(r->cursor.token, OR, AND))
            reader_fail(r, JF_ERROR_SYNTAX, r->cursor.token.at,
                        "'%.*s' binds more tightly than the comparison before it\n"
                        "put each comparison in brackets: (a < b) & (c < d)",
                        SPELLING(r->cursor.token));
        node = add_link(r, node, link);
    }
    return node;
}

Syntax *syntax_parse(Reader *r) { return parse_operations(r, COMPARISON); }

Syntax *syntax_parse_tuple(Reader *r) {
    Syntax *list = new_node(r, SYNTAX_LIST, r->cursor.token.at);
    do
        adopt(list, parse_element(r));
    while (token_accept(r, ","));
    return list->count == 1 && list->first->kind != SYNTAX_SPREAD ? list->first : list;
}

Item read_expression(Reader *r) { return syntax_evaluate(r, syntax_parse(r)); }

// NOLINTEND(misc-no-recursion)
