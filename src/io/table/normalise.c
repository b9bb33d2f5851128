/* One spelling for the characters that mean something in a table. */
#include "io/fail.h"
#include "io/table/cells.h"
#include "support/unicode.h"

enum { END_OF_FILE_MARK = 0x1A };

/* Line ends, typographic minus signs and the full-width forms of East Asian keyboards. No plain
 * form is longer than what it replaces. */
static const struct {
    const char *spelling, *plain;
} FORMS[] = {
    {"\r\n", "\n"},  {"\r", "\n"},    {BYTE_ORDER_MARK, ""}, {"\u2212", "-"}, {"\u2013", "-"},
    {"\uFF0B", "+"}, {"\uFF0D", "-"}, {"\uFF0E", "."},       {"\uFF0F", "/"}, {"\uFF10", "0"},
    {"\uFF11", "1"}, {"\uFF12", "2"}, {"\uFF13", "3"},       {"\uFF14", "4"}, {"\uFF15", "5"},
    {"\uFF16", "6"}, {"\uFF17", "7"}, {"\uFF18", "8"},       {"\uFF19", "9"},
};

/* Copies the first byte, or the plain form of the first character. Returns what is left. */
static Span copy_plainly(char **to, Span rest) {
    bool is_plain = *rest.at != '\r' && (unsigned char)*rest.at < 0x80;
    for (size_t i = 0; !is_plain && i < COUNT_OF(FORMS); i++) {
        if (span_starts(rest, FORMS[i].spelling)) {
            *to = mempcpy(*to, FORMS[i].plain, strlen(FORMS[i].plain));
            return span_after(rest, strlen(FORMS[i].spelling));
        }
    }
    *(*to)++ = *rest.at;
    return span_after(rest, 1);
}

static jf_status make_plain(Bytes *text) {
    Span rest = {text->data, text->size};
    rest.length -= rest.length && rest.at[rest.length - 1] == END_OF_FILE_MARK;
    char *to = text->data;
    while (rest.length && (unsigned char)*rest.at >= '\t')
        rest = copy_plainly(&to, rest);
    text->size = (size_t)(to - text->data);
    if (rest.length)
        return FAIL(
            JF_ERROR_SYNTAX,
            "it is neither text (line %zu has the byte %d) nor a NumPy, MATLAB or NIfTI file",
            1 + span_count((Span){text->data, text->size}, '\n'), *rest.at);
    *to = '\0';
    return JF_OK;
}

jf_status text_normalise(Bytes *bytes) {
    if (bytes->size % encoding_of(bytes->data, bytes->size).unit)
        return FAIL(JF_ERROR_SYNTAX, "it is not text, or is cut short inside a character");
    Bytes text = {0};
    TRY(to_utf8(bytes->data, bytes->size, &text.data, &text.size));
    free(bytes->data);
    *bytes = (Bytes){text.data, text.size, text.size};
    return make_plain(bytes);
}
