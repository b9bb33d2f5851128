/* A kernel's source is read by people, and is the key of the cache. */
#include "fuse/spy.h"

#include <stdio.h>
#include <string.h>

/* A dump's heading gives the numbers of blocks; the text that is compiled does not. */
static const char *first_kernel(char *dump) {
    char *start = strstr(dump, "// ---- Kernel 0"), *end = strstr(dump, "// ---- Kernel 1");
    assert_non_null(start);
    if (end)
        *end = '\0';
    return strchr(start, '\n');
}

static void equal_schedules_give_equal_sources(void **state) {
    (void)state;
    static const char *const files[] = {
        "bench/workloads/bias_tanh.jf", "bench/workloads/forward.jf",
        "bench/workloads/helmholtz.jf", "bench/networks/skips.jf", "bench/networks/product.jf"};
    /* In threes, since the width of an index changes between them. 300 and 12000 are of other
     * classes than the two before them. */
    static const int64_t rows[] = {193, 200, 300, 9973, 10001, 12000, 999983, 1 << 20, 150000};
    for (int i = 0; i < 2 * COUNT_OF(files); i++) {
        bool cpu = i % 2;
        char *previous = NULL;
        int pairs = 0;
        for (int r = 0; r < COUNT_OF(rows); r++) {
            Hash128 schedule = spy.latest.schedule;
            Subject subject = {NULL, files[i / 2], rows[r], cpu ? "cpu" : "sm_86"};
            char *dump = subject_dump(subject, cpu ? JF_DUMP_C : JF_DUMP_CUDA);
            if (r % 3 && memcmp(&schedule, &spy.latest.schedule, sizeof schedule) == 0) {
                if (strcmp(first_kernel(previous), first_kernel(dump)) != 0)
                    fail_msg("%s differs on %s at %lld rows", subject.file, subject.arch,
                             (long long)rows[r]);
                pairs++;
            }
            jf_free(previous);
            previous = dump;
        }
        jf_free(previous);
        assert_true(pairs >= 3);
    }
}

static void values_keep_the_users_names(void **state) {
    (void)state;
    Subject subject = {"input x[N, 1]\nparam W[1, 16] = 1\nparam b[16] = 0\n"
                       "hidden = tanh(x @ W + b)\ny = d(hidden, x, x) * hidden\noutput y",
                       .rows = 100};
    char *dump = subject_dump(subject, JF_DUMP_CUDA);
    assert_non_null(strstr(dump, " hidden = jf_tanh("));
    assert_non_null(strstr(dump, " hidden_x_x = "));
    jf_free(dump);
}

static int lines_of(Subject subject) {
    char *dump = subject_dump(subject, subject.arch[0] == 's' ? JF_DUMP_CUDA : JF_DUMP_C);
    int lines = 0;
    for (const char *at = dump; *at; at++)
        lines += *at == '\n';
    jf_free(dump);
    return lines;
}

static void a_small_graph_has_a_short_dump(void **state) {
    (void)state;
    static const char *const targets[] = {"sm_75", "sm_86", "sm_90"};
    for (int i = 0; i < 2 * COUNT_OF(targets); i++) {
        Subject subject = {"input x[N, 4]\ninput b[4]\ny = tanh(x + b)\noutput y",
                           .rows = i % 2 ? 1000000 : 100, .arch = targets[i / 2]};
        assert_in_range(lines_of(subject), 10, 100);
    }
}

static int lines_of_network(int layers, const char *ending, int64_t rows, const char *arch) {
    char text[400], *end = stpcpy(text, "input x[N, 2]\nu = mlp([2");
    for (int i = 0; i < layers; i++)
        end = stpcpy(end, ", 32");
    sprintf(end, ", 1], tanh)\n%s", ending);
    return lines_of((Subject){text, .rows = rows, .arch = arch});
}

/* Written out layer by layer, it would be several times as long. */
static void forty_layers_have_about_the_source_of_four(void **state) {
    (void)state;
    static const char *const targets[] = {"sm_86", "sm_90", "cpu"};
    static const char *const endings[] = {"y = u(x)\noutput y",
                                          "minimize mean(laplacian(u(x), x)**2)"};
    for (int i = 0; i < 4 * COUNT_OF(targets); i++) {
        int64_t rows = i & 2 ? 100000 : 200;
        int four = lines_of_network(4, endings[i & 1], rows, targets[i / 4]);
        assert_in_range(lines_of_network(40, endings[i & 1], rows, targets[i / 4]), 0,
                        four * 3 / 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(values_keep_the_users_names),
                                       cmocka_unit_test(a_small_graph_has_a_short_dump),
                                       cmocka_unit_test(forty_layers_have_about_the_source_of_four),
                                       cmocka_unit_test(equal_schedules_give_equal_sources)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
