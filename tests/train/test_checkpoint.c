/* Checkpoints and loss histories. */
#include "io/scratch.h"
#include "train/rig.h"

#include <jetfuse/checkpoint.h>

#include <string.h>

#define FIXTURES SOURCE_DIR "/tests/train/fixtures/"

static void need_npz(void) {
    if (!has_format("npz"))
        skip();
}

static void resuming_gives_the_same_bits(void **state) {
    (void)state;
    need_npz();
    const jf_stage stages[] = {
        {.steps = 200, .lr = 0.05, .schedule = JF_PLATEAU, .patience = 9, .warmup = 20},
        {0, JF_SGD, 200, JF_F64, .lr = 0.01, .momentum = 0.5, .schedule = JF_COSINE},
        {.optimizer = JF_LBFGS, .steps = 30, .history = 4},
        {.optimizer = JF_LM, .steps = 30},
        {.optimizer = JF_SOAP, .steps = 60, .lr = 0.02, .refresh = 5},
    };
    for (int i = 0; i < 5; i++) {
        Rig whole = RIG(busy_model, .backend = FASTEST, .program.seed = UINT64_MAX - 5);
        Rig first = RIG(busy_model, .backend = FASTEST, .program.seed = UINT64_MAX - 5);
        Rig second = RIG(busy_model, .backend = FASTEST, .trainer.sync_interval = 3);
        assert_ok(jf_train(whole.trainer, &stages[i]));
        assert_int_equal(jf_trainer_progress(whole.trainer)->stop, JF_STOP_STEPS);
        assert_ok(jf_trainer_begin(first.trainer, &stages[i]));
        assert_ok(jf_trainer_advance(first.trainer, stages[i].steps / 2 + 1));
        assert_ok(jf_checkpoint_save(first.trainer, "half.npz"));
        assert_ok(jf_checkpoint_load(second.trainer, "half.npz"));
        assert_same_state(first, second, NULL);
        assert_ok(jf_train(second.trainer, &stages[i]));
        assert_same_state(whole, second, NULL);
        rig_close(whole);
        rig_close(first);
        rig_close(second);
    }
}

static void two_stages_of_100_steps_are_one_of_200(void **state) {
    (void)state;
    need_npz();
    Rig whole = RIG(busy_model), first = RIG(busy_model), second = RIG(busy_model);
    jf_stage stage = {.steps = 200, .lr = 0.05, .schedule = JF_PLATEAU, .patience = 9};
    assert_ok(jf_train(whole.trainer, &stage));
    stage.steps = 100;
    assert_ok(jf_train(first.trainer, &stage));
    assert_ok(jf_checkpoint_save(first.trainer, "half.npz"));
    assert_ok(jf_checkpoint_load(second.trainer, "half.npz"));
    assert_ok(jf_train(second.trainer, &stage));
    assert_same_state(whole, second, "train.");
    assert_close(rig_logged(second, 200, "rate"), rig_logged(whole, 200, "rate"), 0);
    rig_close(whole);
    rig_close(first);
    rig_close(second);
}

static void the_step_count_carries_past_what_f32_holds(void **state) {
    (void)state;
    const int64_t start = ((int64_t)1 << 25) - 3;
    Rig rig = RIG("draw x[1] = uniform(0, 1) every 5\nparam w = 0\nminimize w\n"
                  "term point = sum(x) weight 0\n");
    assert_ok(jf_trainer_begin(rig.trainer, STAGE(.optimizer = JF_SGD, .lr = 1)));
    const jf_state_array *arrays;
    int count;
    assert_ok(jf_trainer_get_state(rig.trainer, &arrays, &count));
    for (int i = 0; i < count; i++)
        if (strcmp(arrays[i].name, "train.step") == 0)
            *(double *)arrays[i].numbers = (double)start;
    assert_ok(jf_trainer_set_state(rig.trainer, arrays, count));
    assert_ok(jf_trainer_advance(rig.trainer, 20));
    assert_int_equal(jf_trainer_progress(rig.trainer)->step, start + 20);
    for (int row = 2; row <= 20; row++) {
        assert_close(rig_logged(rig, row, "loss"), 1 - row, 0);
        assert_int_equal(rig_logged(rig, row, "point") != rig_logged(rig, row - 1, "point"),
                         (start + row - 1) % 5 == 0);
    }
    rig_close(rig);
}

/* The fixture stopped at step 30 of 60. The loss of step 31 is that of the run that went on; later
 * results depend on the numbers that halton gives. */
static void format_1_opens_on_any_device(void **state) {
    (void)state;
    need_npz();
    for (TestBackend backend = 0; backend < BACKEND_COUNT; backend++) {
        Rig rig = RIG64(file_content(FIXTURES "format1.jf", NULL), .backend = backend);
        assert_ok(jf_checkpoint_load(rig.trainer, FIXTURES "format1.npz"));
        assert_int_equal(jf_trainer_progress(rig.trainer)->step, 30);
        assert_ok(jf_train(rig.trainer, NULL));
        assert_close(rig_logged(rig, 31, "loss"), 0.0783255741333982, 1e-9);
        assert_close(rig_logged(rig, 60, "loss"), 0.0508514612459085, 1e-9);
        assert_close(rig_number(rig, "k", 0), 1.61180071933147, 1e-9);
        rig_close(rig);
    }
}

