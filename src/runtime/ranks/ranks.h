/* Ranks, and how they stay together when one of them fails.
 *
 * Before they exchange anything, they meet. A rank that has failed gives up its call instead, and
 * meets at the end of that. Whichever meeting the others are at pairs with it and fails, and it
 * goes on meeting until they too have come out as far. So no rank waits for one that has left.
 *
 * All of these take NULL as one process by itself. */
#ifndef JF_RUNTIME_RANKS_RANKS_H
#define JF_RUNTIME_RANKS_RANKS_H

#include "runtime/ranks/mpi.h"

#include <jetfuse/ranks.h>

struct jf_ranks {
    int references;
    bool closed;
    Mpi mpi;
    uint64_t node;  /* a hash of its name */
    int node_index; /* among the ranks of the node */
    int neighbours; /* the ranks that run on the same processors, this one among them */
};

jf_ranks *ranks_retain(jf_ranks *ranks);
void ranks_release(jf_ranks *ranks);

/* Before an exchange. `topic` is a hash of what that is, and must be the same on all ranks. */
jf_status ranks_meet(jf_ranks *ranks, uint64_t topic);

/* At the end of a public call that needs all ranks. */
jf_status ranks_conclude(jf_ranks *ranks, jf_status status);

/* These meet first. */
jf_status ranks_sum(jf_ranks *ranks, jf_dtype dtype, void *numbers, size_t count);
jf_status ranks_any(jf_ranks *ranks, bool *flag);

/* Gives all ranks the bytes of rank 0, so that processors that round differently decide alike. */
jf_status ranks_follow_first(jf_ranks *ranks, void *bytes, size_t count);

typedef struct {
    int earlier, all; /* ranks that have this one's key: before it, and with it */
} Peers;

jf_status ranks_find_peers(jf_ranks *ranks, uint64_t key, Peers *peers);

/* The sum of the `count`s of the ranks before this one. */
jf_status ranks_count_before(jf_ranks *ranks, int64_t count, int64_t *before);

/* For a failure that the others cannot be told of: prints the latest error, and ends the job. */
void ranks_abort(const jf_ranks *ranks);

#endif
