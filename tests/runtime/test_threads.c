/* The CPU's thread pool, and devices on threads of their own. Also run under ThreadSanitizer. */
#include "common/formula.h"
#include "kernels.h"
#include "runtime/cpu/pool.h"
#include "runtime/threads.h"
#include "surroundings.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { MAX_BLOCKS = 100, SCRATCH_BYTES = 192, THREADS = 4, MUCH_WORK = 1 << 30 };

typedef struct {
    int visits[MAX_BLOCKS];
    atomic_int begun, misplaced;
} Tally;

static void count_visit(Tally *tally, long long block, volatile char *scratch) {
    scratch[SCRATCH_BYTES - 1] = (char)block;
    tally->visits[block]++;
    if ((uintptr_t)scratch % 64 || scratch[SCRATCH_BYTES - 1] != block)
        tally->misplaced++;
}

/* No block ends before THREADS have begun, so it takes as many threads. */
static void meet(Tally *tally, long long block, volatile char *scratch) {
    tally->begun++;
    for (double end = seconds_now() + 20; tally->begun < THREADS && seconds_now() < end;)
        sched_yield();
    if (tally->begun >= THREADS)
        count_visit(tally, block, scratch);
}

static void run_once(Pool *pool, void (*function)(Tally *, long long, volatile char *), int blocks,
                     int64_t work) {
    Tally tally = {0};
    Launch launch = {.code = &(Code){.entry = (void *)function},
                     .blocks = blocks,
                     .work = work,
                     .shared_bytes = SCRATCH_BYTES,
                     .arguments = &tally};
    assert_ok(pool_provide(pool, &launch));
    pool_run(pool, &launch);
    for (int i = 0; i < MAX_BLOCKS; i++)
        assert_int_equal(tally.visits[i], i < blocks);
    assert_int_equal(tally.misplaced, 0);
}

static int create_pool(void **state) { return (int)pool_create((Pool **)state, THREADS); }

static int destroy_pool(void **state) {
    pool_destroy(*state);
    return 0;
}

static void small_work_starts_no_thread(void **state) {
    int threads = count_files("/proc/self/task");
    run_once(*state, count_visit, MAX_BLOCKS, 1000);
    run_once(*state, count_visit, 1, MUCH_WORK);
    assert_int_equal(count_files("/proc/self/task"), threads);
}

static void every_block_runs_once(void **state) {
    for (int i = 0; i < 5000; i++) {
        run_once(*state, count_visit, 1 + i % MAX_BLOCKS, MUCH_WORK);
        if (i % 50 == 0)
            usleep((useconds_t)i / 10); /* on either side of the moment when helpers fall asleep */
    }
}

static void idle_helpers_sleep_and_wake(void **state) {
    run_once(*state, meet, THREADS, MUCH_WORK);
    usleep(50000);
    clock_t before = clock();
    usleep(200000);
    assert_true(clock() - before < CLOCKS_PER_SEC / 25);
    run_once(*state, meet, THREADS, MUCH_WORK);
}

static void run_in_child(void *pool) {
    Tally tally = {0};
    Code code = {.entry = (void *)count_visit};
    pool_run(pool, &(Launch){&code, MAX_BLOCKS, MUCH_WORK, .arguments = &tally});
    assert_int_equal(tally.visits[0] + tally.visits[MAX_BLOCKS - 1], 2);
    pool_destroy(pool);
}

static void a_forked_child_does_without_helpers(void **state) {
    run_once(*state, meet, THREADS, MUCH_WORK);
    assert_child_succeeds(start_child(run_in_child, *state));
}

static jf_graph *shared_graph;

/* Gives NULL if all went well. */
static void *use_device(void *device) {
    jf_program *program;
    double y = 0;
    bool right = jf_compile(&program, device, shared_graph, NULL) == JF_OK &&
                 jf_program_run(program) == JF_OK &&
                 jf_program_get(program, "y", JF_F64, &y, 1) == JF_OK && y == 12;
    jf_program_destroy(program);
    for (int i = 0; i < 20 && right; i++)
        right = axpy_check(device, (Axpy){.count = 1000 + i}) == JF_OK;
    return right ? NULL : device;
}

static void compiles_go_on_beside_the_host(void **state) {
    (void)state;
    jf_device *device = open_surrounded(BACKEND_CPU, (jf_device_options){0});
    const Kernel kernels[] = {{"a", "void a(void) {}"},
                              {"b", "void b(void) {}"},
                              {"c", "void c(void) {}"},
                              {"d", "void d(void) {}"}};
    Code *code;
    kernel_cache_foresee(device, kernels, 4);
    assert_ok(kernel_cache_acquire(device, &kernels[2], 1, &code));
    assert_int_equal(jf_device_counter(device, JF_COMPILED_AHEAD), 1);
    kernel_cache_release(device, code);
    jf_device_close(device);
}

static void devices_share_nothing(void **state) {
    (void)state;
    jf_device *devices[THREADS];
    pthread_t threads[THREADS];
    shared_graph = formula_graph("input x[3] = 2\ny = sum(x * x)\noutput y");
    for (int i = 0; i < THREADS; i++)
        devices[i] = open_surrounded(i % 2 ? BACKEND_STANDIN : BACKEND_CPU, (jf_device_options){0});
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_device, devices[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        void *failed;
        assert_int_equal(pthread_join(threads[i], &failed), 0);
        assert_null(failed);
        assert_null(use_device(devices[i])); /* a device may change threads */
        jf_device_close(devices[i]);
    }
    jf_graph_destroy(shared_graph);
}

#define pool_test(test) cmocka_unit_test_setup_teardown(test, create_pool, destroy_pool)

int main(void) {
    const struct CMUnitTest tests[] = {
        pool_test(small_work_starts_no_thread), pool_test(every_block_runs_once),
        pool_test(idle_helpers_sleep_and_wake), pool_test(a_forked_child_does_without_helpers),
        surrounded_test(devices_share_nothing), surrounded_test(compiles_go_on_beside_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
