#include "train/normal.h"

#include "support/error.h"

#include <limits.h>
#include <stdlib.h>

jf_status normal_open(Normal *normal, jf_device *device, jf_dtype dtype) {
    *normal = (Normal){device, dtype, is_gpu(&device->target) ? &cuda_algebra : &lapack_algebra};
    return normal->algebra->open(&normal->library, device, dtype);
}

static void free_arrays(Normal *normal) {
    jf_buffer_destroy(normal->product);
    jf_buffer_destroy(normal->factor);
    jf_buffer_destroy(normal->vector);
    free(normal->gradient);
    *normal = (Normal){normal->device, normal->dtype, normal->algebra, normal->library};
}

void normal_close(Normal *normal) {
    if (normal->library)
        normal->algebra->close(normal->library);
    free_arrays(normal);
}

jf_status normal_resize(Normal *normal, int size, int width) {
    if (normal->size == size && normal->width == width)
        return JF_OK;
    free_arrays(normal);
    const int64_t square[] = {width, width}, length = size;
    TRY(jf_buffer_create(&normal->product, normal->device, normal->dtype, 2, square));
    TRY(jf_buffer_create(&normal->factor, normal->device, normal->dtype, 2, square));
    TRY(jf_buffer_create(&normal->vector, normal->device, normal->dtype, 1, &length));
    normal->gradient = calloc(3 * (size_t)size + 1, sizeof(double));
    if (!normal->gradient)
        return FAIL_MEMORY();
    normal->diagonal = normal->gradient + size;
    normal->damped = normal->diagonal + size;
    normal->size = size;
    normal->width = width;
    return JF_OK;
}

jf_status normal_add(Normal *normal, const jf_buffer *matrix, int64_t rows, bool first) {
    if (rows > INT_MAX)
        return FAIL(JF_ERROR_LIMIT, "Levenberg-Marquardt takes at most %d rows in a term", INT_MAX);
    return normal->algebra->gram(normal->library, normal->width, (int)rows, matrix->memory, !first,
                                 normal->product->memory);
}

/* Copies elements of the product, from `first` on, into the vector. */
static jf_status gather(const Normal *normal, int first, int stride) {
    uintptr_t from = (uintptr_t)normal->product->memory + first * jf_dtype_size(normal->dtype);
    return normal->algebra->copy(normal->library, normal->size, (const void *)from, stride,
                                 normal->vector->memory, 1);
}

jf_status normal_read(Normal *normal) {
    TRY(gather(normal, 0, normal->width + 1));
    TRY(jf_buffer_read(normal->vector, JF_F64, normal->diagonal, (size_t)normal->size));
    TRY(gather(normal, normal->size, normal->width));
    return jf_buffer_read(normal->vector, JF_F64, normal->gradient, (size_t)normal->size);
}

jf_status normal_solve(Normal *normal, double damping, double *step, bool *solved) {
    for (int i = 0; i < normal->size; i++)
        normal->damped[i] = normal->diagonal[i] + damping;
    TRY(jf_buffer_copy(normal->factor, normal->product));
    TRY(jf_buffer_write(normal->vector, JF_F64, normal->damped, (size_t)normal->size));
    TRY(normal->algebra->copy(normal->library, normal->size, normal->vector->memory, 1,
                              normal->factor->memory, normal->width + 1));
    TRY(gather(normal, normal->size, normal->width));
    TRY(normal->algebra->solve(normal->library, normal->size, normal->factor->memory, normal->width,
                               normal->vector->memory, solved));
    return jf_buffer_read(normal->vector, JF_F64, step, (size_t)normal->size);
}
