/* Fails each allocation, file operation and driver call in turn. The linker sends the library's
 * calls of the C library here. */
#include "common/formula.h"
#include "kernels.h"
#include "runtime/cuda/api.h"
#include "support/error.h"
#include "surroundings.h"

#include <dirent.h>
#include <dlpack/dlpack.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum { FAULT_NONE, FAULT_MEMORY, FAULT_FILE, FAULT_DEATH, FAULT_DRIVER } FaultKind;

static FaultKind armed;
static atomic_long calls_left, live_blocks;

static bool strikes(FaultKind kind) {
    bool dies = armed == FAULT_DEATH && kind == FAULT_FILE;
    if ((armed != kind && !dies) || --calls_left != 0)
        return false;
    if (dies)
        kill(getpid(), SIGKILL);
    errno = kind == FAULT_MEMORY ? ENOMEM : ENOSPC;
    return true;
}

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

static void *uncounted(void *block) {
    live_blocks -= block != NULL;
    return block;
}

#define WRAP(type, name, parameters, result) \
    type __real_##name parameters;           \
    type __wrap_##name parameters { return result; }
#define WRAP_FILE(type, name, failure, parameters, arguments) \
    WRAP(type, name, parameters, strikes(FAULT_FILE) ? (failure) : __real_##name arguments)

// NOLINTBEGIN(bugprone-reserved-identifier)
// clang-format off
WRAP(void *, malloc, (size_t n), strikes(FAULT_MEMORY) ? NULL : counted(__real_malloc(n)))
WRAP(void *, calloc, (size_t n, size_t m), strikes(FAULT_MEMORY) ? NULL : counted(__real_calloc(n, m)))
WRAP(void *, realloc, (void *p, size_t n),
     strikes(FAULT_MEMORY) ? NULL : p ? __real_realloc(p, n) : counted(__real_realloc(p, n)))
WRAP(int, posix_memalign, (void **p, size_t a, size_t n),
     strikes(FAULT_MEMORY) || __real_posix_memalign(p, a, n) || !counted(*p) ? ENOMEM : 0)
WRAP(void, free, (void *p), __real_free(uncounted(p)))
WRAP(int, pthread_create, (pthread_t *t, const pthread_attr_t *a, void *(*f)(void *), void *c),
     strikes(FAULT_MEMORY) ? EAGAIN : __real_pthread_create(t, a, f, c))

WRAP_FILE(int, open, -1, (const char *p, int f, mode_t m), (p, f, m))
WRAP_FILE(int, openat, -1, (int d, const char *p, int f, mode_t m), (d, p, f, m))
WRAP_FILE(ssize_t, read, -1, (int f, void *b, size_t n), (f, b, n))
WRAP_FILE(ssize_t, write, -1, (int f, const void *b, size_t n), (f, b, n > 9000 ? 9000 : n))
WRAP_FILE(int, fstat, -1, (int f, struct stat *s), (f, s))
WRAP_FILE(int, mkdir, -1, (const char *p, mode_t m), (p, m))
WRAP_FILE(char *, mkdtemp, NULL, (char *p), (p))
WRAP_FILE(int, renameat, -1, (int d, const char *p, int e, const char *q), (d, p, e, q))
WRAP_FILE(DIR *, fdopendir, NULL, (int f), (f))
WRAP_FILE(int, memfd_create, -1, (const char *p, unsigned f), (p, f))
WRAP_FILE(int, pipe2, -1, (int *e, int f), (e, f))
WRAP_FILE(int, posix_spawn, EAGAIN,
          (pid_t *c, const char *p, void *f, void *a, char **v, char **e), (c, p, f, a, v, e))
WRAP(int, close, (int f), __real_close(f) || strikes(FAULT_FILE) ? -1 : 0)
// clang-format on
// NOLINTEND(bugprone-reserved-identifier)

static void arm(FaultKind kind, long call) {
    standin()->failing_call = kind == FAULT_DRIVER ? standin()->calls + call : 0;
    standin()->failure = call % 2 ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_OUT_OF_MEMORY;
    calls_left = call;
    armed = kind;
}

/* Says whether the fault has struck. */
static bool disarm(void) {
    bool struck =
        armed == FAULT_DRIVER ? standin()->calls >= standin()->failing_call : calls_left <= 0;
    arm(FAULT_NONE, 0);
    return struck;
}

typedef struct {
    const char *device_name;
    jf_status (*work)(jf_device *device);
    bool cold; /* it starts with an empty cache */
} Trial;

/* After a failure, the same work must succeed on the same device. */
static bool try_with_fault(Trial trial, FaultKind kind, long call, int *failures) {
    if (trial.cold)
        remove_tree(inside("cache"));
    jf_device_options options = surrounded_options((jf_device_options){.threads = 2});
    jf_device *device;
    jf_set_error(JF_OK, "%s", "");
    arm(kind, call);
    jf_status status = jf_device_open(&device, trial.device_name, &options);
    if (status == JF_OK)
        status = trial.work(device);
    if (status == JF_OK) {
        jf_device_close(device);
        return disarm();
    }
    if (!disarm() || status == JF_ERROR_NUMERIC || !*jf_last_error())
        fail_msg("fault %ld gave status %d: %s", call, status, jf_last_error());
    ++*failures;
    if (device)
        assert_ok(trial.work(device));
    jf_device_close(device);
    return true;
}

/* Under ASan an arena allocates each of its thousands of pieces alone, so some are passed over. */
static long next_call(long call) { return call < 200 ? call + 1 : call + call / 50; }

static void fail_in_turn(Trial trial, FaultKind kind) {
    long blocks = live_blocks, objects = standin()->objects;
    int descriptors = count_files("/proc/self/fd"), failures = 0;
    bool struck = true;
    for (long call = 1; struck; call = next_call(call)) {
        struck = try_with_fault(trial, kind, call, &failures);
        if (live_blocks != blocks || standin()->objects != objects ||
            count_files("/proc/self/fd") != descriptors || count_files(inside("temporary")))
            fail_msg("fault %ld leaks memory, a driver object, a descriptor or a file", call);
        assert_int_equal(standin()->context_depth, 0);
        assert_in_range(warning_count(), 0, 2);
    }
    assert_true(failures > 0);
}

static jf_status repeat_and_profile(jf_device *device, Instance *instance, jf_buffer *x,
                                    jf_buffer *y) {
    TRY(instance_bind(instance, (void *[]){x->memory, y->memory}));
    TRY(jf_device_set_profiling(device, false));
    TRY(instance_run(instance, 2));
    TRY(jf_device_set_profiling(device, true));
    TRY(instance_run(instance, 1));
    TRY(jf_buffer_copy(x, y));
    return check_filled(x, 3 * 0.5);
}

static jf_status run_kernels(jf_device *device) {
    jf_buffer *x = NULL, *y = NULL;
    Instance *instance = NULL;
    jf_status status = filled_create(&x, device, 100, 1);
    if (status == JF_OK)
        status = filled_create(&y, device, 100, 0);
    if (status == JF_OK)
        status = axpy_create(&instance, device, (Axpy){.count = 100, .indirect = true});
    if (status == JF_OK)
        status = repeat_and_profile(device, instance, x, y);
    instance_destroy(instance);
    jf_buffer_destroy(x);
    jf_buffer_destroy(y);
    return status;
}

static jf_graph *graph;

static jf_status use_program(jf_program *program) {
    double y[2];
    char *text;
    TRY(jf_program_set(program, "x", JF_F64, (double[]){1, 2}, 2));
    TRY(jf_program_run(program));
    TRY(jf_program_get(program, "y", JF_F64, y, 2));
    TRY(jf_program_dump(program, JF_DUMP_CUDA, NULL, &text));
    jf_free(text);
    return y[0] == 6 && y[1] == 9 ? JF_OK : FAIL(JF_ERROR_NUMERIC, "y is wrong");
}

/* A program that has failed is used again, and must then work. */
static jf_status run_program(jf_device *device) {
    jf_program *program;
    TRY(jf_compile(&program, device, graph, NULL));
    jf_status status = use_program(program);
    if (status != JF_OK)
        assert_ok(use_program(program));
    jf_program_destroy(program);
    return status;
}

static jf_status export_halves(jf_buffer *halves, const jf_buffer *singles) {
    struct DLManagedTensor *tensor;
    TRY(jf_buffer_copy(halves, singles));
    TRY(jf_buffer_to_dlpack(halves, &tensor));
    tensor->deleter(tensor);
    TRY(jf_device_set_stream(halves->device, NULL));
    return check_filled(halves, 2);
}

static jf_status use_the_rest(jf_device *device) {
    const jf_device_options options = {.cache_dir = inside("cache")};
    jf_buffer *singles = NULL, *halves = NULL;
    jf_status status = filled_create(&singles, device, 1, 2);
    if (status == JF_OK)
        status = jf_buffer_create(&halves, device, JF_F16, 0, NULL);
    if (status == JF_OK)
        status = export_halves(halves, singles);
    jf_buffer_destroy(singles);
    jf_buffer_destroy(halves);
    TRY(status);
    char *info;
    TRY(jf_info(&options, &info));
    jf_free(info);
    return jf_cache_clear(&options, NULL);
}

/* The compiler's answers are saved and replayed, which leaves time to fail everything. */
static int prepare(void **state) {
    make_surroundings(state);
    set_variable("JETFUSE_CUDA_DRIVER", STANDIN_LIBRARY);
    set_variable("JETFUSE_NVRTC", STANDIN_LIBRARY);
    set_variable("TMPDIR", inside("temporary"));
    script_compiler("case \"$*\" in *' -dM '*) echo '#define __VERSION__ \"1\"'; exit;; esac\n"
                    "for word; do [ \"$flag\" = -o ] && output=$word; flag=$word; done\n"
                    "saved=$0$(cksum < \"${output%so}c\")\n"
                    "[ -e \"$saved\" ] && exec cp \"$saved\" \"$output\"\n"
                    "cc \"$@\" && cp \"$output\" $0.$$ && mv $0.$$ \"$saved\"");
    return mkdir(inside("temporary"), 0700);
}

static void each_allocation_fails(void **state) {
    (void)state;
    fail_in_turn((Trial){"cpu", run_kernels, true}, FAULT_MEMORY);
    fail_in_turn((Trial){"cuda", run_kernels, true}, FAULT_MEMORY);
    fail_in_turn((Trial){"cuda", run_kernels, false}, FAULT_MEMORY);
}

static void each_file_operation_fails(void **state) {
    (void)state;
    fail_in_turn((Trial){"cpu", run_kernels, true}, FAULT_FILE);
    fail_in_turn((Trial){"cpu", run_kernels, false}, FAULT_FILE);
    fail_in_turn((Trial){"cuda", run_kernels, true}, FAULT_FILE);
}

static void each_driver_call_fails(void **state) {
    (void)state;
    fail_in_turn((Trial){"cuda", run_kernels, true}, FAULT_DRIVER);
    fail_in_turn((Trial){"cuda", run_kernels, false}, FAULT_DRIVER);
}

static void a_program_survives_each_fault(void **state) {
    (void)state;
    graph = formula_graph("input x[N]\nparam w = 3\ny = w * x + sum(x)\noutput y");
    fail_in_turn((Trial){"interpreter", run_program}, FAULT_MEMORY);
    fail_in_turn((Trial){"cpu", run_program}, FAULT_MEMORY);
    fail_in_turn((Trial){"cuda", run_program}, FAULT_MEMORY);
    fail_in_turn((Trial){"cuda", run_program}, FAULT_DRIVER);
    jf_graph_destroy(graph);
}

static void conversions_streams_and_reports_do_too(void **state) {
    (void)state;
    fail_in_turn((Trial){"cuda", use_the_rest, true}, FAULT_MEMORY);
    fail_in_turn((Trial){"cuda", use_the_rest, true}, FAULT_FILE);
    fail_in_turn((Trial){"cuda", use_the_rest, true}, FAULT_DRIVER);
}

static void run_until_killed(void *call) {
    try_with_fault((Trial){"cpu", run_kernels, true}, FAULT_DEATH, *(long *)call, &(int){0});
}

static void a_writer_dies_at_each_file_operation(void **state) {
    (void)state;
    long call = 0;
    for (int status = 1; status != 0;) {
        call++;
        waitpid(start_child(run_until_killed, &call), &status, 0);
        assert_true(status == 0 || WTERMSIG(status) == SIGKILL);
        jf_device *device = open_surrounded(BACKEND_CPU, (jf_device_options){0});
        assert_ok(run_kernels(device));
        assert_int_equal(warning_count(), 0);
        jf_device_close(device);
        assert_ok(jf_cache_clear(&(jf_device_options){.cache_dir = inside("cache")}, NULL));
        assert_int_equal(count_files(inside("cache")), 0);
    }
    assert_true(call > 20);
}

#define fault_test(test) cmocka_unit_test_setup_teardown(test, prepare, clear_surroundings)

int main(void) {
    const struct CMUnitTest tests[] = {
        fault_test(a_writer_dies_at_each_file_operation),
        fault_test(each_allocation_fails),
        fault_test(each_file_operation_fails),
        fault_test(each_driver_call_fails),
        fault_test(a_program_survives_each_fault),
        fault_test(conversions_streams_and_reports_do_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
