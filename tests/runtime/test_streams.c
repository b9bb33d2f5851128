/* A host that uses CUDA itself: its stream, its memory, its graphs and its profiler. */
#include "common/formula.h"
#include "kernels.h"
#include "runtime/cuda/gpu.h"
#include "surroundings.h"

enum { COUNT = 100, GLOBAL_CAPTURE = 0 };

typedef struct {
    jf_device *device;
    const Gpu *gpu;
    CUstream stream;
    CUdeviceptr memory;
    jf_buffer *state;    /* over that memory */
    jf_program *program; /* which adds `step` to the state */
} Host;

static int start_host(void **state) {
    static Host host;
    host.device = open_backend(BACKEND_GPU, NULL);
    const Gpu *gpu = host.gpu = gpu_of(host.device);
    assert_ok(CUDA(gpu, cuCtxPushCurrent_v2, gpu->context));
    assert_ok(CUDA(gpu, cuStreamCreate, &host.stream, CU_STREAM_NON_BLOCKING));
    assert_ok(CUDA(gpu, cuMemAlloc_v2, &host.memory, COUNT * sizeof(float)));
    assert_ok(CUDA(gpu, cuMemsetD8Async, host.memory, 0, COUNT * sizeof(float), host.stream));
    assert_ok(jf_buffer_wrap(&host.state, host.device, JF_F32, 1, &(int64_t){COUNT},
                             (void *)(uintptr_t)host.memory));
    host.program = formula_program(host.device, "input x[N]\ninput step\ny = x + step\noutput y",
                                   (jf_options){0});
    assert_ok(jf_program_bind(host.program, "x", host.state));
    assert_ok(jf_program_bind(host.program, "y", host.state));
    assert_ok(jf_program_set_number(host.program, "step", 2));
    assert_ok(jf_program_prepare(host.program));
    *state = &host;
    return 0;
}

static int stop_host(void **state) {
    Host *host = *state;
    const Driver driver = host->gpu->driver;
    assert_ok(jf_device_wait(host->device));
    assert_ok(DRIVER_CALL(&driver, cuMemFree_v2, host->memory));
    assert_ok(jf_device_set_stream(host->device, host->gpu->own_stream));
    assert_ok(DRIVER_CALL(&driver, cuStreamDestroy_v2, host->stream));
    assert_ok(DRIVER_CALL(&driver, cuCtxPopCurrent_v2, &(CUcontext){0}));
    jf_device_close(host->device); /* handles may go in any order */
    jf_buffer_destroy(host->state);
    jf_program_destroy(host->program);
    return 0;
}

static void work_keeps_its_order_across_streams(void **state) {
    Host *host = *state;
    void *const streams[] = {host->stream, NULL, jf_device_stream(host->device), host->stream};
    int64_t waits = jf_device_counter(host->device, JF_WAITS);
    for (int i = 0; i < 4; i++) {
        assert_ok(jf_device_set_stream(host->device, streams[i]));
        assert_ptr_equal(jf_device_stream(host->device), streams[i]);
        assert_ok(jf_program_run(host->program));
    }
    assert_int_equal(jf_device_counter(host->device, JF_WAITS), waits);
    float last = 0;
    assert_ok(CUDA(host->gpu, cuMemcpyDtoHAsync_v2, &last, host->memory + (COUNT - 1) * sizeof last,
                   sizeof last, host->stream));
    assert_ok(CUDA(host->gpu, cuStreamSynchronize, host->stream));
    assert_close(last, 8, 0);
}

static CUgraphExec end_capture(const Host *host) {
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    assert_ok(CUDA(host->gpu, cuStreamEndCapture, host->stream, &graph));
    assert_ok(CUDA(host->gpu, cuGraphInstantiateWithFlags, &executable, graph, 0));
    assert_ok(CUDA(host->gpu, cuGraphDestroy, graph));
    return executable;
}

static void replay_three_times(const Host *host, CUgraphExec graph, double expected) {
    for (int i = 0; i < 3; i++)
        assert_ok(CUDA(host->gpu, cuGraphLaunch, graph, host->stream));
    assert_ok(check_filled(host->state, expected));
    assert_ok(CUDA(host->gpu, cuGraphExecDestroy, graph));
}

static void runs_are_captured_and_the_rest_is_refused(void **state) {
    Host *host = *state;
    jf_buffer *buffer;
    assert_ok(CUDA(host->gpu, cuStreamBeginCapture_v2, host->stream, GLOBAL_CAPTURE));
    assert_ok(jf_device_set_stream(host->device, host->stream));
    for (int i = 0; i < 5; i++)
        assert_ok(jf_program_run(host->program));
    assert_fails(jf_device_wait(host->device), JF_ERROR_ARGUMENT, "being captured");
    assert_fails(check_filled(host->state, 0), JF_ERROR_ARGUMENT, "being captured");
    assert_fails(jf_program_set_number(host->program, "step", 9), JF_ERROR_ARGUMENT, "captured");
    assert_fails(jf_buffer_create(&buffer, host->device, JF_F32, 0, NULL), JF_ERROR_ARGUMENT,
                 "being captured");
    CUgraphExec graph = end_capture(host);
    assert_ok(check_filled(host->state, 0));
    replay_three_times(host, graph, 3 * 5 * 2);
}

static void a_captured_run_outlives_other_sizes(void **state) {
    Host *host = *state;
    assert_ok(jf_device_set_stream(host->device, host->stream));
    assert_ok(CUDA(host->gpu, cuStreamBeginCapture_v2, host->stream, GLOBAL_CAPTURE));
    assert_ok(jf_program_run(host->program));
    CUgraphExec graph = end_capture(host);
    for (int count = 1; count < 20; count++) {
        jf_buffer *other = filled_buffer(host->device, count, 0);
        assert_ok(jf_program_bind(host->program, "x", other));
        assert_ok(jf_program_bind(host->program, "y", other));
        assert_ok(jf_program_run(host->program));
        jf_buffer_destroy(other);
    }
    replay_three_times(host, graph, 3 * 2);
}

static void a_profiler_sees_kernels_by_name(void **state) {
    (void)state;
    for (int attached = 0; attached < 2; attached++) {
        set_variable("NVTX_INJECTION64_PATH", attached ? "profiler" : NULL);
        jf_device *device = open_backend(BACKEND_STANDIN, NULL);
        assert_ok(axpy_check(device, (Axpy){.count = 1}));
        assert_string_equal(standin()->latest_range, attached ? "axpy" : "");
        assert_int_equal(standin()->open_ranges, 0);
        jf_device_close(device);
    }
}

static void the_cpu_has_no_stream(void **state) {
    assert_null(jf_device_stream(*state));
    assert_fails(jf_device_set_stream(*state, NULL), JF_ERROR_ARGUMENT, "no streams");
}

#define host_test(test) cmocka_unit_test_setup_teardown(test, start_host, stop_host)

int main(void) {
    const struct CMUnitTest tests[] = {
        host_test(work_keeps_its_order_across_streams),
        host_test(runs_are_captured_and_the_rest_is_refused),
        host_test(a_captured_run_outlives_other_sizes),
        surrounded_test(a_profiler_sees_kernels_by_name),
        backend_test(the_cpu_has_no_stream, "cpu", BACKEND_CPU),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
