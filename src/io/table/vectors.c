/* Rows whose vectors and tensors stand in brackets. */
#include "io/table/solvers.h"

#include <string.h>

/* Outside a vector, a word keeps its brackets, as in mag(U). */
static Span first_token(Span rest, size_t depth) {
    const char *ends = depth == 0 && (*rest.at | ' ') >= 'a' ? " \t" : "() \t";
    size_t length = 0;
    while (length < rest.length && !strchr(ends, rest.at[length]))
        length++;
    return (Span){rest.at, length ? length : 1};
}

/* Accountants write negative amounts as (3) and (1 234). */
static bool is_vector(size_t count, Span last) {
    bool like_group = last.length == 3 && is_digit(last.at[0]) && is_digit(last.at[1]) &&
                      is_digit(last.at[2]) && is_digit(last.at[-2]);
    return count > 2 || (count == 2 && !like_group);
}

static void add_field(Fields *fields, size_t width) {
    if (fields->count < MAX_FIELDS)
        fields->widths[fields->count] = width;
    fields->count++;
}

/* No comment starts here, and no cell of a table with other separators than blanks. */
static bool is_word(Span token) {
    return !strchr("#%", *token.at) && !span_count(token, ',') && !span_count(token, ';') &&
           !span_count(token, '"');
}

/* Whether the line holds vectors, which may nest, and beside them only numbers and allowed words.
 */
static bool parse_fields(Span rest, bool allows_words, Fields *fields) {
    if (!memchr(rest.at, '(', rest.length))
        return false;
    size_t depth = 0, width = 0, innermost = 0;
    bool has_vector = false;
    fields->count = 0;
    for (Span token, number = {0}; rest.length; rest = span_after(rest, token.length)) {
        token = first_token(rest, depth);
        if (is_blank(*token.at))
            continue;
        if (*token.at == '(') {
            has_vector = true;
            depth++;
            innermost = 0;
        } else if (*token.at == ')') {
            if (depth-- == 0 || !is_vector(innermost, number))
                return false;
        } else {
            CellForm form = cell_form(number = token);
            bool is_number = form.kind == CELL_NUMBER && form.mark != ',';
            if (!is_number && !(allows_words && depth == 0 && is_word(token)))
                return false;
            width++;
            innermost++;
        }
        if (depth == 0) {
            add_field(fields, width);
            width = 0;
        }
    }
    return has_vector && depth == 0;
}

/* Elsewhere, a line with words and a vector is a title or a remark. */
static bool is_mostly_vectors(Span text) {
    size_t rows = 0, with_vectors = 0;
    Fields fields;
    for (Span line; next_line(&text, &line);) {
        line = span_trim(line);
        rows += line.length && !strchr("#%", *line.at);
        with_vectors += parse_fields(line, true, &fields);
    }
    return 2 * with_vectors > rows;
}

static void blank_brackets(char *line, size_t length) {
    for (size_t at = 0, depth = 0, token; at < length; at += token) {
        token = first_token((Span){line + at, length - at}, depth).length;
        depth += (size_t)((line[at] == '(') - (line[at] == ')'));
        if (strchr("()\t", line[at]))
            line[at] = ' ';
    }
}

void unwrap_vectors(Bytes *bytes, Fields *fields) {
    Span text = {bytes->data, bytes->size};
    fields->count = 0;
    if (!memchr(text.at, '(', text.length))
        return;
    bool allows_words = is_mostly_vectors(text);
    Fields its;
    for (Span line; next_line(&text, &line);) {
        if (!parse_fields(line, allows_words, &its))
            continue;
        if (its.count <= MAX_FIELDS) {
            fields->count = its.count;
            memcpy(fields->widths, its.widths, its.count * sizeof *its.widths);
        }
        blank_brackets(bytes->data + (line.at - bytes->data), line.length);
    }
}
