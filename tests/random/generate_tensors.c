/* Graphs of any operation on any shapes. A move proposes a line; the interpreter then says whether
 * it is valid and of moderate size, and what shape it has. */
#include "random/evaluate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ELEMENTS = 20000, MOST_LEAF_ELEMENTS = 4000, HIGHEST_RANK = 5 };

typedef struct {
    Sketch *sketch;
    Random *random;
    Form forms[MOST_LINES];
    bool wild;    /* NaN, infinities and empty arrays are welcome */
    bool uniform; /* nearly all lengths are 2, so that sizes agree by chance */
} Builder;

static int below(Builder *b, int bound) { return random_below(b->random, bound); }

static int64_t form_count(Form form) {
    int64_t count = 1;
    for (int axis = 0; axis < form.rank; axis++)
        count *= form.lengths[axis];
    return count;
}

static int64_t random_length(Builder *b) {
    static const int small[] = {1, 2, 2, 3, 3, 4, 5, 7, 8};
    static const int large[] = {13, 16, 31, 32, 33, 64, 67, 127, 257};
    if (b->uniform)
        return 2 + one_in(b->random, 8);
    return b->wild && one_in(b->random, 12) ? 0
           : one_in(b->random, 3)           ? PICK(b->random, large)
                                            : PICK(b->random, small);
}

static void set_axis(Form *form, int axis, int64_t length, int name) {
    form->lengths[axis] = length;
    form->names[axis] = name;
}

static Form random_form(Builder *b) {
    static const int ranks[] = {0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4};
    Form form;
    do {
        form = (Form){.rank = PICK(b->random, ranks)};
        for (int axis = 0; axis < form.rank; axis++) {
            int name = one_in(b->random, axis ? 6 : 2) ? one_in(b->random, 4) : -1;
            set_axis(&form, axis, name < 0 ? random_length(b) : b->sketch->sizes[name], name);
        }
    } while (form_count(form) > MOST_LEAF_ELEMENTS);
    return form;
}

static int leaf(Builder *b, Form form) {
    bool named = false;
    for (int axis = 0; axis < form.rank; axis++)
        named |= form.names[axis] >= 0;
    const char *keyword = !named && one_in(b->random, 2) ? "param" : "input";
    int line = sketch_declare(b->sketch, keyword, form_text(form), 1);
    b->forms[line] = form;
    return line;
}

/* Mostly a recent one, so that chains grow long; else any, so that values are shared. */
static int some_value(Builder *b) {
    int count = b->sketch->count;
    return count - 1 - below(b, one_in(b->random, 3) ? count : min_int(count, 2));
}

/* A value that may broadcast with `x`. */
static int partner(Builder *b, int x) {
    if (!one_in(b->random, 4))
        return some_value(b);
    Form from = b->forms[x], form = {0};
    for (int axis = one_in(b->random, 2) ? 0 : below(b, from.rank + 1); axis < from.rank; axis++) {
        bool flat = one_in(b->random, 4);
        int64_t length = from.lengths[axis] == 1 ? random_length(b) : from.lengths[axis];
        set_axis(&form, form.rank++, flat ? 1 : length, flat ? -1 : from.names[axis]);
    }
    return leaf(b, form);
}

static void move_unary(Builder *b, int x) {
    static const char *const unguarded[] = {
        "sqrt($a)",          "log($a)",        "1 / $a",
        "$a**0.5",           "$a**-2",         "exp(999 * sign($a))",
        "$a * inf",          "$a + nan",       "$a * -0",
        "stop_gradient($a)", "tanh(200 * $a)", "$a**0",
        "tan($a)",           "0 * $a",         "log1p($a)",
        "sin(40000 * $a)"};
    bool guarded = !one_in(b->random, b->wild ? 3 : 12);
    sketch_apply(b->sketch, guarded ? random_unary(b->random) : PICK(b->random, unguarded), x, x,
                 x);
}

static void move_binary(Builder *b, int x) {
    int y = partner(b, x);
    bool swap = one_in(b->random, 2);
    sketch_apply(b->sketch, random_binary(b->random), swap ? y : x, swap ? x : y, NO_LINE);
}

static void move_where(Builder *b, int x) {
    int condition = partner(b, x), other = partner(b, x);
    sketch_apply(b->sketch, "where($a > 0.1, $b, $c)", condition, x, other);
}

