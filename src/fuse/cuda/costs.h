/* The constants of the cost model of tiles. Cycles are those of one multiprocessor, and slots those
 * in which a scheduler issues an instruction. bench/fit_costs.py fits them to measured times. */
#ifndef JF_FUSE_CUDA_COSTS_H
#define JF_FUSE_CUDA_COSTS_H

// clang-format off
#define COSTS(X)                                                                                   \
    X(phase, 7.7)             /* cycles: a barrier */                                              \
    X(task, 12)               /* for each warp to find whether it has a turn */                    \
    X(warp_tile, 26)          /* to find a warp tile's addresses */                                \
    X(memory, 190)            /* a trip to the L2 cache */                                         \
    X(launch, 7700)           /* each that halves add */                                           \
    X(step_wait, 3.2)         /* for the operands and sums of a step along K */                    \
    X(panel_wait, 240)        /* for those of 64 of K in halves */                                 \
    X(weights_wait, 140)      /* and for weights that are not loaded ahead */                      \
    X(gradient_block, 6000)   /* to fill its stages, and to write and read a partial sum */        \
    X(row_sum, 0.44)          /* to gather a fused sum from a warp's lanes */                      \
    X(reduced_row, 15)        /* to add a row to a sum that is not fused */                        \
    X(split, 3.6)             /* slots for each element: to scale it and store it as halves */     \
    X(join, 0.21)             /* to load it from those */                                          \
    X(body, 2)                /* factors: on the slots of a body */                                \
    X(plain_products, 0.66)   /* on the cycles of matmuls */                                       \
    X(tf32_products, 0.99)                                                                         \
    X(half_products, 0.99)                                                                         \
    X(wgmma_products, 0.46)                                                                        \
    X(outer_products, 0.46)                                                                        \
    X(deferred_products, 0.5)                                                                      \
    X(warp_halves, 1.6)                                                                            \
    X(by_warp, 0.77)          /* on all cycles of such a tile */                                   \
    X(rematerialised, 1)      /* each phase then holds one kind of work, so less overlaps */       \
    X(crowded, 2.9)           /* for each share of a thread's registers that it has too few */     \
    X(stalls, 1.6)            /* on a warp's cycles, when no other warp fills its waits */         \
    X(unhidden, 0.5)          /* on the shorter of those and its scheduler's */                    \
    X(ready_weights, 11)      /* of the traffic to the L2 cache, how much is waited for */         \
    X(residents, 0.95)                                                                             \
    X(partial_reads, 0.058)                                                                        \
    X(cached_partials, 0.52)                                                                       \
    X(uncached_partials, 2.3)                                                                      \
    X(spills, 4.3)                                                                                 \
    X(halves_spills, 3.7)                                                                          \
    X(kept, 3.9)                                                                                   \
    X(split_weights, 0.0054)                                                                       \
    X(weights, 0.033)                                                                              \
    X(fetches, 0.011)
// clang-format on

typedef struct {
#define X(name, value) double name;
    COSTS(X)
#undef X
} Costs;

const Costs *cuda_costs(void);

#endif
