/* A growing text in an arena, and numbers spelt the same in every locale. */
#ifndef JF_SUPPORT_TEXT_H
#define JF_SUPPORT_TEXT_H

#include "support/arena.h"

/* Start one as `Text text = {.arena = arena}`. */
typedef struct {
    Arena *arena;
    char *chars;
    size_t length, capacity;
    int depth; /* of indentation, for text_line() */
} Text;

void text_append(Text *text, const char *chars, size_t length);
void text_printf(Text *text, const char *format, ...) JF_PRINTF(2);

/* One indented line. One that ends in '{' indents those after it; one that starts with '}' ends
 * that. */
void text_line(Text *text, const char *format, ...) JF_PRINTF(2);

/* Appends lines of code, breaking long ones after a comma, a semicolon or a term in brackets. */
void text_append_wrapped(Text *text, const char *lines);

/* Never NULL. */
const char *text_chars(const Text *text);

/* A copy for the caller, to free with jf_free(). */
jf_status text_export(const Text *text, char **copy);

typedef struct {
    char chars[32];
} NumberText;

/* The shortest decimal that reads back as `number` in that type; or inf, -inf or nan. */
NumberText number_text(double number, jf_dtype dtype);

/* Reads a text that is one number and nothing else, with a point in every locale. */
bool text_to_number(const char *text, double *number);

#endif
