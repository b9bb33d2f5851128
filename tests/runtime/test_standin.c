/* The stand-in runs right kernels right, and catches the faults that it is there to catch. */
#include "common/backends.h"
#include "common/check.h"
#include "kernels.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 1024 };

/* Runs one block over y, which starts as ones, and checks that all of it ends as `expected`. */
static jf_status run_block(jf_device *device, const char *body, double expected) {
    char source[1024];
    snprintf(
        source, sizeof source,
        "extern \"C\" __global__ void __launch_bounds__(1024) kernel(float *__restrict__ y) {\n"
        "float *s = (float *)shim_shared_memory();\nconst int t = threadIdx.x;\n%s\n}\n",
        body);
    Kernel kernel = {
        .source = source, .blocks = fixed(1), .threads = THREADS, .shared_bytes = 4 * THREADS};
    Instance *instance;
    jf_buffer *y = filled_buffer(device, THREADS, 1);
    assert_ok(single_kernel_create(&instance, device, kernel));
    assert_ok(instance_bind(instance, &y->memory));
    assert_ok(instance_run(instance, 1));
    jf_status status = check_filled(y, expected);
    instance_destroy(instance);
    jf_buffer_destroy(y);
    return status;
}

static void threads_work_together(void **state) {
    assert_ok(run_block(*state,
                        "float sum = t, all[32];\n"
                        "for (int m = 16; m; m /= 2) sum += __shfl_xor_sync(~0u, sum, m);\n"
                        "s[t] = sum;\n__syncthreads();\n"
                        "shim_warp_gather(&s[t % 32 * 32], 4, all);\n"
                        "for (float part : all) y[t] += part;\n"
                        "y[t] += __any_sync(~0u, t % 32 == 7) + sqrt(4.f) + __int_as_float(0);",
                        1 + 1023 * 512 + 1 + 2));
}

static void a_missing_barrier_gives_nan(void **state) {
    assert_fails(run_block(*state, "s[t] = 2; y[t] = s[1023 - t];", 2), JF_ERROR_NUMERIC, "nan");
}

static void divergence_is_reported(void **state) {
    assert_fails(run_block(*state, "if (t % 2) __syncthreads();\nelse __syncthreads();", 1),
                 JF_ERROR_DEVICE, "different lines");
    assert_fails(run_block(*state, "if (t % 2) __syncthreads();", 1), JF_ERROR_DEVICE,
                 "part of a warp");
    assert_fails(run_block(*state, "if (t != 40) __syncwarp();", 1), JF_ERROR_DEVICE, "deadlock");
}

static void a_bad_access_ends_the_process(void **state) {
    (void)state;
    const char *const bodies[] = {"y[t] = y[t + 1];", "s[t + 1] = 0;",
                                  "if (t == 0) *(double *)(y + 1) = 0;"};
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            signal(SIGSEGV, SIG_DFL);
            signal(SIGILL, SIG_DFL);
            close(STDERR_FILENO);
            run_block(open_backend(BACKEND_STANDIN, NULL), bodies[i], 1);
            _exit(0);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) || WEXITSTATUS(status) == 1); /* ASan exits with 1 */
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_access_ends_the_process), /* it forks, so before the driver starts */
        backend_test(threads_work_together, "the stand-in", BACKEND_STANDIN),
        backend_test(a_missing_barrier_gives_nan, "the stand-in", BACKEND_STANDIN),
        backend_test(divergence_is_reported, "the stand-in", BACKEND_STANDIN),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
