/* Graphs shaped like physics-informed networks, which are what the tile region is for. */
#include "random/sketch.h"

#include <math.h>
#include <stdio.h>

/* A value with a row for each point. */
typedef struct {
    int line, width;
} Rows;

typedef struct {
    Sketch *sketch;
    Random *random;
    int weights[MOST_LINES]; /* in the order of their use, so that a second pass shares them */
    int weight_count, weights_used;
    int widest;
    int common_size; /* if not 0, most widths and the numbers of points are this */
    bool mixes_rows;
} Builder;

static int below(Builder *b, int bound) { return random_below(b->random, bound); }

static int random_width(Builder *b) {
    static const int widths[] = {1,  2,  3,  4,  5,  7,  8,  8,  13, 16,  16,  20, 24,
                                 31, 32, 32, 33, 48, 50, 64, 64, 67, 100, 128, 160};
    if (b->common_size && !one_in(b->random, 4))
        return b->common_size;
    int width;
    do
        width = PICK(b->random, widths);
    while (width > b->widest);
    return width;
}

/* A matrix; a vector if `rows` is 0; a scalar if `columns` is too. */
static int weight(Builder *b, int rows, int columns) {
    const char *keyword = one_in(b->random, 10) ? "input" : "param";
    if (b->weights_used == b->weight_count) {
        char shape[32] = "";
        if (rows)
            sprintf(shape, "%d, %d", rows, columns);
        else if (columns)
            sprintf(shape, "%d", columns);
        b->weights[b->weight_count++] =
            sketch_declare(b->sketch, keyword, shape, rows ? sqrt(3.0 / rows) : 0.5);
    }
    return b->weights[b->weights_used++];
}

static Rows apply(Builder *b, const char *pattern, Rows x, int second, int third) {
    return (Rows){sketch_apply(b->sketch, pattern, x.line, second, third), x.width};
}

static Rows dense(Builder *b, Rows x, int width) {
    Rows result = {x.line, width};
    if (one_in(b->random, 12))
        return apply(b, "$a @ $b.T", result, weight(b, width, x.width), NO_LINE);
    int matrix = weight(b, x.width, width);
    if (one_in(b->random, 6))
        return apply(b, "$a @ $b", result, matrix, NO_LINE);
    return apply(b, "$a @ $b + $c", result, matrix, weight(b, 0, width));
}

static Rows activate(Builder *b, Rows x) {
    static const char *const usual[] = {"tanh($a)", "tanh($a)", "sin($a)", "sigmoid($a)",
                                        "gelu($a)"};
    return apply(b, one_in(b->random, 4) ? random_unary(b->random) : PICK(b->random, usual), x,
                 NO_LINE, NO_LINE);
}

static Rows join(Builder *b, Rows x, Rows y) {
    return apply(b, "concat([$a, $b])", (Rows){x.line, x.width + y.width}, y.line, NO_LINE);
}

static Rows columns(Builder *b, Rows x, int first, int count, int step) {
    int stop = first + (count - 1) * step + 1;
    return (Rows){sketch_define(b->sketch, "v%d[:, %d:%d:%d]", x.line, first, stop, step), count};
}

static Rows some_columns(Builder *b, Rows x) {
    int step = 1 + one_in(b->random, 5), first = below(b, x.width);
    return columns(b, x, first, 1 + below(b, (x.width - first + step - 1) / step), step);
}

static Rows gated_layer(Builder *b, Rows h, Rows input) {
    int width = random_width(b);
    Rows u = activate(b, dense(b, input, width)), v = activate(b, dense(b, input, width));
    return apply(b, "(1 - $a) * $b + $a * $c", activate(b, dense(b, h, width)), u.line, v.line);
}

/* One product, whose halves go different ways. */
static Rows split_layer(Builder *b, Rows h) {
    int width = random_width(b), step = 1 + one_in(b->random, 3);
    Rows both = dense(b, h, 2 * width), first = columns(b, both, 0, width, step);
    return apply(b, "$a * sigmoid($b)", first,
                 columns(b, both, step > 1 ? 1 : width, width, step).line, NO_LINE);
}

