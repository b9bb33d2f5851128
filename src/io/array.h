/* What the readers and writers share about arrays and sets of them. */
#ifndef JF_IO_ARRAY_H
#define JF_IO_ARRAY_H

#include <jetfuse/io.h>

/* The product of a shape, after checking it against the limits. */
jf_status shape_elements(int rank, const int64_t *shape, size_t *elements);

/* Checks an array that a caller filled in. */
jf_status array_check(const jf_array *array);

typedef struct {
    char chars[256];
} Phrase;

/* As "[51, 51, 2]"; a negative length, which stands for a named size, is "any". */
Phrase phrase_of_shape(int rank, const int64_t *shape);

/* Appends an item to a list parted by commas, which ends in "..." once it is full. */
void phrase_list(Phrase *list, const char *item);

/* A name, with either its array or the reason why it has none. */
typedef struct {
    char *name;
    jf_array array;
    jf_status status;
    char *error;
} Entry;

struct jf_arrays {
    Entry *entries;
    int count, capacity;
};

/* Adds a name. The set takes `array` over, even when this fails. If `status` is a failure, the
 * current error is kept for whoever asks for the name; only a lack of memory is passed on now. */
jf_status arrays_put(jf_arrays *arrays, const char *name, jf_status status, jf_array *array);

/* NULL if there is no such name. */
Entry *arrays_find(const jf_arrays *arrays, const char *name);
jf_status entry_status(const Entry *entry);
Phrase arrays_names(const jf_arrays *arrays);

/* Makes room for exact integers in an array that the library made, or frees it and fails. */
jf_status array_add_integers(jf_array *array);

static inline int64_t *array_integers(const jf_array *array) {
    return (int64_t *)(array->data + jf_array_count(array));
}

/* Whether it is of JF_I64, and its doubles have not been changed. */
bool array_holds_integers(const jf_array *array);

#endif
