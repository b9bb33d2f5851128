/* Which kind of region covers what, and what a plan asks of the device. The spy checks each plan
 * against its target's limits. */
#include "fuse/spy.h"

#include <stdio.h>
#include <string.h>

static const char *const targets[] = {"sm_75", "sm_86", "sm_90", "cpu"};
static const char helmholtz[] = "bench/workloads/helmholtz.jf";

static void each_kind_takes_its_neighbours_in(void **state) {
    (void)state;
    static const char *const texts[] = {
        [REGION_MAP] = "input x[N, 9]\ninput b[4]\ny = exp(x[:, 1::2] * b).T + 1\noutput y",
        [REGION_REDUCE] = "input x[N, 30, 9]\ny = max(exp(x) - x, axis=1)\noutput y",
        [REGION_MATMUL] = "input a[3, N, 40]\ninput b[3, 40, 50]\n"
                          "y = tanh((2 * a) @ b + 1)\noutput y",
        [REGION_TILE] = "input x[N, 2]\nu = mlp([2, 32, 32, 5], tanh)\nv = laplacian(u(x), x)\n"
                        "y = v / sum(v**2, axis=1, keepdims=True)\noutput y"};
    for (int kind = 0; kind < COUNT_OF(texts); kind++) {
        for (int t = 0; t < COUNT_OF(targets); t++) {
            PlanFacts plan = subject_plan((Subject){texts[kind], .rows = 77, .arch = targets[t]});
            for (int other = 0; other < COUNT_OF(texts); other++)
                assert_int_equal(plan.regions[other], other == kind);
            assert_int_equal(plan.workspace_bytes, 0);
        }
    }
}

static void point_sets_share_a_launch(void **state) {
    (void)state;
    PlanFacts plan = subject_plan((Subject){.file = "bench/networks/point_sets.jf", .rows = 999});
    assert_int_equal(plan.regions[REGION_TILE], 3);
    assert_in_range(plan.kernels, 1, 3);
}

static void check_plan_says(Subject subject, const char *words) {
    char *text = subject_dump(subject, JF_DUMP_PLAN);
    if (!strstr(text, words))
        fail_msg("no \"%s\" in:\n%s", words, text);
    jf_free(text);
}

static void mixing_rows_ends_a_tile(void **state) {
    (void)state;
    Subject subject = {"input x[N, 16]\nparam W[16, 16] = 1\nh = tanh(x @ W)\n"
                       "centre = sum(h, axis=0)\ny = tanh((h - centre) @ W)\noutput y",
                       .rows = 5000};
    check_plan_says(subject, "ends at centre_partials: it sums over the rows of all blocks");
    assert_in_range(spy.latest.kernels, 2, 3);
}

/* Computed twice it may round differently, so that no element equals the extreme. */
static void what_meets_its_extreme_is_computed_once(void **state) {
    (void)state;
    Subject subject = {"input x[N, 3]\nparam w[3] = 1\nminimize max(x * w + mean(x))",
                       .rows = 100000};
    check_plan_says(subject, "it is compared with its extreme");

    subject.text = "input x[N, 16]\nparam W[16, 32] = 1\nh = tanh(x @ W)\nmixed = h * h + h\n"
                   "minimize mean(max(mixed, axis=1)**2)";
    char *source = subject_dump(subject, JF_DUMP_CUDA);
    int computed = 0, loaded = 0;
    for (const char *at = source; (at = strstr(at, "real4 mixed = ")); at++)
        ++*(strncmp(strchr(at, '='), "= load", 6) ? &computed : &loaded);
    jf_free(source);
    assert_int_equal(computed, 1);
    assert_true(loaded > 0);
}

static void huge_layers_fall_back_to_matmuls(void **state) {
    (void)state;
    Subject subject = {"input x[N, 3]\nu = mlp([3, 1000, 1000, 1000, 1], tanh)\n"
                       "minimize mean(laplacian(u(x), x)**2)",
                       .rows = 4096, .arch = "sm_86"};
    check_plan_says(subject, "no tile region for the rows of ");
    assert_int_equal(spy.latest.regions[REGION_TILE], 0);
    assert_true(spy.latest.regions[REGION_MATMUL] > 0);
    int fused = spy.latest.kernels;
    subject.options.unfused = true;
    assert_true(4 * fused < subject_plan(subject).kernels);

    PlanFacts product = subject_plan((Subject){.file = "bench/networks/product.jf", .rows = 4096});
    assert_int_equal(product.regions[REGION_MATMUL], 1);
    assert_int_equal(product.kernels, 1);
}

static void tiles_shrink_with_shared_memory(void **state) {
    (void)state;
    static const char *const files[] = {helmholtz, "bench/workloads/mre3d.jf",
                                        "bench/workloads/allen_cahn.jf"};
    for (int f = 0; f < COUNT_OF(files); f++) {
        for (int kib = 227; kib >= 48; kib -= 22) {
            spy.limits.shared_per_block = kib * 1024;
            PlanFacts plan = subject_plan((Subject){.file = files[f], .rows = 100000});
            assert_in_range(plan.shared_bytes, 1, kib * 1024);
        }
    }
    spy.limits = (Target){0};
}

