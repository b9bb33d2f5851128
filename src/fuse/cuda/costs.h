/* The constants of the cost model of tiles. Cycles are those of one multiprocessor, and slots those
 * in which a scheduler issues an instruction. bench/fit_costs.py fits them to measured times. */
#ifndef JF_FUSE_CUDA_COSTS_H
#define JF_FUSE_CUDA_COSTS_H

// clang-format off
#define COSTS(X)                                                                                   \
    X(phase, 190)             /* cycles: a barrier, and the pipeline filling again */              \
    X(warp_tile, 18)          /* to find a warp tile's addresses */                                \
    X(memory, 100)            /* a trip to the L2 cache */                                         \
    X(launch, 8600)           /* each that halves add */                                           \
    X(panel, 14)              /* around the instructions for 64 of K */                            \
    X(panel_wait, 250)        /* and for its weights and its sums */                               \
    X(scales_wait, 50)        /* for a warpgroup to agree on scales */                             \
    X(gradient_block, 6000)   /* to fill its stages, and to write and read a partial sum */        \
    X(row_sum, 4.3)           /* to gather a fused sum from a warp's lanes */                      \
    X(split, 1.5)             /* slots for each element: to scale it and store it as halves */     \
    X(join, 1.5)              /* to load it from those */                                          \
    X(body, 0.85)             /* factors: on the slots of a body */                                \
    X(plain_products, 0.37)   /* on the cycles of matmuls */                                       \
    X(tf32_products, 0.41)                                                                         \
    X(half_products, 0.31)                                                                         \
    X(warp_halves, 2.1)                                                                            \
    X(by_warp, 0.42)          /* on all cycles of such a tile */                                   \
    X(ready_weights, 3)       /* on those of its start */                                          \
    X(deferred_products, 0.96)                                                                     \
    X(rematerialised, 1.1)    /* each phase then holds one kind of work, so less overlaps */       \
    X(crowded, 5.3)           /* for each share of a thread's registers that it has too few */     \
    X(stalls, 3.1)            /* on a warp's cycles: its waits, which no other warp shortens */    \
    X(cached_partials, 0.93)  /* of the traffic to the L2 cache, how much is waited for */         \
    X(uncached_partials, 1.5)                                                                      \
    X(spills, 8.7)                                                                                 \
    X(halves_spills, 5.9)                                                                          \
    X(kept, 2.3)                                                                                   \
    X(split_weights, 0.11)                                                                         \
    X(weights, 0.16)                                                                               \
    X(fetches, 0.13)
// clang-format on

typedef struct {
#define X(name, value) double name;
    COSTS(X)
#undef X
} Costs;

const Costs *cuda_costs(void);

#endif
