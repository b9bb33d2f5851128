/* Building, differentiating and planning take time in step with a graph's size, and no stack. */
#include "common/check.h"

#include <pthread.h>
#include <time.h>

#ifdef __SANITIZE_ADDRESS__
enum { SMALL = 1000 }; /* it gives each allocation a block of its own, which is slow */
#else
enum { SMALL = 3000 };
#endif
enum { LARGE = 10 * SMALL, STACK_BYTES = 256 * 1024 };

typedef struct {
    void (*build)(jf_graph *g, int nodes);
    int nodes;
    jf_status status;
    double seconds;
} Trial;

static void build_chain(jf_graph *g, int nodes) {
    jf_value x = jf_input(g, "x", "8, 1"), w = jf_param(g, "w", "", jf_const(g, 1)), u = x;
    for (int i = 0; i < nodes / 2; i++)
        u = jf_sin(g, jf_mul(g, w, u));
    jf_output(g, "slope", jf_d(g, u, x));
    jf_output(g, "gradient", jf_grad(g, jf_sum(g, u), w));
}

static void build_layers(jf_graph *g, int nodes) {
    jf_value h = jf_input(g, "x", "8, 4"), w = jf_param(g, "w", "4, 4", jf_glorot(g));
    for (int i = 0; i < nodes / 3; i++)
        h = jf_add(g, h, jf_tanh(g, jf_matmul(g, h, w)));
    jf_output(g, "gradient", jf_grad(g, jf_sum(g, h), w));
}

static void build_sums(jf_graph *g, int nodes) {
    jf_value x = jf_input(g, "x", "8, 4"), total = jf_const(g, 0);
    for (int i = 0; i < nodes / 5; i++)
        total = jf_add(g, total, jf_sum(g, jf_sin(g, jf_scale(g, i, x))));
    jf_output(g, "gradient", jf_grad(g, total, x));
}

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *run_trial(void *context) {
    Trial *trial = context;
    jf_device *device = NULL;
    jf_program *program = NULL;
    char *text = NULL;
    jf_graph *g = jf_graph_create();
    trial->build(g, trial->nodes);
    trial->status = jf_device_open(&device, "interpreter", NULL);
    if (trial->status == JF_OK)
        trial->status = jf_compile(&program, device, g, NULL);
    if (trial->status == JF_OK)
        trial->status = jf_program_dump(program, JF_DUMP_PLAN, "sm_90", &text);
    trial->seconds = thread_seconds();
    jf_free(text);
    jf_program_destroy(program);
    jf_device_close(device);
    jf_graph_destroy(g);
    return NULL;
}

static double seconds_on_a_small_stack(void (*build)(jf_graph *, int), int nodes) {
    Trial trial = {build, nodes};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    assert_int_equal(pthread_create(&thread, &attributes, run_trial, &trial), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_int_equal(trial.status, JF_OK);
    return trial.seconds;
}

/* Caches make ten times the nodes cost somewhat more than ten times; a square would cost 100. */
static void check_scaling(void (*build)(jf_graph *, int)) {
    double small = seconds_on_a_small_stack(build, SMALL);
    double large = seconds_on_a_small_stack(build, LARGE);
    print_message("%d nodes: %.3f s; %d nodes: %.3f s\n", SMALL, small, LARGE, large);
    assert_true(large < 40 * small);
}

static void a_deep_chain(void **state) {
    (void)state;
    check_scaling(build_chain);
}

static void many_layers(void **state) {
    (void)state;
    check_scaling(build_layers);
}

static void many_sums_of_one_value(void **state) {
    (void)state;
    check_scaling(build_sums);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_deep_chain),
                                       cmocka_unit_test(many_layers),
                                       cmocka_unit_test(many_sums_of_one_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
