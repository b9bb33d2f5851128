/* Tokens, read one at a time into the reader's cursor. Within brackets a line break is a blank. */
#ifndef JF_LANG_LEXER_H
#define JF_LANG_LEXER_H

#include "lang/reader.h"

/* One character of the text, with a final zero. */
typedef struct {
    char bytes[5];
    int length;
} Character;

static inline Character character_at(const char *text) {
    Character character = {{*text}, 1};
    for (; character.length < 4 && (text[character.length] & 0xc0) == 0x80; character.length++)
        character.bytes[character.length] = text[character.length];
    return character;
}

static inline bool is_control(Character character) {
    const unsigned char *bytes = (const unsigned char *)character.bytes;
    return bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

static inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }

bool token_is(Token token, const char *spelling);

/* If it is a 64-bit integer beyond 2^53, that is written to `*exact`. */
double token_number(Reader *r, Token token, int64_t *exact);

/* Moves on, and returns the token that was current. */
Token token_take(Reader *r);
Token token_peek(Reader *r);

/* Takes the current token if it is spelt so. */
bool token_accept(Reader *r, const char *spelling);

/* These take the current token, or fail saying that `what` was expected. */
void token_expect(Reader *r, const char *spelling, const char *what);
Token token_expect_name(Reader *r, const char *what);
_Noreturn void token_unexpected(Reader *r, const char *what);

/* For a loop over what stands between brackets, parted by commas, with perhaps one at the end.
 * Says whether another element follows the `count` so far; if not, takes the closing bracket. */
bool token_more(Reader *r, int count, const char *closing);

#endif
