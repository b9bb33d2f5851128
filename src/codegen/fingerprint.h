/* What ties a kernel in a dump, which a user may edit, to the kernel that it stands for. */
#ifndef JF_CODEGEN_FINGERPRINT_H
#define JF_CODEGEN_FINGERPRINT_H

#include "codegen/module.h"

#include <inttypes.h>

/* The line in a dump, from a fingerprint and the name that the kernel's function has there. */
#define FINGERPRINT_MARK "// jetfuse fingerprint "
#define FINGERPRINT_LINE FINGERPRINT_MARK "%016" PRIx64 " of %s\n"

/* A hash of the source, and of all in a launch that the source relies on. That leaves out the
 * number of blocks and the arguments' values, so it holds for every batch with the same tiling. */
uint64_t kernel_fingerprint(const Kernel *kernel);

#endif
