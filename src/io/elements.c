#include "io/elements.h"

#include "io/array.h"
#include "io/fail.h"

#include <math.h>
#include <string.h>

bool storage_is_supported(Storage storage) {
    size_t size = storage.size;
    if (storage.kind == NUMBER_FLOAT)
        return size == 2 || size == 4 || size == 8 || size == sizeof(long double);
    return size == 1 || (storage.kind != NUMBER_BOOLEAN && (size == 2 || size == 4 || size == 8));
}

Storage storage_of(const jf_array *array) {
    return (Storage){NUMBER_FLOAT, array->dtype == JF_F32 ? sizeof(float) : sizeof(double)};
}

typedef union {
    unsigned char bytes[sizeof(long double)];
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
    long double extended;
} Number;

static double half_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static Number in_host_order(const unsigned char *bytes, Storage storage) {
    Number n = {{0}};
    for (size_t i = 0; i < storage.size; i++)
        n.bytes[i] = bytes[storage.swapped ? storage.size - 1 - i : i];
    return n;
}

static double decode_number(const unsigned char *bytes, Storage storage) {
    Number n = in_host_order(bytes, storage);
    size_t size = storage.size;
    switch (storage.kind) {
    case NUMBER_SIGNED:
        return (double)(size == 1 ? n.i8 : size == 2 ? n.i16 : size == 4 ? n.i32 : n.i64);
    case NUMBER_UNSIGNED:
        return (double)(size == 1 ? n.u8 : size == 2 ? n.u16 : size == 4 ? n.u32 : n.u64);
    case NUMBER_BOOLEAN:
        return n.u8 != 0;
    default:
        return size == 2   ? half_value(n.u16)
               : size == 4 ? n.f32
               : size == 8 ? n.f64
                           : (double)n.extended;
    }
}

/* Visits an array's numbers in row-major order, and knows where each is stored. */
typedef struct {
    int rank;
    size_t lengths[JF_MAX_RANK + 1], strides[JF_MAX_RANK + 1], index[JF_MAX_RANK + 1];
    size_t offset; /* in bytes */
} Walk;

static Walk walk_start(const jf_array *array, Storage storage) {
    Walk walk = {array->rank + array->is_complex};
    size_t stride = storage.size * (array->is_complex && !storage.planar ? 2 : 1);
    for (int i = 0; i < array->rank; i++) {
        int axis = storage.column_major ? i : array->rank - 1 - i;
        walk.lengths[axis] = (size_t)array->shape[axis];
        walk.strides[axis] = stride;
        stride *= walk.lengths[axis];
    }
    walk.lengths[array->rank] = 2;
    walk.strides[array->rank] = storage.planar ? stride : storage.size;
    return walk;
}

static void walk_next(Walk *walk) {
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        walk->offset += walk->strides[axis];
        if (++walk->index[axis] < walk->lengths[axis])
            return;
        walk->offset -= walk->index[axis] * walk->strides[axis];
        walk->index[axis] = 0;
    }
}

void elements_decode(jf_array *array, const void *bytes, Storage storage) {
    Walk walk = walk_start(array, storage);
    for (size_t i = 0, count = jf_array_count(array); i < count; i++, walk_next(&walk))
        array->data[i] = decode_number((const unsigned char *)bytes + walk.offset, storage);
    array->dtype = storage.kind == NUMBER_FLOAT && storage.size <= 4 ? JF_F32 : JF_F64;
}

jf_status elements_keep_digits(jf_array *array, const void *bytes, Storage storage) {
    size_t count = jf_array_count(array);
    bool needed = false;
    for (size_t i = 0; storage.kind != NUMBER_FLOAT && !array->is_complex && i < count; i++)
        needed |= fabs(array->data[i]) >= 0x1p53;
    if (!needed)
        return JF_OK;
    TRY(array_add_integers(array));
    Walk walk = walk_start(array, storage);
    for (size_t i = 0; i < count; i++, walk_next(&walk))
        array_integers(array)[i] =
            in_host_order((const unsigned char *)bytes + walk.offset, storage).i64;
    return JF_OK;
}

void elements_encode(void *bytes, const jf_array *array, Storage storage) {
    Walk walk = walk_start(array, storage);
    for (size_t i = 0, count = jf_array_count(array); i < count; i++, walk_next(&walk)) {
        float narrow = (float)array->data[i];
        if (storage.kind == NUMBER_SIGNED)
            memcpy((char *)bytes + walk.offset, &array_integers(array)[i], sizeof(int64_t));
        else if (storage.size == sizeof narrow)
            memcpy((char *)bytes + walk.offset, &narrow, sizeof narrow);
        else
            memcpy((char *)bytes + walk.offset, &array->data[i], sizeof(double));
    }
}
