/* Loading and launching kernels, one by one or as CUDA graphs. */
#include "runtime/cuda/gpu.h"

#include "support/error.h"

#include <inttypes.h>

enum {
    FIRST_SM_WITH_EARLY_STARTS = 90,
    FIRST_DRIVER_TO_CAPTURE_THEM = 12030,
};

jf_status gpu_load(jf_device *device, Code *code, Bytes binary) {
    Gpu *gpu = gpu_of(device);
    CUmodule module;
    CUfunction function;
    TRY(CUDA(gpu, cuModuleLoadData, &module, binary.data));
    code->library = module;
    TRY(CUDA(gpu, cuModuleGetFunction, &function, module, code->name));
    code->entry = function;
    TRY(CUDA(gpu, cuFuncGetAttribute, &code->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    TRY(CUDA(gpu, cuFuncGetAttribute, &code->local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
             function));
    return CUDA(gpu, cuFuncGetAttribute, &code->static_shared_bytes,
                CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
}

void gpu_unload(jf_device *device, Code *code) {
    gpu_settle(device);
    CUDA_RESULT(gpu_of(device), cuModuleUnload, code->library);
}

jf_status gpu_provide(jf_device *device, const Launch *launch) {
    Code *code = launch->code;
    if (launch->blocks > INT32_MAX)
        return FAIL(JF_ERROR_LIMIT, "the kernel %s needs %" PRId64 " blocks, and CUDA allows %d",
                    code->name, launch->blocks, INT32_MAX);
    if (launch->shared_bytes > code->shared_allowed) {
        TRY(CUDA(gpu_of(device), cuFuncSetAttribute, code->entry,
                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, launch->shared_bytes));
        code->shared_allowed = launch->shared_bytes;
    }
    return JF_OK;
}

static jf_status launch_on(const jf_device *device, CUstream stream, const Launch *launch) {
    const Gpu *gpu = gpu_of(device);
    bool captured = device->captured || stream == gpu->recording_stream;
    bool early = launch->starts_early && device->target.sm >= FIRST_SM_WITH_EARLY_STARTS &&
                 (!captured || gpu->driver.version >= FIRST_DRIVER_TO_CAPTURE_THEM);
    LaunchAttribute attribute = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1};
    LaunchConfig config = {.grid = {(unsigned)launch->blocks, 1, 1},
                           .block = {(unsigned)launch->threads, 1, 1},
                           .shared_bytes = (unsigned)launch->shared_bytes,
                           .stream = stream,
                           .attributes = early ? &attribute : NULL,
                           .attribute_count = early};
    void *parameters[] = {launch->arguments};
    jf_status status = CUDA(gpu, cuLaunchKernelEx, &config, launch->code->entry, parameters, NULL);
    return status == JF_OK ? JF_OK : FAIL(status, "%s: %s", launch->code->name, jf_last_error());
}

static void open_range(const Gpu *gpu, const char *name) {
    if (gpu->push_range)
        gpu->push_range(name);
}

static jf_status close_range(const Gpu *gpu, jf_status status) {
    if (gpu->push_range)
        gpu->pop_range();
    return status;
}

jf_status gpu_launch(jf_device *device, const Launch *launch) {
    const Gpu *gpu = gpu_of(device);
    open_range(gpu, launch->code->name);
    return close_range(gpu, launch_on(device, gpu->stream, launch));
}

jf_status gpu_time(jf_device *device, const Launch *launch, double *seconds) {
    const Gpu *gpu = gpu_of(device);
    float milliseconds = 0;
    TRY(CUDA(gpu, cuEventRecord, gpu->start, gpu->stream));
    TRY(gpu_launch(device, launch));
    TRY(CUDA(gpu, cuEventRecord, gpu->stop, gpu->stream));
    TRY(gpu_wait(device));
    TRY(CUDA(gpu, cuEventElapsedTime, &milliseconds, gpu->start, gpu->stop));
    *seconds = 1e-3 * milliseconds;
    return JF_OK;
}

static jf_status capture_runs(const jf_device *device, Sequence sequence, int runs) {
    for (int run = 0; run < runs; run++)
        for (int i = 0; i < sequence.count; i++)
            TRY(launch_on(device, gpu_of(device)->recording_stream, &sequence.launches[i]));
    return JF_OK;
}

/* The capture is local to this thread and on a stream that serves nothing else, so it disturbs
 * neither the host's threads nor the host's stream, which may be one that cannot be captured. */
jf_status gpu_record(jf_device *device, Sequence sequence, int runs, void **recording) {
    const Gpu *gpu = gpu_of(device);
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    TRY(CUDA(gpu, cuStreamBeginCapture_v2, gpu->recording_stream,
             CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    jf_status status = capture_runs(device, sequence, runs);
    CUresult ended = CUDA_RESULT(gpu, cuStreamEndCapture, gpu->recording_stream, &graph);
    if (status == JF_OK)
        status = driver_check(&gpu->driver, "cuStreamEndCapture", ended);
    if (status == JF_OK)
        status = CUDA(gpu, cuGraphInstantiateWithFlags, &executable, graph, 0);
    if (graph)
        CUDA_RESULT(gpu, cuGraphDestroy, graph);
    *recording = status == JF_OK ? executable : NULL;
    return status;
}

jf_status gpu_replay(jf_device *device, void *recording) {
    const Gpu *gpu = gpu_of(device);
    open_range(gpu, "jetfuse graph");
    return close_range(gpu, CUDA(gpu, cuGraphLaunch, recording, gpu->stream));
}

/* The driver keeps a graph that is still running until it ends. */
void gpu_forget(jf_device *device, void *recording) {
    CUDA_RESULT(gpu_of(device), cuGraphExecDestroy, recording);
}
