#include "io/matio/verify.h"

#include "io/fail.h"
#include "io/matlab.h"

#include <matio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { TAG_SIZE = 8, MAX_NESTING = 64 };

typedef struct {
    const unsigned char *at;
    size_t size;
    bool big_endian;
} Stretch;

bool mat_is_version_5(const Bytes *head) {
    if (head->size < MAT_HEADER_SIZE)
        return false;
    const char *end = head->data + MAT_HEADER_SIZE - 4;
    return !memcmp(end, "\0\1IM", 4) || !memcmp(end, "\1\0MI", 4);
}

static jf_status fail_damaged(void) { return FAIL(JF_ERROR_SYNTAX, "it is cut short or damaged"); }

static uint32_t word_at(Stretch stretch, size_t offset) {
    uint32_t word = 0;
    for (size_t i = 0; i < 4; i++)
        word = word << 8 | stretch.at[offset + (stretch.big_endian ? i : 3 - i)];
    return word;
}

/* An element is a type, a size and that many bytes; up to 4 bytes share the tag's 8. */
static jf_status take_element(Stretch *rest, uint32_t *type, Stretch *content) {
    if (rest->size < TAG_SIZE)
        return fail_damaged();
    uint32_t first = word_at(*rest, 0);
    size_t start = first >> 16 ? 4 : TAG_SIZE, size = first >> 16 ? first >> 16 : word_at(*rest, 4);
    if (size > (first >> 16 ? 4 : rest->size - start))
        return fail_damaged();
    *type = first & 0xFFFF;
    *content = (Stretch){rest->at + start, size, rest->big_endian};
    size_t used = *type == MAT_T_COMPRESSED ? start + size : (start + size + 7) / 8 * 8;
    used = used < rest->size ? used : rest->size;
    *rest = (Stretch){rest->at + used, rest->size - used, rest->big_endian};
    return JF_OK;
}

/* Flags, dimensions and a name; then as many numbers as those dimensions need, or more matrices. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static jf_status verify_matrix(Stretch rest, int depth) {
    uint32_t type;
    Stretch flags, dimensions, part;
    if (depth > MAX_NESTING)
        return FAIL(JF_ERROR_LIMIT, "its structs or cells nest deeper than %d", MAX_NESTING);
    if (rest.size == 0)
        return JF_OK;
    TRY(take_element(&rest, &type, &flags));
    if (flags.size < 4)
        return fail_damaged();
    uint32_t class = word_at(flags, 0) & 0xFF;
    bool numeric = class >= MAT_C_DOUBLE && class <= MAT_C_UINT64;
    if (!numeric && class != MAT_C_CELL && class != MAT_C_STRUCT)
        return JF_OK;
    TRY(take_element(&rest, &type, &dimensions));
    TRY(take_element(&rest, &type, &part));
    double count = 1;
    for (size_t i = 0; i + 4 <= dimensions.size; i += 4)
        count *= word_at(dimensions, i);
    int parts = 0;
    for (; rest.size > 0; parts++) {
        TRY(take_element(&rest, &type, &part));
        if (numeric && (double)part.size != count * (double)Mat_SizeOf((enum matio_types)type))
            return FAIL(JF_ERROR_SYNTAX, "an array claims %.0f elements, but has %zu bytes", count,
                        part.size);
        if (!numeric && type == MAT_T_MATRIX)
            TRY(verify_matrix(part, depth + 1));
    }
    int expected = word_at(flags, 0) & MAT_F_COMPLEX ? 2 : 1;
    bool complete = numeric ? parts == expected || count == 0
                            : parts >= count || (class == MAT_C_STRUCT && parts == 2);
    return complete ? JF_OK : fail_damaged();
}

static jf_status verify_variable(Reading *reading, Stretch rest) {
    uint32_t type;
    Stretch flags, spelling;
    TRY(verify_matrix(rest, 0));
    if (rest.size == 0)
        return JF_OK;
    TRY(take_element(&rest, &type, &flags));
    if ((word_at(flags, 0) & 0xFF) != MAT_C_OPAQUE)
        return JF_OK;
    TRY(take_element(&rest, &type, &spelling));
    char name[JF_MAX_NAME_LENGTH + 1] = "";
    memcpy(name, spelling.at, spelling.size < sizeof name ? spelling.size : 0);
    return *name ? reading_put(reading, name, matlab_refuse(MATLAB_OBJECT), &(jf_array){0}) : JF_OK;
}

static int64_t read_inflated(void *source, void *to, size_t size) {
    z_stream *stream = source;
    stream->next_out = to;
    stream->avail_out = size < 1U << 30 ? (uInt)size : 1U << 30;
    int result = inflate(stream, Z_NO_FLUSH);
    return result == Z_OK || result == Z_STREAM_END ? stream->next_out - (Bytef *)to : -1;
}

static jf_status verify_compressed(Reading *reading, Stretch packed) {
    z_stream stream = {.next_in = (Bytef *)packed.at, .avail_in = (uInt)packed.size};
    if (inflateInit(&stream) != Z_OK)
        return FAIL_MEMORY();
    Bytes bytes = {0};
    jf_status status = bytes_fill(&bytes, read_inflated, &stream, SIZE_MAX - 1);
    inflateEnd(&stream);
    Stretch rest = {(unsigned char *)bytes.data, bytes.size, packed.big_endian}, matrix;
    uint32_t type;
    if (status == JF_ERROR_IO)
        status = fail_damaged();
    if (status == JF_OK)
        status = take_element(&rest, &type, &matrix);
    if (status == JF_OK)
        status = type == MAT_T_MATRIX ? verify_variable(reading, matrix) : fail_damaged();
    free(bytes.data);
    return status;
}

jf_status mat_verify(Reading *reading, size_t *count) {
    const Bytes *file = &reading->bytes;
    Stretch rest = {(const unsigned char *)file->data + MAT_HEADER_SIZE,
                    file->size - MAT_HEADER_SIZE, file->data[MAT_HEADER_SIZE - 1] == 'I'};
    for (*count = 0; rest.size > 0; ++*count) {
        uint32_t type;
        Stretch content;
        TRY(take_element(&rest, &type, &content));
        TRY(type == MAT_T_COMPRESSED ? verify_compressed(reading, content)
            : type == MAT_T_MATRIX   ? verify_variable(reading, content)
                                     : fail_damaged());
    }
    return JF_OK;
}
