#include "lang/lexer.h"

#include <stdlib.h>
#include <string.h>

/* Longer marks come before their prefixes. */
static const char *const MARKS[] = {"(",  ")",  "[", "]",  ",", "**",  "*",  "+", "-",
                                    "//", "/",  "%", "&",  "|", "~",   "==", "=", "@",
                                    ":",  "<=", "<", ">=", ">", "...", ".",  "!="};

/* Characters that people type or paste by mistake, and what to tell them. */
static const struct {
    const char *characters, *hint;
} STRAYS[] = {
    {"^", "write a power with **, as in x**2"},
    {"\u2212\u2010\u2011\u2012\u2013\u2014", "this is a typographic dash; type a plain - instead"},
    {"\u00d7\u00b7\u22c5\u2217", "write a product with *"},
    {"\u00f7", "write a quotient with /"},
    {"\u00b2\u00b3\u2074", "write a power with **, as in x**2"},
    {"\u03c0", "write pi"},
    {"\u221e", "write inf"},
    {"\u2264\u2265\u2260", "compare with <=, >= and !="},
    {"\u2026", "write three full stops"},
    {";", "put each statement on a line of its own, and part elements with commas"},
    {"\\", "a line goes on while a bracket is open, so put the expression in ( )"},
    {"{}", "lists take [ ], and groups take ( )"},
    {"!", "write ~a for not"},
    {"'\"\u2018\u2019\u201c\u201d",
     "only a path takes quotes, plain ones; write a name bare, and d(u, x) for u'"},
};

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_'; }

/* With the no-break, thin and zero-width spaces of pasted text, and DOS's end of file. */
static bool is_blank(Character character) {
    static const char blanks[] = " \t\f\x1a\u00a0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
                                 "\u2008\u2009\u200a\u200b\u202f\u3000\ufeff";
    return *character.bytes && strstr(blanks, character.bytes);
}

static void skip_line_end(const Reader *r, Position *at) {
    at->offset += r->text[at->offset] == '\r' && r->text[at->offset + 1] == '\n' ? 2 : 1;
    at->line++;
    at->column = 1;
}

static Position skip_blanks(const Reader *r, Position at) {
    for (bool in_comment = false; at.offset < r->length;) {
        Character character = character_at(r->text + at.offset);
        if (is_line_end(r->text[at.offset])) {
            if (!r->cursor.open)
                break;
            skip_line_end(r, &at);
            in_comment = false;
            continue;
        }
        in_comment |= *character.bytes == '#';
        if (!in_comment && !is_blank(character))
            break;
        at.offset += character.length;
        at.column++;
    }
    return at;
}

static _Noreturn void fail_character(Reader *r, Position at) {
    Character character = character_at(r->text + at.offset);
    if (is_control(character))
        reader_fail(r, JF_ERROR_SYNTAX, at, "unexpected byte 0x%02x\na graph is text, in UTF-8",
                    (unsigned char)character.bytes[character.length - 1]);
    const char *hint = character.length > 1 ? "names are made of a to z, A to Z, digits and _" : "";
    for (int i = 0; i < LENGTH_OF(STRAYS); i++)
        if (strstr(STRAYS[i].characters, character.bytes))
            hint = STRAYS[i].hint;
    reader_fail(r, JF_ERROR_SYNTAX, at, "unexpected '%s'\n%s", character.bytes, hint);
}

static const char *skip_digits(const char *at) {
    while (is_digit(*at))
        at += at[1] == '_' && is_digit(at[2]) ? 2 : 1;
    return at;
}

/* Where an exponent that starts at that letter ends; `at` itself if there is none. */
static const char *skip_exponent(const char *at, char letter) {
    if ((*at | ' ') != letter)
        return at;
    const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
    return is_digit(*digits) ? skip_digits(digits) : at;
}

