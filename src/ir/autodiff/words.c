#include "ir/autodiff/words.h"

static Word word_of(Graph *g, WordRule rule) { return INTERN(g, words, word_index, rule) + 1; }

Word word_direction(Graph *g, Ref variable, int column) {
    return word_of(g, (WordRule){.variable = variable, .column = column});
}

Word word_over(Graph *g, WordKind kind, Word directions) {
    return word_of(g, (WordRule){kind, .directions = directions});
}

Word word_first(Graph *g, Word word) {
    WordRule rule = word_at(g, word);
    rule.rest = EMPTY_WORD;
    return word_of(g, rule);
}

Ref computed_variable(const Graph *g, Word word) {
    WordRule rule = word_at(g, word);
    Ref variable = rule.directions ? word_at(g, rule.directions).variable : rule.variable;
    return variable_of(g, variable) ? NO_REF : variable;
}

bool words_commute(const Graph *g, Word a, Word b) {
    return word_at(g, a).kind <= WORD_LAPLACIAN && word_at(g, b).kind <= WORD_LAPLACIAN &&
           computed_variable(g, a) == computed_variable(g, b);
}

const char *variable_name(const Graph *g, Ref variable) {
    return g->notes.items[variable].name ? g->notes.items[variable].name : "variable";
}

static bool comes_before(WordRule a, WordRule b) {
    return a.directions != b.directions ? a.directions < b.directions
           : a.variable != b.variable   ? a.variable < b.variable
                                        : a.column < b.column;
}

// NOLINTNEXTLINE(misc-no-recursion): the limits on orders and on directions bound the depth
Word word_product(Graph *g, Word a, Word b) {
    if (a == EMPTY_WORD || b == EMPTY_WORD)
        return a == EMPTY_WORD ? b : a;
    bool swaps = comes_before(word_at(g, b), word_at(g, a));
    WordRule first = word_at(g, swaps ? b : a);
    first.rest = word_product(g, first.rest, swaps ? a : b);
    return word_of(g, first);
}

int word_order(const Graph *g, Word word) {
    int order = 0;
    for (; word; word = word_at(g, word).rest)
        order += is_laplacian(word_at(g, word)) ? 2 : 1;
    return order;
}

const char *word_text(Graph *g, Word word) {
    static const char *const names[] = {[WORD_LAPLACIAN] = "lap",
                                        [WORD_DIAGONAL] = "diagonal",
                                        [WORD_STACK] = "slopes",
                                        [WORD_STACKED_LAPLACIAN] = "lap"};
    const char *text = "";
    for (; word; word = word_at(g, word).rest) {
        WordRule rule = word_at(g, word);
        text = arena_printf(&g->scratch, "%s%s%s", text, *text ? "_" : "",
                            rule.directions ? names[rule.kind] : variable_name(g, rule.variable));
        if (!rule.directions && shape_of(g, rule.variable).dims[1] != DIM_ONE)
            text = arena_printf(&g->scratch, "%s%d", text, rule.column);
    }
    return text;
}

/* Adds `count` times a term whose factors have been differentiated further. */
static void collect(Graph *g, Splits *terms, Table *index, Split term, Split further) {
    Word key[2] = {word_product(g, term.left, further.left),
                   word_product(g, term.right, further.right)};
    if (table_get(index, key, sizeof key) == TABLE_MISSING)
        table_set(&g->scratch, index, key, sizeof key,
                  PUSH(&g->scratch, *terms, (Split){0, key[0], key[1]}));
    terms->items[table_get(index, key, sizeof key)].count += term.count * further.count;
}

/* The first derivatives that a Laplacian, as the first operator of a word, applies to both factors
 * of a product. */
static Splits cross_terms(Graph *g, Word word, int count) {
    WordRule rule = word_at(g, word);
    Splits terms = {0};
    Word over = rule.kind == WORD_STACKED_LAPLACIAN ? word_over(g, WORD_STACK, rule.directions)
                : rule.kind == WORD_LAPLACIAN       ? rule.directions
                                                    : EMPTY_WORD;
    for (; over; over = word_at(g, over).rest)
        PUSH(&g->scratch, terms, (Split){count, word_first(g, over), word_first(g, over)});
    return terms;
}

static Splits differentiate_terms(Graph *g, Word word, Splits terms) {
    for (; word; word = word_at(g, word).rest) {
        Word single = word_first(g, word);
        Splits next = {0}, crossing = cross_terms(g, word, 2);
        Table index = {0};
        FOR_EACH (term, terms) {
            collect(g, &next, &index, *term, (Split){1, EMPTY_WORD, single});
            FOR_EACH (cross, crossing)
                collect(g, &next, &index, *term, *cross);
            collect(g, &next, &index, *term, (Split){1, single, EMPTY_WORD});
        }
        terms = next;
    }
    return terms;
}

Splits product_rule(Graph *g, Word word) {
    Splits terms = {0};
    PUSH(&g->scratch, terms, (Split){1, EMPTY_WORD, EMPTY_WORD});
    return differentiate_terms(g, word, terms);
}

Splits chain_rule(Graph *g, Word word) {
    Splits terms = {0};
    PUSH(&g->scratch, terms, (Split){1, EMPTY_WORD, word_first(g, word)});
    Splits crossing = cross_terms(g, word, 1);
    FOR_EACH (cross, crossing)
        PUSH(&g->scratch, terms, *cross);
    return differentiate_terms(g, word_at(g, word).rest, terms);
}
