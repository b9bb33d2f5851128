/* Running a grid on the host: one block at a time, each of its threads a fiber. A fiber runs until
 * it must wait for its block or its warp, and then any that is ready follows, picked at random. */
#include "standin.h"

#include "support/convert.h"
#include "support/integer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { WARPGROUP_THREADS = 128, MAX_THREADS = 1024, STACK_BYTES = 1 << 20, GUARD_BYTES = 64 << 10 };

extern void __asan_unpoison_memory_region(const volatile void *memory, size_t bytes)
    __attribute__((weak));

/* ---- Switching stacks ---- */

#if defined(__x86_64__)
/* swapcontext() makes a system call, which would be most of the time that a kernel takes. */
typedef struct {
    void *stack_pointer;
} Context;

void switch_context(Context *from, const Context *to);
__asm__(".pushsection .text\n.hidden switch_context\n.globl switch_context\nswitch_context:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov (%rsi), %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n.popsection");

static void prepare_context(Context *context, char *stack, size_t bytes, void (*start)(void)) {
    void (**frame)(void) = (void (**)(void))(stack + bytes) - 8; /* six registers, two returns */
    memset((void *)frame, 0, 8 * sizeof *frame);
    frame[6] = start;
    context->stack_pointer = (void *)frame;
}
#else
#include <ucontext.h>

typedef ucontext_t Context;

static void switch_context(Context *from, const Context *to) { swapcontext(from, to); }

static void prepare_context(Context *context, char *stack, size_t bytes, void (*start)(void)) {
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    makecontext(context, start, 0);
}
#endif

/* ---- The block that is running. The driver's lock guards it. ---- */

typedef struct {
    _Alignas(64) char lanes[2][WARP_LANES * MAX_LANE_BYTES]; /* used in turns */
    int turn, arrived, ended;
    size_t bytes;
} Warp;

static struct {
    Machine machine;
    const HostKernel *kernel;
    const void *parameter;
    Context host, fibers[MAX_THREADS];
    char *stacks[MAX_THREADS];
    Warp warps[MAX_THREADS / WARP_LANES];
    int ready[MAX_THREADS], ready_count;
    int waiting[MAX_THREADS], waiting_count, barrier_line; /* at __syncthreads() */
    int gathered[MAX_THREADS / WARPGROUP_THREADS];         /* at the barrier of each warpgroup */
    int living;
    uint64_t random;
    char fault[256];
} block;

static unsigned random_below(unsigned bound) {
    block.random = block.random * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((block.random >> 32) * bound >> 32);
}

static int lanes_of(unsigned warp) {
    return min_int(WARP_LANES, (int)(block.machine.threads.x - warp * WARP_LANES));
}

static void fault(const char *cause) {
    snprintf(block.fault, sizeof block.fault, "block %u, thread %u: %s", block.machine.block.x,
             block.machine.thread.x, cause);
    switch_context(&block.fibers[block.machine.thread.x], &block.host);
}

static void run_another(Context *from) {
    if (block.ready_count == 0)
        fault("deadlock: threads wait at a barrier or a warp operation that others never reach");
    unsigned pick = random_below((unsigned)block.ready_count);
    int next = block.ready[pick];
    block.ready[pick] = block.ready[--block.ready_count];
    block.machine.thread.x = (unsigned)next;
    if (from != &block.fibers[next])
        switch_context(from, &block.fibers[next]);
}

/* A barrier does not wait for a warp that has ended, but no warp may have ended in part. */
static void open_barrier_if_full(void) {
    if (block.waiting_count < block.living)
        return;
    for (int i = 0; i < block.waiting_count; i++) {
        if (block.warps[block.waiting[i] / WARP_LANES].ended)
            fault("divergent barrier: part of a warp ended while the rest waits");
        block.ready[block.ready_count++] = block.waiting[i];
    }
    block.waiting_count = 0;
}

static void synchronize_block(int line) {
    unsigned self = block.machine.thread.x;
    if (block.waiting_count > 0 && line != block.barrier_line)
        fault("divergent barrier: threads wait at __syncthreads() on different lines");
    block.barrier_line = line;
    block.waiting[block.waiting_count++] = (int)self;
    open_barrier_if_full();
    run_another(&block.fibers[self]);
}

