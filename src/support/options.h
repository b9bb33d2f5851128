/* Option structs as they pass between releases. Inline, since both libraries need it. */
#ifndef JF_SUPPORT_OPTIONS_H
#define JF_SUPPORT_OPTIONS_H

#include <jetfuse/base.h>

#include <stdalign.h>
#include <string.h>

/* Where each struct ended in release 0.1.0, which is what a size of 0 stands for. New fields go
 * after these, the first of them 8 bytes wide so that it lies past the old struct's padding. */
#define FIRST_END_jf_device_options cache_bytes
#define FIRST_END_jf_options unfused
#define FIRST_END_jf_stage tolerance
#define FIRST_END_jf_trainer_options no_history
#define FIRST_END_jf_panel equal_scales
#define FIRST_END_jf_export_options arguments /* which came later, and ended there */

#define FIRST_SIZE(type)                                                                         \
    ((offsetof(type, FIRST_END_##type) + sizeof(((type *)0)->FIRST_END_##type) + alignof(type) - \
      1) /                                                                                       \
     alignof(type) * alignof(type))

enum { MAX_OPTIONS_SIZE = 4096 };

/* Copies a caller's struct, or NULL, into ours. Fields that the caller's release lacks are zero. */
#define READ_OPTIONS(type, ours, theirs) \
    read_options(ours, sizeof(type), FIRST_SIZE(type), theirs, #type)

static inline jf_status read_options(void *ours, size_t size, size_t first_size, const void *theirs,
                                     const char *type_name) {
    memset(ours, 0, size);
    if (theirs) {
        size_t given = *(const size_t *)theirs;
        const char *problem = NULL;
        if (given == 0)
            given = first_size;
        else if (0 - given <= MAX_OPTIONS_SIZE)
            problem = "has settings that are newer than the caller's headers: rebuild the caller";
        else if (given < sizeof(size_t) || given > MAX_OPTIONS_SIZE)
            problem = "has a struct_size that is not its size: start from its JF_*_INIT macro";
        for (size_t i = size; !problem && i < given; i++)
            if (((const unsigned char *)theirs)[i])
                problem = "sets a field that this release of jetfuse does not know";
        if (problem) {
            jf_set_error(JF_ERROR_ARGUMENT, "the %s %s", type_name, problem);
            return JF_ERROR_ARGUMENT;
        }
        memcpy(ours, theirs, given < size ? given : size);
    }
    memcpy(ours, &size, sizeof size);
    return JF_OK;
}

/* The struct_size for a struct that goes back to a caller, who may copy it into a smaller one of an
 * earlier release and pass that in. So it is never our size. It is 0 if the newer fields are as in
 * `defaults`, and otherwise minus the bytes that it needs: JF_FILL_SIZE() replaces that for a
 * caller who has them, and read_options() refuses it from any other. */
#define RETURNED_SIZE(type, ours, defaults) \
    returned_size(ours, defaults, sizeof(type), FIRST_SIZE(type))

static inline size_t returned_size(const void *ours, const void *defaults, size_t size,
                                   size_t first_size) {
    while (size > first_size &&
           ((const char *)ours)[size - 1] == ((const char *)defaults)[size - 1])
        size--;
    return size > first_size ? 0 - size : 0;
}

#endif
