/* The constants of the cost model of tiles. Cycles are those of one multiprocessor, and slots those
 * in which a scheduler issues an instruction. bench/fit_costs.py fits them to measured times. */
#ifndef JF_FUSE_CUDA_COSTS_H
#define JF_FUSE_CUDA_COSTS_H

// clang-format off
#define COSTS(X)                                                                                   \
    X(phase, 6)               /* cycles: a barrier */                                              \
    X(task, 27)               /* for each warp to find whether it has a turn */                    \
    X(warp_tile, 48)          /* to find a warp tile's addresses */                                \
    X(memory, 250)            /* a trip to the L2 cache */                                         \
    X(launch, 4400)           /* each that halves add */                                           \
    X(step_wait, 2.1)         /* for the operands and sums of a step along K */                    \
    X(panel_wait, 460)        /* for those of 64 of K in halves */                                 \
    X(weights_wait, 230)      /* and for weights that are not loaded ahead */                      \
    X(gradient_block, 8000)   /* to fill its stages, and to write and read a partial sum */        \
    X(row_sum, 0.45)          /* to gather a fused sum from a warp's lanes */                      \
    X(reduced_row, 4.8)       /* to add a row to a sum that is not fused */                        \
    X(code_miss, 2.4)         /* for an instruction from the L2 cache */                           \
    X(cached_code, 5300)      /* the length of code that has no such misses */                     \
    X(split, 1.3)             /* slots for each element: to scale it and store it as halves */     \
    X(join, 0.28)             /* to load it from those */                                          \
    X(body, 1.1)              /* factors: on the slots of a body */                                \
    X(plain_products, 0.6)    /* on the cycles of matmuls */                                       \
    X(tf32_products, 0.67)                                                                         \
    X(half_products, 0.92)                                                                         \
    X(wgmma_products, 0.75)                                                                        \
    X(outer_products, 0.69)                                                                        \
    X(deferred_products, 0.29)                                                                     \
    X(warp_halves, 1.5)                                                                            \
    X(by_warp, 0.53)          /* on all cycles of such a tile */                                   \
    X(crowded, 2.6)           /* for each share of a thread's registers that it has too few */     \
    X(stalls, 1.5)            /* on a warp's cycles, when no other warp fills its waits */         \
    X(unhidden, 0.86)         /* on the shorter of those and its scheduler's */                    \
    X(ready_weights, 11)      /* of the traffic to the L2 cache, how much is waited for */         \
    X(residents, 0.33)                                                                             \
    X(partial_reads, 0.041)                                                                        \
    X(cached_partials, 0.74)                                                                       \
    X(uncached_partials, 2.8)                                                                      \
    X(cached_spills, 9)                                                                            \
    X(uncached_spills, 18)                                                                         \
    X(halves_spills, 7.7)                                                                          \
    X(kept, 5.3)                                                                                   \
    X(split_weights, 0.005)                                                                        \
    X(weights, 0.038)                                                                              \
    X(fetches, 0.008)
// clang-format on

typedef struct {
#define X(name, value) double name;
    COSTS(X)
#undef X
} Costs;

const Costs *cuda_costs(void);

#endif
