#include "runtime/device.h"

#include "support/convert.h"
#include "support/error.h"
#include "support/integer.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static jf_status check_dtype(jf_dtype dtype) {
    return jf_dtype_size(dtype)
               ? JF_OK
               : FAIL(JF_ERROR_ARGUMENT, "the type must be JF_F32, JF_F64, JF_F16 or JF_I64");
}

jf_status buffer_describe(jf_buffer **buffer, jf_device *device, jf_dtype dtype, int rank,
                          const int64_t *shape) {
    TRY(check_dtype(dtype));
    if (rank < 0 || rank > JF_MAX_RANK || (rank && !shape))
        return FAIL(JF_ERROR_ARGUMENT, "a buffer needs a shape of 0 to %d axes", JF_MAX_RANK);
    jf_buffer made = {.references = 1, .dtype = dtype, .rank = rank, .count = 1};
    int64_t span = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return FAIL(JF_ERROR_SHAPE, "a buffer's size is %" PRId64, shape[axis]);
        made.shape[axis] = shape[axis];
        made.count *= (size_t)shape[axis];
        span = saturating_mul(span, max64(shape[axis], 1));
    }
    if (span > JF_MAX_ELEMENTS)
        return FAIL(JF_ERROR_LIMIT, "a buffer has more than %" PRId64 " elements", JF_MAX_ELEMENTS);
    *buffer = malloc(sizeof made);
    if (!*buffer)
        return FAIL_MEMORY();
    made.device = device_retain(device);
    **buffer = made;
    return JF_OK;
}

jf_status jf_buffer_create(jf_buffer **buffer, jf_device *device, jf_dtype dtype, int rank,
                           const int64_t *shape) {
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(device);
    TRY(buffer_describe(buffer, device, dtype, rank, shape));
    jf_status status = device_allocate(device, buffer_bytes(*buffer), &(*buffer)->memory);
    (*buffer)->owns_memory = status == JF_OK;
    if (status != JF_OK) {
        jf_buffer_destroy(*buffer);
        *buffer = NULL;
    }
    return status;
}

jf_status jf_buffer_wrap(jf_buffer **buffer, jf_device *device, jf_dtype dtype, int rank,
                         const int64_t *shape, void *memory) {
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(device);
    TRY(buffer_describe(buffer, device, dtype, rank, shape));
    (*buffer)->memory = memory;
    if ((*buffer)->count && (!memory || (uintptr_t)memory % jf_dtype_size(dtype))) {
        jf_buffer_destroy(*buffer);
        *buffer = NULL;
        return FAIL(JF_ERROR_ARGUMENT, "jf_buffer_wrap: the memory is NULL, or not aligned for %s",
                    dtype_name(dtype));
    }
    return JF_OK;
}

void buffer_lay_on(jf_buffer *buffer, jf_buffer *block, size_t first) {
    buffer->block = buffer_retain(block);
    buffer->memory = (void *)((uintptr_t)block->memory + first * jf_dtype_size(block->dtype));
    buffer->read_only = block->read_only;
}

jf_buffer *buffer_retain(jf_buffer *buffer) {
    if (buffer)
        buffer->references++;
    return buffer;
}

// NOLINTNEXTLINE(misc-no-recursion): a block's own block has none
void jf_buffer_destroy(jf_buffer *buffer) {
    if (!buffer || --buffer->references > 0)
        return;
    if (buffer->owns_memory)
        device_release(buffer->device, buffer->memory, buffer_bytes(buffer));
    if (buffer->lender)
        buffer->release_lender(buffer->lender);
    jf_buffer_destroy(buffer->block);
    jf_device_close(buffer->device);
    free(buffer);
}

jf_status buffer_check_writable(const jf_buffer *buffer, const char *what) {
    return buffer && buffer->read_only
               ? FAIL(JF_ERROR_ARGUMENT, "cannot write %s: its DLPack tensor is read-only", what)
               : JF_OK;
}

static jf_status check_transfer(const jf_buffer *buffer, jf_dtype dtype, const void *data,
                                size_t count) {
    TRY(check_dtype(dtype));
    if (count != buffer->count)
        return FAIL(JF_ERROR_SHAPE, "the buffer has %zu elements, not %zu", buffer->count, count);
    return data || !count ? JF_OK : FAIL(JF_ERROR_ARGUMENT, "the host array is NULL");
}

/* Beyond 2^53, a real may be the rounding of another integer than the one that was meant. */
static jf_status check_whole(jf_dtype dtype, const char *data, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double number;
        convert_elements(&number, JF_F64, data + i * jf_dtype_size(dtype), dtype, 1);
        if (number != floor(number) || fabs(number) >= 0x1p53)
            return FAIL(JF_ERROR_ARGUMENT, "it takes integers, but element %zu is %s%s", i,
                        number_text(number, dtype == JF_F64 ? JF_F64 : JF_F32).chars,
                        isfinite(number) && number == floor(number)
                            ? ", which may have been rounded; give it as a 64-bit integer, as in a "
                              ".npy file"
                            : "");
    }
    return JF_OK;
}

