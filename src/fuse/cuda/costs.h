/* The constants of the cost model of tiles. Cycles are those of one multiprocessor, and slots those
 * in which a scheduler issues an instruction. bench/fit_costs.py fits them to measured times. */
#ifndef JF_FUSE_CUDA_COSTS_H
#define JF_FUSE_CUDA_COSTS_H

// clang-format off
#define COSTS(X)                                                                                   \
    X(phase, 220)             /* cycles: a barrier, and the pipeline filling again */              \
    X(warp_tile, 16)          /* to find a warp tile's addresses */                                \
    X(memory, 130)            /* a trip to the L2 cache */                                         \
    X(launch, 8200)           /* each that halves add */                                           \
    X(panel, 16)              /* around the instructions for 64 of K */                            \
    X(panel_wait, 210)        /* and for its weights and its sums */                               \
    X(scales_wait, 67)        /* for a warpgroup to agree on scales */                             \
    X(gradient_block, 6000)   /* to fill its stages, and to write and read a partial sum */        \
    X(row_sum, 6.3)           /* to gather a fused sum from a warp's lanes */                      \
    X(split, 1.8)             /* slots for each element: to scale it and store it as halves */     \
    X(join, 1.8)              /* to load it from those */                                          \
    X(body, 0.85)             /* factors: on the slots of a body */                                \
    X(plain_products, 0.38)   /* on the cycles of matmuls */                                       \
    X(half_products, 0.31)                                                                         \
    X(warp_halves, 2.1)                                                                            \
    X(by_warp, 0.43)          /* on all cycles of such a tile */                                   \
    X(ready_weights, 2.8)     /* on those of its start */                                          \
    X(deferred_products, 1.1)                                                                      \
    X(rematerialised, 1.1)    /* each phase then holds one kind of work, so less overlaps */       \
    X(crowded, 5.2)           /* for each share of a thread's registers that it has too few */     \
    X(stalls, 3)              /* on a warp's cycles: its waits, which no other warp shortens */    \
    X(cached_partials, 0.84)  /* of the traffic to the L2 cache, how much is waited for */         \
    X(uncached_partials, 1.6)                                                                      \
    X(spills, 8.3)                                                                                 \
    X(halves_spills, 5.7)                                                                          \
    X(kept, 2.1)                                                                                   \
    X(split_weights, 0.12)                                                                         \
    X(weights, 0.19)                                                                               \
    X(fetches, 0.19)
// clang-format on

typedef struct {
#define X(name, value) double name;
    COSTS(X)
#undef X
} Costs;

const Costs *cuda_costs(void);

#endif
