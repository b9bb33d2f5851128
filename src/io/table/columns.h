/* A table's columns, and finding them by name. */
#ifndef JF_IO_TABLE_COLUMNS_H
#define JF_IO_TABLE_COLUMNS_H

#include "io/array.h"
#include "io/table/layout.h"

typedef struct {
    Span name;     /* in the header in use */
    size_t width;  /* the columns from this one on that the name stands for */
    bool has_cell; /* that is not empty */
    Row bad_row;   /* the first without a number; line 0 if there is none */
    Span bad_cell;
} Column;

typedef struct {
    Layout layout;
    Column *columns;
    double *values; /* [rows, width] */
    size_t rows;
} Sheet;

/* Give `layout.path` and `layout.fields`, and free the sheet afterwards, also on failure. It points
 * into `text`. */
jf_status sheet_parse(Sheet *sheet, Span text);
void sheet_free(Sheet *sheet);

void sheet_use_header(Sheet *sheet, int header);
Phrase sheet_names(const Sheet *sheet);

/* How many columns answer to a name: exactly, or failing that in another letter case, or by their
 * first word, as "u (m/s)" does to "u". `*column` is the first of them. */
size_t sheet_find(const Sheet *sheet, const char *name, size_t *column);

/* A new array of the columns that the name of this one stands for. */
jf_status sheet_gather_named(const Sheet *sheet, size_t column, jf_array *array);

/* A new array [rows, count]. It fails if one of those columns lacks a number. */
jf_status sheet_gather(const Sheet *sheet, const size_t *columns, size_t count, jf_array *array);

#endif
