#include "runtime/device.h"

#include "support/convert.h"
#include "support/error.h"
#include "support/integer.h"

#include <stdio.h>
#include <stdlib.h>

jf_device *device_retain(jf_device *device) {
    device->references++;
    return device;
}

const char *jf_device_name(const jf_device *device) { return device ? device->name : ""; }

const char *jf_device_transport(const jf_device *device) {
    return !device || !device->options.ranks ? "" : device->nccl ? "NCCL" : "MPI";
}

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

void device_drop_check(jf_device *device, const PendingCheck *check) {
    PendingCheck **link = &device->pending_checks;
    while (*link && *link != check)
        link = &(*link)->next;
    if (*link)
        *link = check->next;
}

void device_defer_check(jf_device *device, PendingCheck *check) {
    device_drop_check(device, check);
    check->next = device->pending_checks;
    device->pending_checks = check;
}

/* They download too, so none is pending while one runs. */
static jf_status run_pending_checks(jf_device *device, jf_status status) {
    PendingCheck *left = device->pending_checks;
    device->pending_checks = NULL;
    for (; left && status == JF_OK; left = left->next)
        status = left->run(left);
    device->pending_checks = left;
    return status;
}

jf_status jf_device_wait(jf_device *device) {
    REQUIRE(device);
    TRY(enter_uncaptured(device, "wait"));
    return device_leave(device, run_pending_checks(device, device->backend->wait(device)));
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
    return device_leave(
        device, run_pending_checks(device, device->backend->download(device, to, from, bytes)));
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
