/* The layout of DLPack's tensors, declared here so that building needs no further header. */
#ifndef JF_RUNTIME_DLPACK_H
#define JF_RUNTIME_DLPACK_H

#include <stdint.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_CUDA_HOST = 3, DLPACK_CUDA_MANAGED = 13 };
enum { DLPACK_INT = 0, DLPACK_FLOAT = 2 };
enum { DLPACK_MAJOR = 1, DLPACK_READ_ONLY = 1 << 0 };

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* strides count elements; NULL means dense and row-major */
    uint64_t byte_offset;
} Tensor;

typedef struct {
    Tensor tensor;
    void *owner;
    void (*deleter)(struct DLManagedTensor *self);
} ManagedTensor;

/* Another major version keeps only the fields up to `flags`. */
typedef struct {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    Tensor tensor;
} VersionedTensor;

#endif
