#include "support/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[ERROR_TEXT_SIZE];

const char *jf_last_error(void) { return last_error; }

jf_status jf_set_error(jf_status status, const char *format, ...) {
    char text[ERROR_TEXT_SIZE] = ""; /* the arguments may point into last_error */
    va_list arguments;
    va_start(arguments, format);
    if (format)
        vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, sizeof text);
    return status;
}
