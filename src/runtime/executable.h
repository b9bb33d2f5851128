/* An executable: one function on a store. That is one piece, unless the function's points are split
 * among ranks: then it is several, with sums over the ranks between them. */
#ifndef JF_RUNTIME_EXECUTABLE_H
#define JF_RUNTIME_EXECUTABLE_H

#include "runtime/piece.h"

typedef struct Executable Executable;

/* The store must outlive it. The mode's type is the store's. */
jf_status executable_create(Executable **executable, Store *store, const Function *function,
                            Mode mode);
void executable_destroy(Executable *executable);

/* Forces a schedule from the next compile on. The text must outlive the executable. */
void executable_force(Executable *executable, const char *schedule);

/* Provides buffers, compiles and allocates for the store as it is. Free when nothing changed. */
jf_status executable_prepare(Executable *executable);

/* Hands the kernels that executable_prepare() would need to the compilers, and does not wait. It
 * needs sizes, but no data. What fails here fails again there. NULL is ignored. */
void executable_foresee(Executable *executable);

/* Prepares, then queues `repeats` runs, many to a CUDA graph. It does not wait, but for
 * sums that go through MPI. */
jf_status executable_run(Executable *executable, int64_t repeats);

/* As jf_program_dump(). */
jf_status executable_dump(Executable *executable, jf_dump_stage stage, const char *arch,
                          char **text);

#endif