/* For a number that a letter or a second point follows, at `end`. */
static const char *number_hint(const char *start, const char *end) {
    char letter = (char)(*end | ' ');
    bool is_suffix = !is_letter(end[1]) && !is_digit(end[1]);
    if (!is_letter(*end))
        return "a number has one decimal point at most";
    if (skip_exponent(end, 'd') != end)
        return "write the exponent with e, as in 1.5e-3";
    if (is_suffix && (letter == 'j' || letter == 'i'))
        return "there are no complex numbers; use a column for each part";
    if (is_suffix && letter == 'e')
        return "the exponent lacks its digits, as in 1.5e-3";
    if (is_suffix && letter == 'f' && memchr(start, '.', (size_t)(end - start)))
        return "a number takes no suffix; it has the type that the program is compiled for";
    if (*start == '0' && end == start + 1 && strchr("xob", letter) && !is_suffix)
        return "numbers are decimal";
    return "a product needs its *, as in 2 * x";
}

static int number_length(Reader *r, Token token) {
    const char *end = skip_digits(token.text);
    end = skip_exponent(*end == '.' ? skip_digits(end + 1) : end, 'e');
    if (is_letter(*end) || (*end == '.' && is_digit(end[1])))
        reader_fail(r, JF_ERROR_SYNTAX, token.at, "malformed number\n%s",
                    number_hint(token.text, end));
    return (int)(end - token.text);
}

static int word_length(Reader *r, Token token) {
    int length = 0;
    while (is_letter(token.text[length]) || is_digit(token.text[length]))
        length++;
    if (length > JF_MAX_NAME_LENGTH)
        reader_fail(r, JF_ERROR_LIMIT, token.at, "a name is longer than %d characters",
                    JF_MAX_NAME_LENGTH);
    return length;
}

/* With its quotes; 0 if none starts here, as in u' + v'. Nothing within it is special. */
static int text_length(const Reader *r, const char *text) {
    if ((*text != '"' && *text != '\'') ||
        (text > r->text && (is_letter(text[-1]) || is_digit(text[-1]))))
        return 0;
    size_t length = strcspn(text + 1, (char[]){*text, '\r', '\n', '\0'});
    return text[1 + length] == *text ? (int)length + 2 : 0;
}

static void track_bracket(Reader *r, Token token) {
    char mark = *token.text;
    if (mark == '(' || mark == '[') {
        if (r->cursor.open == JF_MAX_NESTING)
            reader_fail(r, JF_ERROR_LIMIT, token.at,
                        "brackets nest more than %d deep\ngive the inner parts names",
                        JF_MAX_NESTING);
        r->brackets[r->cursor.open++] = token.at;
    } else if (mark == ')' || mark == ']') {
        if (!r->cursor.open)
            reader_fail(r, JF_ERROR_SYNTAX, token.at, "this '%c' closes nothing", mark);
        Position opening = r->brackets[--r->cursor.open];
        if (r->text[opening.offset] != (mark == ')' ? '(' : '['))
            reader_fail(r, JF_ERROR_SYNTAX, token.at,
                        "this '%c' does not match the '%c' at line %d, column %d", mark,
                        r->text[opening.offset], opening.line, opening.column);
    }
}

static int mark_length(Reader *r, Token token) {
    for (int i = 0; i < LENGTH_OF(MARKS); i++) {
        if (*MARKS[i] == *token.text && strncmp(token.text, MARKS[i], strlen(MARKS[i])) == 0) {
            track_bracket(r, token);
            return (int)strlen(MARKS[i]);
        }
    }
    fail_character(r, token.at);
}

