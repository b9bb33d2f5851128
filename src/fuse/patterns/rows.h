/* The pattern table. Each row is a rewrite from graph to graph, in a file of its own. */
#ifndef JF_FUSE_PATTERNS_ROWS_H
#define JF_FUSE_PATTERNS_ROWS_H

#include "ir/build.h"

/* X(rewrite, name), in the order in which they apply. */
#define PATTERN_ROWS(X)                                       \
    X(rewrite_activations, "activation with its derivatives") \
    X(rewrite_fourier_features, "Fourier features")           \
    X(rewrite_pair_tables, "matmul of a table of pairs")      \
    X(rewrite_single_columns, "matmul of a single column")    \
    X(rewrite_joined_rows, "network on joined rows")          \
    X(rewrite_biases, "bias + activation")                    \
    X(rewrite_multiply_adds, "multiply-add")

/* What a row works on. */
typedef struct {
    Graph *g;
    RefList values; /* which it replaces */
    RefList nodes;  /* what they were computed from when it started, operands first */
} Rewriting;

/* Each returns the number of nodes that it matched. */
#define X(rewrite, name) int rewrite(const Rewriting *work);
PATTERN_ROWS(X)
#undef X

/* Applies `match`, which gives NO_REF for a node that it leaves alone. Counts the others. */
int rewrite_matches(const Rewriting *work, Rewrite match, const void *context);

enum { SEVERAL_USERS = -1 };

/* By node: the one node that uses it, once; else SEVERAL_USERS. */
const Ref *find_only_users(const Rewriting *work);

#endif
