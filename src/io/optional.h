/* Which libraries this build has. IF_NAME(...) is its arguments with the library, else nothing. */
#ifndef JF_IO_OPTIONAL_H
#define JF_IO_OPTIONAL_H

#include "io/fail.h"

#ifdef JETFUSE_HAS_LIBZIP
#define IF_LIBZIP(...) __VA_ARGS__
#else
#define IF_LIBZIP(...)
#endif

#ifdef JETFUSE_HAS_MATIO
#define IF_MATIO(...) __VA_ARGS__
#else
#define IF_MATIO(...)
#endif

#ifdef JETFUSE_HAS_HDF5
#define IF_HDF5(...) __VA_ARGS__
#else
#define IF_HDF5(...)
#endif

#ifdef JETFUSE_HAS_NIFTI
#define IF_NIFTI(...) __VA_ARGS__
#else
#define IF_NIFTI(...)
#endif

#ifdef JETFUSE_HAS_CAIRO
#define IF_CAIRO(...) __VA_ARGS__
#else
#define IF_CAIRO(...)
#endif

/* Fails if the code for a library, which is named as its folder is, cannot be loaded. */
#ifdef JETFUSE_HAS_MODULES
jf_status module_check(const char *module);
#else
static inline jf_status module_check(const char *module) { return (void)module, JF_OK; }
#endif

static inline jf_status fail_unbuilt(const char *format, const char *library) {
    return FAIL(JF_ERROR_UNAVAILABLE,
                "%s files need %s, which this build of jetfuse lacks; install it and build again",
                format, library);
}

#endif
