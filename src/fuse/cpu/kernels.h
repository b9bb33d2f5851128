/* Schedules and layouts of kernels on the CPU. A block is one call on one thread. How many there
 * are depends on the problem alone, so results are the same for any number of threads. */
#ifndef JF_FUSE_CPU_KERNELS_H
#define JF_FUSE_CPU_KERNELS_H

#include "fuse/cpu/tile_layout.h"

extern const Machine cpu_machine;

/* The domain of a map or a reduction, with the axis of its vectors counted in vectors. It has at
 * least one axis to loop over. */
Domain vector_domain(const Plan *plan, int region);

#endif
