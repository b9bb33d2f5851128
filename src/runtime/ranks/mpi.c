#include "runtime/ranks/mpi.h"

#include "runtime/files.h"
#include "runtime/threads.h"
#include "support/error.h"
#include "support/integer.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { THREAD_FUNNELED = 1, LONGEST_MESSAGE = 1 << 27 };

/* After so long, a rank is likely to be waiting for another's compiler or disk. */
static const double SECONDS_BEFORE_SLEEPING = 0.02;

static const struct {
    const char *open_mpi;
    MpiHandle mpich;
} NAMES[MPI_NAME_COUNT] = {[MPI_NAME_WORLD] = {"ompi_mpi_comm_world", 0x44000000},
                           [MPI_NAME_NO_COMMUNICATOR] = {"ompi_mpi_comm_null", 0x04000000},
                           [MPI_NAME_FATAL] = {"ompi_mpi_errors_are_fatal", 0x54000000},
                           [MPI_NAME_BYTE] = {"ompi_mpi_byte", 0x4c00010d},
                           [MPI_NAME_F32] = {"ompi_mpi_float", 0x4c00040a},
                           [MPI_NAME_F64] = {"ompi_mpi_double", 0x4c00080b},
                           [MPI_NAME_I64] = {"ompi_mpi_int64_t", 0x4c00083a},
                           [MPI_NAME_SUM] = {"ompi_mpi_op_sum", 0x58000003},
                           [MPI_NAME_MAX] = {"ompi_mpi_op_max", 0x58000001}};

/* Open MPI's, then those of MPICH and its relatives. */
static const char *const LIBRARIES[] = {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12",
                                        "libmpi_cray.so.12"};

/* ---- Loading ---- */

/* Open MPI's plug-ins look for its symbols globally. */
static void *open_library(const char *name, int flags) {
    return dlopen(name, RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE | flags);
}

/* Makes the symbols of the MPI that the process has already global, if it has one. */
static bool is_loaded(void) {
    bool found = dlsym(RTLD_DEFAULT, "MPI_Init_thread");
    for (int i = 0; !found && i < COUNT_OF(LIBRARIES); i++)
        found = open_library(LIBRARIES[i], RTLD_NOLOAD);
    return found;
}

/* Each launcher works only with its own family's library. */
static jf_status load(void) {
    const char *chosen = environment_value("JETFUSE_MPI");
    if (chosen)
        return open_library(chosen, 0)
                   ? JF_OK
                   : FAIL(JF_ERROR_UNAVAILABLE,
                          "training on several ranks needs MPI, but JETFUSE_MPI names %s, which "
                          "cannot be loaded",
                          chosen);
    int first = !environment_value("OMPI_COMM_WORLD_SIZE") && environment_value("PMI_SIZE");
    for (int i = 0; i < COUNT_OF(LIBRARIES); i++)
        if (open_library(LIBRARIES[(first + i) % COUNT_OF(LIBRARIES)], 0))
            return JF_OK;
    return FAIL(JF_ERROR_UNAVAILABLE,
                "training on several ranks needs MPI: install Open MPI (libmpi.so.40) or MPICH "
                "(libmpi.so.12, libmpich.so.12), or set JETFUSE_MPI to a library's path");
}

