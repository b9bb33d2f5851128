/* jf_export() as a host calls it. test_export.py builds and runs what it writes. */
#include "common/check.h"
#include "common/failing_allocator.h"
#include "runtime/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/jetfuse-export-XXXXXX";
static jf_device *device;

static jf_program *make_program(void) {
    static const char text[] = "input x[N, 1]\ninput gain = 1.5\nparam W[1, 2] = [[0.25, 4]]\n"
                               "u = gain * tanh(x @ W)\nminimize mean(u**2)\noutput u";
    jf_graph *g;
    jf_program *program;
    assert_ok(jf_graph_parse(&g, text, strlen(text), NULL));
    assert_ok(jf_compile(&program, device, g, &(jf_options){.dtype = JF_F64}));
    jf_graph_destroy(g);
    return program;
}

/* Removes the file, and returns its text. */
static char *take_file(const char *name) {
    Path path;
    Bytes bytes = {0};
    assert_true(path_format(&path, "%s/%s", folder, name) && read_file(path.chars, &bytes));
    assert_int_equal(unlink(path.chars), 0);
    return bytes.data;
}

static void assert_file_has(const char *name, const char *part) {
    char *text = take_file(name);
    assert_non_null(strstr(text, part));
    free(text);
}

static void the_program_is_exported_as_it_stands_and_goes_on(void **state) {
    (void)state;
    jf_program *program = make_program();
    assert_ok(jf_program_set(program, "W", JF_F64, (double[]){0.1, -3}, 2));
    assert_ok(jf_export(program, folder, NULL));
    assert_file_has("field.h", "void field(int64_t rows, const double *x, double *u);");
    assert_file_has("field.c", " 0.1, -3.0,\n");

    double u[2];
    assert_ok(jf_program_set_number(program, "x", 1e9));
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_get(program, "u", JF_F64, u, 2));
    assert_close(u[1], -1.5, 0);
    jf_export_options options = {.name = "again", .arguments = "x, gain", .outputs = "u, W"};
    assert_ok(jf_export(program, folder, &options));
    assert_file_has("again.h", "const double *x, const double *gain, double *u, double *W);");
    assert_file_has("again.c", "void again(");

    options.outputs = "loss";
    assert_fails(jf_export(program, folder, &options), JF_ERROR_GRAPH, "cannot export mean");
    options.outputs = "v";
    assert_fails(jf_export(program, folder, &options), JF_ERROR_ARGUMENT, "no value named v");
    options.target = (jf_export_target)7;
    assert_fails(jf_export(program, folder, &options), JF_ERROR_ARGUMENT, "unknown target");
    assert_fails(jf_export(program, NULL, NULL), JF_ERROR_ARGUMENT, "folder");
    jf_program_destroy(program);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    char *expected = NULL;
    long failures = 0;
    for (bool has_failed = true; has_failed; failures++) {
        jf_program *program = make_program();
        allocations_left = failures;
        jf_status status = jf_export(program, folder, NULL);
        has_failed = allocations_left < 0;
        allocations_left = -1;
        if (status != JF_OK) {
            assert_fails(status, JF_ERROR_MEMORY, "memory");
            assert_ok(jf_export(program, folder, NULL));
        }
        jf_program_destroy(program);
        free(take_file("field.h"));
        char *source = take_file("field.c");
        assert_string_equal(source, expected ? expected : source);
        free(expected);
        expected = source;
    }
    free(expected);
    assert_true(failures > 10);
}

static int set_up(void **state) {
    (void)state;
    return !mkdtemp(folder) || jf_device_open(&device, "interpreter", NULL);
}

/* It fails if anything was left in the folder. */
static int tear_down(void **state) {
    (void)state;
    jf_device_close(device);
    return rmdir(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_is_exported_as_it_stands_and_goes_on),
        cmocka_unit_test(each_allocation_may_fail)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
