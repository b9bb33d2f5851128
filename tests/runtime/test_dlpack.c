/* Tensors of DLPack, in and out, by DLPack's own header. */
#include "common/backends.h"
#include "common/formula.h"
#include "kernels.h"

#include <dlpack/dlpack.h>
#include <jetfuse/train.h>

#ifndef DLPACK_MAJOR_VERSION /* a header from before 1.0 */
#define DLPACK_FLAG_BITMASK_READ_ONLY 1
typedef struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;
#endif

static void an_exported_tensor_keeps_its_buffer(void **state) {
    jf_buffer *buffer, *back;
    DLManagedTensor *managed;
    assert_ok(jf_buffer_create(&buffer, *state, JF_F64, 2, (int64_t[]){2, 3}));
    assert_ok(jf_buffer_to_dlpack(buffer, &managed));
    const DLTensor *tensor = &managed->dl_tensor;
    assert_ptr_equal(tensor->data, jf_buffer_memory(buffer));
    assert_int_equal(tensor->device.device_type, jf_device_stream(*state) ? kDLCUDA : kDLCPU);
    assert_memory_equal(&tensor->dtype, (&(DLDataType){kDLFloat, 64, 1}), sizeof(DLDataType));
    assert_int_equal(tensor->ndim, 2);
    assert_memory_equal(tensor->shape, ((int64_t[]){2, 3}), 2 * sizeof(int64_t));
    assert_memory_equal(tensor->strides, ((int64_t[]){3, 1}), 2 * sizeof(int64_t));
    jf_buffer_destroy(buffer);
    assert_ok(jf_buffer_from_dlpack(&back, *state, managed));
    assert_ok(check_filled(back, 0));
    jf_buffer_destroy(back);
    assert_int_equal(jf_device_counter(*state, JF_BYTES_HELD), 0);
}

static void count_deletion(DLManagedTensor *self) { ++*(int *)self->manager_ctx; }

static void only_an_accepted_tensor_is_taken_over(void **state) {
    float numbers[5] = {0, 7, 7, 7, 7};
    int deletions = 0;
    const DLManagedTensor good = {{.data = numbers,
                                   .device = {kDLCPU, 0},
                                   .ndim = 3,
                                   .dtype = {kDLFloat, 32, 1},
                                   .shape = (int64_t[]){2, 1, 2},
                                   .strides = (int64_t[]){2, 99, 1},
                                   .byte_offset = sizeof(float)},
                                  &deletions,
                                  count_deletion};
    DLManagedTensor tensors[] = {good, good, good, good};
    tensors[0].dl_tensor.strides = (int64_t[]){1, 1, 2};
    tensors[1].dl_tensor.dtype.code = kDLInt;
    tensors[2].dl_tensor.device.device_type = kDLCUDA;
    const char *const causes[] = {"contiguous", "not of f16, f32, f64 or int64",
                                  "not in the memory"};
    jf_buffer *buffer;
    for (int i = 0; i < 3; i++)
        assert_fails(jf_buffer_from_dlpack(&buffer, *state, &tensors[i]), JF_ERROR_ARGUMENT,
                     causes[i]);
    assert_ok(jf_buffer_from_dlpack(&buffer, *state, &tensors[3]));
    assert_ok(check_filled(buffer, 7));
    assert_int_equal(deletions, 0);
    jf_buffer_destroy(buffer);
    assert_int_equal(deletions, 1);
}

static void a_versioned_tensor_goes_out_and_comes_back(void **state) {
    jf_buffer *buffer = filled_buffer(*state, 3, 5), *back;
    DLManagedTensorVersioned *managed;
    assert_ok(jf_buffer_to_dlpack_versioned(buffer, &managed));
    assert_true(managed->version.major == 1 && managed->flags == 0);
    assert_ptr_equal(managed->dl_tensor.data, jf_buffer_memory(buffer));
    assert_true(managed->dl_tensor.shape[0] == 3 && managed->dl_tensor.strides[0] == 1);
    managed->version.major = 2;
    assert_fails(jf_buffer_from_dlpack_versioned(&back, *state, managed), JF_ERROR_ARGUMENT,
                 "version is 2");
    managed->version.major = 1;
    managed->version.minor = 7;
    assert_ok(jf_buffer_from_dlpack_versioned(&back, *state, managed));
    assert_ok(check_filled(back, 5));
    assert_false(jf_buffer_is_read_only(back));
    jf_buffer_destroy(back);

    assert_ok(jf_buffer_to_dlpack_versioned(buffer, &managed));
    jf_buffer_destroy(buffer);
    assert_ok(jf_buffer_from_dlpack(&back, *state, (DLManagedTensor *)managed));
    assert_ok(check_filled(back, 5));
    jf_buffer_destroy(back);
    assert_int_equal(jf_device_counter(*state, JF_BYTES_HELD), 0);
}

