#include "fuse/extent.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_PRINTED = 4 };

static Extent intern(Formulas *table, FormulaRule rule, int64_t bound, int64_t factor) {
    int index = table_get(&table->index, &rule, sizeof rule);
    if (index == TABLE_MISSING) {
        Formula *formula = ARENA_NEW(table->arena, Formula, 1);
        index = PUSH(table->arena, table->rules, rule);
        *formula = (Formula){table, index, factor};
        PUSH(table->arena, table->extents, (Extent){bound, formula});
        table_set(table->arena, &table->index, &rule, sizeof rule, index);
    }
    return table->extents.items[index];
}

Extent extent_leaf(Formulas *table, FormulaKind kind, int64_t subject, int64_t bound) {
    return intern(table, (FormulaRule){kind, subject}, bound, 1);
}

Extent passed(Formulas *table, Extent extent) {
    return varies(extent) ? extent
                          : intern(table, (FormulaRule){FORMULA_NUMBER, extent.bound}, extent.bound,
                                   llabs(extent.bound));
}

static int64_t apply(int64_t kind, int64_t a, int64_t b) {
    switch (kind) {
    case FORMULA_SUM:
        return b > 0 && a > INT64_MAX - b ? INT64_MAX : a + b;
    case FORMULA_PRODUCT:
        return saturating_mul(a, b);
    case FORMULA_QUOTIENT:
        return a / max64(b, 1);
    default:
        return kind == FORMULA_MINIMUM ? min64(a, b) : max64(a, b);
    }
}

static int64_t common_factor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static Extent combine(FormulaKind kind, Extent a, Extent b) {
    if (!varies(a) && !varies(b))
        return fixed(apply(kind, a.bound, b.bound));
    Formulas *table = (varies(a) ? a : b).formula->table;
    const Formula *left = passed(table, a).formula, *right = passed(table, b).formula;
    bool by_anything = kind == FORMULA_QUOTIENT && varies(b);
    int64_t factor = kind == FORMULA_PRODUCT    ? saturating_mul(left->factor, right->factor)
                     : kind != FORMULA_QUOTIENT ? common_factor(left->factor, right->factor)
                                                : 1;
    return intern(table, (FormulaRule){kind, left->rule, right->rule},
                  by_anything ? a.bound : apply(kind, a.bound, b.bound), factor);
}

Extent extent_sum(Extent a, Extent b) {
    return extent_is(a, 0) ? b : extent_is(b, 0) ? a : combine(FORMULA_SUM, a, b);
}

/* Splits an extent into a number, which it returns, times a rest that is 1 or a formula. */
static int64_t take_scale(Extent *extent) {
    int64_t scale = extent->bound;
    if (!varies(*extent)) {
        *extent = fixed(1);
        return scale;
    }
    const Formulas *table = extent->formula->table;
    FormulaRule rule = table->rules.items[extent->formula->rule];
    if (rule.kind != FORMULA_PRODUCT || table->rules.items[rule.right].kind != FORMULA_NUMBER)
        return 1;
    *extent = table->extents.items[rule.left];
    return table->rules.items[rule.right].left;
}

/* The number goes last and the formulas in order, so that equal strides come out equal. */
Extent extent_product(Extent a, Extent b) {
    int64_t scale = take_scale(&a);
    scale = saturating_mul(scale, take_scale(&b));
    Extent rest = !varies(a)                          ? b
                  : !varies(b)                        ? a
                  : a.formula->rule < b.formula->rule ? combine(FORMULA_PRODUCT, a, b)
                                                      : combine(FORMULA_PRODUCT, b, a);
    return scale == 0 ? fixed(0) : scale == 1 ? rest : combine(FORMULA_PRODUCT, rest, fixed(scale));
}

Extent extent_quotient(Extent a, Extent b) {
    Extent rest = a;
    int64_t scale = take_scale(&rest);
    bool exact = !varies(b) && b.bound > 0 && scale % b.bound == 0;
    return exact ? extent_product(rest, fixed(scale / b.bound)) : combine(FORMULA_QUOTIENT, a, b);
}

Extent extent_ceil_div(Extent a, Extent b) {
    bool exact = !varies(b) && b.bound > 0 && is_multiple(a, b.bound);
    return extent_quotient(exact ? a : extent_sum(a, extent_sum(b, fixed(-1))), b);
}

Extent extent_round_up(Extent a, int64_t multiple) {
    return extent_product(extent_ceil_div(a, fixed(multiple)), fixed(multiple));
}

Extent extent_minimum(Extent a, Extent b) {
    return !varies(b) && a.bound <= b.bound ? a : combine(FORMULA_MINIMUM, a, b);
}

Extent extent_maximum(Extent a, Extent b) { return combine(FORMULA_MAXIMUM, a, b); }

void formulas_evaluate(const FormulaRule *rules, int count, const Graph *g, Lengths lengths,
                       int64_t *values) {
    for (int i = 0; i < count; i++) {
        FormulaRule rule = rules[i];
        values[i] = rule.kind == FORMULA_NUMBER   ? rule.left
                    : rule.kind == FORMULA_LENGTH ? lengths[rule.left]
                    : rule.kind == FORMULA_SLICE_START
                        ? node_range(g, (Ref)rule.left, lengths).first
                        : apply(rule.kind, values[rule.left], values[rule.right]);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_PRINTED bounds the depth
static const char *rule_text(Arena *arena, const Graph *g, const FormulaRule *rules, int64_t index,
                             int depth) {
    FormulaRule rule = rules[index];
    if (rule.kind == FORMULA_NUMBER)
        return arena_printf(arena, "%" PRId64, rule.left);
    if (rule.kind == FORMULA_SLICE_START)
        return arena_printf(arena, "start(%s)", node_label(arena, g, (Ref)rule.left));
    if (rule.kind == FORMULA_LENGTH) {
        ShapeText text = shape_text(g, (Shape){1, {(Dim)rule.left}}, NULL);
        return arena_printf(arena, "%.*s", (int)strlen(text.chars) - 2, text.chars + 1);
    }
    if (depth == DEEPEST_PRINTED)
        return "...";
    const char *left = rule_text(arena, g, rules, rule.left, depth + 1);
    const char *right = rule_text(arena, g, rules, rule.right, depth + 1);
    if (rule.kind >= FORMULA_MINIMUM)
        return arena_printf(arena, "%s(%s, %s)", rule.kind == FORMULA_MINIMUM ? "min" : "max", left,
                            right);
    return arena_printf(arena, depth ? "(%s %c %s)" : "%s %c %s", left,
                        "+*/"[rule.kind - FORMULA_SUM], right);
}

const char *extent_text(Arena *arena, const Graph *g, Extent extent) {
    return varies(extent)
               ? rule_text(arena, g, extent.formula->table->rules.items, extent.formula->rule, 0)
               : arena_printf(arena, "%" PRId64, extent.bound);
}