static bool find(const char *name, void *function) {
    void *address = dlsym(RTLD_DEFAULT, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

/* Looked up globally, since a host that links Open MPI has its own copies of the named objects. */
static jf_status bind(Mpi *mpi) {
    mpi->is_open_mpi = dlsym(RTLD_DEFAULT, NAMES[MPI_NAME_WORLD].open_mpi);
    bool complete = mpi->is_open_mpi || dlsym(RTLD_DEFAULT, "MPIR_Dup_fn"); /* in MPICH's ABI */
    for (int i = 0; i < MPI_NAME_COUNT; i++) {
        mpi->names[i] =
            mpi->is_open_mpi ? (MpiHandle)dlsym(RTLD_DEFAULT, NAMES[i].open_mpi) : NAMES[i].mpich;
        complete &= mpi->names[i] != 0;
    }
#define MPI_FIND(name, ...) complete &= find(#name, (void *)&mpi->name);
    MPI_FUNCTIONS(MPI_FIND)
#undef MPI_FIND
    return complete ? JF_OK
                    : FAIL(JF_ERROR_UNAVAILABLE,
                           "the MPI library is neither Open MPI nor one with MPICH's ABI, or is "
                           "older than MPI 3");
}

/* ---- The communicator ---- */

/* Room for a handle of either family. */
typedef union {
    MpiHandle open_mpi;
    int mpich;
} StoredHandle;

static MpiHandle handle_at(const Mpi *mpi, const void *address) {
    StoredHandle stored = {0};
    memcpy(&stored, address, mpi->is_open_mpi ? sizeof stored.open_mpi : sizeof stored.mpich);
    return mpi->is_open_mpi ? stored.open_mpi : (MpiHandle)stored.mpich;
}

bool mpi_has_ended(const Mpi *mpi) {
    int ended = 0;
    mpi->MPI_Finalized(&ended);
    return ended;
}

/* Under another family's launcher, each process would take itself for the only one. */
static jf_status check_launcher(const Mpi *mpi) {
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (int i = 0; mpi->count == 1 && i < COUNT_OF(sizes); i++) {
        const char *size = environment_value(sizes[i]);
        if (size && strtol(size, NULL, 10) > 1)
            return FAIL(JF_ERROR_UNAVAILABLE,
                        "%.20s processes were started, but %s sees only one: use its own launcher, "
                        "or set JETFUSE_MPI to the library of this launcher",
                        size, mpi->is_open_mpi ? "Open MPI" : "MPICH");
    }
    return JF_OK;
}

static jf_status start(Mpi *mpi, const void *communicator) {
    int started = 0;
    mpi->MPI_Initialized(&started);
    if (mpi_has_ended(mpi))
        return FAIL(JF_ERROR_ARGUMENT, "MPI has been finalized, and cannot be started again");
    if (communicator && !started)
        return FAIL(JF_ERROR_ARGUMENT, "call MPI_Init() before passing a communicator");
    if (communicator && handle_at(mpi, communicator) == mpi->names[MPI_NAME_NO_COMMUNICATOR])
        return FAIL(JF_ERROR_ARGUMENT, "the communicator is MPI_COMM_NULL");
    mpi->started_here = !started;
    if (!started)
        mpi->MPI_Init_thread(NULL, NULL, THREAD_FUNNELED, &(int){0});
    return JF_OK;
}

jf_status mpi_open(Mpi *mpi, const void *communicator) {
    bool loaded = is_loaded();
    if (communicator && !loaded)
        return FAIL(JF_ERROR_UNAVAILABLE, "a communicator was given, but the process has no shared "
                                          "library of Open MPI or MPICH");
    if (!loaded)
        TRY(load());
    TRY(bind(mpi));
    TRY(start(mpi, communicator));
    StoredHandle own;
    mpi->MPI_Comm_dup(communicator ? handle_at(mpi, communicator) : mpi->names[MPI_NAME_WORLD],
                      &own);
    mpi->communicator = handle_at(mpi, &own);
    mpi->MPI_Comm_set_errhandler(mpi->communicator, mpi->names[MPI_NAME_FATAL]);
    mpi->MPI_Comm_rank(mpi->communicator, &mpi->index);
    mpi->MPI_Comm_size(mpi->communicator, &mpi->count);
    jf_status status = communicator ? JF_OK : check_launcher(mpi);
    if (status != JF_OK)
        mpi_close(mpi);
    return status;
}

void mpi_close(const Mpi *mpi) {
    StoredHandle own = {mpi->communicator};
    if (!mpi->is_open_mpi)
        own.mpich = (int)mpi->communicator;
    mpi->MPI_Comm_free(&own);
    if (mpi->started_here)
        mpi->MPI_Finalize();
}

/* ---- Collectives ---- */

/* MPI's own wait spins, and would take the processor from a rank or a compiler that shares it. */
static void finish(const Mpi *mpi, StoredHandle *request) {
    int64_t status[8];
    int done = 0;
    for (double started = seconds_now(); mpi->MPI_Test(request, &done, status), !done;) {
        if (seconds_now() - started < SECONDS_BEFORE_SLEEPING)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    }
}

void mpi_reduce(const Mpi *mpi, MpiName operation, jf_dtype dtype, void *numbers, size_t count) {
    const void *in_place = (const void *)(intptr_t)(mpi->is_open_mpi ? 1 : -1);
    MpiName type = dtype == JF_F32 ? MPI_NAME_F32 : dtype == JF_F64 ? MPI_NAME_F64 : MPI_NAME_I64;
    for (size_t done = 0; done < count; done += LONGEST_MESSAGE) {
        StoredHandle request;
        mpi->MPI_Iallreduce(in_place, (char *)numbers + done * jf_dtype_size(dtype),
                            (int)min64((int64_t)(count - done), LONGEST_MESSAGE), mpi->names[type],
                            mpi->names[operation], mpi->communicator, &request);
        finish(mpi, &request);
    }
}

void mpi_broadcast(const Mpi *mpi, int from, void *bytes, size_t count) {
    for (size_t done = 0; done < count; done += LONGEST_MESSAGE) {
        StoredHandle request;
        mpi->MPI_Ibcast((char *)bytes + done, (int)min64((int64_t)(count - done), LONGEST_MESSAGE),
                        mpi->names[MPI_NAME_BYTE], from, mpi->communicator, &request);
        finish(mpi, &request);
    }
}
