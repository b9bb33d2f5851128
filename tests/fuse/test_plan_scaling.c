/* Planning and emission take work and memory in step with a graph's size. Work is counted, not
 * timed: this program's copy of the compiler reports each basic block that it enters. */
#include "fuse/spy.h"

#include <stdio.h>
#include <stdlib.h>

enum { SMALL = 1000, LARGE = 10 * SMALL, MOST_GROWTH = 15 }; /* a square would grow 100 times */

typedef struct {
    double blocks, bytes;
} Cost;

static int64_t blocks, bytes;

void __sanitizer_cov_trace_pc(void) { blocks++; }

__typeof__(calloc) __real_calloc;

/* Arenas get their memory from here. */
void *__wrap_calloc(size_t count, size_t size) {
    bytes += (int64_t)(count * size);
    return __real_calloc(count, size);
}

/* Each writes a graph that has about that many nodes once it is differentiated. */
typedef void (*Writer)(FILE *text, int nodes);

static void chain(FILE *text, int nodes) {
    fprintf(text, "input x[N, 16]\nparam w[16] = 1\nh0 = x\n");
    for (int i = 0; i < nodes / 8; i++)
        fprintf(text, "h%d = sin(w * h%d)\n", i + 1, i);
    fprintf(text, "minimize mean(h%d)\n", nodes / 8);
}

static void wide_sum(FILE *text, int nodes) {
    fprintf(text, "input x[N, 16]\nparam w[16, 16] = 1\nh = x @ w\nminimize 0");
    for (int i = 0; i < nodes / 10; i++)
        fprintf(text, " + mean(sin(%d * h))", i + 2);
    fprintf(text, "\n");
}

static void deep_network(FILE *text, int nodes) {
    fprintf(text, "input x[N, 1]\nu = mlp([1");
    for (int i = 0; i < nodes / 80; i++)
        fprintf(text, ", 16");
    fprintf(text, ", 1], tanh)\nminimize mean(d(u(x), x)**2)\n");
}

static void many_networks(FILE *text, int nodes) {
    for (int i = 0; i < nodes / 250; i++)
        fprintf(text, "input x%d[%d, 2]\nu%d = mlp([2, 16, 1], tanh)\nminimize mean(u%d(x%d)**2)\n",
                i, 100 + i, i, i, i);
    fprintf(text, "input unused[N]\n");
}

/* Too wide for a tile on sm_86, which planning must know before it has placed any. */
static void wide_networks(FILE *text, int nodes) {
    for (int i = 0; i < nodes / 100; i++)
        fprintf(text,
                "input x%d[%d, 2]\nu%d = mlp([2, 1000, 1000, 1], tanh)\n"
                "minimize mean(laplacian(u%d(x%d), x%d)**2)\n",
                i, 4096 + i, i, i, i, i);
    fprintf(text, "input unused[N]\n");
}

static Cost cost_of(Writer write, int nodes, const char *arch) {
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    write(stream, nodes);
    fclose(stream);
    blocks = bytes = 0;
    jf_free(subject_dump((Subject){text, .rows = 1000, .arch = arch},
                         arch[0] == 's' ? JF_DUMP_CUDA : JF_DUMP_C));
    free(text);
    if (write == wide_networks && arch[0] == 's')
        assert_int_equal(spy.latest.fallbacks, nodes / 100);
    return (Cost){(double)blocks, (double)bytes};
}

static void cost_is_linear(void **state) {
    const Writer *write = *state;
    static const char *const targets[] = {"sm_86", "cpu"};
    for (int t = 0; t < COUNT_OF(targets); t++) {
        Cost small = cost_of(*write, SMALL, targets[t]), large = cost_of(*write, LARGE, targets[t]);
        print_message("%s: %.1f times the work, %.1f times the memory\n", targets[t],
                      large.blocks / small.blocks, large.bytes / small.bytes);
        assert_true(large.blocks < MOST_GROWTH * small.blocks);
        assert_true(large.bytes < MOST_GROWTH * small.bytes);
    }
}

#define scaling_test(writer)                                      \
    {                                                             \
#writer, cost_is_linear, NULL, NULL, &(Writer) { writer } \
    }

int main(void) {
    const struct CMUnitTest tests[] = {scaling_test(chain), scaling_test(wide_sum),
                                       scaling_test(deep_network), scaling_test(many_networks),
                                       scaling_test(wide_networks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
