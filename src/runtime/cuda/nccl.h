/* NCCL, loaded at run time: sums over the ranks' GPUs, on their streams. */
#ifndef JF_RUNTIME_CUDA_NCCL_H
#define JF_RUNTIME_CUDA_NCCL_H

#include "runtime/device.h"

/* For every rank, with any kind of device. Sets the device's `nccl` if each rank has NCCL and a GPU
 * to itself. */
jf_status nccl_connect(jf_device *device);
void nccl_disconnect(jf_device *device);

/* Queues a sum in place. The device has been entered. */
jf_status nccl_sum(jf_device *device, jf_dtype dtype, void *memory, size_t count);

#endif
