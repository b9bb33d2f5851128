/* Helpers for returning errors. The text itself is set by jf_set_error(). */
#ifndef JF_SUPPORT_ERROR_H
#define JF_SUPPORT_ERROR_H

#include <jetfuse/base.h>
#include <stdarg.h>

enum { ERROR_TEXT_SIZE = 2048 };

/* Sets the error text and is `status`. A macro, so that analysers see which value comes back. */
#define FAIL(status, ...) (jf_set_error(status, __VA_ARGS__), (status))
#define FAIL_MEMORY() FAIL(JF_ERROR_MEMORY, "out of memory")

/* Returns from the calling function if `call` fails. */
#define TRY(call)                   \
    do {                            \
        jf_status status_ = (call); \
        if (status_ != JF_OK)       \
            return status_;         \
    } while (0)

/* Returns from the calling public function if an argument is NULL. */
#define REQUIRE(pointer)                                                          \
    do {                                                                          \
        if (!(pointer))                                                           \
            return FAIL(JF_ERROR_ARGUMENT, "%s: %s is NULL", __func__, #pointer); \
    } while (0)

#endif
