/* What one rank computes of a function: pieces that need no other rank, and sums between them.
 *
 * Summing is the only exchange. To join rows or to find an extreme, each rank puts what it has in a
 * place of its own among zeros. */
#ifndef JF_IR_SPLIT_LOCAL_H
#define JF_IR_SPLIT_LOCAL_H

#include "ir/function.h"

typedef struct {
    const Function *function;
    RefList sums; /* states that it assigns, and that are then summed over the ranks in place */
} LocalPiece;

typedef LIST(LocalPiece) LocalPieces;

/* In the graph's memory. The last has no sums, and makes all assignments that the function could
 * see. It is the function itself if nothing in that is split.
 *
 * `some_lack_rows` allows for a split variable of fewer rows than ranks, at the cost of copies. */
LocalPieces local_pieces(Graph *g, const Function *function, bool some_lack_rows);

/* The nodes under `value` that need the rows of other ranks, in scratch memory. */
RefList nodes_across_ranks(Graph *g, Ref value);

/* This rank's rows of a value that has no such nodes. NO_REF unless its first axis is split. */
Ref local_rows(Graph *g, Ref value);

#endif
