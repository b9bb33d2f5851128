#include "ir/shape.h"

#include "support/integer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static Dim dim_make(Graph *g, DimKind kind, int64_t value, Dim left, Dim right) {
    DimRule rule = {kind, value, left, right};
    return INTERN(g, dims, dim_index, rule);
}

Dim dim_literal(Graph *g, int64_t length) { return dim_make(g, DIM_LITERAL, length, 0, 0); }

int64_t dim_length(const Graph *g, Dim dim) {
    return g->dims.items[dim].kind == DIM_LITERAL ? g->dims.items[dim].value : -1;
}

bool dims_may_match(const Graph *g, Dim a, Dim b) {
    return a == b || dim_length(g, a) < 0 || dim_length(g, b) < 0;
}

Dim dim_sum(Graph *g, Dim a, Dim b) {
    if (dim_length(g, a) >= 0 && dim_length(g, b) >= 0)
        return dim_literal(g, dim_length(g, a) + dim_length(g, b));
    return dim_make(g, DIM_SUM, 0, min_int(a, b), max_int(a, b));
}

Dim dim_difference(Graph *g, Dim a, Dim b) {
    if (dim_length(g, a) >= 0 && dim_length(g, b) >= 0)
        return dim_literal(g, max64(0, dim_length(g, a) - dim_length(g, b)));
    return dim_make(g, DIM_DIFFERENCE, 0, a, b);
}

Dim dim_lone(Graph *g) { return dim_make(g, DIM_SUM, 0, DIM_ONE, dim_literal(g, 0)); }

Dim dim_sliced(Graph *g, Dim length, int slice) {
    if (g->slices.items[slice].single)
        return DIM_ONE;
    if (dim_length(g, length) >= 0)
        return dim_literal(g, slice_range(g->slices.items[slice], dim_length(g, length)).count);
    return dim_make(g, DIM_SLICE, slice, length, 0);
}

/* A product of sizes in one form, so that N * 2 * M and M * N * 2 are the same Dim. */
enum { MAX_FACTORS = 4 * JF_MAX_RANK };
typedef struct {
    int64_t coefficient;
    int count;
    Dim factors[MAX_FACTORS]; /* ascending */
} Monomial;

/* False if there is no room for its factors. */
static bool multiply(const Graph *g, Monomial *product, Dim dim) {
    for (bool more = true; more;) {
        DimRule rule = g->dims.items[dim];
        more = rule.kind == DIM_PRODUCT;
        Dim factor = more ? rule.right : dim;
        dim = rule.left;
        if (dim_length(g, factor) >= 0) {
            product->coefficient = saturating_mul(product->coefficient, dim_length(g, factor));
            continue;
        }
        if (product->count == MAX_FACTORS)
            return false;
        int at = product->count++;
        for (; at > 0 && product->factors[at - 1] > factor; at--)
            product->factors[at] = product->factors[at - 1];
        product->factors[at] = factor;
    }
    return true;
}

static Dim monomial_dim(Graph *g, const Monomial *product) {
    if (product->count == 0 || product->coefficient == 0)
        return dim_literal(g, product->coefficient);
    Dim dim = product->factors[0];
    for (int i = 1; i < product->count; i++)
        dim = dim_make(g, DIM_PRODUCT, 0, dim, product->factors[i]);
    if (product->coefficient != 1)
        dim = dim_make(g, DIM_PRODUCT, 0, dim, dim_literal(g, product->coefficient));
    return dim;
}

Dim dim_product(Graph *g, Dim a, Dim b) { return shape_span(g, shape_matrix(a, b), 0, 2); }

Dim shape_span(Graph *g, Shape shape, int first, int end) {
    Monomial product = {.coefficient = 1};
    for (int axis = first; axis < end; axis++)
        if (!multiply(g, &product, shape.dims[axis]))
            graph_fail(g, JF_ERROR_LIMIT, "a size is a product of more than %d names", MAX_FACTORS);
    return monomial_dim(g, &product);
}

bool same_count(const Graph *g, Shape a, unsigned a_axes, Shape b, unsigned b_axes) {
    Monomial left = {.coefficient = 1}, right = left;
    for (int axis = 0; axis < JF_MAX_RANK; axis++)
        if ((a_axes >> axis & 1 && !multiply(g, &left, a.dims[axis])) ||
            (b_axes >> axis & 1 && !multiply(g, &right, b.dims[axis])))
            return false;
    return left.coefficient == right.coefficient && left.count == right.count &&
           memcmp(left.factors, right.factors, sizeof left.factors) == 0;
}

