/* The row-local parts of a graph, which become tile regions.
 *
 * A component is a connected set of values that pass rows to one another, and holds a matmul of
 * rows by weights, or narrow rows that are taken apart and put together. Whether it fits in a tile
 * is decided here, before anything is placed. */
#ifndef JF_FUSE_PARTITION_ROWS_H
#define JF_FUSE_PARTITION_ROWS_H

#include "fuse/partition/row_forms.h"

/* Up to this many columns, a row's elements are scalars of one thread rather than a vector. */
enum { NARROW = 8 };

enum { MOST_TILE_NODES = 20000 }; /* a larger kernel would take minutes to compile */

enum { CHEAP = 24 }; /* a cost worth paying again rather than taking a trip to memory */

typedef struct {
    Ref component;     /* its first node; NO_REF if the node is in none */
    bool is_outer;     /* a matmul left^T right, whose K is the rows of both */
    bool is_shallow;   /* a matmul with a narrow K, which becomes multiply-adds */
    bool after_matmul; /* it is computed from a matmul of the component */
    bool feeds_matmul; /* a matmul of the component is computed from it */
    bool in_tile;      /* of an outer product: a component has its operands */
    bool needs_range;  /* it is a derivative or made from one, so f16 cannot hold it */
} RowFacts;

typedef struct {
    const RowFacts *of;       /* by node */
    const RowForm *forms;     /* likewise */
    LIST(const char *) notes; /* why row-local work is not in a tile region */
} Rows;

/* What a component would ask of a tile. Widths are elements of one row. */
typedef struct {
    int64_t
        rows; /* at most; of any component with its largest weights, since they share a kernel */
    int64_t live_width;  /* of the matmul operands that must be at hand together */
    int64_t total_width; /* of all the values that are too costly to compute again */
    int64_t layers;      /* the longest chain of matmuls */
    int64_t multiply_adds, weights, largest_weights, gradients;
    bool has_more_axes; /* groups or directions */
} TileNeeds;

/* Returns why such a tile does not fit or does not pay, or NULL if it does. */
typedef const char *(*TileJudge)(const Source *source, const TileNeeds *needs);

Rows find_rows(Arena *arena, const Source *source, TileJudge judge);

/* Whether a tile that computes a node would compute its operand `i` too. */
bool is_row_operand(const Source *source, const Rows *rows, Ref ref, int i);

/* The elements in each row. */
static inline int row_width(const Source *source, const Rows *rows, Ref ref) {
    return (int)column_count(source, ref, rows->forms[ref].axes).bound;
}

/* Side 0 or 1 of an outer product: the value whose rows it sums over. */
static inline Ref outer_operand(const Graph *g, Ref ref, int side) {
    return side ? operand_of(g, ref, 1) : operand_of(g, operand_of(g, ref, 0), 0);
}

#endif
