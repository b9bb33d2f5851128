/* Generated CUDA through NVIDIA's real compilers, which need no GPU. */
#include "fuse/spy.h"
#include "runtime/cpu/process.h"
#include "runtime/cuda/nvrtc.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORKLOAD(name) "bench/workloads/" name ".jf"

/* A thread has 1020 bytes of registers. */
enum { HEAVY_SPILL_BYTES = 512, NVCC_SECONDS = 300 };

static const char sample[] =
    "input x[N, 2]\ninput data[50, 3]\ninput m[2, 40, 40]\ndraw picked[N, 3] = batch(data)\n"
    "u = mlp([5, 16, 16, 3], tanh)\nv = u(concat([sin(x), picked]))\n"
    "slope = grad(sum(d(v, x[:, 0:1])**2), u_W1)\n"
    "top = max(v / sum(v, axis=1, keepdims=True), axis=0)\n"
    "low = min(cos(m @ m), axis=1)\n"
    "f = erf(x) + erfc(x) + exp(x) + expm1(x) + log(x) + log1p(x) + tan(x) + arctan(x) + sinh(x)\n"
    "g = cosh(x) + sigmoid(x) + softplus(x) + relu(x) + sqrt(x) + floor(x) + ceil(x) + sign(x)\n"
    "functions = where(f < g, arctan2(f, g), minimum(abs(f)**g, maximum(f, g))).T\n"
    "input z[100000, 12]\nparam w[12, 12] = 1\nevaluated = tanh(z @ w)\n"
    "output slope, top, low, functions, evaluated\n";

static const char inference[] =
    "input x[N, 24]\nu = mlp([24, 40, 2], tanh)\ny = sin(u(x))\noutput y";

static const char layers[] =
    "input x[N, 2]\nu = mlp([2, 64, 80, 1], tanh)\nminimize mean(d(u(x), x[:, :1])**2)\n";

#define BY_LAYER(sm)                                                                           \
    (Subject) {                                                                                \
        layers, .rows = 5000, .arch = (sm), .options.schedule = "tile: strategy=layer rows=16" \
    }

/* The most bytes that any function spills, from the report of ptxas. */
static long most_spilled(const char *log) {
    long most = -1;
    for (const char *at = log; (at = strstr(at, "stack frame, ")); at++)
        most = max64(most, strtol(at + strlen("stack frame, "), NULL, 10));
    assert_true(most >= 0);
    return most;
}

/* Compiles to machine code, and returns the bytes spilled. */
static long compile(const char *source, const char *arch) {
    static Nvrtc nvrtc;
    if (!nvrtc.loaded && nvrtc_find(&nvrtc, 0) != JF_OK)
        skip();
    assert_ok(nvrtc_load(&nvrtc));
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s%s", arch,
             strcmp(arch, "sm_90") == 0 ? "a" : "");
    const char *options[] = {architecture, "--std=c++17", "--ptxas-options=-v", "--no-cache"};
    bool has_cache = 100 * nvrtc.major + nvrtc.minor >= 1209; /* whose hits give no report */
    nvrtcProgram program;
    size_t size;
    assert_int_equal(nvrtc.nvrtcCreateProgram(&program, source, "kernels.cu", 0, NULL, NULL), 0);
    nvrtcResult result = nvrtc.nvrtcCompileProgram(program, 3 + has_cache, options);
    assert_int_equal(nvrtc.nvrtcGetProgramLogSize(program, &size), 0);
    char *log = calloc(size + 1, 1);
    nvrtc.nvrtcGetProgramLog(program, log);
    nvrtc.nvrtcDestroyProgram(&program);
    if (result != NVRTC_SUCCESS)
        fail_msg("for %s: %s", arch, log);
    if (strstr(log, "GMMA") || strstr(log, "wgmma")) /* ptxas could not let them run back to back */
        fail_msg("%s", log);
    long spilled = most_spilled(log);
    free(log);
    return spilled;
}

static long compile_subject(Subject subject) {
    char *source = subject_dump(subject, JF_DUMP_CUDA);
    long spilled = compile(source, subject.arch);
    jf_free(source);
    return spilled;
}

/* Whether a source has any function of a file of device code. */
static bool reaches(const char *source, const char *file) {
    for (const char *line = file; (line = strstr(line, "INLINE ")); line++)
        if (memmem(source, strlen(source), line, strcspn(line, "\n")))
            return true;
    return false;
}

