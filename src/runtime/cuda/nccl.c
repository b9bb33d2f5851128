#include "runtime/cuda/nccl.h"

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/toolkit.h"
#include "runtime/ranks/ranks.h"
#include "support/integer.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { NCCL_SUM = 0, NCCL_INT64 = 4, NCCL_FLOAT32 = 7, NCCL_FLOAT64 = 8 };

typedef struct {
    char bytes[128];
} NcclId;

/* Those that return an int return 0 for success. */
struct Nccl {
    int (*ncclGetUniqueId)(NcclId *id);
    int (*ncclCommInitRank)(void **communicator, int count, NcclId id, int index);
    int (*ncclCommDestroy)(void *communicator);
    int (*ncclAllReduce)(const void *from, void *to, size_t count, int type, int operation,
                         void *communicator, CUstream stream);
    const char *(*ncclGetErrorString)(int result);
    void *communicator;
};

static bool find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

#define FIND(name) find(library, #name, (void *)&nccl->name)

/* Not to have NCCL is no error, unless one was asked for. */
static jf_status load(Nccl *nccl, const Gpu *gpu, bool *loaded) {
    const char *chosen = environment_value("JETFUSE_NCCL");
    if (chosen && strcmp(chosen, "none") == 0)
        return JF_OK;
    void *library = chosen ? dlopen(chosen, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)
                           : toolkit_open("libnccl.so.2", gpu->nvrtc.path.chars, ANYWHERE);
    *loaded = library && FIND(ncclGetUniqueId) && FIND(ncclCommInitRank) && FIND(ncclCommDestroy) &&
              FIND(ncclAllReduce) && FIND(ncclGetErrorString);
    if (library)
        dlclose(library);
    return *loaded || !chosen
               ? JF_OK
               : FAIL(JF_ERROR_UNAVAILABLE,
                      "JETFUSE_NCCL names %s, which cannot be loaded or is not NCCL", chosen);
}

static jf_status check(const Nccl *nccl, int result) {
    return result == 0 ? JF_OK
                       : FAIL(JF_ERROR_DEVICE, "NCCL failed: %s", nccl->ncclGetErrorString(result));
}

/* A launcher may show each rank only its own GPU, so their numbers tell nothing. */
static jf_status find_if_shared(const jf_device *device, bool *shared) {
    static const CUdevice_attribute attributes[] = {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
                                                    CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
                                                    CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID};
    int address[COUNT_OF(attributes)];
    Gpu *gpu = gpu_of(device);
    for (int i = 0; i < COUNT_OF(attributes); i++)
        TRY(CUDA(gpu, cuDeviceGetAttribute, &address[i], attributes[i], gpu->handle));
    jf_ranks *ranks = device->options.ranks;
    Peers peers;
    TRY(ranks_find_peers(ranks, ranks->node ^ hash64(address, sizeof address), &peers));
    *shared = peers.all > 1;
    return JF_OK;
}

/* An NCCL that cannot start, as on a network that it does not know, leaves the sums to MPI. */
static jf_status start(jf_device *device, Nccl *nccl) {
    jf_ranks *ranks = device->options.ranks;
    NcclId id = {0};
    int result = jf_ranks_index(ranks) == 0 ? nccl->ncclGetUniqueId(&id) : 0;
    bool failed = result != 0;
    TRY(ranks_any(ranks, &failed));
    if (!failed) {
        TRY(ranks_follow_first(ranks, &id, sizeof id));
        result = nccl->ncclCommInitRank(&nccl->communicator, jf_ranks_count(ranks), id,
                                        jf_ranks_index(ranks));
        nccl->communicator = result == 0 ? nccl->communicator : NULL;
        failed = result != 0;
        TRY(ranks_any(ranks, &failed));
    }
    if (failed) {
        device_warn(device, "the sums go through MPI, since NCCL did not start: %s",
                    result ? nccl->ncclGetErrorString(result) : "it failed on another rank");
        nccl_disconnect(device);
    }
    return JF_OK;
}

jf_status nccl_connect(jf_device *device) {
    jf_ranks *ranks = device->options.ranks;
    Nccl nccl = {0};
    bool unfit = !is_gpu(&device->target), loaded = false;
    TRY(ranks_any(ranks, &unfit));
    if (unfit)
        return JF_OK;
    TRY(find_if_shared(device, &unfit));
    if (!unfit)
        TRY(load(&nccl, gpu_of(device), &loaded));
    unfit = !loaded;
    TRY(ranks_any(ranks, &unfit));
    if (unfit)
        return JF_OK;
    if (!(device->nccl = malloc(sizeof nccl)))
        return FAIL_MEMORY();
    *device->nccl = nccl;
    TRY(device_enter(device)); /* NCCL takes the GPU of the current context */
    return device_leave(device, start(device, device->nccl));
}

static void destroy(jf_device *device, void *communicator) {
    gpu_settle(device);
    device->nccl->ncclCommDestroy(communicator);
}

void nccl_disconnect(jf_device *device) {
    if (device->nccl && device->nccl->communicator)
        device_clean_up(device, destroy, device->nccl->communicator);
    free(device->nccl);
    device->nccl = NULL;
}

jf_status nccl_sum(jf_device *device, jf_dtype dtype, void *memory, size_t count) {
    const Nccl *nccl = device->nccl;
    int type = dtype == JF_F32 ? NCCL_FLOAT32 : dtype == JF_F64 ? NCCL_FLOAT64 : NCCL_INT64;
    return check(nccl, nccl->ncclAllReduce(memory, memory, count, type, NCCL_SUM,
                                           nccl->communicator, gpu_of(device)->stream));
}
