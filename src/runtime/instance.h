/* An instance: a module made ready on a device, with its kernels loaded and its workspace. */
#ifndef JF_RUNTIME_INSTANCE_H
#define JF_RUNTIME_INSTANCE_H

#include "codegen/module.h"

#include <jetfuse/device.h>

typedef struct Instance Instance;

/* The device must outlive it, and the module need not. `dtype` is that of the constants. */
jf_status instance_create(Instance **instance, jf_device *device, const Module *module,
                          jf_dtype dtype);
void instance_destroy(Instance *instance);

/* Sets the lengths, which must be of the module's class. A module with formulas needs that before
 * its first run. The workspace only ever grows. */
jf_status instance_resize(Instance *instance, const Graph *g, Lengths lengths);

/* Whether some kernel's arguments lie in device memory. */
bool instance_is_indirect(const Instance *instance);

/* Gives the address of each variable. Free for those that are as they were. */
jf_status instance_bind(Instance *instance, void *const *addresses);

/* Queues `repeats` runs. */
jf_status instance_run(Instance *instance, int64_t repeats);

#endif
