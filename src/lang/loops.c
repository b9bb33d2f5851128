/* The for statement. Its body is read again for each pass. */
#include "lang/builtins.h"
#include "lang/lexer.h"
#include "lang/names.h"
#include "lang/statements.h"
#include "lang/syntax.h"

/* Reading a body again is charged by its length, comments included. */
enum { BYTES_PER_EXPANSION = 4 };

/* Moves to the next statement if it is indented beyond `column`. */
static bool enter_indented(Reader *r, int column) {
    Cursor end = r->cursor;
    while (r->cursor.token.kind == TOKEN_NEWLINE)
        token_take(r);
    if (r->cursor.token.kind != TOKEN_END && r->cursor.token.at.column > column)
        return true;
    r->cursor = end;
    return false;
}

static void skip_statement(Reader *r) {
    while (r->cursor.token.kind != TOKEN_NEWLINE && r->cursor.token.kind != TOKEN_END)
        token_take(r);
    if (r->cursor.open)
        token_unexpected(r, "a closing bracket");
}

/* From the colon: the rest of its line, or else the indented lines below. */
static void read_body(Reader *r, Position header, void (*read)(Reader *r)) {
    token_expect(r, ":", "':'");
    if (r->cursor.token.kind != TOKEN_NEWLINE && r->cursor.token.kind != TOKEN_END) {
        read(r);
        return;
    }
    if (!enter_indented(r, header.column))
        reader_fail(r, JF_ERROR_SYNTAX, header,
                    "this loop has no body\nindent the lines that it repeats");
    do
        read(r);
    while (enter_indented(r, header.column));
}

void read_loop(Reader *r, void (*read_statement)(Reader *r)) {
    Position header = r->statement_at;
    if (r->loop_depth == JF_MAX_LOOP_NESTING)
        reader_fail(r, JF_ERROR_LIMIT, header, "loops nest more than %d deep", JF_MAX_LOOP_NESTING);
    Targets targets = parse_targets(r);
    token_expect(r, "in", "'in' and what to loop over, such as range(4)");
    Item list = item_elements(r, read_expression(r), "what a loop runs over");
    Binding *bindings = bind_targets(r, targets);
    reader_keep(r);
    Cursor colon = r->cursor;
    read_body(r, header, skip_statement);
    Cursor end = r->cursor;
    charge_expansions(r, header,
                      (int64_t)list.count * (end.token.at.offset - header.offset) /
                          BYTES_PER_EXPANSION);
    r->loop_depth++;
    for (int pass = 0; pass < list.count; pass++) {
        r->passes[r->loop_depth - 1] = pass;
        assign_targets(r, bindings, targets.count, list.elements[pass]);
        if (targets.count > 1)
            reader_keep(r);
        r->cursor = colon;
        read_body(r, header, read_statement);
    }
    r->loop_depth--;
    r->bindings = bindings->outer;
    r->cursor = end;
}
