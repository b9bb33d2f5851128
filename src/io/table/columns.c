#include "io/table/columns.h"

#include "io/fail.h"

#include <stdlib.h>
#include <string.h>

static void parse_row(Sheet *sheet, Row row, locale_t c_locale, double *values) {
    Splitter splitter = {row.text, sheet->layout.separator};
    for (size_t i = 0; i < sheet->layout.width; i++) {
        Column *column = &sheet->columns[i];
        Span cell = {"", 0};
        next_cell(&splitter, &cell);
        column->has_cell |= cell.length > 0;
        if (column->bad_row.line ||
            (cell_form(cell).kind == CELL_NUMBER && cell_value(cell, c_locale, &values[i])))
            continue;
        column->bad_row = row;
        column->bad_cell = cell;
    }
}

jf_status sheet_parse(Sheet *sheet, Span text) {
    Layout *layout = &sheet->layout;
    TRY(layout_find(layout, text));
    sheet->rows = layout->row_count - layout->body;
    /* A header may name columns that no row has, but that must not multiply the work. */
    if (layout->width > 64 * (text.length / sheet->rows + 1))
        return FAIL_AT(layout, layout->rows[layout->body], "most of the %zu columns have no cells",
                       layout->width);
    sheet->columns = calloc(layout->width, sizeof *sheet->columns);
    sheet->values = calloc(sheet->rows, layout->width * sizeof *sheet->values);
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    bool ready = sheet->columns && sheet->values && c_locale;
    for (size_t i = 0; ready && i < sheet->rows; i++)
        parse_row(sheet, layout->rows[layout->body + i], c_locale,
                  sheet->values + i * layout->width);
    if (c_locale)
        freelocale(c_locale);
    return ready ? JF_OK : FAIL_MEMORY();
}

void sheet_free(Sheet *sheet) {
    free(sheet->layout.rows);
    free(sheet->columns);
    free(sheet->values);
}

void sheet_use_header(Sheet *sheet, int header) {
    const Layout *layout = &sheet->layout;
    Splitter splitter = {{"", 0}, .done = true};
    if (header < layout->header_count)
        splitter = (Splitter){layout->headers[header].text, layout->headers[header].separator};
    bool by_field = !splitter.done && layout->headers[header].by_field;
    for (size_t i = 0, field = 0, named = 0; i < layout->width; i++) {
        Span name = {"", 0};
        size_t width = i == named && by_field && field < layout->fields.count
                           ? layout->fields.widths[field++]
                           : 1;
        if (i == named) {
            next_cell(&splitter, &name);
            named += width;
        }
        if (span_starts(name, "'")) /* what keeps a spreadsheet from interpreting a name */
            name = (Span){name.at + 1, name.length - 1};
        sheet->columns[i].name = name;
        sheet->columns[i].width = i + width <= layout->width ? width : 1;
    }
}

Phrase sheet_names(const Sheet *sheet) {
    Phrase names = {""};
    for (size_t i = 0; i < sheet->layout.width; i += sheet->columns[i].width) {
        char name[64];
        snprintf(name, sizeof name, "%.*s", QUOTED(sheet->columns[i].name));
        phrase_list(&names, name);
    }
    return names;
}

/* The name without a unit or a qualifier. "u error" is no "u". */
static Span first_word(Span name) {
    size_t length = 0;
    while (length < name.length && !strchr("([@", name.at[length]))
        length++;
    return span_trim((Span){name.at, length});
}

size_t sheet_find(const Sheet *sheet, const char *name, size_t *column) {
    size_t count = 0;
    for (int looseness = 0; looseness < 4 && count == 0 && *name; looseness++) {
        for (size_t i = sheet->layout.width; i > 0; i--) {
            Span its = sheet->columns[i - 1].name;
            its = looseness % 2 ? first_word(its) : its;
            if (looseness < 2 ? span_equals(its, name) : span_equals_any_case(its, name)) {
                *column = i - 1;
                count++;
            }
        }
    }
    return count;
}

static const char *advice_for(Span cell) {
    CellKind kind = cell_form(cell).kind;
    if (kind == CELL_NUMBER)
        return "is beyond the range of a double";
    bool grouped = kind == CELL_DAMAGED;
    for (size_t i = 0; i < cell.length; i++)
        grouped &= is_digit(cell.at[i]) || strchr(".,' \xC2\xA0", cell.at[i]) ||
                   (i == 0 && cell.at[i] == '-');
    return grouped ? "is not a number; remove any thousands separators" : "is not a number";
}

static jf_status check_column(const Sheet *sheet, size_t index) {
    const Column *column = &sheet->columns[index];
    if (!column->bad_row.line)
        return JF_OK;
    char which[96];
    snprintf(which, sizeof which, column->name.length ? "column %zu (%.*s)" : "column %zu%.*s",
             index + 1, QUOTED(column->name));
    if (column->bad_cell.length == 0)
        return FAIL_AT(&sheet->layout, column->bad_row,
                       "the cell in %s is missing; write nan if it has no value", which);
    return FAIL_AT(&sheet->layout, column->bad_row, "'%.*s' in %s %s", QUOTED(column->bad_cell),
                   which, advice_for(column->bad_cell));
}

/* Without a list, the columns are those from `first` on. */
static jf_status gather(const Sheet *sheet, const size_t *columns, size_t first, size_t count,
                        jf_array *array) {
    for (size_t i = 0; i < count; i++)
        TRY(check_column(sheet, columns ? columns[i] : first + i));
    TRY(jf_array_create(array, 2, (int64_t[]){(int64_t)sheet->rows, (int64_t)count}, false));
    for (size_t row = 0; row < sheet->rows; row++)
        for (size_t i = 0; i < count; i++)
            array->data[row * count + i] =
                sheet->values[row * sheet->layout.width + (columns ? columns[i] : first + i)];
    return JF_OK;
}

jf_status sheet_gather(const Sheet *sheet, const size_t *columns, size_t count, jf_array *array) {
    return gather(sheet, columns, 0, count, array);
}

jf_status sheet_gather_named(const Sheet *sheet, size_t column, jf_array *array) {
    return gather(sheet, NULL, column, sheet->columns[column].width, array);
}
