/* Opening and closing a GPU, its context and its streams. */
#include "runtime/cuda/gpu.h"

#include "runtime/cuda/toolkit.h"
#include "runtime/ranks/ranks.h"
#include "support/error.h"
#include "support/integer.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static jf_status is_captured(const Gpu *gpu, CUstream stream, bool *captured) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    TRY(CUDA(gpu, cuStreamIsCapturing, stream, &capture));
    *captured = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    return JF_OK;
}

static void leave(jf_device *device) {
    CUcontext popped;
    CUDA_RESULT(gpu_of(device), cuCtxPopCurrent_v2, &popped);
    device->captured = false;
}

static jf_status enter(jf_device *device) {
    Gpu *gpu = gpu_of(device);
    TRY(CUDA(gpu, cuCtxPushCurrent_v2, gpu->context));
    jf_status status = is_captured(gpu, gpu->stream, &device->captured);
    if (status != JF_OK)
        leave(device);
    return status;
}

static void destroy_objects(jf_device *device, void *state) {
    Gpu *gpu = state;
    if (gpu->own_stream)
        gpu_settle(device);
    gpu_free_staging(gpu);
    CUevent events[] = {gpu->start, gpu->stop};
    for (int i = 0; i < COUNT_OF(events) && events[i]; i++)
        CUDA_RESULT(gpu, cuEventDestroy_v2, events[i]);
    CUstream streams[] = {gpu->own_stream, gpu->recording_stream};
    for (int i = 0; i < COUNT_OF(streams) && streams[i]; i++)
        CUDA_RESULT(gpu, cuStreamDestroy_v2, streams[i]);
}

static void close_gpu(jf_device *device) {
    Gpu *gpu = gpu_of(device);
    if (gpu->context) {
        device_clean_up(device, destroy_objects, gpu);
        CUDA_RESULT(gpu, cuDevicePrimaryCtxRelease_v2, gpu->handle);
    }
    free(gpu);
}

static jf_status identify_compiler(jf_device *device, Hash128 *identity) {
    *identity = nvrtc_identity(&gpu_of(device)->nvrtc, device->target.sm);
    return JF_OK;
}

static jf_status load_compiler(jf_device *device) { return nvrtc_load(&gpu_of(device)->nvrtc); }

static jf_status compile(const jf_device *device, const char *name, const char *source,
                         Bytes *binary) {
    return nvrtc_compile(&gpu_of(device)->nvrtc, &(NvrtcJob){name, source, device->target.sm},
                         binary);
}

static const Backend cuda_backend = {.enter = enter,
                                     .leave = leave,
                                     .close = close_gpu,
                                     .allocate = gpu_allocate,
                                     .release = gpu_release,
                                     .upload = gpu_upload,
                                     .download = gpu_download,
                                     .copy = gpu_copy,
                                     .clear = gpu_clear,
                                     .wait = gpu_wait,
                                     .source_suffix = ".cu",
                                     .identify_compiler = identify_compiler,
                                     .load_compiler = load_compiler,
                                     .compile = compile,
                                     .load = gpu_load,
                                     .unload = gpu_unload,
                                     .provide = gpu_provide,
                                     .launch = gpu_launch,
                                     .time = gpu_time,
                                     .record = gpu_record,
                                     .replay = gpu_replay,
                                     .forget = gpu_forget};

static bool load_nvtx(Gpu *gpu, const char *soname, Reach reach) {
    void *library = toolkit_open(soname, gpu->nvrtc.path.chars, reach);
    if (!library)
        return false;
    gpu->pop_range = (int (*)(void))dlsym(library, "nvtxRangePop");
    if (gpu->pop_range)
        gpu->push_range = (int (*)(const char *))dlsym(library, "nvtxRangePushA");
    dlclose(library);
    return gpu->push_range != NULL;
}

/* NVIDIA's profilers announce themselves by this variable. */
static void find_nvtx(Gpu *gpu) {
    if (!environment_value("NVTX_INJECTION64_PATH"))
        return;
    for (Reach reach = SAME_INSTALLATION; reach <= ANYWHERE; reach++)
        if (load_nvtx(gpu, "libnvtx3interop.so.1", reach) ||
            load_nvtx(gpu, "libnvToolsExt.so.1", reach))
            return;
}

static jf_status create_objects(Gpu *gpu) {
    TRY(CUDA(gpu, cuStreamCreate, &gpu->own_stream, CU_STREAM_NON_BLOCKING));
    gpu->stream = gpu->own_stream;
    TRY(CUDA(gpu, cuStreamCreate, &gpu->recording_stream, CU_STREAM_NON_BLOCKING));
    TRY(CUDA(gpu, cuEventCreate, &gpu->start, CU_EVENT_DEFAULT));
    return CUDA(gpu, cuEventCreate, &gpu->stop, CU_EVENT_DEFAULT);
}

