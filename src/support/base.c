#include <jetfuse/base.h>
#include <stdlib.h>

#define QUOTE(x) #x
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

const char *jf_version(void) {
    return VERSION_TEXT(JF_VERSION_MAJOR, JF_VERSION_MINOR, JF_VERSION_PATCH);
}

size_t jf_dtype_size(jf_dtype dtype) {
    return dtype == JF_F64 || dtype == JF_I64 ? 8 : dtype == JF_F32 ? 4 : dtype == JF_F16 ? 2 : 0;
}

void jf_free(void *text) { free(text); }
