#include "random/families.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* ---- Parts that families share ---- */

static const int64_t row_counts[] = {1, 2, 7, 31, 33, 64, 97, 130};

static void start(Sketch *s, Random *random, int kernels) {
    *s = (Sketch){.loss = NO_LINE, .budget = {kernels}};
    for (int i = 0; i < SIZE_NAMES; i++)
        s->sizes[i] = PICK(random, row_counts);
}

JF_PRINTF(4)
static int declare(Sketch *s, const char *keyword, double bound, const char *format, ...) {
    char shape[LINE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shape, sizeof shape, format, arguments);
    va_end(arguments);
    return sketch_declare(s, keyword, shape, bound);
}

static int apply(Sketch *s, const char *pattern, int a, int b) {
    return sketch_apply(s, pattern, a, b, NO_LINE);
}

/* The same for a pattern in which each # stands for an axis. */
static int apply_along(Sketch *s, const char *pattern, int axis, int a, int b) {
    char text[LINE_SIZE];
    snprintf(text, sizeof text, "%s", pattern);
    for (char *at = text; *at; at++)
        *at = (char)(*at == '#' ? '0' + axis : *at);
    return apply(s, text, a, b);
}

static void output(Sketch *s, int line) { s->lines[line].output = true; }

static void output_gradient(Sketch *s, int scalar, int variable) {
    output(s, sketch_derive(s, (Claim){CLAIM_GRAD, scalar, variable}));
}

static int between(Random *random, int least, int most) {
    return least + random_below(random, most - least + 1);
}

enum { MOST_LAYERS = 4 };

typedef struct {
    int count, weights[MOST_LAYERS], biases[MOST_LAYERS];
    const char *activation;
    const char *norm; /* before each activation, with a gain as $b; or NULL */
    int gains[MOST_LAYERS];
} Network;

/* With one output. `stack` is "" or, for stacked weights, their number and a comma. */
static Network declare_network(Sketch *s, Random *random, int inputs, const char *stack) {
    static const int widths[] = {9, 16, 20, 32, 33, 64};
    static const char *const activations[] = {"tanh($a)", "tanh($a)", "sin($a)", "sigmoid($a)",
                                              "silu($a)"};
    Network net = {between(random, 2, MOST_LAYERS), .activation = PICK(random, activations)};
    int width = PICK(random, widths);
    for (int i = 0; i < net.count; i++) {
        int in = i ? width : inputs, out = i + 1 < net.count ? width : 1;
        net.weights[i] = declare(s, "param", sqrt(3.0 / in), "%s%d, %d", stack, in, out);
        net.biases[i] = declare(s, "param", 0.3, "%s%s%d", stack, *stack ? "1, " : "", out);
        net.gains[i] = declare(s, "param", 1, "%d", out);
    }
    return net;
}

static int through(Sketch *s, const Network *net, int x) {
    for (int i = 0; i < net->count; i++) {
        if (i && net->norm)
            x = apply_along(s, net->norm, 1, x, net->gains[i - 1]);
        x = i ? apply(s, net->activation, x, NO_LINE) : x;
        x = sketch_apply(s, "$a @ $b + $c", x, net->weights[i], net->biases[i]);
    }
    return x;
}

/* `u`, perhaps with a first derivative or a Laplacian by the columns of `x`. */
static int residual_of(Sketch *s, Random *random, int u, int x, int columns) {
    int order = random_below(random, 3);
    if (order == 0)
        return u;
    Claim claim = order == 1 ? (Claim){CLAIM_D, u, x, random_below(random, columns), 1}
                             : (Claim){CLAIM_LAPLACIAN, u, x, 0, columns};
    return apply(s, "0.2 * $a + $b", sketch_derive(s, claim), u);
}

static void minimize_against(Sketch *s, int residual, int x) {
    int term = apply(s, "mean(($a - sin($b[:, :1]))**2)", residual, x);
    s->loss = s->loss == NO_LINE ? term : apply(s, "$a + $b", s->loss, term);
}

/* ---- The families ---- */

