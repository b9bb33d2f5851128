/* Rows whose vectors and tensors stand in brackets. */
#include "io/table/solvers.h"

#include <string.h>

static Span first_token(Span rest) {
    size_t length = 0;
    while (length < rest.length && !strchr("() \t", rest.at[length]))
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

/* Whether the line holds only numbers and vectors of them, which may nest. */
static bool parse_fields(Span rest, Fields *fields) {
    size_t depth = 0, width = 0, innermost = 0;
    fields->count = 0;
    for (Span token, number = {0}; rest.length; rest = span_after(rest, token.length)) {
        token = first_token(rest);
        if (is_blank(*token.at))
            continue;
        if (*token.at == '(') {
            depth++;
            innermost = 0;
        } else if (*token.at == ')') {
            if (depth-- == 0 || !is_vector(innermost, number))
                return false;
        } else {
            CellForm form = cell_form(number = token);
            if (form.kind != CELL_NUMBER || form.mark == ',')
                return false;
            width++;
            innermost++;
        }
        if (depth == 0) {
            add_field(fields, width);
            width = 0;
        }
    }
    return depth == 0;
}

void unwrap_vectors(Bytes *bytes, Fields *fields) {
    Fields later, *parsed = fields;
    Span text = {bytes->data, bytes->size};
    for (Span line; next_line(&text, &line);) {
        if (!memchr(line.at, '(', line.length) || !parse_fields(line, parsed))
            continue;
        parsed = &later;
        for (char *c = bytes->data + (line.at - bytes->data); c < line.at + line.length; c++)
            if (strchr("()\t", *c))
                *c = ' ';
    }
    if (parsed == fields || fields->count > MAX_FIELDS)
        fields->count = 0;
}