static Rows fourier_layer(Builder *b, Rows h) {
    int count = random_width(b);
    Rows z = apply(b, "pi * ($a @ $b)", (Rows){h.line, count}, weight(b, h.width, count), NO_LINE);
    return apply(b, "concat([sin($a), cos($a)])", (Rows){z.line, 2 * count}, NO_LINE, NO_LINE);
}

static Rows reducing_layer(Builder *b, Rows h) {
    static const char *const patterns[] = {"$a - mean($a, axis=1, keepdims=True)",
                                           "$a / sqrt(mean($a**2, axis=1, keepdims=True) + 0.1)",
                                           "exp($a - max($a, axis=1, keepdims=True))",
                                           "sigmoid($a) / sum(sigmoid($a), axis=1, keepdims=True)",
                                           "$a + reshape(min($a, axis=1), [-1, 1])",
                                           "$a[:, ::-1] * $a[:, :1]",
                                           "softmax($a) + cumsum($a, axis=1) / 8",
                                           "$a / (1 + norm($a, axis=1, keepdims=True))"};
    return apply(b, PICK(b->random, patterns), h, NO_LINE, NO_LINE);
}

/* Goes through three axes: a small matrix for each row. */
static Rows folded_layer(Builder *b, Rows h) {
    int groups = 1 + below(b, 3), width = 2 + below(b, 4);
    h = dense(b, h, groups * width);
    int stack = sketch_define(b->sketch, "reshape(v%d, [-1, %d, %d])", h.line, groups, width);
    int kind = below(b, 4);
    if (kind < 2)
        return (Rows){sketch_define(b->sketch, "sum(sin(v%d), axis=%d)", stack, 1 + kind),
                      kind ? groups : width};
    width = kind == 2 ? groups : width;
    int product = kind == 2 ? sketch_apply(b->sketch, "$a @ transpose($a, [0, 2, 1])", stack, 0, 0)
                            : sketch_apply(b->sketch, "$a @ $b", stack, weight(b, width, width), 0);
    return (Rows){sketch_define(b->sketch, "tanh(reshape(v%d, [-1, %d]))", product, groups * width),
                  groups * width};
}

/* A network of its own on each of many numbers of a row, so that rows span two axes. */
static Rows stacked_layer(Builder *b, Rows h) {
    static const char *const endings[] = {"mean($a, axis=2)", "$a[:, :, -1]",
                                          "max($a * $a[:, :1], axis=-1)",
                                          "sum(transpose($a, [0, 2, 1]), axis=1) / 4"};
    h = dense(b, h, 17 + below(b, 3));
    Rows stack = apply(b, "$a[:, :, None]", (Rows){h.line, 1}, NO_LINE, NO_LINE);
    if (one_in(b->random, 2))
        stack = join(b, activate(b, stack), stack);
    for (int depth = 1 + below(b, 2); depth > 0; depth--)
        stack = activate(b, dense(b, stack, 1 + below(b, 12)));
    return apply(b, PICK(b->random, endings), (Rows){stack.line, h.width}, NO_LINE, NO_LINE);
}

/* Points as columns. */
static Rows transposed_layer(Builder *b, Rows h) {
    static const char *const middles[] = {"$a", "$a - mean($a, axis=0) / 2", "$a[::-1] * $a[0]",
                                          "concat([$a[-1:], $a], axis=0)[:-1]"};
    h = apply(b, "$a.T", h, NO_LINE, NO_LINE);
    for (int depth = 1 + below(b, 2); depth > 0; depth--) {
        int width = random_width(b), matrix = weight(b, width, h.width);
        h = apply(b, "$b @ $a + $c", (Rows){h.line, width}, matrix, weight(b, width, 1));
        h = apply(b, PICK(b->random, middles), activate(b, h), NO_LINE, NO_LINE);
    }
    return apply(b, "$a.T", h, NO_LINE, NO_LINE);
}

