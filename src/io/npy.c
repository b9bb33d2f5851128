/* After the magic, a version and a length, the header is a Python dictionary:
 *     {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), } */
#include "io/npy.h"

#include "io/elements.h"
#include "io/fail.h"
#include "io/formats.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC_SIZE = sizeof NPY_MAGIC - 1, ALIGNMENT = 64, WORD_SIZE = 32 };

typedef struct {
    const char *at, *end;
} Cursor;

typedef struct {
    Storage storage;
    bool is_complex;
    int rank;
    int64_t shape[JF_MAX_RANK];
} Header;

static jf_status fail_header(const char *expected) {
    return FAIL(JF_ERROR_SYNTAX, "the .npy header is damaged: expected %s", expected);
}

static bool accept(Cursor *cursor, const char *token) {
    while (cursor->at < cursor->end && *cursor->at && strchr(" \t\r\n", *cursor->at))
        cursor->at++;
    size_t length = strlen(token);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, token, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

static jf_status parse_word(Cursor *cursor, char word[WORD_SIZE]) {
    if (!accept(cursor, "'") && !accept(cursor, "\""))
        return fail_header("a text in quotes");
    const char *close = memchr(cursor->at, cursor->at[-1], (size_t)(cursor->end - cursor->at));
    if (!close || close - cursor->at >= WORD_SIZE)
        return fail_header("a closing quote");
    memset(word, 0, WORD_SIZE);
    memcpy(word, cursor->at, (size_t)(close - cursor->at));
    cursor->at = close + 1;
    return JF_OK;
}

static jf_status refuse_type(const char *type, char letter) {
    if (letter == 'O')
        return FAIL(JF_ERROR_SYNTAX, "it is a pickled array of Python objects, which is never "
                                     "loaded; save it as numbers, with a.astype(float)");
    const char *what = letter == 'U' || letter == 'S'   ? "text"
                       : letter == 'M' || letter == 'm' ? "dates or durations"
                                                        : "an unknown type";
    return FAIL(JF_ERROR_SYNTAX, "it holds %s ('%s'), not numbers", what, type);
}

static jf_status parse_type(Cursor *cursor, Header *header) {
    if (accept(cursor, "["))
        return FAIL(JF_ERROR_SYNTAX, "it is a structured array; save each field as an array");
    char type[WORD_SIZE], *end;
    TRY(parse_word(cursor, type));
    const char *letter = type + (type[0] && strchr("<>|=", type[0]));
    if (!*letter || !strchr("iufcb", *letter))
        return refuse_type(type, *letter);
    Storage *storage = &header->storage;
    size_t size = strtoul(letter + 1, &end, 10);
    header->is_complex = *letter == 'c';
    storage->size = header->is_complex ? size / 2 : size;
    storage->swapped = type[0] == (HOST_IS_BIG_ENDIAN ? '<' : '>');
    storage->kind = *letter == 'i'   ? NUMBER_SIGNED
                    : *letter == 'u' ? NUMBER_UNSIGNED
                    : *letter == 'b' ? NUMBER_BOOLEAN
                                     : NUMBER_FLOAT;
    bool whole = !*end && (!header->is_complex || size % 2 == 0);
    return whole && storage_is_supported(*storage) ? JF_OK : refuse_type(type, *letter);
}

static jf_status parse_order(Cursor *cursor, Header *header) {
    header->storage.column_major = accept(cursor, "True");
    return header->storage.column_major || accept(cursor, "False") ? JF_OK
                                                                   : fail_header("True or False");
}

static jf_status parse_length(Cursor *cursor, int64_t *length) {
    accept(cursor, "");
    const char *start = cursor->at;
    for (*length = 0; cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';) {
        *length = *length * 10 + (*cursor->at++ - '0');
        if (*length > JF_MAX_ELEMENTS)
            return FAIL(JF_ERROR_LIMIT, "an axis is beyond the limit of 2^40 elements");
    }
    if (cursor->at == start)
        return fail_header("the length of an axis");
    accept(cursor, "L"); /* Python 2 */
    return JF_OK;
}

static jf_status parse_shape(Cursor *cursor, Header *header) {
    if (!accept(cursor, "("))
        return fail_header("a shape");
    for (header->rank = 0; !accept(cursor, ")");) {
        if (header->rank == JF_MAX_RANK)
            return FAIL(JF_ERROR_LIMIT, "it has more axes than the limit of %d", JF_MAX_RANK);
        TRY(parse_length(cursor, &header->shape[header->rank++]));
        if (!accept(cursor, ","))
            return accept(cursor, ")") ? JF_OK : fail_header("the end of the shape");
    }
    return JF_OK;
}

static jf_status parse_header(Cursor cursor, Header *header) {
    static const struct {
        const char *key;
        jf_status (*parse)(Cursor *, Header *);
    } fields[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    bool seen[COUNT_OF(fields)] = {false};
    if (!accept(&cursor, "{"))
        return fail_header("a dictionary");
    for (size_t done = 0; done < COUNT_OF(fields); done++) {
        char key[WORD_SIZE];
        TRY(parse_word(&cursor, key));
        size_t i = 0;
        while (i < COUNT_OF(fields) && strcmp(key, fields[i].key) != 0)
            i++;
        if (i == COUNT_OF(fields) || seen[i] || !accept(&cursor, ":"))
            return fail_header("descr, fortran_order and shape");
        seen[i] = true;
        TRY(fields[i].parse(&cursor, header));
        accept(&cursor, ",");
    }
    return accept(&cursor, "}") ? JF_OK : fail_header("the end of the dictionary");
}

static jf_status find_header(const char *bytes, size_t size, Cursor *header) {
    if (size < MAGIC_SIZE + 2 || memcmp(bytes, NPY_MAGIC, MAGIC_SIZE) != 0)
        return FAIL(JF_ERROR_SYNTAX, "it is no .npy array");
    int version = (unsigned char)bytes[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return FAIL(JF_ERROR_SYNTAX, "version %d of the .npy format is unknown", version);
    size_t start = MAGIC_SIZE + 2 + (version == 1 ? 2 : 4), length = 0;
    for (size_t i = start; start <= size && i > MAGIC_SIZE + 2; i--)
        length = length << 8 | (unsigned char)bytes[i - 1];
    if (start > size || length > size - start)
        return FAIL(JF_ERROR_SYNTAX, "it is cut short inside its header");
    *header = (Cursor){bytes + start, bytes + start + length};
    return JF_OK;
}

jf_status npy_decode(jf_array *array, const char *bytes, size_t size) {
    Cursor text;
    Header header = {0};
    size_t elements;
    TRY(find_header(bytes, size, &text));
    TRY(parse_header(text, &header));
    TRY(shape_elements(header.rank, header.shape, &elements));
    size_t needed = elements * header.storage.size * (header.is_complex ? 2 : 1);
    size_t held = (size_t)(bytes + size - text.end);
    if (held != needed)
        return FAIL(JF_ERROR_SYNTAX, "%s: its shape %s needs %zu bytes, but it has %zu",
                    held < needed ? "it is cut short" : "it holds more than one array",
                    phrase_of_shape(header.rank, header.shape).chars, needed, held);
    TRY(jf_array_create(array, header.rank, header.shape, header.is_complex));
    elements_decode(array, text.end, header.storage);
    return elements_keep_digits(array, text.end, header.storage);
}

jf_status npy_encode(Bytes *bytes, const jf_array *array) {
    enum { START = MAGIC_SIZE + 4 };
    bool integers = array_holds_integers(array);
    Storage storage = integers ? (Storage){NUMBER_SIGNED, sizeof(int64_t)} : storage_of(array);
    Phrase shape = phrase_of_shape(array->rank, array->shape);
    char text[2 * sizeof shape];
    size_t length = (size_t)snprintf(
        text, sizeof text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%.*s%s), }",
        HOST_IS_BIG_ENDIAN ? '>' : '<',
        array->is_complex ? 'c'
        : integers        ? 'i'
                          : 'f',
        storage.size * (array->is_complex ? 2 : 1), (int)strlen(shape.chars) - 2, shape.chars + 1,
        array->rank == 1 ? "," : "");
    size_t end = (START + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    size_t size = end + jf_array_count(array) * storage.size;
    char *data = malloc(size + 1);
    if (!data)
        return FAIL_MEMORY();
    snprintf(data, size + 1, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, (int)((end - START) & 255),
             (int)((end - START) >> 8), (int)(end - START - 1), text);
    elements_encode(data + end, array, storage);
    data[size] = '\0';
    *bytes = (Bytes){data, size, size};
    return JF_OK;
}

jf_status npy_read(Reading *reading) {
    jf_array array = {0};
    TRY(reading_load(reading));
    TRY(within(reading->path, npy_decode(&array, reading->bytes.data, reading->bytes.size)));
    return reading_put_only(reading, &array);
}

jf_status npy_write(Draft *draft, const jf_arrays *arrays) {
    Bytes bytes;
    TRY(npy_encode(&bytes, &arrays->entries[0].array));
    jf_status status = draft_write(draft, bytes.data, bytes.size);
    free(bytes.data);
    return status;
}
