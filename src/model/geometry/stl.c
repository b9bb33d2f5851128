#include "model/geometry/stl.h"

#include "model/geometry/vectors.h"
#include "support/error.h"
#include "support/text.h"
#include "support/unicode.h"

#include <jetfuse/geometry.h>

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>

/* A binary file is a title, a count, and for each triangle a normal, three vertices and a tag. */
enum { TITLE_BYTES = 80, HEADER_BYTES = 84, NORMAL_BYTES = 12, TRIANGLE_BYTES = 50 };
enum { MOST_BYTES = 1 << 29, LONGEST_WORD = 63 };

typedef LIST(double) Numbers;

typedef struct {
    Graph *g;
    const char *path;
    FILE *stream;
    char *bytes, *text; /* both from malloc() */
    size_t size;
    Numbers numbers;
} StlFile;

static jf_status load(StlFile *file) {
    file->stream = fopen(file->path, "rbe");
    for (size_t room = 1 << 16; file->stream && !feof(file->stream) && !ferror(file->stream);
         room *= 2) {
        if (file->size >= MOST_BYTES)
            return FAIL(JF_ERROR_LIMIT, "%s: an STL file must be under %d MiB", file->path,
                        MOST_BYTES >> 20);
        char *larger = realloc(file->bytes, room);
        if (!larger)
            return FAIL_MEMORY();
        file->bytes = larger;
        file->size += fread(file->bytes + file->size, 1, room - file->size, file->stream);
    }
    return file->stream && !ferror(file->stream)
               ? JF_OK
               : FAIL(JF_ERROR_IO, "cannot read %s: %s", file->path, strerror(errno));
}

static jf_status fail_too_many(const StlFile *file) {
    return FAIL(JF_ERROR_LIMIT, "%s has more than %d triangles", file->path, JF_MAX_FACETS);
}

/* ---- Binary ---- */

static uint32_t word_at(const StlFile *file, size_t offset) {
    uint32_t word;
    memcpy(&word, file->bytes + offset, sizeof word);
    return le32toh(word);
}

static size_t stated_size(const StlFile *file) {
    return HEADER_BYTES + (size_t)TRIANGLE_BYTES * word_at(file, TITLE_BYTES);
}

/* The title cannot tell, since many binary files start with "solid" too. Text has no two zeros in a
 * row, short of UTF-32. */
static bool is_binary(const StlFile *file) {
    return file->size >= HEADER_BYTES &&
           (stated_size(file) == file->size ||
            (memmem(file->bytes, file->size, "\0\0", 2) &&
             !memmem(file->bytes, file->size, "endloop", 7) &&
             memcmp(file->bytes, "\xFF\xFE", 2) != 0 && memcmp(file->bytes, "\xFE\xFF", 2) != 0));
}

static jf_status read_binary(StlFile *file) {
    size_t count = word_at(file, TITLE_BYTES), held = (file->size - HEADER_BYTES) / TRIANGLE_BYTES;
    if (held < count)
        return FAIL(JF_ERROR_SYNTAX,
                    "%s is cut short, or is no STL file: it states %zu triangles, but holds %zu",
                    file->path, count, held);
    if (count > JF_MAX_FACETS)
        return fail_too_many(file);
    for (size_t i = 0; i < 9 * count; i++) {
        uint32_t bits =
            word_at(file, HEADER_BYTES + i / 9 * TRIANGLE_BYTES + NORMAL_BYTES + i % 9 * 4);
        float number;
        memcpy(&number, &bits, sizeof number);
        if (!isfinite(number))
            return FAIL(JF_ERROR_SYNTAX, "%s: triangle %zu has a coordinate that is not finite",
                        file->path, i / 9 + 1);
        PUSH(&file->g->scratch, file->numbers, number);
    }
    return JF_OK;
}

/* ---- Text ---- */

typedef struct {
    const char *at;
    int line;
    char word[LONGEST_WORD + 1]; /* cut short if need be; empty at the end */
} Scanner;

static const char *next_word(Scanner *s) {
    for (; *s->at && (unsigned char)*s->at <= ' '; s->at++)
        s->line += *s->at == '\n' || (*s->at == '\r' && s->at[1] != '\n');
    size_t length = 0;
    for (; (unsigned char)*s->at > ' '; s->at++)
        if (length < LONGEST_WORD)
            s->word[length++] = *s->at;
    s->word[length] = '\0';
    return s->word;
}

static bool is_word(const Scanner *s, const char *word) { return strcasecmp(s->word, word) == 0; }

static jf_status read_vertex(StlFile *file, Scanner *s) {
    for (int i = 0, line = s->line; i < 3; i++) {
        char spelling[LONGEST_WORD + 1];
        for (char *c = strcpy(spelling, next_word(s)); *c; c++) /* NOLINT: as long as `word` */
            *c = (char)(*c == ',' ? '.' : (*c | ' ') == 'd' ? 'e' : *c); /* 1,5 and Fortran's 1d0 */
        double number;
        if (!text_to_number(spelling, &number) || !isfinite(number))
            return FAIL(JF_ERROR_SYNTAX, "%s:%d: a vertex needs three finite numbers, but has '%s'",
                        file->path, line, s->word);
        PUSH(&file->g->scratch, file->numbers, number);
    }
    return file->numbers.count > 9 * JF_MAX_FACETS ? fail_too_many(file) : JF_OK;
}

/* Only loops matter. Normals are ignored, and the names of solids may hold any words. */
static jf_status read_text(StlFile *file) {
    size_t length;
    TRY(to_utf8(file->bytes, file->size, &file->text, &length));
    Scanner s = {file->text, 1};
    for (bool after_outer = false; *next_word(&s); after_outer = is_word(&s, "outer")) {
        if (!after_outer || !is_word(&s, "loop"))
            continue;
        int line = s.line, vertices = 0;
        for (next_word(&s); is_word(&s, "vertex"); next_word(&s), vertices++)
            TRY(read_vertex(file, &s));
        if (!*s.word)
            return FAIL(JF_ERROR_SYNTAX, "%s is cut short, in the facet at line %d", file->path,
                        line);
        if (!is_word(&s, "endloop"))
            return FAIL(JF_ERROR_SYNTAX, "%s:%d: expected vertex or endloop, not '%s'", file->path,
                        s.line, s.word);
        if (vertices != 3)
            return FAIL(JF_ERROR_SYNTAX, "%s:%d: a facet has 3 vertices, not %d", file->path, line,
                        vertices);
    }
    return JF_OK;
}

static jf_status read_file(void *context) {
    StlFile *file = context;
    TRY(load(file));
    TRY(is_binary(file) ? read_binary(file) : read_text(file));
    return file->numbers.count
               ? JF_OK
               : FAIL(JF_ERROR_SYNTAX, "%s is empty, or is no STL file: it has no triangles",
                      file->path);
}

ConstantArray stl_read(Graph *g, const char *path) {
    StlFile file = {g, path};
    jf_status status = arena_try(&g->scratch, read_file, &file);
    if (file.stream)
        (void)fclose(file.stream);
    free(file.bytes);
    free(file.text);
    if (status != JF_OK)
        arena_escape(&g->arena, status);
    return (ConstantArray){file.numbers.items, file.numbers.count};
}
