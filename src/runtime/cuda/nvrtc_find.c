/* Choosing the NVRTC that suits the driver. */
#include "runtime/cuda/nvrtc.h"

#include "runtime/cuda/toolkit.h"
#include "support/error.h"
#include "support/integer.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12 };

static bool take_file(Nvrtc *nvrtc, const char *path) {
    return realpath(path, nvrtc->path.chars) && hash_program(&nvrtc->identity, nvrtc->path.chars);
}

/* Within `folder` if one is given. */
static bool take_major(Nvrtc *nvrtc, int major, const char *folder) {
    char soname[32];
    snprintf(soname, sizeof soname, "libnvrtc.so.%d", major);
    Path path;
    if (folder)
        return path_format(&path, "%s/%s", folder, soname) && take_file(nvrtc, path.chars);
    return toolkit_find(&path, soname, NULL, ANYWHERE) && take_file(nvrtc, path.chars);
}

jf_status nvrtc_find(Nvrtc *nvrtc, int driver_version) {
    *nvrtc = (Nvrtc){.driver_version = driver_version};
    const char *given = environment_value("JETFUSE_NVRTC");
    struct stat facts;
    if (given && stat(given, &facts) == 0 && S_ISREG(facts.st_mode) && take_file(nvrtc, given))
        return JF_OK;
    int newest = driver_version ? min_int(driver_version / 1000, NEWEST_MAJOR) : NEWEST_MAJOR;
    for (int major = newest; major >= OLDEST_MAJOR; major--)
        if (take_major(nvrtc, major, given))
            return JF_OK;
    if (newest < NEWEST_MAJOR && take_major(nvrtc, NEWEST_MAJOR, given))
        return FAIL(JF_ERROR_UNAVAILABLE,
                    "the NVIDIA driver is too old for the NVRTC found, %s: install driver 580 or "
                    "later, or NVRTC 12 (pip install nvidia-cuda-nvrtc-cu12)",
                    nvrtc->path.chars);
    if (given)
        return FAIL(JF_ERROR_UNAVAILABLE,
                    "NVRTC was not found at %s: set JETFUSE_NVRTC to libnvrtc.so.12 or .13, or to "
                    "its folder",
                    given);
    return FAIL(
        JF_ERROR_UNAVAILABLE,
        "NVRTC, the CUDA compiler library, was not found: install the CUDA toolkit, conda's "
        "cuda-nvrtc or pip's nvidia-cuda-nvrtc%s, or set JETFUSE_NVRTC to libnvrtc.so.%d",
        newest < NEWEST_MAJOR ? "-cu12" : "", newest);
}
