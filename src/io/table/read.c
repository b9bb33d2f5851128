/* Choosing columns of a table: all, those of a list, or each under its name. */
#include "io/fail.h"
#include "io/formats.h"
#include "io/table/columns.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t *columns;
    size_t count, capacity;
} Choice;

static jf_status choose(Choice *choice, size_t column) {
    if (choice->count == choice->capacity) {
        size_t *more = realloc(choice->columns, (2 * choice->capacity + 16) * sizeof *more);
        if (!more)
            return FAIL_MEMORY();
        *choice = (Choice){more, choice->count, 2 * choice->capacity + 16};
    }
    choice->columns[choice->count++] = column;
    return JF_OK;
}

static jf_status choose_range(Choice *choice, size_t first, size_t count) {
    for (size_t column = first; column < first + count; column++)
        TRY(choose(choice, column));
    return JF_OK;
}

/* The header nearest to the body, unless that is a row of units in brackets. */
static void use_main_header(Sheet *sheet) {
    sheet_use_header(sheet, 0);
    Span name = sheet->columns[sheet->layout.width - 1].name;
    if (sheet->layout.header_count > 1 && (span_starts(name, "(") || span_starts(name, "[")))
        sheet_use_header(sheet, 1);
}

static size_t find_in_any_header(Sheet *sheet, const char *name, size_t *column) {
    for (int header = 0; header < sheet->layout.header_count; header++) {
        sheet_use_header(sheet, header);
        size_t count = sheet_find(sheet, name, column);
        if (count)
            return count;
    }
    use_main_header(sheet);
    return 0;
}

static jf_status fail_ambiguous(const Sheet *sheet, const char *name) {
    return FAIL(JF_ERROR_ARGUMENT, "%s: several columns are named %.255s (%s); choose by number",
                sheet->layout.path, name, sheet_names(sheet).chars);
}

static jf_status fail_unknown(const Sheet *sheet, const char *name) {
    if (sheet->layout.header_count == 0)
        return FAIL(JF_ERROR_ARGUMENT,
                    "%s: no header names its %zu columns, so none is '%.255s'; choose by number",
                    sheet->layout.path, sheet->layout.width, name);
    return FAIL(JF_ERROR_ARGUMENT, "%s has no column '%.255s'; its columns are: %s",
                sheet->layout.path, name, sheet_names(sheet).chars);
}

/* A name, a number, or a range such as 2-4. */
static jf_status choose_item(Sheet *sheet, char *item, Choice *choice) {
    char *end = item;
    size_t first = is_digit(*item) ? strtoull(item, &end, 10) : 0, last = first;
    if (end > item && *end == '-' && is_digit(end[1]))
        last = strtoull(end + 1, &end, 10);
    if (end == item || *end) {
        size_t count = find_in_any_header(sheet, item, &first);
        return count == 1 ? choose_range(choice, first, sheet->columns[first].width)
               : count    ? fail_ambiguous(sheet, item)
                          : fail_unknown(sheet, item);
    }
    if (first < 1 || last < first || last > sheet->layout.width)
        return FAIL(JF_ERROR_ARGUMENT, "%s has no column %.255s; they count from 1 to %zu",
                    sheet->layout.path, item, sheet->layout.width);
    return choose_range(choice, first - 1, last - first + 1);
}

static jf_status choose_list(Sheet *sheet, const char *part, Choice *choice) {
    size_t column;
    if (strchr(part, ',') && find_in_any_header(sheet, part, &column) == 1)
        return choose_range(choice, column, sheet->columns[column].width);
    char *list = strdup(part), *rest = list;
    jf_status status = list ? JF_OK : FAIL_MEMORY();
    for (char *item; status == JF_OK && (item = strsep(&rest, ","));)
        status = choose_item(sheet, item + strspn(item, " "), choice);
    free(list);
    return status;
}

static jf_status choose_all(const Sheet *sheet, Choice *choice) {
    for (size_t i = 0; i < sheet->layout.width; i++)
        if (sheet->columns[i].has_cell || sheet->columns[i].name.length)
            TRY(choose(choice, i));
    return JF_OK;
}

