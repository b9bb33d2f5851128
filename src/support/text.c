#include "support/text.h"

#include "support/error.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *reserve(Text *text, size_t length) {
    if (text->length + length + 1 > text->capacity) {
        size_t capacity = 2 * (text->length + length) + 64;
        char *moved = arena_alloc(text->arena, capacity, 1);
        if (text->chars)
            memcpy(moved, text->chars, text->length);
        text->chars = moved;
        text->capacity = capacity;
    }
    return text->chars + text->length;
}

void text_append(Text *text, const char *chars, size_t length) {
    memcpy(reserve(text, length), chars, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

static void append_formatted(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    vsnprintf(reserve(text, length), length + 1, format, arguments);
    text->length += length;
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_formatted(text, format, arguments);
    va_end(arguments);
}

void text_line(Text *text, const char *format, ...) {
    if (format[0] == '}')
        text->depth--;
    text_printf(text, "%*s", 4 * text->depth, "");
    va_list arguments;
    va_start(arguments, format);
    append_formatted(text, format, arguments);
    va_end(arguments);
    if (text->length && text->chars[text->length - 1] == '{')
        text->depth++;
    text_append(text, "\n", 1);
}

/* The length of the start of a line that fits `room` and ends at a separator; else all of it. */
static size_t fitting_length(const char *line, size_t length, size_t room) {
    for (size_t end = room; length > room && end > 3; end--)
        if (line[end] == ' ' &&
            (strchr(",;", line[end - 1]) || strncmp(line + end - 3, ") +", 3) == 0))
            return end;
    return length;
}

void text_append_wrapped(Text *text, const char *lines) {
    enum { WIDTH = 100, DEEPEST = 60 };
    while (*lines) {
        size_t length = strcspn(lines, "\n"), indent = strspn(lines, " "), room = WIDTH;
        const char *comment = memmem(lines, length, "//", 2);
        bool wraps = indent < DEEPEST && (!comment || comment == lines + indent);
        for (size_t taken; wraps && (taken = fitting_length(lines, length, room)) < length;) {
            text_append(text, lines, taken);
            text_printf(text, "\n%*s%s", (int)indent, "", comment ? "//      " : "        ");
            lines += taken + 1;
            length -= taken + 1;
            room = WIDTH - indent - 8;
        }
        length += lines[length] == '\n';
        text_append(text, lines, length);
        lines += length;
    }
}

const char *text_chars(const Text *text) { return text->chars ? text->chars : ""; }

jf_status text_export(const Text *text, char **copy) {
    *copy = malloc(text->length + 1);
    if (!*copy)
        return FAIL_MEMORY();
    memcpy(*copy, text_chars(text), text->length + 1);
    return JF_OK;
}

NumberText number_text(double number, jf_dtype dtype) {
    NumberText result = {""};
    if (dtype == JF_F32)
        number = (float)number;
    if (!isfinite(number)) {
        snprintf(result.chars, sizeof result.chars, "%s",
                 isnan(number) ? "nan"
                 : number < 0  ? "-inf"
                               : "inf");
        return result;
    }
    /* Printing and reading back agree in any locale; only the decimal mark needs replacing. */
    char local[48];
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(local, sizeof local, "%.*g", digits, number);
        if ((dtype == JF_F32 ? strtof(local, NULL) : strtod(local, NULL)) == number)
            break;
    }
    char *out = result.chars;
    for (const char *c = local; *c; c++) {
        if (strchr("0123456789+-e", *c))
            *out++ = *c;
        else if (out[-1] != '.')
            *out++ = '.';
    }
    return result;
}

bool text_to_number(const char *text, double *number) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    *number = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && !*end;
}
