#include "runtime/ranks/ranks.h"

#include "support/error.h"
#include "support/hash.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How far out of the library a rank has come. */
typedef enum { WITHIN_CALL, END_OF_CALL, IN_HOST, CLOSING } Place;

/* A meeting finds the largest of each over the ranks; of one that is negated, the least. */
typedef struct {
    int64_t place, negated_place, topic, negated_topic;
    int64_t from_failure; /* the count of ranks less the index of one that has failed; else 0 */
    int64_t succeeded, number;
} Agenda;

typedef struct {
    jf_status status;
    char text[ERROR_TEXT_SIZE];
} Failure;

/* ---- Meetings ---- */

static jf_status outcome(const Mpi *mpi, const Agenda *all, Failure failure) {
    if (all->from_failure) {
        int first = mpi->count - (int)all->from_failure;
        mpi_broadcast(mpi, first, &failure, sizeof failure);
        return all->succeeded && first > 0
                   ? FAIL(failure.status, "%s (on rank %d)", failure.text, first)
                   : FAIL(failure.status, "%s", failure.text);
    }
    if (all->place == -all->negated_place && all->topic == -all->negated_topic)
        return JF_OK;
    return FAIL(JF_ERROR_ARGUMENT, "%s",
                all->place == CLOSING ? "another rank has left"
                                      : "the ranks are out of step: each must make the same calls, "
                                        "and be given all the data, not just its own rows");
}

static jf_status meet(jf_ranks *ranks, Place place, uint64_t topic, jf_status status, int *number) {
    if (!ranks)
        return status;
    const Mpi *mpi = &ranks->mpi;
    if (ranks->closed || mpi_has_ended(mpi))
        return FAIL(JF_ERROR_ARGUMENT, "the ranks have been closed, or MPI has been finalized");
    Failure own = {status};
    if (status != JF_OK)
        snprintf(own.text, sizeof own.text, "%s", jf_last_error());
    int64_t about = (int64_t)(topic >> 1);
    const Agenda agenda = {place,
                           -(int64_t)place,
                           about,
                           -about,
                           status == JF_OK ? 0 : mpi->count - mpi->index,
                           status == JF_OK,
                           number ? *number : 0};
    Agenda all;
    do {
        all = agenda;
        mpi_reduce(mpi, MPI_NAME_MAX, JF_I64, &all, sizeof all / sizeof(int64_t));
        jf_status latest = outcome(mpi, &all, own);
        status = latest != JF_OK ? latest : status;
    } while (-all.negated_place < place);
    if (number && status == JF_OK)
        *number = (int)all.number;
    return status;
}

static uint64_t topic_of(const char *action, size_t count) {
    return hash64(action, strlen(action)) + 2 * count;
}

jf_status ranks_meet(jf_ranks *ranks, uint64_t topic) {
    return meet(ranks, WITHIN_CALL, topic, JF_OK, NULL);
}

jf_status ranks_conclude(jf_ranks *ranks, jf_status status) {
    return meet(ranks, END_OF_CALL, 0, status, NULL);
}

jf_status jf_ranks_agree(jf_ranks *ranks, jf_status status) {
    return meet(ranks, IN_HOST, 0, status, NULL);
}

jf_status jf_ranks_largest(jf_ranks *ranks, int *number) {
    REQUIRE(number);
    return meet(ranks, END_OF_CALL, topic_of(__func__, 0), JF_OK, number);
}

/* ---- Exchanges ---- */

jf_status ranks_any(jf_ranks *ranks, bool *flag) {
    int number = *flag;
    TRY(meet(ranks, WITHIN_CALL, topic_of(__func__, 0), JF_OK, &number));
    *flag = number;
    return JF_OK;
}

jf_status ranks_sum(jf_ranks *ranks, jf_dtype dtype, void *numbers, size_t count) {
    if (!ranks)
        return JF_OK;
    TRY(ranks_meet(ranks, topic_of(__func__, 8 * count + dtype)));
    mpi_reduce(&ranks->mpi, MPI_NAME_SUM, dtype, numbers, count);
    return JF_OK;
}

