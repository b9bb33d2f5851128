/* Buffers: copies, conversions and wrong calls. */
#include "common/backends.h"
#include "common/check.h"
#include "kernels.h"
#include "runtime/cuda/gpu.h"
#include "support/convert.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static jf_buffer *vector(jf_device *device, jf_dtype dtype, int64_t count) {
    jf_buffer *buffer;
    assert_ok(jf_buffer_create(&buffer, device, dtype, 1, &count));
    return buffer;
}

static void new_buffers_hold_zeros(void **state) {
    for (int count = 0; count < 40; count += 13) {
        jf_buffer *buffer = vector(*state, JF_F32, count);
        assert_ok(check_filled(buffer, 0));
        jf_buffer_destroy(buffer);
    }
}

static void writes_neither_wait_nor_keep_the_data(void **state) {
    enum { COUNT = STAGE_BYTES / 3, BUFFERS = 5 };
    float *numbers = malloc(COUNT * sizeof *numbers);
    jf_buffer *buffers[BUFFERS];
    for (int b = 0; b < BUFFERS; b++) {
        buffers[b] = vector(*state, JF_F32, COUNT);
        for (int i = 0; i < COUNT; i++)
            numbers[i] = (float)(i + b);
        assert_ok(jf_buffer_write(buffers[b], JF_F32, numbers, COUNT));
    }
    assert_int_equal(jf_device_counter(*state, JF_WAITS), 0);
    for (int b = 0; b < BUFFERS; b++) {
        assert_ok(jf_buffer_read(buffers[b], JF_F32, numbers, COUNT));
        for (int i = 0; i < COUNT; i++)
            assert_true(numbers[i] == (float)(i + b));
        jf_buffer_destroy(buffers[b]);
    }
    free(numbers);
}

static void a_write_larger_than_all_stages_arrives(void **state) {
    const int64_t count = (MAX_STAGES + 3) * (STAGE_BYTES / 8) + 1;
    double *numbers = malloc((size_t)count * sizeof *numbers);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (double)i;
    jf_buffer *buffer = vector(*state, JF_F64, count);
    assert_ok(jf_buffer_write(buffer, JF_F64, numbers, (size_t)count));
    memset(numbers, 0, (size_t)count * sizeof *numbers);
    assert_ok(jf_buffer_read(buffer, JF_F64, numbers, (size_t)count));
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        wrong += numbers[i] != (double)i;
    assert_int_equal(wrong, 0);
    jf_buffer_destroy(buffer);
    free(numbers);
}

/* Every half, the tie between it and the next, and a number that rounding twice takes for that. */
enum { HALVES = 1 << 16, SAMPLES = 3 * HALVES };

static void make_samples(double *samples) {
    for (int i = 0; i < HALVES; i++) {
        double pair[2];
        convert_elements(pair, JF_F64, (uint16_t[]){(uint16_t)i, (uint16_t)(i + 1)}, JF_F16, 2);
        samples[3 * i] = pair[0];
        samples[3 * i + 1] = (pair[0] + pair[1]) / 2;
        samples[3 * i + 2] = samples[3 * i + 1] * (1 + 0x1p-40);
    }
}

static void check_conversion(jf_device *device, jf_dtype to_dtype, jf_dtype from_dtype) {
    static double samples[SAMPLES], expected[SAMPLES], actual[SAMPLES];
    jf_buffer *from = vector(device, from_dtype, SAMPLES), *to = vector(device, to_dtype, SAMPLES);
    make_samples(samples);
    assert_ok(jf_buffer_write(from, JF_F64, samples, SAMPLES));
    int64_t waits = jf_device_counter(device, JF_WAITS);
    assert_ok(jf_buffer_copy(to, from));
    assert_int_equal(jf_device_counter(device, JF_WAITS), waits);
    assert_ok(jf_buffer_read(to, JF_F64, actual, SAMPLES));
    convert_elements(expected, from_dtype, samples, JF_F64, SAMPLES);
    convert_elements(samples, to_dtype, expected, from_dtype, SAMPLES);
    convert_elements(expected, JF_F64, samples, to_dtype, SAMPLES);
    for (int i = 0; i < SAMPLES; i++)
        assert_close(actual[i], expected[i], 0);
    jf_buffer_destroy(from);
    jf_buffer_destroy(to);
}

static void copies_convert_without_waiting(void **state) {
    for (jf_dtype to = JF_F32; to <= JF_F16; to++)
        for (jf_dtype from = JF_F32; from <= JF_F16; from++)
            check_conversion(*state, to, from);
}

static void copies_cross_devices(void **state) {
    jf_device *other = open_backend(BACKEND_INTERPRETER, NULL);
    jf_buffer *here = filled_buffer(*state, 5, 1.5F), *there = vector(other, JF_F16, 5);
    jf_device_close(other);
    assert_ok(jf_buffer_copy(there, here));
    assert_ok(check_filled(there, 1.5));
    jf_buffer_destroy(here);
    jf_buffer_destroy(there);
}

static void wrong_calls_are_refused(void **state) {
    jf_buffer *whole = filled_buffer(*state, 4, 1), *head, *tail, *none;
    float *memory = jf_buffer_memory(whole), numbers[4];
    const int64_t three = 3;
    assert_ok(jf_buffer_wrap(&head, *state, JF_F32, 1, &three, memory));
    assert_ok(jf_buffer_wrap(&tail, *state, JF_F32, 1, &three, memory + 1));
    assert_fails(jf_buffer_copy(head, tail), JF_ERROR_ARGUMENT, "overlap");
    assert_ok(jf_buffer_copy(head, head));
    assert_fails(jf_buffer_copy(head, whole), JF_ERROR_SHAPE, "3 elements, not 4");
    assert_fails(jf_buffer_read(head, JF_F32, numbers, 4), JF_ERROR_SHAPE, "3 elements, not 4");
    assert_fails(jf_buffer_write(head, JF_F32, NULL, 3), JF_ERROR_ARGUMENT, "NULL");
    assert_fails(jf_buffer_write(head, JF_DTYPE_DEFAULT, numbers, 3), JF_ERROR_ARGUMENT, "type");
    assert_fails(jf_buffer_wrap(&none, *state, JF_F32, 1, &three, (char *)memory + 1),
                 JF_ERROR_ARGUMENT, "aligned");
    assert_fails(jf_buffer_create(&none, NULL, JF_F32, 1, &three), JF_ERROR_ARGUMENT, "NULL");
    assert_fails(jf_buffer_create(&none, *state, JF_F32, 1, &(int64_t){-1}), JF_ERROR_SHAPE, "-1");
    assert_fails(jf_buffer_create(&none, *state, JF_F32, 2, (int64_t[]){INT64_MAX, 2}),
                 JF_ERROR_LIMIT, "elements");
    jf_buffer_destroy(head);
    jf_buffer_destroy(tail);
    jf_buffer_destroy(whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        compiling_backend_tests(new_buffers_hold_zeros),
        backend_test(writes_neither_wait_nor_keep_the_data, "cuda", BACKEND_GPU),
        backend_test(a_write_larger_than_all_stages_arrives, "cuda", BACKEND_GPU),
        compiling_backend_tests(copies_convert_without_waiting),
        compiling_backend_tests(copies_cross_devices),
        compiling_backend_tests(wrong_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
