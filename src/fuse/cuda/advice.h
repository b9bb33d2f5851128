/* What partitioning asks of a GPU, answered before there is a tile program to measure. */
#ifndef JF_FUSE_CUDA_ADVICE_H
#define JF_FUSE_CUDA_ADVICE_H

#include "fuse/partition/steps.h"

enum { PLAIN_THREADS = 256 }; /* in a block of a kernel without tiles */

const char *cuda_judge_tile(const Source *source, const TileNeeds *needs);
int64_t cuda_reduce_splits(const Target *target, int64_t results, int64_t terms, bool by_row);
int64_t cuda_matmul_splits(const Target *target, int64_t results, int64_t terms);

#endif