static jf_status start_gpu(jf_device *device, Gpu *gpu, int ordinal) {
    GpuFacts facts;
    CUcontext context;
    const jf_ranks *ranks = device->options.ranks;
    if (ordinal == OWN_GPU)
        ordinal = ranks ? ranks->node_index % max_int(gpu->driver.gpu_count, 1) : 0;
    TRY(gpu_facts(&gpu->driver, ordinal, &facts));
    TRY(nvrtc_find(&gpu->nvrtc, gpu->driver.version));
    TRY(CUDA(gpu, cuDevicePrimaryCtxRetain, &context, facts.handle));
    gpu->context = context;
    gpu->handle = facts.handle;
    device->target = facts.target;
    device->ordinal = ordinal;
    snprintf(device->name, sizeof device->name, "cuda:%d", ordinal);
    find_nvtx(gpu);
    TRY(CUDA(gpu, cuCtxPushCurrent_v2, context));
    jf_status status = create_objects(gpu);
    leave(device);
    return status;
}

/* Pays for what NVRTC does once in a process: reading its libraries, and setting itself up. */
static void *warm_up_nvrtc(void *driver_version) {
    static const NvrtcJob job = {"warm_up", "extern \"C\" __global__ void warm_up(int) {}", 75};
    Nvrtc nvrtc;
    Bytes binary = {0};
    if (nvrtc_find(&nvrtc, *(int *)driver_version) == JF_OK && nvrtc_load(&nvrtc) == JF_OK)
        nvrtc_compile(&nvrtc, &job, &binary);
    free(binary.data);
    return NULL;
}

static jf_status start_driver_and_gpu(jf_device *device, Gpu *gpu, int ordinal) {
    jf_status status = driver_start(&gpu->driver);
    if (!gpu->driver.installed)
        return status;
    device->backend = &cuda_backend;
    device->state = gpu;
    return status == JF_OK ? start_gpu(device, gpu, ordinal) : status;
}

jf_status cuda_open(jf_device *device, int ordinal) {
    Gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return FAIL_MEMORY();
    jf_status status = driver_load(&gpu->driver);
    /* With nothing on disk a compile is certain, and the driver's start is a wait of its own. */
    static atomic_flag opened_before = ATOMIC_FLAG_INIT;
    pthread_t warmer;
    int version = 0;
    bool warms = status == JF_OK && !atomic_flag_test_and_set(&opened_before) &&
                 disk_cache_is_empty(&device->kernels.disk) &&
                 CUDA_RESULT(gpu, cuDriverGetVersion, &version) == CUDA_SUCCESS &&
                 thread_start(&warmer, warm_up_nvrtc, &version);
    if (status == JF_OK)
        status = start_driver_and_gpu(device, gpu, ordinal);
    if (warms)
        pthread_join(warmer, NULL);
    if (!device->backend)
        free(gpu);
    return status;
}

/* A capture cannot be made to follow work outside it, so that work is finished first. The relaxed
 * mode allows the wait while the capture goes on. */
static jf_status finish_before_capture(jf_device *device) {
    Gpu *gpu = gpu_of(device);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    TRY(CUDA(gpu, cuThreadExchangeStreamCaptureMode, &mode));
    jf_status status =
        CUDA_RESULT(gpu, cuStreamQuery, gpu->stream) == CUDA_SUCCESS ? JF_OK : gpu_wait(device);
    CUDA_RESULT(gpu, cuThreadExchangeStreamCaptureMode, &mode);
    return status;
}

static jf_status switch_stream(jf_device *device, CUstream stream) {
    Gpu *gpu = gpu_of(device);
    bool captured;
    TRY(is_captured(gpu, stream, &captured));
    if (captured == device->captured) {
        TRY(CUDA(gpu, cuEventRecord, gpu->start, gpu->stream));
        TRY(CUDA(gpu, cuStreamWaitEvent, stream, gpu->start, 0));
    } else if (captured) {
        TRY(finish_before_capture(device));
    }
    gpu->stream = stream;
    return JF_OK;
}

jf_status jf_device_set_stream(jf_device *device, void *stream) {
    REQUIRE(device);
    if (!is_gpu(&device->target))
        return FAIL(JF_ERROR_ARGUMENT, "the device %s has no streams", device->name);
    if (stream == gpu_of(device)->stream)
        return JF_OK;
    TRY(device_enter(device));
    return device_leave(device, switch_stream(device, stream));
}

void *jf_device_stream(const jf_device *device) {
    return device && is_gpu(&device->target) ? gpu_of(device)->stream : NULL;
}
