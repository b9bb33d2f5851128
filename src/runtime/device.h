/* A device and its buffers, as the rest of the library sees them. */
#ifndef JF_RUNTIME_DEVICE_H
#define JF_RUNTIME_DEVICE_H

#include "fuse/target.h"
#include "runtime/backend.h"
#include "runtime/compile.h"
#include "runtime/instance.h"
#include "runtime/kernel_cache.h"
#include "runtime/profile.h"

#include <fenv.h>
#include <jetfuse/buffer.h>

/* Something that kernels may have found wrong, to be reported when the host next waits for them. */
typedef struct PendingCheck {
    jf_status (*run)(struct PendingCheck *self);
    struct PendingCheck *next;
} PendingCheck;

typedef struct Nccl Nccl;

struct jf_device {
    int references;
    char name[16];
    int ordinal; /* of a GPU */
    Target target;
    jf_device_options options;
    int64_t counters[JF_BYTES_SUMMED + 1];
    Nccl *nccl; /* NULL unless sums over the ranks go through it */

    const Backend *backend;
    void *state;     /* the back end's */
    bool interprets; /* it compiles no more kernels */
    bool warned_of_interpreter;

    int depth; /* of device_enter() */
    fenv_t host_float_mode;
    bool captured; /* while entered: the host is capturing the stream */

    KernelCache kernels;
    CompileQueue compiles;
    Instance *conversions[JF_F16][JF_F16]; /* see convert.c */
    Profile profile;
    PendingCheck *pending_checks;
};

struct jf_buffer {
    int references;
    jf_device *device;
    jf_dtype dtype;
    int rank;
    int64_t shape[JF_MAX_RANK];
    size_t count;
    void *memory;
    bool owns_memory, read_only;
    bool
        is_share; /* it has the shape of all ranks' rows, but `count` and `memory` are this one's */
    size_t first; /* of a share: the elements that earlier ranks have */
    jf_buffer *block; /* if the memory lies in that buffer's, which it retains */
    void *lender;     /* the DLPack tensor whose memory this is */
    void (*release_lender)(void *lender);
};

jf_device *device_retain(jf_device *device);
jf_buffer *buffer_retain(jf_buffer *buffer);

/* A buffer without memory. */
jf_status buffer_describe(jf_buffer **buffer, jf_device *device, jf_dtype dtype, int rank,
                          const int64_t *shape);

/* Gives such a buffer the memory of `block` from an element on. */
void buffer_lay_on(jf_buffer *buffer, jf_buffer *block, size_t first);

/* Queues the writing of zeros. */
jf_status buffer_clear(jf_buffer *buffer);

/* The elements of its shape, even if it is a share. */
size_t buffer_whole_count(const jf_buffer *buffer);

/* As jf_buffer_write() of all those, of which a share takes its own. */
jf_status buffer_write_whole(jf_buffer *buffer, jf_dtype dtype, const void *data, size_t count);

/* Fails, naming `what` would be written, if the buffer is read-only. NULL passes. */
jf_status buffer_check_writable(const jf_buffer *buffer, const char *what);

static inline size_t buffer_bytes(const jf_buffer *buffer) {
    return buffer->count * jf_dtype_size(buffer->dtype);
}

static inline bool buffers_overlap(const jf_buffer *a, const jf_buffer *b) {
    uintptr_t at_a = (uintptr_t)a->memory, at_b = (uintptr_t)b->memory;
    return a->count && b->count && at_a < at_b + buffer_bytes(b) && at_b < at_a + buffer_bytes(a);
}

/* Between these the thread has the default floating-point mode, and a GPU's context is current.
 * They nest. device_leave() returns `status`, so that it can wrap a call. */
jf_status device_enter(jf_device *device);
jf_status device_leave(jf_device *device, jf_status status);

/* Enters for a clean-up, which must go ahead whatever the driver says, and keeps the error text. */
void device_clean_up(jf_device *device, void (*clean)(jf_device *device, void *thing), void *thing);

/* Fails if the host is capturing the stream, with which `action` would interfere. */
jf_status device_check_uncaptured(const jf_device *device, const char *action);

/* These enter the device themselves. Memory starts as zeros, and is counted. */
jf_status device_allocate(jf_device *device, size_t bytes, void **memory);
void device_release(jf_device *device, void *memory, size_t bytes);
jf_status device_upload(jf_device *device, void *to, const void *from, size_t bytes);
jf_status device_download(jf_device *device, void *to, const void *from, size_t bytes);
jf_status device_copy(jf_device *device, void *to, const void *from, size_t bytes);

/* Uploads host elements of another type. */
jf_status device_write(jf_device *device, void *to, jf_dtype to_dtype, const void *from,
                       jf_dtype from_dtype, size_t count);

/* Converts between buffers of one device and different types, without waiting (convert.c). */
jf_status device_convert(jf_buffer *to, const jf_buffer *from);
void device_foresee_conversion(jf_device *device, jf_dtype to, jf_dtype from);

/* A check is pending once at most. */
void device_defer_check(jf_device *device, PendingCheck *check);
void device_drop_check(jf_device *device, const PendingCheck *check);

void device_warn(const jf_device *device, const char *format, ...) JF_PRINTF(2);

#endif
