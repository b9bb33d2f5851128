/* NVRTC, found without loading it: a process whose kernels are all on disk never needs to. */
#ifndef JF_RUNTIME_CUDA_NVRTC_H
#define JF_RUNTIME_CUDA_NVRTC_H

#include "runtime/cuda/api.h"
#include "runtime/files.h"

enum { MAX_ARCHITECTURES = 64 };

typedef struct {
    Path path;
    Hash128 identity;   /* of the file, and so of its exact version */
    int driver_version; /* that must run what it makes, or 0 */

    bool loaded; /* then the rest is set */
    int major, minor;
    int architectures[MAX_ARCHITECTURES], architecture_count;
#define NVRTC_FIELD(name, ...) nvrtcResult (*name)(__VA_ARGS__);
    NVRTC_FUNCTIONS(NVRTC_FIELD)
#undef NVRTC_FIELD
} Nvrtc;

typedef struct {
    const char *name, *source;
    int sm;
    bool wants_ptx; /* else a cubin, unless the GPU is newer than NVRTC */
} NvrtcJob;

/* Takes $JETFUSE_NVRTC, a file or a folder; else looks for the newest that suits the driver. */
jf_status nvrtc_find(Nvrtc *nvrtc, int driver_version);

/* Loads it for good, unless that is done. */
jf_status nvrtc_load(Nvrtc *nvrtc);

/* A hash of all but the source that decides what is made for an architecture. */
Hash128 nvrtc_identity(const Nvrtc *nvrtc, int sm);

/* Safe on several threads, each with a large stack. PTX ends with a 0. */
jf_status nvrtc_compile(const Nvrtc *nvrtc, const NvrtcJob *job, Bytes *binary);

#endif
