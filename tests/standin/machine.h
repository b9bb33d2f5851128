/* What a kernel that is built for the host sees of the stand-in. Both C and C++. */
#ifndef JF_STANDIN_MACHINE_H
#define JF_STANDIN_MACHINE_H

typedef __SIZE_TYPE__ size_t;

typedef struct {
    unsigned x;
} Coordinate;

enum { WARP_LANES = 32, MAX_LANE_BYTES = 256 };

typedef struct {
    Coordinate thread, block, threads, blocks;
    void *shared_memory;

    void (*synchronize_block)(int line);
    void (*synchronize_warpgroup)(unsigned number);
    /* Waits for the warp. Gives all lanes' bytes side by side, valid until the next exchange. */
    const void *(*exchange)(const void *mine, size_t bytes);
    void (*fault)(const char *cause);
    double (*from_half)(unsigned short half);
    unsigned short (*to_half)(double number);
} Machine;

/* A built kernel exports one, as standin_kernel. */
typedef struct {
    size_t parameter_bytes;
    void (*run)(const Machine *machine, const void *parameter);
} HostKernel;

#endif
