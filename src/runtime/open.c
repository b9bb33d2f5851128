/* Opening and closing a device: the one place that knows every back end and all that it holds. */
#include "runtime/device.h"

#include "runtime/cuda/nccl.h"
#include "runtime/processors.h"
#include "runtime/ranks/ranks.h"
#include "support/error.h"
#include "support/integer.h"
#include "support/options.h"

#include <stdlib.h>
#include <string.h>

/* The N of "cuda:N", OWN_GPU for "cuda", else -1. */
static int cuda_ordinal(const char *name) {
    if (strncmp(name, "cuda:", 5) != 0)
        return strcmp(name, "cuda") == 0 ? OWN_GPU : -1;
    size_t digits = strspn(name + 5, "0123456789");
    return digits >= 1 && digits <= 4 && !name[5 + digits] ? (int)strtol(name + 5, NULL, 10) : -1;
}

static jf_status open_best(jf_device *device) {
    jf_status status = cuda_open(device, OWN_GPU);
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
    if (cuda_ordinal(name) != -1)
        return cuda_open(device, cuda_ordinal(name));
    return FAIL(JF_ERROR_ARGUMENT,
                "unknown device \"%.32s\": use auto, cpu, cuda, cuda:N or interpreter", name);
}

static jf_status start(jf_device *device, const char *name) {
    jf_device_options *own = &device->options;
    TRY(thread_count(own->threads, own->ranks ? own->ranks->neighbours : 1, &own->threads));
    TRY(disk_cache_locate(&device->kernels.disk, own));
    const char *kernels = own->kernels;
    own->cache_dir = own->kernels = NULL; /* the caller's texts need not outlive this call */
    TRY(open_named(device, name));
    if (kernels && device->interprets)
        return FAIL(JF_ERROR_ARGUMENT,
                    "the interpreter runs no kernels, so it cannot run those of %s", kernels);
    jf_status status =
        kernels ? edits_read(&device->kernels.edits, kernels, device->backend->source_suffix)
                : JF_OK;
    if (status != JF_OK)
        edits_free(&device->kernels.edits);
    return status;
}

#undef jf_device_open
jf_status jf_device_open(jf_device **device, const char *name, const jf_device_options *options) {
    REQUIRE(device);
    *device = NULL;
    jf_device_options own;
    TRY(READ_OPTIONS(jf_device_options, &own, options));
    *device = calloc(1, sizeof **device);
    if (!*device)
        return ranks_conclude(own.ranks, FAIL_MEMORY());
    (*device)->references = 1;
    (*device)->options = own;
    ranks_retain(own.ranks);
    jf_status status = start(*device, name);
    if (status == JF_OK && own.ranks)
        status = nccl_connect(*device);
    status = ranks_conclude(own.ranks, status);
    if (status != JF_OK) {
        jf_device_close(*device);
        *device = NULL;
    }
    return status;
}

void jf_device_close(jf_device *device) {
    if (!device || --device->references > 0)
        return;
    for (int to = 0; to < COUNT_OF(device->conversions); to++)
        for (int from = 0; from < COUNT_OF(device->conversions[to]); from++)
            instance_destroy(device->conversions[to][from]);
    kernel_cache_clear(device);
    if (!device->kernels.edits_checked && edits_check(&device->kernels.edits) != JF_OK)
        device_warn(device, "%s", jf_last_error());
    edits_free(&device->kernels.edits);
    profile_clear(&device->profile);
    nccl_disconnect(device);
    if (device->backend)
        device->backend->close(device);
    ranks_release(device->options.ranks);
    free(device);
}

jf_status jf_device_check_kernels(jf_device *device) {
    REQUIRE(device);
    device->kernels.edits_checked = true;
    return edits_check(&device->kernels.edits);
}
