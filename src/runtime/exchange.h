/* Exchanges of a device's memory with the other ranks: by NCCL if it has that, else by MPI. With
 * no ranks they do nothing. */
#ifndef JF_RUNTIME_EXCHANGE_H
#define JF_RUNTIME_EXCHANGE_H

#include "runtime/device.h"
#include "runtime/ranks/ranks.h"

/* Replaces the numbers by their sums over the ranks. */
jf_status exchange_sum(jf_buffer *buffer);

/* The same between a ranks_meet() and exchanges_queued(), for many sums with one meeting. */
jf_status exchange_queue_sum(jf_buffer *buffer);

/* Returns `status`. But other ranks' streams would wait for ever for what has not been queued, so
 * with NCCL a failure ends the job. */
jf_status exchanges_queued(const jf_device *device, jf_status status);

/* Replaces the numbers by those of rank 0. */
jf_status exchange_follow_first(jf_buffer *buffer);

/* A new buffer with all the rows, of a share. */
jf_status exchange_gather(jf_buffer **whole, const jf_buffer *share);

/* As ranks_conclude(). With NCCL, a GPU that has failed ends the job. */
jf_status exchanges_conclude(const jf_device *device, jf_status status);

#endif
