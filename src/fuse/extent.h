/* Extents: lengths, strides, offsets and counts of blocks.
 *
 * One that depends on the number of rows is a formula, which is evaluated at launch. Planning sees
 * only its upper bound, so one plan serves a whole class of row counts. */
#ifndef JF_FUSE_EXTENT_H
#define JF_FUSE_EXTENT_H

#include "ir/sizes.h"
#include "support/integer.h"

typedef enum {
    FORMULA_NUMBER,      /* `left` itself */
    FORMULA_LENGTH,      /* of the Dim `left` */
    FORMULA_SLICE_START, /* of the slice or pad `left` */
    FORMULA_SUM,         /* from here on, of the rules `left` and `right` */
    FORMULA_PRODUCT,
    FORMULA_QUOTIENT, /* rounded down */
    FORMULA_MINIMUM,
    FORMULA_MAXIMUM
} FormulaKind;

typedef struct {
    int64_t kind, left, right;
} FormulaRule;

typedef struct Formula Formula;

/* Equal formulas are one object, so extents compare and hash as bytes. */
typedef struct {
    int64_t bound;          /* the value itself, if there is no formula */
    const Formula *formula; /* NULL if it is fixed */
} Extent;

/* Every formula of one compilation, operands first. It only grows. */
typedef struct {
    Arena *arena;
    LIST(FormulaRule) rules;
    LIST(Extent) extents;
    Table index;
} Formulas;

struct Formula {
    Formulas *table;
    int rule;
    int64_t factor; /* divides its value at any row count */
};

static inline Extent fixed(int64_t value) { return (Extent){value}; }
static inline bool varies(Extent extent) { return extent.formula != NULL; }
static inline bool extent_is(Extent extent, int64_t value) {
    return !varies(extent) && extent.bound == value;
}
static inline bool extents_equal(Extent a, Extent b) {
    return a.bound == b.bound && a.formula == b.formula;
}
static inline bool is_multiple(Extent extent, int64_t of) {
    return (varies(extent) ? extent.formula->factor : extent.bound) % of == 0;
}

/* A FORMULA_LENGTH or a FORMULA_SLICE_START. */
Extent extent_leaf(Formulas *table, FormulaKind kind, int64_t subject, int64_t bound);

/* A number that a kernel takes as an argument, so that its source serves other classes too. */
Extent passed(Formulas *table, Extent extent);

Extent extent_sum(Extent a, Extent b);
Extent extent_product(Extent a, Extent b);
Extent extent_quotient(Extent a, Extent b);
Extent extent_ceil_div(Extent a, Extent b);
Extent extent_round_up(Extent a, int64_t multiple);
Extent extent_minimum(Extent a, Extent b);
Extent extent_maximum(Extent a, Extent b);

/* Fills in the value of each of `count` rules. */
void formulas_evaluate(const FormulaRule *rules, int count, const Graph *g, Lengths lengths,
                       int64_t *values);

static inline int64_t extent_value(Extent extent, const int64_t *values) {
    return varies(extent) ? values[extent.formula->rule] : extent.bound;
}

/* As "N * 64". A long one is cut short. */
const char *extent_text(Arena *arena, const Graph *g, Extent extent);

#endif
