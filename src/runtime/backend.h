/* What each kind of device must be able to do. */
#ifndef JF_RUNTIME_BACKEND_H
#define JF_RUNTIME_BACKEND_H

#include "runtime/files.h"
#include "support/hash.h"

#include <jetfuse/device.h>

/* A kernel that is loaded on a device. */
typedef struct {
    const char *name;
    Hash128 key; /* of all that the compiler saw */
    void *library, *entry;
    int registers, local_bytes, static_shared_bytes;
    int shared_allowed; /* the most dynamic shared memory that has been asked for */
} Code;

typedef struct {
    Code *code;
    int64_t blocks, work;
    int threads, shared_bytes;
    bool starts_early;
    void *arguments; /* in host memory: the kernel's one parameter */
} Launch;

typedef struct {
    const Launch *launches;
    int count;
} Sequence;

/* All but compile() and close() are called between device_enter() and device_leave(). Those marked
 * optional may be NULL. */
typedef struct {
    jf_status (*enter)(jf_device *device); /* optional, with leave() */
    void (*leave)(jf_device *device);
    void (*close)(jf_device *device); /* also after an open that failed half way */

    jf_status (*allocate)(jf_device *device, size_t bytes, void **memory); /* zeroed */
    void (*release)(jf_device *device, void *memory);
    jf_status (*upload)(jf_device *device, void *to, const void *from, size_t bytes);
    jf_status (*download)(jf_device *device, void *to, const void *from, size_t bytes);
    jf_status (*copy)(jf_device *device, void *to, const void *from, size_t bytes);
    jf_status (*clear)(jf_device *device, void *memory, size_t bytes);
    jf_status (*wait)(jf_device *device);

    const char *source_suffix;
    /* A hash of all but the source that decides what compile() makes. */
    jf_status (*identify_compiler)(jf_device *device, Hash128 *identity);
    jf_status (*load_compiler)(jf_device *device); /* optional; it precedes compile() */
    /* Called on several threads at once. */
    jf_status (*compile)(const jf_device *device, const char *name, const char *source,
                         Bytes *binary);
    jf_status (*load)(jf_device *device, Code *code, Bytes binary);
    void (*unload)(jf_device *device, Code *code);

    /* Gets all that a launch needs, so that launching cannot run out of anything. */
    jf_status (*provide)(jf_device *device, const Launch *launch);
    jf_status (*launch)(jf_device *device, const Launch *launch);
    jf_status (*time)(jf_device *device, const Launch *launch, double *seconds);

    /* Optional: runs of a sequence, with its arguments as they are now, as one submission. */
    jf_status (*record)(jf_device *device, Sequence sequence, int runs, void **recording);
    jf_status (*replay)(jf_device *device, void *recording);
    void (*forget)(jf_device *device, void *recording);
} Backend;

/* Each sets the device's name, back end, state and target. One that fails leaves the back end NULL
 * if there is no such hardware; otherwise it must be closed. */
jf_status cpu_open(jf_device *device, bool interprets);
jf_status cuda_open(jf_device *device, int ordinal);

/* As an ordinal: the first GPU, or with ranks the one for this rank. */
enum { OWN_GPU = -2 };

#endif
