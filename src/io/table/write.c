/* Arrays side by side, under a header. A scalar is repeated on every row. */
#include "io/fail.h"
#include "io/formats.h"
#include "io/table/cells.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The numbers on one row. */
static size_t row_width(const jf_array *array) {
    size_t width = array->is_complex ? 2 : 1;
    for (int axis = 1; axis < array->rank; axis++)
        width *= (size_t)array->shape[axis];
    return width;
}

static jf_status count_rows(const jf_arrays *arrays, int64_t *rows) {
    const Entry *first = NULL;
    for (const Entry *entry = arrays->entries; entry < arrays->entries + arrays->count; entry++) {
        if (entry->array.rank == 0)
            continue;
        first = first ? first : entry;
        if (entry->array.shape[0] != first->array.shape[0])
            return FAIL(JF_ERROR_SHAPE,
                        "a table needs arrays with as many rows, but %s has %" PRId64
                        " and %s has %" PRId64 "; use .npz or .mat",
                        first->name, first->array.shape[0], entry->name, entry->array.shape[0]);
    }
    *rows = first ? first->array.shape[0] : 1;
    return JF_OK;
}

static bool is_letter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }

/* Quotes keep a name in one cell, and an apostrophe keeps it from being read as a formula, a
 * number or a comment. Spreadsheets in some languages split at a semicolon even in quotes. */
static jf_status write_name(FILE *stream, const char *name, const char *suffix) {
    bool plain = true;
    for (const char *c = name; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == ';')
            return FAIL(JF_ERROR_ARGUMENT,
                        "a column's name may hold no semicolon and no control character");
        plain &= is_letter(*c) || is_digit(*c) || *c == '_' || *c == '.';
    }
    bool word = (is_letter(*name) || *name == '_') && !strchr(name, '=') &&
                cell_form((Span){name, strlen(name)}).kind == CELL_TEXT;
    fputs(!word ? "\"'" : plain ? "" : "\"", stream);
    for (const char *c = name; *c; c++)
        fprintf(stream, *c == '"' ? "\"%c" : "%c", *c);
    fprintf(stream, "%s%s", suffix, word && plain ? "" : "\"");
    return JF_OK;
}

static jf_status write_header(FILE *stream, const jf_arrays *arrays, const char *separator) {
    const char *before = "";
    for (const Entry *entry = arrays->entries; entry < arrays->entries + arrays->count; entry++) {
        size_t width = row_width(&entry->array), parts = entry->array.is_complex ? 2 : 1;
        for (size_t i = 0; i < width; i++, before = separator) {
            char suffix[32] = "";
            int used = width > parts ? snprintf(suffix, sizeof suffix, "_%zu", i / parts) : 0;
            if (parts == 2)
                snprintf(suffix + used, sizeof suffix - (size_t)used, i % 2 ? "_im" : "_re");
            fputs(before, stream);
            TRY(write_name(stream, entry->name, suffix));
        }
    }
    fputc('\n', stream);
    return JF_OK;
}

/* With the fewest digits that read back to the same number of the array's type. */
static void write_number(FILE *stream, double number, bool narrow) {
    char text[40] = "nan";
    number = narrow ? (float)number : number;
    for (int digits = narrow ? FLT_DIG : DBL_DIG; !isnan(number); digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (digits == DBL_DECIMAL_DIG ||
            (narrow ? strtof(text, NULL) : strtod(text, NULL)) == number)
            break;
    }
    fputs(text, stream);
}

static void write_row(FILE *stream, const jf_arrays *arrays, size_t row, const char *separator) {
    const char *before = "";
    for (int k = 0; k < arrays->count; k++) {
        const jf_array *array = &arrays->entries[k].array;
        size_t width = row_width(array), start = array->rank ? row * width : 0;
        for (size_t i = 0; i < width; i++, before = separator) {
            fputs(before, stream);
            int64_t integer = jf_array_integer(array, start + i);
            if (array->dtype == JF_I64 && (double)integer == array->data[start + i])
                fprintf(stream, "%" PRId64, integer);
            else
                write_number(stream, array->data[start + i], array->dtype == JF_F32);
        }
    }
    fputc('\n', stream);
}

jf_status table_write(Draft *draft, const jf_arrays *arrays) {
    const char *separator = has_extension(draft->path, ".csv") ? "," : "\t";
    int64_t rows;
    TRY(count_rows(arrays, &rows));
    TRY(write_header(draft->stream, arrays, separator));
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return FAIL_MEMORY();
    locale_t previous = uselocale(c_locale); /* of this thread alone */
    jf_status status = JF_OK;
    for (int64_t row = 0; row < rows && status == JF_OK; row++) {
        write_row(draft->stream, arrays, (size_t)row, separator);
        status = ferror(draft->stream) ? fail_errno() : JF_OK;
    }
    uselocale(previous);
    freelocale(c_locale);
    return status;
}
