/* Messages: the place, the cause, the line with a caret, and a hint. */
#include "lang/item.h"
#include "lang/lexer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { CONTEXT = 60, LONGEST_GUESS = 40, MOST_CALLS_SHOWN = 4 };

/* Copies one character in a form that is safe to print, and returns the number of bytes read. */
static int copy_character(char **out, const char *text) {
    Character character = character_at(text);
    *out = stpcpy(*out, *text == '\t' ? " " : is_control(character) ? "?" : character.bytes);
    return character.length;
}

/* Appends to the error the part of the line around `at`, and a caret under it. */
static void append_quotation(const Reader *r, Position at) {
    int offset = at.offset;
    while (offset > 0 && !is_line_end(r->text[offset - 1]))
        offset--;
    int first = at.column > CONTEXT ? at.column - CONTEXT : 1;
    char quoted[(2 * CONTEXT + 2) * 4 + 1], *out = quoted;
    for (int column = 1; offset < r->length && column <= at.column + CONTEXT; column++) {
        if (is_line_end(r->text[offset]))
            break;
        if (column <= first)
            out = quoted;
        offset += copy_character(&out, r->text + offset);
    }
    *out = '\0';
    const char *before = first > 1 ? "..." : "";
    const char *after = offset < r->length && !is_line_end(r->text[offset]) ? "..." : "";
    jf_set_error(r->failure, "%s\n    %s%s%s\n    %*s^", jf_last_error(), before, quoted, after,
                 (int)strlen(before) + at.column - first, "");
}

static void append_calls(const Reader *r) {
    int shown = 0;
    for (const Call *call = r->call; call; call = call->outer)
        if (call->callable->body && (shown++ < MOST_CALLS_SHOWN || !call->outer))
            jf_set_error(r->failure, "%s\nin %s, called at line %d, column %d", jf_last_error(),
                         call->callable->name, call->at.line, call->at.column);
}

void reader_fail(Reader *r, jf_status status, Position at, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    int cause = (int)strcspn(message, "\n");
    r->failure = jf_set_error(status, "%.*s", cause, message);
    if (r->text) {
        jf_set_error(status, "%s:%d:%d: %s", r->file_name, at.line, at.column, jf_last_error());
        append_quotation(r, at);
    }
    if (message[cause] && message[cause + 1])
        jf_set_error(status, "%s\nhint: %s", jf_last_error(), message + cause + 1);
    append_calls(r);
    longjmp(r->escape, 1);
}

void reader_fail_memory(Reader *r) {
    r->failure = jf_set_error(JF_ERROR_MEMORY, "%s: out of memory", r->file_name);
    longjmp(r->escape, 1);
}

void reader_locate(Reader *r, Position at) {
    if (r->call || !r->text)
        return;
    enum { LONGEST_NAME = 200 }; /* every operation holds a copy */
    size_t length = strlen(r->file_name), cut = length > LONGEST_NAME ? length - LONGEST_NAME : 0;
    char origin[LONGEST_NAME + 32];
    (void)snprintf(origin, sizeof origin, "%s%s:%d:%d", cut ? "..." : "", r->file_name + cut,
                   at.line, at.column);
    jf_graph_set_origin(r->g, origin);
}

void reader_check(Reader *r, Position at) {
    jf_status status = jf_graph_status(r->g);
    if (status == JF_ERROR_MEMORY)
        reader_fail_memory(r);
    if (status != JF_OK)
        reader_fail(r, status, at, "%s", jf_last_error());
}

static int least(int a, int b) { return a < b ? a : b; }
static bool same_letter(char a, char b) { return (a | ' ') == (b | ' '); }

/* Insertions, deletions, replacements and swaps of neighbours, in any letter case. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int rows[3][LONGEST_GUESS + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= b_length; j++) {
            row[j] = i + j;
            if (i && j)
                row[j] = least(least(above[j], row[j - 1]) + 1,
                               above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void guess_consider(Guess *guess, const char *candidate) {
    int length = (int)strlen(candidate);
    if (length > LONGEST_GUESS || guess->word.length > LONGEST_GUESS)
        return;
    int distance = edit_distance(guess->word.text, guess->word.length, candidate, length);
    int badness = 2 * distance + (length != guess->word.length);
    if (distance <= guess->word.length / 3 && (!guess->best || badness < guess->badness))
        *guess = (Guess){guess->word, candidate, badness};
}
