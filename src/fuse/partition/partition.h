/* A partition: the regions that cover a function, their order, and the buffers between them. */
#ifndef JF_FUSE_PARTITION_PARTITION_H
#define JF_FUSE_PARTITION_PARTITION_H

#include "fuse/partition/body.h"
#include "fuse/partition/rows.h"
#include "ir/axes.h"

enum { IN_WORKSPACE = -1, NO_BUFFER = -1 };

typedef struct {
    const char *name;
    int variable; /* or IN_WORKSPACE */
    bool is_old;  /* the variable as it was before the run */
    bool is_integer;
    Extent count;
    Extent row_length; /* the last size of its shape */

    /* A reduction that several blocks share leaves a partial sum for each. */
    Op reduce;        /* OP_ADD, OP_MINIMUM or OP_MAXIMUM; OP_NONE for a plain array */
    bool is_by_group; /* the blocks of each group of a tile region fill their own share of it */

    const ConstantArray *constants; /* what it holds from the start, or NULL */
    const char *reason;             /* why the value is written to memory */
} Buffer;

/* How a body gets a node's value, unless an earlier level has stored it. */
typedef enum {
    FROM_OPERANDS, /* it computes it */
    FROM_MEMORY,   /* it loads it from `home` */
    FROM_PARTIALS, /* it reduces the partial sums in `home` */
    FROM_MATMUL,   /* it computes it, but only in the region of the matmul `anchor` */
    FROM_REDUCE,   /* likewise, in a region of the reductions that are like `anchor` */
    FROM_TILE      /* only the tile region of its rows has it */
} Origin;

typedef struct {
    Origin origin;
    int level;  /* the first at which a body can have it */
    int home;   /* or NO_BUFFER */
    int stored; /* a plain buffer that it is written to at `level`, or NO_BUFFER */
    Ref anchor;
    AxisSet kept;   /* FROM_REDUCE: its long axes that are not reduced */
    int splits;     /* of a reduction or a matmul: into how many partial sums */
    bool sums_rows; /* of a reduce region if it has an anchor, else of a tile region */
    bool is_table;  /* far larger than what it is made of, as of all pairs; better not stored */
    bool absorbed;  /* into its one user, which writes it */
    bool pinned;    /* an extreme that is compared with its terms, so both are computed together */
} Placement;

typedef enum { REGION_MAP, REGION_REDUCE, REGION_MATMUL, REGION_TILE, REGION_KINDS } RegionKind;

/* The body runs over the domain. */
typedef struct {
    Domain domain;
    Body body;

    /* Map: it takes one element at a time, and those from axis `kept_axes` on in order. */
    bool is_scalar, is_serial;

    /* Reduce: the axes from `kept_axes` on are reduced. */
    int kept_axes;
    bool reduces_inner_axis; /* neighbours in memory go to the same result */
    bool over_table;         /* its terms are computed from far fewer numbers */
    bool sums_rows;          /* some step is a STEP_ACCUMULATE_ROWS */
    int passes;              /* over the reduced axes, one after another */

    /* Matmul: the axes are the batch, rows, columns and K. The last steps of these are the
     * operands. If it is split along K, the body only stores a partial sum. */
    Body left, right;

    int splits; /* reduce and matmul: shares of the terms, each with its partial sum */
} LoopNest;

typedef struct {
    Ref value;
    int buffer;
} TileOutput;

typedef struct {
    Extent rows; /* points, in each group */
    int groups;
    LIST(TileOutput) outputs;
} TileRegion;

typedef LIST(int) Indices;

typedef struct {
    RegionKind kind;
    int level;             /* regions of one level are independent */
    RefList nodes;         /* that it computes */
    Indices reads, writes; /* buffers */
    union {
        const LoopNest *nest;
        const TileRegion *tile;
    };
} Region;

/* Regions of one level that are launched together. Its heaviest kind comes first. */
typedef struct {
    int first, end;
} KernelSpan;

typedef struct {
    const Source *source;
    Rows rows;
    const char *const *names;    /* by node: the user's, or one made from the user's */
    const Placement *placements; /* by node */
    LIST(Buffer) buffers;
    LIST(Region) regions;     /* in the order of their kernels */
    LIST(KernelSpan) kernels; /* to run one after another */
} Partition;

extern const char *const region_kind_names[REGION_KINDS];

/* The buffer in which a body at `level` finds all of a value, or NO_BUFFER. */
int buffer_at_level(const Partition *partition, Ref ref, int level);

static inline bool is_tile_sum(const Placement *placement) {
    return placement->sums_rows && placement->anchor == NO_REF;
}

static inline bool is_scalar_map(const Region *region) {
    return region->kind == REGION_MAP && region->nest->is_scalar;
}

/* Whether a tile region at `level` computes a value rather than reading it. */
bool is_computed_in_tile(const Partition *partition, Ref ref, int level);

/* The step that reduces the terms of a sum, a minimum or a maximum. */
static inline Op combiner_of(Op reduction) {
    return reduction == OP_SUM ? OP_ADD : reduction == OP_MIN ? OP_MINIMUM : OP_MAXIMUM;
}

/* Whether `width` neighbours along `axis` are contiguous and aligned, wherever a multiple of
 * `width` starts them. */
bool is_packed(const Partition *partition, const Access *access, int axis, int width);

/* Whether a step of a reduce region loads what depends on the row and on the place in it. */
bool loads_terms(const LoopNest *nest, const Step *step);

/* Roughly, the scalar operations of a loop nest. */
Extent nest_work(const Region *region);

#endif
