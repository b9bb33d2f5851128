/* A plain description of what code is made for, so that planning needs no device. */
#ifndef JF_FUSE_TARGET_H
#define JF_FUSE_TARGET_H

#include <jetfuse/base.h>

typedef struct {
    int sm;                   /* 86 for sm_86; 0 for the CPU */
    int processors;           /* multiprocessors. Plans for the CPU ignore the number of threads. */
    int shared_per_block;     /* bytes, with the opt-in */
    int shared_per_processor; /* bytes */
    int memory_gib;           /* GPU */
    int vector_bytes;         /* CPU: 16, 32 or 64 */
    int vector_registers;     /* CPU: 16 or 32 */
} Target;

/* How a function is to be computed. */
typedef struct {
    jf_dtype dtype;
    jf_precision precision;
    bool unfused;
    bool unaligned; /* some variable's memory is not aligned to VECTOR_ALIGNMENT */
} Mode;

enum { VECTOR_ALIGNMENT = 16 };

static inline bool is_gpu(const Target *target) { return target->sm != 0; }

/* A typical GPU of an architecture such as "sm_86", or this machine's processor for "cpu". */
jf_status target_named(Target *target, const char *name);

#endif
