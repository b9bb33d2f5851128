/* While levels are assigned: from which level a user can have a value, by computing it again or
 * from memory. `why` and `user` make the reason that a dump gives for a store. */
#ifndef JF_FUSE_PARTITION_PLACER_H
#define JF_FUSE_PARTITION_PLACER_H

#include "fuse/partition/steps.h"

#define LEAVES_TILE "it leaves the rows of its tile"
#define LEAVES_ROWS "its user needs other rows of its reduction"
#define PICKED_AT_RANDOM "its rows are picked at random"
#define STATE_CHANGES "its state is updated while the value is in use"

enum { MOST_COST = INT32_MAX / 32 };

/* What it takes to compute a value where it is used. */
typedef struct {
    int cost, depth;      /* as a tree, and its longest chain */
    int copies;           /* of some of its work, where sums are written out; else 0 */
    int passes;           /* of a reduce region, which its reductions take */
    int64_t largest_load; /* elements of the largest array that it reads */
    bool has_partials, reads_state;
    bool has_stored_rows; /* FROM_REDUCE: later levels can compute it */
    bool is_fickle;       /* computed twice, it may round differently */
} Inlining;

typedef struct {
    int count;
    Ref last;
    int variable;  /* that is assigned the value and has no buffer yet, plus 1 */
    bool compared; /* one of them tests it for equality */
    bool lead_to_tile;
} Users;

typedef struct {
    Arena *arena;
    const Source *source;
    const Graph *g;
    const Advice *advice;
    Partition *partition;
    const RowFacts *rows; /* these four are by node */
    const Users *users;
    Placement *placements;
    Inlining *inlinings;
    Table claimed; /* the variables that have a buffer for their new value */
    Table anchors; /* of reductions */
} Placer;

/* `like` gives its shape, and its name if `variable` is IN_WORKSPACE. */
int add_buffer(Arena *arena, Partition *partition, int variable, Ref like, const char *reason);

/* What an assignment writes: a dense array is the same in any shape. */
Ref assigned_value(const Graph *g, const Assignment *assignment);

/* A new buffer for a node's value: the variable that it is assigned to, or workspace. */
int result_buffer(Placer *p, Ref ref, const char *reason);

/* Has a value written to memory, and returns the level from which it can be loaded. */
int store_value(Placer *p, Ref ref, const char *why, Ref user);

/* The level from which a value lies dense in memory. */
int dense_level(Placer *p, Ref ref, const char *why, Ref user);

/* Whether the value is a buffer's elements at regular strides. */
bool is_addressable(const Placer *p, Ref ref);

bool is_cheap(const Placer *p, Ref ref);

/* Whether a value is a table, if it is made from arrays of at most `largest_load` elements. */
bool is_table_of(const Placer *p, Ref ref, int64_t largest_load);

/* The level from which any region can compute a value, or load it, once for each element. */
int inline_level(Placer *p, Ref ref, Ref user);

/* The level from which `user` can have a value at any index, as often as it likes. */
int shared_level(Placer *p, Ref ref, bool may_reduce, const char *why, Ref user);

/* Adds up what computing a node inline takes, once its level is known. */
void inherit_costs(Placer *p, Ref ref);

/* Makes a node a reduction that level `written` leaves in memory, whole or as partial sums. */
void place_sum(Placer *p, Ref ref, int written, Op reduce, bool partial);

/* Scalar states, such as a step count, are read in the first kernel only. What is made of them is
 * handed on, so that a later kernel may update them in place while all its blocks use that. */
bool is_scalar_of_state(const Placer *p, Ref ref);
void snapshot_state(Placer *p, Ref ref, int level, Ref user);

#endif
