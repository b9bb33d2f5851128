/* Tuning on a GPU, real or not. Which schedule wins is up to the clock, so no test asks. */
#include "train/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const model = "draw x[40, 1] = uniform(0, 1) every 2\n"
                                 "net = mlp([1, 12, 12, 1], tanh)\n"
                                 "minimize mean((net(x) - x * x)**2)\n";

#define TUNED .program.tune = true, .program.tune_count = 2

static Rig advanced(Rig rig, int64_t steps) {
    assert_ok(jf_trainer_begin(rig.trainer, STAGE(.steps = 6)));
    assert_ok(jf_trainer_advance(rig.trainer, steps));
    assert_ok(jf_trainer_sync(rig.trainer));
    return rig;
}

static int count_timed(const char *tunings) {
    int count = 0;
    for (const char *at = tunings; (at = strstr(at, " ns, ")); at++)
        count++;
    return count;
}

/* Timing takes many steps, and none of them may count. */
static void it_trains_as_if_the_winner_were_forced(void **state) {
    (void)state;
    Rig tuned = advanced(RIG(model, .backend = BACKEND_GPU, TUNED), 3);
    const char *tunings = jf_program_tunings(tuned.program);
    assert_int_equal(count_timed(tunings), 2);
    Rig forced = advanced(RIG(model, .backend = BACKEND_GPU, .trainer.schedule = tunings), 3);
    assert_string_equal(jf_program_tunings(forced.program), "");
    assert_same_state(forced, tuned, "train.tunings");
    rig_close(forced);
    rig_close(tuned);
}

/* The times would differ if they were taken again. */
static void the_cache_keeps_the_winner(void **state) {
    (void)state;
    Rig first = advanced(RIG(model, .backend = BACKEND_GPU, TUNED), 1);
    Rig second = advanced(RIG(model, .backend = BACKEND_GPU, TUNED), 1);
    assert_string_equal(jf_program_tunings(first.program), jf_program_tunings(second.program));
    rig_close(first);
    rig_close(second);
}

/* The checkpoint is given a winner that neither the cost model nor the cache would choose. */
static void a_checkpoint_brings_its_schedule(void **state) {
    (void)state;
    Rig tuned = advanced(RIG(model, .backend = BACKEND_GPU, TUNED), 2);
    const char *tunings = jf_program_tunings(tuned.program);
    char text[128];
    int64_t length = snprintf(text, sizeof text, "%.*s\ntile: rows=24 instruction=fma\n",
                              (int)strcspn(tunings, "\n"), tunings);
    double bytes[sizeof text];
    for (int i = 0; i < length; i++)
        bytes[i] = text[i];

    const jf_state_array *arrays;
    int count;
    assert_ok(jf_trainer_get_state(tuned.trainer, &arrays, &count));
    jf_state_array *changed = malloc((size_t)count * sizeof *changed);
    for (int i = 0; i < count; i++)
        changed[i] = strcmp(arrays[i].name, "train.tunings") != 0
                         ? arrays[i]
                         : (jf_state_array){arrays[i].name, JF_F32, 1, {length}, bytes};
    Rig resumed[] = {RIG(model, .backend = BACKEND_GPU), RIG(model, .backend = BACKEND_GPU, TUNED)};
    for (int i = 0; i < 2; i++) {
        char *schedule;
        assert_ok(jf_trainer_set_state(resumed[i].trainer, changed, count));
        assert_ok(jf_trainer_dump(resumed[i].trainer, STAGE(.steps = 6), JF_DUMP_SCHEDULE, NULL,
                                  &schedule));
        assert_non_null(strstr(schedule, "rows=24 instruction=fma"));
        jf_free(schedule);
        assert_ok(jf_trainer_advance(resumed[i].trainer, 4));
    }
    assert_same_state(resumed[0], resumed[1], NULL);
    free(changed);
    rig_close(resumed[0]);
    rig_close(resumed[1]);
    rig_close(tuned);
}

static void other_devices_have_nothing_to_tune(void **state) {
    (void)state;
    Rig rig = advanced(RIG(model, TUNED), 1);
    assert_string_equal(jf_program_tunings(rig.program), "");
    rig_close(rig);
}

int main(void) {
    setenv("STANDIN_OPTIMIZE", "-O0", 0);
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_trains_as_if_the_winner_were_forced),
                                       cmocka_unit_test(the_cache_keeps_the_winner),
                                       cmocka_unit_test(a_checkpoint_brings_its_schedule),
                                       cmocka_unit_test(other_devices_have_nothing_to_tune)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
