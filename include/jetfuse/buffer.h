/* Buffers: dense row-major arrays on a device. */
#ifndef JETFUSE_BUFFER_H
#define JETFUSE_BUFFER_H

#include <jetfuse/device.h>

typedef struct jf_buffer jf_buffer;

/* A new buffer of zeros. */
JF_API jf_status jf_buffer_create(jf_buffer **buffer, jf_device *device, jf_dtype dtype, int rank,
                                  const int64_t *shape);

/* A buffer over the caller's memory, with no copy: a device pointer on a GPU, ordinary memory on
 * the CPU. The memory must outlive every use of the buffer. */
JF_API jf_status jf_buffer_wrap(jf_buffer **buffer, jf_device *device, jf_dtype dtype, int rank,
                                const int64_t *shape, void *memory);

/* A program that the buffer is bound to keeps it alive. */
JF_API void jf_buffer_destroy(jf_buffer *buffer);

/* Copies from and to the host, converting between types. `count` must be the buffer's number of
 * elements. Writing does not need `data` after it returns; reading waits for the device. */
JF_API jf_status jf_buffer_write(jf_buffer *buffer, jf_dtype dtype, const void *data, size_t count);
JF_API jf_status jf_buffer_read(const jf_buffer *buffer, jf_dtype dtype, void *data, size_t count);

/* Copies between buffers with as many elements, converting between types. On one device it does
 * not wait. */
JF_API jf_status jf_buffer_copy(jf_buffer *to, const jf_buffer *from);

JF_API jf_dtype jf_buffer_dtype(const jf_buffer *buffer);
JF_API int jf_buffer_rank(const jf_buffer *buffer);
JF_API const int64_t *jf_buffer_shape(const jf_buffer *buffer);
JF_API size_t jf_buffer_count(const jf_buffer *buffer);

/* The address of the elements on their device. */
JF_API void *jf_buffer_memory(const jf_buffer *buffer);

/* ---- DLPack, for arrays of PyTorch, JAX, NumPy and others. No call copies or waits, so on a
 * GPU share the stream (jf_device_set_stream) or wait before the other side uses the data. ---- */

struct DLManagedTensor;          /* in a capsule named "dltensor" */
struct DLManagedTensorVersioned; /* "dltensor_versioned", of DLPack 1.x */

/* A buffer over a dense row-major tensor of f16, f32, f64 or int64 in the device's memory. On
 * success the buffer owns the tensor, and calls its deleter when destroyed. */
JF_API jf_status jf_buffer_from_dlpack(jf_buffer **buffer, jf_device *device,
                                       struct DLManagedTensor *tensor);
JF_API jf_status jf_buffer_from_dlpack_versioned(jf_buffer **buffer, jf_device *device,
                                                 struct DLManagedTensorVersioned *tensor);

/* Whether it came from a read-only tensor. It can then be an input, or a parameter that is not
 * trained; whatever would write it fails. */
JF_API bool jf_buffer_is_read_only(const jf_buffer *buffer);

/* A tensor that keeps the buffer alive until its deleter is called. That call counts as a use of
 * the device, which is for one thread at a time. Only a versioned tensor can be read-only. */
JF_API jf_status jf_buffer_to_dlpack(jf_buffer *buffer, struct DLManagedTensor **tensor);
JF_API jf_status jf_buffer_to_dlpack_versioned(jf_buffer *buffer,
                                               struct DLManagedTensorVersioned **tensor);

#endif
