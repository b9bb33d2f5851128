/* The damped normal equations (J^T J + damping I) step = J^T r, on the device.
 *
 * With fewer residuals than unknowns, the dual form step = J^T (J J^T + damping I)^-1 r gives the
 * same step from a smaller matrix.
 *
 * Ranks sum J^T J, or in the dual form join their rows of J. Each then solves, and all go on with
 * the numbers of rank 0. */
#ifndef JF_TRAIN_NORMAL_H
#define JF_TRAIN_NORMAL_H

#include "train/algebra.h"
#include "train/jacobian.h"

typedef struct {
    int64_t unknowns, residuals;
} NormalSize;

static inline bool is_dual(NormalSize size) {
    return size.residuals > 0 && size.residuals < size.unknowns;
}

/* Of the matrix that is factored. */
static inline int64_t normal_order(NormalSize size) {
    return is_dual(size) ? size.residuals : size.unknowns;
}

typedef struct {
    const Jacobian *jacobian;
    const Algebra *algebra;
    void *library;

    bool dual;
    int size, order, width; /* unknowns; equations; columns of a matrix [J r 0] */
    jf_buffer *stack;       /* in the dual form, all those matrices, strand after strand */
    int64_t first_row;      /* of this rank's in those */
    jf_buffer *product;     /* J J^T, or that of [J r 0] with itself, whose row `size` is J^T r */
    jf_buffer *factor;
    jf_buffer *side;   /* the right side, which a solution replaces */
    jf_buffer *vector; /* `size` numbers and one more */

    double *gradient, *diagonal; /* on the host: J^T r, and the product's diagonal */
    double *staged;              /* on their way to the device */
} Normal;

/* It starts as all zeros, and is to be closed even after a failure. */
jf_status normal_open(Normal *normal, const Jacobian *jacobian);
void normal_close(Normal *normal);

/* The Jacobian has been prepared. */
jf_status normal_resize(Normal *normal, NormalSize size);

/* Sets the equations up at the parameters as they are, and fills `gradient` and `diagonal`. All of
 * these wait. */
jf_status normal_linearize(Normal *normal);

/* `*solved` is false if the damping is too small for the precision. */
jf_status normal_solve(Normal *normal, double damping, double *step, bool *solved);

/* Whether normal_solve_remainder() needs the parameters to be where they were linearised. */
bool normal_recomputes(const Normal *normal);

/* Solves the same equations again, with what the linear model misses in place of r. `strands` are
 * the states that hold the residuals after a `move`, and are used up: it is those less r + J move.
 */
jf_status normal_solve_remainder(Normal *normal, RefList strands, const double *move, double *step);

#endif
