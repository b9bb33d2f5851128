/* The Jacobian of a sum of squares, as matrices [J r 0]. A row has a residual's gradient by all
 * trained parameters, the residual, and zeros that align the next row.
 *
 * What is too large to hold at once is computed in slabs of rows, one after another.
 *
 * The residuals lie in strands: one for each column of a narrow table, and one for a wide table.
 *
 * With ranks, each has its own rows of a table. A table that has no such rows, as a penalty has
 * none, is computed by all together and counts as rank 0's. */
#ifndef JF_TRAIN_JACOBIAN_H
#define JF_TRAIN_JACOBIAN_H

#include "train/session.h"

/* The prefix of the states that scale the columns of unknowns. */
#define UNIT_STATE "@unit"

typedef struct JacobianTable JacobianTable;

/* Start one with the first field. */
typedef struct {
    Session *session;
    JacobianTable *tables; /* in the graph's memory */
    int table_count;
    RefList residuals; /* the tables with the rows of all ranks */
    RefList strands;
    Dim columns;        /* of the matrices */
    Assignments totals; /* over the ranks, that the rows take as constants */
    Executable *totalling;
    Executable *whole; /* for the tables that need no slabs */
    RefList whole_matrices;
    bool planned;
    bool has_slabs; /* on any rank; this and the width once it is prepared */
    int64_t width;
} Jacobian;

/* Adds the matrices of one of residual_tables(), as graph, for a slab. With 0 rows it adds them
 * whole, which only a table of few columns allows. */
void jacobian_add_matrices(Graph *g, const Problem *problem, Ref table, int64_t slab_rows,
                           RefList *matrices);

/* Finds the tables and their strands. Fails if the loss is no sum of squares. */
jf_status jacobian_find(Jacobian *jacobian);

/* Needs no sizes. Again if the precision changes. */
jf_status jacobian_compile(Jacobian *jacobian);

/* Chooses slabs of about `slab_size` numbers, and holds up to four slabs' worth whole. Does nothing
 * while a size is not bound. */
jf_status jacobian_plan(Jacobian *jacobian, Lengths lengths, int64_t slab_size);

/* Each set of slabs has an executable, and all that is held whole has the last. NULL past it. */
Executable *jacobian_part(const Jacobian *jacobian, int index);

jf_status jacobian_prepare(Jacobian *jacobian);
void jacobian_free(Jacobian *jacobian);

/* How many residuals this rank has, in one strand or in all. */
int64_t jacobian_strand_rows(const Jacobian *jacobian, int strand);
int64_t jacobian_rows(const Jacobian *jacobian);

typedef struct {
    const jf_buffer *matrix; /* valid until the next visit */
    int64_t count;           /* of its rows; any others mean nothing */
    int strand;
    int64_t first, first_of_all; /* where they start in the strand, and in all strands joined */
} JacobianRows;

typedef jf_status (*JacobianVisitor)(void *context, const JacobianRows *rows);

/* Computes every row of this rank's at the parameters as they are. */
jf_status jacobian_visit(const Jacobian *jacobian, JacobianVisitor visit, void *context);

/* The same again, but without slabs the rows are still there and need not be computed. */
jf_status jacobian_revisit(const Jacobian *jacobian, JacobianVisitor visit, void *context);

#endif
