/* A module: kernels to compile, and how to launch them at any row counts of its class. */
#ifndef JF_CODEGEN_MODULE_H
#define JF_CODEGEN_MODULE_H

#include "fuse/request.h"

typedef enum {
    ARGUMENT_VARIABLE,  /* the address of that variable's buffer */
    ARGUMENT_WORKSPACE, /* the address of that byte of the workspace */
    ARGUMENT_INTEGER
} ArgumentKind;

typedef struct {
    int64_t kind; /* an ArgumentKind, without padding so that arguments hash as bytes */
    Extent value;
} Argument;

/* A kernel's arguments are one struct of 8-byte fields.
 *   CUDA:  extern "C" __global__ void NAME(const Arguments arguments)
 *          or, if `indirect`, NAME(const Arguments *arguments), the struct being in device memory.
 *   C:     void NAME(const Arguments *arguments, long long block, void *scratch)
 * Blocks are independent. `scratch` is `shared_bytes` of the calling thread's, aligned to 64.
 *
 * All that depends on a row count is an argument. So the source is the same for all classes that
 * get the same schedule, and serves as the key of the kernel cache. */
typedef struct {
    const char *name;
    const char *source; /* a whole translation unit */
    Extent blocks;      /* at least 1 */
    int threads;        /* per block; 1 on the CPU */
    int shared_bytes;   /* dynamic */
    Extent work;        /* CPU: roughly, scalar operations. Is waking threads worth it? */
    LIST(Argument) arguments;
    bool indirect;
    bool starts_early; /* sm_90 on: it may start before the previous kernel ends, and itself waits
                          for it before touching memory (programmatic dependent launch) */
} Kernel;

/* Numbers to store in the workspace, in the mode's type, before the first run. */
typedef struct {
    int64_t offset;
    ConstantArray array;
} WorkspaceConstant;

typedef struct {
    LIST(Kernel) kernels; /* to run one after another */
    LIST(WorkspaceConstant) constants;
    Extent workspace_bytes;
    const Formulas *formulas; /* of its extents; may be NULL if all are fixed */
} Module;

void print_module(Text *text, const Graph *g, const Module *module, const int64_t *values);

#endif
