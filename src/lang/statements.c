/* Tells statements apart, and reads those that define names, the loss and the outputs. */
#include "lang/statements.h"

#include "lang/builtins.h"
#include "lang/foreign.h"
#include "lang/lexer.h"
#include "lang/names.h"
#include "lang/syntax.h"

#include <jetfuse/model.h>

static void read_version(Reader *r) {
    Item version = read_expression(r);
    if (r->statement_count)
        reader_fail(r, JF_ERROR_SYNTAX, version.at, "the version must be the first statement");
    int number = item_int(r, version, "the version");
    if (number < 1 || number > JF_LANG_VERSION)
        reader_fail(r, JF_ERROR_SYNTAX, version.at,
                    "the file is of format version %d, but jetfuse %s reads 1 to %d\n%s", number,
                    jf_version(), JF_LANG_VERSION, number < 1 ? "" : "it needs a newer jetfuse");
}

/* A value made from part of the loss would pass for one made from all of it. */
static void check_loss_open(Reader *r, Position at) {
    if (r->loss_used_on)
        reader_fail(
            r, JF_ERROR_GRAPH, at,
            "this adds to the loss, which line %d has used already\nmove it above that line",
            r->loss_used_on);
    reader_locate(r, at);
}

static void read_minimize(Reader *r) {
    Item scalar = read_expression(r);
    check_loss_open(r, scalar.at);
    jf_minimize(r->g, item_value(r, scalar));
    reader_check(r, scalar.at);
}

/* What follows `=` if the statement `*defines` the name, or else what the name means already. */
static Item read_named_scalar(Reader *r, Token name, bool *defines) {
    *defines = token_accept(r, "=");
    if (*defines)
        symbol_check_free(r, name);
    return *defines ? read_expression(r) : symbol_resolve(r, name, false);
}

/* term NAME [= SCALAR] [weight SCALAR] */
static void read_term(Reader *r) {
    Token name = token_expect_name(r, "the term's name");
    bool defines;
    Item scalar = read_named_scalar(r, name, &defines);
    Item weight = {ITEM_NUMBER, name.at, .number = 1};
    if (token_accept(r, "weight"))
        weight = read_expression(r);
    check_loss_open(r, name.at);
    jf_value value = item_value(r, scalar);
    jf_term(r->g, name_in_pass(r, name), value, item_value(r, weight));
    reader_check(r, name.at);
    if (defines)
        symbol_define(r, name, scalar);
}

/* metric NAME [= SCALAR] [every STEPS] */
static void read_metric(Reader *r) {
    enum { USUAL_PERIOD = 100 };
    Token name = token_expect_name(r, "the metric's name");
    bool defines;
    Item scalar = read_named_scalar(r, name, &defines);
    int64_t every =
        token_accept(r, "every") ? item_integer(r, read_expression(r), "every") : USUAL_PERIOD;
    reader_locate(r, name.at);
    jf_metric(r->g, reader_printf(r, "%.*s", SPELLING(name)), item_value(r, scalar), every);
    reader_check(r, name.at);
    if (defines)
        symbol_define(r, name, scalar);
}

static void read_outputs(Reader *r) {
    do {
        Token name = token_expect_name(r, "the name of a value");
        if (token_is(r->cursor.token, "=") || token_is(r->cursor.token, "("))
            reader_fail(r, JF_ERROR_SYNTAX, r->cursor.token.at,
                        "output takes names alone\nname the value on a line before this one");
        if (token_is(name, "loss") && jf_loss(r->g).node)
            continue; /* it is an output already, and more may be added to it */
        jf_value value = item_value(r, symbol_resolve(r, name, false));
        const char *spelling = name_in_pass(r, name);
        jf_value named = jf_find(r->g, spelling);
        if (named.node && named.node != value.node)
            reader_fail(
                r, JF_ERROR_GRAPH, name.at,
                "the name %s is already taken\ngive the result of the loop a name of its own",
                spelling);
        jf_output(r->g, spelling, value);
        reader_check(r, name.at);
    } while (token_accept(r, ","));
}

