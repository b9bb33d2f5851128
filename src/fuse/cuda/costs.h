/* The constants of the cost model of tiles. Cycles are those of one multiprocessor, and slots those
 * in which a scheduler issues an instruction. bench/fit_costs.py fits them to measured times. */
#ifndef JF_FUSE_CUDA_COSTS_H
#define JF_FUSE_CUDA_COSTS_H

// clang-format off
#define COSTS(X)                                                                                   \
    X(phase, 350)             /* cycles: a barrier, and the pipeline filling again */              \
    X(warp_tile, 40)          /* to find a warp tile's addresses */                                \
    X(memory, 350)            /* a trip to the L2 cache */                                         \
    X(launch, 3000)           /* each that halves add */                                           \
    X(panel, 80)              /* around the instructions for 64 of K */                            \
    X(panel_wait, 300)        /* and for its weights and its sums */                               \
    X(scales_wait, 300)       /* for a warpgroup to agree on scales */                             \
    X(gradient_block, 6000)   /* to fill its stages, and to write and read a partial sum */        \
    X(row_sum, 20)            /* to gather a fused sum from a warp's lanes */                      \
    X(split, 8)               /* slots for each element: to scale it and store it as halves */     \
    X(join, 4)                /* to load it from those */                                          \
    X(body, 1)                /* factors: on the slots of a body */                                \
    X(plain_products, 1)      /* on the cycles of matmuls */                                       \
    X(half_products, 1)                                                                            \
    X(warp_halves, 0.7)                                                                            \
    X(by_warp, 1)             /* on all cycles of such a tile */                                   \
    X(ready_weights, 1)       /* on those of its start */                                          \
    X(deferred_products, 1)                                                                        \
    X(rematerialised, 1.18)   /* each phase then holds one kind of work, so less overlaps */       \
    X(crowded, 2)             /* for each share of a thread's registers that it has too few */     \
    X(stalls, 0.55)           /* of a warp's cycles, that the others of its scheduler cannot hide */\
    X(lone_warp, 1.55)        /* the least that a warp's cycles take, however few the others */    \
    X(cached_partials, 0.3)   /* of the traffic to the L2 cache, how much is waited for */         \
    X(uncached_partials, 3)                                                                        \
    X(spills, 8)                                                                                   \
    X(halves_spills, 2)                                                                            \
    X(kept, 1)                                                                                     \
    X(split_weights, 0.5)                                                                          \
    X(weights, 0.3)                                                                                \
    X(fetches, 1)
// clang-format on

typedef struct {
#define X(name, value) double name;
    COSTS(X)
#undef X
} Costs;

const Costs *cuda_costs(void);

#endif
