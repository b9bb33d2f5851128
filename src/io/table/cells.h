/* The text of a table: its encoding, its cells and their numbers. */
#ifndef JF_IO_TABLE_CELLS_H
#define JF_IO_TABLE_CELLS_H

#include "io/file.h"

#include <locale.h>

/* Replaces a file's bytes by UTF-8 with '\n' for line ends, and ASCII minus signs and digits. */
jf_status text_normalise(Bytes *bytes);

typedef struct {
    const char *at;
    size_t length;
} Span;

Span span_after(Span span, size_t count);
Span span_trim(Span span);
size_t span_count(Span span, char c);
bool span_starts(Span span, const char *prefix);
bool span_equals(Span span, const char *text);
bool span_equals_any_case(Span span, const char *text);

/* Takes the first line off a text, without its end. */
bool next_line(Span *text, Span *line);

/* The length of the quoted text that starts a span, with its quotes, or 0. */
size_t quoted_length(Span span);

/* For "%.*s": a cell as messages quote it. */
#define QUOTED(span) ((span).length < 60 ? (int)(span).length : 60), (span).at

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_blank(char c) { return c == ' ' || c == '\t'; }

/* Separators besides ',', ';' and '\t': any run of blanks, and a run of two or more. */
enum { BLANKS = ' ', GAPS = 'g' };

/* Start one with the first two fields. */
typedef struct {
    Span rest;
    char separator;
    bool done;
} Splitter;

/* The next cell of a line, without its quotes and the blanks around it. */
bool next_cell(Splitter *splitter, Span *cell);

typedef enum {
    CELL_EMPTY,
    CELL_NUMBER,
    CELL_DAMAGED, /* meant for a number, such as "n/a", "#DIV/0!", "(3)" or "1.2.3" */
    CELL_TEXT
} CellKind;

typedef struct {
    CellKind kind;
    char mark;       /* a number's decimal mark, or 0 */
    bool like_group; /* the mark could as well part thousands, as in 1,234 */
} CellForm;

CellForm cell_form(Span cell);
bool is_spreadsheet_error(Span text);

/* The value of a CELL_NUMBER; false if it is beyond the range of a double. */
bool cell_value(Span cell, locale_t c_locale, double *value);

/* What the cells of a line are. */
typedef struct {
    size_t cells;   /* empty ones included */
    size_t filled;  /* up to the last that is not empty */
    size_t numeric; /* up to the last number */
    size_t numbers, damaged, texts;
    bool starts_with_number;
    bool holds_separator; /* a cell holds a tab or a semicolon, so the split is likely wrong */
} Profile;

Profile line_profile(Span line, char separator);

#endif
