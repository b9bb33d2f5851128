#include "lang/builtins.h"

#include <jetfuse/model.h>

enum { BALANCE_EVERY = 100 };

static jf_value argument(Reader *r, const Call *call, int index) {
    return item_value(r, call->arguments[index]);
}

static bool is_given(const Call *call, int index) {
    return call->arguments[index].kind != ITEM_NONE;
}

static jf_value *values_of(Reader *r, const Item *items, int count) {
    jf_value *values = reader_alloc(r, (size_t)count, sizeof *values);
    for (int i = 0; i < count; i++) {
        charge_expansion(r, items[i].at);
        values[i] = item_value(r, items[i]);
    }
    return values;
}

/* An axis or a list of them; NULL for None. */
static const int *axes_of(Reader *r, const Item *item, int *count) {
    Item list = item_as_list(item);
    *count = list.count;
    if (item->kind == ITEM_NONE)
        return NULL;
    int *axes = reader_alloc(r, (size_t)list.count, sizeof *axes);
    for (int i = 0; i < list.count; i++)
        axes[i] = item_int(r, list.elements[i], "an axis");
    return axes;
}

static Item apply_binary(Reader *r, const Call *call) {
    jf_value first = argument(r, call, 0);
    return item_built(r, call->at, call->callable->binary(r->g, first, argument(r, call, 1)));
}

static Item apply_pointwise(Reader *r, const Call *call) {
    jf_value operands[3];
    for (int i = 0; i < call->callable->required; i++)
        operands[i] = argument(r, call, i);
    return item_built(r, call->at,
                      jf_apply(r->g, call->callable->name, call->callable->required, operands));
}

static Item apply_reduction(Reader *r, const Call *call) {
    jf_reduction reduction = call->callable->reduction;
    if (call->arguments[1].kind == ITEM_VALUE && (reduction == JF_MIN || reduction == JF_MAX))
        reader_fail(r, JF_ERROR_GRAPH, call->arguments[1].at,
                    "the second argument of %s is an axis\nto compare two values, use %simum(a, b)",
                    call->callable->name, call->callable->name);
    jf_value x = argument(r, call, 0);
    int count;
    const int *axes = axes_of(r, &call->arguments[1], &count);
    bool keepdims = item_flag(r, call->arguments[2], "keepdims");
    return item_built(r, call->at, jf_reduce(r->g, reduction, x, count, axes, keepdims));
}

static Item apply_reshape(Reader *r, const Call *call) {
    jf_value x = argument(r, call, 0);
    return item_built(r, call->at, jf_reshape(r->g, x, item_shape(r, call->arguments[1])));
}

static Item apply_broadcast(Reader *r, const Call *call) {
    jf_value x = argument(r, call, 0);
    return item_built(r, call->at, jf_broadcast(r->g, x, item_shape(r, call->arguments[1])));
}

static Item apply_transpose(Reader *r, const Call *call) {
    jf_value x = argument(r, call, 0);
    int count;
    const int *order = axes_of(r, &call->arguments[1], &count);
    return item_built(r, call->at, jf_transpose(r->g, x, count, order));
}

static Item apply_concat(Reader *r, const Call *call) {
    Item parts = call->arguments[0];
    if (parts.kind != ITEM_LIST)
        item_refuse(r, parts, "what concat joins", "a list such as [a, b]");
    const jf_value *values = values_of(r, parts.elements, parts.count);
    int axis = is_given(call, 1) ? item_int(r, call->arguments[1], "an axis") : -1;
    return item_built(r, call->at, jf_concat(r->g, parts.count, values, axis));
}

static Item apply_d(Reader *r, const Call *call) {
    jf_value u = argument(r, call, 0);
    for (int i = 1; i < call->count; i++) {
        u = jf_d(r->g, u, argument(r, call, i));
        reader_check(r, call->arguments[i].at);
    }
    return item_built(r, call->at, u);
}

static Item apply_laplacian(Reader *r, const Call *call) {
    const jf_value *values = values_of(r, call->arguments, call->count);
    return item_built(r, call->at, jf_laplacian(r->g, values[0], call->count - 1, values + 1));
}