jf_status jf_buffer_write(jf_buffer *buffer, jf_dtype dtype, const void *data, size_t count) {
    REQUIRE(buffer);
    TRY(check_transfer(buffer, dtype, data, count));
    TRY(buffer_check_writable(buffer, "the buffer"));
    if (buffer->dtype == JF_I64 && dtype != JF_I64)
        TRY(check_whole(dtype, data, count));
    return device_write(buffer->device, buffer->memory, buffer->dtype, data, dtype, count);
}

size_t buffer_whole_count(const jf_buffer *buffer) {
    size_t count = 1;
    for (int axis = 0; axis < buffer->rank; axis++)
        count *= (size_t)buffer->shape[axis];
    return count;
}

jf_status buffer_write_whole(jf_buffer *buffer, jf_dtype dtype, const void *data, size_t count) {
    if (!buffer->is_share)
        return jf_buffer_write(buffer, dtype, data, count);
    TRY(check_transfer(&(jf_buffer){.count = buffer_whole_count(buffer)}, dtype, data, count));
    if (buffer->dtype == JF_I64 && dtype != JF_I64)
        TRY(check_whole(dtype, data, count)); /* so that all ranks fail alike */
    const char *own = count ? (const char *)data + buffer->first * jf_dtype_size(dtype) : NULL;
    return jf_buffer_write(buffer, dtype, own, buffer->count);
}

jf_status buffer_clear(jf_buffer *buffer) {
    jf_device *device = buffer->device;
    if (buffer->count == 0)
        return JF_OK;
    TRY(device_enter(device));
    return device_leave(device,
                        device->backend->clear(device, buffer->memory, buffer_bytes(buffer)));
}

static jf_status read_converted(const jf_buffer *buffer, jf_dtype dtype, void *data) {
    void *raw = malloc(buffer_bytes(buffer));
    if (!raw)
        return FAIL_MEMORY();
    jf_status status = device_download(buffer->device, raw, buffer->memory, buffer_bytes(buffer));
    if (status == JF_OK)
        convert_elements(data, dtype, raw, buffer->dtype, buffer->count);
    free(raw);
    return status;
}

jf_status jf_buffer_read(const jf_buffer *buffer, jf_dtype dtype, void *data, size_t count) {
    REQUIRE(buffer);
    TRY(check_transfer(buffer, dtype, data, count));
    if (count == 0)
        return JF_OK;
    if (dtype == buffer->dtype)
        return device_download(buffer->device, data, buffer->memory, buffer_bytes(buffer));
    TRY(device_enter(buffer->device));
    return device_leave(buffer->device, read_converted(buffer, dtype, data));
}

static jf_status copy_within_device(jf_buffer *to, const jf_buffer *from) {
    if (to->memory == from->memory && to->dtype == from->dtype)
        return JF_OK;
    if (buffers_overlap(to, from))
        return FAIL(JF_ERROR_ARGUMENT, "jf_buffer_copy: the two buffers overlap");
    return to->dtype == from->dtype
               ? device_copy(to->device, to->memory, from->memory, buffer_bytes(to))
               : device_convert(to, from);
}

jf_status jf_buffer_copy(jf_buffer *to, const jf_buffer *from) {
    REQUIRE(to);
    REQUIRE(from);
    TRY(check_transfer(to, from->dtype, from->memory, from->count));
    TRY(buffer_check_writable(to, "the buffer"));
    if (to->count == 0)
        return JF_OK;
    if (to->device == from->device && (to->dtype == JF_I64) == (from->dtype == JF_I64))
        return copy_within_device(to, from);
    void *staged = malloc(buffer_bytes(from));
    if (!staged)
        return FAIL_MEMORY();
    jf_status status = jf_buffer_read(from, from->dtype, staged, from->count);
    if (status == JF_OK)
        status = jf_buffer_write(to, from->dtype, staged, from->count);
    free(staged);
    return status;
}

jf_dtype jf_buffer_dtype(const jf_buffer *buffer) {
    return buffer ? buffer->dtype : JF_DTYPE_DEFAULT;
}
int jf_buffer_rank(const jf_buffer *buffer) { return buffer ? buffer->rank : -1; }
const int64_t *jf_buffer_shape(const jf_buffer *buffer) { return buffer ? buffer->shape : NULL; }
size_t jf_buffer_count(const jf_buffer *buffer) { return buffer ? buffer->count : 0; }
bool jf_buffer_is_read_only(const jf_buffer *buffer) { return buffer && buffer->read_only; }
void *jf_buffer_memory(const jf_buffer *buffer) { return buffer ? buffer->memory : NULL; }
