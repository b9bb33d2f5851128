/* A line above the numbers is dropped only if it cannot be a damaged row of data: what might be one
 * joins the body, where it causes an error that names it. */
#include "io/table/layout.h"

#include "io/fail.h"

#include <stdlib.h>
#include <string.h>

/* Extends a line over the line ends inside its quoted cells, and returns their number. */
static size_t join_quoted_lines(Span *text, Span *line) {
    const char *end = text->at + text->length;
    size_t joined = 0;
    for (const char *c = line->at; (c = memchr(c, '"', (size_t)(line->at + line->length - c)));) {
        bool opens = c == line->at || strchr(",;\t", c[-1]);
        size_t length = opens ? quoted_length((Span){c, (size_t)(end - c)}) : 0;
        c += length && strchr(",;\t\n", c[length]) ? length : 1;
        for (Span more; c > line->at + line->length && next_line(text, &more); joined++)
            line->length += 1 + more.length;
    }
    return joined;
}

static bool is_comment(Span line) {
    line = span_trim(line);
    return span_starts(line, "%") || (span_starts(line, "#") && !is_spreadsheet_error(line));
}

/* Bare separators, a rule under the header, or a Markdown fence. */
static bool is_filler(Span line) {
    if (span_equals(line, "\"\"")) /* how a table of one column marks a missing cell */
        return false;
    size_t rule = 0;
    for (size_t i = 0; i < line.length; i++) {
        if (line.at[i] == '-' || line.at[i] == '=')
            rule++;
        else if (!strchr(" \t\f,;\"", line.at[i]))
            return span_starts(line, "```");
    }
    return rule == 0 || memmem(line.at, line.length, "---", 3) ||
           memmem(line.at, line.length, "===", 3);
}

static bool take_directive(Layout *layout, Span line) {
    if (span_starts(line, "\""))
        line = (Span){line.at + 1, line.length - 1};
    if (span_starts(line, "sep=") && line.length > 4 && strchr(",;\t |", line.at[4]))
        layout->separator = line.at[4];
    else if (span_starts(line, "decimal=.") || span_starts(line, "decimal=,"))
        layout->decimal = line.at[8];
    else
        return false;
    return true;
}

static jf_status collect_rows(Layout *layout, Span text) {
    size_t capacity = 0, number = 0;
    for (Span line; next_line(&text, &line);) {
        number++;
        if (is_filler(line) || is_comment(line) ||
            (layout->row_count == 0 && take_directive(layout, line)))
            continue;
        if (layout->row_count == capacity) {
            capacity = 2 * capacity + 64;
            Row *more = realloc(layout->rows, capacity * sizeof *more);
            if (!more)
                return FAIL_MEMORY();
            layout->rows = more;
        }
        size_t joined = join_quoted_lines(&text, &line);
        layout->rows[layout->row_count++] = (Row){line, number};
        number += joined;
    }
    return JF_OK;
}

static Profile row_profile(const Layout *layout, size_t row) {
    return line_profile(layout->rows[row].text, layout->separator);
}

/* The first row that is surely data: it has nothing but numbers, or is made like the last one. */
static jf_status find_sure_row(const Layout *layout, size_t *row) {
    Profile last = {0};
    for (size_t i = layout->row_count; i > 0 && !last.numbers; i--)
        last = row_profile(layout, i - 1);
    if (!last.numbers)
        return FAIL(JF_ERROR_SYNTAX, "%s: the table has no rows of numbers", layout->path);
    for (*row = 0;; ++*row) {
        Profile its = row_profile(layout, *row);
        if (its.numbers && ((!its.texts && !its.damaged) ||
                            (its.filled == last.filled && its.numbers == last.numbers)))
            return JF_OK;
    }
}

static bool ends_in_number(Span text) {
    const char *blank = memrchr(text.at, ' ', text.length);
    return blank &&
           line_profile((Span){blank, (size_t)(text.at + text.length - blank)}, BLANKS).numbers;
}

static bool may_be_data(const Layout *layout, size_t row, Profile data) {
    Profile its = row_profile(layout, row);
    if (its.starts_with_number || (!its.texts && its.cells >= data.filled))
        return !(layout->separator == BLANKS && its.texts > its.numbers &&
                 its.filled != data.filled);
    if (its.numbers)
        return its.filled == data.filled || its.numbers >= (data.numbers > 2 ? data.numbers : 2);
    /* "about 3" under a header, in a table of one column. */
    return data.filled == 1 && row > 0 && ends_in_number(layout->rows[row].text) &&
           layout->rows[row - 1].line + 1 == layout->rows[row].line;
}

static bool is_full_header(Profile its, Profile data) {
    return its.texts && !its.numbers && its.filled >= data.filled;
}

static size_t find_body(const Layout *layout, size_t sure) {
    Profile data = row_profile(layout, sure);
    size_t body = sure;
    while (body > 0 && may_be_data(layout, body - 1, data))
        body--;
    if (layout->separator == BLANKS || data.filled == 1)
        return body;
    /* All that has numbers and follows the header is data, however it looks. */
    for (size_t row = body, highest = body; row > 0; row--) {
        Profile its = row_profile(layout, row - 1);
        if (is_full_header(its, data))
            return highest;
        highest = its.numbers ? row - 1 : highest;
    }
    return body;
}

