#include "runtime/device.h"

#include "runtime/processors.h"
#include "support/convert.h"
#include "support/error.h"
#include "support/integer.h"
#include "support/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The N of "cuda:N", 0 for "cuda", else -1. */
static int cuda_ordinal(const char *name) {
    if (strncmp(name, "cuda:", 5) != 0)
        return strcmp(name, "cuda") == 0 ? 0 : -1;
    size_t digits = strspn(name + 5, "0123456789");
    return digits >= 1 && digits <= 4 && !name[5 + digits] ? (int)strtol(name + 5, NULL, 10) : -1;
}

static jf_status open_best(jf_device *device) {
    jf_status status = cuda_open(device, 0);
    if (status == JF_OK || status == JF_ERROR_MEMORY)
        return status;
    if (device->backend) { /* there is a GPU, so its owner will want to know */
        device_warn(device, "using the CPU: %s", jf_last_error());
        device->backend->close(device);
        device->backend = NULL;
    }
    return cpu_open(device, false);
}

static jf_status open_named(jf_device *device, const char *name) {
    if (!name || strcmp(name, "auto") == 0)
        return open_best(device);
    if (strcmp(name, "cpu") == 0 || strcmp(name, "interpreter") == 0)
        return cpu_open(device, strcmp(name, "cpu") != 0);
    if (cuda_ordinal(name) >= 0)
        return cuda_open(device, cuda_ordinal(name));
    return FAIL(JF_ERROR_ARGUMENT,
                "unknown device \"%.32s\": use auto, cpu, cuda, cuda:N or interpreter", name);
}

static jf_status start(jf_device *device, const char *name, const jf_device_options *options) {
    jf_device_options *own = &device->options;
    TRY(READ_OPTIONS(jf_device_options, own, options));
    TRY(thread_count(own->threads, &own->threads));
    TRY(disk_cache_locate(&device->kernels.disk, own));
    own->cache_dir = NULL; /* the caller's text need not outlive this call */
    return open_named(device, name);
}

#undef jf_device_open
jf_status jf_device_open(jf_device **device, const char *name, const jf_device_options *options) {
    REQUIRE(device);
    *device = calloc(1, sizeof **device);
    if (!*device)
        return FAIL_MEMORY();
    (*device)->references = 1;
    jf_status status = start(*device, name, options);
    if (status != JF_OK) {
        jf_device_close(*device);
        *device = NULL;
    }
    return status;
}

jf_device *device_retain(jf_device *device) {
    device->references++;
    return device;
}

void jf_device_close(jf_device *device) {
    if (!device || --device->references > 0)
        return;
    for (int to = 0; to < COUNT_OF(device->conversions); to++)
        for (int from = 0; from < COUNT_OF(device->conversions[to]); from++)
            instance_destroy(device->conversions[to][from]);
    kernel_cache_clear(device);
    profile_clear(&device->profile);
    if (device->backend)
        device->backend->close(device);
    free(device);
}

const char *jf_device_name(const jf_device *device) { return device ? device->name : ""; }

int64_t jf_device_counter(const jf_device *device, jf_counter counter) {
    return device && (unsigned)counter < COUNT_OF(device->counters) ? device->counters[counter] : 0;
}

jf_status device_enter(jf_device *device) {
    if (device->depth == 0) {
        if (device->backend->enter)
            TRY(device->backend->enter(device));
        fegetenv(&device->host_float_mode);
        fesetenv(FE_DFL_ENV);
    }
    device->depth++;
    return JF_OK;
}

jf_status device_leave(jf_device *device, jf_status status) {
    if (--device->depth == 0) {
        fesetenv(&device->host_float_mode);
        if (device->backend->leave)
            device->backend->leave(device);
    }
    return status;
}

void device_clean_up(jf_device *device, void (*clean)(jf_device *device, void *thing),
                     void *thing) {
    char error[ERROR_TEXT_SIZE];
    snprintf(error, sizeof error, "%s", jf_last_error());
    bool entered = device_enter(device) == JF_OK;
    clean(device, thing);
    if (entered)
        device_leave(device, JF_OK);
    jf_set_error(JF_OK, "%s", error);
}

jf_status device_check_uncaptured(const jf_device *device, const char *action) {
    return device->captured
               ? FAIL(JF_ERROR_ARGUMENT,
                      "cannot %s while the stream is being captured: set the data and "
                      "call jf_program_prepare() before the capture, and read after it",
                      action)
               : JF_OK;
}

/* Enters for something that a capture does not allow. */
static jf_status enter_uncaptured(jf_device *device, const char *action) {
    TRY(device_enter(device));
    jf_status status = device_check_uncaptured(device, action);
    return status == JF_OK ? JF_OK : device_leave(device, status);
}

jf_status jf_device_wait(jf_device *device) {
    REQUIRE(device);
    TRY(enter_uncaptured(device, "wait"));
    return device_leave(device, device->backend->wait(device));
}

jf_status device_allocate(jf_device *device, size_t bytes, void **memory) {
    *memory = NULL;
    TRY(enter_uncaptured(device, "allocate"));
    TRY(device_leave(device, device->backend->allocate(device, bytes, memory)));
    device->counters[JF_ALLOCATIONS]++;
    device->counters[JF_BYTES_HELD] += (int64_t)bytes;
    return JF_OK;
}

void device_release(jf_device *device, void *memory, size_t bytes) {
    if (!memory)
        return;
    device_clean_up(device, device->backend->release, memory);
    device->counters[JF_BYTES_HELD] -= (int64_t)bytes;
}

jf_status device_upload(jf_device *device, void *to, const void *from, size_t bytes) {
    TRY(enter_uncaptured(device, "upload"));
    return device_leave(device, device->backend->upload(device, to, from, bytes));
}

jf_status device_download(jf_device *device, void *to, const void *from, size_t bytes) {
    TRY(enter_uncaptured(device, "read a result"));
    return device_leave(device, device->backend->download(device, to, from, bytes));
}

jf_status device_copy(jf_device *device, void *to, const void *from, size_t bytes) {
    TRY(device_enter(device));
    return device_leave(device, device->backend->copy(device, to, from, bytes));
}

jf_status device_write(jf_device *device, void *to, jf_dtype to_dtype, const void *from,
                       jf_dtype from_dtype, size_t count) {
    size_t bytes = count * jf_dtype_size(to_dtype);
    if (count == 0 || to_dtype == from_dtype)
        return count ? device_upload(device, to, from, bytes) : JF_OK;
    TRY(device_enter(device));
    void *converted = malloc(bytes);
    if (converted)
        convert_elements(converted, to_dtype, from, from_dtype, count);
    jf_status status = converted ? device_upload(device, to, converted, bytes) : FAIL_MEMORY();
    free(converted);
    return device_leave(device, status);
}

void device_warn(const jf_device *device, const char *format, ...) {
    if (!device->options.log)
        return;
    char message[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    device->options.log(device->options.log_user, message);
}
