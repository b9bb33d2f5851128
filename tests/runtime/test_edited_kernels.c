/* Edited kernels through the C API. tests/cli/test_command_kernels.py has the files' mistakes. */
#include "codegen/fingerprint.h"
#include "common/formula.h"
#include "runtime/edits.h"
#include "surroundings.h"

#include <stdio.h>
#include <string.h>

static const char *const model = "input x = 2\ny = 1234.5 * x\noutput y";

/* Writes the model's dump with 1234.5 changed to 7234.5. */
static void write_edit(TestBackend backend) {
    jf_device *device = open_surrounded(backend, (jf_device_options){0});
    jf_program *program = formula_program(device, model, (jf_options){0});
    char *text;
    assert_ok(
        jf_program_dump(program, backend == BACKEND_CPU ? JF_DUMP_C : JF_DUMP_CUDA, NULL, &text));
    for (char *at; (at = strstr(text, "1234.5"));)
        *at = '7';
    assert_true(write_file(inside("edit"), text, strlen(text)));
    jf_free(text);
    jf_program_destroy(program);
    jf_device_close(device);
}

static double result_of(TestBackend backend, const char *text, const char *kernels) {
    jf_device *device = open_surrounded(backend, (jf_device_options){.kernels = kernels});
    jf_program *program = formula_program(device, text, (jf_options){0});
    double y = formula_result(program, "y");
    jf_program_destroy(program);
    jf_device_close(device);
    return y;
}

static void an_edit_runs_and_stays_off_the_disk(void **state) {
    (void)state;
    for (TestBackend backend = BACKEND_CPU; backend <= BACKEND_GPU; backend++) {
        write_edit(backend);
        assert_close(result_of(backend, model, NULL), 2469, 0);
        int entries = count_files(inside("cache"));
        assert_close(result_of(backend, model, inside("edit")), 14469, 0);
        assert_int_equal(count_files(inside("cache")), entries);
        assert_close(result_of(backend, model, NULL), 2469, 0);
        assert_int_equal(warning_count(), 0);
    }
}

static void one_that_fits_nothing_is_never_passed_over(void **state) {
    (void)state;
    write_edit(BACKEND_CPU);
    assert_close(result_of(BACKEND_CPU, "input x = 2\ny = 3 * x\noutput y", inside("edit")), 6, 0);
    assert_one_warning("no longer fits");

    jf_device *device =
        open_surrounded(BACKEND_CPU, (jf_device_options){.kernels = inside("edit")});
    assert_fails(jf_device_check_kernels(device), JF_ERROR_ARGUMENT, "no longer fits");
    jf_program *program = formula_program(device, model, (jf_options){0});
    assert_ok(jf_program_prepare(program));
    assert_ok(jf_device_check_kernels(device));
    jf_program_destroy(program);
    jf_device_close(device);
}

static void copies_of_one_kernel_match_in_order(void **state) {
    (void)state;
    const Kernel a = {.source = "a"}, b = {.source = "b"}, wider = {.source = "b", .threads = 2};
    const Kernel module[] = {a, b, a, wider, a};
    const char *const names[] = {"first", "other", "second", NULL, "second"};
    char text[256];
    snprintf(text, sizeof text, FINGERPRINT_LINE FINGERPRINT_LINE FINGERPRINT_LINE,
             kernel_fingerprint(&a), "first", kernel_fingerprint(&b), "other",
             kernel_fingerprint(&a), "second");
    assert_true(write_file(inside("edit"), text, strlen(text)));
    Edits edits = {0};
    assert_ok(edits_read(&edits, inside("edit"), ".c"));
    for (int i = 0; i < 5; i++) {
        const Edit *edit = edits_match(&edits, module, i);
        assert_string_equal(edit ? edit->name : "none", names[i] ? names[i] : "none");
    }
    edits_free(&edits);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        surrounded_test(an_edit_runs_and_stays_off_the_disk),
        surrounded_test(one_that_fits_nothing_is_never_passed_over),
        surrounded_test(copies_of_one_kernel_match_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