static void synchronize_warpgroup(unsigned number) {
    unsigned self = block.machine.thread.x;
    if (number != self / WARPGROUP_THREADS)
        fault("a thread waits at the barrier of another warpgroup");
    if (++block.gathered[number] == WARPGROUP_THREADS) {
        for (int i = 0; i < WARPGROUP_THREADS; i++)
            block.ready[block.ready_count++] = (int)number * WARPGROUP_THREADS + i;
        block.gathered[number] = 0;
    }
    run_another(&block.fibers[self]);
}

static const void *exchange(const void *mine, size_t bytes) {
    unsigned self = block.machine.thread.x, lane = self % WARP_LANES;
    Warp *warp = &block.warps[self / WARP_LANES];
    if (bytes > MAX_LANE_BYTES || (warp->arrived > 0 && bytes != warp->bytes))
        fault("the lanes of a warp are in different warp operations, or exchange too much");
    char *lanes = warp->lanes[warp->turn];
    memcpy(lanes + lane * bytes, mine, bytes);
    warp->bytes = bytes;
    if (++warp->arrived == lanes_of(self / WARP_LANES)) {
        for (int i = 0; i < warp->arrived; i++)
            block.ready[block.ready_count++] = (int)(self - lane) + i;
        if (warp->arrived < WARP_LANES)
            memset(lanes + warp->arrived * bytes, 0, (WARP_LANES - warp->arrived) * bytes);
        warp->arrived = 0;
        warp->turn ^= 1;
    }
    run_another(&block.fibers[self]);
    return lanes;
}

static void run_thread(void) {
    block.kernel->run(&block.machine, block.parameter);
    unsigned self = block.machine.thread.x;
    block.warps[self / WARP_LANES].ended++;
    if (--block.living == 0)
        switch_context(&block.fibers[self], &block.host);
    open_barrier_if_full();
    run_another(&block.fibers[self]);
}

static char *stack_of(int thread) {
    if (!block.stacks[thread]) {
        char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED || mprotect(memory, GUARD_BYTES, PROT_NONE) != 0)
            abort();
        block.stacks[thread] = memory + GUARD_BYTES;
    }
    return block.stacks[thread];
}

static void run_block(void) {
    int threads = (int)block.machine.threads.x;
    for (int i = 0; i < threads; i++) {
        size_t stagger = (size_t)(i % 127) * 448; /* so that the stacks use all of the cache */
        prepare_context(&block.fibers[i], stack_of(i), STACK_BYTES - stagger, run_thread);
        block.ready[i] = i;
        Warp *warp = &block.warps[i / WARP_LANES];
        warp->arrived = warp->ended = 0;
    }
    memset(block.gathered, 0, sizeof block.gathered);
    block.ready_count = block.living = threads;
    block.waiting_count = 0;
    run_another(&block.host);
    for (int i = 0; block.fault[0] && __asan_unpoison_memory_region && i < threads; i++)
        __asan_unpoison_memory_region(block.stacks[i], STACK_BYTES); /* of abandoned frames */
}

static double from_half(unsigned short half) {
    double number;
    convert_elements(&number, JF_F64, &half, JF_F16, 1);
    return number;
}

static unsigned short to_half(double number) {
    unsigned short half;
    convert_elements(&half, JF_F16, &number, JF_F64, 1);
    return half;
}

const char *run_grid(const HostKernel *kernel, const LaunchConfig *config, const void *parameter) {
    unsigned blocks = config->grid[0];
    void *shared = config->shared_bytes ? guarded_allocate(config->shared_bytes) : NULL;
    block.machine = (Machine){.threads = {config->block[0]},
                              .blocks = {blocks},
                              .shared_memory = shared,
                              .synchronize_block = synchronize_block,
                              .synchronize_warpgroup = synchronize_warpgroup,
                              .exchange = exchange,
                              .fault = fault,
                              .from_half = from_half,
                              .to_half = to_half};
    block.kernel = kernel;
    block.parameter = parameter;
    block.fault[0] = '\0';
    block.random += (uint64_t)setting("STANDIN_SEED", 1);
    /* A prime step that is larger than any grid visits each block once. */
    const uint64_t step = 4294967291U, first = random_below(blocks);
    for (uint64_t i = 0; i < blocks && !block.fault[0]; i++) {
        block.machine.block.x = (unsigned)((first + i * step) % blocks);
        if (shared)
            memset(shared, 0xff, config->shared_bytes);
        run_block();
    }
    if (shared)
        guarded_free(shared, config->shared_bytes);
    return block.fault[0] ? block.fault : NULL;
}