static void every_named_gpu_plans_the_largest_workloads(void **state) {
    (void)state;
    static const char *const gpus[] = {"sm_75", "sm_80",  "sm_86",  "sm_87",  "sm_88",  "sm_89",
                                       "sm_90", "sm_100", "sm_103", "sm_110", "sm_120", "sm_121"};
    static const char *const files[] = {"bench/workloads/mre3d.jf", "bench/workloads/allen_cahn.jf",
                                        "bench/networks/product.jf"};
    for (int g = 0; g < COUNT_OF(gpus); g++) {
        Target target;
        assert_ok(target_named(&target, gpus[g]));
        for (int i = 0; i < 2 * COUNT_OF(files); i++) {
            Subject subject = {NULL, files[i / 2], 8192, gpus[g],
                               .options.dtype = i % 2 ? JF_F64 : JF_F32};
            assert_in_range(subject_plan(subject).shared_bytes, 1, target.shared_per_block);
        }
    }
}

static void the_workspace_does_not_grow_with_the_batch(void **state) {
    (void)state;
    static const char *const files[] = {helmholtz, "bench/workloads/burgers.jf",
                                        "bench/networks/fourth_order.jf"};
    for (int f = 0; f < COUNT_OF(files); f++) {
        for (int t = 0; t < COUNT_OF(targets); t++) {
            Subject subject = {NULL, files[f], 1000000, targets[t]};
            int64_t bytes = subject_plan(subject).workspace_bytes;
            assert_in_range(bytes, 1, 256000000);
            subject.rows *= 100; /* a few more blocks may find work */
            assert_in_range(subject_plan(subject).workspace_bytes, 1, bytes + bytes / 4);
        }
    }
}

static void only_the_chosen_precision_reaches_the_matmuls(void **state) {
    (void)state;
    static const struct {
        const char *arch;
        jf_options options;
        unsigned allowed;
    } cases[] = {{"sm_90", {0}, 1 << FMA | 1 << TF32X3 | 1 << WGMMA_F16X3},
                 {"sm_86", {0}, 1 << FMA | 1 << TF32X3 | 1 << F16X3},
                 {"sm_90", {.precision = JF_PRECISION_TF32}, 1 << TF32 | 1 << WGMMA_F16X1},
                 {"sm_90", {.precision = JF_PRECISION_F16}, 1 << F16},
                 {"sm_75", {.precision = JF_PRECISION_TF32}, 1 << FMA},
                 {"sm_90", {.dtype = JF_F64, .precision = JF_PRECISION_F16}, 1 << F64},
                 {"sm_86", {.dtype = JF_F64}, 1 << FMA}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Subject subject = {NULL, "bench/workloads/forward.jf", 100000, cases[i].arch,
                           .options = cases[i].options};
        unsigned used = subject_plan(subject).instructions;
        assert_true(used && !(used & ~cases[i].allowed));
    }
}

/* Derivatives can be of any size, and f16 has no range for that. */
static void f16_never_takes_a_derivative(void **state) {
    (void)state;
    static const char *const results[] = {"u(x)",
                                          "d(u(x), x[:, 0:1])",
                                          "laplacian(u(x), x)",
                                          "grad(sum(u(x)**2), x)",
                                          "grad(sum(u(x)**2), u_W1)",
                                          "grad(sum(tanh(x @ W)), x)",
                                          "d(sin(x), x[:, 0:1]) @ W"};
    for (int i = 0; i < 2 * COUNT_OF(results); i++) {
        char text[200], *refused = NULL;
        snprintf(text, sizeof text,
                 "input x[N, 16]\nu = mlp([16, 32, 32, 1], tanh)\nparam W[16, 16] = 1\n"
                 "y = %s\noutput y",
                 results[i / 2]);
        jf_options options = {.precision = JF_PRECISION_F16, .unfused = i % 2};
        unsigned used =
            subject_plan((Subject){text, .rows = 100000, .options = options}).instructions;
        assert_true(used);
        assert_int_equal((used & 1 << F16) != 0, i == 0);

        options.schedule = "tile: instruction=f16; matmul: instruction=f16";
        jf_program *program = formula_program(NULL, text, options);
        assert_ok(jf_program_set_size(program, "N", 100000));
        assert_int_equal(jf_program_dump(program, JF_DUMP_PLAN, "sm_90", &refused),
                         i == 0 ? JF_OK : JF_ERROR_ARGUMENT);
        jf_free(refused);
        jf_program_destroy(program);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_takes_its_neighbours_in),
        cmocka_unit_test(point_sets_share_a_launch),
        cmocka_unit_test(mixing_rows_ends_a_tile),
        cmocka_unit_test(what_meets_its_extreme_is_computed_once),
        cmocka_unit_test(huge_layers_fall_back_to_matmuls),
        cmocka_unit_test(every_named_gpu_plans_the_largest_workloads),
        cmocka_unit_test(the_workspace_does_not_grow_with_the_batch),
        cmocka_unit_test(only_the_chosen_precision_reaches_the_matmuls),
        cmocka_unit_test(f16_never_takes_a_derivative),
        cmocka_unit_test(tiles_shrink_with_shared_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
