/* Memory on a GPU, and copies to, from and within it. */
#include "runtime/cuda/gpu.h"

#include "support/error.h"
#include "support/integer.h"

#include <string.h>

enum { MIB = 1 << 20, STAGE_ALIGNMENT = 16, SMALL_RESULT = 64 << 10 };

static CUdeviceptr device_address(const void *memory) { return (uintptr_t)memory; }

jf_status gpu_wait(jf_device *device) {
    Gpu *gpu = gpu_of(device);
    device->counters[JF_WAITS]++;
    TRY(CUDA(gpu, cuStreamSynchronize, gpu->stream));
    gpu->staging.filled = 0;
    return JF_OK;
}

void gpu_settle(jf_device *device) {
    Gpu *gpu = gpu_of(device);
    if (!device->captured && CUDA_RESULT(gpu, cuStreamQuery, gpu->stream) != CUDA_SUCCESS)
        gpu_wait(device);
}

static jf_status fail_exhausted(const jf_device *device, size_t bytes) {
    size_t free_bytes = 0, total = 0;
    CUDA_RESULT(gpu_of(device), cuMemGetInfo_v2, &free_bytes, &total);
    return FAIL(
        JF_ERROR_MEMORY,
        "out of GPU memory: %zu MiB are needed, and %s has %zu MiB free of %zu; use smaller "
        "sizes, or stop other programs on the GPU",
        (bytes + MIB - 1) / MIB, device->name, free_bytes / MIB, total / MIB);
}

jf_status gpu_allocate(jf_device *device, size_t bytes, void **memory) {
    Gpu *gpu = gpu_of(device);
    CUdeviceptr address = 0;
    jf_status status = CUDA(gpu, cuMemAlloc_v2, &address, bytes ? bytes : 1);
    if (status != JF_OK)
        return status == JF_ERROR_MEMORY ? fail_exhausted(device, bytes) : status;
    if (bytes)
        status = CUDA(gpu, cuMemsetD8Async, address, 0, bytes, gpu->stream);
    if (status == JF_OK)
        memcpy((void *)memory, &address, sizeof *memory);
    else
        CUDA_RESULT(gpu, cuMemFree_v2, address);
    return status;
}

void gpu_release(jf_device *device, void *memory) {
    gpu_settle(device);
    CUDA_RESULT(gpu_of(device), cuMemFree_v2, device_address(memory));
}

static jf_status create_stage(Gpu *gpu, Stage *stage) {
    void *memory = NULL;
    TRY(CUDA(gpu, cuMemHostAlloc, &memory, STAGE_BYTES, 0));
    stage->memory = memory;
    jf_status status = CUDA(gpu, cuEventCreate, &stage->drained, CU_EVENT_DISABLE_TIMING);
    if (status != JF_OK)
        CUDA_RESULT(gpu, cuMemFreeHost, memory);
    return status;
}

/* Puts an empty stage first: the one used longest ago if the GPU is done with it, else a new one.
 * Only when there may be no more does it wait. */
static jf_status next_stage(jf_device *device) {
    Gpu *gpu = gpu_of(device);
    Staging *staging = &gpu->staging;
    Stage next = {0};
    if (staging->count > 0) {
        TRY(CUDA(gpu, cuEventRecord, staging->stages[0].drained, gpu->stream));
        next = staging->stages[staging->count - 1];
    }
    if (!next.memory || CUDA_RESULT(gpu, cuEventQuery, next.drained) != CUDA_SUCCESS) {
        if (staging->count < MAX_STAGES) {
            TRY(create_stage(gpu, &next));
            staging->count++;
        } else {
            device->counters[JF_WAITS]++;
            TRY(CUDA(gpu, cuEventSynchronize, next.drained));
        }
    }
    memmove(staging->stages + 1, staging->stages, (size_t)(staging->count - 1) * sizeof next);
    staging->stages[0] = next;
    staging->filled = 0;
    return JF_OK;
}

/* Copying straight from the caller's memory might wait for the stream if it is pageable, and would
 * read it after the call has returned if it is pinned. */
jf_status gpu_upload(jf_device *device, void *to, const void *from, size_t bytes) {
    Gpu *gpu = gpu_of(device);
    Staging *staging = &gpu->staging;
    for (size_t done = 0; done < bytes;) {
        if (staging->count == 0 || staging->filled == STAGE_BYTES)
            TRY(next_stage(device));
        size_t part =
            (size_t)min64((int64_t)(bytes - done), STAGE_BYTES - (int64_t)staging->filled);
        char *staged = staging->stages[0].memory + staging->filled;
        memcpy(staged, (const char *)from + done, part);
        staging->filled += (size_t)round_up((int64_t)part, STAGE_ALIGNMENT);
        TRY(CUDA(gpu, cuMemcpyHtoDAsync_v2, device_address(to) + done, staged, part, gpu->stream));
        done += part;
    }
    return JF_OK;
}

void gpu_free_staging(Gpu *gpu) {
    for (int i = 0; i < gpu->staging.count; i++) {
        CUDA_RESULT(gpu, cuEventDestroy_v2, gpu->staging.stages[i].drained);
        CUDA_RESULT(gpu, cuMemFreeHost, gpu->staging.stages[i].memory);
    }
}

/* A small result, such as a loss, comes through the free end of the first stage, which spares the
 * driver's own staging of pageable memory. */
jf_status gpu_download(jf_device *device, void *to, const void *from, size_t bytes) {
    Gpu *gpu = gpu_of(device);
    const Staging *staging = &gpu->staging;
    bool staged =
        staging->count > 0 && bytes <= SMALL_RESULT && staging->filled + bytes <= STAGE_BYTES;
    void *landing = staged ? staging->stages[0].memory + staging->filled : to;
    TRY(CUDA(gpu, cuMemcpyDtoHAsync_v2, landing, device_address(from), bytes, gpu->stream));
    TRY(gpu_wait(device));
    if (staged)
        memcpy(to, landing, bytes);
    return JF_OK;
}

jf_status gpu_copy(jf_device *device, void *to, const void *from, size_t bytes) {
    Gpu *gpu = gpu_of(device);
    return CUDA(gpu, cuMemcpyDtoDAsync_v2, device_address(to), device_address(from), bytes,
                gpu->stream);
}

jf_status gpu_clear(jf_device *device, void *memory, size_t bytes) {
    Gpu *gpu = gpu_of(device);
    return CUDA(gpu, cuMemsetD8Async, device_address(memory), 0, bytes, gpu->stream);
}