static void move_constant(Builder *b, int x) {
    static const char *const patterns[] = {"$a * [0.5, -2]", "[1, 2, 3] - $a", "$a + [[1], [-1]]",
                                           "$a @ [[1, 0.5], [-1, 0], [0.25, 2]]"};
    sketch_apply(b->sketch, PICK(b->random, patterns), x, x, x);
}

static void move_reduce(Builder *b, int x) {
    static const char *const names[] = {"sum", "sum", "mean", "mean", "min", "max"};
    int rank = b->forms[x].rank, axis = below(b, max_int(rank, 1));
    char axes[40] = "";
    if (rank > 2 && one_in(b->random, 3))
        sprintf(axes, ", axis=[%d, %d]", axis, (axis + 1 + below(b, rank - 1)) % rank);
    else if (rank > 0 && !one_in(b->random, 5))
        sprintf(axes, ", axis=%d", axis);
    const char *name = PICK(b->random, names);
    sketch_define(b->sketch, "%s(v%d%s%s)", name, x, axes,
                  one_in(b->random, 2) ? ", keepdims=True" : "");
}

/* Composed operations along an axis, which stands for the # of a pattern. */
static void move_along(Builder *b, int x) {
    static const char *const patterns[] = {"softmax($a, #)",
                                           "log_softmax($a, #)",
                                           "logsumexp($a, #)",
                                           "var($a, #, keepdims=True)",
                                           "std($a, #)",
                                           "norm($a, axis=#)",
                                           "vecdot($a, sin($a), #)",
                                           "cumsum($a, #)",
                                           "cumprod(1 + sin($a) / 9, #)",
                                           "prod(1 + sin($a) / 9, #)",
                                           "recurrence(sin($a), $a, #)",
                                           "argmax($a, #) / 8",
                                           "argmin($a, #, True) + $a",
                                           "take($a, [0, -1, 0], #)",
                                           "repeat($a, 2, #)",
                                           "take($a, arange($a.shape[#])[::-1], #)",
                                           "sum(int(9 * $a), #) % 5",
                                           "max(int(9 * $a), #) / 9"};
    char pattern[LINE_SIZE];
    snprintf(pattern, sizeof pattern, "%s", PICK(b->random, patterns));
    int axis = below(b, max_int(b->forms[x].rank, 1));
    for (char *at = pattern; (at = strchr(at, '#'));)
        *at = (char)('0' + axis);
    sketch_apply(b->sketch, pattern, x, x, x);
}

/* Small matrices that are far from singular, made from the first columns. */
static void move_matrices(Builder *b, int x) {
    static const char *const patterns[] = {"det($a)", "inv($a)", "solve($a, $b[..., :2])",
                                           "trace($a)", "cross($a, $b[..., None, :2])"};
    int matrices = sketch_apply(
        b->sketch, "sin($a[..., :2, None] + $a[..., None, -2:]) + [[0, 4], [4, 0]]", x, x, x);
    b->forms[matrices] = (Form){0};
    sketch_apply(b->sketch, PICK(b->random, patterns), matrices, x, x);
}

/* `$b` is a table of five rows, or any other value. */
static void move_lookup(Builder *b, int x) {
    static const char *const patterns[] = {"$b[int(9 * sin($a)) % len($b)]",
                                           "$b[int(4 * sin($a))] * 2",
                                           "segment_sum($a, arange(len($a)) * 7 // 3 % 5, 5) * $b",
                                           "segment_sum($a, int(2 * sin($a)), len($a) + 1)",
                                           "(int(9 * sin($a))[..., None] <= int(9 * $b)) * $b",
                                           "interp($a, [-1, -0.3, 0, 0.4, 1], reshape($b, -1)[:5])",
                                           "grid_sample($b, $a[..., :1], -1, 1)",
                                           "grid_sample($b, $a[..., :2], -1, 1, order=3)",
                                           "(int(99 * $a) * 6364136223846793005 | 5) % 7 / 7"};
    Form table = {1 + below(b, 2), {5, random_length(b)}, {-1, -1}};
    int y = one_in(b->random, 4) ? some_value(b) : leaf(b, table);
    sketch_apply(b->sketch, PICK(b->random, patterns), x, y, NO_LINE);
}

