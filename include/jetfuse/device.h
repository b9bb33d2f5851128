/* Devices: where buffers live and programs run.
 *
 * Work on a device is queued in order and calls return at once; only reading a result waits.
 * A device, with its buffers, programs and trainers, is for one thread at a time. Different devices
 * share nothing, even when they stand for the same hardware. */
#ifndef JETFUSE_DEVICE_H
#define JETFUSE_DEVICE_H

#include <jetfuse/ranks.h>

typedef struct jf_device jf_device;

#define JF_MAX_THREADS 1024

/* Receives warnings. The library itself never prints. */
typedef void (*jf_log_function)(void *user, const char *message);

typedef struct jf_device_options {
    size_t struct_size;
    int threads;           /* CPU: default $JETFUSE_THREADS, or one for each usable processor */
    const char *cache_dir; /* default $JETFUSE_CACHE_DIR or $XDG_CACHE_HOME/jetfuse; "" for none */
    jf_log_function log;
    void *log_user;
    int64_t cache_bytes; /* the most that the cache folder may hold; default 256 MiB */
    const char *kernels; /* a file or a folder of edited kernels: see jf_device_check_kernels() */
    jf_ranks *ranks;     /* among which its programs split their points: see ranks.h */
} jf_device_options;

#define JF_DEVICE_OPTIONS_INIT JF_INIT(jf_device_options)

/* `name` is "auto" or NULL (a GPU if one is usable, else the CPU), "cpu", "cuda", "cuda:N", or
 * "interpreter" (the slow reference, which compiles nothing). With ranks, "auto" and "cuda" choose
 * the GPU by the rank's place among those of its node. */
JF_API jf_status jf_device_open(jf_device **device, const char *name,
                                const jf_device_options *options);
JF_API void jf_device_close(jf_device *device);

/* "cpu", "cuda:N" or "interpreter". */
JF_API const char *jf_device_name(const jf_device *device);

/* What its sums over the ranks go through: "NCCL", "MPI", or "" if it has no ranks. */
JF_API const char *jf_device_transport(const jf_device *device);

/* Waits until all queued work is done. */
JF_API jf_status jf_device_wait(jf_device *device);

/* ---- Sharing a GPU with the host's own CUDA code ----
 * jetfuse works in the GPU's primary context, as the CUDA runtime does, and on a stream of its own
 * until it is given another. */

/* Queues all further work on `stream`, a cudaStream_t or CUstream, behind the work queued so far.
 * As in CUDA, NULL is the default stream. The stream must live until it is replaced or the device's
 * last handle is destroyed.
 *
 * The host may capture the stream into a CUDA graph. Copies between buffers and runs of prepared
 * programs are then recorded; a call that must allocate, upload or wait fails and leaves the
 * capture intact. Destroy no handle meanwhile. The graph is valid while the program lives, and the
 * buffers that were bound to it. */
JF_API jf_status jf_device_set_stream(jf_device *device, void *stream);

/* The stream in use; NULL if the device is no GPU. */
JF_API void *jf_device_stream(const jf_device *device);

/* ---- Looking inside ---- */

/* Totals since the device was opened. */
typedef enum jf_counter {
    JF_COMPILES,       /* kernels compiled */
    JF_CACHE_HITS,     /* kernels found in memory or on disk */
    JF_LAUNCHES,       /* kernels run, inside CUDA graphs too */
    JF_ALLOCATIONS,    /* of device memory */
    JF_WAITS,          /* times the host waited for the device */
    JF_SUBMISSIONS,    /* launch calls: a CUDA graph of many kernels is one */
    JF_BYTES_HELD,     /* device memory held now */
    JF_COMPILED_AHEAD, /* kernels used whose compile was queued before they were needed */
    JF_BYTES_SUMMED    /* over the ranks */
} jf_counter;

JF_API int64_t jf_device_counter(const jf_device *device, jf_counter counter);

/* One kernel with one launch shape. Later releases may add fields at the end. */
typedef struct jf_kernel_profile {
    const char *name;
    int64_t launches;
    double seconds; /* of all its launches */
    int64_t blocks;
    int threads;      /* per block */
    int registers;    /* per thread; 0 on the CPU */
    int local_bytes;  /* per thread: spills and stack; 0 on the CPU */
    int shared_bytes; /* per block; scratch memory on the CPU */
} jf_kernel_profile;

/* While profiling is on, each kernel is launched alone, timed and waited for. Turning it on clears
 * the profile. */
JF_API jf_status jf_device_set_profiling(jf_device *device, bool on);

/* The kernels in the order of their first launch; NULL past the last. Valid until the next run, or
 * until profiling is turned on again. */
JF_API const jf_kernel_profile *jf_device_profile(const jf_device *device, int index);

/* ---- Edited kernels ----
 * A device that is opened with `kernels` runs those in place of the ones that they were dumped
 * from, which it knows by their fingerprints. One that does not compile is an error where it is
 * needed. */

/* Fails, naming it, if an edited kernel has replaced none so far, as when the graph has changed.
 * Call it after jf_program_prepare() and jf_trainer_foresee(), or after running. Without this call,
 * closing the device gives the same text as a warning. */
JF_API jf_status jf_device_check_kernels(jf_device *device);

/* ---- The machine ---- */

/* Describes the devices, the compilers found, the kernel cache, and why a GPU is unusable if it is:
 * lines for people to read, to free with jf_free(). */
JF_API jf_status jf_info(const jf_device_options *options, char **text);

/* Removes the kernels from the cache folder, and nothing else. `bytes_freed` may be NULL. */
JF_API jf_status jf_cache_clear(const jf_device_options *options, int64_t *bytes_freed);

/* ---- Wrappers that fill in struct_size: see base.h ---- */

static inline jf_status jf_device_open_sized(jf_device **device, const char *name,
                                             const jf_device_options *options) {
    JF_FILL_SIZE(jf_device_options, options)
    return jf_device_open(device, name, options);
}
#define jf_device_open jf_device_open_sized

static inline jf_status jf_info_sized(const jf_device_options *options, char **text) {
    JF_FILL_SIZE(jf_device_options, options)
    return jf_info(options, text);
}
#define jf_info jf_info_sized

static inline jf_status jf_cache_clear_sized(const jf_device_options *options,
                                             int64_t *bytes_freed) {
    JF_FILL_SIZE(jf_device_options, options)
    return jf_cache_clear(options, bytes_freed);
}
#define jf_cache_clear jf_cache_clear_sized

#endif