static Item apply_periodic(Reader *r, const Call *call) {
    jf_value x = argument(r, call, 0);
    double period = item_number(r, call->arguments[1], "the period");
    int harmonics = is_given(call, 2) ? item_int(r, call->arguments[2], "harmonics") : 1;
    return item_built(r, call->at, jf_periodic(r->g, x, period, harmonics));
}

static Item apply_glorot(Reader *r, const Call *call) {
    return item_built(r, call->at, jf_glorot(r->g));
}

/* The statement that declares the draw knows the rest. */
static Item apply_batch(Reader *r, const Call *call) {
    return (Item){ITEM_BATCH, call->at, .value = argument(r, call, 0)};
}

static Item apply_balanced(Reader *r, const Call *call) {
    int64_t every =
        is_given(call, 0) ? item_integer(r, call->arguments[0], "every") : BALANCE_EVERY;
    return item_built(r, call->at, jf_balanced(r->g, every));
}

// clang-format off
#define BINARY(name, a, b) {#name, apply_binary, PARAMETERS(a, b), 2, .binary = jf_##name}
#define REDUCTION(name, which) \
    {name, apply_reduction, PARAMETERS("x", "axis", "keepdims"), 1, .reduction = (which)}

/* All but the library's pointwise functions, unless their parameters have names of their own. */
static const Callable BUILTINS[] = {
    BINARY(arctan2, "y", "x"),

    REDUCTION("sum", JF_SUM), REDUCTION("mean", JF_MEAN),
    REDUCTION("min", JF_MIN), REDUCTION("max", JF_MAX),

    {"reshape", apply_reshape, PARAMETERS("x", "shape"), 2},
    {"broadcast", apply_broadcast, PARAMETERS("x", "shape"), 2},
    {"transpose", apply_transpose, PARAMETERS("x", "axes"), 1},
    {"concat", apply_concat, PARAMETERS("parts", "axis"), 1},

    {"d", apply_d, PARAMETERS("u", "x"), 2, .variadic = true},
    {"laplacian", apply_laplacian, PARAMETERS("u", "x"), 2, .variadic = true},
    BINARY(grad, "scalar", "x"),

    {"glorot", apply_glorot, (const char *const[]){NULL}, 0},
    BINARY(normal, "mean", "std"), BINARY(uniform, "low", "high"), BINARY(halton, "low", "high"),
    {"batch", apply_batch, PARAMETERS("data"), 1},
    {"balanced", apply_balanced, PARAMETERS("every"), 0},

    {"mlp", define_mlp, PARAMETERS("widths", "activation"), 2},
    {"siren", define_siren, PARAMETERS("widths", "frequency"), 1},
    {"fourier", define_fourier, PARAMETERS("width", "count", "std", "trained"), 2},
    {"periodic", apply_periodic, PARAMETERS("x", "period", "harmonics"), 2},
};
// clang-format on

const char *builtin_name(int index) {
    if (index < LENGTH_OF(BUILTINS))
        return BUILTINS[index].name;
    const jf_pointwise_info *info = jf_pointwise_at(index - LENGTH_OF(BUILTINS));
    return !info ? NULL : info->is_operator ? "" : info->name;
}

const Callable *builtin_at(Reader *r, int index) {
    static const char *const parameters[][4] = {{"x"}, {"a", "b"}, {"condition", "a", "b"}};
    if (index < LENGTH_OF(BUILTINS))
        return &BUILTINS[index];
    if (!r->pointwise_functions) {
        int count = 0;
        while (jf_pointwise_at(count))
            count++;
        r->pointwise_functions = reader_alloc_kept(r, (size_t)count * sizeof(Callable));
    }
    index -= LENGTH_OF(BUILTINS);
    const jf_pointwise_info *info = jf_pointwise_at(index);
    r->pointwise_functions[index] = (Callable){
        info->name, apply_pointwise, parameters[info->operand_count - 1], info->operand_count};
    return &r->pointwise_functions[index];
}