/* Merges two axes, splits one, adds one of length 1, or flattens into two columns or one. */
static void move_reshape(Builder *b, int x) {
    Form from = b->forms[x], form = {0};
    int at = below(b, from.rank + 1), kind = below(b, 4);
    for (int axis = 0; kind < 3 && axis <= from.rank; axis++) {
        if (axis == at && kind > 0)
            set_axis(&form, form.rank++, kind, -1);
        if (axis == at && axis < from.rank && kind != 1) {
            set_axis(&form, form.rank++, -1, -1);
            axis += kind == 0 && axis + 1 < from.rank;
        } else if (axis < from.rank) {
            set_axis(&form, form.rank++, from.lengths[axis], from.names[axis]);
        }
    }
    const char *flat = one_in(b->random, 2) ? "-1" : "-1, 2";
    sketch_define(b->sketch, "reshape(v%d, [%s])", x, kind < 3 ? form_text(form) : flat);
}

static void move_transpose(Builder *b, int x) {
    Form order = {.rank = b->forms[x].rank};
    for (int axis = 0; axis < order.rank; axis++) {
        int other = below(b, axis + 1);
        set_axis(&order, axis, order.lengths[other], -1);
        order.lengths[other] = axis;
    }
    if (order.rank < 3)
        sketch_define(b->sketch, "v%d.T", x);
    else
        sketch_define(b->sketch, "transpose(v%d, [%s])", x, form_text(order));
}

static void move_slice(Builder *b, int x) {
    static const char *const ranges[] = {"0",      "-1",  "1",    ":1",   "1:",  ":-1",
                                         "1:-1",   "::2", "1::3", "::-1", "-2:", "1:3",
                                         "-2::-2", ":40", "1::2", "::3"};
    int axis = below(b, max_int(b->forms[x].rank, 1));
    for (int other = 0; other < b->forms[x].rank; other++) /* steps need room */
        if (b->forms[x].lengths[axis] < 3 && b->forms[x].lengths[other] >= 3)
            axis = other;
    sketch_define(b->sketch, "v%d[%.*s%s]", x, 3 * axis, ":, :, :, :, :, ",
                  PICK(b->random, ranges));
}

static void move_concat(Builder *b, int x) {
    Form form = b->forms[x];
    int axis = below(b, max_int(form.rank, 1));
    set_axis(&form, axis, random_length(b), -1);
    int y = one_in(b->random, 2) ? some_value(b) : leaf(b, form);
    if (one_in(b->random, 3))
        sketch_define(b->sketch, "concat([v%d, v%d, sin(v%d)], axis=%d)", y, x, y, axis);
    else
        sketch_define(b->sketch, "concat([v%d, v%d], axis=%d)", x, y, axis);
}

static void move_product(Builder *b, int x) {
    static const char *const patterns[] = {"$a @ $b", "$a.T @ $b", "$a @ $b.T"};
    Form left = b->forms[x], right = left;
    if (left.rank == 0 || one_in(b->random, 3)) {
        int y = some_value(b);
        sketch_apply(b->sketch, PICK(b->random, patterns), x, y, NO_LINE);
        return;
    }
    bool before = left.rank > 1 && one_in(b->random, 4);
    right.rank = left.rank > 2 && one_in(b->random, 2) ? left.rank : 2 - one_in(b->random, 6);
    int shared = left.rank - 1 - before, last = right.rank - 1;
    if (last > 0)
        set_axis(&right, last - before, random_length(b), -1);
    set_axis(&right, max_int(last - !before, 0), left.lengths[shared], left.names[shared]);
    int y = leaf(b, right);
    sketch_apply(b->sketch, before ? "$b @ $a / 2" : "$a @ $b", x, y, NO_LINE);
}

static void move_draw(Builder *b, int x) {
    static const char *const distributions[] = {"uniform(-1, 1)", "normal(0, 1)", "halton(0, 1)"};
    Form form = b->forms[x];
    int line = b->sketch->count;
    if (b->sketch->lines[x].text[0] == 'i' && form.rank > 0 && one_in(b->random, 2)) {
        set_axis(&form, 0, random_length(b), -1);
        sketch_define(b->sketch, "draw v%d[%s] = batch(v%d)", line, form_text(form), x);
    } else {
        const char *distribution = PICK(b->random, distributions);
        sketch_define(b->sketch, "draw v%d[%s] = %s", line, form_text(form), distribution);
    }
    b->sketch->lines[line].declares = true;
    b->forms[line] = form;
    sketch_apply(b->sketch, "$a + $b", line, leaf(b, form), NO_LINE);
}

