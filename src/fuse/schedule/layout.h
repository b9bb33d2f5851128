/* A layout: where everything lies, and which blocks and warps run what. Offsets and strides are
 * stated here alone; device code receives them. They count elements unless they say bytes. */
#ifndef JF_FUSE_SCHEDULE_LAYOUT_H
#define JF_FUSE_SCHEDULE_LAYOUT_H

#include "fuse/tile/program.h"

enum { LONGEST_PERIOD = 6 }; /* phases or tasks in one turn of a loop that equal layers share */

typedef enum {
    IN_SHARED,    /* on the CPU, the thread's scratch memory */
    IN_SPILL,     /* the block's share of the workspace */
    IN_REGISTERS, /* `offset` is the first tile buffer to have the same registers */
    IN_KEPT,      /* in the workspace, for all of the region's rows */
    NOWHERE       /* the tile buffer is held only in its other form: plain, or as halves */
} Memory;

/* The stride is from row to row; on the CPU, in vectors from strip to strip. */
typedef struct {
    Memory memory;
    int stride;
    int64_t offset;
} Placed;

typedef struct {
    /* A warp takes this many rows by columns at a time. In an outer product they are those of the
     * result. On the CPU, `stride` is that of the task's totals or of its staging area. */
    int rows, columns, stride;
    int first_warp;
    int unroll;         /* of the loop along K */
    int first_resident; /* by warp: that of its first stack */
    Placed totals;      /* of a sum over rows, while the block runs */
} TaskLayout;

/* An array that a block copies to shared memory once, as rows of `length` elements. By warp it is
 * the weights of one stack, in the order in which lanes read them, with a row for every 8 columns.
 */
typedef struct {
    int buffer;
    int rows, length, stride;
    int first_phase; /* by which it must be there */
    int64_t offset;
    int64_t group_stride; /* in the buffer, if only the share of the block's group is copied */
    bool is_split;        /* by warp: it lies as halves */
} Resident;

/* Operands of a stack whose halves lie side by side in shared memory, from `offset` on. One
 * instruction multiplies them all. */
typedef struct {
    int stack;
    Indices members; /* among its operands */
    int64_t offset;
} Bundle;

/* By layer: a tile buffer is copied to shared memory for the matmuls of one phase. */
typedef struct {
    int phase, buffer;
    int64_t offset;
    bool is_forwarded; /* the phase before stores it there too, so nothing is waited for */
} Fetch;

typedef struct {
    bool by_warpgroup; /* it multiplies halves by halves, or stores some */
    LIST(Bundle) bundles;
    int64_t *weights; /* by stack: where its split weights start, or UNSET if it is plain */
    int early_loads;  /* so many slow loads of its body fill the wait for its last matmul */
    bool sides[2];    /* of an outer product: whether it reads the halves of each */
    bool is_deferred; /* to the launch that sums over all rows */
} TaskHalves;

/* Tile buffers as scaled f16, which codegen/cuda/device/halves.cuh describes. */
typedef struct {
    int count;       /* of halves that a number has */
    int warps;       /* of a block */
    bool runs_ahead; /* warps have the registers to load their next weights early */
    Placed *buffers; /* by tile buffer. The stride is from strip to strip */
    TaskHalves *tasks;
    LIST(Fetch) fetches;
    Placed exchange; /* of scales; each warpgroup has two copies of `stride` */
    int64_t weights; /* all that are split */
    int64_t kept;    /* for each strip of the region's rows */
    int splits;      /* the partial sums of each deferred outer product */
    int depth;       /* the strips that those take at once */
} HalvesLayout;

typedef struct {
    const TileProgram *program;
    Placed *buffers;   /* by tile buffer */
    TaskLayout *tasks; /* by task */
    LIST(Resident) residents;
    HalvesLayout *halves;   /* or NULL */
    Table resident_index;   /* by buffer */
    int64_t shared, spill;  /* for each block */
    int64_t warp_shared;    /* by warp: the tile buffers of each, at the end of `shared` */
    int64_t staging_offset; /* CPU: where matmuls' results and rows from memory wait for a body */
    bool adds_in_cache;     /* GPU: the L2 cache adds to partial sums, and nothing waits for it */
} TileLayout;

/* Where a matmul region keeps its slices of the operands, and on the CPU its results. */
typedef struct {
    Placed left, right, results;
    int axes[2], vectors[2]; /* each operand is read along an axis, so many elements at a time */
    int result_vector;       /* GPU: likewise along the columns */
    int64_t copy_stride;     /* GPU: to the second copy of both operands */
} MatmulLayout;

/* How a GPU's block takes a reduce region. */
typedef struct {
    Extent results, terms; /* of which one counts vectors */
    int lanes;             /* the results that it takes at once */
    bool slices_adjoin; /* neighbouring threads share a result; else they take neighbouring ones */
    int parts;          /* a thread's terms if it keeps something for each, else 0 */
} ReduceLayout;

typedef struct {
    Extent first_block, blocks;
    int shared_bytes;
    Extent work; /* roughly, scalar operations */
    Extent spill_bytes, kept_bytes,
        weights_bytes; /* where a tile's shares of the workspace start */
    union {
        const TileLayout *tile;
        const MatmulLayout *matmul;
        const ReduceLayout *reduce;
    };
} RegionLayout;

/* What a kernel of the partition launches, in this order. Only halves need the first and the last.
 */
typedef enum { LAUNCH_WEIGHTS, LAUNCH_REGIONS, LAUNCH_GRADIENTS, LAUNCH_KINDS } LaunchKind;

typedef struct {
    int kernel;
    LaunchKind kind;
    Extent blocks, work;
    int threads, shared_bytes;
} LaunchLayout;

typedef struct {
    Extent offset_bytes;             /* in the workspace */
    Extent partials, partial_stride; /* 1 and unused, for a plain array */
} BufferLayout;

typedef struct {
    LIST(LaunchLayout) launches;
    RegionLayout *regions;
    BufferLayout *buffers;
    Extent workspace_bytes;
} Layout;

/* The copy of a buffer in shared memory, or NULL. */
static inline const Resident *find_resident(const TileLayout *tile, int buffer) {
    int index = table_get(&tile->resident_index, &buffer, sizeof buffer);
    return index == TABLE_MISSING ? NULL : &tile->residents.items[index];
}

static inline bool is_deferred(const TileLayout *tile, int task) {
    return tile->halves && tile->halves->tasks[task].is_deferred;
}

/* The elements of the outer products that each block sums for itself. */
int64_t block_partials(const TileLayout *tile);

/* A range of a block's memory that is wanted for some phases. */
typedef struct {
    int first_phase, last_phase;
    int64_t size;
    Placed *placed;
} Reservation;

typedef LIST(Reservation) Reservations;

/* Gives offsets to `first`, and then to the tile buffers that are in `memory`, with room for `rows`
 * points. Those whose phases do not overlap share memory. Operands of matmuls go first, and what
 * would end beyond `limit` moves to IN_SPILL. Returns the elements used. */
int64_t pack_tile_buffers(Arena *arena, TileLayout *tile, Memory memory, int rows, int64_t limit,
                          Reservations first);

#endif
