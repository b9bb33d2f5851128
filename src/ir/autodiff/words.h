/* A word is a product of derivative operators, such as d/dx d/dx or d/dt times a Laplacian.
 * Operators commute, so words are kept sorted, directions first, and equal words are one index. */
#ifndef JF_IR_WORDS_H
#define JF_IR_WORDS_H

#include "ir/graph.h"

/* Along one element of each row of a variable, which may be any node. */
Word word_direction(Graph *g, Ref variable, int column);

/* Over the operators of `directions`. */
Word word_over(Graph *g, WordKind kind, Word directions);

/* Operators by a computed value commute only with others by that value, and those that go by a
 * stack with none. No word mixes operators that do not commute. */
bool words_commute(const Graph *g, Word a, Word b);

/* The computed value that a word differentiates by; NO_REF if it is by inputs and draws. */
Ref computed_variable(const Graph *g, Word word);
const char *variable_name(const Graph *g, Ref variable); /* for messages and labels */

Word word_product(Graph *g, Word a, Word b);
Word word_first(Graph *g, Word word);
int word_order(const Graph *g, Word word);
const char *word_text(Graph *g, Word word); /* as "x_x" or "p0_lap" */

/* Of a word that is not empty. */
static inline WordRule word_at(const Graph *g, Word word) { return g->words.items[word - 1]; }

static inline bool word_is(const Graph *g, Word word, WordKind kind) {
    return word != EMPTY_WORD && word_at(g, word).kind == kind;
}

static inline bool is_laplacian(WordRule rule) {
    return rule.kind == WORD_LAPLACIAN || rule.kind == WORD_STACKED_LAPLACIAN;
}

/* One term of the derivative of a product a * b: count * (left a) * (right b). If both words
 * are stacks, it is summed over their directions. */
typedef struct {
    int count;
    Word left, right;
} Split;

typedef LIST(Split) Splits;

/* Leibniz's rule: the terms of word(a * b), in scratch memory. */
Splits product_rule(Graph *g, Word word);

/* The terms of word(f(z)), in which a is the slope of f, and b is z. */
Splits chain_rule(Graph *g, Word word);

#endif