Token token_take(Reader *r) {
    Token taken = r->cursor.token;
    Position at = skip_blanks(r, r->cursor.next);
    Token token = {TOKEN_END, at, r->text + at.offset, 0};
    const char *text = token.text;
    if (is_line_end(*text)) {
        token.kind = TOKEN_NEWLINE;
        skip_line_end(r, &at);
    } else if (text_length(r, text)) {
        token.kind = TOKEN_TEXT;
        token.length = text_length(r, text);
        for (int end = at.offset + token.length; at.offset < end; at.offset++)
            at.column += (r->text[at.offset] & 0xC0) != 0x80;
    } else if (at.offset < r->length) {
        bool numeric = is_digit(text[*text == '.']);
        token.kind = numeric ? TOKEN_NUMBER : is_letter(*text) ? TOKEN_NAME : TOKEN_MARK;
        token.length = numeric            ? number_length(r, token)
                       : is_letter(*text) ? word_length(r, token)
                                          : mark_length(r, token);
        at.offset += token.length;
        at.column += token.length;
    }
    r->cursor = (Cursor){token, at, taken.at.line, r->cursor.open};
    return taken;
}

Token token_peek(Reader *r) {
    Cursor saved = r->cursor;
    token_take(r);
    Token next = r->cursor.token;
    r->cursor = saved;
    return next;
}

bool token_is(Token token, const char *spelling) {
    return strncmp(token.text, spelling, (size_t)token.length) == 0 && !spelling[token.length];
}

double token_number(Reader *r, Token token, int64_t *exact) {
    char *digits = reader_alloc(r, (size_t)token.length + 1, 1), *out = digits;
    for (int i = 0; i < token.length; i++)
        if (token.text[i] != '_')
            *out++ = token.text[i];
    unsigned long long whole = strtoull(digits, &out, 10);
    if (!*out && whole > 1ULL << 53 && whole <= INT64_MAX)
        *exact = (int64_t)whole;
    return strtod_l(digits, NULL, r->c_locale);
}

bool token_accept(Reader *r, const char *spelling) {
    if (!token_is(r->cursor.token, spelling))
        return false;
    token_take(r);
    return true;
}

void token_unexpected(Reader *r, const char *what) {
    Token token = r->cursor.token;
    int open = r->cursor.open - (token_is(token, "(") || token_is(token, "["));
    bool starts_line = token.at.line > r->cursor.previous_line && token.kind == TOKEN_NAME;
    if (open && (token.kind == TOKEN_END || starts_line))
        reader_fail(r, JF_ERROR_SYNTAX, r->brackets[open - 1], "this '%c' is not closed\n%s",
                    r->text[r->brackets[open - 1].offset],
                    starts_line
                        ? reader_printf(r, "or %s is missing before line %d", what, token.at.line)
                        : "");
    if (!token.length)
        reader_fail(r, JF_ERROR_SYNTAX, token.at,
                    "expected %s, but the line ends\na line goes on only while a bracket is open",
                    what);
    reader_fail(r, JF_ERROR_SYNTAX, token.at, "expected %s, not '%.*s'\n%s", what, SPELLING(token),
                token_is(token, "(")   ? "a product needs its *, as in 2 * (x + 1)"
                : token_is(token, "=") ? "a comparison is written =="
                : token_is(token, "//") || token_is(token, "%") ? "a comment starts with #"
                : token_is(token, "&") || token_is(token, "|") || token_is(token, "and") ||
                        token_is(token, "or")
                    ? "write (a < b) & (c < d) for and, and | for or"
                : token_is(token, ",")  ? "a list is written [1, 2], and a fraction 1.5"
                : token_is(token, "if") ? "choose with where(condition, a, b)"
                                        : "");
}

void token_expect(Reader *r, const char *spelling, const char *what) {
    if (!token_accept(r, spelling))
        token_unexpected(r, what);
}

Token token_expect_name(Reader *r, const char *what) {
    if (r->cursor.token.kind != TOKEN_NAME)
        token_unexpected(r, what);
    return token_take(r);
}

bool token_more(Reader *r, int count, const char *closing) {
    if (count && !token_is(r->cursor.token, closing))
        token_expect(r, ",", *closing == ')' ? "',' or ')'" : "',' or ']'");
    return !token_accept(r, closing);
}