jf_status ranks_follow_first(jf_ranks *ranks, void *bytes, size_t count) {
    if (!ranks)
        return JF_OK;
    TRY(ranks_meet(ranks, topic_of(__func__, count)));
    mpi_broadcast(&ranks->mpi, 0, bytes, count);
    return JF_OK;
}

/* A number of each rank's. The caller frees them, also after a failure. */
static jf_status gather(jf_ranks *ranks, int64_t own, int64_t **all) {
    *all = calloc((size_t)jf_ranks_count(ranks), sizeof **all);
    if (!*all)
        return FAIL_MEMORY();
    (*all)[jf_ranks_index(ranks)] = own;
    return ranks_sum(ranks, JF_I64, *all, (size_t)jf_ranks_count(ranks));
}

jf_status ranks_find_peers(jf_ranks *ranks, uint64_t key, Peers *peers) {
    int64_t *keys;
    jf_status status = gather(ranks, (int64_t)key, &keys);
    *peers = (Peers){0};
    for (int i = 0; status == JF_OK && i < jf_ranks_count(ranks); i++) {
        peers->all += keys[i] == (int64_t)key;
        peers->earlier += keys[i] == (int64_t)key && i < jf_ranks_index(ranks);
    }
    free(keys);
    return status;
}

jf_status ranks_count_before(jf_ranks *ranks, int64_t count, int64_t *before) {
    int64_t *counts;
    jf_status status = gather(ranks, count, &counts);
    *before = 0;
    for (int i = 0; status == JF_OK && i < jf_ranks_index(ranks); i++)
        *before += counts[i];
    free(counts);
    return status;
}

void ranks_abort(const jf_ranks *ranks) {
    fprintf(stderr, "jetfuse: %s (on rank %d)\n", jf_last_error(), ranks->mpi.index);
    ranks->mpi.MPI_Abort(ranks->mpi.communicator, EXIT_FAILURE);
}

/* ---- Their life ---- */

static jf_status find_neighbours(jf_ranks *ranks) {
    struct {
        char name[256];
        cpu_set_t processors[8];
    } here = {0};
    gethostname(here.name, sizeof here.name - 1);
    sched_getaffinity(0, sizeof here.processors, here.processors);
    ranks->node = hash64(here.name, sizeof here.name);
    Peers peers;
    TRY(ranks_find_peers(ranks, ranks->node, &peers));
    ranks->node_index = peers.earlier;
    TRY(ranks_find_peers(ranks, hash64(&here, sizeof here), &peers));
    ranks->neighbours = peers.all;
    return JF_OK;
}

jf_status jf_ranks_open(jf_ranks **ranks, const void *communicator) {
    REQUIRE(ranks);
    *ranks = NULL;
    jf_ranks *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    made->references = 1;
    jf_status status = mpi_open(&made->mpi, communicator);
    if (status != JF_OK) {
        free(made);
        return status;
    }
    status = ranks_conclude(made, find_neighbours(made));
    if (status == JF_OK)
        *ranks = made;
    else
        jf_ranks_close(made);
    return status;
}

void jf_ranks_close(jf_ranks *ranks) {
    if (ranks && !mpi_has_ended(&ranks->mpi)) {
        char error[ERROR_TEXT_SIZE];
        snprintf(error, sizeof error, "%s", jf_last_error());
        meet(ranks, CLOSING, 0, JF_OK, NULL);
        jf_set_error(JF_OK, "%s", error);
        mpi_close(&ranks->mpi);
        ranks->closed = true;
    }
    ranks_release(ranks);
}

jf_ranks *ranks_retain(jf_ranks *ranks) {
    if (ranks)
        ranks->references++;
    return ranks;
}

void ranks_release(jf_ranks *ranks) {
    if (ranks && --ranks->references == 0)
        free(ranks);
}

int jf_ranks_index(const jf_ranks *ranks) { return ranks ? ranks->mpi.index : 0; }
int jf_ranks_count(const jf_ranks *ranks) { return ranks ? ranks->mpi.count : 1; }
