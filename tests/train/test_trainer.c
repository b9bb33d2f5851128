/* Recipes, callbacks, types, dumps and wrong calls. */
#include "train/rig.h"

#include <math.h>
#include <string.h>

typedef struct {
    Rig rig;
    int64_t stop_at;
    int calls, ends;
} Watcher;

static bool watch(void *user, const jf_progress *progress) {
    Watcher *watcher = user;
    watcher->calls++;
    watcher->ends += progress->stop != JF_RUNNING;
    assert_string_equal(progress->term_names[0], "miss");
    assert_close(progress->loss, 2 * progress->terms[0], 1e-6);
    assert_fails(jf_train(watcher->rig.trainer, NULL), JF_ERROR_ARGUMENT, "callback");
    return progress->step != watcher->stop_at;
}

static void a_callback_stops_a_recipe_that_then_resumes(void **state) {
    (void)state;
    const char *text = "param w[2] = [3, 4]\nterm miss = sum((w - 1)**4) weight 2\n"
                       "train adam(steps=45, lr=0.01, schedule=cosine)\n"
                       "train sgd(steps=20, lr=0.001)\ntrain lbfgs(steps=3)\n";
    Watcher watcher = {.stop_at = 30};
    Rig whole = RIG(text);
    Rig rig = watcher.rig = RIG(text, .trainer = {.callback = watch, .user = &watcher});
    const jf_progress *progress = jf_trainer_progress(rig.trainer);
    assert_ok(jf_train(whole.trainer, NULL));
    assert_ok(jf_train(rig.trainer, NULL));
    assert_int_equal(progress->stop, JF_STOP_CALLBACK);
    assert_int_equal(progress->stage_step, 30);
    assert_ok(jf_train(rig.trainer, NULL));
    assert_int_equal(progress->stage_index, 2);
    assert_int_equal(watcher.calls, 5 + 2 + 1);
    assert_int_equal(watcher.ends, 3);
    assert_ok(jf_train(rig.trainer, NULL));
    assert_int_equal(progress->step, 68);
    assert_same_state(rig, whole, NULL);
    rig_close(rig);
    rig_close(whole);
}

static void frozen_and_unused_parameters_stay(void **state) {
    (void)state;
    for (jf_optimizer optimizer = JF_ADAM; optimizer <= JF_LM; optimizer++) {
        Rig rig = RIG("param a = 1\nparam fixed = 3\nparam idle = 5\nfreeze fixed\n"
                      "minimize (a - fixed)**2\n");
        assert_ok(
            jf_train(rig.trainer, STAGE(.optimizer = optimizer, .steps = 5, .weight_decay = 2)));
        assert_true(rig_number(rig, "a", 0) != 1);
        assert_close(rig_number(rig, "fixed", 0), 3, 0);
        assert_close(rig_number(rig, "idle", 0), 5, 0);
        rig_close(rig);
    }
}

static void a_stage_has_a_type_of_its_own(void **state) {
    (void)state;
    Rig rig = RIG("input goal = 0.1\nparam w = 1\nminimize (w - goal)**2\n", .backend = FASTEST);
    const jf_stage polish = {.optimizer = JF_SGD, .steps = 80, .lr = 0.25, .dtype = JF_F64};
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 5)));
    assert_ok(jf_train(rig.trainer, &polish));
    assert_close(rig_number(rig, "w", 0), 0.1F, 0);
    assert_close(rig_state(rig, "w")->numbers[0], 0.1, 1e-15);

    /* The next f64 stage starts from all those digits, unless the caller has set others. */
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 1, .lr = 1e-30, .dtype = JF_F64)));
    assert_true(jf_trainer_progress(rig.trainer)->loss < 1e-30);
    assert_ok(jf_program_set_number(rig.program, "w", 5));
    assert_ok(jf_program_set_number(rig.program, "goal", 2));
    assert_ok(jf_trainer_advance(rig.trainer, 1));
    assert_ok(jf_trainer_sync(rig.trainer));
    assert_close(jf_trainer_progress(rig.trainer)->loss, 9, 0);
    rig_close(rig);
}

static void the_callers_own_buffer_is_trained_in_place(void **state) {
    (void)state;
    Rig rig = RIG("param w[K] = 0\nminimize sum((w - 2)**2)\n");
    float numbers[3] = {5, 6, 7};
    jf_buffer *buffer;
    assert_ok(jf_buffer_wrap(&buffer, rig.device, JF_F32, 1, (int64_t[]){3}, numbers));
    assert_ok(jf_program_bind(rig.program, "w", buffer));
    jf_buffer_destroy(buffer);
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_SGD, .steps = 1, .lr = 0.25)));
    assert_close(numbers[2], 4.5, 0);
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LM, .steps = 10)));
    assert_close(numbers[2], 2, 1e-7);
    rig_close(rig);
}

static void a_dump_needs_only_sizes(void **state) {
    (void)state;
    Rig rig = RIG("input x[N, 1]\nnet = mlp([1, 4, 1], tanh)\nminimize mean(net(x)**2)\n");
    const char *const marks[] = {"@optimizer.square.net_W0", "@optimizer.velocity.net_W0",
                                 "@gradient.net_W0", "@jacobian0"};
    assert_ok(jf_program_set_size(rig.program, "N", 200));
    for (jf_optimizer optimizer = JF_ADAM; optimizer <= JF_LM; optimizer++) {
        char *text;
        assert_ok(
            jf_trainer_dump(rig.trainer, STAGE(.optimizer = optimizer), JF_DUMP_IR, NULL, &text));
        assert_non_null(strstr(text, marks[optimizer]));
        jf_free(text);
    }
    assert_int_equal(jf_device_counter(rig.device, JF_ALLOCATIONS), 0);
    rig_close(rig);
}

