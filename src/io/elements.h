/* Numbers as binary files store them. */
#ifndef JF_IO_ELEMENTS_H
#define JF_IO_ELEMENTS_H

#include <jetfuse/io.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef enum { NUMBER_SIGNED, NUMBER_UNSIGNED, NUMBER_FLOAT, NUMBER_BOOLEAN } NumberKind;

typedef struct {
    NumberKind kind;
    size_t size;       /* of one real number, in bytes */
    bool swapped;      /* its byte order is not the host's */
    bool column_major; /* the first axis runs fastest */
    bool planar;       /* all real parts come before all imaginary parts */
} Storage;

bool storage_is_supported(Storage storage);

/* The host's floats or doubles, as the array's dtype says, in row-major order. */
Storage storage_of(const jf_array *array);

/* Fills an array that has its shape, and sets its dtype to the type that loses least. */
void elements_decode(jf_array *array, const void *bytes, Storage storage);

/* After that, keeps all the digits of 64-bit integers if some need it. On failure, frees it. */
jf_status elements_keep_digits(jf_array *array, const void *bytes, Storage storage);

/* `storage` is storage_of(array) or, if it holds integers, 64-bit ones; in any order. */
void elements_encode(void *bytes, const jf_array *array, Storage storage);

#endif
