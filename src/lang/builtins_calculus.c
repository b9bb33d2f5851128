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

// clang-format off
const Callable CALCULUS_BUILTINS[] = {
    {"d", PARAMETERS("u", "x", "*more"), apply_d,
     "The derivative of each row of u by the same row of one column, and then by more."},
    {"laplacian", PARAMETERS("u", "x", "*more"), apply_laplacian,
     "The sum of the second derivatives of u by all the columns given."},
    {"grad", PARAMETERS("scalar", "x"), apply_builder,
     "The gradient of a scalar by an array.", .binary = jf_grad},
    {0},
};
// clang-format on
