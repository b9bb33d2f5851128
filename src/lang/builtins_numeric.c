/* The built-ins of jetfuse/arrays.h: statistics, ranges, and the linear algebra of each row. */
#include "lang/builtins.h"

#include <jetfuse/arrays.h>

#include <inttypes.h>
#include <math.h>

/* The array that is a call's first argument, with the axes that another names. */
typedef struct {
    jf_value x;
    int count;
    const int *axes;
    bool keepdims; /* the last argument, if that follows the axes */
} Over;

static Over over(Reader *r, const Call *call, int axes) {
    Over o = {argument_value(r, call, 0)};
    o.axes = item_axes(r, &call->arguments[axes], &o.count);
    o.keepdims =
        axes + 1 < call->count && item_flag(r, call->arguments[call->count - 1], "keepdims");
    return o;
}

static Item apply_softmax(Reader *r, const Call *call) {
    Over o = over(r, call, 1);
    return item_built(r, call->at, jf_softmax(r->g, o.x, o.count, o.axes));
}

static Item apply_log_softmax(Reader *r, const Call *call) {
    Over o = over(r, call, 1);
    return item_built(r, call->at, jf_log_softmax(r->g, o.x, o.count, o.axes));
}

static Item apply_logsumexp(Reader *r, const Call *call) {
    Over o = over(r, call, 1);
    return item_built(r, call->at, jf_logsumexp(r->g, o.x, o.count, o.axes, o.keepdims));
}

static Item apply_prod(Reader *r, const Call *call) {
    if (is_term_by_term(call))
        return item_built(r, call->at, combine_terms(r, jf_mul, call->arguments[0]));
    Over o = over(r, call, 1);
    return item_built(r, call->at, jf_prod(r->g, o.x, o.count, o.axes, o.keepdims));
}

static Item apply_var(Reader *r, const Call *call) {
    Over o = over(r, call, 1);
    double ddof = item_number(r, call->arguments[2], "ddof");
    return item_built(r, call->at, jf_var(r->g, o.x, o.count, o.axes, ddof, o.keepdims));
}

static Item apply_std(Reader *r, const Call *call) {
    Over o = over(r, call, 1);
    double ddof = item_number(r, call->arguments[2], "ddof");
    return item_built(r, call->at, jf_std(r->g, o.x, o.count, o.axes, ddof, o.keepdims));
}

/* With an order and two axes, NumPy means the norm of a matrix as an operator. */
static jf_value operator_norm(Reader *r, Over o, Item order) {
    if (fabs(order.number) != 1 && !isinf(order.number))
        reader_fail(r, JF_ERROR_GRAPH, order.at,
                    "the norm of a matrix has the order 1, -1, inf or -inf, or none\n"
                    "the second argument is the order; for the norm of each row, write axis=1");
    const int *axes = o.axes ? o.axes : (const int[]){0, 1};
    jf_value sums = jf_norm(r->g, o.x, 1, 1, &axes[isinf(order.number) != 0], true);
    return jf_reduce(r->g, order.number > 0 ? JF_MAX : JF_MIN, sums, 2, axes, o.keepdims);
}

static Item apply_norm(Reader *r, const Call *call) {
    Over o = over(r, call, 2);
    Item given = call->arguments[1];
    double order = given.kind == ITEM_NONE ? 2 : item_number(r, given, "the order");
    bool of_matrix = given.kind != ITEM_NONE && (o.axes ? o.count : jf_rank(r->g, o.x)) == 2;
    return item_built(r, call->at,
                      of_matrix ? operator_norm(r, o, given)
                                : jf_norm(r->g, o.x, order, o.count, o.axes, o.keepdims));
}

static Item apply_clip(Reader *r, const Call *call) {
    jf_value x[3] = {{0}};
    for (int i = 0; i < 3; i++)
        if (i == 0 || call->arguments[i].kind != ITEM_NONE)
            x[i] = argument_value(r, call, i);
    return item_built(r, call->at, jf_clip(r->g, x[0], x[1], x[2]));
}

/* How many steps lead from `start` up to `stop`, as a size. */
static const char *step_count(Reader *r, Item start, Item stop, Item step) {
    double first = item_number(r, start, "the start"), stride = item_number(r, step, "the step");
    if (stop.kind == ITEM_SIZE && stride > 0) {
        int64_t whole_stride = item_integer(r, step, "the step to a named size");
        int64_t shift = whole_stride - 1 - item_integer(r, start, "the start before a named size");
        const char *span = reader_printf(r, "%s %+" PRId64, stop.size, shift);
        span = jf_size(r->g, jf_arange(r->g, span), 0);
        return reader_printf(r, "%s // %" PRId64, span, whole_stride);
    }
    double count = ceil((item_number(r, stop, "the stop") - first) / stride);
    if (stride == 0 || !(count <= (double)JF_MAX_ELEMENTS))
        reader_fail(r, JF_ERROR_LIMIT, stop.at, "arange: these steps do not reach the stop");
    return reader_printf(r, "%" PRId64, count > 0 ? (int64_t)count : 0);
}

