/* What planning knows of NVIDIA's GPUs. Cycles are those of one multiprocessor. */
#ifndef JF_FUSE_CUDA_MACHINE_H
#define JF_FUSE_CUDA_MACHINE_H

#include "fuse/cuda/costs.h"
#include "fuse/schedule/plan.h"

enum {
    WARP = 32,
    MOST_WARPS = 16,
    SCHEDULERS = 4,
    FIRST_SM_TO_START_EARLY = 90, /* a kernel, while the last one still runs */

    /* A fragment is a matrix instruction's result. Its long side runs along a tile's columns,
     * except by warp. */
    FRAGMENT_LONG = 16,
    FRAGMENT_SHORT = 8,

    BYTES_PER_CYCLE = 32,            /* from the L2 cache, when all multiprocessors pull at once */
    CACHE_PER_PROCESSOR = 300 * 1024 /* of the L2 cache */
};

/* A matrix instruction. codegen/cuda/device has a struct of the same name. */
typedef struct {
    const char *name;
    int k;                     /* of one step */
    int halves;                /* in which it holds each operand, and each sum */
    double issue, prepare;     /* slots: for a fragment's step, and to load and ready an element */
    double cycles;             /* for which a fragment's step occupies the arithmetic unit */
    bool has_scales, is_wgmma; /* the former: it takes tile buffers as halves; see halves.h */
} InstructionTraits;

extern const InstructionTraits instruction_traits[INSTRUCTION_COUNT];

/* The fastest that keeps to the precision asked for. f16 needs `fits_f16`. */
Instruction best_instruction(const Source *source, bool fits_f16);

/* Likewise among those that take halves; FMA if the target has none. */
Instruction instruction_for_halves(const Source *source);

/* What multiplies the operands that are not halves. */
Instruction plain_instruction(Instruction instruction);

/* Whether the target has an instruction, and it is at least as precise as the best. */
bool may_use(const Source *source, Instruction instruction, bool fits_f16);

/* A way to fill a multiprocessor. */
typedef struct {
    int warps, blocks;
} Occupancy;

/* The shared memory that a block may have. */
int64_t shared_elements(const Source *source, Occupancy occupancy);

/* What a tile that runs by layer may keep in the workspace. */
int64_t most_kept_elements(const Source *source);

int thread_registers(Occupancy occupancy);

typedef struct {
    double instructions, cycles;
} WarpWork;

/* Of one step along K, for which a thread loads and readies `prepared` elements. */
WarpWork step_work(const Source *source, Instruction instruction, int fragments, int prepared);

/* How long a scheduler takes that is `busy` for so long, if its slowest warp would take `alone`. */
double scheduler_cycles(double busy, double alone);

#endif
