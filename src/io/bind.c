/* Arrays into and out of programs. */
#include "io/fail.h"
#include "io/formats.h"

#include <jetfuse/arrays.h>

#include <string.h>

/* A negative length is a named size. */
typedef struct {
    int rank;
    int64_t lengths[JF_MAX_RANK + 1];
} Extents;

/* Lays the axes of `given` from `from` on over those of `declared` from `to` on, in order, dropping
 * and adding axes of length 1. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than two ranks
static bool lay_axes(const Extents *given, int from, const Extents *declared, int to,
                     int64_t *fitted) {
    bool given_left = from < given->rank, declared_left = to < declared->rank;
    if (!given_left && !declared_left)
        return true;
    int64_t length = given_left ? given->lengths[from] : -1;
    int64_t wanted = declared_left ? declared->lengths[to] : 0;
    if (given_left && length == 1 && lay_axes(given, from + 1, declared, to, fitted))
        return true;
    if (!declared_left)
        return false;
    if (given_left && (wanted < 0 || wanted == length) &&
        lay_axes(given, from + 1, declared, to + 1, fitted)) {
        fitted[to] = length;
        return true;
    }
    /* Three values may be one row of [N, 3], but a column of three is not. */
    bool may_add = wanted == 1 || (wanted < 0 && given->rank < declared->rank);
    if (!may_add || !lay_axes(given, from, declared, to + 1, fitted))
        return false;
    fitted[to] = 1;
    return true;
}

static bool fits_exactly(const Extents *given, const Extents *declared) {
    bool fits = given->rank == declared->rank;
    for (int axis = 0; fits && axis < given->rank; axis++)
        fits = declared->lengths[axis] < 0 || declared->lengths[axis] == given->lengths[axis];
    return fits;
}

static bool fit(Extents given, bool is_complex, Extents declared, int64_t *fitted) {
    if (is_complex) {
        if (declared.rank == 0)
            return false;
        int64_t last = declared.lengths[--declared.rank];
        if (last >= 0 && last != 2)
            return false;
        fitted[declared.rank] = 2;
    }
    if (!fits_exactly(&given, &declared))
        return lay_axes(&given, 0, &declared, 0, fitted);
    memcpy(fitted, given.lengths, (size_t)given.rank * sizeof *fitted);
    return true;
}

static jf_status fail_fit(const char *name, Extents given, bool is_complex, Extents declared) {
    Extents reversed = {given.rank};
    int64_t unused[JF_MAX_RANK];
    for (int axis = 0; axis < given.rank; axis++)
        reversed.lengths[axis] = given.lengths[given.rank - 1 - axis];
    const char *hint = fit(reversed, is_complex, declared, unused) ? "; it would fit transposed"
                       : is_complex ? ", which needs a last axis of 2 for its two parts"
                                    : "";
    return FAIL(JF_ERROR_SHAPE, "%s is %s, but its array is %s%s%s", name,
                declared.rank ? phrase_of_shape(declared.rank, declared.lengths).chars : "a scalar",
                is_complex ? "complex " : "", phrase_of_shape(given.rank, given.lengths).chars,
                hint);
}

static jf_status fail_name(const jf_graph *g, const char *name) {
    Phrase names = {""};
    const char *input;
    for (int i = 0; (input = jf_graph_name(g, JF_INPUTS, i)); i++)
        phrase_list(&names, input);
    return FAIL(JF_ERROR_ARGUMENT, "the program has no input or param named %.255s%s%s", name,
                *names.chars ? "; its inputs are: " : "", names.chars);
}

jf_status jf_program_set_array(jf_program *program, const char *name, const jf_array *array) {
    REQUIRE(program);
    REQUIRE(name);
    REQUIRE(array);
    TRY(within(name, array_check(array)));
    const jf_graph *g = jf_program_graph(program);
    if (!graph_takes(g, name))
        return fail_name(g, name);
    jf_value value = jf_find(g, name);
    Extents given = {array->rank}, declared = {jf_rank(g, value)};
    memcpy(given.lengths, array->shape, sizeof array->shape);
    for (int axis = 0; axis < declared.rank; axis++)
        declared.lengths[axis] = jf_length(g, value, axis);
    int64_t fitted[JF_MAX_RANK];
    if (!fit(given, array->is_complex, declared, fitted))
        return fail_fit(name, given, array->is_complex, declared);
    if (jf_is_int(g, value) && array_holds_integers(array))
        return jf_program_set_shaped(program, name, JF_I64, array_integers(array), declared.rank,
                                     fitted);
    return jf_program_set_shaped(program, name, JF_F64, array->data, declared.rank, fitted);
}

jf_status jf_program_get_array(jf_program *program, const char *name, jf_array *array) {
    REQUIRE(array);
    *array = (jf_array){0};
    jf_buffer *buffer;
    TRY(jf_program_buffer(program, name, &buffer));
    TRY(jf_array_create(array, jf_buffer_rank(buffer), jf_buffer_shape(buffer), false));
    array->dtype = jf_buffer_dtype(buffer) == JF_F64 ? JF_F64 : JF_F32;
    size_t count = jf_array_count(array);
    jf_status status = jf_buffer_read(buffer, JF_F64, array->data, count);
    if (status == JF_OK && jf_buffer_dtype(buffer) == JF_I64)
        status = array_add_integers(array);
    if (status == JF_OK && array->dtype == JF_I64)
        status = jf_buffer_read(buffer, JF_I64, array_integers(array), count);
    if (status != JF_OK)
        jf_array_free(array);
    return status;
}