static void read_freeze(Reader *r) {
    Position at = r->cursor.token.at;
    do {
        Item item = symbol_resolve(r, token_expect_name(r, "a param or a network"), false);
        reader_locate(r, at);
        if (item.kind == ITEM_CALLABLE && item.callable->network)
            network_freeze(r, item.callable->network);
        else
            jf_freeze(r->g, item_value(r, item));
        reader_check(r, item.at);
    } while (token_accept(r, ","));
}

/* resample DRAW by ERROR */
static void read_resample(Reader *r) {
    Item draw = symbol_resolve(r, token_expect_name(r, "the name of a draw"), false);
    token_expect(r, "by", "'by' and an error for each row");
    jf_value error = item_value(r, read_expression(r));
    reader_locate(r, draw.at);
    jf_resample(r->g, item_value(r, draw), error);
    reader_check(r, draw.at);
}

static void read_statement(Reader *r);

static void read_for(Reader *r) { read_loop(r, read_statement); }

static const struct {
    const char *word;
    void (*read)(Reader *r);
} STATEMENTS[] = {
    {"input", read_input},    {"param", read_param},       {"draw", read_draw},
    {"size", read_size},      {"minimize", read_minimize}, {"term", read_term},
    {"output", read_outputs}, {"freeze", read_freeze},     {"resample", read_resample},
    {"train", read_stage},    {"version", read_version},   {"for", read_for},
    {"metric", read_metric},
};

/* Whether NAME(...) = comes next, rather than minimize (a + b). */
static bool starts_function(Reader *r) {
    if (!token_is(token_peek(r), "("))
        return false;
    Cursor saved = r->cursor;
    do
        token_take(r);
    while (r->cursor.open && r->cursor.token.kind != TOKEN_END);
    token_take(r);
    bool defines = token_is(r->cursor.token, "=");
    r->cursor = saved;
    return defines;
}

static void read_keyword_statement(Reader *r) {
    Guess guess = {r->cursor.token};
    for (int i = 0; i < LENGTH_OF(STATEMENTS); i++) {
        if (token_accept(r, STATEMENTS[i].word)) {
            STATEMENTS[i].read(r);
            return;
        }
        guess_consider(&guess, STATEMENTS[i].word);
    }
    const char *foreign = foreign_statement_hint(guess.word);
    reader_fail(r, JF_ERROR_SYNTAX, guess.word.at, "no statement starts like this\n%s",
                foreign ? foreign
                : guess.best
                    ? reader_printf(r, "did you mean %s?", guess.best)
                    : "define a value with NAME = ..., or start with a word such as input, "
                      "param, minimize or output");
}

static void read_statement(Reader *r) {
    Token first = r->cursor.token;
    if (token_is(first, "+") || token_is(first, "-") || token_is(first, "*"))
        reader_fail(r, JF_ERROR_SYNTAX, first.at,
                    "a statement cannot start with '%.*s'\na line goes on only while a bracket is "
                    "open, so put the whole expression in ( )",
                    SPELLING(first));
    if (first.kind != TOKEN_NAME)
        token_unexpected(r, "a statement");
    r->statement_at = first.at;
    if (token_is(token_peek(r), "="))
        read_definition(r);
    else if (token_is(token_peek(r), ","))
        read_unpacking(r);
    else if (starts_function(r))
        read_function(r);
    else
        read_keyword_statement(r);
    if (r->cursor.token.kind != TOKEN_NEWLINE && r->cursor.token.kind != TOKEN_END)
        token_unexpected(r, "an operator or the end of the line");
    reader_release(r);
    r->statement_count++;
}

void read_statements(Reader *r) {
    r->cursor.next = (Position){0, 1, 1};
    for (token_take(r); r->cursor.token.kind != TOKEN_END; token_take(r))
        if (r->cursor.token.kind != TOKEN_NEWLINE)
            read_statement(r);
}
