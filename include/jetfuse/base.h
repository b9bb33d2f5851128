/* Versions, errors, element types and limits.
 *
 * Conventions of the whole API:
 * - A call that can fail returns a jf_status, and jf_last_error() then gives the cause.
 * - Handles are opaque. They may be destroyed in any order, and destroying NULL does nothing.
 * - In an option struct zero means the default in every field, and a NULL pointer means all
 *   defaults. Start from its JF_*_INIT macro or from zeros; later releases add fields at its end.
 * - Arrays are dense and row-major. */
#ifndef JETFUSE_BASE_H
#define JETFUSE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define JF_VERSION_MAJOR 0
#define JF_VERSION_MINOR 1
#define JF_VERSION_PATCH 0

#if defined(__GNUC__)
#define JF_VISIBLE __attribute__((visibility("default")))
#define JF_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#else
#define JF_VISIBLE
#define JF_PRINTF(format_index)
#endif

#ifdef __cplusplus
#define JF_API extern "C" JF_VISIBLE
#else
#define JF_API extern JF_VISIBLE
#endif

/* Limits. Going beyond one gives JF_ERROR_LIMIT. */
#define JF_MAX_RANK 8
#define JF_MAX_NODES 2000000
#define JF_MAX_NAME_LENGTH 255
#define JF_MAX_DERIVATIVE_ORDER 16
#define JF_MAX_ELEMENTS ((int64_t)1 << 40)
#define JF_MAX_DRAW_ROWS ((int64_t)1 << 23)

typedef enum jf_status {
    JF_OK = 0,
    JF_ERROR_ARGUMENT,    /* the call is wrong: NULL, an unknown name, a foreign value */
    JF_ERROR_SHAPE,       /* shapes or sizes do not fit together */
    JF_ERROR_GRAPH,       /* the graph asks for something without meaning */
    JF_ERROR_SYNTAX,      /* a text or file is malformed */
    JF_ERROR_UNBOUND,     /* an input or a size that is needed has no value */
    JF_ERROR_LIMIT,       /* a stated limit is exceeded */
    JF_ERROR_MEMORY,      /* host or device memory ran out */
    JF_ERROR_IO,          /* a file could not be read or written */
    JF_ERROR_UNAVAILABLE, /* a driver, compiler or library is missing or too old */
    JF_ERROR_COMPILE,     /* a compiler refused a generated kernel */
    JF_ERROR_DEVICE,      /* the driver reported a failure */
    JF_ERROR_NUMERIC      /* the loss is no longer finite */
} jf_status;

typedef enum jf_dtype {
    JF_DTYPE_DEFAULT = 0, /* in options: f32, or what the enclosing object uses */
    JF_F32,
    JF_F64,
    JF_F16, /* for buffers and host arrays; programs compute in f32 or f64 */
    JF_I64  /* of a graph's integers, in a program of either type */
} jf_dtype;

/* How f32 programs may compute. f64 programs are always exact. */
typedef enum jf_precision {
    JF_PRECISION_DEFAULT = 0, /* exact, or what the enclosing object uses */
    JF_PRECISION_EXACT,       /* as accurate as plain arithmetic */
    JF_PRECISION_TF32,        /* products round their operands to 11 bits */
    JF_PRECISION_F16          /* and may use f16 operands and approximate functions */
} jf_precision;

/* The library's version, as "major.minor.patch". */
JF_API const char *jf_version(void);

/* The cause of this thread's latest failure. Valid until its next failing call. */
JF_API const char *jf_last_error(void);

/* Sets this thread's error text and returns `status`, for code layered on jetfuse.
 * jf_last_error() may be among the arguments. */
JF_API jf_status jf_set_error(jf_status status, const char *format, ...) JF_PRINTF(2);

/* Bytes per element, or 0 for JF_DTYPE_DEFAULT and unknown values. */
JF_API size_t jf_dtype_size(jf_dtype dtype);

/* Frees a text that the library returned through a `char **`. */
JF_API void jf_free(void *text);

/* ---- How option structs grow ----
 * Each starts with `struct_size`. To the library, 0 there means the struct of release 0.1.0, and it
 * reads no further. So that a newer field cannot be set without its size, each function that takes
 * such a struct is wrapped by a macro of the same name, which fills in the size that the caller was
 * compiled with. Callers that bypass the headers, through dlsym() or from another language, must
 * set the size themselves, as the JF_*_INIT macros do. */

#ifdef __cplusplus
#define JF_INIT(type)                   \
    [] {                                \
        type init = {};                 \
        init.struct_size = sizeof init; \
        return init;                    \
    }()
#else
#define JF_INIT(type) \
    { .struct_size = sizeof(type) }
#endif

/* Points `options` at a copy that has its size, unless it has one. A struct that came from the
 * library holds 0 there, or minus the bytes that its settings need. */
#define JF_FILL_SIZE(type, options)                                \
    type jf_sized;                                                 \
    if ((options) && 0 - (options)->struct_size <= sizeof(type)) { \
        jf_sized = *(options);                                     \
        jf_sized.struct_size = sizeof(type);                       \
        (options) = &jf_sized;                                     \
    }

#endif
