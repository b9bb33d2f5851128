#include "runtime/cuda/nvrtc.h"

#include "runtime/cuda/toolkit.h"
#include "support/error.h"
#include "support/integer.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No --use_fast_math: a kernel that may approximate says so itself. Nor contraction: the graph
 * says where a multiply-add rounds once. */
#define LANGUAGE_OPTION "--std=c++17"
#define ROUNDING_OPTION "--fmad=false"

/* ---- Loading ---- */

static void load_builtins(const Nvrtc *nvrtc) {
    char name[64];
    snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", nvrtc->major, nvrtc->minor);
    toolkit_preload(name, nvrtc->path.chars);
}

/* The first function that the library lacks, or NULL. */
static const char *find_functions(Nvrtc *nvrtc, void *library) {
    const char *missing = NULL;
#define FIND(name, ...)                                               \
    nvrtc->name = (nvrtcResult(*)(__VA_ARGS__))dlsym(library, #name); \
    missing = missing || nvrtc->name ? missing : #name;
    NVRTC_FUNCTIONS(FIND)
#undef FIND
    return missing;
}

static bool read_abilities(Nvrtc *nvrtc) {
    return nvrtc->nvrtcVersion(&nvrtc->major, &nvrtc->minor) == NVRTC_SUCCESS &&
           nvrtc->nvrtcGetNumSupportedArchs(&nvrtc->architecture_count) == NVRTC_SUCCESS &&
           nvrtc->architecture_count <= MAX_ARCHITECTURES &&
           nvrtc->nvrtcGetSupportedArchs(nvrtc->architectures) == NVRTC_SUCCESS;
}

jf_status nvrtc_load(Nvrtc *nvrtc) {
    if (nvrtc->loaded)
        return JF_OK;
    const char *path = nvrtc->path.chars;
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL(JF_ERROR_UNAVAILABLE, "NVRTC cannot be loaded: %s", dlerror());
    const char *missing = find_functions(nvrtc, library);
    dlclose(library);
    if (missing || !read_abilities(nvrtc) || nvrtc->major < 12)
        return FAIL(JF_ERROR_UNAVAILABLE, "%s is not NVRTC 12 or later: set JETFUSE_NVRTC to one",
                    path);
    if (nvrtc->driver_version && nvrtc->major > nvrtc->driver_version / 1000)
        return FAIL(JF_ERROR_UNAVAILABLE,
                    "the NVIDIA driver is too old for NVRTC %d (%s): update it, or use NVRTC %d",
                    nvrtc->major, path, nvrtc->driver_version / 1000);
    load_builtins(nvrtc);
    nvrtc->loaded = true;
    return JF_OK;
}

Hash128 nvrtc_identity(const Nvrtc *nvrtc, int sm) {
    static const char options[] = LANGUAGE_OPTION ROUNDING_OPTION;
    return hash128_chain(hash128_chain(nvrtc->identity, options, sizeof options), &sm, sizeof sm);
}

/* ---- Signals ----
 * NVRTC 12.9 and 13.0 replace these handlers while they compile, and put them back without their
 * flags. Handlers belong to the process, so this state does too: the first compile to start saves
 * them and the last to end restores them. */

static const int replaced_signals[] = {SIGINT, SIGTERM};

static struct {
    pthread_mutex_t lock;
    int compiles;
    struct sigaction saved[COUNT_OF(replaced_signals)];
} handlers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void save_handlers(void) {
    pthread_mutex_lock(&handlers.lock);
    if (handlers.compiles++ == 0)
        for (int i = 0; i < COUNT_OF(replaced_signals); i++)
            sigaction(replaced_signals[i], NULL, &handlers.saved[i]);
    pthread_mutex_unlock(&handlers.lock);
}

static void restore_handlers(void) {
    pthread_mutex_lock(&handlers.lock);
    if (--handlers.compiles == 0)
        for (int i = 0; i < COUNT_OF(replaced_signals); i++)
            sigaction(replaced_signals[i], &handlers.saved[i], NULL);
    pthread_mutex_unlock(&handlers.lock);
}

/* ---- Compiling ---- */

/* The newest architecture that NVRTC knows and that is not newer than `sm`. */
static int nearest_architecture(const Nvrtc *nvrtc, int sm) {
    int nearest = 0;
    for (int i = 0; i < nvrtc->architecture_count; i++)
        if (nvrtc->architectures[i] <= sm)
            nearest = max_int(nearest, nvrtc->architectures[i]);
    return nearest;
}

static jf_status fail_compile(const Nvrtc *nvrtc, nvrtcProgram program, const char *name,
                              nvrtcResult result) {
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return FAIL(JF_ERROR_MEMORY, "out of memory while NVRTC compiled %s", name);
    size_t size = 0;
    char *log = program && nvrtc->nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS
                    ? calloc(size + 1, 1)
                    : NULL;
    if (log)
        nvrtc->nvrtcGetProgramLog(program, log);
    jf_set_error(JF_ERROR_COMPILE, "NVRTC %d.%d failed on the kernel %s with error %u:\n%s",
                 nvrtc->major, nvrtc->minor, name, result, log ? log : "");
    free(log);
    return JF_ERROR_COMPILE;
}

static nvrtcResult fetch(const Nvrtc *nvrtc, nvrtcProgram program, bool ptx, Bytes *binary) {
    nvrtcResult result =
        (ptx ? nvrtc->nvrtcGetPTXSize : nvrtc->nvrtcGetCUBINSize)(program, &binary->size);
    if (result != NVRTC_SUCCESS)
        return result;
    binary->data = calloc(binary->size + 1, 1);
    if (!binary->data)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    return (ptx ? nvrtc->nvrtcGetPTX : nvrtc->nvrtcGetCUBIN)(program, binary->data);
}

static nvrtcResult build(const Nvrtc *nvrtc, nvrtcProgram program, const NvrtcJob *job,
                         Bytes *binary) {
    int sm = nearest_architecture(nvrtc, job->sm);
    bool ptx = job->wants_ptx || sm != job->sm;
    char architecture[48];
    /* wgmma needs sm_90a, whose code runs on no later GPU. */
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s_%d%s",
             ptx ? "compute" : "sm", sm, sm == 90 && job->sm == 90 ? "a" : "");
    /* From 12.9 it would start the driver, keep a cache of its own and raise the stack limit. */
    const char *options[] = {architecture, LANGUAGE_OPTION, ROUNDING_OPTION, "--no-cache",
                             "--modify-stack-limit=false"};
    bool intrusive = 100 * nvrtc->major + nvrtc->minor >= 1209;
    nvrtcResult result = nvrtc->nvrtcCompileProgram(program, intrusive ? 5 : 3, options);
    return result == NVRTC_SUCCESS ? fetch(nvrtc, program, ptx, binary) : result;
}

jf_status nvrtc_compile(const Nvrtc *nvrtc, const NvrtcJob *job, Bytes *binary) {
    *binary = (Bytes){0};
    Path file;
    path_format(&file, "%s.cu", job->name);
    nvrtcProgram program = NULL;
    save_handlers();
    nvrtcResult result =
        nvrtc->nvrtcCreateProgram(&program, job->source, file.chars, 0, NULL, NULL);
    if (result == NVRTC_SUCCESS)
        result = build(nvrtc, program, job, binary);
    jf_status status =
        result == NVRTC_SUCCESS ? JF_OK : fail_compile(nvrtc, program, job->name, result);
    if (program)
        nvrtc->nvrtcDestroyProgram(&program);
    restore_handlers();
    if (status != JF_OK) {
        free(binary->data);
        *binary = (Bytes){0};
    }
    return status;
}
