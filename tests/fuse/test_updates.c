/* All assignments of a function happen at once, so an update in place sometimes needs a copy. */
#include "common/backends.h"
#include "common/formula.h"
#include "runtime/executable.h"
#include "runtime/program.h"
#include "support/integer.h"

#include <stdio.h>

enum { SIDE = 40, COUNT = SIDE * SIDE, RUNS = 3 };

typedef struct {
    const char *new_a, *new_b;
    bool in_place;
} Update;

typedef struct {
    Graph *g;
    const Function *function;
} Builder;

static jf_status build_function(void *context) {
    Builder *builder = context;
    Graph *g = builder->g;
    Assignment both[] = {{graph_find_variable(g, "a"), graph_find(g, "new_a")},
                         {graph_find_variable(g, "b"), graph_find(g, "new_b")}};
    builder->function = function_create(g, both, COUNT_OF(both), NULL);
    return JF_OK;
}

/* On the interpreter if there is no device. */
static void run_update(jf_device *device, const Update *update, double results[2][COUNT]) {
    char text[300];
    snprintf(text, sizeof text,
             "param a[%d, %d] = normal(0, 0.1)\nparam b[%d, %d] = normal(0, 0.1)\n"
             "new_a = %s\nnew_b = %s\noutput a\n",
             SIDE, SIDE, SIDE, SIDE, update->new_a, update->new_b);
    jf_program *program = formula_program(device, text, (jf_options){.dtype = JF_F64});
    Builder builder = {program->store.graph};
    Executable *executable;
    assert_ok(graph_try(builder.g, build_function, &builder));
    assert_ok(executable_create(&executable, &program->store, builder.function, program->mode));
    assert_ok(executable_prepare(executable));
    int64_t before = jf_device_counter(program->store.device, JF_LAUNCHES);
    assert_ok(executable_run(executable, RUNS));
    int kernels = (int)(jf_device_counter(program->store.device, JF_LAUNCHES) - before) / RUNS;
    for (int i = 0; i < 2; i++) {
        int variable = graph_find_variable(builder.g, i ? "b" : "a");
        assert_ok(
            jf_buffer_read(store_buffer(&program->store, variable), JF_F64, results[i], COUNT));
    }
    if (device && (kernels == 1) != update->in_place)
        fail_msg("a = %s, b = %s takes %d kernels", update->new_a, update->new_b, kernels);
    executable_destroy(executable);
    jf_program_destroy(program);
}

static void updates_see_the_old_values(void **state) {
    static const Update updates[] = {{"a + b", "a * b", true},
                                     {"a.T + 1", "b + 1"},
                                     {"concat([a[1:], a[:1]], axis=0)", "b - b[0]"},
                                     {"tanh(a @ b)", "b + a.T @ a"}};
    static double actual[2][COUNT], expected[2][COUNT];
    for (int u = 0; u < COUNT_OF(updates); u++) {
        run_update(NULL, &updates[u], expected);
        run_update(*state, &updates[u], actual);
        for (int i = 0; i < 2 * COUNT; i++)
            assert_close(actual[i % 2][i / 2] - expected[i % 2][i / 2], 0, 1e-13);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {compiling_backend_tests(updates_see_the_old_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