/* Of $a along the axis #, with a gain $b. */
static const char *const norms[] = {
    "$b * ($a - mean($a, axis=#, keepdims=True)) / sqrt(var($a, axis=#, keepdims=True) + 0.01)",
    "$b * $a / sqrt(mean($a**2, axis=#, keepdims=True) + 0.01)",
    "$b * $a / (0.1 + norm($a, axis=#, keepdims=True))", "softmax($a * $b, axis=#)"};

static void rows(Sketch *s, Random *random) {
    static const int lengths[] = {2, 5, 10, 31, 64, 100, 257, 1000, 1024, 1500, 4099};
    static const char *const others[] = {
        "log_softmax($a + $b, axis=#)", "logsumexp($a * $b, axis=#)",
        "-sum($a**2 * log_softmax($a * $b, axis=#), axis=#)",
        "sum($a * $b, axis=#) / norm($a + 2, axis=#) + std($a * $b + 1, axis=#)",
        "($a * $b - min($a * $b, axis=#, keepdims=True)) / (2 + max($a, axis=#, keepdims=True))"};
    start(s, random, 1);
    int length = PICK(random, lengths), layout = length > 300 ? 0 : random_below(random, 4);
    s->sizes[0] = min64(s->sizes[0], 1 + 20000 / length);
    int x = layout < 2    ? declare(s, "input", 2, "N, %d", length)
            : layout == 2 ? declare(s, "input", 2, "N, 3, %d", length)
                          : declare(s, "input", 2, "N, %d, 3", length);
    int gain = declare(s, "param", 1, "%d%s", length, layout == 3 ? ", 1" : "");
    const char *pattern = one_in(random, 2) ? PICK(random, norms) : PICK(random, others);
    int y = apply_along(s, pattern, layout == 2 ? 2 : 1, x, gain), use = random_below(random, 4);
    int scalar = apply(s, use == 3 ? "mean(($a - 0.5)**2)" : "sum(sin($a))", y, NO_LINE);
    output(s, y);
    if (use == 1 || use == 2)
        output_gradient(s, scalar, x);
    if (use == 2)
        output_gradient(s, scalar, gain);
    s->loss = use == 3 ? scalar : NO_LINE;
    s->budget.kernels += use >= 2;
}

/* A gradient goes over the pairs again, along either axis, with a few numbers kept for each row. */
static void pair_gradients(Sketch *s, Random *random, int y, int x, int centres) {
    output(s, y);
    int use = random_below(random, 4);
    if (use < 2)
        return;
    output_gradient(s, apply(s, "sum(sin($a))", y, NO_LINE), use == 2 ? x : centres);
    s->budget = (Budget){4, .numbers_per_row = 16};
}

static void pairs(Sketch *s, Random *random) {
    static const char *const sums[] = {
        "sum($b[:, 0] * exp(-$a), axis=1)",       "exp(-$a) @ $b",
        "1 / sqrt($a + 0.1) @ $b[:, 0]",          "min($a, axis=1)",
        "logsumexp($b.T[:1] - $a, axis=1)",       "softmax(-$a, axis=1) @ $b",
        "min($a, axis=1) + sum(exp(-$a), axis=1)"};
    start(s, random, 2);
    bool by_dots = one_in(random, 3);
    int columns = between(random, 1, 8);
    int x = declare(s, "input", 1, "N, %d", columns),
        centres = declare(s, "input", 1, "M, %d", columns);
    int weights = declare(s, "input", 1, "M, %d", between(random, 1, 4));
    int squares =
        apply(s,
              by_dots ? "sum($a**2, axis=1, keepdims=True) - 2 * $a @ $b.T + sum($b**2, axis=1)"
                      : "sum(($a[:, None, :] - $b[None, :, :])**2, axis=2)",
              x, centres);
    const char *sum = PICK(random, sums);
    s->budget.numbers_per_row = strstr(sum, "softmax") ? 2 : 0; /* its maximum and its sum */
    pair_gradients(s, random, apply(s, sum, squares, weights), x, centres);
}

