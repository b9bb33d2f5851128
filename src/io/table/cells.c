#include "io/table/cells.h"

#include "io/fail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xC2\xA0"

enum { MAX_NUMBER_LENGTH = 1200 }; /* the exact decimals of any double fit */

Span span_after(Span span, size_t count) { return (Span){span.at + count, span.length - count}; }

size_t span_count(Span span, char c) {
    size_t count = 0;
    for (size_t i = 0; i < span.length; i++)
        count += span.at[i] == c;
    return count;
}

bool span_starts(Span span, const char *prefix) {
    return span.length >= strlen(prefix) && memcmp(span.at, prefix, strlen(prefix)) == 0;
}

bool span_equals(Span span, const char *text) {
    return span.length == strlen(text) && span_starts(span, text);
}

static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

bool span_equals_any_case(Span span, const char *text) {
    for (size_t i = 0; i < span.length; i++)
        if (lower(span.at[i]) != lower(text[i]))
            return false;
    return text[span.length] == '\0';
}

Span span_trim(Span span) {
    for (;;) {
        if (span.length && is_blank(span.at[0]))
            span = span_after(span, 1);
        else if (span.length && is_blank(span.at[span.length - 1]))
            span.length--;
        else if (span_starts(span, NO_BREAK_SPACE))
            span = span_after(span, 2);
        else if (span.length > 2 && span_starts(span_after(span, span.length - 2), NO_BREAK_SPACE))
            span.length -= 2;
        else
            return span;
    }
}

bool next_line(Span *text, Span *line) {
    if (text->length == 0)
        return false;
    const char *end = memchr(text->at, '\n', text->length);
    *line = (Span){text->at, end ? (size_t)(end - text->at) : text->length};
    size_t used = line->length + (end != NULL);
    *text = (Span){text->at + used, text->length - used};
    return true;
}

size_t quoted_length(Span span) {
    for (size_t i = 1; i < span.length && span.at[0] == '"'; i++) {
        if (span.at[i] != '"')
            continue;
        if (i + 1 == span.length || span.at[i + 1] != '"')
            return i + 1;
        i++;
    }
    return 0;
}

static bool separates(Span span, size_t i, char separator) {
    if (separator == GAPS)
        return span.at[i] == '\t' || (span.at[i] == ' ' && is_blank(span.at[i + 1]));
    return separator == BLANKS ? is_blank(span.at[i]) : span.at[i] == separator;
}

bool is_spreadsheet_error(Span text) {
    if (!span_starts(text, "#"))
        return false;
    size_t end = 1;
    while (end < text.length && strchr("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", text.at[end]))
        end++;
    Span code = {text.at, end};
    return span_equals(code, "#N/A") || span_equals(code, "#NV") ||
           (end > 3 && end < text.length && strchr("!?", text.at[end]));
}

bool next_cell(Splitter *splitter, Span *cell) {
    char separator = splitter->separator;
    bool runs = separator == BLANKS || separator == GAPS;
    Span rest = splitter->rest;
    while (rest.length && is_blank(rest.at[0]) && (runs || rest.at[0] != separator))
        rest = span_after(rest, 1);
    bool comment = span_starts(rest, "#") && !is_spreadsheet_error(rest);
    if (splitter->done || (runs && (rest.length == 0 || comment)))
        return false;
    size_t quoted = quoted_length(rest), end = quoted;
    while (end < rest.length && !separates(rest, end, separator))
        end++;
    *cell = span_trim((Span){rest.at, end});
    if (quoted && cell->length == quoted)
        *cell = span_trim((Span){rest.at + 1, quoted - 2});
    splitter->done = end == rest.length;
    splitter->rest = span_after(rest, end + !splitter->done);
    return true;
}

static size_t take_digits(Span *span) {
    size_t count = 0;
    while (count < span->length && is_digit(span->at[count]))
        count++;
    *span = span_after(*span, count);
    return count;
}

static char take_one_of(Span *span, const char *choices) {
    if (!span->length || !strchr(choices, span->at[0]))
        return 0;
    *span = span_after(*span, 1);
    return span->at[-1];
}

