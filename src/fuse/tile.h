/* A tile region: blocks take tiles of rows through a row-local graph, on chip.
 *
 * A tile's work is tasks, in stages with a barrier between them. All that passes from one stage to
 * another lies in slots, so every task stands alone: it reads slots and writes others. */
#ifndef JF_FUSE_TILE_H
#define JF_FUSE_TILE_H

#include "fuse/body.h"

enum { WARP_ROWS = 16, HELD_COLUMNS = 8 }; /* a patch of a tile that runs by warps */

/* A value for each row of the tile and each of `width` columns. */
typedef struct {
    const char *name;
    int width;
    int first_stage, last_stage; /* written from, and read until */
    bool multiplied;             /* an operand of a product, so it must stay on chip */
    bool summed;                 /* over rows, so rows past the end must hold zeros */

    /* Layout, in elements. `pitch` is from row to row; on the CPU, in vectors from strip
     * to strip. */
    int pitch;
    int64_t offset;
    bool held;    /* it lies in registers */
    bool spilled; /* it lies in the block's share of the spill buffer, not on chip */
} Slot;

/* A slot times a matrix, whose strides are along the depth and along the task's columns. */
typedef struct {
    int slot, depth;
    Access weights;
    int64_t ready_offset; /* by warps: where the weights of a stack lie on chip */
} TileProduct;

typedef struct {
    int left, right;
} SlotPair;

typedef enum {
    TASK_LOOP,  /* products, then a body over rows and `width` columns */
    TASK_OUTER, /* adds the sum over pairs of left^T right, [height, width], to the block's part */
    TASK_SUM    /* folds the rows of a slot, by the buffer's op, into the block's part */
} TaskKind;

typedef struct {
    TaskKind kind;
    int stage, width, height;
    LIST(TileProduct) products; /* those that share their weights are adjacent */
    Body body;
    LIST(SlotPair) pairs;
    int slot, buffer;

    /* GPU layout: a warp takes items of this many rows (of the height, in TASK_OUTER)
     * by columns. */
    int item_rows, item_columns;
    int first_warp;
    int64_t total_offset; /* where the block's running totals lie on chip, if it has any */
} Task;

/* A buffer that a block copies on chip once, as rows of `length` elements, `pitch` apart. */
typedef struct {
    int buffer;
    int rows, length, pitch;
    int first_stage; /* that needs it */
    int64_t offset;
} Resident;

typedef struct {
    Extent rows;
    int tile_rows, stages;
    bool restaged; /* operands of weight gradients are computed again rather than kept */
    bool by_warps; /* GPU: each warp takes WARP_ROWS of the rows through all stages alone */
    int team;      /* blocks that all compute one tile, and share its outer products; usually 1 */
    bool parts_cached; /* GPU: all blocks' parts together stay in the L2 cache */
    LIST(Slot) slots;
    LIST(Task) tasks; /* by stage */
    LIST(Resident) residents;
    int64_t chip_elements, spill_elements; /* for each block */
    int64_t warp_elements;                 /* by warps: of the slots that each has on chip */
    int spill_buffer;
    int64_t staging_offset; /* CPU: where products and rows from memory wait for a body */
} Tile;

/* On a GPU such a loop has a thread for each row, rather than patches. */
static inline bool runs_row_by_row(const Task *task) {
    return task->kind == TASK_LOOP && task->width == 1 && !task->products.count;
}

bool products_stack(const TileProduct *a, const TileProduct *b);

/* How many products from `first` on share its weights, and so run as one. */
int task_stack_size(const Task *task, int first);

/* Roughly, the scalar operations of a task for one row. */
int64_t task_row_work(const Task *task);

#endif
