/* The constants of the cost model of tiles. Cycles are those of one multiprocessor, and slots those
 * in which a scheduler issues an instruction. bench/fit_costs.py fits them to measured times. */
#ifndef JF_FUSE_CUDA_COSTS_H
#define JF_FUSE_CUDA_COSTS_H

// clang-format off
#define COSTS(X)                                                                                   \
    X(phase, 7.9)             /* cycles: a barrier */                                              \
    X(task, 31)               /* for each warp to find whether it has a turn */                    \
    X(warp_tile, 41)          /* to find a warp tile's addresses */                                \
    X(memory, 220)            /* a trip to the L2 cache */                                         \
    X(launch, 4900)           /* each that halves add */                                           \
    X(step_wait, 1.7)         /* for the operands and sums of a step along K */                    \
    X(panel_wait, 400)        /* for those of 64 of K in halves */                                 \
    X(weights_wait, 220)      /* and for weights that are not loaded ahead */                      \
    X(gradient_block, 6500)   /* to fill its stages, and to write and read a partial sum */        \
    X(row_sum, 0.4)           /* to gather a fused sum from a warp's lanes */                      \
    X(reduced_row, 6.6)       /* to add a row to a sum that is not fused */                        \
    X(uncached_instruction, 5)/* for one that comes from the L2 cache */                           \
    X(cached_code, 6100)      /* instructions, as code_length() counts them */                     \
    X(split, 1.7)             /* slots for each element: to scale it and store it as halves */     \
    X(join, 0.28)             /* to load it from those */                                          \
    X(body, 1.2)              /* factors: on the slots of a body */                                \
    X(plain_products, 0.6)    /* on the cycles of matmuls */                                       \
    X(tf32_products, 0.68)                                                                         \
    X(half_products, 0.89)                                                                         \
    X(wgmma_products, 0.65)                                                                        \
    X(outer_products, 0.64)                                                                        \
    X(deferred_products, 0.27)                                                                     \
    X(warp_halves, 1.5)                                                                            \
    X(by_warp, 0.52)          /* on all cycles of such a tile */                                   \
    X(rematerialised, 1)      /* each phase then holds one kind of work, so less overlaps */       \
    X(crowded, 2.8)           /* for each share of a thread's registers that it has too few */     \
    X(stalls, 1.6)            /* on a warp's cycles, when no other warp fills its waits */         \
    X(unhidden, 0.82)         /* on the shorter of those and its scheduler's */                    \
    X(ready_weights, 11)      /* of the traffic to the L2 cache, how much is waited for */         \
    X(residents, 0.27)                                                                             \
    X(partial_reads, 0.038)                                                                        \
    X(cached_partials, 0.81)                                                                       \
    X(uncached_partials, 2.6)                                                                      \
    X(spills, 1.4)                                                                                 \
    X(halves_spills, 6.7)                                                                          \
    X(kept, 4.8)                                                                                   \
    X(split_weights, 0.0053)                                                                       \
    X(weights, 0.032)                                                                              \
    X(fetches, 0.0092)
// clang-format on

typedef struct {
#define X(name, value) double name;
    COSTS(X)
#undef X
} Costs;

const Costs *cuda_costs(void);

#endif
