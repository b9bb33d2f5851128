/* Where a table's numbers are: its separator, its header and its body. */
#ifndef JF_IO_TABLE_LAYOUT_H
#define JF_IO_TABLE_LAYOUT_H

#include "io/table/solvers.h"

typedef struct {
    Span text;
    size_t line; /* from 1 */
} Row;

typedef struct {
    Span text;
    char separator;
    bool by_field; /* it has one name for all the columns of a vector */
} Header;

enum { MAX_HEADERS = 4 };

typedef struct {
    const char *path;
    Fields fields;
    char separator;
    char decimal; /* as a "decimal=" line states it, or 0 */

    Row *rows; /* the lines that are neither empty nor comments */
    size_t row_count;
    size_t body; /* the first row of data */
    size_t width;

    Header headers[MAX_HEADERS]; /* lines that may name the columns, from the body upwards */
    int header_count;
} Layout;

/* Give `path` and `fields`, and free `rows` afterwards, also on failure. The layout points into
 * `text`. */
jf_status layout_find(Layout *layout, Span text);

/* Sets the separator unless a "sep=" line has. */
jf_status choose_separator(Layout *layout);

/* Fails if points and commas leave doubt about what a number is. */
jf_status check_decimal_marks(const Layout *layout);

#define FAIL_AT(layout, row, format, ...) \
    FAIL(JF_ERROR_SYNTAX, "%s:%zu: " format, (layout)->path, (row).line, __VA_ARGS__)

#endif
