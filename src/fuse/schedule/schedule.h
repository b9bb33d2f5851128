/* A schedule: every choice of how a partition runs, as plain numbers. Layout follows from it.
 *
 * As text it has a line for each kernel and each region:
 *
 *     kernel 0: warps=8 occupancy=1
 *       tile 0: strategy=block rows=16 instruction=tf32x3
 *
 * A schedule that is forced may leave out any line and any knob, and a line without a number is for
 * all of its kind. What it leaves open is chosen as usual. */
#ifndef JF_FUSE_SCHEDULE_SCHEDULE_H
#define JF_FUSE_SCHEDULE_SCHEDULE_H

#include "fuse/partition/partition.h"

// clang-format off
/* X(knob, its name, what has it) */
#define KNOBS(X)                                                                                   \
    X(WARPS, warps, OF(KERNEL))                /* in a block */                                    \
    X(OCCUPANCY, occupancy, OF(KERNEL))        /* blocks that a multiprocessor has room for */     \
    X(STRATEGY, strategy, OF(TILE))            /* a Strategy */                                    \
    X(ROWS, rows, OF(TILE) | OF(MATMUL))       /* that a block takes at once */                    \
    X(COLUMNS, columns, OF(MATMUL))            /* likewise */                                      \
    X(K, k, OF(MATMUL))                        /* likewise */                                      \
    X(INSTRUCTION, instruction, OF(TILE) | OF(MATMUL)) /* an Instruction */                        \
    X(TEAM, team, OF(TILE))                    /* blocks that compute one tile and share its sums */\
    X(REMATERIALISE, rematerialise, OF(TILE))  /* operands of outer products are computed again */ \
    X(FUSE_SUMS, fuse_sums, OF(TILE))          /* bodies take the sums over rows themselves */     \
    X(UNIFORM, uniform, OF(TILE))              /* all layers lie alike, so they can share a loop */\
    X(UNROLL, unroll, OF(TILE))                /* fragments in one turn of a loop along K */       \
    X(VECTOR, vector, OF(MAP) | OF(REDUCE))    /* elements that a thread takes at once */          \
    X(AXIS, axis, OF_NESTS)                    /* along which vectors run */                       \
    X(SLICES, slices, OF(MAP) | OF(REDUCE))    /* threads that share one result */                 \
    X(HOLD, hold, OF(REDUCE))                  /* a row stays in registers between passes */       \
    X(BLOCKS, blocks, OF_NESTS | OF(TILE))     /* at most; fewer rows may take fewer */

typedef enum {
#define X(knob, name, owners) KNOB_##knob,
    KNOBS(X)
#undef X
    KNOB_COUNT
} Knob;
// clang-format on

typedef enum {
    BY_BLOCK, /* a block's warps share each phase of a tile */
    BY_WARP,  /* each warp takes its own rows through all phases, in registers */
    BY_LAYER  /* by block, but halves lie in the workspace, and a later launch sums their outer
                 products */
} Strategy;

/* How a GPU multiplies matrices. cuda/machine.c has their traits. */
typedef enum {
    FMA,
    TF32X3,
    F16X3,
    WGMMA_F16X3,
    TF32,
    F16X1,
    WGMMA_F16X1,
    F16,
    F64,
    INSTRUCTION_COUNT
} Instruction;

enum { UNSET = -1 }; /* the knob is left open, or does not apply */

typedef struct {
    int of[KNOB_COUNT];
} Choices;

typedef struct {
    Choices *kernels, *regions;
} Schedule;

Choices no_choices(void);

/* `text` may be NULL. Mistakes leave the innermost arena_try(), as do those of the next two. */
Schedule schedule_parse(Arena *arena, const Partition *partition, const char *text);

/* The knobs of one kernel or region while they are chosen. */
typedef struct {
    Arena *arena;
    const char *subject; /* as "tile 0" */
    const Choices *forced;
    Choices *chosen;
} Chooser;

/* Sets a knob to its forced value if it has one, else to `preferred`, and returns that. `allowed`
 * has `count` values that will do as well; if it is NULL, any from 1 to `count` will. */
int choose_knob(const Chooser *chooser, Knob knob, int preferred, const int *allowed, int count);

_Noreturn void refuse_schedule(Arena *arena, const char *format, ...) JF_PRINTF(2);

/* Whether the forced schedule leaves a knob open or gives it this value. */
static inline bool permits(const Chooser *chooser, Knob knob, int value) {
    return chooser->forced->of[knob] == UNSET || chooser->forced->of[knob] == value;
}

/* A schedule that is being chosen. */
typedef struct {
    Arena *arena;
    const Partition *partition;
    Schedule forced, chosen;
    Alternatives *alternatives; /* to fill, or NULL */
} Scheduling;

Chooser kernel_chooser(const Scheduling *scheduling, int kernel);
Chooser region_chooser(const Scheduling *scheduling, int region);

/* Refuses a forced knob that was not taken up. */
void check_forced(const Scheduling *scheduling);

const char *knob_value_text(Arena *arena, Knob knob, int value);
void print_knobs(Text *text, const Choices *choices);
void print_schedule(Text *text, const Partition *partition, const Schedule *schedule);

#endif
