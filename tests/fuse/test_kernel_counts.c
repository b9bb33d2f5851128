/* Whole networks stay fused, on every target, in both types and at any number of rows. */
#include "fuse/spy.h"

#include <stdio.h>
#include <string.h>

#define WORKLOAD(name) "bench/workloads/" name ".jf"
#define NETWORK(name) "bench/networks/" name ".jf"

static const char *const targets[] = {"sm_75", "sm_86", "sm_90", "cpu"};

/* In f64 the operands of these layers outgrow 64 KiB of shared memory. */
static bool is_excused(Subject subject) {
    static const char files[] = NETWORK("gated") NETWORK("fourth_order") NETWORK("point_sets");
    return subject.file && strstr(files, subject.file) && strcmp(subject.arch, "sm_75") == 0 &&
           subject.options.dtype == JF_F64;
}

static void check_everywhere(Subject subject, int most_kernels) {
    int failures = 0;
    for (int t = 0; t < COUNT_OF(targets); t++) {
        for (jf_dtype dtype = JF_F32; dtype <= JF_F64; dtype++) {
            subject.arch = targets[t];
            subject.options.dtype = dtype;
            PlanFacts plan = subject_plan(subject);
            if ((plan.kernels <= most_kernels && !plan.fallbacks) || is_excused(subject))
                continue;
            print_error("%s with %lld rows takes %d kernels on %s in %s\n",
                        subject.file ? subject.file : subject.text, (long long)subject.rows,
                        plan.kernels, targets[t], dtype == JF_F32 ? "f32" : "f64");
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

static void check_files(const char *const *files, int count, int most_kernels) {
    static const int64_t rows[] = {1, 200, 9999, 1 << 20};
    for (int f = 0; f < count; f++)
        for (int r = 0; r < COUNT_OF(rows); r++)
            check_everywhere((Subject){.file = files[f], .rows = rows[r]}, most_kernels);
}

static void a_forward_pass_is_one_kernel(void **state) {
    (void)state;
    static const char *const files[] = {WORKLOAD("bias_tanh"), WORKLOAD("fourier"),
                                        WORKLOAD("forward")};
    check_files(files, COUNT_OF(files), 1);
}

static void a_step_is_at_most_three_kernels(void **state) {
    (void)state;
    static const char *const files[] = {WORKLOAD("fit"), WORKLOAD("helmholtz"),
                                        WORKLOAD("burgers")};
    check_files(files, COUNT_OF(files), 3);
}

static void other_architectures_meet_no_cliff(void **state) {
    (void)state;
    static const char *const files[] = {
        NETWORK("width20"),     NETWORK("width50"),      NETWORK("skips"),     NETWORK("gated"),
        NETWORK("third_order"), NETWORK("fourth_order"), NETWORK("point_sets")};
    check_files(files, COUNT_OF(files), 4);
}

static void no_width_up_to_64_is_a_cliff(void **state) {
    (void)state;
    static const int widths[] = {1, 2, 7, 8, 9, 15, 17, 31, 33, 47, 63, 64};
    for (int w = 0; w < COUNT_OF(widths); w++) {
        char text[200];
        snprintf(text, sizeof text,
                 "input x[N, 2]\nw = %d\nu = mlp([2, w, w, w, 1], tanh)\n"
                 "minimize mean((laplacian(u(x), x) - 1)**2)\n",
                 widths[w]);
        check_everywhere((Subject){text, .rows = 997}, 4);
    }
}

static void rows_need_not_lie_on_the_first_axis(void **state) {
    (void)state;
    static const char *const texts[] = {
        "input x[N, 50]\ninput t[N, 50]\nnet = mlp([2, 32, 32, 1], tanh)\n"
        "u = net(concat([x[..., None], 2 * t[..., None]]))[..., 0]\n"
        "minimize mean((grad(sum(u), x) - t)**2)\n",
        "input x[2, N]\nparam A[32, 2] = glorot()\nparam a[32, 1] = 0\nparam B[1, 32] = glorot()\n"
        "minimize mean((B @ tanh(A @ x + a) - x[0])**2)\n",
        "input x[N, 2]\nparam A[32, 2] = glorot()\nparam B[1, 32] = glorot()\n"
        "minimize mean((laplacian((B @ tanh(A @ x.T)).T, x) - 1)**2)\n",
        "input x[N, 1]\nnet = mlp([1, 32, 32, 2], tanh)\n"
        "minimize mean([net(x) - 1, d(net(x), x)]**2)\n"};
    for (int i = 0; i < COUNT_OF(texts); i++)
        check_everywhere((Subject){texts[i], .rows = 997}, 2);
}

static void a_condition_at_one_point_joins_the_launch(void **state) {
    (void)state;
    check_everywhere((Subject){"input t[N, 1]\ninput t0[1, 1] = 0\n"
                               "u = mlp([1, 32, 32, 32, 1], tanh)\n"
                               "minimize mean((d(u(t), t, t) + u(t))**2)\n"
                               "minimize mean((u([[1]]) - 1)**2 + d(u(t0), t0)**2)\n",
                               .rows = 997},
                     3);
}

static void wider_networks_stay_fused_in_f32(void **state) {
    (void)state;
    for (int t = 0; t < COUNT_OF(targets); t++) {
        Subject subject = {.file = NETWORK("width100"), .rows = 9999, .arch = targets[t]};
        assert_in_range(subject_plan(subject).kernels, 1, 4);
    }
    assert_in_range(subject_plan((Subject){.file = WORKLOAD("mre3d"), .rows = 16384}).kernels, 1,
                    4);
}

static void lower_precisions_cost_no_kernel(void **state) {
    (void)state;
    for (jf_precision p = JF_PRECISION_TF32; p <= JF_PRECISION_F16; p++) {
        jf_options options = {.precision = p};
        check_everywhere((Subject){NULL, WORKLOAD("forward"), 1 << 20, .options = options}, 1);
        check_everywhere((Subject){NULL, WORKLOAD("helmholtz"), 10000, .options = options}, 3);
    }
}

static void draws_schedules_and_clipping_ride_along(void **state) {
    (void)state;
    static const char *const files[] = {"examples/allen_cahn.jf", "examples/burgers.jf",
                                        "examples/burgers_inverse.jf", "examples/cavity.jf"};
    static const jf_stage stages[] = {
        {.schedule = JF_COSINE, .warmup = 10, .weight_decay = 0.1},
        {.optimizer = JF_SGD, .momentum = 0.9, .schedule = JF_PLATEAU},
        {.schedule = JF_EXPONENTIAL, .clip = 1}};
    for (int f = 0; f < COUNT_OF(files); f++)
        for (int s = 0; s < COUNT_OF(stages); s++)
            check_everywhere((Subject){.file = files[f], .stage = &stages[s]},
                             stages[s].clip ? 4 : 3);
}

static void weights_that_follow_the_step_stay_in_the_tile(void **state) {
    (void)state;
    static const char *const texts[] = {
        "input x[N, 2]\ninput c[1]\nu = mlp([2, 32, 32, 1], tanh)\nterm fit = mean(u(x)**2)\n"
        "term rough = mean(c * sqrt(1 + d(u(x), x[:, :1])**2)) weight minimum(1, step / 100)\n",
        "input x[5, N, 2]\ninput c[5, 1, 1]\nparam a[5, 2, 32] = normal(0, 1)\n"
        "param b[5, 32, 32] = normal(0, 1)\nh = tanh(tanh(x @ a) @ b)\nterm fit = mean(h**2)\n"
        "term rough = mean(c * sin(h)) weight exp(-step / 100) * cos(step / 7)\n"};
    for (int i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(subject_plan((Subject){texts[i], .rows = 999}).regions[REGION_TILE], 1);
}

static void lookups_join_the_tile_of_their_network(void **state) {
    (void)state;
    static const char *const texts[] = {
        "input p[N, 3]\ne = hash_grid(3)\nnet = mlp([16, 32, 1], relu)\nu = net(e(p))\noutput u",
        "input p[N, 2]\nparam codes[9, 9, 4] = 0\nnet = mlp([4, 32, 1], tanh)\n"
        "u = d(net(grid_sample(codes, p)), p[:, 0:1])\noutput u"};
    for (int t = 0; t < COUNT_OF(texts); t++)
        check_everywhere((Subject){texts[t], .rows = 9999}, 1);
    check_everywhere((Subject){.file = "examples/hash_grid_fit.jf", .rows = 9999}, 5);
}

static void fusion_can_be_switched_off(void **state) {
    (void)state;
    Subject subject = {"input x[N, 9]\ny = sum(exp(sin(x) * x))\noutput y", .rows = 5};
    assert_int_equal(subject_plan(subject).kernels, 1);
    subject.options.unfused = true;
    assert_int_equal(subject_plan(subject).kernels, 4);

    PlanFacts step = subject_plan((Subject){NULL, WORKLOAD("fit"), 200, .options.unfused = true});
    assert_int_equal(step.regions[REGION_TILE], 0);
    assert_true(step.kernels > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forward_pass_is_one_kernel),
        cmocka_unit_test(a_step_is_at_most_three_kernels),
        cmocka_unit_test(other_architectures_meet_no_cliff),
        cmocka_unit_test(no_width_up_to_64_is_a_cliff),
        cmocka_unit_test(rows_need_not_lie_on_the_first_axis),
        cmocka_unit_test(a_condition_at_one_point_joins_the_launch),
        cmocka_unit_test(wider_networks_stay_fused_in_f32),
        cmocka_unit_test(lower_precisions_cost_no_kernel),
        cmocka_unit_test(draws_schedules_and_clipping_ride_along),
        cmocka_unit_test(weights_that_follow_the_step_stay_in_the_tile),
        cmocka_unit_test(lookups_join_the_tile_of_their_network),
        cmocka_unit_test(fusion_can_be_switched_off)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
