/* The CUDA back end: its state, and the parts that device.c puts together. */
#ifndef JF_RUNTIME_CUDA_GPU_H
#define JF_RUNTIME_CUDA_GPU_H

#include "runtime/cuda/driver.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/device.h"

enum { STAGE_BYTES = 1 << 20, MAX_STAGES = 64 };

/* Pinned host memory from which uploads are copied after their call has returned. */
typedef struct {
    char *memory;
    CUevent drained; /* after the last copy from it */
} Stage;

typedef struct {
    Stage stages[MAX_STAGES]; /* the one being filled, then the others in the order of their use */
    int count;
    size_t filled;
} Staging;

typedef struct {
    Driver driver;
    Nvrtc nvrtc;
    CUdevice handle;
    CUcontext context;
    CUstream stream, own_stream, recording_stream;
    CUevent start, stop;
    Staging staging;

    /* NVTX, if one of NVIDIA's profilers is attached. */
    int (*push_range)(const char *name);
    int (*pop_range)(void);
} Gpu;

static inline Gpu *gpu_of(const jf_device *device) { return device->state; }

#define CUDA(gpu, ...) DRIVER_CALL(&(gpu)->driver, __VA_ARGS__)
#define CUDA_RESULT(gpu, function, ...) DRIVER_RESULT(&(gpu)->driver, function, __VA_ARGS__)

/* ---- memory.c ---- */

jf_status gpu_allocate(jf_device *device, size_t bytes, void **memory);
void gpu_release(jf_device *device, void *memory);
jf_status gpu_upload(jf_device *device, void *to, const void *from, size_t bytes);
jf_status gpu_download(jf_device *device, void *to, const void *from, size_t bytes);
jf_status gpu_copy(jf_device *device, void *to, const void *from, size_t bytes);
jf_status gpu_clear(jf_device *device, void *memory, size_t bytes);
jf_status gpu_wait(jf_device *device);

/* Waits if any work is queued, before something that it may use is freed. */
void gpu_settle(jf_device *device);
void gpu_free_staging(Gpu *gpu);

/* ---- launch.c ---- */

jf_status gpu_load(jf_device *device, Code *code, Bytes binary);
void gpu_unload(jf_device *device, Code *code);
jf_status gpu_provide(jf_device *device, const Launch *launch);
jf_status gpu_launch(jf_device *device, const Launch *launch);
jf_status gpu_time(jf_device *device, const Launch *launch, double *seconds);
jf_status gpu_record(jf_device *device, Sequence sequence, int runs, void **recording);
jf_status gpu_replay(jf_device *device, void *recording);
void gpu_forget(jf_device *device, void *recording);

#endif