static Item apply_arange(Reader *r, const Call *call) {
    bool from_zero = call->arguments[1].kind == ITEM_NONE;
    Item start = from_zero ? (Item){ITEM_NUMBER, call->at} : call->arguments[0];
    Item step = call->arguments[2];
    jf_value x = jf_arange(r->g, step_count(r, start, call->arguments[!from_zero], step));
    x = jf_mul(r->g, x, item_value(r, step));
    return item_built(r, call->at, start.number == 0 ? x : jf_add(r->g, x, item_value(r, start)));
}

static Item apply_linspace(Reader *r, const Call *call) {
    const jf_value *ends = item_values(r, call->arguments, 2);
    const char *count = item_size(r, call->arguments[2]);
    bool endpoint = item_flag(r, call->arguments[3], "endpoint");
    return item_built(r, call->at, jf_linspace(r->g, ends[0], ends[1], count, endpoint));
}

static Item apply_eye(Reader *r, const Call *call) {
    const Item *given = call->arguments;
    const char *rows = item_size(r, given[0]);
    const char *columns = given[1].kind == ITEM_NONE ? NULL : item_size(r, given[1]);
    return item_built(r, call->at, jf_eye(r->g, rows, columns, item_integer(r, given[2], "k")));
}

static Item apply_vecdot(Reader *r, const Call *call) {
    const jf_value *x = item_values(r, call->arguments, 2);
    int axis = item_int(r, call->arguments[2], "an axis");
    return item_built(r, call->at, jf_vecdot(r->g, x[0], x[1], axis));
}

static Item apply_trace(Reader *r, const Call *call) {
    jf_value x = argument_value(r, call, 0);
    int64_t offset = item_integer(r, call->arguments[1], "the offset");
    return item_built(r, call->at, jf_trace(r->g, x, offset));
}

// clang-format off
const Callable NUMERIC_BUILTINS[] = {
    {"clip", PARAMETERS("x", "a_min=None", "a_max=None"), apply_clip, "x kept between two bounds."},
    {"softmax", PARAMETERS("x", "axis=-1"), apply_softmax,
     "exp(x) over its sum along axes, without overflow.", .keeps_none = true},
    {"log_softmax", PARAMETERS("x", "axis=-1"), apply_log_softmax,
     "The logarithm of softmax, without underflow.", .keeps_none = true},
    {"logsumexp", PARAMETERS("x", "axis=None", "keepdims=False"), apply_logsumexp,
     "The logarithm of the sum of exp(x) along axes, without overflow."},
    {"prod", PARAMETERS("x", "axis=None", "keepdims=False"), apply_prod, "The product along axes."},
    {"var", PARAMETERS("x", "axis=None", "ddof=0", "keepdims=False"), apply_var,
     "The variance along axes."},
    {"std", PARAMETERS("x", "axis=None", "ddof=0", "keepdims=False"), apply_std,
     "The standard deviation along axes."},
    {"norm", PARAMETERS("x", "ord=None", "axis=None", "keepdims=False"), apply_norm,
     "The Euclidean norm along axes, or that of another order."},

    {"arange", PARAMETERS("start", "stop=None", "step=1"), apply_arange,
     "Numbers a step apart from start, or from 0, up to but not including stop."},
    {"linspace", PARAMETERS("start", "stop", "num=50", "endpoint=True"), apply_linspace,
     "So many evenly spaced numbers from start to stop."},
    {"eye", PARAMETERS("N", "M=None", "k=0"), apply_eye, "A matrix with ones on one diagonal."},

    {"vecdot", PARAMETERS("a", "b", "axis=-1"), apply_vecdot, "The dot product of each pair of vectors."},
    {"cross", PARAMETERS("a", "b"), apply_builder,
     "The cross product of each pair of vectors.", .binary = jf_cross},
    {"trace", PARAMETERS("x", "offset=0"), apply_trace, "The sum of the diagonal of each matrix."},
    {"det", PARAMETERS("x"), apply_builder, "The determinant of each small matrix.", .unary = jf_det},
    {"inv", PARAMETERS("x"), apply_builder, "The inverse of each small matrix.", .unary = jf_inv},
    {"solve", PARAMETERS("a", "b"), apply_builder,
     "The x for which a @ x is b, for each small matrix.", .binary = jf_solve},
    {0},
};
// clang-format on
