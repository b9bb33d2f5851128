#include "random/sketch.h"

#include "support/hash.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const size_names[SIZE_NAMES] = {"N", "M"};

int sketch_define(Sketch *sketch, const char *format, ...) {
    if (sketch->count == MOST_LINES)
        abort();
    Line *line = &sketch->lines[sketch->count];
    *line = (Line){0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text, sizeof line->text, format, arguments);
    va_end(arguments);
    return sketch->count++;
}

int sketch_declare(Sketch *sketch, const char *keyword, const char *shape, double bound) {
    int line = sketch_define(sketch, "%s v%d%s%s%s = uniform(%.3g, %.3g)", keyword, sketch->count,
                             *shape ? "[" : "", shape, *shape ? "]" : "", -bound, bound);
    sketch->lines[line].declares = true;
    return line;
}

int sketch_apply(Sketch *sketch, const char *pattern, int a, int b, int c) {
    char text[LINE_SIZE] = "", *end = text;
    for (const char *at = pattern; *at; at++) {
        if (*at == '$')
            end += sprintf(end, "v%d", (int[]){a, b, c}[*++at - 'a']);
        else
            *end++ = *at;
    }
    return sketch_define(sketch, "%s", text);
}

int sketch_derive(Sketch *sketch, Claim claim) {
    int line = claim.kind == CLAIM_GRAD
                   ? sketch_apply(sketch, "grad($a, $b)", claim.value, claim.variable, NO_LINE)
                   : sketch_define(sketch, "%s(v%d, v%d[:, %d:%d])",
                                   claim.kind == CLAIM_D ? "d" : "laplacian", claim.value,
                                   claim.variable, claim.column, claim.column + claim.column_count);
    sketch->lines[line].claim = claim;
    return line;
}

int next_operand(const char **text) {
    for (const char *at = *text; (at = strchr(at, 'v')); at++) {
        if (isdigit((unsigned char)at[1])) {
            char *end;
            int line = (int)strtol(at + 1, &end, 10);
            *text = end;
            return line;
        }
    }
    return NO_LINE;
}

void sketch_mark_live(const Sketch *sketch, bool *live) {
    for (int i = 0; i < sketch->count; i++)
        live[i] = sketch->lines[i].output || i == sketch->loss;
    for (int i = sketch->count - 1; i >= 0; i--) {
        const char *text = sketch->lines[i].text;
        for (int operand; live[i] && (operand = next_operand(&text)) != NO_LINE;)
            live[operand] = true;
    }
}

void sketch_focus(Sketch *sketch, int line) {
    for (int i = 0; i < sketch->count; i++)
        sketch->lines[i].output = i == line;
    sketch->loss = NO_LINE;
}

const char *sketch_text(const Sketch *sketch) {
    static char text[MOST_LINES * (LINE_SIZE + 32)];
    bool live[MOST_LINES];
    sketch_mark_live(sketch, live);
    char *end = text;
    *end = '\0';
    for (int i = 0; i < sketch->count; i++) {
        const Line *line = &sketch->lines[i];
        if (live[i] && line->declares)
            end += sprintf(end, "%s\n", line->text);
        else if (live[i])
            end += sprintf(end, "v%d = %s\n", i, line->text);
    }
    for (int i = 0; i < sketch->count; i++)
        if (sketch->lines[i].output)
            end += sprintf(end, "output v%d\n", i);
    if (sketch->loss != NO_LINE)
        sprintf(end, "minimize v%d\n", sketch->loss);
    return text;
}

static uint64_t random_bits(Random *random) { return *random = hash64(random, sizeof *random); }

int random_below(Random *random, int bound) { return (int)(random_bits(random) % (uint64_t)bound); }

double random_signed(Random *random) { return (double)(int64_t)random_bits(random) * 0x1p-63; }

/* Whether an operation is finite where all its operands are `number`. */
static bool is_defined_at(const jf_pointwise_info *info, double number) {
    jf_graph *g = jf_graph_create();
    jf_value x = jf_const(g, number);
    jf_is_number(g, jf_apply(g, info->name, info->operand_count, (jf_value[]){x, x}), &number);
    jf_graph_destroy(g);
    return isfinite(number);
}

/* Any function that the library lists, so that a new one is tested with no change here. Its
 * operands stay between 0 and 1 or, if it has no value there, between 1 and 2. */
static const char *listed_function(Random *random, int operand_count) {
    static char pattern[LINE_SIZE];
    const jf_pointwise_info *info = NULL;
    for (int i = 0, seen = 0; jf_pointwise_at(i); i++)
        if (!jf_pointwise_at(i)->is_operator &&
            jf_pointwise_at(i)->operand_count == operand_count && one_in(random, ++seen))
            info = jf_pointwise_at(i);
    double middle = is_defined_at(info, 0.5) ? 0.5 : 1.5;
    snprintf(pattern, sizeof pattern, "%s(%g + 0.4 * sin($a)%s)", info->name, middle,
             operand_count == 2 ? ", 0.6 + 0.3 * cos($b)" : "");
    return pattern;
}

const char *random_unary(Random *random) {
    static const char *const patterns[] = {"-$a",
                                           "abs($a)",
                                           "sign($a)",
                                           "floor(3 * $a)",
                                           "ceil(2 * $a)",
                                           "sqrt(1 + $a * $a)",
                                           "exp(-abs($a))",
                                           "expm1(sin($a))",
                                           "log(2 + $a**2)",
                                           "log1p(abs($a))",
                                           "sin($a)",
                                           "cos(3 * $a)",
                                           "tan(tanh($a))",
                                           "arctan($a)",
                                           "sinh(arctan($a))",
                                           "cosh(erf($a))",
                                           "tanh($a)",
                                           "erf($a)",
                                           "sigmoid($a)",
                                           "softplus($a)",
                                           "relu($a)",
                                           "gelu($a)",
                                           "silu($a)",
                                           "$a**2",
                                           "$a**3",
                                           "(1 + $a**2)**-1.5",
                                           "2**cos($a)",
                                           "1 / (2 + sin($a))",
                                           "0.5 * $a + 1",
                                           "1 - $a",
                                           "minimum($a, 0.25)",
                                           "sin($a) * cos($a)",
                                           "clip($a, -0.5, 0.25)",
                                           "$a % 0.7",
                                           "$a // 0.7"};
    return one_in(random, 5) ? listed_function(random, 1) : PICK(random, patterns);
}

const char *random_binary(Random *random) {
    static const char *const smooth[] = {"$a + $b", "$a - $b", "$a * $b", "tanh($a + $b)"};
    static const char *const others[] = {"$a / (1 + $b**2)",
                                         "(1.5 + sin($a))**tanh($b)",
                                         "arctan2($a, 2 + sin($b))",
                                         "minimum($a, $b)",
                                         "maximum($a, $b)",
                                         "($a < $b) * $a",
                                         "($a <= $b) + $b",
                                         "($a > $b) - ($a >= 0)",
                                         "(floor($a) == floor($b)) * $b",
                                         "(sign($a) != sign($b)) + $a",
                                         "where($a > 0, $a * $b, $b)",
                                         "(($a > 0) & ~($b > 0.2) | ($a < $b)) * $a",
                                         "where($b > 0.1, log($b), $a)"};
    if (one_in(random, 12))
        return listed_function(random, 2);
    return one_in(random, 3) ? PICK(random, others) : PICK(random, smooth);
}
