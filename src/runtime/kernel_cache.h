/* A device's loaded kernels, found by their source: in memory, else on disk, else by compiling.
 * A user's edited kernels take the place of theirs here. They stay off the disk, since they may
 * include other files. */
#ifndef JF_RUNTIME_KERNEL_CACHE_H
#define JF_RUNTIME_KERNEL_CACHE_H

#include "codegen/module.h"
#include "runtime/backend.h"
#include "runtime/disk_cache.h"
#include "runtime/edits.h"

enum { KERNEL_BUCKETS = 256, MAX_IDLE_KERNELS = 128, MAX_FORESEEN_KERNELS = 256 };

typedef struct CachedKernel CachedKernel;

/* All zeros is an empty cache with no folder. */
typedef struct {
    CachedKernel *buckets[KERNEL_BUCKETS];
    CachedKernel *idle[MAX_IDLE_KERNELS]; /* loaded but without a user, oldest first */
    int idle_count;
    DiskCache disk;
    Edits edits;
    bool warned_of_disk, warned_of_dump, edits_checked;
} KernelCache;

/* Gives the code of all the kernels or of none. Those that must be compiled are compiled side by
 * side. The device must be entered. */
jf_status kernel_cache_acquire(jf_device *device, const Kernel *kernels, int count, Code **codes);
void kernel_cache_release(jf_device *device, Code *code);

/* Starts to compile those that kernel_cache_acquire() would, and does not wait. What fails here
 * fails again there. */
void kernel_cache_foresee(jf_device *device, const Kernel *kernels, int count);

/* Leaves no compiler running. What was foreseen and is done goes to the disk. */
void kernel_cache_settle(jf_device *device);

/* Settles, and unloads every kernel that has no user. */
void kernel_cache_clear(jf_device *device);

#endif