/* The row of names just above the body, or above a row of units that leaves some out. */
static const Row *widest_header(const Layout *layout, Profile data) {
    const Row *header = NULL;
    size_t widest = 1;
    for (size_t up = 1; up <= layout->body && up <= 2 && layout->separator != BLANKS; up++) {
        Profile above = row_profile(layout, layout->body - up);
        if (above.numbers)
            break;
        header = above.filled > widest ? &layout->rows[layout->body - up] : header;
        widest = above.filled > widest ? above.filled : widest;
        if (widest >= data.filled)
            break;
    }
    return header;
}

/* A row may leave out trailing cells of text, but with a number absent the others may
 * have moved. */
static jf_status measure_body(Layout *layout) {
    Row first = layout->rows[layout->body];
    Profile data = row_profile(layout, layout->body);
    size_t shortest = layout->body, fewest = data.cells, needed = 0;
    const Row *header = widest_header(layout, data);
    size_t named = header ? line_profile(header->text, layout->separator).filled : 0;
    layout->width = named;
    for (size_t i = layout->body; i < layout->row_count; i++) {
        Profile its = row_profile(layout, i);
        if (named && its.filled > named)
            return FAIL_AT(layout, layout->rows[i], "%zu cells, but the header on line %zu has %zu",
                           its.filled, header->line, named);
        if (!named && its.filled > data.cells)
            return FAIL_AT(layout, layout->rows[i], "%zu cells, but line %zu has %zu", its.filled,
                           first.line, data.cells);
        size_t its_need = layout->separator == BLANKS ? its.filled : its.numeric;
        needed = its_need > needed ? its_need : needed;
        layout->width = its.filled > layout->width ? its.filled : layout->width;
        shortest = its.cells < fewest ? i : shortest;
        fewest = its.cells < fewest ? its.cells : fewest;
    }
    if (fewest < needed)
        return FAIL_AT(layout, layout->rows[shortest],
                       "'%.*s' has %zu of the table's %zu cells; one is missing, or the line "
                       "should start with #",
                       QUOTED(layout->rows[shortest].text), fewest, needed);
    return JF_OK;
}

/* Names are not always parted as the numbers are: COMSOL's hold single blanks. */
static void offer_header(Layout *layout, Span text) {
    const char separators[] = {layout->separator, GAPS, BLANKS, ','};
    for (size_t i = 0; i < COUNT_OF(separators) && layout->header_count < MAX_HEADERS; i++) {
        Profile its = line_profile(text, separators[i]);
        bool by_field = its.filled != layout->width;
        if (its.texts && (!by_field || its.filled == layout->fields.count)) {
            layout->headers[layout->header_count++] = (Header){text, separators[i], by_field};
            return;
        }
    }
}

static void find_headers(Layout *layout, Span text) {
    for (size_t up = 1; up <= layout->body && up < MAX_HEADERS; up++)
        offer_header(layout, layout->rows[layout->body - up].text);
    Span line, comment = {0};
    text.length = (size_t)(layout->rows[layout->body].text.at - text.at);
    while (next_line(&text, &line)) {
        if (!is_comment(line))
            continue;
        line = span_trim(line);
        while (span_starts(line, "#") || span_starts(line, "%"))
            line = (Span){line.at + 1, line.length - 1};
        comment = is_filler(line) ? comment : span_trim(line);
    }
    if (comment.at && layout->header_count == 0)
        offer_header(layout, comment);
}

/* These rows would spoil even the columns in which they hold a number. */
static jf_status check_first_and_last(const Layout *layout) {
    static const char *const summaries[] = {"total", "totals", "sum", "mean", "average"};
    Row first = layout->rows[layout->body], last = layout->rows[layout->row_count - 1];
    Splitter splitter = {last.text, layout->separator};
    Span label = {"", 0};
    next_cell(&splitter, &label);
    for (size_t i = 0; i < COUNT_OF(summaries); i++)
        if (span_equals_any_case(label, summaries[i]))
            return FAIL_AT(layout, last, "'%.*s' is a summary, not data; start the line with #",
                           QUOTED(last.text));
    if (layout->header_count == 0 && layout->body + 1 < layout->row_count &&
        row_profile(layout, layout->body).numbers < row_profile(layout, layout->body + 1).numbers &&
        row_profile(layout, layout->body).texts)
        return FAIL_AT(layout, first,
                       "'%.*s' mixes text and numbers; if it is no row of data, start it with #",
                       QUOTED(first.text));
    return JF_OK;
}

jf_status layout_find(Layout *layout, Span text) {
    size_t sure;
    TRY(collect_rows(layout, text));
    TRY(choose_separator(layout));
    TRY(find_sure_row(layout, &sure));
    layout->body = find_body(layout, sure);
    TRY(measure_body(layout));
    find_headers(layout, text);
    TRY(check_first_and_last(layout));
    return check_decimal_marks(layout);
}
