/* Built-ins that compute on arrays: reductions and layout. */
#include "lang/builtins.h"

#include <jetfuse/arrays.h>

#include <math.h>
#include <stdlib.h>

static jf_value reduce_terms(Reader *r, jf_reduction reduction, Item terms) {
    static const Binary combiners[] = {
        [JF_SUM] = jf_add, [JF_MEAN] = jf_add, [JF_MIN] = jf_minimum, [JF_MAX] = jf_maximum};
    jf_value total = combine_terms(r, combiners[reduction], terms);
    return reduction == JF_MEAN ? jf_div(r->g, total, jf_const(r->g, terms.count)) : total;
}

static Item apply_reduction(Reader *r, const Call *call) {
    jf_reduction reduction = call->callable->reduction;
    if (is_term_by_term(call))
        return item_built(r, call->at, reduce_terms(r, reduction, call->arguments[0]));
    if (call->arguments[1].kind == ITEM_VALUE && (reduction == JF_MIN || reduction == JF_MAX))
        reader_fail(r, JF_ERROR_GRAPH, call->arguments[1].at,
                    "the second argument of %s is an axis\nto compare two values, use %simum(a, b)",
                    call->callable->name, call->callable->name);
    jf_value x = argument_value(r, call, 0);
    int count;
    const int *axes = item_axes(r, &call->arguments[1], &count);
    bool keepdims = item_flag(r, call->arguments[2], "keepdims");
    return item_built(r, call->at, jf_reduce(r->g, reduction, x, count, axes, keepdims));
}

static Item apply_round(Reader *r, const Call *call) {
    jf_value x = argument_value(r, call, 0);
    int decimals = item_int(r, call->arguments[1], "decimals");
    if (jf_is_int(r->g, x) && decimals >= 0)
        return call->arguments[0];
    jf_value unit = jf_const(r->g, pow(10, abs(decimals)));
    x = jf_round(r->g, (decimals < 0 ? jf_div : jf_mul)(r->g, x, unit));
    return item_built(r, call->at, (decimals < 0 ? jf_mul : jf_div)(r->g, x, unit));
}

static Item apply_reshape(Reader *r, const Call *call) {
    jf_value x = argument_value(r, call, 0);
    return item_built(r, call->at, jf_reshape(r->g, x, item_shape(r, call->arguments[1])));
}

static Item apply_broadcast(Reader *r, const Call *call) {
    jf_value x = argument_value(r, call, 0);
    return item_built(r, call->at, jf_broadcast(r->g, x, item_shape(r, call->arguments[1])));
}

static Item apply_transpose(Reader *r, const Call *call) {
    jf_value x = argument_value(r, call, 0);
    int count;
    const int *order = item_axes(r, &call->arguments[1], &count);
    return item_built(r, call->at, jf_transpose(r->g, x, count, order));
}

static Item apply_concat(Reader *r, const Call *call) {
    Item parts = call->arguments[0];
    if (parts.kind != ITEM_LIST)
        item_refuse(r, parts, "what concat joins", "a list such as [a, b]");
    const jf_value *values = item_values(r, parts.elements, parts.count);
    int axis = item_int(r, call->arguments[1], "an axis");
    return item_built(r, call->at, jf_concat(r->g, parts.count, values, axis));
}

// clang-format off
#define REDUCTION(name, which, doc) \
    {name, PARAMETERS("x", "axis=None", "keepdims=False"), apply_reduction, doc, .reduction = (which)}

const Callable ARRAY_BUILTINS[] = {
    {"arctan2", PARAMETERS("y", "x"), apply_builder,
     "The angle of the point (x, y).", .binary = jf_arctan2},
    {"round", PARAMETERS("x", "decimals=0"), apply_round,
     "The nearest number with so many decimals; a half goes to the even one."},

    REDUCTION("sum", JF_SUM, "The sum along axes."),
    REDUCTION("mean", JF_MEAN, "The mean along axes."),
    REDUCTION("min", JF_MIN, "The least element along axes."),
    REDUCTION("max", JF_MAX, "The greatest element along axes."),

    {"reshape", PARAMETERS("x", "shape"), apply_reshape,
     "The same elements in another shape, of which one size may be -1."},
    {"broadcast", PARAMETERS("x", "shape"), apply_broadcast, "x repeated to fill a shape."},
    {"transpose", PARAMETERS("x", "axes=None"), apply_transpose,
     "x with its axes in another order, or reversed."},
    {"concat", PARAMETERS("parts", "axis=-1"), apply_concat, "Arrays joined along an axis."},
    {0},
};
// clang-format on
