/* Compiles that run while the host goes on. A gate holds the compiler, so nothing is timed. */
#include "common/formula.h"
#include "runtime/processors.h"
#include "runtime/program.h"
#include "surroundings.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each compile leaves a file in "begun", waits for the file "gate", and fails on the number 13. */
static jf_device *open_gated(void) {
    assert_true(make_folders(inside("begun"), 0700));
    script_compiler("case \"$*\" in *' -dM '*) exec cc \"$@\";; esac\n"
                    "here=$(dirname \"$0\"); : > \"$here/begun/$$\"\n"
                    "until [ -e \"$here/gate\" ]; do sleep 0.01; done\n"
                    "for word; do case $word in *.c) grep -qF 13.25 $word && exit 1;; esac; done\n"
                    "exec cc \"$@\"");
    return open_surrounded(BACKEND_CPU, (jf_device_options){0});
}

static void await_compiles(int count) {
    for (int tries = 0; count_files(inside("begun")) < count && tries < 60000; tries++)
        usleep(1000);
    assert_true(count_files(inside("begun")) >= count);
}

static void open_gate(void) { assert_true(write_file(inside("gate"), "", 0)); }

/* A program of one kernel whose y is `factor` + 0.25, foreseen. */
static jf_program *foreseen(jf_device *device, int factor) {
    char text[64];
    snprintf(text, sizeof text, "input x = 1\ny = %d.25 * x\noutput y", factor);
    jf_program *program = formula_program(device, text, (jf_options){0});
    Executable *executable;
    assert_ok(executable_create(&executable, &program->store, program->outputs.items->alone,
                                program->mode));
    executable_foresee(executable);
    executable_destroy(executable);
    return program;
}

static void finish(jf_program *program, int factor) {
    assert_close(formula_result(program, "y"), factor + 0.25, 0);
    jf_program_destroy(program);
}

static void modules_compile_side_by_side_and_once(void **state) {
    (void)state;
    jf_device *device = open_gated();
    jf_program *first = foreseen(device, 2), *second = foreseen(device, 3);
    jf_program_destroy(foreseen(device, 2));
    await_compiles(processor_count() > 1 ? 2 : 1);
    open_gate();
    finish(second, 3);
    finish(first, 2);
    assert_int_equal(count_files(inside("begun")), 2);
    assert_int_equal(jf_device_counter(device, JF_COMPILES), 2);
    assert_int_equal(jf_device_counter(device, JF_COMPILED_AHEAD), 2);
    jf_device_close(device);
}

static void closing_keeps_what_was_under_way_and_drops_the_rest(void **state) {
    (void)state;
    jf_device *device = open_gated();
    for (int i = 0; i < 4 * MAX_COMPILERS; i++)
        jf_program_destroy(foreseen(device, 20 + i));
    await_compiles(1);
    open_gate();
    jf_device_close(device);
    int begun = count_files(inside("begun"));
    assert_in_range(begun, 1, 4 * MAX_COMPILERS - 1);
    assert_int_equal(count_files(inside("cache")), begun);
    assert_int_equal(count_files(inside("temporary")), 0);

    device = open_surrounded(BACKEND_CPU, (jf_device_options){0});
    finish(foreseen(device, 20), 20);
    assert_int_equal(count_files(inside("begun")), begun);
    jf_device_close(device);
}

static void a_failure_waits_for_its_own_kernel(void **state) {
    (void)state;
    jf_device *device = open_gated();
    jf_program *bad = foreseen(device, 13), *good[MAX_COMPILERS + 1];
    for (int i = 0; i < MAX_COMPILERS + 1; i++)
        good[i] = foreseen(device, 20 + i);
    open_gate();
    for (int i = 0; i < MAX_COMPILERS + 1; i++)
        finish(good[i], 20 + i);
    assert_int_equal(warning_count(), 0);
    finish(bad, 13);
    assert_one_warning("failed on the kernel");
    jf_device_close(device);
}

static void finish_in_child(void *program) {
    open_gate();
    finish(program, 2);
}

static void a_forked_child_compiles_what_was_under_way(void **state) {
    (void)state;
    jf_device *device = open_gated();
    jf_program *program = foreseen(device, 2);
    await_compiles(1);
    assert_child_succeeds(start_child(finish_in_child, program));
    finish(program, 2);
    jf_device_close(device);
}

/* The first GPU of a process, and only that, has NVRTC start beside the driver. */
static void open_first_gpu(void *expects_nvrtc) {
    long calls[2];
    for (int i = 0; i < 2; i++) {
        calls[i] = -standin()->calls;
        jf_device_close(open_surrounded(BACKEND_STANDIN, (jf_device_options){0}));
        calls[i] += standin()->calls;
    }
    assert_int_equal(calls[0] > calls[1], expects_nvrtc != NULL);
}

static void nvrtc_starts_early_only_with_an_empty_cache(void **state) {
    assert_child_succeeds(start_child(open_first_gpu, state));
    jf_device *device = open_surrounded(BACKEND_CPU, (jf_device_options){0});
    finish(foreseen(device, 2), 2);
    jf_device_close(device);
    assert_child_succeeds(start_child(open_first_gpu, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        surrounded_test(nvrtc_starts_early_only_with_an_empty_cache),
        surrounded_test(modules_compile_side_by_side_and_once),
        surrounded_test(closing_keeps_what_was_under_way_and_drops_the_rest),
        surrounded_test(a_failure_waits_for_its_own_kernel),
        surrounded_test(a_forked_child_compiles_what_was_under_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
