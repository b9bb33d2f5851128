/* Ranks: MPI processes that train one model together.
 *
 * On a device that is opened with them, each rank keeps its own rows of the points, and the results
 * are those of one process, to rounding. Every rank makes the same calls with the same data.
 *
 * These calls need all ranks: opening the device, running a program, reading an input that is
 * split, training, jf_trainer_sync(), and getting or saving a trainer's state. If one fails on one
 * rank, it fails on all, with the same status and text. Any other call is a rank's own affair. */
#ifndef JETFUSE_RANKS_H
#define JETFUSE_RANKS_H

#include <jetfuse/base.h>

typedef struct jf_ranks jf_ranks;

/* `communicator` is the address of an MPI_Comm, which is duplicated. NULL means MPI_COMM_WORLD:
 * MPI is then loaded and started if need be, and what this call has started, closing ends.
 * JF_ERROR_UNAVAILABLE if there is neither Open MPI nor an MPI with MPICH's ABI. */
JF_API jf_status jf_ranks_open(jf_ranks **ranks, const void *communicator);

/* Waits until all ranks close, before MPI_Finalize(). Meanwhile, whatever the others need this
 * one for fails, so a rank may leave after any error without hanging the rest. */
JF_API void jf_ranks_close(jf_ranks *ranks);

/* All that follows takes NULL as one process by itself. */

JF_API int jf_ranks_index(const jf_ranks *ranks);
JF_API int jf_ranks_count(const jf_ranks *ranks);

/* Waits for all ranks, and returns the status of the first that has failed, with its error text. */
JF_API jf_status jf_ranks_agree(jf_ranks *ranks, jf_status status);

/* Waits for all ranks, and replaces `*number` by the largest of theirs. */
JF_API jf_status jf_ranks_largest(jf_ranks *ranks, int *number);

#endif
