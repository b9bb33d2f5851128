/* The public calls: from a file or bytes to UTF-8 text, and from that to a graph. */
#include "lang/names.h"
#include "support/unicode.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jf_status try_job(Reader *r, ReaderJob job, const void *context) {
    if (setjmp(r->escape))
        return r->failure;
    r->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!r->g || !r->c_locale)
        reader_fail_memory(r);
    job(r, context);
    return JF_OK;
}

jf_status reader_run(Reader *r, ReaderJob job, const void *context) {
    jf_status status = try_job(r, job, context);
    symbols_free(r);
    reader_release(r);
    r->scratch = r->kept;
    reader_release(r);
    if (r->c_locale)
        freelocale(r->c_locale);
    return status;
}

static void read_text(Reader *r, const void *context) {
    (void)context;
    read_statements(r);
    jf_graph_set_origin(r->g, NULL);
}

jf_status jf_graph_parse(jf_graph **g, const char *text, size_t length, const char *file_name) {
    if (g)
        *g = NULL;
    if (!g || (!text && length))
        return jf_set_error(JF_ERROR_ARGUMENT, "jf_graph_parse: %s is NULL", g ? "text" : "g");
    Reader r = {.file_name = file_name ? file_name : "<text>"};
    if (length > JF_MAX_TEXT_BYTES)
        return jf_set_error(JF_ERROR_LIMIT, "%s: a graph's text may have at most %d MiB",
                            r.file_name, JF_MAX_TEXT_BYTES >> 20);

    char *utf8 = NULL;
    jf_status status = to_utf8(text, length, &utf8, &length);
    if (!utf8)
        return jf_set_error(status, "%s: %s", r.file_name, jf_last_error());
    size_t mark = strlen(BYTE_ORDER_MARK);
    r.text = strncmp(utf8, BYTE_ORDER_MARK, mark) == 0 ? utf8 + mark : utf8;
    r.length = (int)(utf8 + length - r.text);
    r.g = jf_graph_create();
    status = reader_run(&r, read_text, NULL);
    free(utf8);
    if (status == JF_OK)
        *g = r.g;
    else
        jf_graph_destroy(r.g);
    return status;
}

static jf_status fail_file(const char *path) {
    return jf_set_error(errno == ENOMEM ? JF_ERROR_MEMORY : JF_ERROR_IO, "cannot read %s: %s", path,
                        strerror(errno));
}

/* Reads to the end, which serves pipes too, or until the text is beyond the limit. */
static jf_status read_all(FILE *file, const char *path, char **text, size_t *length) {
    for (size_t capacity = 4096; *length <= JF_MAX_TEXT_BYTES && !feof(file); capacity *= 2) {
        char *larger = realloc(*text, capacity);
        if (!larger)
            return jf_set_error(JF_ERROR_MEMORY, "%s: out of memory", path);
        *text = larger;
        *length += fread(*text + *length, 1, capacity - *length, file);
        if (ferror(file))
            return fail_file(path);
    }
    return JF_OK;
}

jf_status jf_graph_read(jf_graph **g, const char *path) {
    if (g)
        *g = NULL;
    if (!g || !path)
        return jf_set_error(JF_ERROR_ARGUMENT, "jf_graph_read: %s is NULL", g ? "path" : "g");
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_file(path);
    char *text = NULL;
    size_t length = 0;
    jf_status status = read_all(file, path, &text, &length);
    (void)fclose(file);
    if (status == JF_OK)
        status = jf_graph_parse(g, text, length, path);
    free(text);
    return status;
}
