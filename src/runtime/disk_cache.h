/* Compiled kernels in a folder that any number of processes may share, without locks.
 *
 * An entry is one file named after its key. It repeats the key, holds a checksum, and appears by a
 * rename, so a reader gets all of the right entry or none. */
#ifndef JF_RUNTIME_DISK_CACHE_H
#define JF_RUNTIME_DISK_CACHE_H

#include "runtime/files.h"

#include <jetfuse/device.h>

typedef struct {
    Path folder; /* empty if there is none */
    bool unwanted;
    int64_t limit;
    int64_t allowance; /* bytes that may be written before the folder is measured again */
} DiskCache;

typedef struct {
    int64_t entries, bytes;
} DiskUsage;

/* Touches no file. */
jf_status disk_cache_locate(DiskCache *cache, const jf_device_options *options);

/* False for an entry that is absent, damaged or not to be trusted. */
bool disk_cache_read(const DiskCache *cache, Hash128 key, Bytes *binary);

/* Also true of a folder that is absent or cannot be used. */
bool disk_cache_is_empty(const DiskCache *cache);

/* Makes the folder if need be, and keeps it within its limit. */
jf_status disk_cache_write(DiskCache *cache, Hash128 key, Bytes binary);

/* Removes the entries that were used longest ago until at most `limit` bytes remain, and says what
 * it found. */
jf_status disk_cache_trim(const DiskCache *cache, int64_t limit, DiskUsage *found);

#endif
