/* Tecplot's ASCII files. Each is written again as a plain table, line for line, so that messages
 * still name the right one: the names of VARIABLES become a comment, and other records empty. */
#include "io/fail.h"
#include "io/table/solvers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path;
    FILE *out;
    size_t line;
    size_t names;
    bool in_zone_record;
    size_t nodes, rows; /* of the zone: as a finite-element zone states them, or 0; and so far */
} Tecplot;

/* The next word or quoted text. Commas and equals signs part words as blanks do. */
static bool next_word(Span *rest, Span *word) {
    while (rest->length && strchr(" \t,=", *rest->at))
        *rest = span_after(*rest, 1);
    if (!rest->length)
        return false;
    bool quoted = *rest->at == '"' || *rest->at == '\'';
    size_t end = 1;
    while (end < rest->length &&
           (quoted ? rest->at[end] != *rest->at : !strchr(" \t,=", rest->at[end])))
        end++;
    *word = (Span){rest->at + quoted, end - quoted};
    *rest = span_after(*rest, end + (quoted && end < rest->length));
    return true;
}

static bool starts_with_word(Span line, const char *keyword) {
    Span word;
    return next_word(&line, &word) && span_equals_any_case(word, keyword);
}

static bool starts_with_number(Span line) {
    Span word;
    return next_word(&line, &word) && cell_form(word).kind == CELL_NUMBER;
}

/* What follows "VARIABLES =", or nothing. */
static Span listed_names(Span line) {
    Span word;
    if (!next_word(&line, &word) || !span_equals_any_case(word, "variables"))
        return (Span){0};
    line = span_trim(line);
    return span_starts(line, "=") ? line : (Span){0};
}

/* Other tables may have a title such as "Variables = 2", so a zone or the numbers must follow. */
static bool is_tecplot(Span text) {
    bool has_names = false, after_names = false;
    for (Span line; next_line(&text, &line);) {
        if (starts_with_number(line))
            return after_names;
        if (has_names && starts_with_word(line, "zone"))
            return true;
        if (span_trim(line).length)
            after_names = listed_names(line).at != NULL;
        has_names |= after_names;
    }
    return false;
}

static bool is_record(Span line) { return starts_with_word(line, "zone") || span_count(line, '='); }

/* The names go on over the lines that follow, up to a record or a number. */
static void copy_names(Tecplot *t, Span names, Span *text) {
    size_t first_line = t->line;
    fputc('#', t->out);
    for (Span rest = *text;; *text = rest, t->line++) {
        for (Span name; next_word(&names, &name); t->names++)
            fprintf(t->out, " \"%.*s\"", (int)name.length, name.at);
        if (!next_line(&rest, &names))
            break;
        names = span_trim(names);
        if (!span_starts(names, "\"") &&
            (is_record(names) || starts_with_number(names) || span_starts(names, "#")))
            break;
    }
    for (; first_line < t->line; first_line++)
        fputc('\n', t->out);
}

static jf_status read_zone_settings(Tecplot *t, Span rest) {
    for (Span key, value; next_word(&rest, &key);) {
        if (!span_starts(span_trim(rest), "=") || !next_word(&rest, &value))
            continue;
        bool packing = span_equals_any_case(key, "f") || span_equals_any_case(key, "datapacking");
        if (packing &&
            (span_equals_any_case(value, "block") || span_equals_any_case(value, "feblock")))
            return FAIL(JF_ERROR_SYNTAX,
                        "%s:%zu: the zone holds one variable after another, not rows; save it with "
                        "DATAPACKING=POINT",
                        t->path, t->line);
        if (span_equals_any_case(key, "n") || span_equals_any_case(key, "nodes"))
            t->nodes = strtoull(value.at, NULL, 10);
    }
    return JF_OK;
}

/* The rows of all zones follow one another. The elements after a zone's nodes are left out. */
static jf_status copy_line(Tecplot *t, Span line, Span *text) {
    line = span_trim(line);
    if (!line.length || span_starts(line, "#"))
        return JF_OK;
    Span names = listed_names(line);
    if (names.at && !t->names) {
        copy_names(t, names, text);
        return JF_OK;
    }
    if (starts_with_word(line, "zone")) {
        t->in_zone_record = true;
        t->nodes = t->rows = 0;
    }
    if (!starts_with_number(line) && is_record(line))
        return t->in_zone_record ? read_zone_settings(t, line) : JF_OK;
    t->in_zone_record = false;
    if (!t->nodes || t->rows++ < t->nodes)
        fwrite(line.at, 1, line.length, t->out);
    return JF_OK;
}

jf_status tecplot_to_table(Bytes *bytes, const char *path) {
    Span text = {bytes->data, bytes->size};
    if (!is_tecplot(text))
        return JF_OK;
    Bytes table = {0};
    Tecplot t = {path, open_memstream(&table.data, &table.size)};
    if (!t.out)
        return FAIL_MEMORY();
    jf_status status = JF_OK;
    for (Span line; status == JF_OK && next_line(&text, &line); fputc('\n', t.out)) {
        t.line++;
        status = copy_line(&t, line, &text);
    }
    bool is_whole = !ferror(t.out);
    is_whole &= fclose(t.out) == 0;
    free(bytes->data);
    *bytes = (Bytes){table.data, table.size, table.size};
    return is_whole ? status : FAIL_MEMORY();
}