static jf_buffer *read_only_buffer(jf_device *device, int64_t count, float value) {
    jf_buffer *buffer = filled_buffer(device, count, value);
    DLManagedTensorVersioned *managed;
    assert_ok(jf_buffer_to_dlpack_versioned(buffer, &managed));
    jf_buffer_destroy(buffer);
    managed->flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    assert_ok(jf_buffer_from_dlpack_versioned(&buffer, device, managed));
    return buffer;
}

static void a_read_only_tensor_stays_so(void **state) {
    jf_buffer *fixed = read_only_buffer(*state, 2, 3), *other = filled_buffer(*state, 2, 0);
    assert_true(jf_buffer_is_read_only(fixed));
    assert_fails(jf_buffer_write(fixed, JF_F32, (float[]){1, 1}, 2), JF_ERROR_ARGUMENT,
                 "read-only");
    assert_fails(jf_buffer_copy(fixed, other), JF_ERROR_ARGUMENT, "read-only");
    assert_ok(jf_buffer_copy(other, fixed));
    assert_ok(check_filled(other, 3));
    DLManagedTensor *plain;
    DLManagedTensorVersioned *versioned;
    assert_fails(jf_buffer_to_dlpack(fixed, &plain), JF_ERROR_ARGUMENT, "read-only");
    assert_ok(jf_buffer_to_dlpack_versioned(fixed, &versioned));
    assert_int_equal(versioned->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
    versioned->deleter(versioned);
    jf_buffer_destroy(fixed);
    jf_buffer_destroy(other);
    assert_int_equal(jf_device_counter(*state, JF_BYTES_HELD), 0);
}

static void a_program_reads_a_read_only_tensor_and_never_writes_it(void **state) {
    jf_program *program = formula_program(
        *state, "input x[2]\nparam w[2] = 1\ny = w * x\nminimize sum(y**2)\noutput y",
        (jf_options){0});
    jf_buffer *fixed = read_only_buffer(*state, 2, 3), *y;
    jf_trainer *trainer;
    const jf_state_array *start;
    int count;
    assert_ok(jf_trainer_create(&trainer, program, NULL));
    assert_ok(jf_trainer_get_state(trainer, &start, &count));
    assert_fails(jf_program_bind(program, "y", fixed), JF_ERROR_ARGUMENT, "write y");
    assert_ok(jf_program_bind(program, "x", fixed));
    assert_ok(jf_program_bind(program, "w", fixed));
    assert_ok(jf_program_run_outputs(program, "y"));
    assert_ok(jf_program_buffer(program, "y", &y));
    assert_ok(check_filled(y, 9));
    const jf_stage stages[] = {
        {.steps = 1}, {.steps = 1, .dtype = JF_F64}, {.optimizer = JF_LBFGS}};
    for (int i = 0; i < 3; i++)
        assert_fails(jf_train(trainer, &stages[i]), JF_ERROR_ARGUMENT, "write w");

    assert_ok(jf_trainer_set_state(trainer, start, count));
    assert_ok(jf_program_run_outputs(program, "y"));
    assert_ok(check_filled(y, 3));
    assert_ok(jf_program_set(program, "x", JF_F32, (float[]){7, 7}, 2));
    assert_ok(check_filled(fixed, 3));
    jf_buffer_destroy(fixed);
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        compiling_backend_tests(an_exported_tensor_keeps_its_buffer),
        backend_test(only_an_accepted_tensor_is_taken_over, "cpu", BACKEND_CPU),
        compiling_backend_tests(a_versioned_tensor_goes_out_and_comes_back),
        compiling_backend_tests(a_read_only_tensor_stays_so),
        backend_tests(a_program_reads_a_read_only_tensor_and_never_writes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
