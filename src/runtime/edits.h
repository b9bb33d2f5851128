/* Kernels that a user has dumped and edited, to run in place of those that they came from. */
#ifndef JF_RUNTIME_EDITS_H
#define JF_RUNTIME_EDITS_H

#include "codegen/module.h"

typedef struct {
    uint64_t fingerprint;
    const char *name;
    const char *path, *source; /* of the whole file */
    bool matched;
} Edit;

/* All zeros is none. */
typedef struct {
    Arena arena;
    LIST(Edit) kernels;
} Edits;

/* Reads a file, or those of a folder that end in `suffix`. Each must hold a kernel. Free the edits
 * also after a failure. */
jf_status edits_read(Edits *edits, const char *path, const char *suffix);
void edits_free(Edits *edits);

/* What replaces one of a module's kernels, or NULL. It is marked as matched. */
const Edit *edits_match(Edits *edits, const Kernel *kernels, int index);

/* Fails, naming it, if a kernel has matched nothing so far. */
jf_status edits_check(const Edits *edits);

#endif
