#include "runtime/stopwatch.h"

#include "runtime/threads.h"
#include "support/error.h"

#include <math.h>
#include <stdlib.h>

enum { ROUNDS = 4, MOST_RUNS = 256 };

static const double round_seconds = 3e-3;

static size_t bytes_of(const Stopwatch *watch, int variable) {
    return buffer_bytes(store_buffer(watch->store, variable));
}

jf_status stopwatch_open(Stopwatch *watch, const Store *store, const Request *request,
                         void *const *addresses) {
    const Function *function = request->function;
    *watch = (Stopwatch){store, function, request->lengths, addresses,
                         calloc((size_t)store->graph->variables.count, sizeof(void *))};
    if (!watch->addresses)
        return FAIL_MEMORY();
    FOR_EACH (read, function->reads)
        watch->addresses[*read] = addresses[*read];
    FOR_EACH (assignment, function->assignments)
        watch->addresses[assignment->variable] = NULL;
    FOR_EACH (assignment, function->assignments)
        TRY(device_allocate(store->device, bytes_of(watch, assignment->variable),
                            &watch->addresses[assignment->variable]));
    return JF_OK;
}

void stopwatch_close(Stopwatch *watch) {
    if (!watch->addresses)
        return;
    FOR_EACH (assignment, watch->function->assignments)
        device_release(watch->store->device, watch->addresses[assignment->variable],
                       bytes_of(watch, assignment->variable));
    free((void *)watch->addresses);
}

static jf_status time_runs(jf_device *device, Instance *instance, int runs, double *each) {
    TRY(device->backend->wait(device));
    double start = seconds_now();
    TRY(instance_run(instance, runs));
    TRY(device->backend->wait(device));
    *each = (seconds_now() - start) / runs;
    return JF_OK;
}

static jf_status time_instance(const Stopwatch *watch, Instance *instance, double *seconds) {
    jf_device *device = watch->store->device;
    FOR_EACH (assignment, watch->function->assignments)
        TRY(device_copy(device, watch->addresses[assignment->variable],
                        watch->originals[assignment->variable],
                        bytes_of(watch, assignment->variable)));
    TRY(instance_resize(instance, watch->store->graph, watch->lengths));
    TRY(instance_bind(instance, watch->addresses));
    TRY(time_runs(device, instance, 1, seconds)); /* only to warm up */
    TRY(time_runs(device, instance, 1, seconds));
    int runs = (int)fmin(MOST_RUNS, round_seconds / *seconds);
    for (int round = 0; runs && round < ROUNDS; round++) {
        double each;
        TRY(time_runs(device, instance, runs, &each));
        *seconds = fmin(*seconds, each);
    }
    return JF_OK;
}

jf_status stopwatch_time(const Stopwatch *watch, const Module *module, double *seconds) {
    jf_device *device = watch->store->device;
    Instance *instance;
    TRY(instance_create(&instance, device, module, watch->store->dtype));
    bool profiles = device->profile.on;
    device->profile.on = false;
    jf_status status = time_instance(watch, instance, seconds);
    device->profile.on = profiles;
    instance_destroy(instance);
    return status;
}
