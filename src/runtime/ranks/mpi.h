/* MPI, loaded at run time. Open MPI's handles are addresses and those of MPICH's family are ints,
 * but a call passes either in the same register.
 *
 * MPI's own failures end the job, as they do by default, so these report none. */
#ifndef JF_RUNTIME_RANKS_MPI_H
#define JF_RUNTIME_RANKS_MPI_H

#include <jetfuse/base.h>

typedef uintptr_t MpiHandle;

// clang-format off
#define MPI_FUNCTIONS(X)                                                                \
    X(MPI_Initialized, int *)                                                           \
    X(MPI_Finalized, int *)                                                             \
    X(MPI_Init_thread, int *, char ***, int, int *)                                     \
    X(MPI_Finalize, void)                                                               \
    X(MPI_Abort, MpiHandle, int)                                                        \
    X(MPI_Comm_dup, MpiHandle, void *)                                                  \
    X(MPI_Comm_free, void *)                                                            \
    X(MPI_Comm_set_errhandler, MpiHandle, MpiHandle)                                    \
    X(MPI_Comm_rank, MpiHandle, int *)                                                  \
    X(MPI_Comm_size, MpiHandle, int *)                                                  \
    X(MPI_Iallreduce, const void *, void *, int, MpiHandle, MpiHandle, MpiHandle, void *) \
    X(MPI_Ibcast, void *, int, MpiHandle, int, MpiHandle, void *)                       \
    X(MPI_Test, void *, int *, void *)
// clang-format on

typedef enum {
    MPI_NAME_WORLD,
    MPI_NAME_NO_COMMUNICATOR,
    MPI_NAME_FATAL,
    MPI_NAME_BYTE,
    MPI_NAME_F32,
    MPI_NAME_F64,
    MPI_NAME_I64,
    MPI_NAME_SUM,
    MPI_NAME_MAX,
    MPI_NAME_COUNT
} MpiName;

/* One communicator, and the library that it belongs to. */
typedef struct {
#define MPI_FIELD(name, ...) int (*name)(__VA_ARGS__);
    MPI_FUNCTIONS(MPI_FIELD)
#undef MPI_FIELD
    bool is_open_mpi, started_here;
    MpiHandle names[MPI_NAME_COUNT], communicator;
    int index, count;
} Mpi;

/* As jf_ranks_open(). */
jf_status mpi_open(Mpi *mpi, const void *communicator);
void mpi_close(const Mpi *mpi);

/* Whether the host has ended MPI, after which none of the rest may be called. */
bool mpi_has_ended(const Mpi *mpi);

/* In place. `operation` is MPI_NAME_SUM or MPI_NAME_MAX. */
void mpi_reduce(const Mpi *mpi, MpiName operation, jf_dtype dtype, void *numbers, size_t count);
void mpi_broadcast(const Mpi *mpi, int from, void *bytes, size_t count);

#endif