static void bodies(Sketch *s, Random *random) {
    start(s, random, 2);
    int x = declare(s, "input", 1, "N, %d", between(random, 2, 3));
    int masses = declare(s, "input", 1, "N");
    int gaps = apply(s, "$a[None, :, :] - $a[:, None, :]", x, NO_LINE);
    int squares = apply(s, "sum($a**2, axis=2) + 0.05", gaps, NO_LINE);
    int pulls =
        apply(s, one_in(random, 2) ? "$b * $a**-1.5" : "$b * exp(-$a) / sqrt($a)", squares, masses);
    int y = one_in(random, 3)
                ? apply(s, "sum($a, axis=1)", pulls, NO_LINE)
                : sketch_apply(s, "$c + 0.01 * sum($a[:, :, None] * $b, axis=1)", pulls, gaps, x);
    pair_gradients(s, random, y, x, masses);
}

static void ode_steps(Sketch *s, Random *random) {
    static const struct {
        int columns;
        const char *rate; /* of the state $a, with a coefficient $b */
    } systems[] = {
        {3, "concat([10 * ($a[:, 1:2] - $a[:, :1]), $a[:, :1] * (28 - $a[:, 2:]) - $a[:, 1:2], "
            "$a[:, :1] * $a[:, 1:2] - $b * $a[:, 2:]])"},
        {2, "concat([$a[:, 1:], $b * (1 - $a[:, :1]**2) * $a[:, 1:] - sin($a[:, :1])])"},
        {6, "concat([$a[:, 3:], $b * cross($a[:, 3:], $a[:, :3]) - $a[:, :3] / "
            "(1 + sum($a[:, :3]**2, axis=1, keepdims=True))])"},
        {5, "(concat([$a[:, 1:], $a[:, :1]]) - concat([$a[:, 3:], $a[:, :3]])) * "
            "concat([$a[:, 4:], $a[:, :4]]) - $a + $b"}};
    start(s, random, 1);
    int system = random_below(random, COUNT_OF(systems)), use = random_below(random, 3);
    int first = declare(s, "input", 1, "N, %d", systems[system].columns), y = first;
    int coefficient = sketch_declare(s, "param", "", 2);
    bool euler = one_in(random, 3);
    for (int steps = between(random, 2, use ? 4 : 10); steps > 0; steps--) {
        int rate = apply(s, systems[system].rate, y, coefficient), sum = rate;
        for (int stage = 1; !euler && stage < 4; stage++) { /* of Runge and Kutta */
            int ahead = apply(s, stage < 3 ? "$a + 0.005 * $b" : "$a + 0.01 * $b", y, rate);
            rate = apply(s, systems[system].rate, ahead, coefficient);
            sum = apply(s, stage < 3 ? "$a + 2 * $b" : "($a + $b) / 6", sum, rate);
        }
        y = apply(s, "$a + 0.01 * $b", y, sum);
    }
    output(s, y);
    if (use == 1)
        output_gradient(s, apply(s, "sum(sin($a))", y, NO_LINE), first);
    if (use == 2)
        minimize_against(s, y, first);
    s->budget.kernels += use == 2;
}

static void small_matrices(Sketch *s, Random *random) {
    static const char *const patterns[] = {
        "inv($a) * det($a)[:, None, None]", "solve($a, $b) @ $a",
        "trace(transpose($a, [0, 2, 1]) @ $b @ $a)[:, None] + log(det($a))[:, None]"};
    start(s, random, 1);
    int side = between(random, 2, 3);
    int x = declare(s, "input", 1, "N, %d, %d", side, side);
    int other = declare(s, "input", 1, "N, %d, %d", side, side);
    int y =
        apply(s, PICK(random, patterns), sketch_define(s, "eye(%d) + 0.2 * v%d", side, x), other);
    output(s, y);
    if (one_in(random, 2))
        output_gradient(s, apply(s, "sum(sin($a))", y, NO_LINE), x);
}

