#include "runtime/exchange.h"

#include "runtime/cuda/nccl.h"
#include "support/error.h"

#include <stdlib.h>

static jf_status sum_on_host(jf_buffer *buffer) {
    jf_device *device = buffer->device;
    void *staged = malloc(buffer_bytes(buffer));
    if (!staged)
        return FAIL_MEMORY();
    jf_status status = device_download(device, staged, buffer->memory, buffer_bytes(buffer));
    if (status == JF_OK)
        status = ranks_sum(device->options.ranks, buffer->dtype, staged, buffer->count);
    if (status == JF_OK)
        status = device_upload(device, buffer->memory, staged, buffer_bytes(buffer));
    free(staged);
    return status;
}

jf_status exchange_queue_sum(jf_buffer *buffer) {
    jf_device *device = buffer->device;
    if (!device->options.ranks || buffer->count == 0)
        return JF_OK;
    device->counters[JF_BYTES_SUMMED] += (int64_t)buffer_bytes(buffer);
    if (!is_gpu(&device->target))
        return ranks_sum(device->options.ranks, buffer->dtype, buffer->memory, buffer->count);
    if (!device->nccl)
        return sum_on_host(buffer);
    TRY(device_enter(device));
    return device_leave(device, nccl_sum(device, buffer->dtype, buffer->memory, buffer->count));
}

jf_status exchanges_queued(const jf_device *device, jf_status status) {
    if (status != JF_OK && device->nccl)
        ranks_abort(device->options.ranks);
    return status;
}

jf_status exchange_sum(jf_buffer *buffer) {
    if (buffer->device->nccl)
        TRY(ranks_meet(buffer->device->options.ranks, 2 * buffer->count));
    return exchanges_queued(buffer->device, exchange_queue_sum(buffer));
}

jf_status exchange_follow_first(jf_buffer *buffer) {
    if (jf_ranks_index(buffer->device->options.ranks) > 0)
        TRY(buffer_clear(buffer));
    return exchange_sum(buffer);
}

jf_status exchange_gather(jf_buffer **whole, const jf_buffer *share) {
    jf_device *device = share->device;
    TRY(jf_buffer_create(whole, device, share->dtype, share->rank, share->shape));
    char *place = (char *)(*whole)->memory + share->first * jf_dtype_size(share->dtype);
    jf_status status =
        share->count ? device_copy(device, place, share->memory, buffer_bytes(share)) : JF_OK;
    if (status == JF_OK)
        status = exchange_sum(*whole);
    if (status != JF_OK) {
        jf_buffer_destroy(*whole);
        *whole = NULL;
    }
    return status;
}

jf_status exchanges_conclude(const jf_device *device, jf_status status) {
    if (status == JF_ERROR_DEVICE)
        exchanges_queued(device, status);
    return ranks_conclude(device->options.ranks, status);
}