static jf_status put_chosen(Reading *reading, Sheet *sheet) {
    Choice choice = {0};
    jf_array array = {0};
    jf_status status =
        reading->part ? choose_list(sheet, reading->part, &choice) : choose_all(sheet, &choice);
    if (status == JF_OK)
        status = sheet_gather(sheet, choice.columns, choice.count, &array);
    if (status == JF_ERROR_SYNTAX && !reading->part && choice.count > 1)
        jf_set_error(status, "%s (to leave a column out, choose others, as in %s:1,2)",
                     jf_last_error(), reading->path);
    free(choice.columns);
    reading->chosen = true;
    return status == JF_OK ? reading_put_only(reading, &array) : status;
}

static jf_status put_column(Reading *reading, const Sheet *sheet, const char *name, size_t column,
                            bool ambiguous) {
    jf_array array = {0};
    jf_status status =
        ambiguous ? fail_ambiguous(sheet, name) : sheet_gather_named(sheet, column, &array);
    return arrays_put(reading->arrays, name, status, &array);
}

/* A column without a name goes by its number. */
static jf_status put_every_column(Reading *reading, const Sheet *sheet) {
    for (size_t i = 0; i < sheet->layout.width; i += sheet->columns[i].width) {
        Span its = sheet->columns[i].name;
        char name[JF_MAX_ARRAY_NAME_LENGTH + 1], *to = name;
        snprintf(name, sizeof name, "%zu", i + 1);
        for (size_t k = 0; k < its.length && to < name + JF_MAX_ARRAY_NAME_LENGTH; k++) {
            *to++ = its.at[k];
            *to = '\0';
            k += its.at[k] == '"' && its.at[k + 1] == '"';
        }
        if (its.length || sheet->columns[i].has_cell)
            TRY(put_column(reading, sheet, name, i, jf_arrays_has(reading->arrays, name)));
    }
    return JF_OK;
}

/* As sheet_find(), but the column T is not taken for the input t if there is an input T. */
static size_t find_input(const Sheet *sheet, const jf_graph *g, const char *name, size_t *column) {
    size_t count = sheet_find(sheet, name, column);
    const char *other;
    for (int i = 0; count && (other = jf_graph_name(g, JF_INPUTS, i)); i++)
        if (strcmp(other, name) != 0 && span_starts(sheet->columns[*column].name, other) &&
            !span_starts(sheet->columns[*column].name, name))
            return 0;
    return count;
}

/* The inputs' columns come from the one header that names most of them. */
static jf_status put_inputs(Reading *reading, Sheet *sheet) {
    const char *name;
    size_t column, most = 0;
    int best = 0;
    for (int header = 0; header < sheet->layout.header_count; header++) {
        sheet_use_header(sheet, header);
        size_t found = 0;
        for (int i = 0; (name = jf_graph_name(reading->graph, JF_INPUTS, i)); i++)
            found += find_input(sheet, reading->graph, name, &column) > 0;
        best = found >= most ? header : best;
        most = found >= most ? found : most;
    }
    sheet_use_header(sheet, best);
    TRY(put_every_column(reading, sheet));
    for (int i = 0; (name = jf_graph_name(reading->graph, JF_INPUTS, i)); i++) {
        size_t count = find_input(sheet, reading->graph, name, &column);
        if (count)
            TRY(put_column(reading, sheet, name, column, count > 1));
    }
    return JF_OK;
}

jf_status table_read(Reading *reading) {
    TRY(reading_load(reading));
    TRY(within(reading->path, text_normalise(&reading->bytes)));
    TRY(tecplot_to_table(&reading->bytes, reading->path));
    Sheet sheet = {{reading->path}};
    unwrap_vectors(&reading->bytes, &sheet.layout.fields);
    jf_status status = sheet_parse(&sheet, (Span){reading->bytes.data, reading->bytes.size});
    if (status == JF_OK) {
        use_main_header(&sheet);
        status = reading->single  ? put_chosen(reading, &sheet)
                 : reading->graph ? put_inputs(reading, &sheet)
                                  : put_every_column(reading, &sheet);
    }
    sheet_free(&sheet);
    return status;
}
