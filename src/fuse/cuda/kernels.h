/* Schedules and layouts of kernels on a GPU. */
#ifndef JF_FUSE_CUDA_KERNELS_H
#define JF_FUSE_CUDA_KERNELS_H

#include "fuse/schedule/plan.h"

extern const Machine cuda_machine;

#endif
