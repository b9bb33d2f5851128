#include "runtime/cuda/driver.h"

#include "runtime/files.h"
#include "support/error.h"
#include "support/integer.h"

#include <dlfcn.h>
#include <pthread.h>

enum { OLDEST_DRIVER = 12000, OLDEST_SM = 75 };

/* Counted, since asking for the process's number would add a system call to each launch. */
static unsigned forks;
static pthread_once_t counting_forks = PTHREAD_ONCE_INIT;

static void count_fork(void) { forks++; }
static void start_counting_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

bool driver_is_inherited(const Driver *driver) { return driver->forks != forks; }

static bool is_sticky(CUresult result) {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

jf_status driver_check(const Driver *driver, const char *function, CUresult result) {
    if (result == CUDA_SUCCESS)
        return JF_OK;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return FAIL(JF_ERROR_MEMORY,
                    "out of GPU memory in %s: use smaller sizes, or stop other programs on the GPU",
                    function);
    const char *text = NULL;
    driver->cuGetErrorString(result, &text);
    return FAIL(JF_ERROR_DEVICE, "%s failed with CUDA error %u (%s)%s", function, result,
                text ? text : "unknown",
                is_sticky(result) ? "; CUDA stays unusable until this process ends" : "");
}

static jf_status initialise(Driver *driver) {
    CUresult result = driver->cuInit(0);
    driver->installed = result != CUDA_ERROR_STUB_LIBRARY && result != CUDA_ERROR_NO_DEVICE;
    switch (result) {
    case CUDA_ERROR_STUB_LIBRARY:
        return FAIL(JF_ERROR_UNAVAILABLE,
                    "%s is the CUDA toolkit's stub, not a driver: take the stubs folder out of "
                    "LD_LIBRARY_PATH, and install the NVIDIA driver",
                    driver->path);
    case CUDA_ERROR_NO_DEVICE:
        return FAIL(JF_ERROR_UNAVAILABLE, "the NVIDIA driver sees no GPU: check nvidia-smi and "
                                          "CUDA_VISIBLE_DEVICES");
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return FAIL(JF_ERROR_UNAVAILABLE, "the NVIDIA driver's library and kernel module differ in "
                                          "version: restart the machine to finish its update");
    case CUDA_ERROR_NOT_INITIALIZED:
        return FAIL(
            JF_ERROR_DEVICE,
            "cuInit failed with CUDA error 3 (initialization error). Either the NVIDIA "
            "kernel module is faulty: check nvidia-smi and dmesg, then reload it or restart "
            "the machine. Or this process was forked after CUDA had started: fork before "
            "the first use of a GPU, or exec after the fork");
    default:
        return driver_check(driver, "cuInit", result);
    }
}

/* The first function that the library lacks, or NULL. */
static const char *find_functions(Driver *driver, void *library) {
    const char *missing = NULL;
#define FIND(name, ...)                                             \
    driver->name = (CUresult(*)(__VA_ARGS__))dlsym(library, #name); \
    missing = missing || driver->name ? missing : #name;
    DRIVER_FUNCTIONS(FIND)
#undef FIND
    return missing;
}

jf_status driver_load(Driver *driver) {
    pthread_once(&counting_forks, start_counting_forks);
    *driver = (Driver){.forks = forks};
    const char *path = environment_value("JETFUSE_CUDA_DRIVER");
    driver->path = path = path ? path : "libcuda.so.1";
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL(JF_ERROR_UNAVAILABLE,
                    "no NVIDIA driver was found (%s): install one, or use the cpu device",
                    dlerror());
    const char *missing = find_functions(driver, library);
    dlclose(library);
    if (!driver->cuInit || !driver->cuDriverGetVersion || !driver->cuGetErrorString)
        return FAIL(JF_ERROR_UNAVAILABLE, "%s is no NVIDIA driver: it lacks %s", path, missing);
    driver->complete = !missing;
    return JF_OK;
}

jf_status driver_start(Driver *driver) {
    TRY(initialise(driver));
    TRY(DRIVER_CALL(driver, cuDriverGetVersion, &driver->version));
    if (driver->version < OLDEST_DRIVER || !driver->complete)
        return FAIL(JF_ERROR_UNAVAILABLE,
                    "the NVIDIA driver is too old: it is for CUDA %d.%d; install release 525 or "
                    "later, for CUDA 12",
                    driver->version / 1000, driver->version % 1000 / 10);
    return DRIVER_CALL(driver, cuDeviceGetCount, &driver->gpu_count);
}

static jf_status read_target(const Driver *driver, CUdevice gpu, Target *target) {
    int major = 0, minor = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &target->processors},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &target->shared_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, &target->shared_per_processor}};
    for (int i = 0; i < COUNT_OF(wanted); i++)
        TRY(DRIVER_CALL(driver, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, gpu));
    target->sm = 10 * major + minor;
    return JF_OK;
}

jf_status gpu_facts(const Driver *driver, int ordinal, GpuFacts *facts) {
    *facts = (GpuFacts){0};
    if (ordinal >= driver->gpu_count)
        return FAIL(JF_ERROR_UNAVAILABLE, "there is no cuda:%d: the driver sees %d GPU%s", ordinal,
                    driver->gpu_count, driver->gpu_count == 1 ? "" : "s");
    TRY(DRIVER_CALL(driver, cuDeviceGet, &facts->handle, ordinal));
    TRY(DRIVER_CALL(driver, cuDeviceGetName, facts->name, sizeof facts->name - 1, facts->handle));
    TRY(DRIVER_CALL(driver, cuDeviceTotalMem_v2, &facts->memory_bytes, facts->handle));
    TRY(read_target(driver, facts->handle, &facts->target));
    facts->target.memory_gib = (int)ceil_div((int64_t)facts->memory_bytes, 1 << 30);
    if (facts->target.sm < OLDEST_SM)
        return FAIL(JF_ERROR_UNAVAILABLE,
                    "the GPU is too old: %s is sm_%d, and jetfuse needs sm_%d; use the cpu device",
                    facts->name, facts->target.sm, OLDEST_SM);
    return JF_OK;
}
