/* The back end whose memory is the host's. Its work is done when a call returns. */
#include "runtime/device.h"

#include "runtime/cpu/compiler.h"
#include "runtime/cpu/library.h"
#include "runtime/cpu/pool.h"
#include "runtime/threads.h"
#include "support/error.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

typedef struct {
    Pool *pool;
    bool has_compiler;
    Compiler compiler;
} Cpu;

static Cpu *cpu_of(const jf_device *device) { return device->state; }

static void close_cpu(jf_device *device) {
    pool_destroy(cpu_of(device)->pool);
    free(device->state);
}

static jf_status allocate(jf_device *device, size_t bytes, void **memory) {
    (void)device;
    bool large = bytes >= 2 * (size_t)HUGE_PAGE;
    if (posix_memalign(memory, large ? HUGE_PAGE : WORKSPACE_ALIGNMENT, bytes ? bytes : 1) != 0) {
        *memory = NULL;
        return FAIL(JF_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes", bytes);
    }
    if (large) /* fewer page faults now, and fewer address translations in every run */
        madvise(*memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    memset(*memory, 0, bytes);
    return JF_OK;
}

static void release(jf_device *device, void *memory) {
    (void)device;
    free(memory);
}

static jf_status copy(jf_device *device, void *to, const void *from, size_t bytes) {
    (void)device;
    memmove(to, from, bytes);
    return JF_OK;
}

static jf_status clear(jf_device *device, void *memory, size_t bytes) {
    (void)device;
    memset(memory, 0, bytes);
    return JF_OK;
}

static jf_status wait(jf_device *device) {
    (void)device;
    return JF_OK;
}

static jf_status identify_compiler(jf_device *device, Hash128 *identity) {
    Cpu *cpu = cpu_of(device);
    if (!cpu->has_compiler)
        TRY(compiler_find(&cpu->compiler));
    cpu->has_compiler = true;
    *identity = cpu->compiler.identity;
    return JF_OK;
}

static jf_status compile(const jf_device *device, const char *name, const char *source,
                         Bytes *binary) {
    return compiler_run(&cpu_of(device)->compiler, name, source, binary);
}

static jf_status load(jf_device *device, Code *code, Bytes binary) {
    (void)device;
    return library_load(code, binary);
}

static void unload(jf_device *device, Code *code) {
    (void)device;
    dlclose(code->library);
}

static jf_status provide(jf_device *device, const Launch *launch) {
    return pool_provide(cpu_of(device)->pool, launch);
}

static jf_status run(jf_device *device, const Launch *launch) {
    pool_run(cpu_of(device)->pool, launch);
    return JF_OK;
}

static jf_status run_timed(jf_device *device, const Launch *launch, double *seconds) {
    double start = seconds_now();
    pool_run(cpu_of(device)->pool, launch);
    *seconds = seconds_now() - start;
    return JF_OK;
}

static const Backend cpu_backend = {.close = close_cpu,
                                    .allocate = allocate,
                                    .release = release,
                                    .upload = copy,
                                    .download = copy,
                                    .copy = copy,
                                    .clear = clear,
                                    .wait = wait,
                                    .source_suffix = ".c",
                                    .identify_compiler = identify_compiler,
                                    .compile = compile,
                                    .load = load,
                                    .unload = unload,
                                    .provide = provide,
                                    .launch = run,
                                    .time = run_timed};

jf_status cpu_open(jf_device *device, bool interprets) {
    Cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return FAIL_MEMORY();
    device->backend = &cpu_backend;
    device->state = cpu;
    device->interprets = interprets;
    snprintf(device->name, sizeof device->name, "%s", interprets ? "interpreter" : "cpu");
    TRY(target_named(&device->target, "cpu"));
    return pool_create(&cpu->pool, device->options.threads);
}
