/* Built-ins that differentiate. */
#include "lang/builtins.h"

static Item apply_d(Reader *r, const Call *call) {
    jf_value u = argument_value(r, call, 0);
    for (int i = 1; i < call->count; i++) {
        u = jf_d(r->g, u, argument_value(r, call, i));
        reader_check(r, call->arguments[i].at);
    }
    return item_built(r, call->at, u);
}

static Item apply_laplacian(Reader *r, const Call *call) {
    const jf_value *values = item_values(r, call->arguments, call->count);
    return item_built(r, call->at, jf_laplacian(r->g, values[0], call->count - 1, values + 1));
}

/* A list of columns, as in gradient(u, [x, t]), is joined side by side rather than stacked. */
static jf_value as_columns(Reader *r, Item item) {
    if (item.kind != ITEM_LIST || item.value.node)
        return item_value(r, item);
    return jf_concat(r->g, item.count, item_values(r, item.elements, item.count), -1);
}

static Item apply_vector_calculus(Reader *r, const Call *call) {
    jf_value field = as_columns(r, call->arguments[0]), points = as_columns(r, call->arguments[1]);
    return item_built(r, call->at, call->callable->binary(r->g, field, points));
}

// clang-format off
#define BY_COLUMNS(name, field, doc) \
    {#name, PARAMETERS(field, "p"), apply_vector_calculus, doc, .binary = jf_##name}

const Callable CALCULUS_BUILTINS[] = {
    {"d", PARAMETERS("u", "x", "*more"), apply_d,
     "The derivative of each row of u by the same row of one column, and then by more."},
    {"laplacian", PARAMETERS("u", "x", "*more"), apply_laplacian,
     "The sum of the second derivatives of u by all the columns given."},
    {"grad", PARAMETERS("scalar", "x"), apply_builder,
     "The gradient of a scalar by an array.", .binary = jf_grad},
    BY_COLUMNS(gradient, "u", "The derivatives of each row of u by the D columns of p: [N, D]."),
    BY_COLUMNS(jacobian, "w", "The derivatives of the C columns of w by those of p: [N, C, D]."),
    BY_COLUMNS(hessian, "u", "The second derivatives of u by the columns of p: [N, D, D]."),
    BY_COLUMNS(divergence, "w", "The sum of the derivatives of each column of w by that of p."),
    BY_COLUMNS(curl, "w", "The curl of a field: [N, 3], or [N, 1] in a plane."),
    {0},
};
// clang-format on