static void only_the_latest_row_is_kept_if_asked(void **state) {
    (void)state;
    Rig rig = RIG("param w = 1\nminimize w**2\n", .trainer.no_history = true);
    assert_ok(jf_train(rig.trainer, STAGE(.steps = 25)));
    assert_int_equal(jf_trainer_history(rig.trainer)->row_count, 1);
    assert_close(rig_logged(rig, 1, "step"), 25, 0);
    rig_close(rig);
}

static void wrong_calls_name_their_cause(void **state) {
    (void)state;
    Rig rig = RIG("input x[N]\ninput y[N]\nparam w = 1\nminimize sum((w * x - y)**2)\n");
    assert_fails(jf_train(rig.trainer, STAGE(.lr = -1)), JF_ERROR_ARGUMENT, "lr is -1");
    assert_fails(jf_train(rig.trainer, STAGE(.beta2 = 1)), JF_ERROR_ARGUMENT, "beta2");
    assert_fails(jf_train(rig.trainer, STAGE(.clip = NAN)), JF_ERROR_ARGUMENT, "clip is nan");
    assert_fails(jf_train(rig.trainer, STAGE(.dtype = JF_F16)), JF_ERROR_ARGUMENT, "f32 or f64");
    assert_fails(jf_trainer_advance(rig.trainer, -1), JF_ERROR_ARGUMENT, "steps");
    assert_fails(jf_train(NULL, NULL), JF_ERROR_ARGUMENT, "trainer is NULL");
    assert_ok(jf_program_set(rig.program, "x", JF_F64, (double[]){1, 2}, 2));
    assert_ok(jf_program_set(rig.program, "y", JF_F64, (double[]){3, 6, 9}, 3));
    for (int i = 0; i < 3; i++)
        assert_fails(jf_train(rig.trainer, NULL), JF_ERROR_SHAPE, "N is 2 in x, but 3 in y");
    assert_ok(jf_program_set(rig.program, "x", JF_F64, (double[]){1, 2, 3}, 3));
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_LBFGS)));
    assert_close(rig_number(rig, "w", 0), 3, 1e-6);

    const char *const idle[][2] = {{"param w = 1\noutput w\n", "no loss"},
                                   {"param w = 1\nfreeze w\nminimize w\n", "no param"}};
    for (int i = 0; i < 2; i++) {
        jf_graph *g;
        jf_program *program;
        jf_trainer *trainer;
        assert_ok(jf_graph_parse(&g, idle[i][0], strlen(idle[i][0]), NULL));
        assert_ok(jf_compile(&program, rig.device, g, NULL));
        assert_fails(jf_trainer_create(&trainer, program, NULL), JF_ERROR_GRAPH, idle[i][1]);
        jf_program_destroy(program);
        jf_graph_destroy(g);
    }
    rig_close(rig);
}

static void an_empty_batch_is_refused_at_once_and_costs_no_step(void **state) {
    (void)state;
    for (jf_optimizer optimizer = JF_ADAM; optimizer <= JF_LM; optimizer++) {
        const char *text = "input x[N, 1]\nparam a = 9\nminimize mean((a * x - 1)**4)\n";
        Rig rigs[] = {RIG(text), RIG(text)};
        for (int i = 0; i < 2; i++) {
            assert_ok(jf_trainer_begin(rigs[i].trainer, STAGE(.optimizer = optimizer, .lr = 1e-4)));
            for (int batch = 0; batch < 4; batch++) {
                if (i == 1 && batch % 2 == 0) {
                    assert_ok(jf_program_set(rigs[i].program, "x", JF_F64, (double[]){0}, 0));
                    for (int again = 0; again < 2; again++)
                        assert_fails(jf_trainer_advance(rigs[i].trainer, 1), JF_ERROR_SHAPE,
                                     "model.jf:3:10: the loss takes a mean of an empty batch");
                }
                assert_ok(jf_program_set(rigs[i].program, "x", JF_F64, (double[]){1, batch}, 2));
                assert_ok(jf_trainer_advance(rigs[i].trainer, 1));
            }
            assert_ok(jf_trainer_sync(rigs[i].trainer));
            assert_int_equal(jf_trainer_progress(rigs[i].trainer)->step, 4);
        }
        assert_same_state(rigs[0], rigs[1], NULL);
        rig_close(rigs[0]);
        rig_close(rigs[1]);
    }
}

static void no_rows_are_fine_where_the_loss_stays_a_number(void **state) {
    (void)state;
    Rig rig = RIG("input x[N, 1]\nparam a = 1\nterm watched = mean(x) weight 0\n"
                  "minimize a**2 + sum((x - mean(x))**2) + where(sum(x) > 0, mean(x), 0)\n");
    assert_ok(jf_program_set(rig.program, "x", JF_F64, (double[]){0}, 0));
    assert_ok(jf_train(rig.trainer, STAGE(.optimizer = JF_SGD, .steps = 1, .lr = 0.25)));
    assert_close(rig_number(rig, "a", 0), 0.5, 0);
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_batch_is_refused_at_once_and_costs_no_step),
        cmocka_unit_test(no_rows_are_fine_where_the_loss_stays_a_number),
        cmocka_unit_test(a_callback_stops_a_recipe_that_then_resumes),
        cmocka_unit_test(frozen_and_unused_parameters_stay),
        cmocka_unit_test(a_stage_has_a_type_of_its_own),
        cmocka_unit_test(the_callers_own_buffer_is_trained_in_place),
        cmocka_unit_test(a_dump_needs_only_sizes),
        cmocka_unit_test(only_the_latest_row_is_kept_if_asked),
        cmocka_unit_test(wrong_calls_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
