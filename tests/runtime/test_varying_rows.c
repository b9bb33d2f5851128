/* A program's own buffers keep room for a row count that varies. */
#include "common/backends.h"
#include "common/formula.h"
#include "kernels.h"

enum { MOST_ROWS = 4096 };

static const char *const doubling = "input x[N]\ny = 2 * x\noutput y";

static jf_buffer *run_on(jf_program *program, int64_t rows, float value) {
    static float numbers[MOST_ROWS];
    for (int i = 0; i < rows; i++)
        numbers[i] = value;
    assert_ok(rows % 2 ? jf_program_set(program, "x", JF_F32, numbers, (size_t)rows)
                       : jf_program_set_shaped(program, "x", JF_F32, numbers, 1, &rows));
    assert_ok(jf_program_run(program));
    jf_buffer *y;
    assert_ok(jf_program_buffer(program, "y", &y));
    assert_int_equal(jf_buffer_count(y), rows);
    assert_ok(check_filled(y, 2 * value));
    return y;
}

static void similar_row_counts_allocate_nothing(void **state) {
    jf_program *program = formula_program(*state, doubling, (jf_options){0});
    run_on(program, 256, 1);
    run_on(program, 200, 1);
    int64_t warm = jf_device_counter(*state, JF_ALLOCATIONS);
    for (int i = 0; i < 113; i++)
        run_on(program, 200 + i * 37 % 113, (float)i);
    assert_int_equal(jf_device_counter(*state, JF_ALLOCATIONS), warm);
    jf_program_destroy(program);
    assert_int_equal(jf_device_counter(*state, JF_BYTES_HELD), 0);
}

static void far_fewer_rows_give_the_memory_back(void **state) {
    jf_program *program = formula_program(*state, doubling, (jf_options){0});
    run_on(program, MOST_ROWS, 1);
    run_on(program, MOST_ROWS - 1, 1);
    run_on(program, 10, 1);
    assert_int_equal(jf_device_counter(*state, JF_BYTES_HELD), 2 * 10 * sizeof(float));
    jf_program_destroy(program);
}

static void what_others_hold_and_what_is_refused_change_nothing(void **state) {
    jf_program *program = formula_program(*state, doubling, (jf_options){0});
    run_on(program, 256, 1);
    jf_buffer *held = buffer_retain(run_on(program, 250, 3)), *x;
    for (int rows = 251; rows < 255; rows++)
        run_on(program, rows, 5);
    assert_ok(check_filled(held, 6));
    jf_buffer_destroy(held);

    assert_fails(
        jf_program_set_shaped(program, "x", JF_F32, (float[240]){0}, 2, (int64_t[]){120, 2}),
        JF_ERROR_SHAPE, "x is [N]");
    assert_fails(jf_program_set(program, "x", JF_F32, NULL, 240), JF_ERROR_ARGUMENT, "NULL");
    assert_ok(jf_program_buffer(program, "x", &x));
    assert_int_equal(jf_buffer_count(x), 254);
    assert_ok(check_filled(x, 5));
    jf_program_destroy(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        backend_tests(similar_row_counts_allocate_nothing),
        backend_tests(far_fewer_rows_give_the_memory_back),
        backend_tests(what_others_hold_and_what_is_refused_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
