/* What jetfuse calls of NCCL, for the stand-in driver, by way of MPI. It is compiled against
 * NVIDIA's header, so the arguments are theirs. A sum first waits for its stream, where the
 * stand-in holds work back, so a wrong stream gives a wrong result.
 *
 * STANDIN_NCCL_FAILS=start or sum makes that fail on rank 1. */
#include <dlfcn.h>
#include <mpi.h>
#include <nccl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const ncclUniqueId ID = {"from the first rank"};

struct ncclComm {
    int index;
};

long standin_sums;

static bool fails(const char *action, int index) {
    const char *failing = getenv("STANDIN_NCCL_FAILS");
    return index == 1 && failing && strcmp(failing, action) == 0;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclSystemError ? "the stand-in was told to fail" : "a wrong argument";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    *id = ID;
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *communicator, int count, ncclUniqueId id, int index) {
    int world_count, world_index;
    MPI_Comm_size(MPI_COMM_WORLD, &world_count);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_index);
    if (count != world_count || index != world_index || memcmp(&id, &ID, sizeof id) != 0)
        return ncclInvalidArgument;
    if (fails("start", index) || !(*communicator = malloc(sizeof **communicator)))
        return ncclSystemError;
    (*communicator)->index = index;
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
    free(communicator);
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
    void *driver = dlopen(getenv("JETFUSE_CUDA_DRIVER"), RTLD_NOW | RTLD_NOLOAD);
    int (*synchronize)(cudaStream_t) = dlsym(driver, "cuStreamSynchronize");
    dlclose(driver);
    bool is_known = type == ncclFloat32 || type == ncclFloat64 || type == ncclInt64;
    if (from != to || operation != ncclSum || !is_known || synchronize(stream) != 0)
        return ncclInvalidArgument;
    if (fails("sum", communicator->index))
        return ncclSystemError;
    MPI_Datatype own = type == ncclFloat32   ? MPI_FLOAT
                       : type == ncclFloat64 ? MPI_DOUBLE
                                             : MPI_INT64_T;
    MPI_Allreduce(MPI_IN_PLACE, to, (int)count, own, MPI_SUM, MPI_COMM_WORLD);
    standin_sums++;
    return ncclSuccess;
}
