/* Opening a GPU: each thing that can be missing has a message of its own. */
#include "common/check.h"
#include "kernels.h"
#include "runtime/cuda/nvrtc.h"
#include "surroundings.h"

#include <string.h>

static void choose_standin(void) {
    set_variable("JETFUSE_CUDA_DRIVER", STANDIN_LIBRARY);
    set_variable("JETFUSE_NVRTC", STANDIN_LIBRARY);
}

/* "cuda" fails and the report says why. "auto" takes the CPU, and warns if there is a GPU. */
static void assert_unusable(const char *cause, bool warns) {
    jf_device *device;
    jf_device_options options = surrounded_options((jf_device_options){0});
    assert_fails(jf_device_open(&device, "cuda", &options), JF_ERROR_UNAVAILABLE, cause);
    assert_null(device);
    char *info;
    assert_ok(jf_info(&options, &info));
    assert_non_null(strstr(info, cause));
    jf_free(info);
    assert_ok(jf_device_open(&device, "auto", &options));
    assert_string_equal(jf_device_name(device), "cpu");
    jf_device_close(device);
    if (warns)
        assert_one_warning(cause);
    else
        assert_int_equal(warning_count(), 0);
}

static void without_a_driver(void **state) {
    (void)state;
    set_variable("JETFUSE_CUDA_DRIVER", inside("libcuda.so.1"));
    assert_unusable("no NVIDIA driver was found", false);
    set_variable("JETFUSE_CUDA_DRIVER", "libm.so.6");
    assert_unusable("is no NVIDIA driver", false);
}

static void with_a_driver_that_cannot_start(void **state) {
    (void)state;
    choose_standin();
    set_variable("STANDIN_INIT_ERROR", "34");
    assert_unusable("toolkit's stub", false);
    set_variable("STANDIN_INIT_ERROR", "100");
    assert_unusable("sees no GPU", false);
    set_variable("STANDIN_INIT_ERROR", "803");
    assert_unusable("restart the machine", true);
}

static void error_3_has_two_causes(void **state) {
    (void)state;
    choose_standin();
    set_variable("STANDIN_INIT_ERROR", "3");
    jf_device *device;
    const char *const parts[] = {"error 3", "kernel module", "forked"};
    for (int i = 0; i < 3; i++)
        assert_fails(jf_device_open(&device, "cuda", NULL), JF_ERROR_DEVICE, parts[i]);
}

static void with_an_old_driver_or_gpu(void **state) {
    (void)state;
    choose_standin();
    set_variable("STANDIN_SM", "70");
    assert_unusable("the GPU is too old", true);
    set_variable("STANDIN_DRIVER_VERSION", "11080");
    assert_unusable("too old: it is for CUDA 11.8", true);
}

static void put_nvrtc(const char *folder, int major) {
    Path path;
    assert_true(make_folders(inside(folder), 0700));
    assert_true(path_format(&path, "%s/libnvrtc.so.%d", inside(folder), major));
    assert_true(write_file(path.chars, path.chars, strlen(path.chars)));
}

static void without_a_fitting_nvrtc(void **state) {
    (void)state;
    choose_standin();
    set_variable("JETFUSE_NVRTC", inside("lib"));
    assert_unusable("NVRTC was not found", true);
    put_nvrtc("lib", 13);
    set_variable("STANDIN_DRIVER_VERSION", "12040");
    assert_unusable("driver 580", true);
}

static void nvrtc_is_found_in_conda_and_wheels(void **state) {
    (void)state;
    const char *const places[][3] = {
        {"VIRTUAL_ENV", "venv", "venv/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"},
        {"CONDA_PREFIX", "conda", "conda/lib"},
        {"JETFUSE_NVRTC", "chosen", "chosen"}};
    set_variable("JETFUSE_NVRTC", NULL);
    set_variable("CONDA_PREFIX", NULL);
    set_variable("LD_LIBRARY_PATH", NULL);
    Hash128 previous = {0};
    for (int i = 0; i < 3; i++) {
        put_nvrtc(places[i][2], 12);
        put_nvrtc(places[i][2], 13);
        set_variable(places[i][0], inside(places[i][1]));
        Nvrtc nvrtc;
        Path expected;
        assert_ok(nvrtc_find(&nvrtc, 12080));
        path_format(&expected, "%s/libnvrtc.so.12", inside(places[i][2]));
        assert_string_equal(nvrtc.path.chars, expected.chars);
        assert_memory_not_equal(&nvrtc.identity, &previous, sizeof previous);
        previous = nvrtc.identity;
        assert_fails(nvrtc_load(&nvrtc), JF_ERROR_UNAVAILABLE, "cannot be loaded");
    }
}

static void with_wrong_names_and_options(void **state) {
    (void)state;
    choose_standin();
    jf_device *device;
    const char *const names[] = {"", "gpu", "cuda:", "cuda:-1", "cuda:0x", "cuda:99999999999"};
    for (int i = 0; i < 6; i++)
        assert_fails(jf_device_open(&device, names[i], NULL), JF_ERROR_ARGUMENT, "unknown device");
    assert_fails(jf_device_open(&device, "cuda:1", NULL), JF_ERROR_UNAVAILABLE, "sees 1 GPU");
    assert_fails(jf_device_open(&device, "cpu", &(jf_device_options){.threads = -1}),
                 JF_ERROR_ARGUMENT, "threads");
    assert_fails(jf_device_open(NULL, "cpu", NULL), JF_ERROR_ARGUMENT, "NULL");
    assert_ok(jf_device_open(&device, NULL, NULL));
    assert_string_equal(jf_device_name(device), "cuda:0");
    jf_device_close(device);
}

static void exhausted_memory_leaves_the_device_usable(void **state) {
    jf_buffer *buffer;
    assert_fails(jf_buffer_create(&buffer, *state, JF_F64, 1, &(int64_t){JF_MAX_ELEMENTS}),
                 JF_ERROR_MEMORY, "out of GPU memory: 8388608 MiB are needed");
    assert_ok(axpy_check(*state, (Axpy){.count = 1}));
}

static void use_after_fork(void *device) {
    jf_device *another;
    assert_fails(jf_device_wait(device), JF_ERROR_DEVICE, "forked");
    use_standin(!has_real_gpu());
    assert_fails(jf_device_open(&another, "cuda", NULL), JF_ERROR_DEVICE, "forked");
    jf_device_close(device);
}

static void a_forked_child_is_told_why(void **state) {
    assert_child_succeeds(start_child(use_after_fork, *state));
    assert_ok(axpy_check(*state, (Axpy){.count = 1}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        surrounded_test(nvrtc_is_found_in_conda_and_wheels), /* before any is loaded */
        backend_test(exhausted_memory_leaves_the_device_usable, "cuda", BACKEND_GPU),
        backend_test(a_forked_child_is_told_why, "cuda", BACKEND_GPU),
        surrounded_test(without_a_driver),
        surrounded_test(with_a_driver_that_cannot_start),
        surrounded_test(error_3_has_two_causes),
        surrounded_test(with_an_old_driver_or_gpu),
        surrounded_test(without_a_fitting_nvrtc),
        surrounded_test(with_wrong_names_and_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
