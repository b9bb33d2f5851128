/* The NVIDIA driver, loaded at run time. */
#ifndef JF_RUNTIME_CUDA_DRIVER_H
#define JF_RUNTIME_CUDA_DRIVER_H

#include "fuse/target.h"
#include "runtime/cuda/api.h"
#include "support/error.h"

typedef struct {
#define DRIVER_FIELD(name, ...) CUresult (*name)(__VA_ARGS__);
    DRIVER_FUNCTIONS(DRIVER_FIELD)
#undef DRIVER_FIELD
    const char *path;
    bool complete;  /* it has all those functions */
    bool installed; /* there is a real driver with a GPU to drive, usable or not */
    int version;    /* 12040 for CUDA 12.4 */
    int gpu_count;
    unsigned forks; /* that had led to the process that loaded it */
} Driver;

typedef struct {
    CUdevice handle;
    char name[128];
    size_t memory_bytes;
    Target target;
} GpuFacts;

/* Loads $JETFUSE_CUDA_DRIVER or libcuda.so.1 for good, which is quick. Starting it is not. */
jf_status driver_load(Driver *driver);
jf_status driver_start(Driver *driver);

/* Fails for a GPU that is absent or too old. */
jf_status gpu_facts(const Driver *driver, int ordinal, GpuFacts *facts);

/* Whether this process is a forked child of the one that loaded the driver. */
bool driver_is_inherited(const Driver *driver);

static inline jf_status fail_forked(void) {
    return FAIL(JF_ERROR_DEVICE,
                "CUDA cannot be used in a process that was forked after CUDA had started: fork "
                "before the first use of a GPU, exec after the fork, or use the cpu device");
}

jf_status driver_check(const Driver *driver, const char *function, CUresult result);

/* Calls a function of the driver, and is its CUresult. An inherited driver may crash if called. */
#define DRIVER_RESULT(driver, function, ...) \
    (driver_is_inherited(driver) ? CUDA_ERROR_NOT_INITIALIZED : (driver)->function(__VA_ARGS__))

/* The same as a jf_status. */
#define DRIVER_CALL(driver, function, ...) \
    (driver_is_inherited(driver)           \
         ? fail_forked()                   \
         : driver_check(driver, #function, (driver)->function(__VA_ARGS__)))

#endif
