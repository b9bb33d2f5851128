/* Built-ins of integers and indices, and those that run along an axis. */
#include "lang/builtins.h"

#include <jetfuse/arrays.h>

/* An array and one of its axes. As in NumPy, an axis of None means that of the flattened array. */
typedef struct {
    jf_value x;
    int axis;
} Along;

static Along along(Reader *r, const Call *call, int axis) {
    jf_value x = argument_value(r, call, 0);
    Item given = call->arguments[axis];
    return given.kind == ITEM_NONE ? (Along){jf_reshape(r->g, x, "-1"), 0}
                                   : (Along){x, item_int(r, given, "an axis")};
}

static Item apply_int(Reader *r, const Call *call) {
    Item result = item_built(r, call->at, jf_int(r->g, item_as_integer(r, call->arguments[0])));
    if (result.kind == ITEM_NUMBER) /* which can be a size, and still stands for an integer */
        result.value = jf_const_int(r->g, (int64_t)result.number);
    return result;
}

static Item apply_take(Reader *r, const Call *call) {
    Along a = along(r, call, 2);
    return item_built(r, call->at, jf_take(r->g, a.x, argument_value(r, call, 1), a.axis));
}

static Item apply_pick(Reader *r, const Call *call) {
    jf_value x = argument_value(r, call, 0);
    Item list = call->arguments[1];
    if (list.kind != ITEM_LIST)
        item_refuse(r, list, "the indices", "a list such as [i, j]");
    const jf_value *indices = item_values(r, list.elements, list.count);
    int axis = item_int(r, call->arguments[2], "an axis");
    return item_built(r, call->at, jf_pick(r->g, x, list.count, indices, axis));
}

static Item apply_segment_sum(Reader *r, const Call *call) {
    const jf_value *x = item_values(r, call->arguments, 2);
    return item_built(r, call->at,
                      jf_segment_sum(r->g, x[0], x[1], item_size(r, call->arguments[2])));
}

static Item find_extreme(Reader *r, const Call *call,
                         jf_value (*find)(jf_graph *, jf_value, int, bool)) {
    Along a = along(r, call, 1);
    bool keepdims = item_flag(r, call->arguments[2], "keepdims");
    jf_value place = find(r->g, a.x, a.axis, keepdims);
    int rank = jf_rank(r->g, argument_value(r, call, 0));
    if (keepdims && call->arguments[1].kind == ITEM_NONE)
        place = jf_reshape(r->g, place, reader_printf(r, "%.*s", 2 * rank, "1,1,1,1,1,1,1,1,"));
    return item_built(r, call->at, place);
}

static Item apply_argmax(Reader *r, const Call *call) { return find_extreme(r, call, jf_argmax); }
static Item apply_argmin(Reader *r, const Call *call) { return find_extreme(r, call, jf_argmin); }

static Item apply_cumsum(Reader *r, const Call *call) {
    Along a = along(r, call, 1);
    return item_built(r, call->at, jf_cumsum(r->g, a.x, a.axis));
}

static Item apply_cumprod(Reader *r, const Call *call) {
    Along a = along(r, call, 1);
    return item_built(r, call->at, jf_cumprod(r->g, a.x, a.axis));
}

static Item apply_recurrence(Reader *r, const Call *call) {
    const jf_value *x = item_values(r, call->arguments, 2);
    int axis = item_int(r, call->arguments[2], "an axis");
    return item_built(r, call->at, jf_recurrence(r->g, x[0], x[1], axis));
}

// clang-format off
const Callable INDEXING_BUILTINS[] = {
    {"int", PARAMETERS("x"), apply_int, "A real as a 64-bit integer, rounded towards 0."},
    {"float", PARAMETERS("x"), apply_builder, "An integer as a real.", .unary = jf_float},
    {"take", PARAMETERS("x", "indices", "axis=None"), apply_take,
     "The elements at these indices along an axis."},
    {"pick", PARAMETERS("x", "indices", "axis=0"), apply_pick,
     "x[i, j] for the indices [i, j], from an axis on."},
    {"segment_sum", PARAMETERS("values", "ids", "n"), apply_segment_sum,
     "For each id below n, the sum of the rows that have it."},
    {"argmax", PARAMETERS("x", "axis=None", "keepdims=False"), apply_argmax,
     "The index of the first greatest element along an axis."},
    {"argmin", PARAMETERS("x", "axis=None", "keepdims=False"), apply_argmin,
     "The index of the first least element along an axis."},
    {"cumsum", PARAMETERS("x", "axis=None"), apply_cumsum, "The running sum along an axis."},
    {"cumprod", PARAMETERS("x", "axis=None"), apply_cumprod, "The running product along an axis."},
    {"recurrence", PARAMETERS("a", "b", "axis=0"), apply_recurrence,
     "The y with y[0] = b[0] and y[i] = a[i] * y[i - 1] + b[i] along an axis."},
    {0},
};
// clang-format on