/* Rows of a trained table, or single numbers of one, picked by the rows' own values. */
static Rows table_layer(Builder *b, Rows h) {
    int width = random_width(b), kind = below(b, 4);
    if (kind == 0)
        return apply(b, "interp($a, linspace(-2, 2, 7), $b)", h, weight(b, 0, 7), NO_LINE);
    if (kind == 1)
        return apply(b, "$a * $b[argmax($a, axis=1) % 3]", h, weight(b, 3, h.width), NO_LINE);
    if (kind == 2)
        return apply(b, "grid_sample($b, $a[:, :1], -2, 2, order=3)", (Rows){h.line, width},
                     weight(b, 6, width), NO_LINE);
    int axes = 1 + below(b, min_int(h.width, 3)), levels = 2 + below(b, 5);
    if (b->weights_used == b->weight_count)
        b->weights[b->weight_count++] =
            sketch_define(b->sketch, "hash_grid(%d, %d, 2, 16, 1, 4)", axes, levels);
    h = (Rows){columns(b, h, 0, axes, 1).line, 2 * levels};
    return apply(b, "3000 * $b(sigmoid($a))", h, b->weights[b->weights_used++], NO_LINE);
}

static Rows layer(Builder *b, Rows h, Rows input) {
    switch (below(b, 26)) {
    case 0:
    case 1:
        return apply(b, "$a + $b", activate(b, dense(b, h, h.width)), h.line, NO_LINE);
    case 2:
        return join(b, activate(b, dense(b, h, random_width(b))), h);
    case 3:
        return join(b, input, h);
    case 4:
        return gated_layer(b, h, input);
    case 5:
    case 6:
        return fourier_layer(b, h);
    case 7:
    case 8:
        return reducing_layer(b, h);
    case 9:
        return some_columns(b, h);
    case 10:
        return folded_layer(b, h);
    case 11:
        return apply(b, "tanh((1 + $b) * $a)", h, weight(b, 0, below(b, 2) * h.width), NO_LINE);
    case 12: /* one weight, used twice */
        return apply(b, "tanh($a @ $b) @ $b.T", h, weight(b, h.width, random_width(b)), NO_LINE);
    case 13: {
        Rows other = dense(b, input, one_in(b->random, 3) ? 1 : h.width);
        return apply(b, random_binary(b->random), h, other.line, NO_LINE);
    }
    case 14:
    case 15:
        return split_layer(b, h);
    case 16:
        return stacked_layer(b, h);
    case 17:
        return transposed_layer(b, h);
    case 18:
    case 19:
        return table_layer(b, h);
    default:
        return activate(b, dense(b, h, random_width(b)));
    }
}

/* The same `design` gives the same network, with the same weights. */
static Rows network(Builder *b, Random design, Rows input) {
    Random *outer = b->random;
    b->random = &design;
    b->weights_used = 0;
    Rows h = one_in(&design, 2) ? activate(b, dense(b, input, random_width(b))) : input;
    for (int depth = 1 + below(b, 4); depth > 0; depth--) {
        h = layer(b, h, input);
        if (b->mixes_rows && one_in(&design, 2))
            h = apply(b, "$a - mean($a, axis=0)", h, NO_LINE, NO_LINE);
    }
    h = dense(b, h, one_in(&design, 8) ? random_width(b) : 1 + below(b, 3));
    b->random = outer;
    return h;
}

static Rows points(Builder *b, int set, int width, bool literal) {
    char shape[32];
    if (literal)
        sprintf(shape, "%d, %d", (int)b->sketch->sizes[set], width);
    else
        sprintf(shape, "%s, %d", size_names[set], width);
    return (Rows){sketch_declare(b->sketch, "input", shape, 1), width};
}

static Rows derivative(Builder *b, Rows u, Rows x) {
    static const int orders[] = {1, 1, 1, 2, 2, 2, 2, 3, 4};
    for (int order = PICK(b->random, orders); order > 0; order--) {
        Claim claim = {CLAIM_D, u.line, x.line, below(b, x.width), 1};
        if (order >= 2 && one_in(b->random, 2)) {
            claim = (Claim){CLAIM_LAPLACIAN, u.line, x.line, 0, 1 + below(b, x.width)};
            order--;
        }
        u.line = sketch_derive(b->sketch, claim);
    }
    return u;
}