static void parameters_alone_evaluate_the_model(void **state) {
    (void)state;
    need_npz();
    const char *text = "param w[2] = 0\nminimize sum((w - [3, 4])**2)\n"
                       "input x[N, 2]\ny = x @ w\noutput y\n";
    Rig trained = RIG(text), fresh = RIG64(text);
    assert_ok(jf_train(trained.trainer, STAGE(.optimizer = JF_LM, .steps = 20)));
    assert_ok(jf_checkpoint_save(trained.trainer, "model.npz"));
    assert_ok(jf_checkpoint_load_params(fresh.program, "model.npz"));
    assert_ok(jf_program_set(fresh.program, "x", JF_F64, (double[]){0.1, 1}, 2));
    assert_ok(jf_program_run(fresh.program));
    assert_close(rig_number(fresh, "y", 0), 4.3, 1e-14);
    rig_close(trained);
    rig_close(fresh);
}

static void save_altered(const char *name, const jf_array *array) {
    jf_arrays *arrays;
    assert_ok(jf_arrays_read(&arrays, "good.npz"));
    assert_ok(jf_arrays_add(arrays, name, array));
    assert_ok(jf_arrays_write(arrays, "bad.npz"));
    jf_arrays_destroy(arrays);
}

static void a_checkpoint_that_does_not_fit_changes_nothing(void **state) {
    (void)state;
    need_npz();
    Rig source = RIG(busy_model), rig = RIG(busy_model), twin = RIG(busy_model);
    assert_ok(jf_train(source.trainer, STAGE(.steps = 9)));
    assert_ok(jf_checkpoint_save(source.trainer, "good.npz"));
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 4)));
    assert_ok(jf_train(twin.trainer, STAGE(.steps = 4)));
    const struct {
        const char *name;
        const jf_array *array;
        jf_status status;
        const char *message;
    } cases[] = {
        {"train.format", VECTOR(1, 2), JF_ERROR_SYNTAX, "bad.npz: the checkpoint has format 2"},
        {"net_b1", VECTOR(2, 1, 2), JF_ERROR_SHAPE, "net_b1 is [1], but its array is [2]"},
        {"train.optimizer.mean.net_b0", VECTOR(1, 1), JF_ERROR_SHAPE, "net_b0 is [4]"},
        {"train.step", VECTOR(1, -1), JF_ERROR_SYNTAX, "train.step is -1"},
        {"train.stage.optimizer", VECTOR(1, 9), JF_ERROR_ARGUMENT, "optimizer is 9"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        save_altered(cases[i].name, cases[i].array);
        assert_fails(jf_checkpoint_load(rig.trainer, "bad.npz"), cases[i].status, cases[i].message);
    }
    assert_ok(jf_array_write(VECTOR(1, 1), "net_b1", "plain.npz"));
    assert_fails(jf_checkpoint_load(rig.trainer, "plain.npz"), JF_ERROR_SYNTAX, "no checkpoint");
    assert_fails(jf_checkpoint_load_params(rig.program, "plain.npz"), JF_ERROR_ARGUMENT, "net_W0");
    assert_fails(jf_checkpoint_load(rig.trainer, "absent.npz"), JF_ERROR_IO, "absent.npz");
    assert_fails(jf_checkpoint_save(rig.trainer, "model.csv"), JF_ERROR_ARGUMENT, ".npz");
    assert_same_state(rig, twin, NULL);
    rig_close(source);
    rig_close(rig);
    rig_close(twin);
}

static void the_history_is_a_table(void **state) {
    (void)state;
    if (!has_format("csv"))
        skip();
    Rig rig = RIG("param w = 2\nterm pde = w weight 2\nterm rate = 0.5\n");
    assert_ok(jf_trainer_begin(rig.trainer, STAGE(.optimizer = JF_SGD, .lr = 0.25)));
    assert_ok(jf_trainer_advance(rig.trainer, 2));
    assert_ok(jf_history_save(rig.trainer, "history.csv"));
    assert_string_equal(file_content("history.csv", NULL), "step,stage,loss,rate,pde,term.rate\n"
                                                           "1,0,4.5,0.25,2,0.5\n"
                                                           "2,0,3.5,0.25,1.5,0.5\n");
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resuming_gives_the_same_bits),
        cmocka_unit_test(two_stages_of_100_steps_are_one_of_200),
        cmocka_unit_test(the_step_count_carries_past_what_f32_holds),
        cmocka_unit_test(format_1_opens_on_any_device),
        cmocka_unit_test(parameters_alone_evaluate_the_model),
        cmocka_unit_test(a_checkpoint_that_does_not_fit_changes_nothing),
        cmocka_unit_test(the_history_is_a_table),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
