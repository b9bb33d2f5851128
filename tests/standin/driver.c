/* The driver's stand-in: starting, the device, its context and modules. */
#include "standin.h"

#include "fuse/target.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHARED_WITHOUT_OPT_IN = 48 * 1024 };

StandinControls standin_controls;

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static bool started, forked;
static struct CUctx_st { int retains; } primary;
static _Thread_local int depth;

struct CUmod_st {
    void *library;
    struct CUfunc_st function;
};

long setting(const char *name, long fallback) {
    const char *value = environment_value(name);
    return value ? strtol(value, NULL, 10) : fallback;
}

CUresult begin_call(bool needs_context) {
    if (pthread_mutex_lock(&lock) != 0)
        abort(); /* a kernel has crashed, and the test's handler has jumped out of the driver */
    if (++standin_controls.calls == standin_controls.failing_call)
        return standin_controls.failure;
    if (forked)
        abort(); /* some of the real driver's functions crash there */
    return needs_context && depth == 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

void end_call(const CUresult *refusal) {
    (void)refusal;
    pthread_mutex_unlock(&lock);
}

static void note_fork(void) { forked = true; }

CUresult cuInit(unsigned flags) {
    (void)flags;
    if (forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    CALL_WITH(false);
    if (!started)
        pthread_atfork(NULL, NULL, note_fork);
    started = true;
    return (CUresult)setting("STANDIN_INIT_ERROR", CUDA_SUCCESS);
}

CUresult cuDriverGetVersion(int *version) {
    CALL_WITH(false);
    *version = (int)setting("STANDIN_DRIVER_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    CALL_WITH(false);
    *count = (int)setting("STANDIN_GPUS", 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    CALL_WITH(false);
    *device = ordinal;
    return ordinal >= 0 && ordinal < setting("STANDIN_GPUS", 1) ? CUDA_SUCCESS
                                                                : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    (void)device;
    CALL_WITH(false);
    snprintf(name, (size_t)size, "Stand-in");
    return CUDA_SUCCESS;
}

static Target described_target(void) {
    Target target = {0};
    int sm = (int)setting("STANDIN_SM", 90);
    char name[16];
    snprintf(name, sizeof name, "sm_%d", sm);
    if (target_named(&target, name) != JF_OK)
        target_named(&target, "sm_75");
    int reserved = target.shared_per_processor - target.shared_per_block;
    int shared = 1024 * (int)setting("STANDIN_SHARED_KIB", target.shared_per_block / 1024);
    return (Target){sm, (int)setting("STANDIN_PROCESSORS", 3), shared, shared + reserved};
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CALL_WITH(false);
    Target target = described_target();
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = target.sm / 10;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *value = target.sm % 10;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *value = target.processors;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        *value = target.shared_per_block;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        *value = target.shared_per_processor;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
        *value = device;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    (void)device;
    CALL_WITH(false);
    primary.retains++;
    standin_controls.objects++;
    *context = &primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    (void)device;
    FREEING_CALL;
    primary.retains--;
    standin_controls.objects--;
    return refusal;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    CALL_WITH(false);
    if (context != &primary || primary.retains == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth++;
    standin_controls.context_depth++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    FREEING_CALL;
    depth--;
    standin_controls.context_depth--;
    *context = &primary;
    return refusal;
}

static CUresult load_image(struct CUmod_st *module, const char *image) {
    const char *source = strchr(image, '\n');
    if (!source)
        return CUDA_ERROR_INVALID_IMAGE;
    struct CUfunc_st *function = &module->function;
    snprintf(function->name, sizeof function->name, "%.*s", (int)(source - image), image);
    Path path;
    if (build_for_host(function->name, source + 1, &path) != JF_OK)
        return CUDA_ERROR_INVALID_IMAGE;
    module->library = dlopen(path.chars, RTLD_NOW | RTLD_LOCAL);
    if (!module->library) {
        fprintf(stderr, "stand-in: %s\n", dlerror());
        return CUDA_ERROR_INVALID_IMAGE;
    }
    function->kernel = dlsym(module->library, "standin_kernel");
    function->shared_allowed = SHARED_WITHOUT_OPT_IN;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    CALL;
    struct CUmod_st loaded;
    CUresult result = load_image(&loaded, image);
    if (result != CUDA_SUCCESS)
        return result;
    *module = memcpy(malloc(sizeof loaded), &loaded, sizeof loaded);
    standin_controls.objects++;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    FREEING_CALL;
    dlclose(module->library);
    free(module);
    standin_controls.objects--;
    return refusal;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CALL;
    *function = &module->function;
    return strcmp(name, module->function.name) == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    (void)function;
    CALL;
    *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? 32 : 0;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    CALL;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value > described_target().shared_per_block)
        return CUDA_ERROR_INVALID_VALUE;
    function->shared_allowed = value;
    return CUDA_SUCCESS;
}
