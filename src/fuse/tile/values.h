/* What a tile region computes, before it is cut into phases: values of a few columns for each row.
 *
 * Layout operations are gone. A graph value is a list of pieces, ranges of columns that are each
 * one tile value, so that a concatenation or a slice only picks from lists. Narrow values are split
 * into single columns, which one thread can combine in any way. */
#ifndef JF_FUSE_TILE_VALUES_H
#define JF_FUSE_TILE_VALUES_H

#include "fuse/tile/program.h"

typedef enum {
    VALUE_NUMBER,
    VALUE_OUTSIDE, /* columns first, first + step, ... of `node`, which the tile does not compute */
    VALUE_OP,   /* operands of width 1 are broadcast; OP_TAKE has columns of `node` as if outside */
    VALUE_JOIN, /* `parts`, side by side; never a piece, nor an operation's operand */
    VALUE_MATMUL, /* operand 0 times the columns of `node` from `first` on */
    VALUE_PICK,   /* columns first, first + step, ... of operand 0; or those in `columns` */
    VALUE_REDUCE, /* each `step` neighbouring columns of operand 0, reduced by `op` */
    VALUE_REDUCE_DIRECTIONS /* of operand 0, by `op` */
} ValueKind;

typedef struct {
    ValueKind kind;
    Op op;
    int width;
    int operands[3];
    Ref node;
    RowAxes axes;    /* of `node` */
    int needs_range; /* of a matmul */
    int directions;  /* 0 if it is the same for all of a point's; a pick repeats such an operand */
    int first, step;
    double number;
    const int *columns;
    const int *parts; /* up to a -1 */
} TileValue;

_Static_assert(sizeof(TileValue) == 80, "values are hashed as bytes, so they may have no padding");

typedef struct {
    TaskKind kind;
    int buffer;
    int value;
    Access access;    /* TASK_MAP: where the value is stored */
    OuterPairs pairs; /* of values, if it is an outer product or a line of one */
    bool sums_rows;   /* TASK_MAP: `access` is to the partial sum of the value's rows */
} TileResult;

typedef LIST(TileResult) TileResults;

/* Columns of a graph value. A tile value of width 1 fills them all. */
typedef struct {
    int value; /* or ABSENT */
    int width;
} Piece;

enum { ABSENT = -1 }; /* the zeros of a padding, which add nothing and need no multiplying */

typedef LIST(Piece) Pieces;

/* Start one with the first four fields. */
typedef struct {
    Arena *arena;
    const Partition *partition;
    const Region *region;
    int most_scalars;       /* a range of up to so many columns is split into single ones */
    LIST(TileValue) values; /* operands first */
    RefList nodes;          /* by value: the node that names it, or NO_REF */
    TileResults results;
    Table value_index, join_index;
} TileValues;

/* Whether a value reads its operand from a tile buffer, since threads need each other's columns. */
static inline bool reads_buffer(const TileValue *value) { return value->kind >= VALUE_MATMUL; }

static inline int value_arity(const TileValue *value) {
    return value->kind == VALUE_OP ? op_info[value->op].arity : reads_buffer(value);
}

/* The index of a value; an equal one is reused. */
int tile_value(TileValues *values, TileValue value);
int tile_op(TileValues *values, Op op, int a, int b, int c);

/* The value with a row for each of so many directions, or as it is if they are 0. */
int for_each_direction(TileValues *values, int value, int directions);

/* Appends `count` columns of a piece, from `first` on and `step` apart. */
void append_columns(TileValues *values, Pieces *pieces, Piece piece, int first, int count,
                    int step);

/* Column j of the result is column columns[j] of `source`, or absent where that is -1. */
Pieces select_columns(TileValues *values, Pieces source, const int *columns, int count);

/* Operands are as wide as the result. */
Pieces combine_pieces(TileValues *values, Op op, const Pieces *operands);

/* One value with all the columns. */
int join_pieces(TileValues *values, Pieces pieces);
int piece_value(TileValues *values, Piece piece);

#endif
