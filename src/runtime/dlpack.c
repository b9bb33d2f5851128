#include "runtime/dlpack.h"

#include "runtime/device.h"
#include "support/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static jf_status check_place(const Tensor *tensor, const jf_device *device) {
    int type = tensor->device_type;
    bool reachable = is_gpu(&device->target)
                         ? type == DLPACK_CUDA_MANAGED ||
                               (type == DLPACK_CUDA && tensor->device_id == device->ordinal)
                         : type == DLPACK_CPU || type == DLPACK_CUDA_HOST;
    return reachable ? JF_OK
                     : FAIL(JF_ERROR_ARGUMENT,
                            "the tensor is not in the memory of %s: its DLPack device is (%d, %d)",
                            device->name, type, tensor->device_id);
}

static uint8_t type_code(jf_dtype dtype) { return dtype == JF_I64 ? DLPACK_INT : DLPACK_FLOAT; }

static jf_status read_dtype(const Tensor *tensor, jf_dtype *dtype) {
    for (*dtype = JF_F32; *dtype <= JF_I64; ++*dtype)
        if (tensor->type_code == type_code(*dtype) && tensor->lanes == 1 &&
            tensor->bits == 8 * jf_dtype_size(*dtype))
            return JF_OK;
    return FAIL(JF_ERROR_ARGUMENT,
                "the tensor is not of f16, f32, f64 or int64: its DLPack type is (%d, %d, %d)",
                tensor->type_code, tensor->bits, tensor->lanes);
}

static jf_status check_dense(const Tensor *tensor, const jf_buffer *buffer) {
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; tensor->strides && buffer->count && axis >= 0; axis--) {
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != stride)
            return FAIL(JF_ERROR_ARGUMENT,
                        "the tensor is not dense and row-major: axis %d has stride %" PRId64
                        ", not %" PRId64 "; pass a contiguous copy",
                        axis, tensor->strides[axis], stride);
        stride *= tensor->shape[axis];
    }
    return JF_OK;
}

static jf_status wrap_tensor(jf_buffer **buffer, jf_device *device, const Tensor *tensor) {
    jf_dtype dtype;
    TRY(check_place(tensor, device));
    TRY(read_dtype(tensor, &dtype));
    TRY(jf_buffer_wrap(buffer, device, dtype, tensor->rank, tensor->shape,
                       tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL));
    jf_status status = check_dense(tensor, *buffer);
    if (status != JF_OK) {
        jf_buffer_destroy(*buffer);
        *buffer = NULL;
    }
    return status;
}

static uint32_t major_version(const void *tensor) {
    uint32_t major;
    memcpy(&major, tensor, sizeof major);
    return major;
}

static void release_plain(void *tensor) {
    ManagedTensor given;
    memcpy(&given, tensor, sizeof given);
    if (given.deleter)
        given.deleter(tensor);
}

static void release_versioned(void *tensor) {
    VersionedTensor given;
    memcpy(&given, tensor, sizeof given);
    if (given.deleter)
        given.deleter(tensor);
}

jf_status jf_buffer_from_dlpack_versioned(jf_buffer **buffer, jf_device *device,
                                          struct DLManagedTensorVersioned *tensor) {
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(device);
    REQUIRE(tensor);
    if (major_version(tensor) != DLPACK_MAJOR)
        return FAIL(JF_ERROR_ARGUMENT, "the tensor's DLPack version is %" PRIu32 ", not %d",
                    major_version(tensor), DLPACK_MAJOR);
    VersionedTensor given;
    memcpy(&given, tensor, sizeof given);
    TRY(wrap_tensor(buffer, device, &given.tensor));
    (*buffer)->read_only = given.flags & DLPACK_READ_ONLY;
    (*buffer)->lender = tensor;
    (*buffer)->release_lender = release_versioned;
    return JF_OK;
}

jf_status jf_buffer_from_dlpack(jf_buffer **buffer, jf_device *device,
                                struct DLManagedTensor *tensor) {
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(device);
    REQUIRE(tensor);
    /* A capsule's pointer has no type. Where this version lies, a plain tensor has the low half of
     * an aligned address, which is never 1. */
    if (major_version(tensor) == DLPACK_MAJOR)
        return jf_buffer_from_dlpack_versioned(buffer, device, (void *)tensor);
    ManagedTensor given;
    memcpy(&given, tensor, sizeof given);
    TRY(wrap_tensor(buffer, device, &given.tensor));
    (*buffer)->lender = tensor;
    (*buffer)->release_lender = release_plain;
    return JF_OK;
}

typedef struct {
    union {
        ManagedTensor plain;
        VersionedTensor versioned;
    };
    int64_t shape[JF_MAX_RANK], strides[JF_MAX_RANK];
} Export;

static void delete_plain(struct DLManagedTensor *self) {
    jf_buffer_destroy(((Export *)self)->plain.owner);
    free(self);
}

static void delete_versioned(struct DLManagedTensorVersioned *self) {
    jf_buffer_destroy(((Export *)self)->versioned.owner);
    free(self);
}

static Tensor describe(Export *export, const jf_buffer *buffer) {
    int64_t stride = 1;
    for (int axis = buffer->rank - 1; axis >= 0; axis--) {
        export->shape[axis] = buffer->shape[axis];
        export->strides[axis] = stride;
        stride *= buffer->shape[axis];
    }
    return (Tensor){.data = buffer->memory,
                    .device_type = is_gpu(&buffer->device->target) ? DLPACK_CUDA : DLPACK_CPU,
                    .device_id = buffer->device->ordinal,
                    .rank = buffer->rank,
                    .type_code = type_code(buffer->dtype),
                    .bits = (uint8_t)(8 * jf_dtype_size(buffer->dtype)),
                    .lanes = 1,
                    .shape = export->shape,
                    .strides = export->strides};
}

jf_status jf_buffer_to_dlpack(jf_buffer *buffer, struct DLManagedTensor **tensor) {
    REQUIRE(tensor);
    *tensor = NULL;
    REQUIRE(buffer);
    if (buffer->read_only)
        return FAIL(JF_ERROR_ARGUMENT, "the buffer is read-only, which only a versioned tensor can "
                                       "say: use jf_buffer_to_dlpack_versioned()");
    Export *export = calloc(1, sizeof *export);
    if (!export)
        return FAIL_MEMORY();
    export->plain = (ManagedTensor){describe(export, buffer), buffer_retain(buffer), delete_plain};
    *tensor = (struct DLManagedTensor *)export;
    return JF_OK;
}

jf_status jf_buffer_to_dlpack_versioned(jf_buffer *buffer,
                                        struct DLManagedTensorVersioned **tensor) {
    REQUIRE(tensor);
    *tensor = NULL;
    REQUIRE(buffer);
    Export *export = calloc(1, sizeof *export);
    if (!export)
        return FAIL_MEMORY();
    export->versioned = (VersionedTensor){.major = DLPACK_MAJOR,
                                          .owner = buffer_retain(buffer),
                                          .deleter = delete_versioned,
                                          .flags = buffer->read_only ? DLPACK_READ_ONLY : 0,
                                          .tensor = describe(export, buffer)};
    *tensor = (struct DLManagedTensorVersioned *)export;
    return JF_OK;
}
