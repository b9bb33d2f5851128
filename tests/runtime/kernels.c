#include "kernels.h"

#include "common/check.h"
#include "support/error.h"
#include "support/integer.h"

#include <stdio.h>

enum { THREADS = 64, MAX_KERNELS = 8, MAX_COUNT = 4096, CONSTANT_OFFSET = 256 };

#define ARGUMENTS "struct Arguments { const float *x; float *y; const float *c; long long n; };\n"

static void write_axpy(char *source, size_t size, bool gpu, Axpy axpy, int factor) {
    if (gpu)
        snprintf(source, size,
                 ARGUMENTS "extern \"C\" __global__ void axpy(const Arguments %sarguments) {\n"
                           "#if defined(__CUDACC__) && __CUDA_ARCH__ >= 900\n"
                           "    asm volatile(\"griddepcontrol.launch_dependents;\");\n"
                           "    asm volatile(\"griddepcontrol.wait;\" ::: \"memory\");\n"
                           "#endif\n"
                           "    const Arguments a = %sarguments;\n"
                           "    long long i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                           "    if (i < a.n) a.y[i] += %d * a.x[i] + a.c[0];\n"
                           "}\n",
                 axpy.indirect ? "*" : "", axpy.indirect ? "*" : "", factor);
    else
        snprintf(source, size,
                 ARGUMENTS
                 "void axpy(const struct Arguments *a, long long block, void *scratch) {\n"
                 "    for (long long i = block * %d; i < (block + 1) * %d; i++)\n"
                 "        if (i < a->n) a->y[i] += %d * a->x[i] + a->c[0];\n"
                 "}\n",
                 THREADS, THREADS, factor);
}

jf_status axpy_create(Instance **instance, jf_device *device, Axpy axpy) {
    static const double half = 0.5;
    bool gpu = is_gpu(&device->target);
    Argument arguments[] = {{ARGUMENT_VARIABLE, fixed(0)},
                            {ARGUMENT_VARIABLE, fixed(1)},
                            {ARGUMENT_WORKSPACE, fixed(CONSTANT_OFFSET)},
                            {ARGUMENT_INTEGER, fixed(axpy.count)}};
    char sources[MAX_KERNELS][1024];
    Kernel kernels[MAX_KERNELS];
    int count = max_int(axpy.kernel_count, 1);
    for (int i = 0; i < count; i++) {
        write_axpy(sources[i], sizeof sources[i], gpu, axpy, axpy.factor + i);
        kernels[i] = (Kernel){.name = "axpy",
                              .source = sources[i],
                              .blocks = fixed(ceil_div(axpy.count, THREADS)),
                              .threads = gpu ? THREADS : 1,
                              .work = fixed(1000 * axpy.count),
                              .arguments = {arguments, COUNT_OF(arguments)},
                              .indirect = axpy.indirect,
                              .starts_early = axpy.starts_early};
    }
    WorkspaceConstant constant = {CONSTANT_OFFSET, {&half, 1}};
    Module module = {{kernels, count}, {&constant, 1}, fixed(CONSTANT_OFFSET + sizeof(float))};
    return instance_create(instance, device, &module, JF_F32);
}

double axpy_gain(Axpy axpy) {
    double gain = 0;
    for (int i = 0; i < max_int(axpy.kernel_count, 1); i++)
        gain += axpy.factor + i + 0.5;
    return gain;
}

static jf_status run_and_check(Instance *instance, jf_buffer *x, jf_buffer *y, double gain) {
    TRY(instance_bind(instance, (void *[]){x->memory, y->memory}));
    TRY(instance_run(instance, 1));
    return check_filled(y, gain);
}

jf_status axpy_check(jf_device *device, Axpy axpy) {
    jf_buffer *x = NULL, *y = NULL;
    Instance *instance = NULL;
    jf_status status = filled_create(&x, device, axpy.count, 1);
    if (status == JF_OK)
        status = filled_create(&y, device, axpy.count, 0);
    if (status == JF_OK)
        status = axpy_create(&instance, device, axpy);
    if (status == JF_OK)
        status = run_and_check(instance, x, y, axpy_gain(axpy));
    instance_destroy(instance);
    jf_buffer_destroy(x);
    jf_buffer_destroy(y);
    return status;
}

jf_status single_kernel_create(Instance **instance, jf_device *device, Kernel kernel) {
    kernel.name = "kernel";
    kernel.arguments.items = &(Argument){ARGUMENT_VARIABLE, fixed(0)};
    kernel.arguments.count = 1;
    return instance_create(instance, device, &(Module){.kernels = {&kernel, 1}}, JF_F32);
}

jf_status filled_create(jf_buffer **buffer, jf_device *device, int64_t count, float value) {
    float numbers[MAX_COUNT];
    for (int i = 0; i < MAX_COUNT; i++)
        numbers[i] = value;
    TRY(jf_buffer_create(buffer, device, JF_F32, 1, &count));
    return jf_buffer_write(*buffer, JF_F32, numbers, (size_t)count);
}

jf_buffer *filled_buffer(jf_device *device, int64_t count, float value) {
    jf_buffer *buffer;
    assert_ok(filled_create(&buffer, device, count, value));
    return buffer;
}

jf_status check_filled(const jf_buffer *buffer, double value) {
    float numbers[MAX_COUNT];
    TRY(jf_buffer_read(buffer, JF_F32, numbers, buffer->count));
    for (size_t i = 0; i < buffer->count; i++)
        if (numbers[i] != value)
            return FAIL(JF_ERROR_NUMERIC, "element %zu is %g, not %g", i, numbers[i], value);
    return JF_OK;
}
