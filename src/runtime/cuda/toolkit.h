/* The CUDA toolkit's libraries, in the places where toolkits, conda and NVIDIA's wheels put them.
 */
#ifndef JF_RUNTIME_CUDA_TOOLKIT_H
#define JF_RUNTIME_CUDA_TOOLKIT_H

#include "runtime/files.h"

/* Libraries that were installed together suit each other, so callers try all their names within the
 * first reach before any in the second. */
typedef enum {
    SAME_INSTALLATION, /* in a neighbour's folder, or in a wheel beside its wheel */
    ANYWHERE           /* then in the process, the usual places and the loader's own */
} Reach;

/* `neighbour` is the path of a library that was found before, or NULL. */
bool toolkit_find(Path *found, const char *soname, const char *neighbour, Reach reach);

/* Also loads it for good. Gives a handle for dlclose(), or NULL. */
void *toolkit_open(const char *soname, const char *neighbour, Reach reach);

/* For a library that another will ask the loader for by name, and so would miss in a wheel. */
void toolkit_preload(const char *soname, const char *neighbour);

#endif
