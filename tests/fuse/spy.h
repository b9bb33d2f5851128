/* Watches the plans that the engine makes behind its public API, puts each through the
 * verifiers, and can make the target a smaller GPU than it is. */
#ifndef JF_TESTS_SPY_H
#define JF_TESTS_SPY_H

#include "common/formula.h"
#include "common/verify_plan.h"
#include "support/hash.h"

/* The less usual ways through generated code. */
typedef enum {
    PATH_MANY_TILES = 1 << 0, /* a block takes several tiles, and the very last is ragged */
    PATH_SPILLED = 1 << 1,
    PATH_SPILLED_SUM = 1 << 2,     /* a tile buffer that is reduced over its rows */
    PATH_SPILLED_OPERAND = 1 << 3, /* of a matmul */
    PATH_REMATERIALISED = 1 << 4,
    PATH_STREAMED = 1 << 5, /* weights of a tile that are not copied to shared memory */
    PATH_TEAMS = 1 << 6,
    PATH_SPLIT_K = 1 << 7,
    PATH_BATCHED = 1 << 8,
    PATH_SPLIT_REDUCTION = 1 << 9,
    PATH_BY_WARP = 1 << 10,
    PATH_SHARED_OPERAND = 1 << 11, /* by warp, a matmul's operand passes through shared memory */
    PATH_STACK_IN_REGISTERS = 1 << 12,
    PATH_HALVES = 1 << 13,
    PATH_HALVES_LOADED = 1 << 14,   /* by a body */
    PATH_DEFERRED = 1 << 15,        /* an outer product has a launch of its own */
    PATH_SEVERAL_BUNDLES = 1 << 16, /* of one stack */
    PATH_FUSED_SUMS = 1 << 17,
    PATH_FORWARDED = 1 << 18, /* by layer, an operand is stored to shared memory too */
    PATH_FETCHED = 1 << 19,
    PATH_IN_PLACE = 1 << 20 /* halves may overwrite what their phase has read */
} PlanPath;

typedef struct {
    int kernels; /* not counting the launches that halves add */
    int regions[REGION_KINDS];
    int fallbacks;                /* row-local parts that got no tile region */
    unsigned instructions, paths; /* a bit for each Instruction and PlanPath */
    int shared_bytes;             /* the most of any kernel */
    int64_t workspace_bytes;
    Hash128 schedule; /* of every knob but the numbers of blocks */

    /* Of the tile programs that run. */
    int matmuls, tallest_stack, most_outer_pairs;
} PlanFacts;

typedef struct {
    Target limits; /* of a GPU: any of sm, processors and shared_per_block that is not 0 */
    jf_status (*examine)(const Compiled *compiled); /* each module, after the verifiers */
    int modules;                                    /* that have been generated to run */
    PlanFacts latest;
} Spy;

extern Spy spy;

/* ---- subject.c ---- */

/* A graph, and what to plan of it. */
typedef struct {
    const char *text;      /* or, if NULL, */
    const char *file;      /* from the root of the checkout */
    int64_t rows;          /* the size N; M and K are 256 */
    const char *arch;      /* default sm_90 */
    const jf_stage *stage; /* for a graph with a loss; default Adam */
    jf_options options;
} Subject;

jf_program *subject_program(jf_device *device, Subject subject);

/* Of the training step if there is a loss, else of the outputs. Free it with jf_free(). */
char *subject_dump(Subject subject, jf_dump_stage stage);
PlanFacts subject_plan(Subject subject);

/* Free them with free(). */
double *numbers_of(jf_program *program, const char *name, size_t *count);

/* The inputs and the parameters. */
void copy_variables(jf_program *from, jf_program *to);

/* By the relative L2 error, which it returns; but what is huge or not finite, one by one. */
double assert_agreement(jf_program *program, jf_program *reference, const char *name,
                        double tolerance);

#endif
