/* Every allocation of planning and emission fails in turn. A build with AddressSanitizer finds the
 * leaks. */
#include "common/failing_allocator.h"
#include "fuse/spy.h"

#include <limits.h>

static const char all_kinds[] = "input x[N, 2]\ninput a[2, 9, 9]\nu = mlp([2, 12, 12, 1], tanh)\n"
                                "slope = grad(sum(d(u(x), x[:, 0:1])**2), u_W1)\n"
                                "top = max(a @ a, axis=1)\noutput slope, top\n";

static void check_stage(jf_program *program, jf_dump_stage stage, const char *arch) {
    char *expected, *text;
    assert_ok(jf_program_dump(program, stage, arch, &expected));
    allocations_left = LONG_MAX;
    assert_ok(jf_program_dump(program, stage, arch, &text));
    long count = LONG_MAX - allocations_left;
    jf_free(text);
    assert_true(count > 5);

    for (long failing = 0; failing < count; failing++) {
        allocations_left = failing;
        assert_fails(jf_program_dump(program, stage, arch, &text), JF_ERROR_MEMORY, "memory");
        assert_null(text);
    }
    allocations_left = -1;
    assert_ok(jf_program_dump(program, stage, arch, &text));
    assert_string_equal(text, expected);
    jf_free(text);
    jf_free(expected);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    jf_program *program = formula_program(NULL, all_kinds, (jf_options){0});
    assert_ok(jf_program_set_size(program, "N", 1000));
    check_stage(program, JF_DUMP_PLAN, "sm_86");
    for (int kind = REGION_MAP; kind <= REGION_TILE; kind++)
        assert_true(spy.latest.regions[kind] > 0);
    check_stage(program, JF_DUMP_DOT, "cpu");
    check_stage(program, JF_DUMP_CUDA, "sm_90");
    check_stage(program, JF_DUMP_C, "cpu");
    jf_program_destroy(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