static void stacked_networks(Sketch *s, Random *random, bool windowed) {
    start(s, random, 2);
    int columns = between(random, 1, 3), count = between(random, 2, 9);
    char stack[16];
    snprintf(stack, sizeof stack, "%d, ", count);
    int x = declare(s, "input", 1, "N, %d", columns), u;
    Network net = declare_network(s, random, columns, stack);
    if (windowed) {
        s->budget = (Budget){3, .numbers_per_row = 10 * count}; /* blocks meet in the sum */
        int local = apply(s, "2 * ($a - $b)", x, declare(s, "input", 1, "%s1, %d", stack, columns));
        int window = apply(s, "exp(-sum($a**2, axis=2, keepdims=True) / 8)", local, NO_LINE);
        u = apply(s,
                  one_in(random, 2) ? "sum($a * $b, axis=0)"
                                    : "sum($a * $b, axis=0) / sum($b, axis=0)",
                  through(s, &net, local), window);
    } else {
        u = apply(s, "$a[:, :, 0].T", through(s, &net, x), NO_LINE);
    }
    minimize_against(s, residual_of(s, random, u, x, columns), x);
}

static void ensembles(Sketch *s, Random *random) { stacked_networks(s, random, false); }
static void subdomains(Sketch *s, Random *random) { stacked_networks(s, random, true); }

static void dimensions(Sketch *s, Random *random) {
    static const char *const inputs[] = {"$a", "$a", "2 * $a - 1", "sin($a)"};
    start(s, random, 3);
    s->sizes[0] = min64(s->sizes[0], 33);
    int columns = between(random, 17, 40), time = one_in(random, 4),
        factor = random_below(random, 4);
    s->budget.kernels += time; /* to join the ranges of the first weights' gradient */
    int x = declare(s, "input", 1, "N, %d", columns + time);
    Network net = declare_network(s, random, columns + time, "");
    int u = through(s, &net, apply(s, PICK(random, inputs), x, NO_LINE));
    if (factor == 0)
        u = apply(s, "$a * (1 - mean($b**2, axis=1, keepdims=True))", u, x);
    for (int i = 0; factor == 1 && i < columns; i++)
        u = sketch_define(s, "v%d * (1 - 0.1 * v%d[:, %d:%d]**2)", u, x, i, i + 1);
    int residual = sketch_derive(s, (Claim){CLAIM_LAPLACIAN, u, x, 0, columns});
    if (!time && one_in(random, 3))
        residual = apply(s, "$a - sum($b**2, axis=1, keepdims=True)", residual,
                         apply(s, "gradient($a, $b)", u, x));
    if (time)
        residual =
            apply(s, "$a - $b", sketch_derive(s, (Claim){CLAIM_D, u, x, columns, 1}), residual);
    minimize_against(s, residual, x);
}

static void normed_networks(Sketch *s, Random *random) {
    start(s, random, 2);
    int columns = between(random, 1, 3), x = declare(s, "input", 1, "N, %d", columns);
    Network net = declare_network(s, random, columns, "");
    net.norm = PICK(random, norms);
    minimize_against(s, residual_of(s, random, through(s, &net, x), x, columns), x);
}

static void point_sets(Sketch *s, Random *random) {
    static const char *const sizes[] = {"M", "M", "N", "1", "16", "40", "40"};
    start(s, random, 2);
    int columns = between(random, 1, 3);
    Network net = declare_network(s, random, columns, "");
    for (int set = 0, count = between(random, 3, 7); set < count; set++) {
        int x = declare(s, "input", 1, "%s, %d", set ? PICK(random, sizes) : "N", columns);
        bool joins = !set && one_in(random, 2);
        if (joins)
            x = apply(s, "concat([$a, $b], axis=0)", x, declare(s, "input", 1, "M, %d", columns));
        int u = through(s, &net, x);
        minimize_against(s, joins ? u : residual_of(s, random, u, x, columns), x);
    }
}

const Family *family_at(int index) {
#define FAMILY(name) \
    { #name, name }
    static const Family families[] = {
        FAMILY(rows),       FAMILY(pairs),          FAMILY(bodies),
        FAMILY(ode_steps),  FAMILY(small_matrices), FAMILY(ensembles),
        FAMILY(subdomains), FAMILY(dimensions),     FAMILY(normed_networks),
        FAMILY(point_sets)};
    return index < COUNT_OF(families) ? &families[index] : NULL;
}