/* Cancels what it can; returns what is left of the divisor. */
static Dim cancel(Graph *g, Dim *dividend, Dim divisor) {
    Monomial above = {.coefficient = 1}, below = {.coefficient = 1}, rest = {0};
    multiply(g, &above, *dividend);
    multiply(g, &below, divisor);
    bool divides = below.coefficient && above.coefficient % below.coefficient == 0;
    above.coefficient /= divides ? below.coefficient : 1;
    rest.coefficient = divides ? 1 : below.coefficient;
    for (int i = 0; i < below.count; i++) {
        int at = 0;
        while (at < above.count && above.factors[at] != below.factors[i])
            at++;
        if (at == above.count)
            rest.factors[rest.count++] = below.factors[i];
        else
            memmove(&above.factors[at], &above.factors[at + 1],
                    (size_t)(--above.count - at) * sizeof(Dim));
    }
    *dividend = monomial_dim(g, &above);
    return monomial_dim(g, &rest);
}

Dim dim_quotient(Graph *g, Dim a, Dim b) {
    if (dim_length(g, a) >= 0 && dim_length(g, b) > 0)
        return dim_literal(g, dim_length(g, a) / dim_length(g, b));
    b = cancel(g, &a, b);
    return b == DIM_ONE ? a : dim_make(g, DIM_QUOTIENT, 0, a, b);
}

bool dim_has_factor(Graph *g, Dim multiple, Dim factor) {
    return multiple == factor || cancel(g, &multiple, factor) == DIM_ONE;
}

bool shapes_equal(Shape a, Shape b) { return memcmp(&a, &b, sizeof a) == 0; }

Shape shape_matrix(Dim rows, Dim columns) { return (Shape){2, {rows, columns}}; }

Shape shape_without(Shape shape, int axis) {
    for (int i = axis; i < shape.rank; i++)
        shape.dims[i] = i + 1 < shape.rank ? shape.dims[i + 1] : DIM_ONE;
    shape.rank--;
    return shape;
}

Shape shape_with(Graph *g, Shape shape, int axis, Dim dim) {
    if (shape.rank == JF_MAX_RANK)
        graph_fail(g, JF_ERROR_LIMIT, "a shape has more than %d axes", JF_MAX_RANK);
    for (int i = shape.rank++; i > axis; i--)
        shape.dims[i] = shape.dims[i - 1];
    shape.dims[axis] = dim;
    return shape;
}

static int occurrences(Shape shape, Dim dim) {
    int count = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        count += shape.dims[axis] == dim;
    return count;
}

Shape shape_broadcast(Graph *g, const char *what, Shape a, Shape b) {
    Shape result = {.rank = max_int(a.rank, b.rank)};
    for (int back = 1; back <= result.rank; back++) {
        Dim x = back <= a.rank ? a.dims[a.rank - back] : DIM_ONE;
        Dim y = back <= b.rank ? b.dims[b.rank - back] : DIM_ONE;
        if (x != DIM_ONE && y != DIM_ONE && !dims_may_match(g, x, y))
            graph_fail(g, JF_ERROR_SHAPE, "%s: %s and %s do not broadcast", what,
                       shape_text(g, a, NULL).chars, shape_text(g, b, NULL).chars);
        bool prefer_y = y != DIM_ONE && (dim_length(g, y) >= 0 || (dim_length(g, x) < 0 && y < x));
        result.dims[result.rank - back] = x == DIM_ONE || prefer_y ? y : x;
    }
    return result;
}

Shape shape_broadcast_strictly(Graph *g, const char *what, Shape a, Shape b) {
    Shape result = shape_broadcast(g, what, a, b);
    /* A column that meets a vector, or a stack of them, is a slip far more often than a table. */
    Shape lower = a.rank < b.rank ? a : b;
    bool is_meant = a.rank == b.rank || (lower.rank > 1 && lower.dims[lower.rank - 1] != DIM_ONE);
    for (int axis = 0; !is_meant && axis < result.rank; axis++) {
        Dim dim = result.dims[axis];
        if (dim_length(g, dim) < 0 &&
            occurrences(result, dim) > max_int(occurrences(a, dim), occurrences(b, dim)))
            graph_fail(g, JF_ERROR_SHAPE,
                       "%s: %s and %s would broadcast to %s, with one size on two axes; "
                       "reshape one of them to match the other or, for all pairs, give both the "
                       "same rank, as in x[:, None] - x[None, :]",
                       what, shape_text(g, a, NULL).chars, shape_text(g, b, NULL).chars,
                       shape_text(g, result, NULL).chars);
    }
    return result;
}

Dim dim_named(Graph *g, const char *what, const char *start, size_t length) {
    int index = table_get(&g->size_index, start, length);
    if (index == TABLE_MISSING) {
        const char *name = arena_printf(&g->arena, "%.*s", (int)length, start);
        graph_check_name(g, what, name);
        index = PUSH(&g->arena, g->size_names, name);
        table_set(&g->arena, &g->size_index, start, length, index);
    }
    return dim_make(g, DIM_NAMED, index, 0, 0);
}