/* An input or a parameter that `x` is computed from; often the first, whose rows it may keep. */
static int some_variable(Builder *b, int x) {
    Sketch focused = *b->sketch;
    bool live[MOST_LINES];
    sketch_focus(&focused, x);
    sketch_mark_live(&focused, live);
    int chosen = 0, seen = 0;
    for (int line = 0; line <= x; line++)
        if (live[line] && focused.lines[line].declares && focused.lines[line].text[0] != 'd' &&
            (seen++ == 0 || one_in(b->random, 2 * seen)))
            chosen = line;
    return chosen;
}

static void move_derivative(Builder *b, int x) {
    int variable = some_variable(b, x);
    Form form = b->forms[variable];
    Claim claim = {CLAIM_GRAD, x, variable};
    if (form.rank == 2 && form.lengths[1] > 0 && b->sketch->lines[variable].text[0] == 'i' &&
        !one_in(b->random, 3)) {
        claim.kind = one_in(b->random, 3) ? CLAIM_LAPLACIAN : CLAIM_D;
        claim.column = below(b, (int)form.lengths[1]);
        int most = min_int(3, (int)form.lengths[1] - claim.column);
        claim.column_count = claim.kind == CLAIM_D ? 1 : 1 + below(b, most);
    } else {
        claim.value = sketch_apply(b->sketch, "sum(sin($a + 1))", x, x, x);
        b->forms[claim.value] = (Form){0};
    }
    sketch_derive(b->sketch, claim);
}

static bool last_line_is_sound(Builder *b) {
    int line = b->sketch->count - 1;
    Form *form = &b->forms[line];
    double largest;
    jf_status status = sketch_probe(b->sketch, line, form, &largest);
    if (status != JF_OK && status != JF_ERROR_SHAPE && status != JF_ERROR_GRAPH &&
        status != JF_ERROR_LIMIT) {
        fprintf(stderr, "%s\nin: %s\n", jf_last_error(), b->sketch->lines[line].text);
        abort();
    }
    return status == JF_OK && form->rank <= HIGHEST_RANK && form_count(*form) <= MOST_ELEMENTS &&
           (largest < 1e4 || (b->wild && isinf(largest))) && (b->wild || form_count(*form) > 0);
}

/* Every value that nothing uses is an output, and so are a few others. */
static void choose_outputs(Builder *b) {
    bool live[MOST_LINES];
    for (int line = b->sketch->count - 1; line >= 0; line--) {
        sketch_mark_live(b->sketch, live);
        b->sketch->lines[line].output = !live[line] || one_in(b->random, 12);
    }
}

void generate_tensors(Sketch *sketch, Random *random) {
    static void (*const moves[])(Builder *, int) = {
        move_unary,      move_unary,      move_unary,      move_binary, move_binary,  move_binary,
        move_binary,     move_where,      move_constant,   move_reduce, move_reduce,  move_reshape,
        move_transpose,  move_slice,      move_slice,      move_concat, move_product, move_product,
        move_derivative, move_derivative, move_derivative, move_draw,   move_along,   move_along,
        move_lookup,     move_lookup,     move_matrices};
    Builder b = {sketch, random, .uniform = *random % 12 == 10};
    b.wild = one_in(random, 5);
    *sketch = (Sketch){.loss = NO_LINE};
    for (int i = 0; i < SIZE_NAMES; i++)
        sketch->sizes[i] = random_length(&b);
    if (one_in(random, 2))
        leaf(&b, (Form){2, {sketch->sizes[0], 1 + below(&b, 4)}, {0, -1}});
    else
        leaf(&b, random_form(&b));
    for (int wanted = 2 + below(&b, 20), tries = 0; wanted > 0 && tries < 100; tries++) {
        int before = sketch->count;
        int x = one_in(random, 15) ? leaf(&b, random_form(&b)) : some_value(&b);
        PICK(random, moves)(&b, x);
        if (last_line_is_sound(&b))
            wanted--;
        else
            sketch->count = before;
    }
    choose_outputs(&b);
}