/* Those of the other types and precisions are reached by the further cases below. */
static void the_sample_uses_every_file(void **state) {
    (void)state;
    char *source = subject_dump((Subject){sample, .rows = 5000}, JF_DUMP_CUDA);
    char *halves = subject_dump(BY_LAYER("sm_90"), JF_DUMP_CUDA);
    glob_t found;
    assert_int_equal(glob(SOURCE_DIR "/src/codegen/cuda/device/*.cuh", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Bytes file;
        assert_true(read_file(found.gl_pathv[i], &file));
        if (!strstr(found.gl_pathv[i], "_functions") && !reaches(source, file.data) &&
            !reaches(halves, file.data))
            fail_msg("the sample does not reach %s", found.gl_pathv[i]);
        free(file.data);
    }
    globfree(&found);
    jf_free(halves);
    jf_free(source);
}

static void device_code_compiles(void **state) {
    const char *arch = *state;
    compile_subject((Subject){sample, .rows = 5000, .arch = arch});
    const char *in_f64 = strcmp(arch, "sm_90") == 0 ? sample : inference;
    compile_subject((Subject){in_f64, .rows = 5000, .arch = arch, .options.dtype = JF_F64});
    for (jf_precision p = JF_PRECISION_TF32; p <= JF_PRECISION_F16; p++)
        compile_subject((Subject){inference, .rows = 100000, .arch = arch, .options.precision = p});
}

static void halves_compile(void **state) {
    assert_in_range(compile_subject(BY_LAYER(*state)), 0, HEAVY_SPILL_BYTES);
}

/* The product stands for allen_cahn, which is some fifty of them there and slow to compile. */
static void workloads_fit_a_laptops_registers(void **state) {
    (void)state;
    static const Subject subjects[] = {{NULL, WORKLOAD("forward"), 1 << 20, "sm_86"},
                                       {NULL, WORKLOAD("helmholtz"), 100000, "sm_86"},
                                       {NULL, WORKLOAD("burgers"), 8192, "sm_86"},
                                       {NULL, WORKLOAD("mre3d"), 16384, "sm_86"},
                                       {NULL, "bench/networks/product.jf", 4096, "sm_86"}};
    long most = 0;
    for (int i = 0; i < COUNT_OF(subjects); i++) {
        long spilled = compile_subject(subjects[i]);
        print_message("%s spills %ld bytes\n", subjects[i].file, spilled);
        most = max64(most, spilled);
    }
    assert_in_range(most, 0, HEAVY_SPILL_BYTES);
}

static void check_nvcc(Subject subject) {
    char path[] = "/tmp/jetfuse_dump_XXXXXX.cu", *source = subject_dump(subject, JF_DUMP_CUDA);
    close(mkstemps(path, strlen(".cu")));
    assert_true(write_file(path, source, strlen(source)));
    jf_free(source);
    const char *command[] = {NVCC,   "-arch", subject.arch, "-Werror", "all-warnings",
                             "-ptx", "-o",    "/dev/null",  path,      NULL};
    Outcome outcome;
    assert_ok(process_run(command, NVCC_SECONDS, &outcome));
    unlink(path);
    if (outcome.failed)
        fail_msg("%s", outcome.output);
}

/* Unlike NVRTC, nvcc brings the host's headers and all their names. From PTX on they are one. */
static void dumps_compile_with_nvcc_without_warnings(void **state) {
    (void)state;
    if (access(NVCC, X_OK) != 0)
        skip();
    check_nvcc((Subject){NULL, WORKLOAD("helmholtz"), 200, "sm_90"});
    check_nvcc(BY_LAYER("sm_90"));
    check_nvcc((Subject){sample, .rows = 64, .arch = "sm_86"});
    check_nvcc((Subject){inference, .rows = 100000, .arch = "sm_90",
                         .options.precision = JF_PRECISION_F16});
    check_nvcc((Subject){inference, .rows = 100, .arch = "sm_75", .options.dtype = JF_F64});
}

#define arch_test(test, arch) \
    { #test " for " arch, test, NULL, NULL, arch }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_sample_uses_every_file),
                                       arch_test(device_code_compiles, "sm_75"),
                                       arch_test(device_code_compiles, "sm_86"),
                                       arch_test(device_code_compiles, "sm_90"),
                                       arch_test(halves_compile, "sm_86"),
                                       arch_test(halves_compile, "sm_90"),
                                       cmocka_unit_test(workloads_fit_a_laptops_registers),
                                       cmocka_unit_test(dumps_compile_with_nvcc_without_warnings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
