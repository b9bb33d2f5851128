/* A kernel's source is read by people, and is the key of the cache. */
#include "fuse/spy.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(values_keep_the_users_names),
                                       cmocka_unit_test(equal_schedules_give_equal_sources)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
