/* The damped normal equations (J^T J + damping I) step = J^T r, on the device. */
#ifndef JF_TRAIN_NORMAL_H
#define JF_TRAIN_NORMAL_H

#include "train/algebra.h"

typedef struct {
    jf_device *device;
    jf_dtype dtype;
    const Algebra *algebra;
    void *library;

    int size, width;    /* unknowns; columns of a matrix [J r 0] */
    jf_buffer *product; /* of those matrices with themselves, so that row `size` is J^T r */
    jf_buffer *factor;  /* a copy for the solver to overwrite */
    jf_buffer *vector;
    double *gradient, *diagonal, *damped; /* on the host: J^T r, and the diagonal of J^T J */
} Normal;

/* It starts as all zeros, and is to be closed even after a failure. */
jf_status normal_open(Normal *normal, jf_device *device, jf_dtype dtype);
void normal_close(Normal *normal);

jf_status normal_resize(Normal *normal, int size, int width);

/* Adds the first rows of a matrix [J r 0], or starts anew with them. */
jf_status normal_add(Normal *normal, const jf_buffer *matrix, int64_t rows, bool first);

/* Fills `gradient` and `diagonal`. This waits. */
jf_status normal_read(Normal *normal);

/* `*solved` is false if the damping is too small for the precision. This waits. */
jf_status normal_solve(Normal *normal, double damping, double *step, bool *solved);

#endif