static Rows residual(Builder *b, Rows u, Rows x) {
    static const char *const patterns[] = {"$a + 0.1 * $b", "$a - $c * $b", "$b * $c[:, :1] + $a"};
    Rows result = u;
    for (int terms = b->mixes_rows ? 0 : below(b, 3); terms > 0; terms--) {
        Rows slope = derivative(b, u, x);
        b->sketch->lines[slope.line].output = one_in(b->random, 5);
        result = apply(b, PICK(b->random, patterns), result, slope.line, u.line);
    }
    return one_in(b->random, 4) ? some_columns(b, result) : result;
}

static int misfit(Builder *b, Rows r, int set, bool literal) {
    static const char *const patterns[] = {"mean($a**2)",
                                           "mean(($a - $b)**2)",
                                           "mean(($a - $b)**2)",
                                           "sum($b * $a) / 16",
                                           "mean(abs($a - $b))",
                                           "mean($a[:, 0]**2)",
                                           "sqrt(1 + sum($a**2))",
                                           "mean(sum($a * $b, axis=1)**2)",
                                           "sum(mean($a, axis=0)**2)"};
    int data = points(b, set, r.width, literal).line;
    return sketch_apply(b->sketch, PICK(b->random, patterns), r.line, data, NO_LINE);
}

/* Gradients by the points and by some or all of the weights that the loss depends on. */
static void output_gradients(Builder *b) {
    Sketch *sketch = b->sketch, focused = *sketch;
    bool live[MOST_LINES], all = one_in(b->random, 2);
    sketch_focus(&focused, sketch->loss);
    sketch_mark_live(&focused, live);
    for (int line = 0; line < focused.count && sketch->count < MOST_LINES; line++) {
        bool is_param = sketch->lines[line].text[0] == 'p';
        if (live[line] && sketch->lines[line].declares &&
            (is_param ? all || one_in(b->random, 2) : one_in(b->random, 8)))
            sketch->lines[sketch_derive(sketch, (Claim){CLAIM_GRAD, sketch->loss, line})].output =
                true;
    }
}

void generate_network(Sketch *sketch, Random *random) {
    static const int limits[] = {8, 8, 20, 33, 33, 64, 64, 160};
    static const int rows[] = {1, 2, 3, 7, 16, 31, 32, 33, 67, 127, 200, 257};
    static const int many_rows[] = {0, 521, 1009, 2053, 4099};
    Builder b = {sketch, random, .widest = PICK(random, limits)};
    b.mixes_rows = one_in(random, 12);
    *sketch = (Sketch){.loss = NO_LINE};
    for (int i = 0; i < SIZE_NAMES; i++)
        sketch->sizes[i] =
            b.widest <= 33 && one_in(random, 6) ? PICK(random, many_rows) : PICK(random, rows);
    if (one_in(random, 5))
        sketch->sizes[0] = sketch->sizes[1] = b.common_size = random_width(&b);

    bool literal = one_in(random, b.common_size ? 2 : 8);
    Random design = ~*random;
    Rows x = points(&b, 0, 1 + below(&b, 3), literal), u = network(&b, design, x);
    Rows r = residual(&b, u, x);
    sketch->lines[u.line].output = one_in(random, 3);
    if (one_in(random, 5)) {
        sketch->lines[r.line].output = true;
        return;
    }
    sketch->loss = misfit(&b, r, 0, literal);
    if (one_in(random, 3)) {
        int set = !one_in(random, 4);
        Rows edge = points(&b, set, x.width, literal), v = network(&b, design, edge);
        int term = misfit(&b, one_in(random, 3) ? residual(&b, v, edge) : v, set, literal);
        sketch->loss = sketch_apply(sketch, "$a + 2 * $b", sketch->loss, term, NO_LINE);
    }
    output_gradients(&b);
}