static Span without_comment(Span cell) {
    const char *hash = memchr(cell.at, '#', cell.length);
    return hash && hash > cell.at && is_blank(hash[-1])
               ? span_trim((Span){cell.at, (size_t)(hash - cell.at)})
               : cell;
}

static bool parse_number(Span rest, CellForm *form) {
    take_one_of(&rest, "+-");
    if (span_equals_any_case(rest, "nan") || span_equals_any_case(rest, "inf") ||
        span_equals_any_case(rest, "infinity"))
        return true;
    bool leading_zero = span_starts(rest, "0");
    size_t whole = take_digits(&rest);
    form->mark = take_one_of(&rest, ".,");
    size_t fraction = take_digits(&rest);
    if (whole + fraction == 0 || (form->mark == ',' && (!whole || !fraction)))
        return false;
    form->like_group = whole && whole <= 3 && !leading_zero && fraction == 3 && !rest.length;
    if (rest.length == 0)
        return true;
    bool lettered = take_one_of(&rest, "eEdDqQ"), has_sign = take_one_of(&rest, "+-");
    size_t exponent = take_digits(&rest);
    /* Fortran leaves the letter out before three digits: 1.0-100. */
    return rest.length == 0 && (lettered ? exponent > 0 : has_sign && fraction && exponent == 3);
}

static bool is_meant_for_number(Span cell) {
    static const char *const absent[] = {"na", "n/a", "n.a.", "null", "none", "missing", "?"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        if (span_equals_any_case(cell, absent[i]))
            return true;
    if (is_spreadsheet_error(cell) || span_starts(cell, "***")) /* Fortran's overflow */
        return true;
    while (take_one_of(&cell, "+-.($~<> "))
        continue;
    bool unit = span_starts(cell, "1/") && !is_digit(cell.at[2]); /* such as 1/s */
    return take_digits(&cell) > 0 && !unit;
}

CellForm cell_form(Span cell) {
    CellForm form = {CELL_NUMBER};
    if (cell.length == 0)
        return (CellForm){CELL_EMPTY};
    if (cell.length <= MAX_NUMBER_LENGTH && parse_number(without_comment(cell), &form))
        return form;
    return (CellForm){is_meant_for_number(cell) ? CELL_DAMAGED : CELL_TEXT};
}

bool cell_value(Span cell, locale_t c_locale, double *value) {
    char text[MAX_NUMBER_LENGTH + 2], *to = text;
    bool digits = false;
    cell = without_comment(cell);
    for (size_t i = 0; i < cell.length; i++) {
        char c = cell.at[i];
        digits |= is_digit(c);
        if (i > 0 && (c == '+' || c == '-') && is_digit(cell.at[i - 1]))
            *to++ = 'e';
        *to++ = (char)(c == ',' ? '.' : strchr("dDqQ", c) ? 'e' : c);
    }
    *to = '\0';
    *value = strtod_l(text, NULL, c_locale);
    return !digits || isfinite(*value);
}

Profile line_profile(Span line, char separator) {
    Profile profile = {0};
    Splitter splitter = {line, separator};
    for (Span cell; next_cell(&splitter, &cell);) {
        CellKind kind = cell_form(cell).kind;
        profile.starts_with_number |= profile.cells++ == 0 && kind == CELL_NUMBER;
        profile.filled = kind == CELL_EMPTY ? profile.filled : profile.cells;
        profile.numeric = kind == CELL_NUMBER ? profile.cells : profile.numeric;
        profile.numbers += kind == CELL_NUMBER;
        profile.damaged += kind == CELL_DAMAGED;
        profile.texts += kind == CELL_TEXT;
        bool quoted = cell.at > line.at && cell.at[-1] == '"';
        profile.holds_separator |=
            kind != CELL_NUMBER && !quoted &&
            (memchr(cell.at, ';', cell.length) || memchr(cell.at, '\t', cell.length));
    }
    return profile;
}
