/* Dense linear algebra from a library that is loaded only when it is asked for. Matrices are
 * column-major and in the device's memory; of a symmetric one only the lower triangle counts. Call
 * all but open() and close() between device_enter() and device_leave(). */
#ifndef JF_TRAIN_ALGEBRA_H
#define JF_TRAIN_ALGEBRA_H

#include "runtime/device.h"

typedef struct {
    void *memory;
    int rows, columns;
    int stride; /* from one column to the next */
} Matrix;

typedef struct {
    /* Loads the library for `user`, whom an error names. `*library` is to be closed even after a
     * failure, unless it is NULL. */
    jf_status (*open)(void **library, jf_device *device, jf_dtype dtype, const char *user);
    void (*close)(void *library);

    /* c = a a^T and y = a x, or those are added to c and y. If `transposed`, a^T stands for a. */
    jf_status (*gram)(void *library, Matrix a, bool transposed, bool adds, Matrix c);
    jf_status (*multiply)(void *library, Matrix a, bool transposed, const void *x, bool adds,
                          void *y);
    jf_status (*copy)(void *library, int n, const void *from, int from_stride, void *to,
                      int to_stride);

    /* Replaces a by its Cholesky factor, if it is `*positive` definite. This waits. */
    jf_status (*factor)(void *library, Matrix a, bool *positive);

    /* Replaces b by the solution of a x = b. */
    jf_status (*solve)(void *library, Matrix factor, void *b);

    /* Replaces a square matrix by the Q of its QR decomposition. */
    jf_status (*orthogonalize)(void *library, Matrix a);
} Algebra;

extern const Algebra lapack_algebra, cuda_algebra;

static inline const Algebra *algebra_of(const jf_device *device) {
    return is_gpu(&device->target) ? &cuda_algebra : &lapack_algebra;
}

/* 0 or 1 in that type, since the libraries take factors by address. */
static inline const void *algebra_number(jf_dtype dtype, bool one) {
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    return dtype == JF_F32 ? (const void *)&singles[one] : (const void *)&doubles[one];
}

static inline void *element_at(const jf_buffer *buffer, int64_t index) {
    return (void *)((uintptr_t)buffer->memory + (size_t)index * jf_dtype_size(buffer->dtype));
}

#endif