const char *dim_spelling(Graph *g, Dim dim) {
    DimRule rule = g->dims.items[dim];
    return rule.kind == DIM_NAMED     ? g->size_names.items[rule.value]
           : rule.kind == DIM_LITERAL ? arena_printf(&g->arena, "%" PRId64, rule.value)
                                      : arena_printf(&g->arena, "@%d", dim);
}

int shape_axis(Graph *g, const char *what, Shape shape, int axis) {
    if (axis < -shape.rank || axis >= shape.rank)
        graph_fail(g, JF_ERROR_SHAPE, "%s: %s has no axis %d", what,
                   shape_text(g, shape, NULL).chars, axis);
    return axis < 0 ? axis + shape.rank : axis;
}

void shape_fail_fit(Graph *g, const char *what, Shape from, Shape to) {
    graph_fail(g, JF_ERROR_SHAPE, "%s: %s does not fit %s", what, shape_text(g, from, NULL).chars,
               shape_text(g, to, NULL).chars);
}

void shape_check_limit(Graph *g, const char *what, Shape shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count = saturating_mul(count, max64(1, dim_length(g, shape.dims[axis])));
    if (count > JF_MAX_ELEMENTS)
        graph_fail(g, JF_ERROR_LIMIT, "%s: %s has more than %" PRId64 " elements", what,
                   shape_text(g, shape, NULL).chars, JF_MAX_ELEMENTS);
}

static int64_t clamp_bound(int64_t bound, int64_t length, int64_t lowest) {
    return min64(max64(bound < 0 ? bound + length : bound, lowest), length + lowest);
}

Range slice_range(Slice slice, int64_t length) {
    bool forward = slice.step > 0;
    int64_t lowest = forward ? 0 : -1, highest = length + lowest;
    int64_t first = slice.start != JF_OPEN ? clamp_bound(slice.start, length, lowest)
                    : forward              ? lowest
                                           : highest;
    int64_t stop = slice.stop != JF_OPEN ? clamp_bound(slice.stop, length, lowest)
                   : forward             ? highest
                                         : lowest;
    int64_t distance = max64(0, forward ? stop - first : first - stop);
    int64_t count = ceil_div(distance, forward ? slice.step : -slice.step);
    return (Range){count ? first : 0, slice.step, slice.single && count != 1 ? -1 : count};
}

const char *dim_operator(DimRule rule) {
    static const char *const marks[] = {[DIM_SUM] = " + ",
                                        [DIM_DIFFERENCE] = " - ",
                                        [DIM_PRODUCT] = " * ",
                                        [DIM_QUOTIENT] = " // "};
    return marks[rule.kind];
}

static void append(ShapeText *text, const char *chars) {
    size_t used = strlen(text->chars);
    snprintf(text->chars + used, sizeof text->chars - used, "%s", chars);
}

static void append_integer(ShapeText *text, int64_t integer) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, integer);
    append(text, integer == JF_OPEN ? "" : digits);
}

// NOLINTNEXTLINE(misc-no-recursion): cut off at a fixed depth
static void append_dim(ShapeText *text, const Graph *g, Dim dim, int depth) {
    DimRule rule = g->dims.items[dim];
    if (rule.kind == DIM_LITERAL) {
        append_integer(text, rule.value);
    } else if (rule.kind == DIM_NAMED) {
        append(text, g->size_names.items[rule.value]);
    } else if (depth > 3) {
        append(text, "...");
    } else if (rule.kind == DIM_SLICE) {
        Slice slice = g->slices.items[rule.value];
        append_dim(text, g, rule.left, depth + 1);
        append(text, "[");
        append_integer(text, slice.start);
        append(text, ":");
        append_integer(text, slice.stop);
        append(text, slice.step == 1 ? "" : ":");
        append_integer(text, slice.step == 1 ? JF_OPEN : slice.step);
        append(text, "]");
    } else {
        append(text, depth ? "(" : "");
        append_dim(text, g, rule.left, depth + 1);
        append(text, dim_operator(rule));
        append_dim(text, g, rule.right, depth + 1);
        append(text, depth ? ")" : "");
    }
}

ShapeText shape_text(const Graph *g, Shape shape, const int64_t *lengths) {
    ShapeText text = {"["};
    for (int axis = 0; axis < shape.rank; axis++) {
        Dim dim = shape.dims[axis];
        append(&text, axis ? ", " : "");
        append_dim(&text, g, dim, 0);
        if (lengths && dim_length(g, dim) < 0 && lengths[dim] >= 0) {
            append(&text, "=");
            append_integer(&text, lengths[dim]);
        }
    }
    append(&text, "]");
    return text;
}
