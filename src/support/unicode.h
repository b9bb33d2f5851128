/* The bytes of a text file as UTF-8. This is all in the header because libjetfuse and libjetfuse_io
 * both need it, and neither exports it. */
#ifndef JF_SUPPORT_UNICODE_H
#define JF_SUPPORT_UNICODE_H

#include <jetfuse/base.h>

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\uFEFF"

typedef struct {
    const char *name; /* iconv's */
    size_t unit;      /* in bytes */
} Encoding;

/* By the byte-order mark, or by the zero half of a first character that is ASCII. */
static inline Encoding encoding_of(const char *bytes, size_t size) {
    if (size >= 4 && (!memcmp(bytes, "\xFF\xFE\0\0", 4) || !memcmp(bytes, "\0\0\xFE\xFF", 4)))
        return (Encoding){bytes[0] ? "UTF-32LE" : "UTF-32BE", 4};
    if (size >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || (bytes[0] && !bytes[1])))
        return (Encoding){"UTF-16LE", 2};
    if (size >= 2 && (!memcmp(bytes, "\xFE\xFF", 2) || (!bytes[0] && bytes[1])))
        return (Encoding){"UTF-16BE", 2};
    return (Encoding){"UTF-8", 1};
}

/* Makes a text with a final zero, which the caller frees. Nothing in a comment or a label may keep
 * a file from opening: a byte that is no UTF-8 is Latin-1, and a wider bad unit becomes U+FFFD. */
static inline jf_status to_utf8(const char *bytes, size_t size, char **text, size_t *length) {
    Encoding encoding = encoding_of(bytes, size);
    iconv_t converter = iconv_open("UTF-8", encoding.name);
    if ((intptr_t)converter == -1)
        return jf_set_error(JF_ERROR_UNAVAILABLE, "iconv cannot convert %s here", encoding.name);
    size_t room = 2 * size + 4;
    char *in = (char *)bytes, *out = *text = malloc(room);
    while (out && size && iconv(converter, &in, &size, &out, &room) == (size_t)-1) {
        unsigned char byte = (unsigned char)*in;
        const char latin1[] = {(char)(0xC0 | byte >> 6), (char)(byte & 0xBF), 0};
        size_t skipped = size < encoding.unit ? size : encoding.unit;
        char *end = stpcpy(out, encoding.unit == 1 ? latin1 : "\uFFFD");
        room -= (size_t)(end - out);
        out = end;
        in += skipped;
        size -= skipped;
    }
    iconv_close(converter);
    if (!out)
        return jf_set_error(JF_ERROR_MEMORY, "out of memory");
    *out = '\0';
    *length = (size_t)(out - *text);
    return JF_OK;
}

#endif
