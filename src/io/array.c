#include "io/array.h"

#include "io/fail.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void phrase_list(Phrase *list, const char *item) {
    size_t used = strlen(list->chars), room = sizeof list->chars - used;
    bool fits = strlen(item) + sizeof ", , ..." <= room;
    if (used < 3 || strcmp(list->chars + used - 3, "...") != 0)
        snprintf(list->chars + used, room, "%s%s", used ? ", " : "", fits ? item : "...");
}

Phrase phrase_of_shape(int rank, const int64_t *shape) {
    Phrase lengths = {""}, whole;
    for (int axis = 0; axis < rank; axis++) {
        char length[24];
        snprintf(length, sizeof length, "%" PRId64, shape[axis]);
        phrase_list(&lengths, shape[axis] < 0 ? "any" : length);
    }
    snprintf(whole.chars, sizeof whole.chars, "[%.250s]", lengths.chars);
    return whole;
}

jf_status shape_elements(int rank, const int64_t *shape, size_t *elements) {
    if (rank < 0 || rank > JF_MAX_RANK)
        return FAIL(JF_ERROR_LIMIT, "an array has %d axes; the limit is %d", rank, JF_MAX_RANK);
    int64_t product = 1;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            return FAIL(JF_ERROR_SHAPE, "an axis has the length %" PRId64, shape[axis]);
        if (shape[axis] > JF_MAX_ELEMENTS / product)
            return FAIL(JF_ERROR_LIMIT, "an array of %s is beyond the limit of 2^40 elements",
                        phrase_of_shape(rank, shape).chars);
        empty |= shape[axis] == 0;
        product *= shape[axis] ? shape[axis] : 1;
    }
    *elements = empty ? 0 : (size_t)product;
    return JF_OK;
}

jf_status array_check(const jf_array *array) {
    size_t elements;
    TRY(shape_elements(array->rank, array->shape, &elements));
    if (!array->data && elements)
        return FAIL(JF_ERROR_ARGUMENT, "the array's data is NULL");
    if (array->dtype != JF_DTYPE_DEFAULT && array->dtype != JF_F32 && array->dtype != JF_F64 &&
        (array->dtype != JF_I64 || array->is_complex))
        return FAIL(JF_ERROR_ARGUMENT,
                    "an array's dtype is JF_F32 or JF_F64, or a real one's JF_I64");
    return JF_OK;
}

jf_status jf_array_create(jf_array *array, int rank, const int64_t *shape, bool is_complex) {
    REQUIRE(array);
    *array = (jf_array){0};
    if (rank > 0)
        REQUIRE(shape);
    size_t elements;
    TRY(shape_elements(rank, shape, &elements));
    array->data = calloc(elements ? elements : 1, sizeof(double) * (is_complex ? 2 : 1));
    if (!array->data)
        return FAIL(JF_ERROR_MEMORY, "out of memory for an array of %s",
                    phrase_of_shape(rank, shape).chars);
    for (int axis = 0; axis < rank; axis++)
        array->shape[axis] = shape[axis];
    array->rank = rank;
    array->is_complex = is_complex;
    array->dtype = JF_F64;
    return JF_OK;
}

jf_status array_add_integers(jf_array *array) {
    double *larger = realloc(array->data, (2 * jf_array_count(array) + 1) * sizeof(double));
    if (!larger) {
        jf_array_free(array);
        return FAIL_MEMORY();
    }
    array->data = larger;
    array->dtype = JF_I64;
    return JF_OK;
}

int64_t jf_array_integer(const jf_array *array, size_t index) {
    if (index >= jf_array_count(array))
        return 0;
    double number = array->data[index];
    if (array->dtype == JF_I64 && (double)array_integers(array)[index] == number)
        return array_integers(array)[index];
    return fabs(number) < 0x1p63 ? (int64_t)number : 0;
}

bool array_holds_integers(const jf_array *array) {
    bool holds = array->dtype == JF_I64;
    for (size_t i = 0, count = jf_array_count(array); holds && i < count; i++)
        holds = (double)array_integers(array)[i] == array->data[i];
    return holds;
}

jf_status jf_array_copy(jf_array *copy, const jf_array *array) {
    REQUIRE(copy);
    REQUIRE(array);
    jf_array source = *array;
    *copy = (jf_array){0};
    TRY(array_check(&source));
    TRY(jf_array_create(copy, source.rank, source.shape, source.is_complex));
    copy->dtype = source.dtype == JF_F32 ? JF_F32 : JF_F64;
    bool has_integers = source.dtype == JF_I64;
    if (has_integers)
        TRY(array_add_integers(copy));
    if (source.data)
        memcpy(copy->data, source.data,
               (1 + has_integers) * jf_array_count(&source) * sizeof(double));
    return JF_OK;
}

void jf_array_free(jf_array *array) {
    if (!array)
        return;
    free(array->data);
    *array = (jf_array){0};
}

size_t jf_array_count(const jf_array *array) {
    if (!array || !array->data)
        return 0;
    size_t count = array->is_complex ? 2 : 1;
    for (int axis = 0; axis < array->rank && axis < JF_MAX_RANK; axis++)
        count *= (size_t)array->shape[axis];
    return count;
}
